"""Finding a plane that float64 solvers miss, and turning planes through the origin into ordinary ones."""

import numpy as np
from scipy import sparse

from optml.certificate.separating_plane import (
    MAX_EXACT_ENTRIES,
    Plane,
    augmented,
    dense,
    inner_products,
    margins,
    rounding,
)
from optml.core.arrays import Floats, Ints, Matrix
from optml.core.errors import SizeLimitError
from optml.perceptron.nearest_point import nearest_point

_MAX_EXACT_ROWS = 400  # with MAX_EXACT_ENTRIES, what exact arithmetic handles in a few seconds
_ON_THE_MARGIN = 1 - 1e-12  # the exact plane's margins of 1, once the plane has been rounded
_ROWS_ADDED = 16  # in each round: few enough to keep the exact program small


def exact_widest_plane(X: Matrix, y: Floats, likely: Ints) -> tuple[Plane | None, Floats]:
    """The widest plane, rounded to float64, or None if no plane separates; and the nearest point's weights.

    It is solved exactly on the `likely` rows, and again with the rows that the answer leaves inside its margin.
    """
    rows = likely
    while len(rows) <= _MAX_EXACT_ROWS and len(rows) * X.shape[1] <= MAX_EXACT_ENTRIES:
        points = dense(X[rows])
        nearest = nearest_point(inner_products(points, points), y[rows])
        weights = np.zeros(len(y))
        weights[rows] = nearest.weights
        if nearest.margin_squared == 0:
            return None, weights
        coefficients = nearest.weights * y[rows].astype(int) / nearest.margin_squared
        normal = inner_products(augmented(points).T, coefficients[None])[:, 0]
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
