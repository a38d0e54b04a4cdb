"""Which variables to work on next, and which to set aside."""

from typing import NamedTuple

import numpy as np

from optml.core.arrays import Bools, Floats, Ints
from optml.core.compiled import compiled_in_place, compiled_search
from optml.solvers.native.variables import BETA, GRADIENT, GROUP, HI, LO, SIZE, P, Variables

_BISECTIONS = 14  # of the threshold that picks the worst violators; gradients closer than that count as tied
_LOOSE_FIT = 1.25  # times the number wanted; a threshold that lets so many through is good enough


class Survey(NamedTuple):
    """All that the driver needs to know between rounds."""

    top: Floats  # for each group, the largest gradient that may rise
    bottom: Floats  # and the smallest that may fall
    n_free: int
    n_idle: int  # variables that could join in no improving pair
    free_widths: float  # Σ (hi − lo) over the free variables
    largest_size: float  # of a support vector
    totals: Floats  # Σ|β|, Σ(β·size)², pᵀβ and βᵀKβ

    @property
    def violation(self) -> float:
        return max(0.0, *(self.top - self.bottom).tolist())


def survey(variables: Variables, n_sums: int) -> Survey:
    """With no sum, b is 0, which then counts as a gradient that may rise and fall."""
    ends, totals = np.zeros((2, max(n_sums, 1))), np.empty(4)
    if n_sums:
        ends[0], ends[1] = -np.inf, np.inf
    n_free, n_idle, free_widths, largest_size = _survey(variables.table, ends, totals)
    return Survey(ends[0], ends[1], n_free, n_idle, free_widths, largest_size, totals)


@compiled_search
def _survey(table: Floats, ends: Floats, totals: Floats) -> tuple[int, int, float, float]:
    count, n_free, n_idle = table.shape[1], 0, 0
    for group in range(ends.shape[1]):
        top, bottom = ends[0, group], ends[1, group]
        for i in range(count):
            own, gradient, beta = table[GROUP, i] == group, table[GRADIENT, i], table[BETA, i]
            rising = gradient if own & (beta < table[HI, i]) else -np.inf
            falling = gradient if own & (beta > table[LO, i]) else np.inf
            top, bottom = rising if rising > top else top, falling if falling < bottom else bottom
        ends[0, group], ends[1, group] = top, bottom
        for i in range(count):
            own, gradient, beta = table[GROUP, i] == group, table[GRADIENT, i], table[BETA, i]
            n_idle += own & (
                ((beta <= table[LO, i]) & (gradient < bottom)) | ((beta >= table[HI, i]) & (gradient > top))
            )
    free_widths = largest_size = mass = squares = linear = quadratic = 0.0
    for i in range(count):
        beta, lo, hi, size = table[BETA, i], table[LO, i], table[HI, i], table[SIZE, i]
        free = (lo < beta) & (beta < hi)
        n_free, free_widths = n_free + free, free_widths + (hi - lo if free else 0.0)
        size = size if beta != 0 else 0.0
        largest_size = size if size > largest_size else largest_size
        mass, squares = mass + abs(beta), squares + (beta * size) * (beta * size)
        linear, quadratic = linear + beta * table[P, i], quadratic + beta * (table[P, i] - table[GRADIENT, i])
    totals[0], totals[1], totals[2], totals[3] = mass, squares, linear, quadratic
    return n_free, n_idle, free_widths, largest_size


def idle(variables: Variables, found: Survey, caution: float) -> Bools:
    """Which variables sit at a bound, with a gradient that is beyond their group's top or bottom by `caution`."""
    groups = variables.groups if len(found.top) > 1 else 0
    low = (variables.beta <= variables.table[LO]) & (variables.gradient < (found.bottom - caution)[groups])
    high = (variables.beta >= variables.table[HI]) & (variables.gradient > (found.top + caution)[groups])
    return low | high


def choose(variables: Variables, found: Survey, kept: Ints, n_wanted: int, spread: float = 1.0) -> Ints:
    """The positions of up to `n_wanted` violators, from both ends of each group, followed by `kept`.

    They are the worst one, and an even sample of the worst `spread` times as many as are wanted.
    """
    count, n_ends = len(variables), 2 * len(found.top)
    chosen, keys, taken = np.empty(count + 1, np.int64), np.empty(count, np.float32), np.zeros(count, bool)
    taken[kept] = True
    n_chosen = 0
    for end in range(n_ends):
        group, share = end // 2, (n_wanted - n_chosen) // (n_ends - end)
        top, bottom = float(found.top[group]), float(found.bottom[group])
        if top > bottom and share:
            worst, harmless = (bottom, top) if end % 2 else (top, bottom)
            table, out = variables.table, chosen[n_chosen:]
            n_chosen += _pick(table, group, worst, harmless, share, int(spread * share), keys, taken, out)
    return np.concatenate([chosen[:n_chosen], kept])


@compiled_in_place
def _pick(
    table: Floats,
    group: int,
    worst: float,
    harmless: float,
    wanted: int,
    pool: int,
    keys: Floats,
    taken: Bools,
    out: Ints,
) -> int:
    """One end of one group. A key runs from 0 where the gradient is `harmless` to 1 at the `worst`."""
    count, bound, scale = len(keys), HI if worst > harmless else LO, 1 / (worst - harmless)
    for i in range(count):
        eligible = (table[GROUP, i] == group) & (table[BETA, i] != table[bound, i]) & (not taken[i])
        keys[i] = (table[GRADIENT, i] - harmless) * scale if eligible else -np.inf
    low, high = -1.0, 1.0  # those that violate nothing yet, but nearly do, may fill the set up
    for _ in range(_BISECTIONS):
        threshold, n_above = np.float32((low + high) / 2), np.int32(0)
        for i in range(count):
            n_above = np.int32(n_above + (keys[i] > threshold))
        low, high = (low, (low + high) / 2) if n_above < pool else ((low + high) / 2, high)
        if pool <= n_above <= _LOOSE_FIT * pool:
            break
    n_found, threshold = np.uint64(0), np.float32(low)
    for i in range(count):
        if keys[i] > threshold:
            out[n_found] = i
            n_found += np.uint64(1)
    n_pool, first = int(np.int64(n_found)), 0
    for k in range(n_pool):
        first = k if keys[out[k]] > keys[out[first]] else first
    out[0], out[first] = out[first], out[0]
    n_picked = min(wanted, n_pool)
    stride = n_pool / max(n_picked, 1)
    for k in range(n_picked):
        out[k] = out[np.int64(k * stride)]
        taken[out[k]] = True
    return n_picked
