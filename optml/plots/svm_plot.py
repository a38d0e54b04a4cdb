"""An SVM's data, boundary, margins, support vectors and slacks, or the proof that it has no hard margin."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from optml.certificate import Witness
from optml.core.arrays import Floats
from optml.core.display import show
from optml.core.errors import InputError, NotSeparableError
from optml.core.rationals import to_fraction, to_fractions
from optml.plots.canvas import BLUE, GREEN, GREY, INK, PURPLE, axes, caption
from optml.plots.drawn_solution import ROUNDING, AnySolution, DrawnSolution, kernel_name
from optml.plots.margin_width import draw_width
from optml.plots.tube import draw_tube
from optml.plots.view import CLASSES, MAX_NUMBERED, Frame, View, nearest_on_line, read_window
from optml.svm.problem import SVMProblem

_LABEL_LENGTH = 24


def plot_svm(
    problem: SVMProblem,
    solution: AnySolution | None = None,
    line: tuple[ArrayLike, float | str] | None = None,
    ax: Axes | None = None,
    *,
    data_only: bool = False,
    show_w: bool = False,
    window: ArrayLike | None = None,
) -> Axes:
    """Draw a problem with one or two features, and its solution.

    A classifier has its boundary and margins, a regression its tube, and the one-class SVM its boundary. Where no hard
    margin exists, the picture shows the convex hulls and a point in both.

    Parameters
    ----------
    problem : SVMProblem
        With any kernel but a precomputed one.
    solution : Solution, ExactSolution or Enclosure, optional
        From `solve`, `solve_exact` or a path. It is solved for if it is left out.
    line : (w, b), optional
        A line of your own, which is drawn with its margins at ±1. It is for the C-SVM.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure that pyplot does not know of.
    data_only : bool, default=False
        Draw the points alone, as for a question. Nothing is solved, and the window gives nothing away.
    show_w : bool, default=False
        Add a classifier's w as an arrow, and the width of its margin.
    window : ((float, float), (float, float)), optional
        The range of each feature that is shown. By default it fits the points and the margins.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on, for `save`.

    Examples
    --------
    >>> import optml
    >>> problem = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=None)
    >>> optml.plots.plot_svm(problem, show_w=True).get_title()
    'linear kernel, hard margin: objective 0.25'
    """
    X, target = _coordinates(problem), problem.formulation.target
    if line is not None and (target != "classes" or problem.model == "nu-svc"):
        raise InputError(f"line is drawn with the C-SVM's margins at ±1, which {problem.model} lacks. Leave it out.")
    if show_w and (data_only or target != "classes"):
        raise InputError("show_w draws the margin of a classifier's solution, and there is none here. Leave it out.")
    own = None if line is None else _read_line(line, X.shape[1])
    landmarks = [] if own is None else nearest_on_line(X, *own)
    if not problem.formulation.intercept:
        landmarks.append(np.zeros(X.shape[1]))
    frame = Frame(axes(ax), landmarks, read_window(window, X.shape[1]))

    if data_only:
        view, title = _draw_data(frame, problem, X), ""
    else:
        try:
            optimum = DrawnSolution.of(problem, X, solution)
        except NotSeparableError as refusal:
            view, title = _draw_witness(frame, problem, X, refusal.witness)
        else:
            view, title = _PAINTERS[target](frame, problem, X, optimum)
            if show_w:
                draw_width(view, optimum, X)
    view.ring(np.flatnonzero(problem.sample_weight == 0), "weight 0, ignored", "X", GREY)
    if not problem.formulation.intercept and not view.is_graph:
        view.ax.plot(0, 0, "+", color=INK, markersize=11, label="origin", zorder=6)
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


def _read_line(line: tuple[ArrayLike, float | str], width: int) -> tuple[Floats, float]:
    try:
        w, b = line
    except (TypeError, ValueError):
        raise InputError("line must be a pair (w, b), such as ([1, -1], 0.5).") from None
    w = to_fractions([w] if np.isscalar(w) else w, "The line's w", 1)
    if len(w) != width:
        raise InputError(f"The line's w needs one number for each of the {width} features, but it has {len(w)}.")
    return w.astype(float), float(to_fraction(b, "The line's b"))


def _level_landmarks(X: Floats, optimum: DrawnSolution, levels: list[float], size: float) -> list[Floats]:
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


def _draw_data(frame: Frame, problem: SVMProblem, X: Floats) -> View:
    view, target = View(frame, X, problem.y), problem.formulation.target
    if target == "classes":
        view.points(_class_names(problem))
    elif target is None:
        view.unlabelled("points", color=BLUE)
    elif view.is_graph:
        view.fit_heights(problem.y, "t")
        view.unlabelled("target t", color=BLUE)
    else:
        view.unlabelled("points", c=problem.y, **view.colour_scale(problem.y, "target t"))
    if view.is_graph and target != "values":
        view.ax.set(yticks=np.unique(problem.y), ylabel="y" if target else "")
    return view


def _draw_classifier(frame: Frame, problem: SVMProblem, X: Floats, optimum: DrawnSolution) -> tuple[View, str]:
    """f is drawn in units of its value on the margin, which is 1 or ρ. Returns the view and the title."""
    level = optimum.level
    name = "f(x)/ρ" if optimum.rho else "f(x)" if level == 1 else f"f(x)/{level:.4g}"
    view = View(frame.including(_level_landmarks(X, optimum, list(optimum.band or [0]), level)), X, problem.y)
    view.points(_class_names(problem))
    values, decision = optimum.f(view.grid) / level, optimum.f(X) / level
    if view.is_graph:
        view.show_heights(decision)
        view.graph(values, name, color=GREY, linewidth=1.2)
        view.ax.set_ylabel(f"y and {name}")
    remark = _draw_boundary(view, values, decision)
    if optimum.band and not remark:
        low, high = optimum.band
        levels = f"±{high:.4g}" if low == -high else f"{low:.4g} and {high:.4g}"
        margins = f"margins f = {'±ρ = ' if optimum.rho else ''}{levels}"
        view.level_set(values, [low / level, high / level], margins, color=GREY, linewidth=1, linestyle="dashed")
    view.ring(np.flatnonzero(optimum.support), optimum.support_name("α > 0"))
    normal = None if remark or optimum.w is None else optimum.w / level
    _draw_slacks(view, problem.y * optimum.slack / level, normal, size=1)
    return view, optimum.title + remark


def _draw_one_class(frame: Frame, problem: SVMProblem, X: Floats, optimum: DrawnSolution) -> tuple[View, str]:
    """Returns the view and the title."""
    size = optimum.unit
    landmarks = _level_landmarks(X, optimum, [0], size) + optimum.extent
    view = View(frame.including(landmarks), X, problem.y)
    view.unlabelled("points", color=BLUE)
    values, decision = optimum.f(view.grid), optimum.f(X)
    if view.is_graph:
        view.fit_heights(np.concatenate([values, decision, [0, ROUNDING**0.5 * size]]), "f(x)")
        view.graph(values, "f(x)", color=GREY, linewidth=1.2)
    remark = _draw_boundary(view, values / size, decision / size)
    view.ring(np.flatnonzero(optimum.support), optimum.support_name("α > 0"))
    _draw_slacks(view, optimum.slack, None if remark else optimum.w, size)
    region = "inliers, with f ≥ 0, lie in the blue region" if optimum.is_classic else "f ≥ 0 in the blue region"
    return view, optimum.title + (remark or f"\n{region}")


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
        step = [0.0, -1.0] if w is None or view.is_graph else w / (w @ w)  # the move that raises f by 1
        view.slacks(rows, np.outer(rise[rows], step))


_PAINTERS = {"classes": _draw_classifier, "values": draw_tube, None: _draw_one_class}


def _draw_witness(frame: Frame, problem: SVMProblem, X: Floats, witness: Witness) -> tuple[View, str]:
    """Returns the view and the title."""
    if witness.through_origin and problem.kernel.name == "linear":
        return _draw_witness_at_origin(frame, problem, X, witness)
    view = _draw_data(frame, problem, X)
    weighted = np.flatnonzero(witness.weights)
    if witness.point is None or len(weighted) <= MAX_NUMBERED:
        view.ring(weighted, "weighted in the witness")
    if witness.through_origin:
        return view, "No hard margin without an intercept: the ringed points have Σ weight·y·φ(x) = 0"
    if witness.point is None:
        return view, f"No hard margin: the hulls meet in the feature space of the {kernel_name(problem)}"
    for sign, colour, _ in CLASSES:
        rows = np.flatnonzero((problem.y == sign) & (problem.sample_weight > 0))
        view.hull(view.positions[rows], colour, f"hull of y = {'+1' if sign > 0 else '−1'}")
    point = np.array(witness.point, dtype=float).ravel()
    point[np.abs(point) <= ROUNDING * np.ptp(X, axis=0)] = 0.0
    label = f"in both hulls: ({', '.join(f'{value:.4g}' for value in point)})"
    if view.is_graph:
        view.ax.axvline(point[0], color=INK, linestyle="dotted", label=label)
    else:
        view.ax.scatter(point[0], point[1], s=90, marker="x", color=INK, label=label, zorder=6)
    return view, "No hard margin: the convex hulls of the classes meet"


def _draw_witness_at_origin(frame: Frame, problem: SVMProblem, X: Floats, witness: Witness) -> tuple[View, str]:
    """A line through the origin separates the classes exactly when it has every y·x on one side."""
    signed = (problem.y[:, None] * X)[problem.sample_weight > 0]
    view = View(frame.including(signed, near_only=False), X, problem.y)
    view.points(_class_names(problem))
    view.ring(np.flatnonzero(witness.weights), "weighted in the witness")
    view.hull(np.column_stack([signed, np.zeros(len(signed))])[:, :2], PURPLE, "hull of the points y·x")
    return view, "No hard margin through the origin: it lies in the hull of the points y·x"


def _draw_own_line(view: View, w: Floats, b: float) -> None:
    if not w.any():
        view.ax.plot([], [], " ", label="your w is 0: no line")
        return
    values = view.grid @ w + b
    view.level_set(values, [0], "your line", color=PURPLE, linewidth=2.6, linestyle="dashdot")
    view.level_set(values, [-1, 1], "your margins", color=PURPLE, linewidth=1.6, linestyle="dotted")
