"""A classifier's w as an arrow, and the width of its margin as a measured line."""

import numpy as np

from optml.core.arrays import Floats
from optml.plots.canvas import INK, VERMILION
from optml.plots.drawn_solution import ROUNDING, DrawnSolution
from optml.plots.view import View

_PLACES = np.linspace(0.12, 0.88, 20)  # along the visible boundary, where the two marks may stand
_SHORTEST, _LONGEST = 0.05, 0.45  # of the arrow, as shares of the window; outside these, w is not drawn to scale
_STAND_IN = 0.15  # the length that it then has
_BORDER = 0.03  # of the window, which the marks keep clear of


def draw_width(view: View, optimum: DrawnSolution, X: Floats) -> None:
    """With a kernel, w and the width lie in its feature space, so the legend only states the width."""
    if np.ptp(optimum.f(X)) <= ROUNDING * optimum.level:
        return
    formula = "2ρ/‖w‖" if optimum.rho else "2/‖w‖"
    w = optimum.w
    if w is None:
        if optimum.margin is not None:
            view.ax.plot([], [], " ", label=f"width {formula} = {2 * optimum.margin:.4g} in feature space")
        return
    b, length = float(optimum.f(np.zeros((1, len(w))))[0]), np.linalg.norm(w)
    width = 2 * optimum.level / length
    if view.is_graph:
        normal = np.array([np.sign(w[0]), 0.0])
        across, foot = np.array([-b / w[0], 0.0]), np.array([-b / w[0], -view.high[1] / 1.3])
    else:
        normal = w / length
        across, foot = _clear_places(view, w, b, width)

    style = {"color": VERMILION, "shrinkA": 0, "shrinkB": 0, "linewidth": 1.6}
    half = normal * width / 2
    ends = tuple(across - half), tuple(across + half)
    view.ax.annotate("", *ends, arrowprops={"arrowstyle": "<|-|>", **style}, gid="width", zorder=6)
    view.ax.plot([], [], color=VERMILION, label=f"width {formula} = {width:.4g}")

    size = float(((view.high - view.low) * np.abs(normal)).sum())
    to_scale = _SHORTEST * size <= length <= _LONGEST * size
    tip = foot + normal * (length if to_scale else _STAND_IN * size)
    arrow = style | {"arrowstyle": "-|>", "color": INK}
    view.ax.annotate("", tuple(tip), tuple(foot), arrowprops=arrow, gid="w", zorder=6, annotation_clip=False)
    view.ax.annotate("w", tuple(tip), tuple(10 * normal), textcoords="offset points", ha="center", va="center")
    entries = ", ".join(f"{round(entry / length, 9) * length + 0.0:.4g}" for entry in w)
    label = f"w = ({entries}){'' if to_scale else ', not to scale'}"
    view.ax.plot([], [], color=INK, marker=">", markersize=5, linewidth=0, label=label)


def _clear_places(view: View, w: Floats, b: float, width: float) -> tuple[Floats, Floats]:
    """A place on each half of the visible boundary: inside the window with the whole width, and far from the points."""
    ends = view.visible_ends(w, b)
    if ends is None:
        middle = (view.low + view.high) / 2
        nearest = middle - (w @ middle + b) * w / (w @ w)
        return nearest, nearest
    places = ends[0] + np.outer(_PLACES, ends[1] - ends[0])
    reach = np.abs(w) / np.linalg.norm(w) * width / 2 + _BORDER * (view.high - view.low)
    inside = ((places - reach >= view.low) & (places + reach <= view.high)).all(axis=1)
    along = np.array([-w[1], w[0]]) / np.linalg.norm(w)
    clearance = np.abs(np.subtract.outer(places @ along, view.positions @ along)).min(axis=1)
    ranks = np.lexsort((clearance, inside))  # the best comes last
    across = ranks[-1]
    foot = next(place for place in ranks[::-1] if abs(place - across) >= len(_PLACES) // 5)
    return places[across], places[foot]
