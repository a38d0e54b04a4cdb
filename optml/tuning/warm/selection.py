"""How far one problem is from its optimum, and which variables to work on next.

The problem is the columns `first` to `last` of a table, whose lines `solvers.native.variables` names.
"""

import numpy as np

from optml.core.arrays import Bools, Floats, Ints
from optml.core.compiled import compiled_in_place, compiled_search, inlined
from optml.solvers.native.variables import BETA, GRADIENT, GROUP, HI, LO, RIDGE, P

_FAR = 1e300  # stands for infinity, which would keep the loops from vectorising
_DUST = 1e-10  # of the largest multiplier; one that rounding left so near to a bound must not decide b
_BISECTIONS = 10  # for the level that a given number of violators exceed; a rough one will do


@compiled_search
def measure(
    table: Floats, first: int, last: int, columns: Ints, products: Floats, middles: Floats
) -> tuple[float, float, int]:
    """Set the gradients from the products Ku, and `middles` to each group's b, roughly.

    Returns the KKT violation, the intercept, and the number of free variables.
    """
    g, u, p = table[GRADIENT, first:last], table[BETA, first:last], table[P, first:last]
    lo, hi = table[LO, first:last], table[HI, first:last]
    ridge, groups, own_columns = table[RIDGE, first:last], table[GROUP, first:last], columns[first:last]
    for i in range(len(g)):
        g[i] = p[i] - products[np.uint64(own_columns[i])] - ridge[i] * u[i]
    largest = 0.0
    for i in range(len(g)):
        largest = max(largest, abs(u[i]))
    violation, intercept, n_free, dust = 0.0, 0.0, 0, _DUST * largest
    for group in range(len(middles)):
        top, bottom, total, n_inside = -_FAR, _FAR, 0.0, 0
        for i in range(len(g)):
            rises = (groups[i] == group) & (u[i] + dust < hi[i])
            falls = (groups[i] == group) & (u[i] - dust > lo[i])
            top = max(top, g[i] if rises else -_FAR)
            bottom = min(bottom, g[i] if falls else _FAR)
            total += g[i] if rises & falls else 0.0
            n_inside += rises & falls
        violation = max(violation, top - bottom)
        if top == -_FAR or bottom == _FAR:  # b's interval has one end
            middles[group] = bottom if top == -_FAR else top
        else:
            middles[group] = (top + bottom) / 2
        intercept += (total / n_inside if n_inside else middles[group]) / len(middles)
        n_free += n_inside
    return violation, intercept, n_free


@compiled_in_place
def choose(
    table: Floats,
    first: int,
    last: int,
    middles: Floats,
    takes_free: bool,
    quota: int,
    reach: float,
    room: tuple[Floats, Bools, Ints],
) -> tuple[int, bool]:
    """List a working set: the free variables if it `takes_free`, and for each group and direction up to `quota` others
    that pull hardest that way, or are within `reach` of pulling. The list is the last array in `room`.

    Returns its length, and whether it has every variable that pulls.
    """
    g, u, groups = table[GRADIENT, first:last], table[BETA, first:last], table[GROUP, first:last]
    lo, hi = table[LO, first:last], table[HI, first:last]
    pull, taken, chosen = room[0][: len(g)], room[1][: len(g)], room[2]
    for i in range(len(g)):
        taken[i] = takes_free & (lo[i] < u[i]) & (u[i] < hi[i])
    has_all = True
    for group in range(len(middles)):
        for way in (1.0, -1.0):
            ends, middle = hi if way > 0 else lo, middles[group]
            for i in range(len(g)):
                can_move = (u[i] != ends[i]) & (groups[i] == group) & ~taken[i]
                pull[i] = way * (g[i] - middle) if can_move else -_FAR
            has_all &= _take_hardest(pull, quota, reach, taken) < 0
    size = 0
    for i in range(len(g)):
        chosen[size] = first + i
        size += taken[i]
    return size, has_all


@inlined
def _take_hardest(pull: Floats, quota: int, reach: float, taken: Bools) -> float:
    """Flag up to `quota` of those whose pull is within ±reach, the hardest first. Returns the level where it ends."""
    low = -reach
    high = reach if _count_above(pull, low) > quota else low
    for _ in range(_BISECTIONS if high > low else 0):
        level = (low + high) / 2
        if _count_above(pull, level) > quota:
            low = level
        else:
            high = level
    quota -= _count_above(pull, high)
    for i in range(len(pull)):
        taken[i] |= pull[i] > high
    for i in range(len(pull) if high > low else 0):  # many may tie, as all do at a cold start
        if quota > 0 and low < pull[i] <= high:
            taken[i], quota = True, quota - 1
    return high


@inlined
def _count_above(values: Floats, level: float) -> int:
    count = 0
    for i in range(len(values)):
        count += values[i] > level
    return count
