"""Where a search looked, and how its best score rose."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator
from scipy.spatial import KDTree

from optml.core.arrays import Floats
from optml.core.display import show
from optml.core.errors import InputError
from optml.plots.canvas import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, VERMILION, axes, caption

if TYPE_CHECKING:  # plots and tuning stand side by side, so neither loads the other
    from optml import SVMSearch

_CELLS = 300  # along each axis
_WHOLE_SEARCH = ("scored", "dropped early", "failed", "best so far", "winner")


def plot_search(
    search: "SVMSearch",
    ax: Axes | None = None,
    names: Sequence[str] | None = None,
    *,
    iteration: int | None = None,
    colour_range: tuple[float, float] | None = None,
    colour_bar: bool = True,
) -> Axes:
    """The score over two parameters, with where the search looked; or over one, as a curve of dots.

    Each spot has the colour of its nearest candidate.

    Parameters
    ----------
    search : SVMSearch
        A fitted search.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure that pyplot does not know of.
    names : list of str, optional
        One or two of the searched parameters. By default, the first two that varied.
    iteration : int, optional
        Show only the candidates of this iteration, counted from 0, or from the end if it is negative. A swarm's
        particles then have arrows to where they go next.
    colour_range : (float, float), optional
        The scores at the two ends of the colour scale. Give several panels the same, so that they compare.
    colour_bar : bool, default=True
        False leaves the bar out, for a figure that shares one: ``figure.colorbar(ax.images[0], ax=panels)``.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on, for `save`.

    Examples
    --------
    >>> import optml
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 0, 0, 1, 1, 1]
    >>> search = optml.SVMSearch(optml.SVC(), {"C": [1, 10], "gamma": [0.1, 1]}, "grid", cv=3).fit(X, y)
    >>> optml.plots.plot_search(search).get_xlabel()
    'log₁₀ C'
    """
    results = _results(search)
    varied = [name for name in search.space_ if len(set(map(show, results[f"param_{name}"]))) > 1]
    names = (varied or list(search.space_))[:2] if names is None else list(names)
    if not 1 <= len(names) <= 2 or not set(names) <= set(search.space_):
        raise InputError(f"names is {names}. Give one or two of the searched parameters, {list(search.space_)}.")
    ax, scores = axes(ax), results["mean_test_score"]
    places = [_places(axis, name, results) for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=False)]
    points = np.column_stack([*places, scores])[:, :2]
    scored, dropped = np.isfinite(scores), results["dropped"]
    if len(names) == 2:
        _shade(ax, points[scored], scores[scored])
        _draw_path(ax, points, search)
    else:
        ax.set_ylabel(search.score_name_)
    kinds = {"scored": (scored, "o"), "dropped early": (dropped, "+"), "failed": (~scored & ~dropped, "x")}
    for label, (chosen, marker) in kinds.items():
        if np.isfinite(points[chosen]).all() and chosen.any():
            ax.plot(*points[chosen].T, marker, color=INK, markersize=3 if marker == "o" else 5, label=label)
    ax.plot(*points[search.best_index_], "*", color=VERMILION, markersize=16, markeredgecolor="white", label="winner")
    title = f"{search.method_name_}: {len(scores)} candidates, best {search.best_score_:.4f} (optimistic)"
    if iteration is not None:
        title = _show_iteration(ax, points, search, iteration)
    if len(names) == 2:
        ax.images[-1].set_clim(colour_range)
        if colour_bar:
            place: dict[str, Any] = {"location": "bottom", "shrink": 0.7, "aspect": 30}
            ax.figure.colorbar(
                ax.images[-1], ax=ax, label=search.score_name_, ticks=MaxNLocator(5), extend="min", **place
            )
    return caption(ax, title)


def plot_progress(searches: "SVMSearch | Mapping[str, SVMSearch]", ax: Axes | None = None) -> Axes:
    """The best score so far, against the number of candidates.

    Parameters
    ----------
    searches : SVMSearch or dict of them
        One fitted search, or several by name.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure that pyplot does not know of.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on, for `save`.

    Examples
    --------
    >>> import optml
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 0, 0, 1, 1, 1]
    >>> search = optml.SVMSearch(optml.SVC(), {"C": [1, 10], "gamma": [0.1, 1]}, "grid", cv=3).fit(X, y)
    >>> optml.plots.plot_progress({"grid": search}).get_xlabel()
    'candidates evaluated'
    """
    named = searches if isinstance(searches, Mapping) else {getattr(searches, "method_name_", ""): searches}
    if not named:
        raise InputError("plot_progress needs at least one fitted SVMSearch.")
    ax, styles = axes(ax), cycle(zip((BLUE, ORANGE, GREEN, PURPLE), ("-", "--", "-.", ":"), strict=True))
    curves = []
    for (name, search), (colour, dashes) in zip(named.items(), styles, strict=False):
        results = _results(search)
        curves.append(best := np.fmax.accumulate(np.where(results["dropped"], np.nan, results["mean_test_score"])))
        line: dict[str, Any] = {
            "color": colour,
            "linestyle": dashes,
            "marker": "o",
            "markevery": [-1],
            "label": show(name),
        }
        ax.step(np.arange(len(best)) + 1, best, where="post", **line)
        ax.set(xlabel="candidates evaluated", ylabel=f"best {search.score_name_} so far")
    low, high = np.nanquantile(np.concatenate(curves), [0.1, 1])
    if low < high:  # a poor first guess would flatten the rest
        ax.set_ylim(max(ax.get_ylim()[0], low - (high - low)), high + 0.1 * (high - low))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return caption(ax, "How the best score rose")


def _results(search: "SVMSearch") -> dict[str, Any]:
    if not hasattr(search, "path_"):
        raise InputError(f"This plot needs a fitted SVMSearch, not this {type(search).__name__}. Call fit first.")
    return search.cv_results_


def _places(axis: Axis, name: str, results: dict[str, Any]) -> Floats:
    """Label the axis, and give each candidate's place on it: a logarithm, or a category's number."""
    values = [np.mean(value) if isinstance(value, np.ndarray) else value for value in results[f"param_{name}"]]
    if all(isinstance(value, Real) and 0 < float(value) < np.inf for value in values) and "degree" not in name:
        axis.set_label_text(f"log₁₀ {show(name)}", parse_math=False)
        return np.log10(values)
    order = sorted(values) if all(isinstance(value, Real) for value in values) else values
    labels = list(dict.fromkeys(map(show, order)))
    axis.set_label_text(show(name), parse_math=False)
    axis.set_ticks(range(len(labels)), labels, parse_math=False)
    return np.array([labels.index(show(value)) for value in values], dtype=float)


def _shade(ax: Axes, points: Floats, scores: Floats) -> None:
    order = np.argsort(-scores, kind="stable")  # of candidates that differ only in other parameters, the best shows
    spots, first = np.unique(points[order], axis=0, return_index=True)
    width = np.where(np.ptp(spots, axis=0) > 0, np.ptp(spots, axis=0), 1.0)
    low, high = spots.min(axis=0) - 0.05 * width, spots.max(axis=0) + 0.05 * width
    cells = np.stack(np.meshgrid(*np.linspace(low, high, _CELLS).T), axis=-1)
    nearest = KDTree(spots / width).query(cells / width)[1]
    norm = Normalize(np.quantile(scores, 0.3), scores.max())  # the colours go to the scores worth telling apart
    style: dict[str, Any] = {"origin": "lower", "aspect": "auto", "cmap": "viridis", "norm": norm, "alpha": 0.7}
    ax.imshow(scores[order][first][nearest], extent=(low[0], high[0], low[1], high[1]), **style)


def _draw_path(ax: Axes, points: Floats, search: "SVMSearch") -> None:
    """The candidates that each beat all before them. A grid's order means nothing, so it has no path."""
    if search.method != "grid":
        scores = np.nan_to_num(search.cv_results_["mean_test_score"], nan=-np.inf)
        records = np.flatnonzero(np.r_[True, scores[1:] > np.maximum.accumulate(scores)[:-1]])
        ax.plot(*points[[*records, search.best_index_]].T, color=VERMILION, linewidth=1.8, label="best so far")


def _show_iteration(ax: Axes, points: Floats, search: "SVMSearch", iteration: int) -> str:
    """Replace the marks of the whole search by those of one iteration. Returns the title."""
    count = len(search.path_)
    if not isinstance(iteration, Integral) or not -count <= iteration < count:
        raise InputError(f"iteration is {iteration!r}, but this search has the iterations 0 to {count - 1}.")
    for line in [line for line in ax.lines if line.get_label() in _WHOLE_SEARCH]:
        line.remove()
    iteration %= count
    now, is_swarm = points[search.path_[iteration]], search.method == "pso"
    if is_swarm and iteration + 1 < count:
        for here, there in zip(now, points[search.path_[iteration + 1]], strict=False):
            ax.annotate("", tuple(there), tuple(here), arrowprops={"arrowstyle": "->", "color": GREY}, zorder=1)
    ax.plot(*now.T, "o", color="white", markeredgecolor=INK, label="particle" if is_swarm else "candidate")
    scores = search.cv_results_["mean_test_score"]
    so_far = np.concatenate(search.path_[: iteration + 1])
    best = so_far[np.nan_to_num(scores[so_far], nan=-np.inf).argmax()]
    ax.plot(*points[best], "*", color=VERMILION, markersize=16, markeredgecolor="white", label="best so far")
    return f"iteration {iteration + 1} of {count}: best so far {scores[best]:.4f}"
