"""The proof that a plane separates float64 data, with rounding allowed for, and bounds on the widest margin."""

import math
from typing import NamedTuple

import numpy as np
from flint import fmpq_mat
from scipy import sparse

from optml.certificate.exact_form import fraction, rational
from optml.core.arrays import EPS, Floats, Matrix

MAX_EXACT_ENTRIES = 200_000  # what exact arithmetic handles in a few seconds
_SLIGHT = 1e-9  # rounding that costs a smaller share of the margin is not worth exact arithmetic


class Plane(NamedTuple):
    w: Floats
    b: float


def margins(X: Matrix, y: Floats, plane: Plane) -> Floats:
    """yᵢ (w·xᵢ + b)"""
    return y * (X @ plane.w + plane.b)


def rounding(X: Matrix, plane: Plane) -> Floats:
    """How far apart two float64 evaluations of each margin can be, in any order of summation."""
    terms = np.diff(X.indptr) if sparse.issparse(X) else X.shape[1]
    return (terms + 2) * EPS * (abs(X) @ np.abs(plane.w) + abs(plane.b))


def proven_margin(X: Matrix, y: Floats, plane: Plane) -> float:
    """A lower bound on the smallest margin, both the true one and the computed one. Above 0, the plane separates."""
    with np.errstate(over="ignore", invalid="ignore"):
        computed, error = margins(X, y, plane), rounding(X, plane)
    if not (np.isfinite(error).all() and computed.min() > 0):
        return 0.0
    lower = computed - error
    doubtful = np.flatnonzero(lower < (1 - _SLIGHT) * computed.min())
    if 0 < len(doubtful) * X.shape[1] <= MAX_EXACT_ENTRIES:
        exact = inner_products(augmented(dense(X[doubtful])), np.append(plane.w, plane.b)[None])[:, 0]
        lower[doubtful] = np.minimum(y[doubtful] * exact.astype(float) * (1 - EPS), computed[doubtful])
    return max(float(lower.min()), 0.0)


def margin_ceiling(X: Matrix, y: Floats, weights: Floats) -> float:
    """Weak duality: γ is at most the norm of any convex combination of the yᵢ (xᵢ, 1), plus that norm's rounding."""
    signed = y * weights / weights.sum()
    return math.hypot(*(signed @ X), signed.sum()) + EPS * math.hypot(*(np.abs(signed) @ abs(X)), 1.0)


def inner_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right.T, exactly, as Fractions. The entries may be Fractions or floats."""
    product = to_flint(left) * to_flint(right).transpose()
    return np.array([fraction(entry) for entry in product.entries()]).reshape(len(left), len(right))


def dense(X: Matrix) -> Floats:
    return X.toarray() if sparse.issparse(X) else X


def augmented(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])


def to_flint(table: np.ndarray) -> fmpq_mat:
    return fmpq_mat(*table.shape, [rational(entry) for entry in table.ravel().tolist()])
