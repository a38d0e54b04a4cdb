"""Where a search looked, and how its best score rose."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator
from scipy.spatial import KDTree

from optml.core.arrays import Floats
from optml.core.display import show
from optml.core.errors import InputError
from optml.plots.canvas import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, axes, caption

_CELLS = 300
_VERMILION = "#D55E00"


def plot_search(search: Any, ax: Axes | None = None, names: Sequence[str] | None = None) -> Axes:
    """The score over two parameters, with the path that the search took; or over one, as a curve of dots.

    `names` defaults to the first two that varied. Each spot has the colour of its nearest candidate.
    """
    results = _results(search)
    varied = [name for name in search.space_ if len(set(map(show, results[f"param_{name}"]))) > 1]
    names = (varied or list(search.space_))[:2] if names is None else list(names)
    if not 1 <= len(names) <= 2 or not set(names) <= set(search.space_):
        raise InputError(f"names is {names}. Give one or two of the searched parameters, {list(search.space_)}.")
    ax, scores = axes(ax), results["mean_test_score"]
    places = [_places(axis, name, results) for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=False)]
    points = np.column_stack([*places, scores])[:, :2]
    failed, dropped = np.isnan(scores), results["dropped"]
    if len(names) == 2:
        _shade(ax, points[~failed], scores[~failed], search.score_name_)
        _draw_path(ax, points, search)
    else:
        ax.set_ylabel(search.score_name_)
    kinds = {"scored": (~failed & ~dropped, "o"), "dropped early": (dropped, "+"), "failed": (failed, "x")}
    for label, (chosen, marker) in kinds.items():
        if np.isfinite(points[chosen]).all() and chosen.any():
            ax.plot(*points[chosen].T, marker, color=INK, markersize=3 if marker == "o" else 5, label=label)
    ax.plot(*points[search.best_index_], "*", color=_VERMILION, markersize=16, markeredgecolor="white", label="winner")
    return caption(ax, f"{search.method_name_}: {len(scores)} candidates, best {search.best_score_:.4f} (optimistic)")


def plot_progress(searches: Any, ax: Axes | None = None) -> Axes:
    """The best score so far against the number of candidates, for one search or a dict of named ones."""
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


def _results(search: Any) -> dict[str, Any]:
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


def _shade(ax: Axes, points: Floats, scores: Floats, label: str) -> None:
    order = np.argsort(-scores, kind="stable")  # of candidates that differ only in other parameters, the best shows
    spots, first = np.unique(points[order], axis=0, return_index=True)
    width = np.where(np.ptp(spots, axis=0) > 0, np.ptp(spots, axis=0), 1.0)
    low, high = spots.min(axis=0) - 0.05 * width, spots.max(axis=0) + 0.05 * width
    cells = np.stack(np.meshgrid(*np.linspace(low, high, _CELLS).T), axis=-1)
    nearest = KDTree(spots / width).query(cells / width)[1]
    norm = Normalize(np.quantile(scores, 0.3), scores.max())  # the colours go to the scores worth telling apart
    style: dict[str, Any] = {"origin": "lower", "aspect": "auto", "cmap": "viridis", "norm": norm, "alpha": 0.7}
    image = ax.imshow(scores[order][first][nearest], extent=(low[0], high[0], low[1], high[1]), **style)
    ax.figure.colorbar(
        image, ax=ax, label=label, ticks=MaxNLocator(5), extend="min", location="bottom", shrink=0.7, aspect=30
    )


def _draw_path(ax: Axes, points: Floats, search: Any) -> None:
    scores = np.nan_to_num(search.cv_results_["mean_test_score"], nan=-np.inf)
    if search.method == "pso":
        for number, track in enumerate(zip(*search.path_, strict=False)):
            label = None if number else "a particle's path"
            ax.plot(*points[list(track)].T, color=GREY, linewidth=0.6, alpha=0.6, label=label)
    if search.method != "grid":
        records = np.flatnonzero(np.r_[True, scores[1:] > np.maximum.accumulate(scores)[:-1]])
        ax.plot(*points[[*records, search.best_index_]].T, color=_VERMILION, linewidth=1.8, label="best so far")
