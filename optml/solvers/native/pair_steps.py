"""The passes over a working set that one SMO step makes, with second-order choice of the pair (Fan, Chen, Lin 2005).

They read `lines`, each of which has an entry for each variable: its slope, which is the dual's gradient; its own
curvature; for each group, 0 if it can rise or fall there and BARRED if not; and then the kernel rows.
"""

import numpy as np

from optml.core.arrays import Floats
from optml.core.compiled import inlined
from optml.core.simd import filled, lanes, largest, load, maximum, store, tag_of_largest, tagged
from optml.solvers.native.variables import BETA, GROUP, HI, LO

SLOPE, DIAGONAL, CAN_RISE, CAN_FALL, PULL, FIRST_ROW = 0, 1, 2, 4, 6, 7
BARRED = -np.inf


@inlined
def mark_bounds(table: Floats, variable: int, lines: Floats, position: int) -> bool:
    """Note which ways a variable can move. Returns whether that changed."""
    i, k = np.uint64(variable), np.uint64(position)
    rise, fall = CAN_RISE + (table[GROUP, i] > 0), CAN_FALL + (table[GROUP, i] > 0)
    can_rise = 0.0 if table[BETA, i] < table[HI, i] else BARRED
    can_fall = 0.0 if table[BETA, i] > table[LO, i] else BARRED
    if can_rise == lines[rise, k] and can_fall == lines[fall, k]:
        return False
    lines[rise, k], lines[fall, k] = can_rise, can_fall
    return True


@inlined
def move_pair(table: Floats, i: int, j: int, best_step: float) -> float:
    """Raise βᵢ and lower βⱼ by the same step, as far as their bounds allow. A bound that is met is met exactly."""
    room_up, room_down = table[HI, i] - table[BETA, i], table[BETA, j] - table[LO, j]
    step = min(best_step, min(room_up, room_down))
    table[BETA, i] = table[HI, i] if step == room_up else min(table[BETA, i] + step, table[HI, i])
    table[BETA, j] = table[LO, j] if step == room_down else max(table[BETA, j] - step, table[LO, j])
    return step


@inlined
def add_line(lines: Floats, source: int, factor: float, target: int, start: int, stop: int) -> None:
    """lines[target, start:stop] += factor × lines[source, start:stop]"""
    stride = lines.shape[1]
    for k in range(start, stop, lanes(lines)):
        store(lines, target * stride + k, load(lines, target * stride + k) + factor * load(lines, source * stride + k))


@inlined
def advance(
    lines: Floats, span: int, n_groups: int, risen: int, fallen: int, step: float, ends: Floats
) -> tuple[int, int, float]:
    """Apply a step of the pair whose rows are in the lines `risen` and `fallen`.

    Returns the next variable to rise, its group, and that group's violation. `ends` gets, for each group, the largest
    slope that can rise and the smallest that can fall.
    """
    stride, best, worst_group, worst = lines.shape[1], 0, 0, -np.inf
    for group in range(n_groups):
        top = bottom = filled(lines, BARRED)
        for k in range(0, span, lanes(lines)):
            slope = load(lines, k) - step * (load(lines, risen * stride + k) - load(lines, fallen * stride + k))
            store(lines, k, slope)
            top = maximum(tagged(slope + load(lines, (CAN_RISE + group) * stride + k), k), top)
            bottom = maximum(load(lines, (CAN_FALL + group) * stride + k) - slope, bottom)
        up, step = tag_of_largest(top), 0.0
        highest, lowest = lines[SLOPE, up] + lines[CAN_RISE + group, up], -largest(bottom)
        ends[2 * group], ends[2 * group + 1] = highest, lowest
        if highest - lowest > worst:
            best, worst_group, worst = up, group, highest - lowest
    return best, worst_group, worst


@inlined
def partner(lines: Floats, span: int, group: int, row: int, up: int, flattest: float) -> int:
    """The variable whose fall, with the rise of `up`, gains the most. `row` is the line with the kernel row of `up`."""
    stride, best = lines.shape[1], filled(lines, 0.0)
    own_slope, own_bend = lines[SLOPE, up], lines[DIAGONAL, up]
    for k in range(0, span, lanes(lines)):
        slope = maximum(own_slope - load(lines, k) + load(lines, (CAN_FALL + group) * stride + k), 0.0)
        bend = own_bend + load(lines, DIAGONAL * stride + k) - 2.0 * load(lines, row * stride + k)
        best = maximum(tagged(slope * slope / maximum(bend, flattest), k), best)
    return tag_of_largest(best)
