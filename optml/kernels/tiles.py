"""Kernel values, computed tile by tile in the processor's cache and summed or stored at once.

WIDTH points of one side are laid across the lanes of a vector (the panel), and the other side streams past them.
Training, the certificate and prediction all use these routines.
"""

import math
from typing import NamedTuple

import numpy as np

from optml.core.arrays import Floats, Ints, Matrix
from optml.core.compiled import compiled, compiled_in_place, inlined
from optml.core.simd import ABREAST, SPARE, WIDTH, aligned, exp2, load, splat, store
from optml.core.threads import in_spans
from optml.kernels.points import Points, Rows, as_rows, row_span

_DEPTH = 32  # streamed points in a tile
_LOG2_E = math.log2(math.e)


class Formula(NamedTuple):
    """exp(−gamma ‖x − z‖²) if degree is negative, else (gamma x·z + coef0)^degree."""

    gamma: float
    coef0: float
    degree: int


INNER_PRODUCT = Formula(1.0, 0.0, 1)


def entry_cost(points: Points) -> float:
    """Rough nanoseconds for one kernel value, with these points streamed."""
    per_feature = 0.02 if points.dense else 0.04 if points.width < 4000 else 0.15
    return (0.3 + points.entries_per_row * per_feature) * 32 / WIDTH


def kernel_product(
    formula: Formula, left: Points, rows: Ints, right: Points, columns: Ints, coefficients: Matrix
) -> Floats:
    """K(left[rows], right[columns]) @ coefficients, which may be a vector, a matrix or a CSR matrix."""
    weights, streamed = as_rows(coefficients), as_streamed(formula, right, columns)
    out = np.empty((len(rows), weights[3]))

    def span(start: int, stop: int) -> None:
        space = np.zeros(SPARE + WIDTH * (left.width + 1 + _DEPTH + weights[3]))
        _product(tuple(formula), left.raw, rows[start:stop], streamed, weights, space, out[start:stop])

    in_spans(span, len(rows), len(columns) * entry_cost(right), WIDTH)
    return out if coefficients.ndim == 2 else out[:, 0]


def kernel_block(
    formula: Formula, left: Points, rows: Ints, right: Points, columns: Ints, out: Floats | None = None
) -> Floats:
    """K(left[rows], right[columns]), written into `out` if that is given."""
    streamed = as_streamed(formula, left, rows)
    out = np.empty((len(rows), len(columns))) if out is None else out

    def span(start: int, stop: int) -> None:
        space = np.zeros(SPARE + WIDTH * (left.width + 1 + _DEPTH))
        _block(tuple(formula), right.raw, columns[start:stop], streamed, space, out, start)

    in_spans(span, len(columns), len(rows) * entry_cost(left), WIDTH)
    return out


_NO_NORMS = np.empty(0)


def uses_norms(formula: Formula, points: Points) -> bool:
    """Whether distances to these points come from ‖x‖² + ‖z‖² − 2 x·z, which is half the work of differences.

    It cancels far from the origin, so dense points take it only where that costs less than a digit.
    """
    if formula.degree >= 0:
        return False
    return not points.dense or (not points.finest and points.width >= 8 and formula.gamma * points.reach <= 4)


def as_streamed(formula: Formula, points: Points, index: Ints) -> tuple[Rows, Ints, Floats]:
    """points[index] as the compiled routines take their streamed side."""
    return points.raw, index, points.squared_norms if uses_norms(formula, points) else _NO_NORMS


@compiled_in_place
def _product(
    formula: tuple, left: Rows, rows: Ints, streamed: tuple, weights: Rows, space: Floats, out: Floats
) -> None:
    values, outputs, starts, n_outputs = weights
    space, tile = aligned(space), WIDTH * (left[3] + 1)
    sums = tile + WIDTH * _DEPTH
    for first in range(0, len(rows), WIDTH):
        _pack(left, rows, first, space)
        total = lost = splat(0.0)
        for output in range(n_outputs):
            store(space, sums + output * WIDTH, total)
        for start in range(0, len(streamed[1]), _DEPTH):
            depth = _fill_tile(formula, streamed, start, space)
            if n_outputs == 1 and len(starts) == 0:
                for j in range(depth):  # Kahan's sum: large multipliers of both signs nearly cancel
                    term = splat(values[start + j]) * load(space, tile + j * WIDTH) - lost
                    grown = total + term
                    total, lost = grown, (grown - total) - term
                store(space, sums, total)
                continue
            for j in range(depth):
                begin, end = row_span(weights, start + j)
                kernel = load(space, tile + j * WIDTH)
                for k in range(begin, end):
                    at = sums + WIDTH * (np.int64(outputs[k]) if len(starts) else np.int64(k - begin))
                    store(space, at, load(space, at) + splat(values[k]) * kernel)
        for lane in range(min(WIDTH, len(rows) - first)):
            for output in range(n_outputs):
                out[first + lane, output] = space[sums + output * WIDTH + lane]


@compiled_in_place
def _block(formula: tuple, right: Rows, columns: Ints, streamed: tuple, space: Floats, out: Floats, skip: int) -> None:
    space, tile = aligned(space), WIDTH * (right[3] + 1)
    for first in range(0, len(columns), WIDTH):
        _pack(right, columns, first, space)
        lanes = min(WIDTH, len(columns) - first)
        for start in range(0, len(streamed[1]), _DEPTH):
            for j in range(_fill_tile(formula, streamed, start, space)):
                if lanes == WIDTH:
                    store(out, (start + j) * out.shape[1] + skip + first, load(space, tile + j * WIDTH))
                else:
                    for lane in range(lanes):
                        out[start + j, skip + first + lane] = space[tile + j * WIDTH + lane]


@compiled_in_place
def _pack(points: Rows, index: Ints, first: int, space: Floats) -> None:
    """Lay the points index[first:] across the lanes, feature by feature, followed by their squared norms."""
    values, columns, starts, width = points
    for lane in range(min(WIDTH, len(index) - first)):
        if len(starts) and first:  # wipe the lane's previous point
            start, stop = row_span(points, index[first - WIDTH + lane])
            for k in range(start, stop):
                space[columns[k] * WIDTH + lane] = 0.0
        start, stop = row_span(points, index[first + lane])
        norm = 0.0
        for k in range(start, stop):
            column = np.uint64(columns[k]) if len(starts) else k - start
            space[column * np.uint64(WIDTH) + np.uint64(lane)] = values[k]
            norm += values[k] * values[k]
        space[width * WIDTH + lane] = norm


@compiled
def pack_all(streamed: tuple, n_panels: int) -> Floats:
    """The points as panels, one after another, for `kernel_row`."""
    points, index, _ = streamed
    stride = WIDTH * (points[3] + 1)
    panels = aligned(np.zeros(SPARE + n_panels * stride))
    for k in range(n_panels):
        _pack(points, index, k * WIDTH, panels[k * stride :])
    return panels


@compiled_in_place
def kernel_row(formula: tuple, streamed: tuple, position: int, panels: Floats, out: Floats) -> None:
    """One point's kernel values with all the packed points, for a solver that asks for rows as it needs them."""
    stride = WIDTH * (streamed[0][3] + 1)
    for k in range(len(out) // WIDTH):
        store(out, k * WIDTH, _one_point(streamed, position, _by_differences(formula, streamed), panels[k * stride :]))
    _apply(formula, out, 0, len(out))


@compiled_in_place
def _fill_tile(formula: tuple, streamed: tuple, start: int, space: Floats) -> int:
    """Kernel values between the panel and the next streamed points. Returns how many points that was."""
    points, index, _ = streamed
    tile, depth = WIDTH * (points[3] + 1), min(_DEPTH, len(index) - start)
    differences = _by_differences(formula, streamed)
    if len(points[2]):
        for j in range(depth):
            store(space, tile + j * WIDTH, _one_point(streamed, start + j, differences, space))
    else:
        for j in range(0, depth, ABREAST):
            _dense_abreast(streamed, start + j, differences, space, tile + j * WIDTH)
    _apply(formula, space, tile, tile + depth * WIDTH)
    return depth


@inlined
def _apply(formula: tuple, values: Floats, start: int, stop: int) -> None:
    """Turn squared distances or inner products into kernel values."""
    gamma, coef0, degree = formula
    for at in range(start, stop, WIDTH):
        if degree < 0:
            value = exp2(splat(-gamma * _LOG2_E) * load(values, at))
        else:
            base, value = splat(gamma) * load(values, at) + splat(coef0), splat(1.0)
            for _ in range(degree):
                value = value * base
        store(values, at, value)


@inlined
def _by_differences(formula: tuple, streamed: tuple) -> bool:
    return formula[2] < 0 and len(streamed[2]) == 0


@inlined
def _finished(streamed: tuple, position: int, total: Floats, panel: Floats) -> Floats:
    """Inner products become squared distances where the streamed side comes with its norms."""
    points, index, norms = streamed
    if len(norms):
        return load(panel, points[3] * WIDTH) + splat(norms[index[position]]) - splat(2.0) * total
    return total


@inlined
def _one_point(streamed: tuple, position: int, differences: bool, panel: Floats) -> Floats:
    """Squared distances or inner products of the panel with one point."""
    (values, columns, starts, _), index, _ = streamed
    start, stop = row_span(streamed[0], index[position])
    total = splat(0.0)
    if len(starts):
        for k in range(start, stop):
            total = total + splat(values[k]) * load(panel, columns[k] * WIDTH)
    else:
        for k in range(stop - start):
            lanes, value = load(panel, np.int64(k) * WIDTH), splat(values[start + k])
            total = total + (lanes - value) * (lanes - value) if differences else total + lanes * value
    return _finished(streamed, position, total, panel)


@inlined
def _dense_abreast(streamed: tuple, first: int, differences: bool, space: Floats, at: int) -> None:
    """As `_one_point`, for ABREAST points whose sums stay in registers. The compiler drops sums that are not stored."""
    (values, _, _, width), index, _ = streamed
    last = len(index) - 1
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    row0, row1 = np.uint64(index[first] * width), np.uint64(index[second] * width)
    row2, row3 = np.uint64(index[third] * width), np.uint64(index[fourth] * width)
    sum0 = sum1 = sum2 = sum3 = splat(0.0)
    if differences:
        for k in range(np.uint64(width)):
            lanes = load(space, np.int64(k) * WIDTH)
            gap0, gap1 = lanes - splat(values[row0 + k]), lanes - splat(values[row1 + k])
            sum0, sum1 = sum0 + gap0 * gap0, sum1 + gap1 * gap1
            gap2, gap3 = lanes - splat(values[row2 + k]), lanes - splat(values[row3 + k])
            sum2, sum3 = sum2 + gap2 * gap2, sum3 + gap3 * gap3
    else:
        for k in range(np.uint64(width)):
            lanes = load(space, np.int64(k) * WIDTH)
            sum0, sum1 = sum0 + lanes * splat(values[row0 + k]), sum1 + lanes * splat(values[row1 + k])
            sum2, sum3 = sum2 + lanes * splat(values[row2 + k]), sum3 + lanes * splat(values[row3 + k])
    store(space, at, _finished(streamed, first, sum0, space))
    store(space, at + WIDTH, _finished(streamed, second, sum1, space))
    if ABREAST == 4:
        store(space, at + 2 * WIDTH, _finished(streamed, third, sum2, space))
        store(space, at + 3 * WIDTH, _finished(streamed, fourth, sum3, space))
