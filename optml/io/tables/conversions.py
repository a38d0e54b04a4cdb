"""From the cells of a column to numbers, categories or labels."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from optml.core.arrays import Bools, Floats
from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import cell_text, limits
from optml.io.tables.cell_text import NO_CATEGORY
from optml.io.tables.grid import Grid, Words, each, respelled, word_counts
from optml.io.tables.schema import Column

_CHANGES_SHOWN = 3


def as_numbers(grid: Grid, at: int, fix: str) -> Floats:
    """The column as floats, with NaN for a missing one. `fix` ends the message about a cell that is neither."""
    numbers = cells = grid.columns[at]
    if grid.is_text(at):
        decimal = grid.decimal or cell_text.decimal_mark(grid.words(at))
        numbers = each(cells, lambda cell: cell_text.to_number(cell, decimal, grid.grouped))
    if not (bad := np.abs(numbers) > limits.MAX_NUMBER).any():
        return numbers
    row = int(bad.argmax())
    place, cell = grid.cell(row, at), str(cells[row])
    marks = [mark for mark, pattern in cell_text.GROUPED.items() if pattern.fullmatch(cell)]
    if cell_text.IN_DOUBT.fullmatch(cell):
        raise InputError(f"{place}, where the mark may stand for decimals or thousands. Pass --decimal point or comma.")
    if marks and not grid.grouped:
        names = " or ".join("point" if mark == "." else "comma" for mark in marks)
        raise InputError(f"{place}, with a thousands separator. To read those, pass --decimal {names}.")
    if cell_text.NUMBER.fullmatch(cell) and abs(float(cell.replace(",", "."))) <= limits.MAX_NUMBER:
        raise InputError(f"{place}, but the file's decimal mark is {decimal!r}. Write all numbers with one mark.")
    fault = "too large a number" if cell_text.NUMBER.fullmatch(cell) or not grid.is_text(at) else "not a plain number"
    raise InputError(f"{place}, {fault}. Correct it, {fix}.")


def usual_spellings(column: Words, known: Collection[str], *, as_typed: bool) -> dict[str, str]:
    """Map each cell to the known spelling of its word, or else to the most frequent one. A missing one is "?"."""
    counts = word_counts(column)
    if as_typed:
        return {cell: cell or NO_CATEGORY for cell in counts}
    spellings = {word: word for word in known}
    usual = {cell_text.plain_word(word): word for word in known}
    for cell in sorted(counts.keys() - spellings.keys(), key=lambda cell: (counts[cell], cell), reverse=True):
        spellings[cell] = (
            NO_CATEGORY if cell_text.is_blank(cell) else usual.setdefault(cell_text.plain_word(cell), cell)
        )
    return {cell: spellings[cell] for cell in counts}


def as_words(grid: Grid, at: int, known: Collection[str], *, as_typed: bool) -> Words:
    """The column in its usual spellings, with a note of what that changed."""
    usual = usual_spellings(grid.columns[at], known, as_typed=as_typed)
    changes = [f"{cell[:30]!r} as {word[:30]!r}" for cell, word in usual.items() if cell not in (word, "")]
    start = f"In {grid.title(at)}, read"
    if changes and not any(note.startswith(start) for note in grid.summary.notes):
        shown = ", ".join(changes[:_CHANGES_SHOWN]) + (", ..." if len(changes) > _CHANGES_SHOWN else "")
        grid.summary.note(f"{start} {shown}: --categorical {at + 1} keeps spellings apart.")
    return respelled(grid.columns[at], usual.__getitem__)


def as_features(grid: Grid, features: Sequence[tuple[int, Column]], named: bool) -> Floats | pd.DataFrame:
    """X, from the grid's index and the meaning of each of its columns. With categories, it is a DataFrame."""
    columns = [
        as_words(grid, at, column.categories, as_typed=column.as_typed)
        if column.kind == "category"
        else as_numbers(grid, at, f"or fit with --ignore {at + 1} or --categorical {at + 1}")
        for at, column in features
    ]
    if all(column.kind == "number" for _, column in features):
        return np.array(columns).T
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    return frame.set_axis([column.name for _, column in features], axis=1) if named else frame


def as_labels(
    grid: Grid, at: int, known: Collection[str] | None, fix: str, *, as_typed: bool
) -> tuple[Floats | Words, Bools]:
    """The target column, and which rows have a label. It holds words like the `known` ones, or with None numbers."""
    if known is None:
        numbers = as_numbers(grid, at, fix)
        return numbers, ~np.isnan(numbers)
    if long := grid.find([at], lambda cell: len(cell) > limits.MAX_LABEL):
        raise SizeLimitError(
            f"{long}, past the limit of {limits.MAX_LABEL} characters for a label. Shorten it, or change --target."
        )
    words = as_words(grid, at, known, as_typed=as_typed)
    return words, each(words, NO_CATEGORY.__ne__)
