"""Places the training rows in a kernel's feature space, in the best-conditioned way, and maps answers back.

Shifting every point by the same vector changes only the intercept. Each space does that where it saves digits;
`model` undoes it.
"""

from collections.abc import Sequence

import numpy as np

from optml.core.arrays import EPS, Floats, Ints, Matrix
from optml.core.validation import one_of
from optml.kernels.base_space import LARGEST_VALUE, Expansion, Space, require_in_range, stacked
from optml.kernels.columns import UsedColumns, is_mostly_empty, without_empty_columns
from optml.kernels.grams import FeatureGram, TiledGram
from optml.kernels.indefinite import INDEFINITE, checked_space
from optml.kernels.models import FeatureModel, Model, TiledModel, shifted
from optml.kernels.points import Points
from optml.kernels.polynomial import Monomials, feature_count
from optml.kernels.spec import Kernel, stretched
from optml.kernels.tiles import uses_norms

_DENSE_ENTRIES = 5e7  # the largest dense copy or feature matrix that is made for accuracy's sake
_FEW_MONOMIALS = 100  # up to here they are faster than the kernel, as well as more accurate
_MOST_MONOMIALS = 200_000  # a prediction makes all of them for each row
_LARGEST_SYSTEM = 2_000  # each Newton step factorises a matrix of the rows or of the monomials
_NORMS_CANCEL = 100  # gamma·‖x‖² at which distances from norms lose two digits
_FAR_ROW = 1e12  # times the median K(x, x); such a row would set the rounding of every explicit feature


def embed(
    kernel: Kernel,
    X: Matrix,
    kept: Ints,
    weights: Floats,
    indefinite: str,
    movable: bool,
    finest: bool,
    narrow: bool = False,
) -> Space:
    """The space of the rows X[kept], with those rows' weights. `finest` is for a kernel that `can_be_finer`.

    `narrow` allows a linear kernel's w to leave out the columns that are empty.
    """
    one_of(indefinite, "indefinite", INDEFINITE)
    if len(kept) < X.shape[0]:
        X = X[kept][:, kept] if kernel.name == "precomputed" else X[kept]
    if kernel.name == "linear":
        used, X = without_empty_columns(X) if narrow and is_mostly_empty(X) else (None, X)
        return FeatureSpace(X, None, movable, used)
    if not kernel.is_mercer:
        return checked_space(kernel, X, kept, weights, indefinite, movable)
    if kernel.name == "poly":
        with np.errstate(over="ignore"):
            diagonal = (kernel.gamma * Points(X).squared_norms + kernel.coef0) ** kernel.degree
        require_in_range(diagonal.max())
        few = monomials_fit(kernel, X) and feature_count(kernel, X.shape[1]) <= _FEW_MONOMIALS
        if finest or (few and diagonal.max() <= _FAR_ROW * np.median(diagonal)):
            return FeatureSpace(X, Monomials.of(kernel, X.shape[1]), movable)
    return TiledSpace(kernel, X, finest)


def can_be_finer(space: Space, kernel: Kernel, X: Matrix) -> bool:
    """Whether more digits can be had, from a polynomial kernel's monomials or from an RBF kernel's differences."""
    if not isinstance(space, TiledSpace):
        return False
    if kernel.name == "poly":
        return monomials_fit(kernel, X)
    return uses_norms(space.gram.formula, space.gram.points) and _can_be_dense(X)


def _can_be_dense(X: Matrix) -> bool:
    return isinstance(X, np.ndarray) or X.shape[0] * X.shape[1] <= _DENSE_ENTRIES


def monomials_fit(kernel: Kernel, X: Matrix) -> bool:
    """Whether a polynomial kernel's features can be written out, and Newton's method on them is affordable."""
    n_rows, count = X.shape[0], feature_count(kernel, X.shape[1])
    return n_rows * count <= _DENSE_ENTRIES and count <= _MOST_MONOMIALS and min(n_rows, count) <= _LARGEST_SYSTEM


class FeatureSpace(Space):
    """Explicit features: the data themselves, or their monomials. `used` says which columns X was cut down to."""

    gram: FeatureGram

    def __init__(self, X: Matrix, monomials: Monomials | None, movable: bool, used: UsedColumns | None = None) -> None:
        points = Points(X if monomials is None else monomials(X)).compacted()
        low, high = points.column_ranges()
        # Only columns that lie away from 0 move. They hold no zeros, so sparse data stays as sparse.
        self.centre = np.where(movable & ((low > 0) | (high < 0)), low / 2 + high / 2, 0.0)
        self.centre[np.abs(self.centre) < 2 * (high - low)] = 0.0
        magnitudes = np.maximum(high - self.centre, self.centre - low)
        require_in_range(min(magnitudes.max(), LARGEST_VALUE) ** 2)
        errors = 0.0 if monomials is None else EPS * np.abs(self.centre)
        if monomials is not None and points.dense:  # they are our own, and too many to copy
            features = np.subtract(points.matrix, self.centre, out=points.matrix)
        else:
            features = shifted(points.matrix, self.centre)
        self.gram = FeatureGram(Points(features), magnitudes, errors)
        self.monomials, self.used = monomials, used

    def features(self, rows: Ints) -> tuple[Matrix, Floats]:
        return self.gram.points.matrix[rows], self.centre

    def model(self, answers: Sequence[Expansion]) -> Model:
        weights, offsets = np.array([a.w for a in answers]), np.array([a.offset for a in answers])
        return FeatureModel(self.monomials, self.centre, weights, offsets, self.used)


class TiledSpace(Space):
    """The RBF or polynomial kernel, whose matrix is never held."""

    gram: TiledGram

    def __init__(self, kernel: Kernel, X: Matrix, finest: bool) -> None:
        self.scales = kernel.scales
        X = stretched(X, kernel.scales)
        points = Points(X).compacted()
        norms_cancel = (
            kernel.name == "rbf" and not points.dense and kernel.gamma * points.squared_norms.max() > _NORMS_CANCEL
        )
        if (finest or norms_cancel) and _can_be_dense(X):
            points = Points(X if isinstance(X, np.ndarray) else X.toarray(), finest=True)
        self.gram = TiledGram(points, kernel.formula)

    def model(self, answers: Sequence[Expansion]) -> Model:
        rows, coefficients = stacked(answers)
        points = self.gram.points  # the model predicts with all the digits that it was certified with
        vectors = Points(points.matrix[rows], finest=not uses_norms(self.gram.formula, points))
        return TiledModel(self.gram.formula, vectors, coefficients, np.array([a.offset for a in answers]), self.scales)
