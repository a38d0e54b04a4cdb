"""How far one problem is from its optimum, and which variables to work on next.

The problem is the columns `first` to `last` of a table, whose lines `solvers.native.variables` names.
"""

import numpy as np

from optml.core.arrays import Floats, Ints
from optml.core.compiled import compiled_in_place, compiled_search, inlined
from optml.solvers.native.smo import LARGEST_SET
from optml.solvers.native.variables import BETA, GRADIENT, GROUP, HI, LO, RIDGE, P

MOST_FREE = 1500  # with more, they are not all in each working set
_FEWEST_NEW, _MOST_NEW = 128, 768  # each makes every step dearer, and may save a round; the gain is flat in between
_FREE_TO_ONE_NEW = 8  # the more variables are free, the more lie near the margin
_OUT, _NEW, _STAYING = range(3)  # a variable's mark
_FAR = 1e300  # stands for infinity, which would keep the loops from vectorising
_DUST = 1e-10  # of the largest multiplier; one that rounding left so near to a bound must not decide b
_BISECTIONS = 10  # for the level that a given number of violators exceed; a rough one will do


@compiled_search
def measure(
    table: Floats, first: int, last: int, columns: Ints, products: Floats, least_size: float, middles: Floats
) -> tuple[float, float, int]:
    """Set the gradients from the products Ku, and `middles` to each group's b, roughly.

    Returns the KKT violation, the intercept, and the number of free variables. Dust is measured against the largest
    multiplier or `least_size`, since an answer of 0 that was reached from elsewhere is nothing but dust.
    """
    g, u, p = table[GRADIENT, first:last], table[BETA, first:last], table[P, first:last]
    lo, hi = table[LO, first:last], table[HI, first:last]
    ridge, groups, own_columns = table[RIDGE, first:last], table[GROUP, first:last], columns[first:last]
    for i in range(len(g)):
        g[i] = p[i] - products[np.uint64(own_columns[i])] - ridge[i] * u[i]
    largest = least_size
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
    n_free: int,
    violation: float,
    caution: float,
    room: tuple[Floats, np.ndarray, Ints],
) -> tuple[int, bool]:
    """List a working set: the free variables, and for each group and direction those that pull hardest that way, or
    are within `caution` of pulling. If too many are free, only those that were new to the last set are sure to stay.

    `room` is for the pulls, for marks that last from round to round, and for the list. Returns its length, and whether
    it has every variable that pulls.
    """
    g, u, groups = table[GRADIENT, first:last], table[BETA, first:last], table[GROUP, first:last]
    lo, hi = table[LO, first:last], table[HI, first:last]
    pull, marks, chosen = room[0][: len(g)], room[1][: len(g)], room[2]
    all_stay, n_staying = n_free <= MOST_FREE, 0
    for i in range(len(g)):
        stays = (lo[i] < u[i]) & (u[i] < hi[i]) & (all_stay | (marks[i] == _NEW)) & (n_staying < MOST_FREE)
        marks[i] = _STAYING if stays else _OUT
        n_staying += stays
    n_sides, has_all = 2 * len(middles), True
    least = (_FEWEST_NEW + n_free // _FREE_TO_ONE_NEW) // n_sides
    most = min(_MOST_NEW, LARGEST_SET - n_staying) // n_sides
    for group in range(len(middles)):
        for way in (1.0, -1.0):
            ends, middle = hi if way > 0 else lo, middles[group]
            for i in range(len(g)):
                can_move = (u[i] != ends[i]) & (groups[i] == group) & (marks[i] == _OUT)
                pull[i] = way * (g[i] - middle) if can_move else -_FAR
            n_pulling = _count_above(pull, 0.0)
            quota = min(least + n_pulling // 2, most)
            _mark_hardest(pull, quota, violation, caution, marks)
            has_all &= n_pulling <= quota
    size = 0
    for i in range(len(g)):
        chosen[size] = first + i
        size += marks[i] != _OUT
    return size, has_all


@inlined
def _mark_hardest(pull: Floats, quota: int, violation: float, caution: float, marks: np.ndarray) -> None:
    """Mark up to `quota` of those that pull or nearly do, the hardest first. No pull exceeds the violation."""
    low, high = -violation - caution, -violation
    if _count_above(pull, high) > quota:  # the bisection must resolve the violation, however small that is
        low, high = -violation, violation
    elif _count_above(pull, low) <= quota:
        high = low
    for _ in range(_BISECTIONS if high > low else 0):
        level = (low + high) / 2
        if _count_above(pull, level) > quota:
            low = level
        else:
            high = level
    quota -= _count_above(pull, high)
    for i in range(len(pull)):
        marks[i] = _NEW if pull[i] > high else marks[i]
    for i in range(len(pull) if high > low else 0):  # many may tie, as all do at a cold start
        if quota > 0 and low < pull[i] <= high:
            marks[i], quota = _NEW, quota - 1


@inlined
def _count_above(values: Floats, level: float) -> int:
    count = 0
    for i in range(len(values)):
        count += values[i] > level
    return count
