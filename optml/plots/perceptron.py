"""The perceptron's line after each update."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator

from optml.core.arrays import Floats
from optml.core.errors import InputError
from optml.plots.canvas import INK, ORANGE, axes, caption
from optml.plots.view import View, nearest_on_line

MAX_LINES = 8
_DASHES = ("dashed", "dashdot", "dotted")
_ARROW = 0.06  # as a share of the window


@runtime_checkable
class Traced(Protocol):
    """The part of `optml.trace`'s result that is drawn. Each step has index, w, b and mistakes."""

    X: Any
    y: Any
    start: Any
    steps: Sequence[Any]
    cycle_length: int | None
    bad_step: Any


def plot_trace(trace: Traced, ax: Axes | None = None) -> Axes:
    """Draw the line after each update, or after eight evenly spaced ones, with an arrow to its positive side.

    A kernel, or more than two features, leaves no line to draw. The picture is then a chart of which points are
    mistakes at each step, and which of them is updated.
    """
    if not isinstance(trace, Traced):
        raise InputError(f"plot_trace needs the result of optml.trace(X, y), not {type(trace).__name__}.")
    ax, states = axes(ax), [trace.start, *trace.steps]
    if trace.start.w is None or len(trace.start.w) > 2:
        _chart_mistakes(ax, states, len(trace.y))
    else:
        _draw_lines(ax, np.array(trace.X, dtype=float), np.array(trace.y, dtype=float), states)
    return caption(ax, _outcome(trace, states[-1]))


def _draw_lines(ax: Axes, X: Floats, y: Floats, states: list[Any]) -> None:
    last = len(states) - 1
    first = 0 if any(states[0].w) or last == 0 else 1
    numbers = np.unique(np.linspace(first, last, MAX_LINES).round().astype(int))
    lines = [(np.array(states[number].w, dtype=float), float(states[number].b)) for number in numbers]
    view = View(ax, X, y, [point for line in lines for point in nearest_on_line(X, *line)])
    view.points()
    if view.is_graph:
        view.show_heights(X @ lines[-1][0] + lines[-1][1])
    view.shade(view.grid @ lines[-1][0] + lines[-1][1])
    for rank, (number, (w, b)) in enumerate(zip(numbers, lines, strict=True)):
        colour = colormaps["viridis"](0.8 - 0.7 * rank / len(numbers))
        style = {"color": colour, "linewidth": 1.4, "linestyle": _DASHES[rank % len(_DASHES)]}
        if number == last:
            style = {"color": INK, "linewidth": 2.2, "linestyle": "solid"}
        label = f"step {number}, on point {states[number].index + 1}" if number else "start"
        if view.is_graph:
            view.graph(view.grid @ w + b, label, **style)
        elif w.any():
            view.level_set(view.grid @ w + b, [0], label, **style)
            _point_to_positive_side(view, (w, b), number, (rank + 1) / (len(numbers) + 1), style["color"])
        else:
            ax.plot([], [], " ", label=f"{label}: w = 0, no line")
    view.ring(np.array(states[-1].mistakes, dtype=int), "still a mistake")


def _point_to_positive_side(view: View, line: tuple[Floats, float], number: int, share: float, colour: Any) -> None:
    """A numbered arrow, `share` of the way along the visible line, so that the arrows of equal lines stay apart."""
    (w, b), span = line, view.high - view.low
    corners = view.low + span * np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
    f = corners @ w + b
    sides = np.flatnonzero((f[:-1] > 0) != (f[1:] > 0))
    if len(sides) != 2:
        return
    ends = sorted(tuple(corners[i] + (corners[i + 1] - corners[i]) * f[i] / (f[i] - f[i + 1])) for i in sides)
    foot = np.average(ends, axis=0, weights=[1 - share, share])
    scale = span if view.ax.get_aspect() == "auto" else np.full(2, span.max())
    tip = foot + _ARROW * scale * (w * scale) / np.hypot(*(w * scale))
    arrow = {"arrowstyle": "<|-", "color": colour, "shrinkA": 0, "shrinkB": 0, "patchA": None}
    view.ax.annotate("", tuple(foot), tuple(tip), arrowprops=arrow)
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": colour}
    view.ax.text(foot[0], foot[1], str(number), ha="center", va="center", size="x-small", bbox=box, zorder=3.5)


def _chart_mistakes(ax: Axes, states: list[Any], n_points: int) -> None:
    wrong = np.zeros((n_points, len(states)))
    for number, state in enumerate(states):
        wrong[state.mistakes, number] = 1
    extent = (-0.5, len(states) - 0.5, n_points + 0.5, 0.5)
    tint = ListedColormap(["white", ORANGE])
    ax.imshow(wrong, tint, vmin=0, vmax=1, extent=extent, origin="upper", aspect="auto", interpolation="nearest")
    ax.fill([], [], color=ORANGE, label="a mistake: y·f ≤ 0")
    updated = [state.index + 1 for state in states[1:]]
    area = np.clip(2000 / max(wrong.shape), 3, 50)
    ax.scatter(range(len(updated)), updated, area, color=INK, label="updated next")
    ax.set(xlabel="updates so far", ylabel="point")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _outcome(trace: Traced, last: Any) -> str:
    updates = f"{len(trace.steps):,} update{'' if len(trace.steps) == 1 else 's'}"
    if trace.bad_step is not None:
        return f"Perceptron: {updates} by the rule, then step {trace.bad_step.number} is wrong"
    if trace.cycle_length is not None:
        return f"Perceptron: after {updates}, the last {trace.cycle_length} repeat for ever"
    return f"Perceptron: {'not ' if last.mistakes else ''}separated after {updates}"
