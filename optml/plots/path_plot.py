"""How the solution changes with C."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from optml.core.errors import InputError
from optml.core.validation import one_of
from optml.plots.canvas import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, axes, caption
from optml.svm.path import CostPath

_STYLES = ((BLUE, "-"), (ORANGE, "--"), (GREEN, "-."), (PURPLE, ":"), (INK, "-"))
_MAX_WEIGHTS = 200


def plot_path(path: CostPath, ax: Axes | None = None, what: str | None = None) -> Axes:
    """Draw "weights", the default for a linear kernel, or the counts of "support" vectors, against C.

    Dots mark the certified solutions. The lines between them only join the dots.

    Parameters
    ----------
    path : CostPath
        The result of `SVMProblem.path`.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure that pyplot does not know of.
    what : {"weights", "support"}, optional
        What is drawn against C. Only the linear kernel has weights.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on, for `save`.

    Examples
    --------
    >>> import optml
    >>> path = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]).path(n_points=5)
    >>> optml.plots.plot_path(path).get_title()
    'SVM path over C: 5 of 5 points certified'
    """
    if not isinstance(path, CostPath):
        raise InputError(f"plot_path needs the result of SVMProblem.path(), not {type(path).__name__}.")
    linear = path[0].w is not None
    what = one_of(("weights" if linear else "support") if what is None else what, "what", ("weights", "support"))
    if what == "weights" and not linear:
        raise InputError('Only the linear kernel has weights to draw. Use what="support".')
    ax, columns = axes(ax), path.columns()
    if what == "weights":
        curves = _largest_weights(ax, path)
        ax.axhline(0, color=GREY, linewidth=0.5)
    else:
        curves = {"support vectors": columns["n_support"], "of them, with slack": columns["n_slack"]}
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    for (label, values), (colour, dashes) in zip(curves.items(), _STYLES, strict=False):
        ax.plot(path.C, values, color=colour, linestyle=dashes, marker=".", markevery=columns["certified"], label=label)
    for number, cost in enumerate(path.C[~np.array(columns["certified"])]):
        ax.axvline(cost, color=GREY, linestyle="dotted", label=None if number else "not certified")
    ax.set(xscale="log", xlabel="C", ylabel="weight" if what == "weights" else "points")
    certified = f"{sum(columns['certified'])} of {len(path)} points certified"
    return caption(ax, f"{path[0].formulation.title} path over C: {certified}")


def _largest_weights(ax: Axes, path: CostPath) -> dict[str, ArrayLike]:
    """The weights that get a colour and a name. The next largest are drawn here, in grey."""
    weights = np.array([solution.w for solution in path])
    order = np.argsort(-np.abs(weights).max(axis=0), kind="stable")[:_MAX_WEIGHTS]
    named, others = np.sort(order[: len(_STYLES)]), order[len(_STYLES) :]
    if len(others):
        lines = ax.plot(path.C, weights[:, others], color=GREY, linewidth=0.6, alpha=0.5)
        lines[0].set_label(f"the next {len(others)} of {weights.shape[1]:,}")
    return {f"feature {feature + 1}": weights[:, feature] for feature in named}
