"""Takes all of a fold's problems towards a goal in one compiled call, round by round, on kernel rows that are kept.

A round picks a working set, improves it by SMO, and updates the products Ku at every column.
"""

from typing import NamedTuple

import numpy as np

from optml.core.arrays import Bools, Floats, Ints
from optml.core.compiled import compiled_in_place, inlined
from optml.core.simd import lanes, scratch
from optml.solvers.native.pair_steps import FIRST_ROW
from optml.solvers.native.smo import LARGEST_SET
from optml.solvers.native.variables import BETA
from optml.tuning.warm.block_steps import Block, improve
from optml.tuning.warm.kept_rows import add_rows
from optml.tuning.warm.selection import MOST_FREE, choose, measure

DONE, LACKS_ROWS, CRAWLS, PAUSED = range(4)  # why a call returned
VIOLATION, INTERCEPT, SPENT, N_ROUNDS = range(4)  # the lines of `progress`, which has a column for each problem

_CAUTION = 0.02  # of the unit; a variable at its bound that is further from moving is left out
_LEFT_BY_A_PART, _LEFT_BY_THE_WHOLE = 0.15, 0.04  # of the violation, by a round without or with every violator
_WITHIN_GOAL = 0.7  # a round aims below the goal, since the variables outside it may not be quite still
_PATIENCE = 0.7  # of the exact method's cost; SMO may spend that much before it counts as crawling
_PATIENCE_WITH_A_PART = 5.0  # while violators are left out, since they would undo the exact method's work
_STEPS_A_VARIABLE = 15  # in one round
_MOST_ROUNDS = 1000  # past these, rounding bars the way
_LONG_CALL = 5e7  # nanoseconds between two looks at Ctrl-C


class Room(NamedTuple):
    """Scratch arrays. After a call that CRAWLS, `chosen` lists that problem's working set."""

    pulls: Floats
    marks: np.ndarray
    chosen: Ints
    columns: Ints
    slots: Ints
    change: Floats
    lines: np.ndarray
    offsets: Floats
    line_of: Ints
    middles: Floats

    @classmethod
    def made_for(cls, longest: int, n_groups: int) -> "Room":
        """For problems with up to so many variables."""
        size = min(longest, LARGEST_SET)
        span = size + -size % lanes(np.empty(0, np.float32))
        lines = scratch((FIRST_ROW + size) * span, np.float32, zeroed=False)
        pulls, change, offsets = np.empty((3, longest + 4))  # four more, for the ends of two groups
        chosen, columns, slots, line_of = np.empty((4, max(longest + 1, span)), np.int64)
        marks = np.zeros(longest, np.int8)
        return cls(pulls, marks, chosen, columns, slots, change, lines, offsets, line_of, np.empty(n_groups))


@compiled_in_place
def run_rounds(
    kept: Floats,
    slots: Ints,
    table: Floats,
    starts: Ints,
    columns: Ints,
    products: Floats,
    progress: Floats,
    first_problem: int,
    goal: float,
    unit: float,
    least_size: float,
    room: Room,
    wanted: Bools,
) -> tuple[int, int, int]:
    """Returns why it stopped, the problem to go on from, and if that CRAWLS the size of its working set.

    A problem that LACKS_ROWS flags their columns as `wanted`, and waits while the later ones go on.
    """
    first_waiting, work = -1, 0.0
    for problem in range(first_problem, len(products)):
        first, last, own_products = starts[problem], starts[problem + 1], products[problem]
        while True:
            violation, intercept, n_free = measure(table, first, last, columns, own_products, least_size, room.middles)
            progress[VIOLATION, problem], progress[INTERCEPT, problem] = violation, intercept
            if not violation > goal or progress[N_ROUNDS, problem] >= _MOST_ROUNDS:
                break
            resume_at = problem if first_waiting < 0 else first_waiting
            if work > _LONG_CALL:
                return PAUSED, resume_at, 0

            lists = room.pulls, room.marks, room.chosen
            size, has_all = choose(table, first, last, room.middles, n_free, violation, _CAUTION * unit, lists)
            patience = _PATIENCE if has_all else _PATIENCE_WITH_A_PART
            crawls = n_free <= MOST_FREE and progress[SPENT, problem] > patience * _exact_cost(n_free, violation / unit)
            block = Block(room.chosen[:size], room.columns[:size], room.slots[:size])
            if not _find_rows(block, columns, slots, wanted):
                first_waiting = resume_at
                break
            if crawls and first_waiting >= 0:
                break
            progress[N_ROUNDS, problem] += 1
            if crawls:
                return CRAWLS, problem, size

            enough = max((_LEFT_BY_THE_WHOLE if has_all else _LEFT_BY_A_PART) * violation, _WITHIN_GOAL * goal)
            steps = _one_round(kept, block, table, own_products, enough, room)
            progress[SPENT, problem] += max(steps - size, 0) * _step_cost(size)  # one step a variable is no crawl
            work += steps * _step_cost(size) + size * len(own_products)
    return (DONE, len(products), 0) if first_waiting < 0 else (LACKS_ROWS, first_waiting, 0)


@inlined
def _find_rows(block: Block, columns: Ints, slots: Ints, wanted: Bools) -> bool:
    """Fill in the block's columns and slots. Returns whether all its rows are kept."""
    has_all = True
    for k, i in enumerate(block.variables):
        block.columns[k], block.slots[k] = columns[i], slots[columns[i]]
        wanted[columns[i]] = True
        has_all &= block.slots[k] >= 0
    return has_all


@inlined
def _one_round(kept: Floats, block: Block, table: Floats, products: Floats, enough: float, room: Room) -> int:
    size = len(block.variables)
    span = size + -size % lanes(room.lines)
    lines = room.lines[: (FIRST_ROW + size) * span].reshape(FIRST_ROW + size, span)
    for k, i in enumerate(block.variables):
        room.change[k] = table[BETA, i]
    steps = improve(
        kept, block, table, room.middles, enough, _STEPS_A_VARIABLE * size, lines, room.offsets, room.line_of
    )
    for k, i in enumerate(block.variables):
        room.change[k] = table[BETA, i] - room.change[k]
    add_rows(kept, block.slots, room.change, products)
    return steps


@inlined
def _step_cost(size: int) -> float:
    """Rough nanoseconds of one step of SMO. Costs are counted and not timed, so that every run takes the same steps."""
    return 60 + 0.2 * size


@inlined
def _exact_cost(n_free: int, violation: float) -> float:
    """The same for finishing by the active-set method: a call from Python, a factor, and a pivot for each variable
    that has yet to reach or leave a bound."""
    size = n_free + 30
    pivots = 3 + size * min(1.0, 3 * violation)
    return 3e5 + size * size * (5 + size / 150 + 0.6 * pivots)
