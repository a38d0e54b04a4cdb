"""A regression: its tube over one feature, or its level curves over two."""

from typing import Any

import numpy as np

from optml.core.arrays import Floats
from optml.plots.canvas import BLUE, GREEN, GREY, INK
from optml.plots.drawn_solution import ROUNDING, DrawnSolution
from optml.plots.view import Frame, View
from optml.svm.problem import SVMProblem


def draw_tube(frame: Frame, problem: SVMProblem, X: Floats, optimum: DrawnSolution) -> tuple[View, str]:
    """Returns the view and the title."""
    targets, (low, high) = problem.y, optimum.band or (0.0, 0.0)
    name = f"f ± {high:.4g}" if low == -high else f"from f {-high:+.4g} to f {-low:+.4g}"
    view = View(frame, X, targets)
    values, decision = optimum.f(view.grid), optimum.f(X)
    outside = np.flatnonzero(optimum.slack > ROUNDING * np.ptp(targets))
    if view.is_graph:
        view.fit_heights(np.concatenate([targets, decision - high, decision - low]), "t and f(x)")
        view.unlabelled("target t", color=BLUE)
        view.graph(values, "f(x)", color=INK, linewidth=1.8)
        band: dict[str, Any] = {"facecolor": (BLUE, 0.12), "edgecolor": GREY, "linestyle": "dashed"}
        if optimum.band:
            tube = values - high, values - low
            view.ax.fill_between(view.grid[:, 0], *tube, label=f"tube {name}", **band)
        view.slacks(outside, np.outer(np.sign(decision - targets) * optimum.slack, [0, 1])[outside])
    else:
        colours = view.colour_scale(np.append(targets, decision), "f(x), and each point's target t")
        view.colour_map(values, colours)
        view.unlabelled("target t", c=targets, **colours)
        view.ring(outside, f"outside the tube {name}", "s", GREEN)
    view.ring(np.flatnonzero(optimum.support), optimum.support_name("α ≠ α*"))
    return view, optimum.title
