"""The space of a kernel that need not be positive semidefinite."""

from collections.abc import Sequence

import numpy as np

from optml.core.arrays import EPS, Floats, Ints, Matrix
from optml.core.errors import IndefiniteKernelError
from optml.core.validation import require_gram_fits
from optml.kernels import mercer
from optml.kernels.base_space import Expansion, Space, require_in_range, stacked
from optml.kernels.grams import FunctionGram, MatrixGram
from optml.kernels.models import MatrixModel, Model
from optml.kernels.spec import Kernel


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
        require_in_range(max(K.max(), -K.min()))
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
        rows, coefficients = stacked(answers)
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
