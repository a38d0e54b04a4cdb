"""The cells of a table, column by column."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from pandas import Categorical as Words  # so each different word is looked at once, however many rows hold it

from optml.core.arrays import Bools, Floats, Ints
from optml.io.tables.cell_text import is_blank, tidy
from optml.io.tables.summary import FileSummary


@dataclass(frozen=True)
class Grid:
    """Each column is Words, or floats with NaN for a missing one if it holds nothing else."""

    names: list[str]  # without a header, the columns' numbers from 1
    has_header: bool
    columns: list[Floats | Words]
    lines: Ints
    positions: Ints  # of each row in the table, where empty rows count too
    summary: FileSummary
    decimal: str | None = "."  # None if the first rows leave it open
    grouped: bool = False  # whether numbers may have thousands separators
    as_typed: dict[int, np.ndarray] = field(default_factory=dict)  # the untouched cells of some columns

    def title(self, at: int) -> str:
        """The column as messages name it."""
        return f"column {at + 1}" + (f" ({self.names[at][:60]!r})" if self.has_header else "")

    def cell(self, row: int, at: int) -> str:
        """A cell's place and value, as the start of a message."""
        value = self.columns[at][row]
        return f"Line {self.lines[row]}, {self.title(at)} holds {value[:60] if self.is_text(at) else float(value)!r}"

    def find(self, columns: Iterable[int], test: Callable[[str], object]) -> str | None:
        """The place and value of the first cell of text that passes the test."""
        for at in columns:
            if any(map(test, self.words(at))):
                return self.cell(int(each(self.columns[at], lambda word: bool(test(word))).argmax()), at)
        return None

    def is_text(self, at: int) -> bool:
        return isinstance(self.columns[at], Words)

    def words(self, at: int) -> list[str]:
        """The different cells of a column of text. A column of floats has none."""
        return words_of(self.columns[at]) if self.is_text(at) else []

    def is_empty(self, at: int) -> bool:
        return all(map(is_blank, self.words(at))) if self.is_text(at) else bool(np.isnan(self.columns[at]).all())

    def is_spare(self, at: int) -> bool:
        """Whether the column has neither a name nor any text, and so comes from a spare separator."""
        return self.words(at) == [""] and not (self.has_header and self.names[at])

    def select(self, rows: Bools) -> "Grid":
        columns = [cells[rows] for cells in self.columns]
        columns = [cells.remove_unused_categories() if isinstance(cells, Words) else cells for cells in columns]
        return replace(self, columns=columns, lines=self.lines[rows], positions=self.positions[rows])


def to_words(cells: np.ndarray, decimal: str | None = ".") -> Words:
    """Cells of any type as tidy text. A number is written with this decimal mark."""
    codes, different = pd.factorize(cells, use_na_sentinel=False)
    return _coded([tidy(written(cell, decimal)) for cell in different.tolist()], codes)


def written(cell: object, decimal: str | None = ".") -> str:
    """A cell of any type as a person would type it."""
    if isinstance(cell, float) and cell == cell:
        return repr(float(cell)).removesuffix(".0").replace(".", decimal or ".")
    return cell if isinstance(cell, str) else "" if pd.isna(cell) is True else str(cell)


def words_of(column: Words) -> list[str]:
    return column.categories.tolist()


def word_counts(column: Words) -> dict[str, int]:
    counts = np.bincount(column.codes, minlength=len(column.categories))
    return dict(zip(words_of(column), counts.tolist(), strict=True))


def each(column: Words, function: Callable[[str], object]) -> np.ndarray:
    """The function's value for each row."""
    return np.array([function(word) for word in words_of(column)])[column.codes]


def respelled(column: Words, spell: Callable[[str], str]) -> Words:
    return _coded([spell(word) for word in words_of(column)], column.codes)


def _coded(words: list[str], rows: Ints) -> Words:
    codes, different = pd.factorize(np.array(words, dtype=object))
    return Words.from_codes(codes[rows], pd.Index(different, dtype=object))
