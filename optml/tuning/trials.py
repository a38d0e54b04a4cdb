"""The record of a search, and the order of merit among its candidates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from optml.core.arrays import Floats
from optml.tuning.criteria import Evaluation
from optml.tuning.parameter_names import short_name
from optml.tuning.study import Params

_KERNELS = ("linear", "poly", "rbf")  # from the simplest
# 1 where a smaller value gives a smoother function, and −1 where a larger one does
_SIMPLER = {"C": 1, "lambda": -1, "gamma": 1, "sigma": -1, "degree": 1, "nu": -1, "epsilon": -1}
_TIE_DIGITS = 12  # the same fold scores, added in another order, must still tie
_NO_NUMBER = 1e300  # the size of a value such as gamma="scale"; any will do, if all such values get the same
_SCORED, _DROPPED, _FAILED = range(3)


@dataclass(frozen=True)
class TriedCandidate:
    """One candidate, the iteration that first reached it, and how it did."""

    params: Params
    iteration: int
    result: Evaluation

    @cached_property
    def preference(self) -> tuple[float, ...]:
        """Sorts the best score first, and among equal scores the simplest model. Those without a score come last."""
        if self.result.error:
            merit = _FAILED, 0.0
        else:
            merit = _DROPPED if self.result.dropped else _SCORED, -float(f"{self.result.score:.{_TIE_DIGITS}g}")
        values = {short_name(name): value for name, value in self.params.items()}
        kernel = values.get("kernel")
        kernel_rank = _KERNELS.index(kernel) if kernel in _KERNELS else len(_KERNELS)
        return *merit, kernel_rank, *(sign * _size(values.get(name)) for name, sign in _SIMPLER.items())


def _size(value: object) -> float:
    if isinstance(value, np.ndarray):
        return float(value.mean())
    return float(value) if isinstance(value, Real) else _NO_NUMBER


def results_table(trials: list[TriedCandidate], train_scores: bool) -> dict[str, Any]:
    """GridSearchCV's `cv_results_` and four more columns, with the candidates in the order of evaluation.

    Whatever was not measured is NaN.
    """
    results = [trial.result for trial in trials]
    order = sorted(range(len(trials)), key=lambda index: trials[index].preference)
    table: dict[str, Any] = {}
    table |= _time_columns("fit_time", [result.fit_times for result in results])
    table |= _time_columns("score_time", [result.score_times for result in results])
    table |= {f"param_{name}": _column([trial.params[name] for trial in trials]) for name in trials[0].params}
    table["params"] = [trial.params for trial in trials]
    table |= _score_columns("test_score", [result.fold_scores for result in results])
    table["mean_test_score"] = np.array([result.measured_score for result in results])
    table["rank_test_score"] = np.argsort(order) + 1
    if train_scores:
        table |= _score_columns("train_score", [result.train_scores for result in results])
    table["iteration"] = np.array([trial.iteration for trial in trials])
    table["certified"] = np.array([result.certified for result in results])
    table["dropped"] = np.array([result.dropped for result in results])
    table["error"] = [result.error and str(result.error) for result in results]
    return table


def _time_columns(name: str, rows: Sequence[Sequence[float]]) -> dict[str, Floats]:
    """Over the folds that each candidate was run on."""
    times = np.ma.masked_invalid(_padded(rows, least_width=1))
    return {f"mean_{name}": times.mean(axis=1).filled(math.nan), f"std_{name}": times.std(axis=1).filled(math.nan)}


def _score_columns(name: str, rows: Sequence[Sequence[float]]) -> dict[str, Floats]:
    """The mean and the deviation are over all folds, or NaN."""
    by_fold = {f"split{index}_{name}": column for index, column in enumerate(_padded(rows).T)}
    scores = _padded(rows, least_width=1)
    return by_fold | {f"mean_{name}": scores.mean(axis=1), f"std_{name}": scores.std(axis=1)}


def _padded(rows: Sequence[Sequence[float]], least_width: int = 0) -> Floats:
    table = np.full((len(rows), max(least_width, *map(len, rows))), math.nan)
    for line, row in zip(table, rows, strict=True):
        line[: len(row)] = row
    return table


def _column(values: list[Any]) -> np.ma.MaskedArray:
    """A masked array, as in GridSearchCV, whose users read its `data`."""
    are_numbers = all(isinstance(value, Real) for value in values)
    return np.ma.MaskedArray(np.array(values) if are_numbers else np.fromiter(values, dtype=object), mask=False)
