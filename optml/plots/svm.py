"""An SVM's data, boundary, margins, support vectors and slacks, or the proof that it has no hard margin."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from optml.certificate import Witness
from optml.core.arrays import Floats
from optml.core.display import show
from optml.core.errors import InputError, NotSeparableError
from optml.core.rationals import to_fraction, to_fractions
from optml.plots.canvas import BLUE, GREEN, GREY, INK, PURPLE, axes, caption
from optml.plots.optimum import ROUNDING, Optimum
from optml.plots.tube import draw_tube
from optml.plots.view import CLASSES, MAX_NUMBERED, View, nearest_on_line
from optml.svm.exact import Enclosure, ExactSolution
from optml.svm.problem import SVMProblem
from optml.svm.solution import Solution

_LABEL_LENGTH = 24


def plot_svm(
    problem: SVMProblem,
    solution: Solution | ExactSolution | Enclosure | None = None,
    line: tuple[Any, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a problem with one or two features and its solution, which is solved for if it is not given.

    A classifier has its boundary and margins, a regression its tube, and the one-class SVM its boundary. For the
    C-SVM, `line=(w, b)` adds a line of your own; and where no hard margin exists, the picture shows the two convex
    hulls and a point in both.
    """
    X = _coordinates(problem)
    if problem.model not in _PAINTERS:
        raise InputError(f"There is no picture of the model {problem.model}. These have one: {', '.join(_PAINTERS)}.")
    if line is not None and problem.model != "svc":
        raise InputError(f"line is drawn with the C-SVM's margins at ±1, which {problem.model} lacks. Leave it out.")
    own = None if line is None else _read_line(line, X.shape[1])
    landmarks = [] if own is None else nearest_on_line(X, *own)
    try:
        optimum = Optimum.of(problem, X, solution)
    except NotSeparableError as refusal:
        view = View(axes(ax), X, problem.y, landmarks)
        view.points(_class_names(problem))
        title = _draw_witness(view, problem, refusal.witness)
    else:
        view, title = _PAINTERS[problem.model](axes(ax), problem, X, optimum, *landmarks)
    view.ring(np.flatnonzero(problem.sample_weight == 0), "weight 0, ignored", "X", GREY)
    if own is not None:
        _draw_own_line(view, *own)
    return caption(view.ax, title)


def _coordinates(problem: SVMProblem) -> Floats:
    if not isinstance(problem, SVMProblem):
        raise InputError(f"plot_svm needs an SVMProblem first, not {type(problem).__name__}. Pass SVMProblem(X, y).")
    if problem.kernel.name == "precomputed":
        raise InputError("A precomputed kernel gives the points no coordinates to draw. Pass the kernel as a function.")
    if problem.X.shape[1] > 2:
        raise InputError(
            f"A picture shows one or two features, but X has {problem.X.shape[1]}. State the problem on two columns."
        )
    return problem.X if isinstance(problem.X, np.ndarray) else problem.X.toarray()


def _read_line(line: Any, width: int) -> tuple[Floats, float]:
    try:
        w, b = line
    except (TypeError, ValueError):
        raise InputError("line must be a pair (w, b), such as ([1, -1], 0.5).") from None
    w = to_fractions([w] if np.isscalar(w) else w, "The line's w", 1)
    if len(w) != width:
        raise InputError(f"The line's w needs one number for each of the {width} features, but it has {len(w)}.")
    return w.astype(float), float(to_fraction(b, "The line's b"))


def _level_landmarks(X: Floats, optimum: Optimum, levels: list[float], size: float) -> list[Floats]:
    if optimum.w is None or np.ptp(optimum.f(X)) <= ROUNDING * size:
        return []
    b = float(optimum.f(np.zeros_like(X[:1]))[0])
    return [point for level in levels for point in nearest_on_line(X, optimum.w, b - level)]


def _class_names(problem: SVMProblem) -> list[str]:
    """The positive class, then the negative one, each with the user's label if that says more than its sign."""
    names = []
    for sign, label in zip(("+1", "−1"), map(show, problem.classes[::-1]), strict=True):
        short = label if len(label) <= _LABEL_LENGTH else label[: _LABEL_LENGTH - 1] + "…"
        names.append(f"y = {sign}" if label.replace("-", "−") in (sign, sign.lstrip("+")) else f"y = {sign} ({short})")
    return names


def _draw_classifier(
    ax: Axes, problem: SVMProblem, X: Floats, optimum: Optimum, *landmarks: Floats
) -> tuple[View, str]:
    """f is drawn in units of its value on the margin, which is 1 or ρ. Returns the view and the title."""
    level, name = (1.0, "f(x)") if optimum.rho is None else (optimum.rho, "f(x)/ρ")
    view = View(ax, X, problem.y, [*landmarks, *_level_landmarks(X, optimum, [-level, level], level)])
    view.points(_class_names(problem))
    values, decision = optimum.f(view.grid) / level, optimum.f(X) / level
    if view.is_graph:
        view.show_heights(decision)
        view.graph(values, name, color=GREY, linewidth=1.2)
        ax.set_ylabel(f"y and {name}")
    remark = _draw_boundary(view, values, decision)
    if not remark:
        margins = "margins f = ±1" if optimum.rho is None else f"margins f = ±ρ = ±{level:.4g}"
        view.level_set(values, [-1, 1], margins, color=GREY, linewidth=1, linestyle="dashed")
    view.ring(np.flatnonzero(optimum.support), "support vector, α > 0")
    _draw_slacks(view, problem.y * optimum.slack / level, None if remark or optimum.w is None else optimum.w / level, 1)
    return view, optimum.title + remark


def _draw_one_class(ax: Axes, problem: SVMProblem, X: Floats, optimum: Optimum) -> tuple[View, str]:
    """Returns the view and the title."""
    size = problem.task().form.unit
    view = View(ax, X, problem.y, _level_landmarks(X, optimum, [0], size))
    view.unlabelled("points", color=BLUE)
    values, decision = optimum.f(view.grid), optimum.f(X)
    if view.is_graph:
        view.fit_heights(np.concatenate([values, decision, [0, ROUNDING**0.5 * size]]), "f(x)")
        view.graph(values, "f(x)", color=GREY, linewidth=1.2)
    remark = _draw_boundary(view, values / size, decision / size)
    view.ring(np.flatnonzero(optimum.support), "support vector, α > 0")
    _draw_slacks(view, optimum.slack, None if remark else optimum.w, size)
    return view, optimum.title + (remark or "\ninliers, with f ≥ 0, lie in the blue region")


def _draw_boundary(view: View, values: Floats, decision: Floats) -> str:
    """Returns a remark for the title if there is no boundary. f must be in units where its size is about 1."""
    if np.ptp(np.append(values, decision)) <= ROUNDING:
        level = round(float(decision[0]), 9) + 0.0
        view.shade(np.full_like(values, level))
        return f"\nw = 0, so f(x) = {level:.4g} everywhere and there is no boundary"
    view.shade(values)
    view.level_set(values, [0], "boundary f = 0", color=INK, linewidth=1.8, linestyle="solid")
    return ""


def _draw_slacks(view: View, rise: Floats, w: Floats | None, size: float) -> None:
    """`rise` is what each point's f lacks. In a kernel's space no segment can show that, so the point is boxed."""
    rows = np.flatnonzero(np.abs(rise) > ROUNDING * size)
    if not view.is_graph and w is None:
        view.ring(rows, "slack ξ > 0", "s", GREEN)
    else:
        view.slacks(rows, np.outer(rise[rows], [0.0, -1.0] if w is None or view.is_graph else w / (w @ w)))


_PAINTERS: dict[str, Any] = {
    "svc": _draw_classifier,
    "nu-svc": _draw_classifier,
    "svr": draw_tube,
    "nu-svr": draw_tube,
    "one-class": _draw_one_class,
}


def _draw_witness(view: View, problem: SVMProblem, witness: Witness) -> str:
    """Returns the title."""
    weighted = np.flatnonzero(witness.weights)
    if witness.point is None or len(weighted) <= MAX_NUMBERED:
        view.ring(weighted, "weighted in the witness")
    if witness.point is None:
        return f"No hard margin: the hulls meet in the {problem.kernel.name} kernel's feature space"
    for sign, colour, _ in CLASSES:
        rows = np.flatnonzero((problem.y == sign) & (problem.sample_weight > 0))
        view.hull(rows, colour, f"hull of y = {'+1' if sign > 0 else '−1'}")
    point = np.array(witness.point, dtype=float).ravel()
    point[np.abs(point) <= ROUNDING * np.ptp(_coordinates(problem), axis=0)] = 0.0
    label = f"in both hulls: ({', '.join(f'{value:.4g}' for value in point)})"
    if view.is_graph:
        view.ax.axvline(point[0], color=INK, linestyle="dotted", label=label)
    else:
        view.ax.scatter(point[0], point[1], s=90, marker="x", color=INK, label=label, zorder=6)
    return "No hard margin: the convex hulls of the classes meet"


def _draw_own_line(view: View, w: Floats, b: float) -> None:
    if not w.any():
        view.ax.plot([], [], " ", label="your w is 0: no line")
        return
    values = view.grid @ w + b
    view.level_set(values, [0], "your line", color=PURPLE, linewidth=2.6, linestyle="dashdot")
    view.level_set(values, [-1, 1], "your margins", color=PURPLE, linewidth=1.6, linestyle="dotted")
