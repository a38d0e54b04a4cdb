"""The compiled update rules. Each runs for a given amount of work and returns, so that Ctrl-C is heard.

`state` is w followed by b. In the dual form the rows are those of the Gram matrix, so the same update keeps
Σⱼ αⱼ yⱼ K(xⱼ, xᵢ) in `state[i]`, and a point's score is looked up instead of computed.
"""

from typing import Any

import numpy as np

from optml.core.arrays import Floats, Ints
from optml.core.compiled import compiled, compiled_in_place, inlined
from optml.kernels.points import Rows, add_row, row_dot

_TIE = 2.0**-26  # summed over all points, still less than one mistake
ORDERS = ("random", "cyclic", "first")
_RANDOM, _FIRST = ORDERS.index("random"), ORDERS.index("first")

# Places in `clock`, the counters that carry a run from one call to the next.
VISITS = 0
UPDATES = 1
POSITION = 2  # in the current pass
STREAK = 3  # right answers since the last update
TIED = 4  # a row that counts as a mistake although rounding puts it on the right side, or −1
SEED = 5
CLOCK_SIZE = 6


@compiled_in_place
def sweep(
    rows: Rows, y: Floats, state: Floats, tallies: tuple, sequence: Ints, clock: Ints, rule: tuple, stop: tuple
) -> bool:
    """Visit points and update on each mistake. True once a whole pass has found none.

    `rule` holds the step sizes of w and of b, the order, and whether this is the dual form.
    `stop` holds a number of visits, a number of updates and a streak. It returns False on reaching either of the first
    two, and before an update that would end so long a streak, so that the caller can look at that plane.
    """
    counts, ages = tallies
    eta, b_step, order, dual = rule
    last_visit, last_update, notable_streak = stop
    visits, updates, position, streak, tied = clock[VISITS], clock[UPDATES], clock[POSITION], clock[STREAK], clock[TIED]
    n, b = len(y), state[-1]
    while visits < last_visit and updates < last_update:
        if position == n:
            if streak >= n:
                break
            position = 0
            if order == _RANDOM:
                _shuffle(sequence, clock)
        i = sequence[position]
        score = state[i] if dual else row_dot(rows, i, state)
        if y[i] * (score + b) > 0 and i != tied:
            position, streak = position + 1, streak + 1
        elif streak >= notable_streak:
            break
        else:
            add_row(rows, i, eta * y[i], state)
            b += b_step * y[i]
            counts[i] += 1
            if len(ages):
                ages[i] += visits
            position = 0 if order == _FIRST else position + 1
            streak, tied = 0, -1
            updates += 1
        visits += 1
    state[-1] = b
    clock[VISITS], clock[UPDATES], clock[POSITION], clock[STREAK], clock[TIED] = visits, updates, position, streak, tied
    return position == n and streak >= n


@compiled
def descend(rows: Rows, y: Floats, state: Floats, counts: Floats, clock: Ints, rule: tuple, stop: tuple) -> bool:
    """Gradient descent on −Σ yᵢ f(xᵢ) over the mistakes: one update a pass. True once a pass has found none."""
    eta, b_step = rule
    last_visit, last_update = stop
    step = np.empty(len(state))
    while clock[VISITS] < last_visit and clock[UPDATES] < last_update:
        step[:] = 0.0
        mistakes, b, tied = 0, state[-1], clock[TIED]
        for i in range(len(y)):
            if not y[i] * (row_dot(rows, i, state) + b) > 0 or i == tied:
                add_row(rows, i, y[i], step)
                step[-1] += y[i]
                counts[i] += 1
                mistakes += 1
        clock[VISITS] += len(y)
        if mistakes == 0:
            return True
        for k in range(len(state) - 1):
            state[k] += eta * step[k]
        state[-1] += b_step * step[-1]
        clock[UPDATES] += 1
        clock[TIED] = -1
    return False


@compiled_in_place
def count_mistakes(rows: Rows, y: Floats, state: Floats, enough: float) -> float:
    """The points with y f(x) ≤ 0, counted no further than `enough`.

    A negative point on the plane is still predicted rightly. It counts a little less than 1, which only breaks ties.
    """
    mistakes, b = 0.0, state[-1]
    for i in range(len(y)):
        f = row_dot(rows, i, state) + b
        mistakes += (not y[i] * f > 0) - _TIE * (f == 0 and y[i] < 0)
        if mistakes >= enough:
            break
    return mistakes


@inlined
def _shuffle(sequence: Ints, clock: Ints) -> None:
    """Fisher and Yates' shuffle, on the high bits of a linear congruential generator that belongs to this run."""
    seed: Any = np.uint64(clock[SEED])
    for last in range(len(sequence) - 1, 0, -1):
        seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = ((seed >> np.uint64(32)) * np.uint64(last + 1)) >> np.uint64(32)
        sequence[last], sequence[other] = sequence[other], sequence[last]
    clock[SEED] = np.int64(seed)
