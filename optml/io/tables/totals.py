"""The rows of totals with which a spreadsheet often ends. Taken as points, they would swamp the others."""

import numpy as np

from optml.io.tables.cell_text import plain_word
from optml.io.tables.grid import Grid, word_counts

_CAPTIONS = {"total", "totals", "grand total", "sum", "average", "avg", "mean", "summe", "合计", "总计", "平均"}
_LAST_ROWS = 5
_ENOUGH_ROWS = 8
_COLUMNS_TRIED = 12
_SUM_ROUNDING, _MEAN_ROUNDING = 1e-4, 1e-2  # as a spreadsheet shows them
_FAR_ABOVE = 3  # times the largest value; values of both signs often add up to one like themselves


def without_totals(grid: Grid) -> Grid:
    """The table down to a row near its end that sums up those above. What is left out is noted."""
    n_rows = len(grid.lines)
    start = max(n_rows - _LAST_ROWS, _ENOUGH_ROWS)
    numeric = [cells for at, cells in enumerate(grid.columns) if not grid.is_text(at)][:_COLUMNS_TRIED]
    if start >= n_rows or not numeric:
        return grid
    with np.errstate(all="ignore"):
        sums = np.array([np.nansum(cells[:start]) for cells in numeric])
        counts = np.array([np.count_nonzero(~np.isnan(cells[:start])) for cells in numeric])
        largest = np.array([np.fmax.reduce(np.abs(cells[:start])) for cells in numeric])
        for row in range(start, n_rows):
            values = np.array([cells[row] for cells in numeric])
            is_sum = np.isclose(sums, values, _SUM_ROUNDING, 0)
            is_mean = np.isclose(sums / counts, values, _MEAN_ROUNDING, 0)
            beyond_chance = is_sum & (largest > 0) & (np.abs(values) > _FAR_ABOVE * largest)
            sums_up = 2 * np.count_nonzero(is_sum | is_mean) > np.count_nonzero(~np.isnan(values))
            if sums_up and (beyond_chance.sum() >= 2 or _has_caption(grid, row)):
                lines = ", ".join(map(str, grid.lines[row:]))
                grid.summary.note(f"Skipped line{'s' * (row < n_rows - 1)} {lines}, as a summary of the rows above.")
                return grid.select(np.arange(n_rows) < row)
            sums, counts = sums + np.nan_to_num(values), counts + ~np.isnan(values)
    return grid


def _has_caption(grid: Grid, row: int) -> bool:
    """Whether a word such as "Total" stands in this row, and in no other of its column."""
    texts = [cells for at, cells in enumerate(grid.columns) if grid.is_text(at)]
    captioned = [cells for cells in texts if plain_word(cells[row]).removesuffix(":") in _CAPTIONS]
    return any(word_counts(cells)[cells[row]] == 1 for cells in captioned)
