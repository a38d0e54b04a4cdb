"""Sequential minimal optimisation on one working set, or on many small problems in one call.

Kernel rows are made when they are first needed. Each time that the violation has fallen by a step of `_MILESTONE`,
variables that are unlikely to move are swapped to the back and left out. Once few variables still meet or leave a
bound, Newton's method on the free ones may take over.

With no sum to keep, one more variable is added: a point at the origin, free and with p = 0. It takes up the sum of
the others and holds b at 0, so that the same steps serve.
"""

import math
from typing import NamedTuple

import numpy as np

from optml.core.arrays import Floats, Ints
from optml.core.compiled import compiled_in_place, inlined
from optml.core.simd import MAX_TAG, lanes, scratch
from optml.kernels import tiles
from optml.kernels.grams import Gram, MatrixGram, TiledGram
from optml.kernels.points import as_rows
from optml.kernels.tiles import kernel_row, lane_start, pack, wipe
from optml.solvers.native.face_steps import face_cost, factor_space, newton_steps
from optml.solvers.native.pair_steps import (
    BARRED,
    CAN_FALL,
    CAN_RISE,
    DIAGONAL,
    FIRST_ROW,
    SLOPE,
    add_line,
    advance,
    mark_bounds,
    move_pair,
    partner,
)
from optml.solvers.native.switching import step_cost
from optml.solvers.native.variables import BETA, GRADIENT, GROUP, HI, LO, RIDGE

LARGEST_SET = MAX_TAG  # variables; a position must fit a tag, with one to spare for the point at the origin
_PACKED_BYTES = 2**21  # rows are made on demand while the working set's features fit the processor's cache
_MILESTONE = 0.2  # of the violation
_LONGEST_STAGE = 2  # steps for each variable, after which a milestone is not waited for
_CAUTION = 0.3  # times the violation: how far a variable must be from moving, to be left out
_WORTH_SHRINKING = 0.6  # the share of variables that may remain, if swapping is to pay
_SETTLED = 4  # the bounds count as settled if no more than one in so many steps met or left one
_LOG_MILESTONE = math.log(_MILESTONE)
_NOT_ZERO = 1e-150  # the least curvature; a slope squared can still be divided by it
_NO_NORMS = np.empty(0)


class Limits(NamedTuple):
    """SMO stops at a violation of `enough`, though for the first `cheap_steps` it goes on towards `ideal`."""

    enough: float
    ideal: float
    cheap_steps: int
    max_steps: int


def makes_rows_on_demand(gram: Gram, size: int) -> bool:
    if isinstance(gram, TiledGram):
        return size * gram.points.width * gram.points.raw[0].itemsize <= _PACKED_BYTES
    return isinstance(gram, MatrixGram)


def smo(gram: Gram, rows: Ints, table: Floats, n_sums: int, limits: Limits) -> int:
    """Improve, in place, the β and the gradient of the table's variables. Returns the steps taken."""
    if not makes_rows_on_demand(gram, len(rows)):
        gram, rows = MatrixGram(gram.block(rows, rows), gram.sizes[rows]), np.arange(len(rows))
    if n_sums:
        return int(smo_on_each(gram, rows, table, np.array([0, len(rows)]), n_sums, limits)[0][0])
    origin = np.zeros((len(table), 1))
    origin[LO], origin[HI] = -np.inf, np.inf
    longer, rows = np.concatenate([origin, table], axis=1), np.concatenate([rows[:1], rows])
    steps, _ = smo_on_each(gram, rows, longer, np.array([0, len(rows)]), n_sums, limits)
    table[:] = longer[:, 1:]
    return int(steps[0])


def smo_on_each(
    gram: Gram, rows: Ints, table: Floats, starts: Ints, n_sums: int, limits: Limits, finish: bool = False
) -> tuple[Ints, Floats]:
    """The same for problems that lie end to end, from each of `starts` to the next.

    Returns each one's steps, and the middle of the range that its first group's b may take. `finish` allows
    Newton steps. They double the wait for the compiler, so a lone problem leaves them to `active_set.py`.
    """
    longest = int((starts[1:] - starts[:-1]).max())
    if isinstance(gram, TiledGram):
        side = tiles.sides(gram.formula, gram.points, rows, gram.points, rows)[0]
        source = tuple(gram.formula), side, gram.diagonal, tiles.panel_space(side, longest)
    else:
        assert isinstance(gram, MatrixGram)
        side = as_rows(gram.matrix, gram.matrix.dtype.type), rows, _NO_NORMS
        source = tuple(tiles.INNER_PRODUCT), side, gram.diagonal, np.empty(0, gram.matrix.dtype)
    values = side[0][0]
    padded = longest + -longest % lanes(values)
    lines = scratch((FIRST_ROW + longest) * padded, values.dtype, zeroed=False).reshape(-1, padded)
    places, numbers = np.empty((4, padded), np.int64), np.empty((5, padded))
    R = factor_space(padded) if finish else None
    steps, flatness = np.empty(len(starts) - 1, np.int64), 4 * float(np.finfo(values.dtype).eps)
    b = np.empty(len(steps))
    _smo(source, table, starts, n_sums, flatness, *limits, lines, places, numbers, R, steps, b)
    return steps, b


@compiled_in_place
def _smo(
    source: tuple,
    table: Floats,
    starts: Ints,
    n_sums: int,
    flatness: float,
    enough: float,
    ideal: float,
    cheap_steps: int,
    max_steps: int,
    lines: Floats,
    places: Ints,
    numbers: Floats,
    R: Floats | None,
    steps_taken: Ints,
    b: Floats,
) -> None:
    """`source` is (formula, side, diagonal, panels), and without panels its points are the rows of K themselves.

    Each of `lines` has an entry for each position. `order` names the variable at a position, and `slots` the line
    that holds its kernel row. Only the first `span` positions are worked on; the others' slopes are for β = `before`.
    """
    _, side, diagonal, panels = source
    order, slots, spare = places[0], places[1], places[2:]
    before, ends, sides = numbers[0], numbers[1], numbers[2:]
    n_groups = 2 if n_sums == 2 else 1
    for problem in range(len(starts) - 1):
        first, size = starts[problem], starts[problem + 1] - starts[problem]
        padded = size + -size % lanes(lines)
        _lay_out(table, first, size, padded, side[1], diagonal, lines, order, slots)
        if n_sums == 0:
            lines[DIAGONAL, 0] = 0.0
        if len(panels):
            pack(side, first, size, panels)

        span, filled, steps, allowed = padded, FIRST_ROW, 0, max_steps
        milestone = np.inf  # so that the violation is only measured
        while True:
            began, n_changes, risen, fallen, step = steps, 0, DIAGONAL, DIAGONAL, 0.0
            limit = min(allowed, steps + _LONGEST_STAGE * span)
            while True:
                up, group, violation = advance(lines, span, n_groups, risen, fallen, step, ends)
                if steps >= limit or not violation > milestone:
                    break
                down, flattest = up, flatness * lines[DIAGONAL, up] + _NOT_ZERO
                for is_partner in range(2):  # a loop, so that `_fetch` is compiled once
                    if is_partner:
                        down = partner(lines, span, group, slots[up], up, flattest)
                    if down < size and slots[down] == 0:
                        _fetch(source, order, down, size, padded, n_sums == 0, lines[filled])
                        lines[filled, down] = lines[DIAGONAL, down]
                        slots[down], filled = filled, filled + 1
                slope = lines[SLOPE, up] - lines[SLOPE, down] + lines[CAN_FALL + group, down]
                if not slope > 0:  # rounding bars the way
                    allowed = steps
                    break
                risen, fallen = slots[up], slots[down]
                bend = lines[DIAGONAL, up] + lines[DIAGONAL, down] - 2.0 * lines[risen, down]
                step = move_pair(table, order[up], order[down], slope / max(bend, flattest))
                n_changes += mark_bounds(table, order[up], lines, up) + mark_bounds(table, order[down], lines, down)
                steps += 1

            goal, milestone = ideal if steps < cheap_steps else enough, np.inf
            finished = steps >= allowed or not violation > goal
            n_kept = 0 if finished else _list_kept(table, order, lines, min(span, size), ends, violation, spare[0])
            shrinks = n_kept + -n_kept % lanes(lines) <= _WORTH_SHRINKING * span
            if R is not None:
                is_settled = not finished and steps > began and _SETTLED * n_changes <= steps - began
                smo_cost = (steps - began) * step_cost(span) * np.log(goal / violation) / _LOG_MILESTONE
                if is_settled and n_kept <= len(R) and smo_cost > face_cost(n_kept, n_changes):
                    counts = min(span, size), span, n_groups, allowed - steps
                    steps += newton_steps(table, lines, places, (R, sides), counts, flatness)
                    continue
            if shrinks and span < padded:  # those at the back catch up, and are judged again
                for k in range(span):
                    if table[BETA, order[k]] != before[k]:
                        add_line(lines, slots[k], before[k] - table[BETA, order[k]], SLOPE, span, padded)
                span = padded
            elif finished:
                break
            else:
                if shrinks:
                    span = n_kept + -n_kept % lanes(lines)
                    _swap_to_front(spare, n_kept, span, order, slots, lines, filled, panels, side[0][3])
                    for k in range(span):
                        before[k] = table[BETA, order[k]]
                milestone = max(_MILESTONE * violation, goal)

        steps_taken[problem], b[problem] = steps, (ends[0] + ends[1]) / 2
        for k in range(size):
            table[GRADIENT, order[k]] = lines[SLOPE, k]
            if len(panels):
                wipe(side, order[k], 1, panels[lane_start(panels, side[0][3], k) :])


@inlined
def _lay_out(
    table: Floats,
    first: int,
    size: int,
    padded: int,
    rows: Ints,
    diagonal: Floats,
    lines: Floats,
    order: Ints,
    slots: Ints,
) -> None:
    for k in range(padded):
        order[k], slots[k] = first + k, 0
        lines[SLOPE, k], lines[DIAGONAL, k] = 0.0, 1.0
        lines[CAN_RISE, k] = lines[CAN_RISE + 1, k] = lines[CAN_FALL, k] = lines[CAN_FALL + 1, k] = BARRED
        if k < size:
            lines[SLOPE, k] = table[GRADIENT, first + k]
            lines[DIAGONAL, k] = diagonal[rows[first + k]] + table[RIDGE, first + k]
            mark_bounds(table, first + k, lines, k)


@inlined
def _fetch(source: tuple, order: Ints, k: int, size: int, padded: int, has_origin: bool, out: Floats) -> None:
    """The kernel row of the variable at position k. A point at the origin is always at position 0."""
    formula, side, _, panels = source
    (values, _, _, width), rows, _ = side
    if len(panels):
        kernel_row(formula, side, order[k], panels, out, padded)
    else:
        start = rows[order[k]] * width
        for j in range(size):
            out[j] = values[np.uint64(start + rows[np.uint64(order[j])])]
    for j in range(0 if has_origin and k == 0 else size, padded):
        out[j] = 0.0
    if has_origin:
        out[0] = 0.0


@inlined
def _list_kept(
    table: Floats, order: Ints, lines: Floats, count: int, ends: Floats, violation: float, kept: Ints
) -> int:
    """The positions of the variables that are free, or whose slope is near enough to those that could pair with it."""
    n_kept, caution = 0, _CAUTION * violation
    for k in range(count):
        group = np.int64(table[GROUP, order[k]])
        may_rise = lines[SLOPE, k] + lines[CAN_RISE + group, k] >= ends[2 * group + 1] - caution
        may_fall = lines[SLOPE, k] - lines[CAN_FALL + group, k] <= ends[2 * group] + caution
        kept[n_kept] = k
        n_kept += may_rise | may_fall
    return n_kept


@inlined
def _swap_to_front(
    spare: Ints,
    n_kept: int,
    span: int,
    order: Ints,
    slots: Ints,
    lines: Floats,
    n_lines: int,
    panels: Floats,
    n_features: int,
) -> None:
    """Bring the positions that spare[0] lists within the span, each in exchange for one that is not listed."""
    kept, vacant, n_inside, n_swaps = spare[0], spare[1], 0, 0
    for k in range(span):
        if n_inside < n_kept and kept[n_inside] == k:
            n_inside += 1
        else:
            vacant[n_swaps], n_swaps = k, n_swaps + 1
    n_swaps = n_kept - n_inside
    for swap in range(n_swaps):
        a, b = vacant[swap], kept[n_inside + swap]
        order[a], order[b], slots[a], slots[b] = order[b], order[a], slots[b], slots[a]
        at, to = lane_start(panels, n_features, a), lane_start(panels, n_features, b)
        for feature in range(n_features + 1 if len(panels) else 0):
            offset = np.uint64(feature * lanes(panels))
            panels[at + offset], panels[to + offset] = panels[to + offset], panels[at + offset]
    for line in range(n_lines):
        for swap in range(n_swaps):
            near, far = np.uint64(vacant[swap]), np.uint64(kept[n_inside + swap])
            lines[line, near], lines[line, far] = lines[line, far], lines[line, near]
