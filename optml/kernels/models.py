"""Fitted decision functions. Each maps new rows to one column of values for every problem that was solved."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from optml.core.arrays import Floats, Ints, Matrix
from optml.kernels.columns import UsedColumns
from optml.kernels.grams import BLOCK_ENTRIES
from optml.kernels.points import Points
from optml.kernels.polynomial import Monomials
from optml.kernels.spec import Kernel, stretched
from optml.kernels.tiles import KernelFormula, kernel_product


class Model(ABC):
    intercepts: Floats  # b of f(x) = w·φ(x) + b, in the user's coordinates

    @abstractmethod
    def __call__(self, X: Matrix) -> Floats:
        """f(x) for each row of X."""


def shifted(X: Matrix, centre: Floats) -> Matrix:
    """X − centre. A sparse matrix stays sparse but for the columns that move."""
    if not centre.any():
        return X
    if isinstance(X, np.ndarray):
        return X - centre
    return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(centre[None])


def _in_blocks(X: Matrix, width: int) -> list[Matrix]:
    step = max(1, BLOCK_ENTRIES // width)
    return [X] if X.shape[0] <= step else [X[start : start + step] for start in range(0, X.shape[0], step)]


@dataclass
class FeatureModel(Model):
    """f(x) = w·(φ(x) − centre) + offset, with one row of `weights` for each w.

    φ(x) is x, or its `monomials`, or its `used` columns.
    """

    monomials: Monomials | None
    centre: Floats
    weights: Floats
    offsets: Floats
    used: UsedColumns | None = None

    def __post_init__(self) -> None:
        self.intercepts = self.offsets - self.weights @ self.centre

    def __call__(self, X: Matrix) -> Floats:
        X = X if self.used is None else self.used.of(X)
        blocks = [X] if self.monomials is None else map(self.monomials, _in_blocks(X, len(self.centre)))
        return np.concatenate([shifted(block, self.centre) @ self.weights.T for block in blocks]) + self.offsets

    def dense_planes(self) -> Floats:
        """`weights` with every column."""
        if self.used is None:
            return self.weights
        planes = np.zeros((len(self.weights), self.used.width))
        planes[:, self.used.columns] = self.weights
        return planes

    def sparse_planes(self) -> Matrix:
        """The same as a CSR matrix."""
        return sparse.csr_array(self.weights) if self.used is None else self.used.widened(self.weights)


@dataclass
class TiledModel(Model):
    """f(x) = Σ βⱼ K(xⱼ, x) + b. Each kernel value is computed once, however many problems use that support vector.

    With `scales`, new rows are multiplied by them, as `vectors` have been.
    """

    formula: KernelFormula
    vectors: Points
    coefficients: Matrix
    intercepts: Floats
    scales: tuple[float, ...] | None = None

    def __call__(self, X: Matrix) -> Floats:
        points, rows, columns = Points(stretched(X, self.scales)), np.arange(X.shape[0]), np.arange(self.vectors.count)
        values = kernel_product(self.formula, points, rows, self.vectors, columns, self.coefficients)
        values += self.intercepts
        return values


@dataclass
class MatrixModel(Model):
    """The same sum, with kernel values from a function of `vectors` or, if precomputed, from these `columns` of X."""

    kernel: Kernel
    vectors: Matrix | None
    columns: Ints
    coefficients: Matrix
    intercepts: Floats

    def __call__(self, X: Matrix) -> Floats:
        if not len(self.columns):
            return np.tile(self.intercepts, (X.shape[0], 1))
        parts = []
        for block in _in_blocks(X, len(self.columns)):
            values = block[:, self.columns] if self.vectors is None else self.kernel.matrix(block, self.vectors)
            product = values @ self.coefficients
            parts.append(product.toarray() if sparse.issparse(product) else product)
        return np.concatenate(parts) + self.intercepts
