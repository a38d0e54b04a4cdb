"""The passes over the rows that one round of Newton's method makes on its smoothed primal.

A row's multiplier is β = clip(z), where z = β⁰ + s·r moves with (w, b). `point` is (w, b), and `gradient` is
(w − Σβx, sums − Σβ). Both z and the gradient are updated in place, so their rounding shrinks with the steps.
"""

import numpy as np

from optml.core.arrays import Floats, Ints
from optml.core.compiled import compiled, compiled_in_place, inlined
from optml.kernels.points import Rows, add_row

# The rows of a round's table, which has a column for each variable in play.
Z, LO, HI, STEP, ANCHOR = range(5)

_GAP_WEIGHT = 1e-3  # the gap need only be within tol, where Newton's method aims at a far smaller error
_SUM_ROUNDING = 16  # times EPS·Σ|β|
_LINE_STEPS = 60  # enough for bisection alone to reach rounding
_FLAT = 1e-3  # of the first slope; a line search stops there
_LONGEST_LEAP = 1e3  # times the length so far; an estimate beyond that comes from an almost empty band


@compiled_in_place
def measure(
    p: Floats, values: Floats, b: Floats, groups: Ints, beta: Floats, lo: Floats, hi: Floats, ridge: Floats, r: Floats
) -> tuple[float, float, float, float]:
    """Update r. Returns the worst KKT violation, the root mean square change of r, Σ|β| and max|β|."""
    violation = moved = mass = largest = 0.0
    for i in range(len(p)):
        new = p[i] - values[i] - (b[groups[i]] if len(b) else 0.0) - ridge[i] * beta[i]
        moved += (new - r[i]) ** 2
        r[i] = new
        violation = max(violation, max(new if beta[i] < hi[i] else 0.0, -new if beta[i] > lo[i] else 0.0))
        mass, largest = mass + abs(beta[i]), max(largest, abs(beta[i]))
    return violation, np.sqrt(moved / len(p)), mass, largest


@compiled_in_place
def imbalance(gradient: Floats, w: Floats, magnitudes: Floats, mass: float, unit: float) -> float:
    """How far stationarity is from holding, in itself and as a share of the gap."""
    worst = squares = 0.0
    for k in range(len(gradient)):
        if gradient[k] != 0:
            worst = max(worst, abs(gradient[k]) / (abs(w[k]) + mass * magnitudes[k] if k < len(w) else mass))
            squares += gradient[k] ** 2 if k < len(w) else 0.0
    return max(worst, _GAP_WEIGHT * squares / (mass * unit) if squares else 0.0)


@compiled
def in_play(
    r: Floats, beta: Floats, lo: Floats, hi: Floats, ridge: Floats, shares: Floats, sigma: float, reach: float
) -> tuple[Ints, Floats]:
    """The variables that could leave their bound if r moved by `reach`, and their table."""
    chosen, count = np.empty(len(r) + 1, np.int64), 0
    for i in range(len(r)):
        chosen[count] = i
        count += (hi[i] > lo[i]) & ((beta[i] > lo[i]) | (r[i] > -reach)) & ((beta[i] < hi[i]) | (r[i] < reach))
    table = np.empty((5, count))
    for k in range(count):
        i = chosen[k]
        step = sigma * shares[i] / (1 + sigma * shares[i] * ridge[i])
        table[Z, k], table[STEP, k] = beta[i] + step * r[i], step
        table[LO, k], table[HI, k], table[ANCHOR, k] = lo[i], hi[i], beta[i]
    return chosen[:count], table


@inlined
def _clip(value: float, low: float, high: float) -> float:
    """Written with comparisons, which vectorise where min and max do not."""
    value = value if value > low else low
    return value if value < high else high


@inlined
def _clipped(table: Floats, k: int, z: float) -> float:
    return _clip(z, table[LO, k], table[HI, k])


@inlined
def _in_band(table: Floats, k: int, z: float) -> bool:
    return (table[LO, k] < z) & (z < table[HI, k])


@inlined
def _shift_gradient(points: Rows, row: int, group: int, change: float, gradient: Floats) -> None:
    if change != 0:
        add_row(points, row, -change, gradient)
        if len(gradient) > points[3]:
            gradient[points[3] + group] -= change


@inlined
def _drop_noise(gradient: Floats, width: int, n_band: int, sum_noise: float) -> None:
    """With an empty band the primal is flat in b, and rounding in Σβ must not push b to the next kink."""
    for k in range(width, len(gradient)):
        if n_band == 0 and abs(gradient[k]) <= _SUM_ROUNDING * sum_noise:
            gradient[k] = 0.0


@compiled_in_place
def enter(points: Rows, rows: Ints, groups: Ints, table: Floats, gradient: Floats, band: Ints, noise: float) -> int:
    """Bring the gradient from β⁰ to this round's β, and list the band."""
    n_band = 0
    for k in range(len(rows)):
        _shift_gradient(points, rows[k], groups[k], _clipped(table, k, table[Z, k]) - table[ANCHOR, k], gradient)
        band[n_band] = k
        n_band += _in_band(table, k, table[Z, k])
    _drop_noise(gradient, points[3], n_band, noise)
    return n_band


@compiled_in_place
def line_search(
    table: Floats, groups: Ints, change: Floats, direction: Floats, gradient: Floats, width: int
) -> tuple[float, float]:
    """Add db to `change`, and find where the piecewise linear slope along the direction is 0, and the decrease."""
    for k in range(len(change) if len(direction) > width else 0):
        change[k] += direction[width + groups[k]]
    first_slope = bend = 0.0
    for k in range(len(direction)):
        first_slope += gradient[k] * direction[k]
        bend += direction[k] ** 2 if k < width else 0.0
    if not first_slope < 0:
        return 0.0, 0.0
    length, below, above = 1.0, 0.0, np.inf
    for _ in range(_LINE_STEPS):
        rise, curvature = _along(table[Z], table[LO], table[HI], table[STEP], change, length)
        slope, curvature = first_slope + length * bend + rise, curvature + bend
        if abs(slope) <= -_FLAT * first_slope:
            break
        below, above = (length, above) if slope < 0 else (below, length)
        length -= slope / curvature
        if not below < length < min(above, _LONGEST_LEAP * (below + 1)):
            if above == np.inf:
                length = 10 * below
            elif below:
                length = 0.5 * (below + above)
            else:
                length = 0.1 * above
    return length, -first_slope * max(length, 1.0)


@compiled_in_place
def _along(z: Floats, lo: Floats, hi: Floats, s: Floats, change: Floats, length: float) -> tuple[float, float]:
    """The rows' part of the slope's rise over a step of this length, and of the curvature at its end."""
    rise = curvature = 0.0
    for k in range(len(z)):
        rate = s[k] * change[k]
        moved = z[k] - length * rate
        clipped = _clip(moved, lo[k], hi[k])
        rise += (_clip(z[k], lo[k], hi[k]) - clipped) * change[k]
        curvature += (clipped == moved) * rate * change[k]
    return rise, curvature


@compiled_in_place
def step(
    points: Rows,
    rows: Ints,
    groups: Ints,
    table: Floats,
    change: Floats,
    length: float,
    direction: Floats,
    point: Floats,
    gradient: Floats,
    band: Ints,
    switched: Ints,
    noise: float,
) -> tuple[int, int, int, float]:
    """Take the step. Returns the sizes of `band` and `switched`, the kinks crossed, and Σ (β − β⁰)²/s."""
    for k in range(len(point)):
        point[k] += length * direction[k]
        gradient[k] += length * direction[k] if k < points[3] else 0.0
    n_band, n_switched, n_crossed, travelled = 0, 0, 0, 0.0
    for k in range(len(rows)):
        old = table[Z, k]
        table[Z, k] = new = old - length * table[STEP, k] * change[k]
        beta, before = _clipped(table, k, new), _clipped(table, k, old)
        _shift_gradient(points, rows[k], groups[k], beta - before, gradient)
        travelled += (beta - table[ANCHOR, k]) ** 2 / table[STEP, k]
        inside, was_inside = _in_band(table, k, new), _in_band(table, k, old)
        n_crossed += (inside != was_inside) | ((beta != before) & (not inside))
        band[n_band], switched[n_switched] = k, k if inside else ~k
        n_band, n_switched = n_band + inside, n_switched + (inside != was_inside)
    _drop_noise(gradient, points[3], n_band, noise)
    return n_band, n_switched, n_crossed, travelled
