"""Data rows, dense or sparse, in the one layout that every compiled loop reads."""

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from optml.core.arrays import Floats, Ints, Matrix
from optml.core.compiled import compiled, compiled_in_place, inlined
from optml.core.threads import in_spans
from optml.kernels.columns import UsedColumns, is_mostly_empty, without_empty_columns

# (values, columns, starts, width) as in CSR. Dense rows have no `starts`: row i begins at i × width.
Rows: TypeAlias = tuple[Floats, Any, Ints, int]

_SPARSE_BELOW = 0.3  # the share of non-zeros under which the sparse loops are the faster ones
_DENSE_ABOVE = 0.7  # and that over which a dense copy takes no more memory
_WORTH_COMPACTING = 20_000  # entries; on fewer, building a sparse matrix costs more than it saves
_FAR_BEYOND = 25  # times the mean squared norm; one such row loses digits of its own, whatever the others do


def _read_only(values: Any, dtype: type) -> Any:
    """numba compiles read-only and writable arrays apart, so everything is passed as the former."""
    view: np.ndarray = np.ascontiguousarray(values, dtype).ravel()
    view.setflags(write=False)
    return view


_NO_COLUMNS, _NO_STARTS = _read_only([], np.uint32), _read_only([], np.int64)


def as_rows(matrix: Matrix, dtype: type = np.float64) -> Rows:
    """The matrix as the compiled loops take it. A vector counts as one column."""
    if isinstance(matrix, np.ndarray):
        return _read_only(matrix, dtype), _NO_COLUMNS, _NO_STARTS, matrix.shape[1] if matrix.ndim == 2 else 1
    columns = _read_only(matrix.indices, np.int32).view(np.uint32)
    return _read_only(matrix.data, dtype), columns, _read_only(matrix.indptr, np.int64), matrix.shape[1]


class Points:
    """A matrix of points with the few products that the engine needs. `index` picks rows without copying them.

    `finest` asks for distances to dense points by the slower way that keeps every digit.
    """

    def __init__(self, matrix: Matrix, finest: bool = False, dtype: type = np.float64) -> None:
        self.matrix, self.finest = matrix, finest
        self.raw = as_rows(matrix, dtype)
        self.count, self.width = matrix.shape
        self.dense = isinstance(matrix, np.ndarray)
        self.entries_per_row = len(self.raw[0]) / max(self.count, 1)
        self._row_cost = 2 + self.entries_per_row * (0.25 if self.dense else 0.6)  # nanoseconds

    def __reduce__(self) -> tuple[type, tuple[Matrix, bool]]:
        return Points, (self.matrix, self.finest)

    @cached_property
    def squared_norms(self) -> Floats:
        return self._moments[1]

    @cached_property
    def _moments(self) -> Floats:
        return self._moments_about(0.0)

    def _moments_about(self, level: float) -> Floats:
        """Each row's sum of x − level, and its sum of squares."""
        out = np.empty((2, self.count))
        _add_moments(self.raw, level, out)
        return out

    @cached_property
    def longest_row(self) -> int:
        """The most entries that a row stores."""
        return self.width if self.dense else int(np.diff(self.raw[2]).max(initial=0))

    @cached_property
    def narrowed(self) -> "tuple[UsedColumns, Points] | None":
        """The columns that are in use and the points with only those, where most are empty."""
        if self.dense or not is_mostly_empty(self.matrix):
            return None
        used, matrix = without_empty_columns(self.matrix)
        return used, Points(matrix, dtype=self.raw[0].dtype.type)

    def in_float32(self) -> "Points":
        """The same distances, rounded. Dense points are centred first, which keeps the most digits."""
        if not self.dense:
            return Points(self.matrix, dtype=np.float32)
        centre = self.matrix[:: max(1, self.count // 256)].mean(axis=0)
        rounded = np.subtract(self.matrix, centre, out=np.empty(self.matrix.shape, np.float32), casting="same_kind")
        return Points(rounded, dtype=np.float32)

    @cached_property
    def reach(self) -> float:
        """The mean squared norm, or a share of the largest if that lies far beyond the rest."""
        return max(self.squared_norms.sum() / max(self.count, 1), self.squared_norms.max(initial=0.0) / _FAR_BEYOND)

    def column_ranges(self) -> tuple[Floats, Floats]:
        """The smallest and the largest value of each column."""
        return _column_ranges(self.raw, self.count)

    def variance(self, weights: Floats) -> float:
        """The variance of all entries together, with each row counted as often as its weight."""
        entries = weights.sum() * self.width
        mean = float(weights @ self._moments[0]) / entries
        return float(weights @ self._moments_about(mean)[1]) / entries

    def compacted(self) -> "Points":
        """The same points, stored sparsely if they are mostly zeros and densely if they are mostly filled."""
        if not self.dense:
            return Points(self.matrix.toarray()) if self.entries_per_row > _DENSE_ABOVE * self.width else self
        sample = self.matrix[:: max(1, self.count // 64)]
        if self.matrix.size < _WORTH_COMPACTING or np.count_nonzero(sample) > _SPARSE_BELOW * sample.size:
            return self
        return Points(sparse.csr_array(_non_zeros(self.raw, self.count), shape=self.matrix.shape))

    def dot(self, index: Ints, w: Floats) -> Floats:
        """X[index] @ w"""
        out = np.empty(len(index))
        in_spans(lambda start, stop: _dot(self.raw, index[start:stop], w, out[start:stop]), len(index), self._row_cost)
        return out

    def combine(self, index: Ints, coefficients: Floats) -> Floats:
        """coefficients @ X[index]"""
        parts = in_spans(
            lambda start, stop: _combine(self.raw, index[start:stop], coefficients[start:stop]),
            len(index),
            self._row_cost,
        )
        return sum(parts[1:], parts[0])


@inlined
def row_span(rows: Rows, i: int) -> tuple[Any, Any]:
    """Where row i lies in `values`. Unsigned positions spare numba's test for negative ones."""
    _, _, starts, width = rows
    if len(starts):
        return np.uint64(starts[i]), np.uint64(starts[i + 1])
    return np.uint64(i * width), np.uint64(i * width + width)


@inlined
def row_dot(rows: Rows, i: int, w: Floats) -> float:
    values, columns, starts, _ = rows
    start, stop = row_span(rows, i)
    total = 0.0
    if len(starts):
        for k in range(start, stop):
            total += values[k] * w[columns[k]]
    else:
        for k in range(stop - start):
            total += values[start + k] * w[k]
    return total


@inlined
def add_row(rows: Rows, i: int, factor: float, out: Floats) -> None:
    values, columns, starts, _ = rows
    start, stop = row_span(rows, i)
    if len(starts):
        for k in range(start, stop):
            out[columns[k]] += factor * values[k]
    else:
        for k in range(stop - start):
            out[k] += factor * values[start + k]


@compiled_in_place
def _dot(rows: Rows, index: Ints, w: Floats, out: Floats) -> None:
    for k in range(len(index)):
        out[k] = row_dot(rows, index[k], w)


@compiled
def _combine(rows: Rows, index: Ints, coefficients: Floats) -> Floats:
    out = np.zeros(rows[3])
    for k in range(len(index)):
        if coefficients[k] != 0:
            add_row(rows, index[k], coefficients[k], out)
    return out


@compiled_in_place
def _add_moments(rows: Rows, level: float, out: Floats) -> None:
    values, _, _, width = rows
    for i in range(out.shape[1]):
        start, stop = row_span(rows, i)
        n_zeros = width - np.int64(stop - start)
        total, squares = -n_zeros * level, n_zeros * level * level
        for k in range(start, stop):
            total += values[k] - level
            squares += (values[k] - level) * (values[k] - level)
        out[0, i], out[1, i] = total, squares


@compiled
def _column_ranges(rows: Rows, count: int) -> tuple[Floats, Floats]:
    values, columns, starts, width = rows
    low, high, stored = np.empty(width), np.empty(width), np.zeros(width)
    for k in range(width):
        low[k], high[k] = np.inf, -np.inf
    if len(starts):
        for k in range(len(values)):
            column = columns[k]
            low[column], high[column] = min(low[column], values[k]), max(high[column], values[k])
            stored[column] += 1
        for k in range(width):
            if stored[k] < count:
                low[k], high[k] = min(low[k], 0.0), max(high[k], 0.0)
    else:
        for i in range(count):
            start, stop = row_span(rows, i)
            for column in range(stop - start):
                value = values[start + column]
                low[column], high[column] = min(low[column], value), max(high[column], value)
    return low, high


@compiled
def _non_zeros(rows: Rows, count: int) -> tuple[Floats, Any, Any]:
    """Dense rows as CSR arrays. Every entry is written and only a non-zero is kept, which needs no branch."""
    values, total = rows[0], 0
    for k in range(len(values)):
        total += values[k] != 0
    kept, columns, starts = np.empty(total + 1), np.empty(total + 1, np.int32), np.empty(count + 1, np.int32)
    filled = np.uint64(0)
    for i in range(count):
        starts[i] = filled
        start, stop = row_span(rows, i)
        for column in range(stop - start):
            kept[filled], columns[filled] = values[start + column], column
            filled += np.uint64(values[start + column] != 0)
    starts[count] = filled
    return kept[:total], columns[:total], starts
