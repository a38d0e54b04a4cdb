"""Newton steps on the free variables of SMO's working set, from the kernel rows that it holds.

They finish what SMO would need thousands of steps for. A variable that meets a bound leaves; none joins, since SMO
finds newcomers cheaply. As in `active_set.py`, the factor carries a ridge at the level of rounding.
"""

import numpy as np

from optml.core.arrays import Floats, Ints
from optml.core.compiled import inlined
from optml.core.simd import WIDTH, filled, lanes, load, scratch, store
from optml.solvers.native import factor
from optml.solvers.native.pair_steps import DIAGONAL, PULL, SLOPE, add_line, mark_bounds
from optml.solvers.native.variables import BETA, GROUP, HI, LO

_LARGEST_FACE = 12 * 32  # free variables; a larger factor leaves the processor's cache, and LAPACK is then faster


def factor_space(padded: int) -> Floats:
    """Room for the factor. Its rows are a vector longer than needed, so that they share fewer places in the cache."""
    size = min(_LARGEST_FACE, padded)
    return scratch(size * (size + WIDTH), np.float64).reshape(size, -1)


@inlined
def face_cost(n_free: int, n_leaving: int) -> float:
    """In rough nanoseconds."""
    return 1000 + n_free * n_free * (2 + n_free / 100 + 0.5 * n_leaving)


@inlined
def newton_steps(table: Floats, lines: Floats, places: Ints, space: tuple, counts: tuple, flatness: float) -> int:
    """Take the free variables to their optimum. Returns the steps taken.

    `space` is (R, sides). `counts` is (variables, the same with padding, groups, steps allowed).
    """
    order, slots, free, groups = places[0], places[1], places[2], places[3]
    (R, sides), (count, span, n_groups, max_steps) = space, counts
    size, shift, stride = 0, 0.0, lines.shape[1]
    for k in range(count):
        i = order[k]
        if size < len(R) and slots[k] > 0 and table[LO, i] < table[BETA, i] < table[HI, i]:
            free[size], groups[size], size = k, table[GROUP, i], size + 1
            shift += lines[DIAGONAL, k]
    shift, rounding = shift / max(size, 1), flatness * np.sqrt(size)
    for m in range(size):
        for j in range(m - m % WIDTH, size):
            R[m, j] = lines[np.uint64(slots[free[m]]), np.uint64(free[j])] + shift
        for j in range(size, size + -size % WIDTH):
            R[m, j] = 0.0
        sides[0, m] = rounding * R[m, m]
        R[m, m] += sides[0, m]
    factor.decompose(R, size, sides[0])

    steps = 0
    while steps < max_steps and size > n_groups:
        for m in range(size):
            sides[0, m] = lines[SLOPE, free[m]]
        factor.solve_keeping_sums(R, size, groups, n_groups, sides)
        for k in range(0, span, lanes(lines)):
            pull = filled(lines, 0.0)
            for m in range(size):
                pull = pull + sides[0, m] * load(lines, slots[np.uint64(free[m])] * stride + k)
            store(lines, PULL * stride + k, pull)
        slope = bend = least_bend = 0.0
        for m in range(size):
            slope += sides[0, m] * lines[SLOPE, free[m]]
            bend += sides[0, m] * lines[PULL, free[m]]
            least_bend += sides[0, m] * sides[0, m] * flatness * lines[DIAGONAL, free[m]]
        if not (slope > 0 and least_bend > 0):
            break
        length, blocker = _move(table, lines, order, free, size, sides[0], slope / max(bend, least_bend))
        add_line(lines, PULL, -length, SLOPE, 0, span)
        steps += 1
        if blocker < 0:
            break
        factor.remove(R, size, blocker)
        size -= 1
        for m in range(blocker, size):
            free[m], groups[m] = free[m + 1], groups[m + 1]
    return steps


@inlined
def _move(
    table: Floats, lines: Floats, order: Ints, free: Ints, size: int, direction: Floats, length: float
) -> tuple[float, int]:
    """Go this far, or to the first bound. Returns how far that was, and which variable met its bound, or −1."""
    blocker = -1
    for m in range(size):
        i = np.uint64(order[free[m]])
        room = table[HI if direction[m] > 0 else LO, i] - table[BETA, i]
        if abs(room) < abs(length * direction[m]):
            length, blocker = room / direction[m], m
    for m in range(size):
        i = np.uint64(order[free[m]])
        moved = min(max(table[BETA, i] + length * direction[m], table[LO, i]), table[HI, i])
        table[BETA, i] = table[HI if direction[m] > 0 else LO, i] if m == blocker else moved
        mark_bounds(table, np.int64(i), lines, free[m])
    return length, blocker
