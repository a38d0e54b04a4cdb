"""Dual coordinate ascent (Hsieh and others, 2008) for wide sparse features, with a true intercept.

The one equality is handled by the method of multipliers: within a sweep b is its last value plus a multiple of the
sum's error, and that becomes its new value at the end. The error goes to 0, so b is not penalised.
"""

import math

import numpy as np

from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import Floats, Ints
from optml.core.compiled import compiled_in_place
from optml.kernels.grams import FeatureGram
from optml.kernels.points import Rows, add_row, row_dot
from optml.solvers.native.run import Run

PATIENCE = 60  # sweeps over all the variables' worth of work in which the violation must fall by ten


def solve(form: StandardForm, run: Run, start: Answer | None) -> tuple[Answer, bool]:
    """The answer, and whether it converged."""
    assert isinstance(form.gram, FeatureGram)
    points, count, goal = form.gram.points, len(form.rows), 1e-3 * run.tol * form.unit
    beta = np.clip(0.0 if start is None else start.beta, form.lo, form.hi)
    w, b = points.combine(form.rows, beta), np.array([0.0 if start is None else start.intercept])
    norms = points.squared_norms[form.rows]
    stiffness = (0.05 * float(norms.mean()) or 1.0) * len(form.sums)
    variables = form.rows, form.p, form.lo, form.hi, form.ridge, norms, beta
    rng, active = np.random.default_rng(0), np.arange(count)
    violation, milestone, work, review_at = math.inf, math.inf, 0, 1e-3 * form.unit
    while work < PATIENCE * count and not run.exhausted:
        complete = len(active) == count
        rng.shuffle(active)
        reach = violation if run.shrinking else math.inf
        violation, kept = _sweep(points.raw, *variables, active, w, b, form.shortfalls(beta).sum(), stiffness, reach)
        work, run.steps, active = work + len(active) + 1, run.steps + 1, active[:kept]
        run.report(violation / form.unit)
        if violation < 0.1 * milestone:
            milestone, work = violation, 0
        if violation <= goal and complete:
            return Answer(beta, b[: len(form.sums)], w), True
        if violation <= max(goal, review_at) or not kept:
            active, review_at = np.arange(count), 0.0
    return Answer(beta, b[: len(form.sums)], w), False


@compiled_in_place
def _sweep(
    points: Rows,
    rows: Ints,
    p: Floats,
    lo: Floats,
    hi: Floats,
    ridge: Floats,
    norms: Floats,
    beta: Floats,
    active: Ints,
    w: Floats,
    b: Floats,
    lack: float,
    stiffness: float,
    reach: float,
) -> tuple[float, int]:
    """Visit each active variable once. Returns the worst violation met, and how many variables stay active: one that
    is pressed against its bound by more than `reach` is dropped."""
    violation, kept = 0.0, 0
    for i in active:
        slope = p[i] - row_dot(points, rows[i], w) - (b[0] - stiffness * lack) - ridge[i] * beta[i]
        new = min(max(beta[i] + slope / (norms[i] + stiffness + ridge[i]), lo[i]), hi[i])
        if new != beta[i]:
            add_row(points, rows[i], new - beta[i], w)
            violation, lack, beta[i] = max(violation, abs(slope)), lack - (new - beta[i]), new
        elif abs(slope) > reach:
            continue
        active[kept], kept = i, kept + 1
    b[0] -= stiffness * lack
    return max(violation, stiffness * abs(lack)), kept
