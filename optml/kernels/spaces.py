"""Places the training rows in a kernel's feature space, in the best-conditioned way, and maps answers back.

Shifting every point by the same vector changes only the intercept. Each space does that where it saves digits;
`model` undoes it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from optml.core.arrays import EPS, Floats, Ints, Matrix
from optml.core.errors import IndefiniteKernelError, PrecisionError
from optml.core.validation import one_of, require_gram_fits
from optml.kernels import mercer
from optml.kernels.grams import FeatureGram, FunctionGram, Gram, MatrixGram, TiledGram
from optml.kernels.models import FeatureModel, MatrixModel, Model, TiledModel, shifted
from optml.kernels.points import Points
from optml.kernels.polynomial import Monomials, feature_count
from optml.kernels.spec import Kernel, stretched
from optml.kernels.tiles import uses_norms

_DENSE_ENTRIES = 5e7  # the largest dense copy or feature matrix that is made for accuracy's sake
_FEW_MONOMIALS = 100  # up to here they are faster than the kernel, as well as more accurate
_FAR_ROW = 1e12  # times the median K(x, x); such a row would set the rounding of every explicit feature
_LARGEST_VALUE = 1e100  # of a kernel; sums of its squares must not overflow


class Expansion(NamedTuple):
    """One answer in a space's own coordinates: w = Σ βⱼ φ(rowsⱼ), w itself if features are explicit, and b."""

    rows: Ints
    beta: Floats
    w: Floats | None
    offset: float

    def times(self, factor: float) -> "Expansion":
        if factor == 1:
            return self
        return Expansion(
            self.rows, factor * self.beta, None if self.w is None else factor * self.w, factor * self.offset
        )


class Space(ABC):
    gram: Gram
    notes: tuple[str, ...] = ()  # what a certificate must say about this Gram matrix

    @abstractmethod
    def model(self, answers: Sequence[Expansion]) -> Model:
        """The decision function of these answers, for rows in the user's coordinates."""

    def features(self, rows: Ints) -> tuple[Matrix, Floats]:
        """A factor Φ of these rows' Gram matrix, K = ΦΦᵀ, and the point that was subtracted from each of its rows."""
        values, vectors = mercer.positive_part(self.gram.block(rows, rows))
        factor = vectors * np.sqrt(values) if len(values) else np.zeros((len(rows), 1))
        return factor, np.zeros(factor.shape[1])


def embed(
    kernel: Kernel, X: Matrix, kept: Ints, weights: Floats, indefinite: str, movable: bool, finest: bool
) -> Space:
    """The space of the rows X[kept], with those rows' weights. `finest` is for a kernel that `can_be_finer`."""
    one_of(indefinite, "indefinite", ("raise", "clip"))
    if len(kept) < X.shape[0]:
        X = X[kept][:, kept] if kernel.name == "precomputed" else X[kept]
    if kernel.name == "linear":
        return FeatureSpace(X, None, movable)
    if not kernel.is_mercer:
        return MatrixSpace(kernel, X, kept, weights, indefinite == "clip", movable)
    if kernel.name == "poly":
        with np.errstate(over="ignore"):
            diagonal = (kernel.gamma * Points(X).squared_norms + kernel.coef0) ** kernel.degree
        _require_in_range(diagonal.max())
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
    return n_rows * count <= _DENSE_ENTRIES and count <= 200_000 and min(n_rows, count) <= 2_000


def _require_in_range(largest_value: float) -> None:
    if not largest_value < _LARGEST_VALUE:
        raise PrecisionError("The kernel's values are too large for float64 precision. Scale the features.")


class FeatureSpace(Space):
    """Explicit features: the data themselves, or their monomials."""

    gram: FeatureGram

    def __init__(self, X: Matrix, monomials: Monomials | None, movable: bool) -> None:
        points = Points(X if monomials is None else monomials(X)).compacted()
        low, high = points.column_ranges()
        # Only columns that lie away from 0 move. They hold no zeros, so sparse data stays as sparse.
        self.centre = np.where(movable & ((low > 0) | (high < 0)), low / 2 + high / 2, 0.0)
        self.centre[np.abs(self.centre) < 2 * (high - low)] = 0.0
        magnitudes = np.maximum(high - self.centre, self.centre - low)
        _require_in_range(min(magnitudes.max(), _LARGEST_VALUE) ** 2)
        errors = 0.0 if monomials is None else EPS * np.abs(self.centre)
        self.gram = FeatureGram(Points(shifted(points.matrix, self.centre)), magnitudes, errors)
        self.monomials = monomials

    def features(self, rows: Ints) -> tuple[Matrix, Floats]:
        return self.gram.points.matrix[rows], self.centre

    def model(self, answers: Sequence[Expansion]) -> Model:
        weights, offsets = np.array([a.w for a in answers]), np.array([a.offset for a in answers])
        return FeatureModel(self.monomials, self.centre, weights, offsets)


class TiledSpace(Space):
    """The RBF or polynomial kernel, whose matrix is never held."""

    gram: TiledGram

    def __init__(self, kernel: Kernel, X: Matrix, finest: bool) -> None:
        self.scales = kernel.scales
        X = stretched(X, kernel.scales)
        points = Points(X).compacted()
        norms_cancel = kernel.name == "rbf" and not points.dense and kernel.gamma * points.squared_norms.max() > 100
        if (finest or norms_cancel) and _can_be_dense(X):
            points = Points(X if isinstance(X, np.ndarray) else X.toarray(), finest=True)
        self.gram = TiledGram(points, kernel.formula)

    def model(self, answers: Sequence[Expansion]) -> Model:
        rows, coefficients = _stacked(answers)
        points = self.gram.points  # the model predicts with all the digits that it was certified with
        vectors = Points(points.matrix[rows], finest=not uses_norms(self.gram.formula, points))
        return TiledModel(self.gram.formula, vectors, coefficients, np.array([a.offset for a in answers]), self.scales)


class MatrixSpace(Space):
    """A kernel that need not be positive semidefinite, so its matrix is checked, and clipped on request."""

    def __init__(self, kernel: Kernel, X: Matrix, kept: Ints, weights: Floats, clip: bool, movable: bool) -> None:
        self.kernel, self.X, self.kept, self.movable = kernel, X, kept, movable
        self.projection: tuple[Floats, Floats] | None = None
        self.means = np.zeros(len(kept))
        if clip or kernel.name not in ("precomputed", "callable"):
            way_on = "Use the RBF kernel, which never needs the matrix, or a sample of the rows."
            require_gram_fits(len(kept), mercer.MERCER_LIMIT, "checking or clipping this kernel", way_on)
        if len(kept) <= mercer.MERCER_LIMIT:
            self.gram = self._convex_gram(self._values(X), weights, clip)
            return
        sample = np.linspace(0, len(kept) - 1, 1000).astype(np.int64)
        K = self._values(X[sample][:, sample] if kernel.function is None else X[sample])
        _require_convex(K, mercer.double_centred(K)[0] if movable else None, excused=False)
        self.notes = (f"Convexity was assumed: past {mercer.MERCER_LIMIT:,} rows only a sample of K is checked.",)
        if kernel.function is None:
            K = self._values(X)
            self.gram = MatrixGram(K, np.sqrt(np.abs(K.diagonal())))
        else:
            self.gram = FunctionGram(kernel, X)

    def _values(self, X: Matrix) -> Floats:
        K = X if self.kernel.name == "precomputed" else self.kernel.matrix(X, X)
        K = K if isinstance(K, np.ndarray) else K.toarray()
        mercer.require_symmetric(K)
        _require_in_range(max(K.max(), -K.min()))
        return K

    def _convex_gram(self, K: Floats, weights: Floats, clip: bool) -> MatrixGram:
        """K itself if it is semidefinite; centred if it is so only on Σβ = 0; else clipped or refused."""
        K, rounding = 0.5 * (K + K.T), 16 * EPS * float(np.linalg.norm(K))
        if mercer.is_semidefinite(K, rounding):
            return MatrixGram(K, np.sqrt(np.abs(K.diagonal())))
        centred, means = mercer.double_centred(K) if self.movable else (None, self.means)
        if centred is not None and mercer.is_semidefinite(centred, rounding):
            self.means = means
            return MatrixGram(centred, np.sqrt(np.abs(K).max(axis=1)))
        smallest = _require_convex(K, centred, excused=clip)
        root = np.sqrt(weights)[:, None]  # so that a weight clips as repeated rows would
        values, vectors = mercer.positive_part(root * K * root.T)
        self.projection = vectors * root, vectors / root
        self.notes = (f"K was clipped to its positive part: {_eigenvalue(smallest, centred)}.",)
        factor = self.projection[1] * np.sqrt(values)
        K = factor @ factor.T
        return MatrixGram(K, np.sqrt(K.diagonal()))

    def features(self, rows: Ints) -> tuple[Matrix, Floats]:
        factor, _ = super().features(rows)
        return factor, (self.means[rows] - self.means[rows].mean()) @ factor / (factor**2).sum(axis=0).clip(1e-300)

    def model(self, answers: Sequence[Expansion]) -> Model:
        rows, coefficients = _stacked(answers)
        intercepts = np.array([a.offset for a in answers]) - self.means[rows] @ coefficients
        if self.projection is not None:
            left, right = self.projection
            rows, coefficients = np.arange(len(left)), left @ (right[rows].T @ coefficients)
        vectors = None if self.kernel.name == "precomputed" else self.X[rows]
        return MatrixModel(self.kernel, vectors, self.kept[rows], coefficients, intercepts)


def _eigenvalue(smallest: float, centred: Floats | None) -> str:
    return f"its smallest eigenvalue{'' if centred is None else ' on Σβ = 0'} is {smallest:.6g}"


def _require_convex(K: Floats, centred: Floats | None, excused: bool) -> float:
    """The smallest eigenvalue, on Σβ = 0 if K may be centred. One that the rounding of K cannot explain is refused."""
    smallest = mercer.smallest_eigenvalue(K if centred is None else centred)
    if not excused and smallest < -mercer.input_rounding(K):
        raise IndefiniteKernelError(
            f"The kernel matrix is indefinite: {_eigenvalue(smallest, centred)}, so the problem is "
            'not convex and no gap can prove an answer. Pass indefinite="clip" (--indefinite clip) to solve on '
            "the positive part of the matrix, or use a Mercer kernel such as RBF.",
            smallest,
        )
    return smallest


def _stacked(answers: Sequence[Expansion]) -> tuple[Ints, Matrix]:
    """The rows that any answer uses, and their coefficients with one column for each answer."""
    if len(answers) == 1:
        return answers[0].rows, answers[0].beta[:, None]
    used = np.concatenate([a.rows for a in answers])
    rows = np.bincount(used).nonzero()[0]
    places = np.searchsorted(rows, used), np.arange(len(answers)).repeat([len(a.rows) for a in answers])
    values, shape = np.concatenate([a.beta for a in answers]), (len(rows), len(answers))
    if len(answers) > 6:  # most pairs then have no use for any one row
        return rows, sparse.csr_array((values, places), shape=shape)
    coefficients = np.zeros(shape)
    coefficients[places] = values
    return rows, coefficients
