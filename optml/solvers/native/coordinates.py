"""Dual coordinate ascent (Hsieh and others, 2008) for wide sparse features, over-relaxed and with a true intercept.

The one equality is handled by the method of multipliers: within a sweep b is its last value plus a multiple of the
sum's error, and that becomes its new value at the end. The error goes to 0, so b is not penalised.
"""

import math

import numpy as np

from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import EPS, Floats, Ints
from optml.core.compiled import compiled_in_place, inlined
from optml.core.simd import prefetch, scratch
from optml.kernels.grams import FeatureGram
from optml.kernels.points import Rows, add_row, row_dot, row_span
from optml.solvers.native.run import Run

_PATIENCE = 60  # sweeps over all the variables' worth of work in which the violation must fall by ten
_GOAL = 0.3  # of tol; each step's slope is seen before the step, so the answer is better than it looks
_REVIEW_AT = 1e-3  # of the unit; variables that were dropped early are then looked at again, once
_STIFFNESS = 0.02  # of a row's squared norm: how hard b pulls on the sum, and so how much it shortens each step

# Each step goes past its own optimum by this factor, which grows with each sweep: the slower the problem, the more
# it gains. Any factor below 2 converges.
_FIRST_OVERSHOOT, _OVERSHOOT_GROWTH, _LAST_OVERSHOOT = 1.15, 0.007, 1.7

# A variable's record fills one cache line, since a sweep takes them in random order.
_P, _LO, _HI, _RIDGE, _INVERSE_BEND, _BETA, _ROW = range(7)
_RECORD = 8
_AHEAD = 2  # visits by which each fetch from memory comes before the next one that needs it
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)  # Knuth's generator


def solve(form: StandardForm, run: Run, start: Answer | None) -> tuple[Answer, bool]:
    """The answer, and whether it converged."""
    assert isinstance(form.gram, FeatureGram)
    points, count = form.gram.points, len(form.rows)
    beta = np.minimum(np.maximum(0.0 if start is None else start.beta, form.lo), form.hi)
    w, b = points.combine(form.rows, beta), 0.0 if start is None else start.intercept
    norms = points.squared_norms[form.rows]
    stiffness = len(form.sums) * (_STIFFNESS * float(norms.sum()) / count or 1.0)
    records = scratch(count * _RECORD, np.float64, zeroed=False).reshape(count, _RECORD)
    records.T[:7] = form.p, form.lo, form.hi, form.ridge, 1 / (norms + stiffness + form.ridge), beta, form.rows
    beta = records[:, _BETA]

    active, converged, sweeps = np.arange(count), False, 0
    violation, milestone, work, review_at = math.inf, math.inf, 0, _REVIEW_AT * form.unit
    goal, lack = _GOAL * run.tol * form.unit, float(form.shortfalls(beta).sum())
    while not converged and work < _PATIENCE * count and not run.exhausted:
        complete = len(active) == count
        overshoot = min(_FIRST_OVERSHOOT + _OVERSHOOT_GROWTH * sweeps, _LAST_OVERSHOOT)
        reach = violation if run.shrinking else math.inf
        violation, gap, kept, b, lack = _sweep(
            points.raw, records, active, w, b, lack, stiffness, overshoot, reach, sweeps
        )
        work, sweeps, active = work + len(active) + 1, sweeps + 1, active[:kept]
        run.steps += 1
        run.report(violation / form.unit)
        if violation < 0.1 * milestone:
            milestone, work = violation, 0
        if violation <= goal:
            allowed = _GOAL * run.tol * abs(float(form.p @ beta) - 0.5 * float(w @ w))
            if gap + abs(b * lack) > allowed and violation > 16 * EPS * form.unit:
                goal = 0.5 * violation * allowed / (gap + abs(b * lack))
            else:
                converged = complete
        if violation <= max(goal, review_at) or not kept:
            active, review_at, lack = np.arange(count), 0.0, float(form.shortfalls(beta).sum())
    beta = beta.copy()
    if converged and len(form.sums) and (free := form.free(beta)).any():  # shared out, the rest of the sum moves no f
        beta = np.minimum(np.maximum(beta + free * (lack / np.count_nonzero(free)), form.lo), form.hi)
        w = points.combine(form.rows, beta)
    return Answer(beta, np.full(len(form.sums), b), w), converged


@compiled_in_place
def _sweep(
    points: Rows,
    records: Floats,
    active: Ints,
    w: Floats,
    b: float,
    lack: float,
    stiffness: float,
    overshoot: float,
    reach: float,
    seed: int,
) -> tuple[float, float, int, float, float]:
    """Visit each active variable once. One that is pressed against its bound by more than `reach` is dropped.

    Returns the worst violation met, the gap that those leave, how many variables stay active, b, and what Σβ lacks.
    """
    _shuffle(active, seed)
    violation, gap, kept = 0.0, 0.0, 0
    for visit in range(len(active)):
        if visit + 3 * _AHEAD < len(active):
            _fetch_ahead(points, records, active, visit)
        i = np.uint64(active[visit])
        row, beta, lo, hi = np.int64(records[i, _ROW]), records[i, _BETA], records[i, _LO], records[i, _HI]
        slope = records[i, _P] - row_dot(points, row, w) - (b - stiffness * lack) - records[i, _RIDGE] * beta
        new = min(max(beta + overshoot * slope * records[i, _INVERSE_BEND], lo), hi) if slope else beta
        if new != beta:
            add_row(points, row, new - beta, w)
            violation, lack, records[i, _BETA] = max(violation, abs(slope)), lack - (new - beta), new
            gap += slope * ((hi if slope > 0 else lo) - beta) if records[i, _RIDGE] == 0 else 0.0
        elif abs(slope) > reach:
            continue
        active[kept], kept = i, kept + 1
    return max(violation, stiffness * abs(lack)), gap, kept, b - stiffness * lack, lack


@inlined
def _shuffle(items: Ints, seed: int) -> None:
    state, half = np.uint64(seed) * _INCREMENT, np.uint64(32)
    for k in range(1, len(items)):
        state = state * _MULTIPLIER + _INCREMENT
        other = ((state >> half) * np.uint64(k + 1)) >> half
        items[k], items[other] = items[other], items[k]


@inlined
def _fetch_ahead(points: Rows, records: Floats, active: Ints, visit: int) -> None:
    """A later variable's record, a sooner one's place in the data, and a yet sooner one's row."""
    values, columns, starts, _ = points
    prefetch(records, active[visit + 3 * _AHEAD] * _RECORD)
    prefetch(starts, np.int64(records[active[visit + 2 * _AHEAD], _ROW]))
    start, stop = row_span(points, np.int64(records[active[visit + _AHEAD], _ROW]))
    for k in range(np.int64(start), np.int64(stop) + 7, 8):
        prefetch(values, k)
        prefetch(columns, k)
