"""Pictures of a comparison of solvers: time against accuracy on one problem, and a performance profile over many."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from optml.core.display import show
from optml.core.errors import InputError
from optml.plots.canvas import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, SKY, VERMILION, axes, caption

_LEAST_ERROR, _MOST_ERROR = 1e-16, 10.0  # errors of 0 and of infinity are drawn here
_COLOURS = INK, GREY, BLUE, ORANGE, GREEN, PURPLE, SKY
_LINE_COLOURS, _DASHES = (BLUE, ORANGE, GREEN, PURPLE, INK, SKY, VERMILION), ("-", "--", "-.", ":")
_BEYOND = 1.5  # times the largest factor, so that every line's last step shows
_MARKERS = "*", "P", "o", "s", "^", "D", "v", "p", "<", ">", "h"


def plot_comparison(comparison: Any, ax: Axes | None = None) -> Axes:
    """One mark for each answer: filled for a primal, hollow for a dual. A line joins a solver's accuracies.

    Parameters
    ----------
    comparison : Comparison
        The result of `optml.compare`.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure that pyplot does not know of.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on, for `save`.

    Examples
    --------
    >>> import optml
    >>> problem = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> optml.plots.plot_comparison(optml.compare(problem, ["CLARABEL"])).get_xlabel()
    'seconds to build and solve'
    """
    if not hasattr(comparison, "ranked"):
        raise InputError(
            f"This plot needs the result of optml.compare on one problem, not this {type(comparison).__name__}."
        )
    ax, rows = axes(ax), [row for row in comparison.rows if row.error is not None]
    solvers = sorted({row.solver for row in rows}, key=lambda name: (name != "native", name != "LIBSVM", name))
    for solver, colour, marker in zip(solvers, cycle(_COLOURS), cycle(_MARKERS)):
        forms = sorted({row.form for row in rows if row.solver == solver}, reverse=True)
        for form in forms:
            line = sorted((row for row in rows if (row.solver, row.form) == (solver, form)), key=lambda r: r.accuracy)
            style: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 11 if marker == "*" else 7}
            style |= {"linestyle": ":", "markerfacecolor": "white"} if form == "dual" else {}
            ax.plot(*_places(line), linewidth=0.8, label=show(solver) if form == forms[0] else None, **style)
    if untrue := [row for row in rows if row.verdict == "untrue"]:
        ring: dict[str, Any] = {"markersize": 15, "markerfacecolor": "none", "color": VERMILION}
        ax.plot(*_places(untrue), "o", label='"optimal" was untrue', **ring)
    for number, accuracy in enumerate({row.accuracy for row in comparison.rows}):
        ax.axhline(accuracy, color=GREY, linestyle="--", linewidth=0.7, label=None if number else "accuracy wanted")
    ax.set(xscale="log", yscale="log", xlabel="seconds to build and solve", ylabel="largest of gap and residuals")
    absent = len(comparison.rows) - len(rows)
    key = "filled: primal, hollow: dual" + (f"; not drawn: {absent} with no answer" if absent else "")
    return caption(ax, f"{comparison.problem}\n{key}")


def plot_profile(benchmark: Any, accuracy: float | None = None, ax: Axes | None = None) -> Axes:
    """Dolan and Moré's performance profile. A line starts at a solver's share of wins, and ends at its success rate.

    Parameters
    ----------
    benchmark : Benchmark
        The result of `optml.compare` on a list of problems.
    accuracy : float, optional
        One of those that were compared at. By default the first.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure that pyplot does not know of.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on, for `save`.

    Examples
    --------
    >>> import optml
    >>> problems = [f"minimise x^2 over x subject to x >= {floor}" for floor in (1, 2)]
    >>> optml.plots.plot_profile(optml.compare(problems, ["CLARABEL", "OSQP"])).get_ylabel()
    'share of the problems solved'
    """
    if not hasattr(benchmark, "performance_profile"):
        raise InputError(f"This plot needs the result of optml.compare on a list, not this {type(benchmark).__name__}.")
    ax, profile = axes(ax), benchmark.performance_profile(accuracy)
    factors = np.append(profile.index, _BEYOND * profile.index[-1])
    by_success = profile.iloc[-1].sort_values(ascending=False, kind="stable").index
    for solver, colour, dashes in zip(by_success, cycle(_LINE_COLOURS), cycle(_DASHES)):
        shares = profile[solver].to_numpy()
        ax.step(
            factors, np.append(shares, shares[-1]), where="post", color=colour, linestyle=dashes, label=show(solver)
        )
    ax.set_xscale("log", base=2)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set(xlim=(1, factors[-1]), ylim=(-0.02, 1.02))
    ax.set(xlabel="within this factor of the best time", ylabel="share of the problems solved")
    return caption(ax, f"Answers proved to {accuracy or benchmark.accuracies[0]:g}, on {len(benchmark)} problems")


def _places(rows: list[Any]) -> tuple[Any, Any]:
    return [row.seconds for row in rows], np.clip([row.error for row in rows], _LEAST_ERROR, _MOST_ERROR)
