"""The Gram matrix of the training rows, as an operator: blocks of it, and its product with a vector."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from optml.core.arrays import EPS, Floats, Ints, Matrix
from optml.core.compiled import compiled_in_place
from optml.core.threads import checkpoint, in_spans
from optml.kernels import tiles
from optml.kernels.points import Points, as_rows
from optml.kernels.spec import Kernel
from optml.kernels.tiles import INNER_PRODUCT, KernelFormula, entry_cost, kernel_block, kernel_product, uses_norms

BLOCK_ENTRIES = 2**21  # kernel values held at a time, where they cannot be summed as they are made
_PACKED_ENTRIES = 2**25  # the most features that are copied into panels, to be used again
_FLOAT32_RANGE = 1e25  # of gamma and of squared norms, which leaves their products room below 3e38
_MOST_OF_A_ROW = 0.25  # picking more of a row's entries than this is slower than taking them all
_STRETCH = 1024  # entries of a row that are read in one go; memory is slow to get going on fewer
_BLAS_WIDTH = 2048  # features; the tiles then leave the processor's cache, which BLAS knows how to avoid
_SLIGHT = 1e-12  # a rounding error in f that is far below any tolerance


class Gram(ABC):
    """K, for a positive semidefinite kernel. `rows` and `columns` are indices of data rows."""

    cost: float  # rough nanoseconds for one entry

    @abstractmethod
    def block(self, rows: Ints, columns: Ints) -> Floats:
        """K[rows, columns], as a new array."""

    def write_block(self, rows: Ints, columns: Ints, out: Floats) -> None:
        out[:] = self.block(rows, columns)

    @abstractmethod
    def product(self, rows: Ints, columns: Ints, coefficients: Floats) -> Floats:
        """K[rows, columns] @ coefficients"""

    @property
    @abstractmethod
    def sizes(self) -> Floats:
        """s such that the entry K[i, j] is as a rule known to about EPS · s[i] · s[j]."""

    def product_at(self, rows: Ints) -> Callable[[Ints, Floats], Floats]:
        """`product` for these rows, made ready for many calls."""
        return partial(self.product, rows)

    def coarse(self) -> "Gram | None":
        """The same matrix in float32, if that is faster."""
        return None

    def compensated(self) -> "Gram | None":
        """The same matrix with slower products and lower `error_bounds`, if there is such a way."""
        return None

    @cached_property
    def error_bounds(self) -> Floats:
        """e such that the entry K[i, j] is off by at most e[i] · e[j]."""
        return math.sqrt(2 * EPS) * self.sizes

    def times(self, rows: Ints, beta: Floats) -> Floats:
        """K[rows, rows] @ beta, skipping the zeros of beta."""
        return self.product(rows, *non_zero_terms(rows, beta))

    def rounding(self, rows: Ints, beta: Floats) -> Floats:
        """The rounding error in `times`. Its sums are compensated, so the entries' own errors are all. Each is taken
        at its worst, and as they are independent they add as squares."""
        bounds = self.error_bounds[rows]
        terms = beta * bounds
        return math.sqrt(terms @ terms) * bounds


class TiledGram(Gram):
    """A kernel given by a formula. Entries are computed when needed and never kept."""

    def __init__(self, points: Points, formula: KernelFormula) -> None:
        self.points, self.formula, self.cost = points, formula, entry_cost(points)

    def block(self, rows: Ints, columns: Ints) -> Floats:
        return kernel_block(self.formula, self.points, rows, self.points, columns)

    def write_block(self, rows: Ints, columns: Ints, out: Floats) -> None:
        kernel_block(self.formula, self.points, rows, self.points, columns, out)

    def product(self, rows: Ints, columns: Ints, coefficients: Floats) -> Floats:
        return kernel_product(self.formula, self.points, rows, self.points, columns, coefficients)

    def product_at(self, rows: Ints) -> Callable[[Ints, Floats], Floats]:
        points = self.points
        if not points.dense or len(rows) * points.width > _PACKED_ENTRIES:
            return super().product_at(rows)
        panels = tiles.packed(tiles.sides(self.formula, points, rows, points, rows)[0])
        return partial(kernel_product, self.formula, points, rows, points, panels=panels)

    def coarse(self) -> Gram | None:
        return self._coarse

    def compensated(self) -> Gram | None:
        if self.formula.degree < 0 and not self.points.dense:
            return None
        return _CompensatedGram(Points(self.points.matrix, finest=True), self.formula)

    @property
    def _roundings(self) -> int:
        """How many roundings one feature's term can meet on its way into a sum."""
        return self.points.longest_row

    @cached_property
    def _coarse(self) -> Gram | None:
        """Only the RBF kernel, whose values all lie between 0 and 1."""
        gamma, _, degree = self.formula
        if degree >= 0 or not 1 / _FLOAT32_RANGE < gamma < _FLOAT32_RANGE:
            return None
        if self.points.squared_norms.max() > _FLOAT32_RANGE:
            return None
        return TiledGram(self.points.in_float32(), self.formula)

    @cached_property
    def error_bounds(self) -> Floats:
        """With u = EPS/2, a sum of m products is off by at most m·u times the sum of their sizes, in any order.

        Polynomial: the base is off by (m + 2)u of √(base(x, x)·base(z, z)), and each factor adds a rounding.
        RBF by differences: t = gamma‖x − z‖² is off by a·t·EPS, with a = (m + 5)/2, and `exp2` adds EPS of its result.
        So exp(−t) is off by (a·t + 1)·exp(−t)·EPS, which is largest at t = 1 − 1/a.
        RBF by norms: t is off by (m + 2)u·gamma(‖x‖ + ‖z‖)² ≤ (m + 2)u·(t + 4 gamma‖x‖‖z‖) before it is scaled. That
        adds the second term to the same bound, and Cauchy's inequality splits their sum into a factor for each point.
        """
        (gamma, _, degree), m = self.formula, self._roundings
        if degree >= 0:
            return np.sqrt(EPS * degree * (m + 3) / 2 * self.diagonal)
        a = (m + 5) / 2
        anywhere = a * math.exp(1 / a - 1)
        if not uses_norms(self.formula, self.points):
            return np.full(self.points.count, math.sqrt(EPS * anywhere))
        return np.sqrt(EPS * (anywhere + 2 * (m + 2) * gamma * self.points.squared_norms))

    @cached_property
    def diagonal(self) -> Floats:
        gamma, coef0, degree = self.formula
        return np.ones(self.points.count) if degree < 0 else (gamma * self.points.squared_norms + coef0) ** degree

    @cached_property
    def sizes(self) -> Floats:
        gamma, _, degree = self.formula
        if degree >= 0:
            return np.sqrt(max(degree, 1) * self.diagonal)
        if uses_norms(self.formula, self.points):
            return np.sqrt(1 + gamma * self.points.squared_norms)
        return self.diagonal


class _CompensatedGram(TiledGram):
    def product(self, rows: Ints, columns: Ints, coefficients: Floats) -> Floats:
        return kernel_product(self.formula, self.points, rows, self.points, columns, coefficients, compensated=True)

    @property
    def _roundings(self) -> int:
        return min(self.points.longest_row, 3)  # the term's own, and two for Kahan's sum of any length


class FeatureGram(TiledGram):
    """K = ΦΦᵀ for explicit features Φ, so that an answer can hold w itself. `magnitudes` bounds each |feature|.

    `errors` is the rounding in each feature, where features were computed from the data and then centred.
    """

    def __init__(self, points: Points, magnitudes: Floats, errors: Floats | float = 0.0) -> None:
        super().__init__(points, INNER_PRODUCT)
        self.magnitudes, self.errors = magnitudes, errors

    def product(self, rows: Ints, columns: Ints, coefficients: Floats) -> Floats:
        return self.points.dot(rows, self.points.combine(columns, coefficients))

    def block(self, rows: Ints, columns: Ints) -> Floats:
        points = self.points
        if not points.dense or points.width <= _BLAS_WIDTH:
            return super().block(rows, columns)
        out = np.zeros((len(rows), len(columns)))
        for start in range(0, points.width, _BLAS_WIDTH):
            checkpoint()
            features = points.matrix[:, start : start + _BLAS_WIDTH]
            left = features[rows]
            out += left @ (left if columns is rows else features[columns]).T
        return out

    def product_at(self, rows: Ints) -> Callable[[Ints, Floats], Floats]:
        return partial(self.product, rows)

    def rounding_of(self, w: Floats, rows: Ints) -> Any:
        """The rounding error to expect in Φ[rows] w: one figure if it is slight, else one for each row, so that a far
        row does not blur the others."""
        terms = w * self.magnitudes
        anywhere, norm = 2 * EPS * math.sqrt(terms @ terms), 2 * EPS * math.sqrt(w @ w)
        return np.minimum(anywhere, norm * self.sizes[rows]) if anywhere > _SLIGHT else np.float64(anywhere)


class MatrixGram(Gram):
    """A symmetric matrix that is held whole."""

    cost = 1.0

    def __init__(self, matrix: Floats, sizes: Floats) -> None:
        self.matrix, self._sizes = matrix, sizes

    def block(self, rows: Ints, columns: Ints) -> Floats:
        out = np.empty((len(rows), len(columns)))
        copy_entries(self.matrix, rows, columns, out, np.arange(len(rows)), np.arange(len(columns)))
        return out

    def product(self, rows: Ints, columns: Ints, coefficients: Floats) -> Floats:
        return sum_of_rows(self.matrix, columns, coefficients, rows)

    @property
    def sizes(self) -> Floats:
        return self._sizes

    @cached_property
    def diagonal(self) -> Floats:
        return self.matrix.diagonal().astype(np.float64)


class FunctionGram(Gram):
    """A user's kernel function, called block by block."""

    cost = 20.0

    def __init__(self, kernel: Kernel, X: Matrix) -> None:
        self.kernel, self.X = kernel, X

    def block(self, rows: Ints, columns: Ints) -> Floats:
        checkpoint()
        return self.kernel.matrix(self.X[rows], self.X[columns]).copy()

    def product(self, rows: Ints, columns: Ints, coefficients: Floats) -> Floats:
        out, step = np.zeros(len(rows)), max(1, BLOCK_ENTRIES // max(len(rows), 1))
        for start in range(0, len(columns), step):
            out += self.block(rows, columns[start : start + step]) @ coefficients[start : start + step]
        return out

    @cached_property
    def sizes(self) -> Floats:
        parts = np.array_split(np.arange(self.X.shape[0]), self.X.shape[0] // 128 + 1)
        return np.sqrt(np.abs(np.concatenate([self.block(part, part).diagonal() for part in parts])))


def non_zero_terms(rows: Ints, coefficients: Floats) -> tuple[Ints, Floats]:
    """The rows whose coefficient is not 0, and those coefficients."""
    kept = (coefficients != 0).nonzero()[0]
    return rows[kept], coefficients[kept]


def copy_entries(matrix: Floats, rows: Ints, columns: Ints, out: Floats, out_rows: Ints, out_columns: Ints) -> None:
    """out[out_rows × out_columns] = matrix[rows × columns]"""
    values, _, _, width = as_rows(matrix)

    def span(start: int, stop: int) -> None:
        _copy_entries(values, width, rows[start:stop], columns, out, out_rows[start:stop], out_columns)

    in_spans(span, len(rows), MatrixGram.cost * len(columns))


@compiled_in_place
def _copy_entries(
    values: Floats, width: int, rows: Ints, columns: Ints, out: Floats, out_rows: Ints, out_columns: Ints
) -> None:
    for j in range(len(rows)):
        source, target = values[rows[j] * width :], out[out_rows[j]]
        for k in range(len(columns)):
            target[np.uint64(out_columns[k])] = source[np.uint64(columns[k])]


def sum_of_rows(matrix: Floats, chosen: Ints, coefficients: Floats, positions: Ints) -> Floats:
    """coefficients @ matrix[chosen][:, positions], with compensated sums."""
    values, _, _, width = as_rows(matrix)
    whole_rows = _MOST_OF_A_ROW * width < len(positions)
    out = np.zeros(width if whole_rows else len(positions))

    def span(start: int, stop: int) -> None:
        source, picked = (values[start:], None) if whole_rows else (values, positions[start:stop])
        _add_rows(source, width, chosen, coefficients, picked, out[start:stop], np.zeros(stop - start))

    in_spans(span, len(out), MatrixGram.cost * len(chosen), step=_STRETCH)
    return out[positions] if whole_rows else out


@partial(compiled_in_place, fastmath=False)  # reordering would cancel the compensation
def _add_rows(
    values: Floats, width: int, chosen: Ints, coefficients: Floats, positions: Ints | None, out: Floats, lost: Floats
) -> None:
    for j in range(len(chosen)):
        row, coefficient = np.uint64(chosen[j] * width), coefficients[j]
        for k in range(len(out)):
            position = k if positions is None else positions[k]
            term = coefficient * values[row + np.uint64(position)] - lost[k]
            grown = out[k] + term
            out[k], lost[k] = grown, (grown - out[k]) - term
