"""The cells of a table, column by column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optml.core.arrays import Bools, Floats, Ints
from optml.io.tables.reading import Reading
from optml.io.tables.spelling import is_blank
from optml.io.tables.words import Words


@dataclass(frozen=True)
class Grid:
    """Each column is Words, or floats with NaN for a missing one if it holds nothing else."""

    names: list[str]  # without a header, the columns' numbers from 1
    has_header: bool
    columns: list[Any]
    lines: Ints
    reading: Reading
    decimal_comma: str | None = None  # the cell which showed that the floats were written with commas
    numbers: tuple[list[int], Floats] | None = None  # the columns of floats, if they are the rows of one array

    def title(self, column: int) -> str:
        """The column as messages name it."""
        return f"column {column + 1}" + (f" ({self.names[column][:60]!r})" if self.has_header else "")

    def cell(self, row: int, column: int) -> str:
        """A cell's place and value, as the start of a message."""
        value = self.columns[column].at(row)[:60] if self.is_text(column) else float(self.columns[column][row])
        return f"Line {self.lines[row]}, {self.title(column)} holds {value!r}"

    def find(self, columns: Sequence[int], test: Callable[[str], object]) -> str | None:
        """The place and value of the first cell of text that passes the test."""
        for index in columns:
            if any(map(test, self.words(index))):
                return self.cell(self.columns[index].each(lambda word: bool(test(word)), bool).argmax(), index)
        return None

    def is_text(self, column: int) -> bool:
        return isinstance(self.columns[column], Words)

    def words(self, column: int) -> list[str]:
        """The different cells of a column of text. A column of floats has none."""
        return self.columns[column].words if self.is_text(column) else []

    def is_empty(self, column: int) -> bool:
        """Whether no row has a value in the column."""
        return self.is_text(column) and all(map(is_blank, self.words(column)))

    def is_spare(self, column: int) -> bool:
        """Whether the column has neither a name nor any text, and so comes from a spare separator."""
        return self.words(column) == [""] and not (self.has_header and self.names[column])

    def view(self, columns: list[int]) -> Floats | None:
        """These columns as one array, if that takes no copy."""
        floats, numbers = self.numbers or ([], np.empty(0))
        start = floats.index(columns[0]) if columns[0] in floats else 0
        return numbers[start : start + len(columns)].T if floats[start : start + len(columns)] == columns else None

    def select(self, rows: Bools) -> "Grid":
        return replace(self, columns=[column[rows] for column in self.columns], lines=self.lines[rows], numbers=None)
