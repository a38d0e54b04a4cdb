"""Sequential minimal optimisation on one working set, with second-order choice of the pair (Fan, Chen, Lin 2005)."""

from typing import NamedTuple

import numpy as np

from optml.core.arrays import Floats, Ints
from optml.core.compiled import compiled, inlined
from optml.core.simd import SPARE, WIDTH, aligned, largest, load, maximum, splat, store, tag_of, tagged
from optml.kernels.grams import Gram, TiledGram
from optml.kernels.points import Points
from optml.kernels.tiles import INNER_PRODUCT, as_streamed, kernel_row, pack_all

_BARRED = -1e300  # added to the gradient of a variable that cannot move that way
_PACKED_ENTRIES = 2**18  # rows are made on demand while the working set's features fit the processor's cache
_NOTHING_GIVEN, _NO_POINTS = np.empty((0, 0)), Points(np.empty((0, 0)))


class Limits(NamedTuple):
    """SMO stops at a violation of `enough`, though for the first `cheap_steps` it goes on towards `ideal`."""

    enough: float
    ideal: float
    cheap_steps: int
    max_steps: int


def makes_rows_on_demand(gram: Gram, size: int) -> bool:
    return isinstance(gram, TiledGram) and size * gram.points.width <= _PACKED_ENTRIES


def smo(gram: Gram, rows: Ints, chosen: Ints, variables: tuple, limits: Limits) -> tuple[Floats, Floats, int]:
    """Improve the chosen variables, whose data rows are `rows`.

    `variables` is (gradient, β, lo, hi, ridge, groups). Returns their new values and gradients, and the steps taken.
    """
    if isinstance(gram, TiledGram) and makes_rows_on_demand(gram, len(rows)):
        source = tuple(gram.formula), as_streamed(gram.formula, gram.points, rows), _NOTHING_GIVEN, gram.diagonal[rows]
    else:
        K = gram.block(rows, rows)
        source = tuple(INNER_PRODUCT), as_streamed(INNER_PRODUCT, _NO_POINTS, rows), K, K.diagonal().copy()
    return _smo(*source, chosen, *variables, *limits)


@compiled
def _smo(
    formula: tuple,
    streamed: tuple,
    given: Floats,
    given_diagonal: Floats,
    chosen: Ints,
    gradient: Floats,
    beta: Floats,
    lo: Floats,
    hi: Floats,
    ridge: Floats,
    groups: Ints,
    enough: float,
    ideal: float,
    cheap_steps: int,
    max_steps: int,
) -> tuple[Floats, Floats, int]:
    size, levels, n_groups = len(chosen), np.zeros(2), 1
    for i in chosen:
        levels[groups[i]], n_groups = gradient[i], max(n_groups, groups[i] + 1)
    padded = size + -size % WIDTH
    work = aligned(np.zeros(SPARE + 6 * padded))
    g, diagonal, barriers = work[:padded], work[padded:], work[2 * padded : 6 * padded].reshape(2, 2, padded)
    K, starts, values = aligned(np.empty(SPARE + size * padded)), np.empty(size, np.int64), np.empty(size)
    panels = pack_all(streamed, 0 if len(given) else padded // WIDTH)
    for k in range(4 * padded):
        work[2 * padded + k] = _BARRED
    for k, i in enumerate(chosen):
        values[k], g[k], starts[k] = beta[i], gradient[i] - levels[groups[i]], -1
        diagonal[k] = given_diagonal[k] + ridge[i]
        barriers[groups[i], 0, k] = 0.0 if beta[i] < hi[i] else _BARRED
        barriers[groups[i], 1, k] = 0.0 if beta[i] > lo[i] else _BARRED

    source, filled, steps = (formula, streamed, given, panels, diagonal), 0, 0
    up, group, violation = _advance(g, barriers, n_groups, diagonal, diagonal, 0.0)
    while steps < max_steps and violation > (ideal if steps < cheap_steps else enough):
        filled = _fetch(source, up, K, starts, filled, padded)
        flattest = 1e-15 * diagonal[up] + 1e-150
        down = _partner(g, barriers[group, 1], diagonal, K[starts[up] :], up, flattest)
        if not (barriers[group, 1, down] == 0 and g[up] > g[down]):
            break
        filled = _fetch(source, down, K, starts, filled, padded)

        i, j = chosen[up], chosen[down]
        room_up, room_down = hi[i] - values[up], values[down] - lo[j]
        curvature = max(diagonal[up] + diagonal[down] - 2 * K[starts[up] + down], flattest)
        step = min((g[up] - g[down]) / curvature, room_up, room_down)
        values[up] = hi[i] if step == room_up else min(values[up] + step, hi[i])
        values[down] = lo[j] if step == room_down else max(values[down] - step, lo[j])
        barriers[group, 0, up], barriers[group, 1, up] = 0.0 if values[up] < hi[i] else _BARRED, 0.0
        barriers[group, 0, down], barriers[group, 1, down] = 0.0, 0.0 if values[down] > lo[j] else _BARRED
        up, group, violation = _advance(g, barriers, n_groups, K[starts[up] :], K[starts[down] :], step)
        steps += 1
    for k, i in enumerate(chosen):
        g[k] += levels[groups[i]]
    return values, g[:size], steps


@inlined
def _advance(
    g: Floats, barriers: Floats, n_groups: int, risen: Floats, fallen: Floats, step: float
) -> tuple[int, int, float]:
    """Apply a step. Returns the next variable to rise, its group, and that group's violation."""
    best, worst_group, worst = 0, 0, -np.inf
    for group in range(n_groups):
        up, lowest = _update(g, barriers[group, 0], barriers[group, 1], risen, fallen, 0.0 if group else step)
        violation = g[up] + barriers[group, 0, up] - lowest
        if violation > worst:
            best, worst_group, worst = up, group, violation
    return best, worst_group, worst


@inlined
def _fetch(source: tuple, k: int, K: Floats, starts: Ints, filled: int, padded: int) -> int:
    """Make sure that row k is in K, where rows lie in the order in which they were first needed."""
    if starts[k] >= 0:
        return filled
    formula, streamed, given, panels, diagonal = source
    row = K[filled : filled + padded]
    if len(given):
        for j in range(padded):
            row[j] = given[k, j] if j < len(given) else 0.0
    else:
        kernel_row(formula, streamed, k, panels, row)
    row[k], starts[k] = diagonal[k], filled
    return filled + padded


@inlined
def _update(
    g: Floats, can_rise: Floats, can_fall: Floats, risen: Floats, fallen: Floats, step: float
) -> tuple[int, float]:
    """Apply a step. Returns the variable with the largest gradient that can rise, and the smallest that can fall."""
    top, bottom = splat(2 * _BARRED), splat(2 * _BARRED)
    for k in range(0, len(g), WIDTH):
        moved = load(g, k) - splat(step) * (load(risen, k) - load(fallen, k))
        store(g, k, moved)
        top = maximum(tagged(moved + load(can_rise, k), k), top)
        bottom = maximum(load(can_fall, k) - moved, bottom)
    return tag_of(largest(top)), -largest(bottom)


@inlined
def _partner(g: Floats, can_fall: Floats, diagonal: Floats, row: Floats, up: int, flattest: float) -> int:
    """The variable whose fall, with the rise of `up`, gains the most."""
    best = splat(0.0)
    for k in range(0, len(g), WIDTH):
        slope = maximum(splat(g[up]) - load(g, k) + load(can_fall, k), splat(0.0))
        bend = splat(diagonal[up]) + load(diagonal, k) - splat(2.0) * load(row, k)
        gain = slope * slope / maximum(bend, splat(flattest))
        best = maximum(tagged(gain + splat(1e-200), k), best)  # a tagged 0 would be a slow subnormal
    return tag_of(largest(best))
