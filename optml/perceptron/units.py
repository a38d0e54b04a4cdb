"""Changes of units that leave the perceptron's linear programs unchanged and keep their numbers near 1."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from optml.certificate.separating_plane import Plane, dense
from optml.core.arrays import Floats, Ints, Matrix
from optml.core.errors import SizeLimitError

MAX_LP_ENTRIES = 20_000_000
_LARGEST_EXPONENT = 1000  # of a scale, so that it and its reciprocal fit in a float64


@dataclass(frozen=True)
class Units:
    """The points as (x − centre) / scale."""

    X: Matrix
    centre: Floats
    scale: Floats

    def raw_plane(self, w: Floats, b: float) -> Plane:
        """The same plane in the data's own units."""
        raw = w / self.scale
        return Plane(raw + 0.0, float(b - raw @ self.centre) + 0.0)

    def own_plane(self, plane: Plane) -> Plane:
        """The inverse of `raw_plane`."""
        return Plane(plane.w * self.scale, float(plane.b + plane.w @ self.centre))


def require_program_fits(X: Matrix) -> None:
    """Refuse data that a general solver would need gigabytes and hours for."""
    entries = X.nnz if sparse.issparse(X) else np.count_nonzero(X)
    if entries > MAX_LP_ENTRIES:
        raise SizeLimitError(
            f"X has {entries:,} non-zero entries, and the perceptron's convex programs are limited to "
            f'{MAX_LP_ENTRIES:,}. Use fewer rows, or Perceptron(method="sgd"), which has no limit.'
        )


def unit_choices(X: Matrix) -> Iterator[Units]:
    """Columns scaled by their largest magnitude; then by their typical one, which an outlier cannot flatten."""
    centre = _centre(X)
    centred = _centred(X, centre)
    yield _scaled(centred, centre, largest_exponents(centred))
    columns, width = centred.indices, X.shape[1]
    filled = np.maximum(np.bincount(columns, minlength=width), 1)
    mean_exponents = np.bincount(columns, np.frexp(centred.data)[1], width) // filled
    yield _scaled(centred, centre, mean_exponents)


def units_of_rows(X: Matrix, rows: Ints) -> Units:
    """All points, in the units that suit these rows."""
    centre = _centre(X[rows])
    centred = _centred(X, centre)
    return _scaled(centred, centre, largest_exponents(centred[rows]))


def largest_exponents(X: Matrix) -> np.ndarray:
    """The binary exponent of each column's largest magnitude."""
    return np.frexp(dense(abs(X).max(axis=0)).ravel())[1]


def power_of_two(exponents: np.ndarray) -> Floats:
    """Scales that divide without rounding."""
    return np.ldexp(1.0, np.clip(exponents, -_LARGEST_EXPONENT, _LARGEST_EXPONENT).astype(np.int32))


def _centre(X: Matrix) -> Floats:
    """The median of each column that is mostly filled, and 0 for the others, so that sparse data stays sparse."""
    if isinstance(X, np.ndarray):
        return np.quantile(X, 0.5, axis=0, method="lower")
    centre = np.zeros(X.shape[1])
    filled = np.flatnonzero(2 * np.bincount(X.indices, minlength=X.shape[1]) > X.shape[0])
    centre[filled] = _centre(X[:, filled].toarray())
    return centre


def _centred(X: Matrix, centre: Floats) -> Matrix:
    if isinstance(X, np.ndarray):
        return sparse.csr_array(X - centre)
    return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(centre[None])


def _scaled(centred: Matrix, centre: Floats, exponents: np.ndarray) -> Units:
    scale, columns = power_of_two(exponents), centred.indices
    return Units(
        sparse.csr_array((centred.data / scale[columns], columns, centred.indptr), centred.shape), centre, scale
    )
