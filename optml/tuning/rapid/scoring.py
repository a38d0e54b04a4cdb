"""Scores decision values, and says how precisely they must be known for that score."""

from copy import copy
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from optml.core.arrays import Floats
from optml.estimators.one_vs_one import class_pairs
from optml.tuning.cross_validation import FoldScore, Sample, Scorer, judged

SUMS_OVER_ROWS = ("accuracy", "balanced_accuracy", "r2", "neg_mean_squared_error", "neg_mean_absolute_error")
_BY_RANK = ("roc_auc", "average_precision", "top_k_accuracy")
_DOUBTFUL = 0.002  # the share of predictions that may lie within the solver's error of the boundary


def outcome_of(model: Any, values: Floats, test: Sample, name: str, scorer: Scorer) -> FoldScore:
    """`values` are the model's decision values for the test rows."""
    answering = copy(model)
    answering._decide = lambda X, reduce: reduce(values)
    if name in SUMS_OVER_ROWS:
        terms, divisor = _terms(name, answering.predict(test.X), test)
        if np.isfinite(score := terms.sum() / divisor):
            return FoldScore(float(score) + (name == "r2"), shares=terms / divisor)
    return judged(scorer, answering, test)


def _terms(name: str, predicted: np.ndarray, test: Sample) -> tuple[Floats, float]:
    """A term for each row, and what their sum is divided by."""
    weights = np.ones(len(test.y)) if test.weights is None else test.weights
    if name == "accuracy":
        return (predicted == test.y) * weights, weights.sum()
    if name == "balanced_accuracy":
        classes = np.unique(test.y, return_inverse=True)[1]
        totals = np.bincount(classes, weights)
        return (predicted == test.y) * weights / totals[classes], len(totals)
    y = test.y.astype(np.float64)
    errors = -weights * np.abs(predicted - y) ** (1 if name == "neg_mean_absolute_error" else 2)
    return errors, weights @ (y - weights @ y / weights.sum()) ** 2 if name == "r2" else weights.sum()


def precision_needed(model: Any, values: Floats, test: Sample, name: str) -> float:
    """The KKT violation that leaves the score all but unchanged. Decision values are off by about a sixth of it."""
    if not isinstance(model, ClassifierMixin):
        return 0.02 * float(np.abs(values[:, 0] - test.y.astype(np.float64)).mean())
    if name in _BY_RANK:
        return min(2e-3, 1e-6 * len(values)) * float(values.std(axis=0).min())
    margins = np.abs(values)
    if values.shape[1] > 1:  # only the winner's own pairs decide
        pairs = np.array(class_pairs(len(model.classes_)))
        margins[(pairs != model._winners(values)[:, None, None]).all(axis=2)] = np.inf
    rank = int(_DOUBTFUL * len(values))
    return 2 * float(np.partition(margins.min(axis=1), rank)[rank])
