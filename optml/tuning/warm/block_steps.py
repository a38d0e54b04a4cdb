"""SMO on one working set whose kernel rows are kept in memory, with the engine's steps but in float32.

A round only has to cut the violation by a digit or two, and the next one starts from gradients in float64. So half the
bits will do, and twice as many entries fit the processor's cache.
"""

from typing import NamedTuple

import numpy as np

from optml.core.arrays import Floats, Ints
from optml.core.compiled import compiled_in_place, inlined
from optml.core.simd import lanes
from optml.solvers.native.pair_steps import (
    BARRED,
    CAN_FALL,
    CAN_RISE,
    DIAGONAL,
    FIRST_ROW,
    SLOPE,
    advance,
    mark_bounds,
    move_pair,
    partner,
)
from optml.solvers.native.variables import GRADIENT, GROUP, RIDGE

_FLATNESS = 1e-7  # of a variable's own curvature; float32 cannot tell a pair that bends less from a flat one
_TINY = 1e-12  # of the mean curvature, which keeps the gains within float32's range
_OVERSHOOT = 1.4  # once each variable has had a step, longer steps than the best ones zigzag less


class Block(NamedTuple):
    """A working set: its variables' places in the table, their columns, and the slots that hold their kernel rows."""

    variables: Ints
    columns: Ints
    slots: Ints


@compiled_in_place
def improve(
    kept: Floats,
    block: Block,
    table: Floats,
    middles: Floats,
    enough: float,
    max_steps: int,
    lines: np.ndarray,
    offsets: Floats,
    line_of: Ints,
) -> int:
    """Move the table's β until the block's violation is `enough`. Returns the steps taken.

    `lines` is float32 room as `pair_steps` describes it. `offsets` and `line_of` have room for each variable and more.
    Slopes are measured in units of `enough`, and entries in units of their mean, so that no scale leaves float32.
    """
    variables, size = block.variables, len(block.variables)
    span, ends = size + -size % lanes(lines), offsets[size:]
    scale = _centre(kept, block, table, offsets)
    for k in range(span):
        line_of[k], lines[SLOPE, k], lines[DIAGONAL, k] = 0, 0.0, 1.0
        lines[CAN_RISE, k] = lines[CAN_RISE + 1, k] = lines[CAN_FALL, k] = lines[CAN_FALL + 1, k] = BARRED
    for k, i in enumerate(variables):
        lines[SLOPE, k] = (table[GRADIENT, i] - middles[np.int64(table[GROUP, i])]) / enough
        lines[DIAGONAL, k] = (kept[block.slots[k], block.columns[k]] - 2 * offsets[k] + table[RIDGE, i]) / scale
        mark_bounds(table, i, lines, k)

    steps, n_lines, risen, fallen, step = 0, FIRST_ROW, DIAGONAL, DIAGONAL, 0.0
    while True:
        up, group, violation = advance(lines, span, len(middles), risen, fallen, step, ends)
        if steps >= max_steps or not violation > 1:
            return steps
        down, flattest = up, _FLATNESS * abs(lines[DIAGONAL, up]) + _TINY
        for is_partner in range(2):
            if is_partner:
                down = partner(lines, span, group, line_of[up], up, flattest)
            if down < size and line_of[down] == 0:
                _copy_row(kept[block.slots[down]], block.columns, offsets, offsets[down], scale, lines[n_lines, :span])
                lines[n_lines, down] = lines[DIAGONAL, down]
                line_of[down], n_lines = n_lines, n_lines + 1
        slope = lines[SLOPE, up] - lines[SLOPE, down] + lines[CAN_FALL + group, down]
        if not slope > 0:  # rounding bars the way
            return steps
        risen, fallen = line_of[up], line_of[down]
        bend = max(lines[DIAGONAL, up] + lines[DIAGONAL, down] - 2.0 * lines[risen, down], flattest)
        step = slope / bend * (_OVERSHOOT if steps > size else 1.0)
        step = move_pair(table, variables[up], variables[down], step * (enough / scale)) * (scale / enough)
        mark_bounds(table, variables[up], lines, up)
        mark_bounds(table, variables[down], lines, down)
        steps += 1


@inlined
def _centre(kept: Floats, block: Block, table: Floats, offsets: Floats) -> float:
    """Put the origin at the first point, so that an entry becomes K[i, j] − offsets[i] − offsets[j]. That changes no
    step, and keeps the digits of a kernel that is nearly constant. Returns the mean of the new diagonal."""
    origin, total = kept[block.slots[0]], 0.0
    for k, column in enumerate(block.columns):
        offsets[k] = origin[column] - origin[block.columns[0]] / 2
        total += abs(kept[block.slots[k], column] - 2 * offsets[k] + table[RIDGE, block.variables[k]])
    return total / len(block.columns) if total > 0 else 1.0


@inlined
def _copy_row(row: Floats, columns: Ints, offsets: Floats, own_offset: float, scale: float, out: np.ndarray) -> None:
    factor = 1 / scale
    for j in range(len(columns)):
        out[j] = (row[np.uint64(columns[j])] - offsets[j] - own_offset) * factor
    for j in range(len(columns), len(out)):
        out[j] = 0.0
