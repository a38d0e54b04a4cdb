"""Scores decision values, and says how precisely they must be known for that score."""

from copy import copy

import numpy as np
from sklearn.base import ClassifierMixin

from optml.core.arrays import Floats
from optml.estimators.machine import KernelMachine
from optml.estimators.one_vs_one import class_pairs
from optml.tuning.sample import Sample
from optml.tuning.scorers import Scorer

SUMS_OVER_ROWS = ("accuracy", "balanced_accuracy", "r2", "neg_mean_squared_error", "neg_mean_absolute_error")
_BY_RANK = ("roc_auc", "average_precision", "top_k_accuracy")

# KKT violations that leave a score all but unchanged. Decision values are mostly off by a sixth of the violation,
# but at a large C now and then by twice as much as it.
_OF_MEAN_ERROR = 0.001  # for a regression; its errors move both ways, so their mean moves far less
_OF_NEAREST_MARGIN = 0.5  # for labels
_OF_SPREAD, _OF_SPREAD_A_ROW = 2e-3, 1e-6  # for ranks; on few rows, one pair in the wrong order would show


def answering_with(model: KernelMachine, values: Floats) -> KernelMachine:
    """A twin of the model that has these decision values, with a column for each pair, whatever it is asked about."""
    twin = copy(model)
    twin.__dict__["_decide"] = lambda X, reduce: reduce(values)
    return twin


def score_of(model: KernelMachine, values: Floats, test: Sample, scorer: Scorer) -> tuple[float, Floats | None]:
    """The score of these decision values, and each test row's part in it, if it is a sum over the rows."""
    answering = answering_with(model, values)
    if scorer.name in SUMS_OVER_ROWS:
        terms, divisor = _terms(scorer.name, answering.predict(test.X), test)
        score = float(terms.sum() / divisor) + (1.0 if scorer.name == "r2" else 0.0)
        if np.isfinite(score):
            return score, terms / divisor
    return scorer.finite(answering, test), None


def _terms(name: str, predicted: np.ndarray, test: Sample) -> tuple[Floats, float]:
    """A term for each row, and what their sum is divided by."""
    weights = np.ones(len(test.y)) if test.score_weights is None else test.score_weights
    if name == "accuracy":
        return (predicted == test.y) * weights, weights.sum()
    if name == "balanced_accuracy":
        classes = np.unique(test.y, return_inverse=True)[1]
        totals = np.bincount(classes, weights)
        return (predicted == test.y) * weights / totals[classes], len(totals)
    y = test.y.astype(np.float64)
    power = 1 if name == "neg_mean_absolute_error" else 2
    terms = -weights * np.abs(predicted - y) ** power
    if name == "r2":
        return terms, weights @ (y - np.average(y, weights=weights)) ** 2
    return terms, weights.sum()


def precision_needed(model: KernelMachine, values: Floats, test: Sample, name: str) -> float:
    """The KKT violation at which these decision values give the score of the optimum."""
    if not isinstance(model, ClassifierMixin):
        return _OF_MEAN_ERROR * float(np.abs(values[:, 0] - test.y.astype(np.float64)).mean())
    if name.startswith(_BY_RANK):
        return min(_OF_SPREAD, _OF_SPREAD_A_ROW * len(values)) * float(values.std(axis=0).min())
    return _OF_NEAREST_MARGIN * float(deciding_margins(model, values).min())


def deciding_margins(model: KernelMachine, values: Floats) -> Floats:
    """For each row, the least change in a decision value that could give it another class."""
    margins = np.abs(values)
    if values.shape[1] == 1:
        return margins[:, 0]
    negative, positive = np.array(class_pairs(len(model.classes_))).T
    winners = model._winners(values)[:, None]
    is_own = (negative == winners) | (positive == winners)
    is_lost = is_own & (np.where(values > 0, positive, negative) != winners)
    decides = is_own | is_lost.any(axis=1, keepdims=True)  # a class that wins all its own pairs needs no others
    return np.where(decides, margins, np.inf).min(axis=1)
