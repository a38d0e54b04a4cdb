"""The default space: ranges in the units of the data."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline

from optml.core.arrays import Floats, Matrix
from optml.core.errors import InputError
from optml.core.validation import as_classes, as_floats, as_weights
from optml.estimators.inputs import training_rows
from optml.tuning.cross_validation import Sample
from optml.tuning.pipelines import last_step
from optml.tuning.search_space import LogRange, rounded
from optml.tuning.study import Study

Ends: TypeAlias = tuple[float, float, float]  # low, high, and the usual value

_NU = 0.01, 0.8, 0.3


def defaults_for(study: Study) -> Callable[[str], Any]:
    """Gives the default axis for a name. The ranges are in the units of the points that reach the last step."""
    estimator, data = study.estimator, study.data
    prefix, model = last_step(estimator)
    shares = as_weights(data.weights, len(data.y))
    shares = shares / shares.sum()  # a weight counts as repeated rows do

    @cache
    def points() -> Matrix:
        has_front = isinstance(estimator, Pipeline) and len(estimator) > 1
        return training_rows(clone(model), clone(estimator[:-1]).fit_transform(data.X, data.y) if has_front else data.X)

    def default(name: str) -> Any:
        name, kernel = study.full_names[name].removeprefix(prefix), getattr(model, "kernel", "linear")
        if name == "degree":
            return 2, 5
        if name == "kernel":
            return ["linear", "poly", "rbf"]
        if name == "C":  # it has the units of the target, too
            unit = _spread(data.y, shares) if is_regressor(model) else 1.0
            ends = np.multiply(_cost_range(kernel, points(), shares, is_regressor(model)), unit)
        elif name == "gamma":
            ends = np.array(_gamma_range(kernel, points(), shares))
        elif name == "epsilon":
            ends = np.multiply((0.01, 1.0, 0.1), _spread(data.y, shares))
        elif name == "nu":
            ends = np.multiply(_NU, _largest_nu(data) if is_classifier(model) else 1.0)
        else:
            raise InputError(
                f"Only the last step's C, gamma, nu, epsilon, degree and kernel have a default. "
                f"Give {name} a range or a list."
            )
        return LogRange(*(rounded(end, 2) for end in ends))

    return default


def _spread(targets: Any, shares: Floats) -> float:
    values = as_floats(targets, "y", 1)
    if not np.isfinite(values).all():
        raise InputError("y contains NaN or infinity. Drop the rows that have no target.")
    return math.sqrt(_variances(values[:, None], shares)[0])


def _largest_nu(data: Sample) -> float:
    """Past it, the smallest class cannot carry half of the multipliers in its pair with the largest."""
    totals = np.bincount(as_classes(data.y, len(data.y))[1], data.weights)
    totals = totals[totals > 0]
    return float(2 * totals.min() / (totals.min() + totals.max()))


def _cost_range(kernel: Any, X: Matrix, shares: Floats, regression: bool) -> Ends:
    """C has the units of 1/K, so it follows the data wherever gamma does not take the units out."""
    if kernel == "precomputed":
        spread = abs(shares @ X.diagonal() - shares @ X @ shares) or 1.0
        return 1e-2 / spread, 1e3 / spread, 1 / spread
    # Where the features' widths differ, the narrow ones only begin to count at a larger C. Standardised, this is 1.
    variances = _variances(X, shares)
    unevenness = variances.mean() / np.exp(np.log(variances).mean())
    if kernel == "linear":
        return 1e-2 / variances.sum(), 1e3 * unevenness / variances.sum(), 1 / variances.sum()
    if kernel == "poly":
        return 1e-2, min(1e3 * unevenness, 1e5 if regression else 1e7), 1.0
    if kernel != "rbf":
        return 1e-2, 1e3, 1.0
    # A small gamma needs a large C. Past these, fits crawl and float64 stops being enough for the certificate.
    return 0.1, np.clip(1e3 * math.sqrt(unevenness), *((1e3, 1e4) if regression else (3.3e4, 1e6))), 1.0


def _gamma_range(kernel: Any, X: Matrix, shares: Floats) -> Ends:
    """Around the gamma that makes the kernel's argument about 1: a squared distance for RBF, else an inner product."""
    if kernel not in ("poly", "sigmoid"):
        unit = 1 / _variances(X, shares).sum()
        return 1e-3 * unit, 1e2 * unit, unit
    unit = 1 / ((shares @ (X * X)).sum() or 1.0)
    return (0.03 * unit, 3 * unit, unit) if kernel == "poly" else (1e-3 * unit, unit, 0.1 * unit)


def _variances(X: Matrix, shares: Floats) -> Floats:
    """Of the features that vary."""
    means = shares @ X
    if sparse.issparse(X):
        variances = shares @ (X * X) - means**2
        variances[variances < 1e-10 * means**2] = 0.0  # only rounding
    else:
        variances = np.where(np.ptp(X[shares > 0], axis=0) > 0, shares @ (X - means) ** 2, 0.0)
    return variances[variances > 0] if (variances > 0).any() else np.ones(1)
