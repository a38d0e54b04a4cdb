"""Kernel values, computed tile by tile in the processor's cache and summed or stored at once.

Some points of one side are laid across the lanes of a vector (the panel), and the other side streams past them.
Training, the certificate and prediction all use these routines. They work in the precision of the points.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from optml.core.arrays import Floats, Ints, Matrix
from optml.core.compiled import compiled_in_place, inlined
from optml.core.simd import ABREAST, WIDTH, Vector, exp2, filled, lanes, load, scratch, store
from optml.core.threads import in_spans
from optml.kernels.points import Points, Rows, as_rows, row_span

# (points, index, norms): one side of a product. It has squared norms only where distances are to come from them.
Side: TypeAlias = tuple[Rows, Ints, Floats]

_DEPTH = 32  # streamed points in a tile
_PACKED_AT_ONCE = 64  # features of one dense panel, which then stay in the nearest cache while its lanes are filled
_LOG2_E = math.log2(math.e)
_NO_NORMS = np.empty(0)
_FEW_FEATURES = 8  # below this, differences cost no more than norms
_NEAR_ORIGIN = 4  # gamma·‖x‖² up to which distances from norms lose less than a digit
_CACHED_COLUMNS = 4000  # a wider panel leaves the processor's cache


class KernelFormula(NamedTuple):
    """exp(−gamma ‖x − z‖²) if degree is negative, else (gamma x·z + coef0)^degree."""

    gamma: float
    coef0: float
    degree: int


INNER_PRODUCT = KernelFormula(1.0, 0.0, 1)


def entry_cost(points: Points) -> float:
    """Rough nanoseconds for one kernel value, with these points streamed."""
    per_feature = 0.02 if points.dense else 0.04 if points.width < _CACHED_COLUMNS else 0.15
    return (0.3 + points.entries_per_row * per_feature) * 32 / lanes(points.raw[0])


def uses_norms(formula: KernelFormula, points: Points) -> bool:
    """Whether distances to these points come from ‖x‖² + ‖z‖² − 2 x·z, which is half the work of differences.

    It cancels far from the origin, so dense points take it only where that costs less than a digit.
    """
    if formula.degree >= 0:
        return False
    if not points.dense:
        return True
    return not points.finest and points.width >= _FEW_FEATURES and formula.gamma * points.reach <= _NEAR_ORIGIN


def sides(formula: KernelFormula, across: Points, own: Ints, streamed: Points, index: Ints) -> tuple[Side, Side]:
    """across[own] as the panels' side and streamed[index] as the other, without the columns that add nothing."""
    norms = (across.squared_norms, streamed.squared_norms) if uses_norms(formula, streamed) else (_NO_NORMS, _NO_NORMS)
    if streamed.narrowed is not None:
        used, narrow = streamed.narrowed
        across, streamed = narrow if across is streamed else Points(used.of(across.matrix)), narrow
    return (across.raw, own, norms[0]), (streamed.raw, index, norms[1])


def panel_space(side: Side, n_points: int) -> Floats:
    """Room for panels of this many points."""
    values, _, _, width = side[0]
    return scratch((n_points + -n_points % lanes(values)) * (width + 1), values.dtype)


def packed(side: Side) -> Floats:
    """All of a side's panels, to be used again and again."""
    panels = panel_space(side, len(side[1]))
    _pack_all(side, panels)
    return panels


def _workspace(side: Side, n_vectors: int) -> tuple[Floats, Floats]:
    """Room for one panel, and for a tile with this many more vectors."""
    values = side[0][0]
    return panel_space(side, 1), scratch(lanes(values) * (_DEPTH + n_vectors), values.dtype)


def kernel_product(
    formula: KernelFormula,
    left: Points,
    rows: Ints,
    right: Points,
    columns: Ints,
    coefficients: Matrix,
    panels: Floats | None = None,
    compensated: bool = False,
) -> Floats:
    """K(left[rows], right[columns]) @ coefficients, which may be a vector, a matrix or a CSR matrix.

    For a vector, `panels` may hold left[rows], packed, and `compensated` asks for Kahan's sum over the features too.
    """
    (points, _, norms), streamed = sides(formula, left, rows, right, columns)
    weights = as_rows(coefficients)
    values, _, starts, n_outputs = weights
    out = np.empty((len(rows), n_outputs))

    def span(start: int, stop: int) -> None:
        side = points, rows[start:stop], norms
        panel, tile = _workspace(side, n_outputs)
        if n_outputs > 1 or len(starts):
            _matrix_product(tuple(formula), side, streamed, weights, panel, tile, out[start:stop])
            return
        ends = np.array([[0, 0], [stop - start, len(columns)]])
        panel = panel if panels is None else panels[start * (points[3] + 1) :]
        how = panels is not None, compensated or None  # numba compiles no code for a branch that None rules out
        _product(tuple(formula), side, streamed, values, ends, *how, panel, tile, out[start:stop, 0])

    in_spans(span, len(rows), len(columns) * entry_cost(right), lanes(points[0]))
    return out if coefficients.ndim == 2 else out[:, 0]


def kernel_products(
    formula: KernelFormula, points: Points, rows: Ints, columns: Ints, beta: Floats, ends: Ints
) -> Floats:
    """Many products K[rows, columns] @ beta, end to end. Each line of `ends` has the row and the column at which one
    ends and the next begins."""
    side, streamed = sides(formula, points, rows, points, columns)
    out, coefficients = np.empty(len(rows)), as_rows(beta)[0]

    def span(start: int, stop: int) -> None:
        own_ends = ends[start : stop + 1]
        _product(tuple(formula), side, streamed, coefficients, own_ends, False, None, *_workspace(side, 0), out)

    count = len(ends) - 1
    in_spans(span, count, len(rows) / count * len(columns) / count * entry_cost(points))
    return out


def kernel_block(
    formula: KernelFormula, left: Points, rows: Ints, right: Points, columns: Ints, out: Floats | None = None
) -> Floats:
    """K(left[rows], right[columns]), written into `out` if that is given."""
    (points, _, norms), streamed = sides(formula, right, columns, left, rows)
    out = np.empty((len(rows), len(columns)), points[0].dtype) if out is None else out

    def span(start: int, stop: int) -> None:
        side = points, columns[start:stop], norms
        _block(tuple(formula), side, streamed, *_workspace(side, 0), out, start)

    in_spans(span, len(columns), len(rows) * entry_cost(left), lanes(points[0]))
    return out


@compiled_in_place
def _product(
    formula: tuple,
    side: Side,
    streamed: Side,
    coefficients: Floats,
    ends: Ints,
    is_packed: bool,
    compensated: bool | None,
    panels: Floats,
    tile: Floats,
    out: Floats,
) -> None:
    width = lanes(tile)
    run = 1 if width == WIDTH else _DEPTH  # terms summed plainly; float32's own errors dwarf what that loses
    for part in range(len(ends) - 1):
        row_end, column_end = ends[part + 1, 0], ends[part + 1, 1]
        for first in range(ends[part, 0], row_end, width):
            count = min(width, row_end - first)
            at = first * (side[0][3] + 1) if is_packed else 0
            if not is_packed:
                pack(side, first, count, panels)
            total = lost = filled(tile, 0.0)
            for start in range(ends[part, 1], column_end, _DEPTH):
                depth = min(_DEPTH, column_end - start)
                if compensated is None:
                    _fill_tile(formula, streamed, start, depth, panels, at, tile)
                else:
                    _fill_tile_compensated(formula, streamed, start, depth, panels, at, tile)
                for j in range(0, depth, run):  # Kahan's sum: large multipliers of both signs nearly cancel
                    term = coefficients[np.uint64(start + j)] * load(tile, j * width) - lost
                    for k in range(j + 1, min(j + run, depth)):
                        term = term + coefficients[np.uint64(start + k)] * load(tile, k * width)
                    grown = total + term
                    total, lost = grown, (grown - total) - term
            store(tile, 0, total)
            for lane in range(count):
                out[first + lane] = tile[lane]
            if not is_packed:
                wipe(side, first, count, panels)


@compiled_in_place
def _matrix_product(
    formula: tuple, side: Side, streamed: Side, weights: Rows, panel: Floats, tile: Floats, out: Floats
) -> None:
    values, outputs, starts, n_outputs = weights
    n_rows, n_columns, width = len(side[1]), len(streamed[1]), lanes(tile)
    sums = width * _DEPTH  # where a vector for each output follows the tile
    for first in range(0, n_rows, width):
        count = min(width, n_rows - first)
        pack(side, first, count, panel)
        for output in range(n_outputs):
            store(tile, sums + output * width, filled(tile, 0.0))
        for start in range(0, n_columns, _DEPTH):
            depth = min(_DEPTH, n_columns - start)
            _fill_tile(formula, streamed, start, depth, panel, 0, tile)
            for j in range(depth):
                begin, end = row_span(weights, start + j)
                kernel = load(tile, j * width)
                for k in range(begin, end):
                    at = sums + width * (np.int64(outputs[k]) if len(starts) else np.int64(k - begin))
                    store(tile, at, load(tile, at) + values[k] * kernel)
        for lane in range(count):
            for output in range(n_outputs):
                out[first + lane, output] = tile[sums + output * width + lane]
        wipe(side, first, count, panel)


@compiled_in_place
def _block(formula: tuple, side: Side, streamed: Side, panel: Floats, tile: Floats, out: Floats, skip: int) -> None:
    n_rows, n_columns, width = len(streamed[1]), len(side[1]), lanes(tile)
    for first in range(0, n_columns, width):
        count = min(width, n_columns - first)
        pack(side, first, count, panel)
        for start in range(0, n_rows, _DEPTH):
            depth = min(_DEPTH, n_rows - start)
            _fill_tile(formula, streamed, start, depth, panel, 0, tile)
            for j in range(depth):
                if count == width:
                    store(out, (start + j) * out.shape[1] + skip + first, load(tile, j * width))
                else:
                    for lane in range(count):
                        out[start + j, skip + first + lane] = tile[j * width + lane]
        wipe(side, first, count, panel)


@compiled_in_place
def _pack_all(side: Side, panels: Floats) -> None:
    pack(side, 0, len(side[1]), panels)


@inlined
def lane_start(panels: Floats, n_features: int, position: int) -> np.uint64:
    """Where the first feature of the point at this position lies. Its others follow, a vector apart."""
    lane = position & (lanes(panels) - 1)
    return np.uint64((position - lane) * (n_features + 1) + lane)


@inlined
def pack(side: Side, first: int, count: int, panels: Floats) -> None:
    """Lay `count` points across the lanes of empty panels, feature by feature, followed by their squared norms."""
    points, index, norms = side
    values, columns, starts, n_features = points
    width = np.uint64(lanes(panels))
    stretch = np.uint64(n_features + 1 if len(starts) or count > lanes(panels) else _PACKED_AT_ONCE)
    for skipped in range(np.uint64(0), np.uint64(n_features + 1), stretch):
        for position in range(count):
            row, at = index[first + position], lane_start(panels, n_features, position)
            start, stop = row_span(points, row)
            for k in range(start + skipped, min(start + skipped + stretch, stop)):
                panels[at + width * (np.uint64(columns[k]) if len(starts) else k - start)] = values[k]
            if len(norms):
                panels[at + width * np.uint64(n_features)] = norms[row]


@inlined
def wipe(side: Side, first: int, count: int, panels: Floats) -> None:
    """Empty the panels again. Dense points need no wiping, since the next ones overwrite them whole."""
    points, index, _ = side
    _, columns, starts, n_features = points
    for position in range(count if len(starts) else 0):
        at = lane_start(panels, n_features, position)
        start, stop = row_span(points, index[first + position])
        for k in range(start, stop):
            panels[at + np.uint64(lanes(panels)) * columns[k]] = 0.0


@inlined
def kernel_row(formula: tuple, side: Side, position: int, panels: Floats, out: Floats, length: int) -> None:
    """One point's kernel values with `length` packed points, for a solver that asks for rows as it needs them."""
    for first in range(0, length, lanes(out)):
        store(out, first, _one_point(formula, side, position, panels, first * (side[0][3] + 1)))
    _apply(formula, out, length)


@inlined
def _fill_tile(formula: tuple, streamed: Side, start: int, depth: int, panels: Floats, at: int, tile: Floats) -> None:
    """Kernel values between the panel that begins at `at` and `depth` streamed points."""
    if len(streamed[0][2]):
        for j in range(depth):
            store(tile, j * lanes(tile), _one_point(formula, streamed, start + j, panels, at))
    else:
        for j in range(0, depth, ABREAST):
            _dense_abreast(formula, streamed, start + j, panels, at, tile, j * lanes(tile))
    _apply(formula, tile, depth * lanes(tile))


@inlined
def _fill_tile_compensated(
    formula: tuple, streamed: Side, start: int, depth: int, panels: Floats, at: int, tile: Floats
) -> None:
    """The same with Kahan's sum over the features, whose error does not grow with their number."""
    points, index, _ = streamed
    values, columns, starts, _ = points
    for j in range(depth):
        begin, end = row_span(points, index[start + j])
        total = lost = filled(tile, 0.0)
        for k in range(begin, end):
            across = load(panels, at + lanes(tile) * (np.int64(columns[k]) if len(starts) else np.int64(k - begin)))
            gap = across - values[k]
            term = (gap * gap if formula[2] < 0 else across * values[k]) - lost
            grown = total + term
            total, lost = grown, (grown - total) - term
        store(tile, j * lanes(tile), total)
    _apply(formula, tile, depth * lanes(tile))


@inlined
def _apply(formula: tuple, values: Floats, length: int) -> None:
    """Turn squared distances or inner products into kernel values."""
    gamma, coef0, degree = formula
    for at in range(0, length, lanes(values)):
        if degree < 0:
            value = exp2((-gamma * _LOG2_E) * load(values, at))
        else:
            base, value = gamma * load(values, at) + coef0, filled(values, 1.0)
            for _ in range(degree):
                value = value * base
        store(values, at, value)


@inlined
def _distances(products: Vector, panel_norms: Vector, norm: float) -> Vector:
    return panel_norms + norm - 2.0 * products


@inlined
def _one_point(formula: tuple, streamed: Side, position: int, panels: Floats, at: int) -> Vector:
    """Squared distances or inner products of the panel that begins at `at` with one point."""
    points, index, norms = streamed
    values, columns, starts, n_features = points
    row, width, total = index[np.uint64(position)], lanes(panels), filled(panels, 0.0)
    start, stop = row_span(points, row)
    if len(starts):
        for k in range(start, stop):
            total = total + values[k] * load(panels, at + np.int64(columns[k]) * width)
    else:
        by_differences = formula[2] < 0 and len(norms) == 0
        for k in range(start, stop):
            across = load(panels, at + np.int64(k - start) * width)
            gap = across - values[k]
            total = total + gap * gap if by_differences else total + across * values[k]
    if len(norms):
        return _distances(total, load(panels, at + n_features * width), norms[np.uint64(row)])
    return total


@inlined
def _dense_abreast(formula: tuple, streamed: Side, first: int, panels: Floats, at: int, tile: Floats, to: int) -> None:
    """As `_one_point`, for ABREAST points whose sums stay in registers. The compiler drops sums that are not stored."""
    (values, _, _, n_features), index, norms = streamed
    last, width, length = len(index) - 1, lanes(panels), np.uint64(n_features)
    row0, row1 = np.uint64(index[first]), np.uint64(index[min(first + 1, last)])
    row2, row3 = np.uint64(index[min(first + 2, last)]), np.uint64(index[min(first + 3, last)])
    sum0 = sum1 = sum2 = sum3 = filled(panels, 0.0)
    if formula[2] < 0 and len(norms) == 0:
        for k in range(length):
            across = load(panels, at + np.int64(k) * width)
            gap0, gap1 = across - values[row0 * length + k], across - values[row1 * length + k]
            sum0, sum1 = sum0 + gap0 * gap0, sum1 + gap1 * gap1
            gap2, gap3 = across - values[row2 * length + k], across - values[row3 * length + k]
            sum2, sum3 = sum2 + gap2 * gap2, sum3 + gap3 * gap3
    else:
        for k in range(length):
            across = load(panels, at + np.int64(k) * width)
            sum0, sum1 = sum0 + across * values[row0 * length + k], sum1 + across * values[row1 * length + k]
            sum2, sum3 = sum2 + across * values[row2 * length + k], sum3 + across * values[row3 * length + k]
    if len(norms):
        across = load(panels, at + n_features * width)
        sum0, sum1 = _distances(sum0, across, norms[row0]), _distances(sum1, across, norms[row1])
        sum2, sum3 = _distances(sum2, across, norms[row2]), _distances(sum3, across, norms[row3])
    store(tile, to, sum0)
    store(tile, to + width, sum1)
    if ABREAST == 4:
        store(tile, to + 2 * width, sum2)
        store(tile, to + 3 * width, sum3)
