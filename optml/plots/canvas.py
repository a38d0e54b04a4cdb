"""The axes to draw on, their colours and captions, and the file that they end in."""

import io
import os
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from optml.core.errors import InputError

# From Okabe and Ito's palette for colour-blind readers. Shapes and dashes repeat whatever a colour says.
BLUE, ORANGE, GREEN, PURPLE, INK, GREY = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#000000", "#555555"
VERMILION, SKY = "#D55E00", "#56B4E9"
FORMATS = ("png", "pdf", "svg", "jpg", "jpeg")
_DOTS_AN_INCH = 150


class _OwnAxes(Axes):
    """Axes outside pyplot, which a notebook would not show unless they drew themselves."""

    def _repr_png_(self) -> bytes:
        return _rendered(self, "png", 100)


def axes(ax: Axes | None) -> Axes:
    """The caller's axes, or new ones on a figure of their own."""
    if ax is None:
        return Figure(figsize=(8.5, 5), layout="compressed").add_subplot(axes_class=_OwnAxes)
    if not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes or None, not {type(ax).__name__}.")
    return ax


def caption(ax: Axes, title: str) -> Axes:
    """Add the title and the legend. In the caller's figure the legend stays inside, clear of other axes."""
    ax.set_title(title, fontsize="medium", parse_math=False)  # it may hold the user's formula
    beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "borderaxespad": 0, "frameon": False}
    legend = ax.legend(fontsize="small", labelspacing=0.8, **(beside if isinstance(ax, _OwnAxes) else {"loc": "best"}))
    for text in legend.get_texts():  # these hold the user's class labels
        text.set(parse_math=False, usetex=False)
    return ax


def save(ax: Axes, path: str | os.PathLike[str]) -> Axes:
    """Write the whole figure that holds `ax`.

    Parameters
    ----------
    ax : matplotlib Axes
        What a plot returned.
    path : str or path
        A file in a folder that exists. Its suffix names the format: .png, .pdf, .svg or .jpg.

    Returns
    -------
    matplotlib Axes
        `ax` itself.

    Examples
    --------
    >>> import optml, tempfile
    >>> ax = optml.plots.plot_trace(optml.trace([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     optml.plots.save(ax, f"{folder}/steps.png") is ax
    True
    """
    if not isinstance(ax, Axes):
        raise InputError(f"save needs the Axes that a plot returned, not {type(ax).__name__}.")
    file = Path(path).expanduser()
    suffix = file.suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InputError(f"The name {file.name!r} gives no picture format. End it in .{', .'.join(FORMATS)}.")
    picture = _rendered(ax, suffix, _DOTS_AN_INCH)
    try:
        file.write_bytes(picture)
    except FileNotFoundError:
        raise InputError(f"The folder {str(file.parent)!r} does not exist. Create it, or choose another.") from None
    except OSError as error:
        raise InputError(f"{str(file)!r} cannot be written ({error.strerror}). Choose another path.") from None
    return ax


def _rendered(ax: Axes, suffix: str, dpi: int) -> bytes:
    buffer = io.BytesIO()
    figure: Any = ax.figure
    figure.figure.savefig(buffer, format=suffix, dpi=dpi, bbox_inches="tight")  # a subfigure's figure is the whole
    return buffer.getvalue()
