"""From the cells of a column to numbers, categories or labels."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from optml.core.arrays import Bools, Floats
from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import spelling
from optml.io.tables.grid import Grid
from optml.io.tables.limits import MAX_LABEL
from optml.io.tables.schema import Column
from optml.io.tables.words import Words

NO_CATEGORY = "?"


def use_decimal_points(grid: Grid, used: Sequence[int]) -> None:
    """Rewrite decimal commas as points, where the file leaves no doubt that they are decimal commas."""
    comma = grid.decimal_comma or grid.find(used, spelling.COMMA_NUMBER.fullmatch)
    if comma is None:
        return
    fix = "Write all numbers with a decimal point and no thousands separator."
    if point := grid.find(used, spelling.has_point) or (not grid.decimal_comma and _find_fractional(grid, used)):
        raise InputError(f"{comma}, with a comma. {point}, with a point. {fix}")
    if not (grid.decimal_comma or grid.find(used, spelling.has_decimal_comma)):
        raise InputError(f"{comma}, where the comma may mark decimals or thousands. {fix}")
    for index in filter(grid.is_text, used):
        grid.columns[index] = grid.columns[index].respelled(
            lambda cell: cell.replace(",", ".") if spelling.COMMA_NUMBER.fullmatch(cell) else cell
        )
    grid.reading.note("Read commas in numbers as decimal marks.")


def _find_fractional(grid: Grid, used: Sequence[int]) -> str | None:
    for index in used:
        if not grid.is_text(index) and (fractional := grid.columns[index] % 1 > 0).any():
            return grid.cell(int(fractional.argmax()), index)
    return None


def holds_numbers(grid: Grid, index: int) -> bool:
    """Whether any cell is meant as a number. Such a column is never taken for categories unasked."""
    return not grid.is_text(index) or any(map(spelling.looks_numeric, grid.columns[index].sample()))


def as_numbers(grid: Grid, index: int, fix: str) -> Floats:
    """The column as floats, with NaN for a missing one. `fix` ends the message about a cell that is neither."""
    if not grid.is_text(index):
        return grid.columns[index]
    if cell := grid.find([index], lambda cell: not (spelling.NUMBER.fullmatch(cell) or spelling.is_missing(cell))):
        raise InputError(f"{cell}, not a plain number. Correct it, {fix}.")
    numbers = grid.columns[index].each(_to_float, float)
    if (too_large := np.isinf(numbers)).any():
        raise InputError(f"{grid.cell(int(too_large.argmax()), index)}, too large a number. Correct it, {fix}.")
    return numbers


def _to_float(cell: str) -> float:
    try:
        return math.nan if spelling.is_missing(cell) else float(Fraction(cell) if "/" in cell else cell)
    except (OverflowError, ValueError):  # a fraction of hundreds of digits
        return math.inf


def usual_spellings(column: Words, known: Iterable[str], *, as_typed: bool) -> dict[str, str]:
    """Map each cell to the known spelling of its word, or else to the most frequent one. A missing one is "?"."""
    if as_typed:
        return {cell: cell or NO_CATEGORY for cell in column.words}
    usual = {spelling.plain_word(word): word for word in known}
    return {
        cell: NO_CATEGORY if spelling.is_blank(cell) else usual.setdefault(spelling.plain_word(cell), cell)
        for cell, _ in sorted(column.counts().items(), key=lambda entry: entry[::-1], reverse=True)
    }


def as_words(grid: Grid, index: int, known: Iterable[str], *, as_typed: bool) -> Words:
    """The column in its usual spellings, with a note of what that changed."""
    usual = usual_spellings(grid.columns[index], known, as_typed=as_typed)
    changed = [f"{cell[:30]!r} as {word[:30]!r}" for cell, word in usual.items() if cell not in (word, "")]
    if changed and not any(note.startswith(f"In {grid.title(index)},") for note in grid.reading.notes):
        grid.reading.note(
            f"In {grid.title(index)}, read {', '.join(changed[:3])}{', ...' * (len(changed) > 3)}: "
            f"--categorical {index + 1} keeps spellings apart."
        )
    return grid.columns[index].respelled(usual.get)


def as_features(grid: Grid, features: Sequence[tuple[int, Column]], named: bool) -> Any:
    """X, from the grid's index and the meaning of each of its columns. With categories, it is a DataFrame."""
    if (view := grid.view([index for index, _ in features])) is not None:
        return view
    columns = [
        as_words(grid, index, column.categories, as_typed=column.as_typed).as_categorical()
        if column.kind == "category"
        else as_numbers(grid, index, f"or fit with --ignore {index + 1} or --categorical {index + 1}")
        for index, column in features
    ]
    if all(column.kind == "number" for _, column in features):
        return np.array(columns).T
    import pandas as pd

    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    return frame.set_axis([column.name for _, column in features], axis=1) if named else frame


def as_labels(
    grid: Grid, index: int, known: Iterable[str] | None, fix: str, *, as_typed: bool
) -> tuple[Floats | Words, Bools]:
    """The target column, and which rows have a label. It holds words like the `known` ones, or with None numbers."""
    if known is None:
        numbers = as_numbers(grid, index, fix)
        return numbers, ~np.isnan(numbers)
    if long := grid.find([index], lambda cell: len(cell) > MAX_LABEL):  # y gives each row the room of the longest
        raise SizeLimitError(
            f"{long}, past the limit of {MAX_LABEL} characters for a label. Shorten it, or choose another --target."
        )
    words = as_words(grid, index, known, as_typed=as_typed)
    return words, words.each(NO_CATEGORY.__ne__, bool)
