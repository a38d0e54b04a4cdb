"""Judging a plane on float64 data, with rounding allowed for, and finding one that float64 solvers miss."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from optml.core.arrays import EPS, Floats, Ints, Matrix
from optml.core.errors import SizeLimitError
from optml.perceptron.nearest_point import inner_products, nearest_point

_MAX_EXACT_ROWS = 400  # with _MAX_EXACT_ENTRIES, what exact arithmetic handles in a few seconds
_MAX_EXACT_ENTRIES = 200_000
_SLIGHT = 1e-9  # rounding that costs a smaller share of the margin is not worth exact arithmetic
_ON_THE_MARGIN = 1 - 1e-12  # the exact plane's margins of 1, once the plane has been rounded
_ROWS_ADDED = 16  # in each round: few enough to keep the exact program small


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
    if 0 < len(doubtful) * X.shape[1] <= _MAX_EXACT_ENTRIES:
        exact = inner_products(_augmented(dense(X[doubtful])), np.append(plane.w, plane.b)[None])[:, 0]
        lower[doubtful] = np.minimum(y[doubtful] * exact.astype(float) * (1 - EPS), computed[doubtful])
    return max(float(lower.min()), 0.0)


def exact_widest_plane(X: Matrix, y: Floats, likely: Ints) -> tuple[Plane | None, Floats]:
    """The widest plane, rounded to float64, or None if no plane separates; and the nearest point's weights.

    It is solved exactly on the `likely` rows, and again with the rows that the answer leaves inside its margin.
    """
    rows = likely
    while len(rows) <= _MAX_EXACT_ROWS and len(rows) * X.shape[1] <= _MAX_EXACT_ENTRIES:
        points = dense(X[rows])
        nearest = nearest_point(inner_products(points, points), y[rows])
        weights = np.zeros(len(y))
        weights[rows] = nearest.weights
        if nearest.margin_squared == 0:
            return None, weights
        coefficients = nearest.weights * y[rows].astype(int) / nearest.margin_squared
        normal = inner_products(_augmented(points).T, coefficients[None])[:, 0]
        if np.abs(normal).max() > np.finfo(float).max:
            break
        plane = Plane(normal[:-1].astype(float), float(normal[-1]))
        shortfall = _ON_THE_MARGIN - margins(X, y, plane) - rounding(X, plane)
        shortfall[rows] = 0.0
        worst = np.argsort(-shortfall)[:_ROWS_ADDED]
        if shortfall[worst[0]] <= 0:
            return plane, weights
        rows = np.append(rows, worst[shortfall[worst] > 0])
    raise SizeLimitError("These data are too large for exact arithmetic. Standardise the features.")


def mirrored(X: Matrix, y: Floats) -> tuple[Matrix, Floats]:
    """Each point, and then its reflection in the origin with the other label.

    On these, (w, b) and (w, −b) do equally well, and so by convexity does (w, 0). That turns each question about planes
    through the origin into one about all planes.
    """
    points = sparse.vstack([X, -X], format="csr") if sparse.issparse(X) else np.vstack([X, -X])
    return points, np.append(y, -y)


def folded(multipliers: Floats) -> Floats:
    """The mean of each point's multiplier and its mirror image's."""
    return multipliers.reshape(2, -1).mean(axis=0)


def dense(X: Matrix) -> Floats:
    return X.toarray() if sparse.issparse(X) else X


def _augmented(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])
