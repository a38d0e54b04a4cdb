"""Compares the model's own decisions with those of its multipliers, and with those of the true optimum."""

from typing import NamedTuple

import numpy as np

from optml.auditing.evidence import Evidence
from optml.certificate.stored_answers import TOLERABLE, require_reference
from optml.core.arrays import Bools, Floats, Ints, Matrix
from optml.estimators.one_vs_one import class_scores, fit_pairs
from optml.kernels.grams import BLOCK_ENTRIES
from optml.kernels.models import Model
from optml.svm.fitting import Settings, with_enough_digits
from optml.svm.training import Task

_SAMPLE = 500  # rows on which the model's own f(x) is tried
_LEAST_BLOCK = 64  # rows
_CACHE_MB = 500
_FLOAT64_SHARE = 1e-6  # the most that LIBSVM's plain sums in float64 lose, as a share of what float32 does
_ON_BOUNDARY = 1e-6  # as a share of the unit; the sign of a smaller f is chance


class AgainstOptimum(NamedTuple):
    """`largest_change` is that of any decision value, as a share of the unit. `differing` lists rows of X."""

    optimum: float
    largest_change: float
    differing: Ints


def implied_function(pairs: list[Evidence]) -> Model:
    """f(x), as the multipliers and the training rows define it."""
    expansions = [pair.task.expansion(pair.answer).times(1 / (pair.divisor or 1.0)) for pair in pairs]
    return pairs[0].task.data.space.model(expansions)


def drift(pairs: list[Evidence], X: Matrix) -> float:
    """How far the model's own f(x) is from that, on a sample of the rows, as a share of the unit."""
    sample = X[:: 1 + X.shape[0] // _SAMPLE]
    change = np.abs(pairs[0].stored.decide(sample) - implied_function(pairs)(sample))
    rounding = [_FLOAT64_SHARE * pair.float32_error / (abs(pair.divisor) or 1.0) for pair in pairs]
    return float(np.nan_to_num((change - rounding).clip(0) / _units(pairs), nan=np.inf).max())


def compare_with_optimum(pairs: list[Evidence], X: Matrix, drifted: bool) -> AgainstOptimum:
    """Solve each pair, starting from the model's answer. Raises what a fit raises, if there is no proved optimum."""
    task = pairs[0].task
    theirs = pairs[0].stored.decide if drifted else implied_function(pairs)
    starts = [pair.answer for pair in pairs] if all(pair.check.feasible for pair in pairs) else []
    data, fits = with_enough_digits(
        task.data, lambda data: fit_pairs(data, task.formulation, Settings(), _CACHE_MB, starts, verbose=False)
    )
    for result in fits:
        require_reference(result.certificate)
    divisors = [-result.answer.level if task.formulation.needs_margin else 1.0 for result in fits]
    best = data.space.model([fit.expansion.times(1 / divisor) for fit, divisor in zip(fits, divisors, strict=True)])
    units, step = _units(pairs), max(_LEAST_BLOCK, BLOCK_ENTRIES // len(pairs))
    largest, differing = 0.0, []
    for start in range(0, X.shape[0], step):
        found, true = (decide(X[start : start + step]) / units for decide in (theirs, best))
        largest = max(largest, float(np.abs(found - true).max()))
        differing.append(start + np.flatnonzero(_predicts_otherwise(task, found, true)))
    return AgainstOptimum(sum(result.certificate.primal for result in fits), largest, np.concatenate(differing))


def _predicts_otherwise(task: Task, found: Floats, true: Floats) -> Bools:
    """From decision values as shares of the unit, with a column for each pair."""
    if task.formulation.target == "values":
        return np.abs(found - true)[:, 0] > TOLERABLE
    if true.shape[1] == 1:
        return ((found > 0) != (true > 0))[:, 0] & (np.abs(true[:, 0]) > _ON_BOUNDARY)
    theirs, best = (class_scores(f, task.data.n_classes, False).argmax(axis=1) for f in (found, true))
    return theirs != best


def _units(pairs: list[Evidence]) -> Floats:
    return np.array([pair.unit / (abs(pair.divisor) or 1.0) for pair in pairs])
