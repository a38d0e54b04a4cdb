"""A sparse matrix as a list of entries, in balls or in exact rationals."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from optml.core.arrays import Bools, Floats, Ints, sums_by

Numbers: TypeAlias = Any  # `Balls` or `Rationals`, and the same kind throughout one calculation


@dataclass(frozen=True)
class Entries:
    """The entry at rows[k], columns[k] is values[k]. An entry that is not listed is exactly 0."""

    rows: Ints
    columns: Ints
    values: Numbers
    shape: tuple[int, int]

    @classmethod
    def merged(cls, rows: Ints, columns: Ints, values: Numbers, shape: tuple[int, int]) -> "Entries":
        """The entries in order of rows, with those at one place added up."""
        places = rows * shape[1] + columns
        if not (places[1:] > places[:-1]).all():
            order = np.argsort(places, kind="stable")
            places, rows, columns, values = places[order], rows[order], columns[order], values[order]
            is_first = np.concatenate([[True], places[1:] != places[:-1]])
            if not is_first.all():
                rows, columns = rows[is_first], columns[is_first]
                values = values.summed(np.cumsum(is_first) - 1, len(rows))
        return cls(rows, columns, values, shape)

    @classmethod
    def added(cls, parts: "list[Entries]", shape: tuple[int, int]) -> "Entries":
        rows, columns = np.concatenate([part.rows for part in parts]), np.concatenate([part.columns for part in parts])
        return cls.merged(rows, columns, type(parts[0].values).joined([part.values for part in parts]), shape)

    def __neg__(self) -> "Entries":
        return Entries(self.rows, self.columns, -self.values, self.shape)

    @property
    def T(self) -> "Entries":
        return Entries(self.columns, self.rows, self.values, self.shape[::-1])

    def where(self, kept: Bools | Ints) -> "Entries":
        """Only these entries, at the same places."""
        return Entries(self.rows[kept], self.columns[kept], self.values[kept], self.shape)

    def moved(self, down: int, right: int, shape: tuple[int, int]) -> "Entries":
        """The same entries as a block of a larger matrix."""
        return Entries(self.rows + down, self.columns + right, self.values, shape)

    def part(self, rows: Bools, columns: Bools) -> "Entries":
        """The submatrix of these rows and columns."""
        kept = self.where(rows[self.rows] & columns[self.columns])
        new_rows, new_columns = np.cumsum(rows) - 1, np.cumsum(columns) - 1
        shape = int(rows.sum()), int(columns.sum())
        return Entries(new_rows[kept.rows], new_columns[kept.columns], kept.values, shape)

    def times(self, vector: Numbers) -> Numbers:
        """The product, in the entries' own arithmetic."""
        return (self.values * vector[self.columns]).summed(self.rows, self.shape[0])

    def dot(self, vector: Floats) -> Floats:
        """The product in plain floats."""
        return sums_by(self.rows, self.values.floats() * vector[self.columns], self.shape[0])

    def sizes_dot(self, vector: Floats) -> Floats:
        """|matrix| @ vector, in plain floats."""
        return sums_by(self.rows, np.abs(self.values.floats()) * vector[self.columns], self.shape[0])

    def largest_in_rows(self, sizes: Floats) -> Floats:
        """The largest of `sizes`, which has one figure for each entry, in each row."""
        largest = np.zeros(self.shape[0])
        np.maximum.at(largest, self.rows, sizes)
        return largest

    def matrix(self, data: Floats | None = None) -> sparse.csc_array:
        """As a scipy matrix, of the floats or of other data at the same places."""
        return sparse.csc_array((self.values.floats() if data is None else data, (self.rows, self.columns)), self.shape)
