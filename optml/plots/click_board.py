"""The playground's picture as a notebook widget, on which a click adds or removes a point."""

from pathlib import Path

import traitlets
from anywidget import AnyWidget

from optml.plots.playground import AXES_PIXELS, PIXELS, WINDOW


class ClickBoard(AnyWidget):
    """The browser changes `points`, each (x₁, x₂, ±1), and shows whatever PNG is put in `picture`."""

    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")

    points: traitlets.List[list[float]] = traitlets.List().tag(sync=True)
    picture = traitlets.Bytes().tag(sync=True)
    geometry = traitlets.Dict({"pixels": PIXELS, "axes": AXES_PIXELS, "window": WINDOW}).tag(sync=True)
