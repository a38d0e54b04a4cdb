"""Probabilities from decision values: a sigmoid for each pair of classes, coupled into one distribution.

The sigmoids are Platt's (1999), and the coupling is the second method of Wu, Lin and Weng (2004).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from optml.core.arrays import Floats, Ints

FOLDS = 5
_SUREST = 1e-7  # no pair is surer than 1 − this, so that no class gets a probability of 0
_NEWTON_STEPS = 100
_HALVINGS = 40
_SETTLED = 1e-20  # a smaller expected fall of the mean log-loss is rounding
_RIDGE = 1e-12  # keeps Newton's system solvable where all of a pair's decision values are equal


class HeldOut(NamedTuple):
    """One entry for each row and each pair that its class is in: f(x), from a model that was fitted without the row."""

    pairs: Ints
    values: Floats
    positive: np.ndarray
    weights: Floats


def deal_folds(labels: Ints, first_copy: Ints) -> Ints:
    """Each row's fold. A class is dealt out in turn, and equal rows stay together, so that none is tested on its twin.

    A class of one distinct row cannot be left out of a fit. Its fold is −1.
    """
    distinct = np.flatnonzero(first_copy == np.arange(len(labels)))
    by_class = distinct[np.argsort(labels[distinct], kind="stable")]
    folds = np.empty(len(labels), dtype=np.int64)
    folds[by_class] = np.arange(len(by_class)) % FOLDS
    return np.where(np.bincount(labels[distinct])[labels] > 1, folds[first_copy], -1)


def fit_sigmoids(held: HeldOut, n_pairs: int) -> Floats:
    """Each pair's (slope, offset). Its positive class has the probability 1 / (1 + exp(−slope·f − offset))."""

    def by_pair(values: Floats) -> Floats:
        return np.asarray(np.bincount(held.pairs, values, n_pairs), np.float64)

    # Platt's targets stop short of 0 and 1 by what so many rows can show. Light weights count as one row each.
    totals = by_pair(held.weights)
    rows = np.maximum(totals, by_pair(np.ones(len(held.pairs))))
    shares = held.weights / totals[held.pairs]
    n_positive, n_negative = rows * by_pair(shares * held.positive), rows * by_pair(shares * ~held.positive)
    targets = np.where(held.positive, 1 - 1 / (n_positive + 2)[held.pairs], 1 / (n_negative + 2)[held.pairs])

    # Newton's method works on standardised values, all pairs at once.
    means = by_pair(shares * held.values)
    spreads = np.sqrt(by_pair(shares * (held.values - means[held.pairs]) ** 2)) + 1e-9 * (1 + np.abs(means))
    x = (held.values - means[held.pairs]) / spreads[held.pairs]

    def losses(lines: Floats) -> Floats:
        z = lines[0, held.pairs] * x + lines[1, held.pairs]
        return by_pair(shares * (np.logaddexp(0, z) - targets * z))

    prior = by_pair(shares * targets)
    lines = flat = np.array([np.zeros(n_pairs), np.log(prior / (1 - prior))])
    for _ in range(_NEWTON_STEPS):
        p = expit(lines[0, held.pairs] * x + lines[1, held.pairs])
        misses, curvatures = shares * (p - targets), shares * p * (1 - p)
        gradient = np.array([by_pair(misses * x), by_pair(misses)])
        xx, x1, ones = by_pair(curvatures * x * x) + _RIDGE, by_pair(curvatures * x), by_pair(curvatures) + _RIDGE
        step = np.array([ones * gradient[0] - x1 * gradient[1], xx * gradient[1] - x1 * gradient[0]])
        step /= xx * ones - x1 * x1
        if (gradient * step).sum(axis=0).max() < _SETTLED:
            break
        before = losses(lines) + _RIDGE
        for _ in range(_HALVINGS):
            too_far = losses(lines - step) > before
            if not too_far.any():
                break
            step[:, too_far] /= 2
        lines = lines - step

    slopes, offsets = np.where(lines[0] > 0, lines, flat)  # a falling sigmoid would contradict `predict`, by chance
    return np.column_stack([slopes / spreads, offsets - slopes * means / spreads])


def coupled(values: Floats, sigmoids: Floats, n_classes: int) -> Floats:
    """Each class's probability, from a column of decision values for each pair.

    With r[i, j] = P(i | i or j), it is the p with Σp = 1 that minimises Σ (r[j, i] p[i] − r[i, j] p[j])².
    """
    positive = expit(values * sigmoids[:, 0] + sigmoids[:, 1]).clip(_SUREST, 1 - _SUREST)
    if n_classes == 2:
        return np.hstack([1 - positive, positive])
    first, second = np.triu_indices(n_classes, 1)
    r = np.zeros((len(values), n_classes, n_classes))
    r[:, first, second], r[:, second, first] = positive, 1 - positive
    Q = -r * r.transpose(0, 2, 1)
    Q[:, np.arange(n_classes), np.arange(n_classes)] = (r * r).sum(axis=1)
    # On Σp = 1, adding 1 to every entry of Q changes nothing, and makes it definite.
    p = np.linalg.solve(Q + 1, np.ones((len(values), n_classes, 1)))[..., 0].clip(min=_SUREST**2)
    return p / p.sum(axis=1, keepdims=True)
