"""Conjugate gradients on the free variables of SMO's working set, which keep their one sum."""

import numpy as np

from optml.core.arrays import Floats, Ints
from optml.core.compiled import inlined
from optml.core.simd import filled, lanes, load, store
from optml.solvers.native.pair_steps import DIAGONAL, PULL, SLOPE, add_line, mark_bounds
from optml.solvers.native.variables import BETA, HI, LO

_FREE_PER_STEP = 16  # a pass over so many kernel rows costs as much as a step of SMO, and is counted as one
_RESTARTS = 3  # bounds that may be met, before SMO is left to sort them out


@inlined
def conjugate_steps(
    table: Floats, order: Ints, slots: Ints, lines: Floats, room: tuple, target: float, flatness: float, max_steps: int
) -> int:
    """Level the free variables' slopes to within `target`. Returns the cost in steps of SMO.

    `room` has space for the free positions and for the direction, then the number of variables, and that padded.
    """
    free, direction, count, span = room
    n_free, stride = 0, lines.shape[1]
    for k in range(count):
        free[n_free], direction[k], i = k, 0.0, order[k]
        n_free += (slots[k] > 0) & (table[LO, i] < table[BETA, i]) & (table[BETA, i] < table[HI, i])
    cost, steps, n_restarts, previous = 1 + n_free // _FREE_PER_STEP, 0, 0, np.inf
    for _ in range(2 * n_free):  # n_free would do in exact arithmetic
        level = squares = drift = 0.0
        for m in range(n_free):
            level += lines[SLOPE, np.uint64(free[m])]
        level /= n_free
        for m in range(n_free):
            slope = lines[SLOPE, np.uint64(free[m])] - level
            squares += slope * slope
        if not squares > target * target or steps + cost > max_steps:
            break
        for m in range(n_free):
            direction[m] = lines[SLOPE, np.uint64(free[m])] - level + squares / previous * direction[m]
            drift += direction[m]
        for m in range(n_free):
            direction[m] -= drift / n_free  # what rounding left in the sum

        for k in range(0, span, lanes(lines)):
            pull = filled(lines, 0.0)
            for m in range(n_free):
                pull = pull + direction[m] * load(lines, slots[np.uint64(free[m])] * stride + k)
            store(lines, PULL * stride + k, pull)
        bend = size = 0.0
        for m in range(n_free):
            bend += direction[m] * lines[PULL, np.uint64(free[m])]
            size += direction[m] * direction[m] * lines[DIAGONAL, np.uint64(free[m])]
        if not bend > flatness * size:
            break

        length, blocker = _move(table, order, free, n_free, direction, squares / bend)
        add_line(lines, PULL, -length, SLOPE, 0, span)
        steps, previous = steps + cost, squares
        if blocker >= 0:
            n_free, n_restarts, previous = n_free - 1, n_restarts + 1, np.inf
            free[blocker], free[n_free] = free[n_free], free[blocker]
            if n_restarts > _RESTARTS:
                break
    for m in range(n_free + n_restarts):
        mark_bounds(table, order[free[m]], lines, free[m])
    return steps


@inlined
def _move(table: Floats, order: Ints, free: Ints, n_free: int, direction: Floats, length: float) -> tuple[float, int]:
    """Go this far, or to the first bound. Returns how far that was, and which variable met its bound, or −1."""
    blocker = -1
    for m in range(n_free):
        i = np.uint64(order[np.uint64(free[m])])
        moved = table[BETA, i] + length * direction[m]
        if (moved > table[HI, i]) | (moved < table[LO, i]):
            length, blocker = (table[HI if direction[m] > 0 else LO, i] - table[BETA, i]) / direction[m], m
    for m in range(n_free):
        i = np.uint64(order[np.uint64(free[m])])
        table[BETA, i] = min(max(table[BETA, i] + length * direction[m], table[LO, i]), table[HI, i])
        if m == blocker:
            table[BETA, i] = table[HI if direction[m] > 0 else LO, i]
    return length, blocker
