"""The Gram matrix of the training rows, as an operator: blocks of it, and its product with a vector."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from optml.core.arrays import EPS, Floats, Ints, Matrix
from optml.core.compiled import compiled, compiled_in_place
from optml.core.threads import checkpoint, in_spans
from optml.kernels.points import Points, as_rows
from optml.kernels.spec import Kernel
from optml.kernels.tiles import INNER_PRODUCT, Formula, entry_cost, kernel_block, kernel_product, uses_norms

BLOCK_ENTRIES = 2**21  # kernel values held at a time, where they cannot be summed as they are made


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
        """s such that the entry K[i, j] is known to about EPS · s[i] · s[j]."""

    def times(self, rows: Ints, beta: Floats) -> Floats:
        """K[rows, rows] @ beta, skipping the zeros of beta."""
        return self.product(rows, *non_zero_terms(rows, beta))

    def rounding(self, rows: Ints, beta: Floats) -> Floats:
        """The rounding error to expect in `times`. Its sums are compensated, so the entries' own errors are all."""
        sizes = self.sizes[rows]
        terms = beta * sizes
        return 2 * EPS * math.sqrt(terms @ terms) * sizes


class TiledGram(Gram):
    """A kernel given by a formula. Entries are computed when needed and never kept."""

    def __init__(self, points: Points, formula: Formula) -> None:
        self.points, self.formula, self.cost = points, formula, entry_cost(points)

    def block(self, rows: Ints, columns: Ints) -> Floats:
        return kernel_block(self.formula, self.points, rows, self.points, columns)

    def write_block(self, rows: Ints, columns: Ints, out: Floats) -> None:
        kernel_block(self.formula, self.points, rows, self.points, columns, out)

    def product(self, rows: Ints, columns: Ints, coefficients: Floats) -> Floats:
        return kernel_product(self.formula, self.points, rows, self.points, columns, coefficients)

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


class FeatureGram(TiledGram):
    """K = ΦΦᵀ for explicit features Φ, so that an answer can hold w itself. `magnitudes` bounds each |feature|.

    `errors` is the rounding in each feature, where features were computed from the data and then centred.
    """

    def __init__(self, points: Points, magnitudes: Floats, errors: Floats | float = 0.0) -> None:
        super().__init__(points, INNER_PRODUCT)
        self.magnitudes, self.errors = magnitudes, errors

    def product(self, rows: Ints, columns: Ints, coefficients: Floats) -> Floats:
        return self.points.dot(rows, self.points.combine(columns, coefficients))

    def rounding_of(self, w: Floats, rows: Ints) -> Any:
        """The rounding error to expect in Φ[rows] w: one figure if it is slight, else one for each row, so that a far
        row does not blur the others."""
        terms = w * self.magnitudes
        anywhere, norm = 2 * EPS * math.sqrt(terms @ terms), 2 * EPS * math.sqrt(w @ w)
        return np.minimum(anywhere, norm * self.sizes[rows]) if anywhere > 1e-12 else np.float64(anywhere)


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


@compiled
def non_zero_terms(rows: Ints, coefficients: Floats) -> tuple[Ints, Floats]:
    """The rows whose coefficient is not 0, and those coefficients."""
    count = 0
    for k in range(len(rows)):
        count += coefficients[k] != 0
    kept_rows, kept, count = np.empty(count + 1, np.int64), np.empty(count + 1), 0
    for k in range(len(rows)):
        kept_rows[count], kept[count] = rows[k], coefficients[k]
        count += coefficients[k] != 0
    return kept_rows[:count], kept[:count]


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
    out, (values, _, _, width) = np.zeros(len(positions)), as_rows(matrix)

    def span(start: int, stop: int) -> None:
        _add_rows(values, width, chosen, coefficients, positions[start:stop], out[start:stop], np.zeros(stop - start))

    in_spans(span, len(positions), MatrixGram.cost * len(chosen), step=512)
    return out


def _add_rows(
    values: Floats, width: int, chosen: Ints, coefficients: Floats, positions: Ints, out: Floats, lost: Floats
) -> None:
    for j in range(len(chosen)):
        row, coefficient = np.uint64(chosen[j] * width), coefficients[j]
        for k in range(len(positions)):
            term = coefficient * values[row + np.uint64(positions[k])] - lost[k]
            grown = out[k] + term
            out[k], lost[k] = grown, (grown - out[k]) - term


_add_rows = compiled_in_place(_add_rows, fastmath=False)  # reordering would cancel the compensation
