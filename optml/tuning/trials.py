"""The record of a search, and the order of merit among its candidates."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from optml.tuning.criteria import Evaluation
from optml.tuning.study import Params

_KERNELS = ("linear", "poly", "rbf")  # from the simplest
_SIMPLER = {"C": 1, "gamma": 1, "degree": 1, "nu": -1, "epsilon": -1}  # 1: a smaller value gives a smoother function
_TIE_DIGITS = 12  # the same fold scores, added in another order, must still tie


@dataclass(frozen=True)
class TriedCandidate:
    """One candidate, the iteration that first reached it, and how it did."""

    params: Params
    iteration: int
    result: Evaluation

    def preference(self) -> tuple[float, ...]:
        """Sorts the best score first, and among equal scores the simplest model."""
        values = {name.rpartition("__")[2]: value for name, value in self.params.items()}
        kernel, result = values.get("kernel"), self.result
        return (
            2 if result.error else result.dropped,
            0.0 if result.error else -float(f"{result.score:.{_TIE_DIGITS}g}"),
            _KERNELS.index(kernel) if kernel in _KERNELS else len(_KERNELS),
            *(sign * _size(values.get(name)) for name, sign in _SIMPLER.items()),
        )


def _size(value: Any) -> float:
    return (
        float(np.mean(value)) if isinstance(value, np.ndarray) else float(value) if isinstance(value, Real) else 1e300
    )


def results_table(trials: list[TriedCandidate]) -> dict[str, Any]:
    """The columns of scikit-learn's `cv_results_`, one row for each candidate in the order of evaluation."""
    results = [trial.result for trial in trials]
    scores = np.full((len(trials), max(len(result.fold_scores) for result in results)), math.nan)
    for row, result in zip(scores, results, strict=True):
        row[: len(result.fold_scores)] = result.fold_scores
    order = sorted(range(len(trials)), key=lambda index: trials[index].preference())
    return {
        "params": [trial.params for trial in trials],
        **{f"param_{name}": _column([trial.params[name] for trial in trials]) for name in trials[0].params},
        **{f"split{index}_test_score": column for index, column in enumerate(scores.T)},
        "mean_test_score": np.array([result.score for result in results]),
        "std_test_score": scores.std(axis=1) if scores.size else np.full(len(trials), math.nan),
        "rank_test_score": np.argsort(order) + 1,
        "iteration": np.array([trial.iteration for trial in trials]),
        "certified": np.array([result.certified for result in results]),
        "dropped": np.array([result.dropped for result in results]),
        "error": [result.error and str(result.error) for result in results],
    }


def _column(values: list[Any]) -> np.ndarray:
    if all(isinstance(value, Real) for value in values):
        return np.array(values)
    return np.fromiter(values, dtype=object)
