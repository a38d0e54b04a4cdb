"""A finished search, as a table for people and as plain values for JSON."""

from typing import TYPE_CHECKING, Any

import numpy as np

from optml.core.display import Table, show

if TYPE_CHECKING:
    from optml.tuning.svm_search import SVMSearch

_TITLES = {"pso": "Particle swarm search", "ga": "Genetic search", "grid": "Grid search", "gradient": "Gradient search"}


def facts(search: "SVMSearch") -> dict[str, Any]:
    nested = search.nested_scores_
    return {
        "method": search.method_name_,
        "criterion": search.criterion,
        "best_params": {name: _plain(value) for name, value in search.best_params_.items()},
        "best_score": search.best_score_,
        "best_score_is": f"{search.score_name_}; optimistic",
        **({} if nested is None else {"nested_score": float(nested.mean()), "nested_scores": nested.tolist()}),
        "space": {name: _plain(axis) for name, axis in search.space_.items()},
        "on_edge": search.on_edge_,
        "n_folds": search.n_splits_,
        "rows_dealt": search.rows_dealt_,
        "n_candidates": len(search.cv_results_["params"]),
        "n_dropped": int(search.cv_results_["dropped"].sum()),
        "n_failed": search.n_failed_,
        "stopped_by": search.stopped_by_,
    }


def _plain(value: Any) -> Any:
    """A searched value may be any object, such as a Pipeline's step. What JSON lacks becomes text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    return value if isinstance(value, str | int | float | None) else str(value)


def table(search: "SVMSearch") -> Table:
    known, spread = facts(search), search.cv_results_["std_test_score"][search.best_index_]
    over_folds = f" ± {spread:.4f} over {search.n_splits_} folds" if np.isfinite(spread) else ""
    counts = f"{known['n_dropped']} dropped early, {search.n_failed_} failed"
    rows = [
        *((f"best {name}", _choice(value, search.space_[name])) for name, value in search.best_params_.items()),
        (search.score_name_, f"{search.best_score_:.4f}{over_folds} (optimistic)"),
        ("candidates", f"{known['n_candidates']}: {counts}"),
    ]
    notes = ["The best of many scores is optimistic. Judge the model on test rows, or by nested cross-validation."]
    if (nested := search.nested_scores_) is not None:
        rows.insert(-1, ("nested score", f"{nested.mean():.4f} ± {nested.std():.4f} over {len(nested)} outer folds"))
        notes = ["The best of many scores is optimistic. The nested score is from rows that its searches never saw."]
    if search.rows_dealt_:
        notes.append(
            "The rows are sorted by their target, so they were dealt among the folds in turn. "
            "For a time series, give SVMSearch cv=TimeSeriesSplit()."
        )
    if search.stopped_by_:
        rows.append(("stopped by", f"{search.stopped_by_}={getattr(search, search.stopped_by_)}"))
    for name, end in search.on_edge_.items():
        notes.append(f"The best {name} is at the {end} edge of the space. A wider range may score better.")
    return Table(_TITLES.get(search.method_name_, "Search"), [], rows, notes)


def _choice(value: Any, axis: Any) -> str:
    if isinstance(axis, tuple) and axis[0] < axis[1]:
        return f"{show(value)} (searched from {show(axis[0])} to {show(axis[1])})"
    if isinstance(axis, list) and len(axis) > 1:
        return f"{show(value)} (of {len(axis)} listed)"
    return f"{show(value)} (given)"
