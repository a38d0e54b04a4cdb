"""The line after each step of the perceptron or of SMO."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import ColorType

from optml.core.arrays import Floats
from optml.core.errors import InputError
from optml.plots.canvas import BLUE, GREY, INK, PURPLE, axes, caption
from optml.plots.view import Frame, View, nearest_on_line
from optml.textbook.tracing.hand_perceptron import PerceptronStep
from optml.textbook.tracing.hand_smo import SmoStep
from optml.textbook.tracing.perceptron_trace import Trace
from optml.textbook.tracing.printing import counted
from optml.textbook.tracing.smo_trace import SmoTrace

MAX_LINES = 8
_DASHES = ("dashed", "dashdot", "dotted")
_ARROW = 0.06  # as a share of the window


State = PerceptronStep | SmoStep


def plot_trace(trace: Trace | SmoTrace, ax: Axes | None = None) -> Axes:
    """Draw the line after each step, or after eight evenly spaced ones, with an arrow to its positive side.

    A kernel, or more than two features, leaves no line to draw. The picture is then a chart: of the perceptron's
    mistakes and updates, or of SMO's dual value.

    Parameters
    ----------
    trace : Trace or SmoTrace
        The result of `optml.trace`.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure that pyplot does not know of.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on, for `save`.

    Examples
    --------
    >>> import optml
    >>> optml.plots.plot_trace(optml.trace([[3, 3], [4, 3], [1, 1]], [1, 1, -1])).get_title()
    'Perceptron: separated after 7 updates'
    """
    if not isinstance(trace, Trace | SmoTrace):
        raise InputError(f"plot_trace needs the result of optml.trace(X, y), not {type(trace).__name__}.")
    ax = axes(ax)
    if trace.w is not None and len(trace.w) <= 2:
        _draw_lines(ax, trace)
    elif isinstance(trace, Trace):
        _chart_mistakes(ax, trace)
    else:
        _chart_dual(ax, trace)
    return caption(ax, _outcome(trace))


def _draw_lines(ax: Axes, trace: Trace | SmoTrace) -> None:
    X, y = np.array(trace.X, dtype=float), np.array(trace.y, dtype=float)
    states: list[State] = [trace.start, *trace.steps]
    through_origin = isinstance(trace, Trace) and not trace.intercept
    last = len(states) - 1
    first = 0 if any(states[0].w or ()) or last == 0 else 1
    numbers = np.unique(np.linspace(first, last, MAX_LINES).round().astype(int))
    lines = [(np.array(states[number].w, dtype=float), float(states[number].b)) for number in numbers]
    landmarks = [point for line in lines for point in nearest_on_line(X, *line)]
    view = View(Frame(ax, landmarks + [np.zeros(X.shape[1])] * through_origin), X, y)
    view.points()
    if through_origin:
        ax.plot(0, 0, "+", color=INK, markersize=11, label="origin", zorder=6)
    if view.is_graph:
        view.show_heights(X @ lines[-1][0] + lines[-1][1])
    view.shade(view.grid @ lines[-1][0] + lines[-1][1])
    for rank, (number, (w, b)) in enumerate(zip(numbers, lines, strict=True)):
        colour = colormaps["viridis"](0.8 - 0.7 * rank / len(numbers))
        style: dict[str, Any] = {"color": colour, "linewidth": 1.4, "linestyle": _DASHES[rank % len(_DASHES)]}
        if number == last:
            style = {"color": INK, "linewidth": 2.2, "linestyle": "solid"}
        label = _label(number, states[number])
        if view.is_graph:
            view.graph(view.grid @ w + b, label, **style)
        elif w.any():
            view.level_set(view.grid @ w + b, [0], label, **style)
            _point_to_positive_side(view, (w, b), number, (rank + 1) / (len(numbers) + 1), style["color"])
        else:
            ax.plot([], [], " ", label=f"{label}: w = 0, no line")
    view.ring(np.array(states[-1].mistakes, dtype=int), "still a mistake" if isinstance(trace, Trace) else "y·f ≤ 0")


def _point_to_positive_side(
    view: View, line: tuple[Floats, float], number: int, share: float, colour: ColorType
) -> None:
    """A numbered arrow, `share` of the way along the visible line, so that the arrows of equal lines stay apart."""
    (w, b), span = line, view.high - view.low
    ends = view.visible_ends(w, b)
    if ends is None:
        return
    foot = np.average(ends, axis=0, weights=[1 - share, share])
    scale = span if view.ax.get_aspect() == "auto" else np.full(2, span.max())
    tip = foot + _ARROW * scale * (w * scale) / np.hypot(*(w * scale))
    arrow = {"arrowstyle": "<|-", "color": colour, "shrinkA": 0, "shrinkB": 0, "patchA": None}
    view.ax.annotate("", tuple(foot), tuple(tip), arrowprops=arrow)
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": colour}
    view.ax.text(foot[0], foot[1], str(number), ha="center", va="center", size="x-small", bbox=box, zorder=3.5)


def _chart_mistakes(ax: Axes, trace: Trace) -> None:
    states, n_points = [trace.start, *trace.steps], len(trace.y)
    wrong = np.zeros((n_points, len(states)))
    for number, state in enumerate(states):
        wrong[state.mistakes, number] = 1
    extent = (-0.5, len(states) - 0.5, n_points + 0.5, 0.5)
    tint = ListedColormap(["white", PURPLE])
    ax.imshow(wrong, tint, vmin=0, vmax=1, extent=extent, origin="upper", aspect="auto", interpolation="nearest")
    ax.fill([], [], color=PURPLE, label="a mistake: y·f ≤ 0")
    updated = [state.index + 1 for state in states if state.index is not None]
    area = np.clip(2000 / max(wrong.shape), 3, 50)
    ax.scatter(range(len(updated)), updated, area, color=INK, label="updated next")
    ax.set(xlabel="updates so far", ylabel="point")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _chart_dual(ax: Axes, trace: SmoTrace) -> None:
    duals = [float(state.dual) for state in [trace.start, *trace.steps]]
    ax.plot(duals, color=BLUE, marker="o", markersize=np.clip(150 / len(duals), 1, 6), label="dual value")
    certificate = trace.certificate
    if certificate is not None and certificate.primal < np.inf:
        ax.axhline(float(certificate.primal), color=GREY, linestyle="dashed", label="primal value of the last step")
    ax.set(xlabel="steps so far", ylabel="objective")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _label(number: int, state: State) -> str:
    points = (state.index,) if isinstance(state, PerceptronStep) else state.pair or ()
    named = " and ".join(str(point + 1) for point in points if point is not None)
    return f"step {number}, on point{'s' * (len(points) > 1)} {named}" if number else "start"


def _outcome(trace: Trace | SmoTrace) -> str:
    if isinstance(trace, SmoTrace):
        name, steps = "SMO", counted(trace.updates, "step")
    else:
        name, steps = (
            "Perceptron" if trace.intercept else "Perceptron through the origin",
            counted(trace.updates, "update"),
        )
    if trace.bad_step is not None:
        return f"{name}: {steps} by the rule, then step {trace.bad_step.number} is wrong"
    if isinstance(trace, SmoTrace):
        return f"{name}: {'' if trace.converged else 'not '}converged after {steps}"
    if trace.cycle_length is not None:
        return f"{name}: after {steps}, the last {trace.cycle_length} repeat for ever"
    return f"{name}: {'' if trace.converged else 'not '}separated after {steps}"
