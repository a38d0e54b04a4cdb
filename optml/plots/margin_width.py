"""A classifier's w as an arrow, and the width of its margin as a measured line."""

import numpy as np

from optml.core.arrays import Bools, Floats
from optml.plots.canvas import INK, VERMILION
from optml.plots.drawn_solution import ROUNDING, DrawnSolution
from optml.plots.view import View

_PLACES = np.linspace(0.12, 0.88, 20)  # along the visible boundary, where the two marks may stand
_SHORTEST, _LONGEST = 0.05, 0.3  # of the arrow, as shares of the window; outside these, w is not drawn to scale
_STAND_IN = 0.15  # the length that it then has
_APART = 0.15  # the least distance between them, as a share of that boundary
_BORDER = 0.04  # of the window, which the marks keep clear of


def draw_width(view: View, optimum: DrawnSolution, X: Floats) -> None:
    """With a kernel, w and the width lie in its feature space, so the legend only states the width."""
    if optimum.band is None or np.ptp(optimum.f(X)) <= ROUNDING * optimum.level:
        return
    formula = "2ρ/‖w‖" if optimum.rho else f"{2 * optimum.level:.4g}/‖w‖"
    w = optimum.w
    if w is None:
        if optimum.margin is not None:
            view.ax.plot([], [], " ", label=f"width {formula} = {2 * optimum.margin:.4g} in feature space")
        return
    b, length = float(optimum.f(np.zeros((1, len(w))))[0]), np.linalg.norm(w)
    b -= sum(optimum.band) / 2  # the width is measured across the middle of the band
    width = 2 * optimum.level / length
    normal = np.array([np.sign(w[0]), 0.0]) if view.is_graph else w / length
    size = float(((view.high - view.low) * np.abs(normal)).sum())
    to_scale = _SHORTEST * size <= length <= _LONGEST * size
    shaft = normal * (length if to_scale else _STAND_IN * size)
    if view.is_graph:
        across, foot = np.array([-b / w[0], 0.0]), np.array([-b / w[0], -view.high[1] / 1.3])
    else:
        across, foot = _clear_places(view, w, b, width, shaft)

    style = {"color": VERMILION, "shrinkA": 0, "shrinkB": 0, "linewidth": 1.6}
    half = normal * width / 2
    ends = tuple(across - half), tuple(across + half)
    view.ax.annotate("", *ends, arrowprops={"arrowstyle": "<|-|>", **style}, gid="width", zorder=6)
    view.ax.plot([], [], color=VERMILION, label=f"width {formula} = {width:.4g}")

    tip = foot + shaft
    arrow = style | {"arrowstyle": "-|>", "color": INK}
    view.ax.annotate("", tuple(tip), tuple(foot), arrowprops=arrow, gid="w", zorder=6, annotation_clip=False)
    view.ax.annotate("w", tuple(tip), tuple(10 * normal), textcoords="offset points", ha="center", va="center")
    entries = ", ".join(f"{round(entry / length, 9) * length + 0.0:.4g}" for entry in w)
    label = f"w = ({entries}){'' if to_scale else ', not to scale'}"
    view.ax.plot([], [], color=INK, marker=">", markersize=5, linewidth=0, label=label)


def _clear_places(view: View, w: Floats, b: float, width: float, shaft: Floats) -> tuple[Floats, Floats]:
    """Two places on the visible boundary, far from the points, where the width and the arrow stay in the window."""
    ends = view.visible_ends(w, b)
    if ends is None:
        middle = (view.low + view.high) / 2
        nearest = middle - (w @ middle + b) * w / (w @ w)
        return nearest, nearest
    places = ends[0] + np.outer(_PLACES, ends[1] - ends[0])
    half = w / np.linalg.norm(w) * width / 2
    along = np.array([-w[1], w[0]]) / np.linalg.norm(w)
    clearance = np.abs(np.subtract.outer(places @ along, view.positions @ along)).min(axis=1)
    across = np.lexsort((clearance, _inside(view, places - half) & _inside(view, places + half)))[-1]
    apart = np.abs(_PLACES - _PLACES[across]) >= _APART
    foot = np.lexsort((clearance, _inside(view, places + shaft), apart))[-1]  # the last key counts most
    return places[across], places[foot]


def _inside(view: View, points: Floats) -> Bools:
    border = _BORDER * (view.high - view.low)
    return np.logical_and.reduce((points >= view.low + border) & (points <= view.high - border), axis=1)
