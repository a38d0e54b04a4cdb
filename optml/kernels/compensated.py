"""Σβx to about 32 digits, for sums whose terms cancel (Ogita, Rump and Oishi's Dot2)."""

import numpy as np

from optml.core.arrays import Floats, Ints
from optml.core.compiled import compiled_in_place
from optml.kernels.points import Points, Rows, row_span

_SPLITTER = 2.0**27 + 1  # cuts a float into halves whose products are exact


def combine_in_two_parts(points: Points, index: Ints, coefficients: Floats) -> tuple[Floats, Floats]:
    """coefficients @ X[index], as a rounded sum and what the rounding lost."""
    high, low = np.zeros(points.width), np.zeros(points.width)
    _add_rows_exactly(points.raw, index, coefficients, high, low)
    return high, low


def _add_rows_exactly(rows: Rows, index: Ints, coefficients: Floats, high: Floats, low: Floats) -> None:
    values, columns, starts, _ = rows
    for i in range(len(index)):
        a = coefficients[i]
        if a == 0:
            continue
        a_high = _SPLITTER * a - (_SPLITTER * a - a)
        a_low = a - a_high
        start, stop = row_span(rows, index[i])
        for k in range(start, stop):
            column, x = np.int64(columns[k]) if len(starts) else np.int64(k - start), values[k]
            x_high = _SPLITTER * x - (_SPLITTER * x - x)
            x_low = x - x_high
            product = a * x
            lost_in_product = ((a_high * x_high - product) + a_high * x_low + a_low * x_high) + a_low * x_low
            total = high[column] + product
            taken = total - high[column]
            lost_in_sum = (high[column] - (total - taken)) + (product - taken)
            high[column] = total
            low[column] += lost_in_product + lost_in_sum


_add_rows_exactly = compiled_in_place(_add_rows_exactly, fastmath=False)  # reordering would cancel what was lost
