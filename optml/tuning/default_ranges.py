"""The default space: ranges in the units of the data."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor

from optml.core.arrays import Floats, Matrix
from optml.core.conventions import lambda_from_cost, sigma_from_gamma
from optml.core.errors import InputError
from optml.core.validation import as_classes, as_floats, as_weights
from optml.estimators.inputs import training_rows
from optml.tuning.parameter_names import short_name
from optml.tuning.pipelines import last_step
from optml.tuning.sample import Sample, behind_front
from optml.tuning.search_space import LogRange, rounded
from optml.tuning.study import Study


class Ends(NamedTuple):
    low: float
    high: float
    usual: float

    def times(self, unit: float) -> "Ends":
        return Ends(*(unit * end for end in self))


_LISTED = {"degree": (2, 5), "kernel": ["linear", "poly", "rbf"]}
_NU = Ends(0.01, 0.8, 0.3)  # of its largest feasible value
_EPSILON = Ends(0.01, 1.0, 0.1)  # of the target's standard deviation
_COST = Ends(1e-2, 1e3, 1.0)  # for a kernel whose values are about 1
_RBF_GAMMA, _POLY_GAMMA, _SIGMOID_GAMMA = Ends(1e-3, 1e2, 1.0), Ends(0.03, 3.0, 1.0), Ends(1e-3, 1.0, 0.1)
_ONLY_ROUNDING = 1e-10  # of a squared mean; a variance below it is what cancellation leaves


class DefaultRanges:
    """Gives the default axis for a name. The ranges are in the units of the points that reach the last step."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.prefix, self.model = last_step(study.estimator)
        self.kernel = getattr(self.model, "kernel", "linear")
        weights = as_weights(study.data.weights, len(study.data.y))
        self.shares = weights / weights.sum()  # a weight counts as repeated rows do

    @cached_property
    def points(self) -> Matrix:
        model, seen = behind_front(clone(self.study.estimator), self.study.data)
        return training_rows(model, seen.X)

    def __call__(self, name: str) -> object:
        parameter = self.study.parameters[name]
        own = parameter.full_name.removeprefix(self.prefix).removeprefix("parameters__")
        if own in _LISTED:
            return _LISTED[own]
        if own not in ("C", "lambda", "gamma", "nu", "epsilon"):
            raise InputError(
                "Only the last step's C or lambda, gamma or sigma, nu, epsilon, degree and kernel have a default. "
                f"Give {name} a range or a list."
            )
        return LogRange(*(rounded(end, 2) for end in self._ends(short_name(name))))

    def _ends(self, name: str) -> Ends:
        data, regression = self.study.data, is_regressor(self.model)
        if name == "lambda":
            high, low, usual = (lambda_from_cost(end, data.total_weight) for end in self._ends("C"))
            return Ends(low, high, usual)
        if name == "sigma":
            high, low, usual = map(sigma_from_gamma, self._ends("gamma"))
            return Ends(low, high, usual)
        if name == "C":  # it has the units of the target, too
            unit = _spread(data.y, self.shares) if regression else 1.0
            return _cost_range(self.kernel, self.points, self.shares, regression).times(unit)
        if name == "gamma":
            return _gamma_range(self.kernel, self.points, self.shares)
        if name == "epsilon":
            return _EPSILON.times(_spread(data.y, self.shares))
        return _NU.times(_largest_nu(data) if is_classifier(self.model) else 1.0)


def _spread(targets: np.ndarray, shares: Floats) -> float:
    values = as_floats(targets, "y", 1)
    if not np.isfinite(values).all():
        raise InputError("y contains NaN or infinity. Drop the rows that have no target.")
    return math.sqrt(_variances(values[:, None], shares)[0])


def _largest_nu(data: Sample) -> float:
    """Past it, the smallest class cannot carry half of the multipliers in its pair with the largest."""
    totals = np.bincount(as_classes(data.y, len(data.y))[1], data.weights)
    totals = totals[totals > 0]
    return float(2 * totals.min() / (totals.min() + totals.max()))


def _cost_range(kernel: object, X: Matrix, shares: Floats, regression: bool) -> Ends:
    """C has the units of 1/K, so it follows the data wherever gamma does not take the units out."""
    if kernel == "precomputed":
        spread = abs(shares @ X.diagonal() - shares @ X @ shares) or 1.0
        return Ends(*(end / spread for end in _COST))
    # Where the features' widths differ, the narrow ones only begin to count at a larger C. Standardised, this is 1.
    variances = _variances(X, shares)
    unevenness = variances.mean() / np.exp(np.log(variances).mean())
    if kernel == "linear":
        return Ends(*(end / variances.sum() for end in _COST._replace(high=_COST.high * unevenness)))
    # A small gamma needs a large C. Past these ceilings, fits crawl and float64 stops being enough for the certificate.
    if kernel == "poly":
        ceiling = 1e5 if regression else 1e7
        return _COST._replace(high=min(_COST.high * unevenness, ceiling))
    if kernel == "rbf":
        floor, ceiling = (1e3, 1e4) if regression else (3.3e4, 1e6)
        return Ends(0.1, np.clip(_COST.high * math.sqrt(unevenness), floor, ceiling), _COST.usual)
    return _COST


def _gamma_range(kernel: object, X: Matrix, shares: Floats) -> Ends:
    """Around the gamma that makes the kernel's argument about 1: a squared distance for RBF, else an inner product."""
    if kernel not in ("poly", "sigmoid"):
        return _RBF_GAMMA.times(1 / _variances(X, shares).sum())
    mean_square = (shares @ (X * X)).sum() or 1.0
    return (_POLY_GAMMA if kernel == "poly" else _SIGMOID_GAMMA).times(1 / mean_square)


def _variances(X: Matrix, shares: Floats) -> Floats:
    """Of the features that vary."""
    means = shares @ X
    if sparse.issparse(X):
        variances = shares @ (X * X) - means**2
        variances[variances < _ONLY_ROUNDING * means**2] = 0.0
    else:
        varies = np.ptp(X[shares > 0], axis=0) > 0
        variances = np.where(varies, shares @ (X - means) ** 2, 0.0)
    return variances[variances > 0] if (variances > 0).any() else np.ones(1)
