"""The rows of totals with which a spreadsheet often ends. Taken as points, they would swamp the others."""

from itertools import islice

import numpy as np

from optml.core.arrays import Bools, Floats
from optml.io.tables.grid import Grid
from optml.io.tables.spelling import plain_word
from optml.io.tables.words import Words

_CAPTIONS = {"total", "totals", "grand total", "sum", "average", "avg", "mean", "summe", "合计", "总计", "平均"}
_LAST_ROWS = 5
_ENOUGH_ROWS = 8
_FAR_ABOVE = 3  # times the largest value; values of both signs often add up to one like themselves
_COLUMNS_TRIED = 12


def without_totals(grid: Grid) -> Grid:
    """The table down to a row near its end that sums up those above. What is left out is noted."""
    n_rows = len(grid.lines)
    start = max(n_rows - _LAST_ROWS, _ENOUGH_ROWS)
    numbers = list(islice((cells for cells in grid.columns if not isinstance(cells, Words)), _COLUMNS_TRIED))
    if start >= n_rows or not numbers:
        return grid
    with np.errstate(all="ignore"):
        counts = np.array([_compared(cells, start) for cells in numbers]).sum(axis=0)
    for row, (n_filled, n_summaries, n_totals) in enumerate(counts.T, start):
        if 2 * n_summaries > n_filled and (n_totals >= 2 or _has_caption(grid, row)):
            lines = ", ".join(map(str, grid.lines[row:]))
            grid.reading.note(f"Skipped line{'s' * (row < n_rows - 1)} {lines}, as a summary of the rows above.")
            return grid.select(np.arange(n_rows) < row)
    return grid


def _compared(cells: Floats, start: int) -> list[Bools]:
    """For each row from `start`: whether it has a value, the sum or mean of those above, and a sum beyond chance."""
    above, last = cells[:start], cells[start:]
    present, filled = ~np.isnan(above), ~np.isnan(last)
    sums = np.cumsum([above.sum(where=present), *np.nan_to_num(last[:-1])])
    means = sums / np.cumsum([np.count_nonzero(present), *filled[:-1]])
    is_sum, is_mean = np.isclose(sums, last, 1e-4, 0), np.isclose(means, last, 1e-2, 0)
    largest = np.abs(above).max(where=present, initial=0) if is_sum.any() else 0
    return [filled, is_sum | is_mean, is_sum & (abs(last) > _FAR_ABOVE * largest) & (largest > 0)]


def _has_caption(grid: Grid, row: int) -> bool:
    """Whether a word such as "Total" stands in this row, and in no other of its column."""
    words = ((cells, cells.at(row)) for cells in grid.columns if isinstance(cells, Words))
    return any(plain_word(word).removesuffix(":") in _CAPTIONS and cells.counts()[word] == 1 for cells, word in words)
