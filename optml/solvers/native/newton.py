"""Solves the standard form in w, for explicit features: an augmented Lagrangian with semismooth Newton steps.

Each round holds the multipliers β⁰ and minimises over (w, b) a smoothed primal, whose own multipliers are
β = clip(β⁰ + σ r). Only the rows in the band, where β is strictly between its bounds, have curvature. Then σ grows,
and the band narrows to the free support vectors. b is a variable of its own and is never penalised.
"""

import numpy as np

from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import EPS, Floats
from optml.kernels.grams import FeatureGram
from optml.solvers.native import newton_passes
from optml.solvers.native.newton_passes import HI, LO, STEP, Z
from optml.solvers.native.newton_system import NewtonSystem
from optml.solvers.native.run import Diverged, Run

_MAX_ROUNDS, _MAX_STEPS = 100, 200  # far more than a solvable problem takes, in all and in one round
_GROWTH = 4.0  # of σ in each round; its square after an easy round, and its root after a hard one
_HARD_ROUND = 30  # steps
_GOAL = 1e-5  # of tol; the last rounds take a step each, so it costs little to end at the level of rounding
_STEADY = 1e-5  # of the largest multiplier; σ stops growing where rounding in r would move one by this much
_MAX_STALLS = 3  # rounds at the largest σ that fail to halve the error
_FAR = 1e-3  # above this error, a later round is better than an earlier one even if its error is larger
_LEAST_UNIT = 1e-9  # of the form's, for an answer whose w vanishes
_REACH = 1.5  # times the last round's change of r; a row further from its kink sits the next round out
_WORTH_SHRINKING = 500  # rows
_STIFFEST = 1e6  # σ‖x‖² in the first round; beyond this, Newton's steps from w = 0 would cross one kink at a time
_ROUND_SOLVED = 0.01  # a step's gain over the way that β has come in the round (Rockafellar's criterion)
_RAY_ROUNDING = 1e-14  # relative; what is left of a sum that cancels exactly
_CLEAR_GAIN = 1e3  # times that rounding, for D to grow along a ray


def solve(form: StandardForm, run: Run, start: Answer | None, by_features: bool = False) -> Answer:
    assert isinstance(form.gram, FeatureGram)
    gram, points, n_groups = form.gram, form.gram.points, len(form.sums)
    beta = np.minimum(np.maximum(0.0 if start is None else start.beta, form.lo), form.hi)
    point = np.zeros(points.width + n_groups)
    if start is not None and start.w is not None:
        point = np.concatenate([start.w, start.b])
    w, b = point[: points.width], point[points.width :]
    shares, sigma = _first_steps(form, gram, beta)
    system, residuals = NewtonSystem(gram, n_groups, by_features), np.full(len(beta), np.inf)
    best, best_error = (beta, point, residuals), np.inf
    least_error, stalls = np.inf, 0

    for _ in range(_MAX_ROUNDS):
        gradient = np.concatenate([w - points.combine(form.rows, beta), form.shortfalls(beta)])
        values = points.dot(form.rows, w)
        violation, movement, mass, largest = newton_passes.measure(
            form.p, values, b, form.groups, beta, form.lo, form.hi, form.ridge, residuals
        )
        unit = max(form.unit_at(float(w @ w), mass), _LEAST_UNIT * form.unit)
        error = max(violation / unit, newton_passes.imbalance(gradient, w, gram.magnitudes, mass, unit))
        noise = _rounding(form, gram, w, b, residuals, unit)
        run.report(error)
        is_capped = sigma * noise >= _STEADY * largest / unit > 0
        stalls = stalls + is_capped if error > 0.5 * least_error else 0
        least_error = min(least_error, error)
        if error < best_error or best_error > _FAR:
            best, best_error = (beta, point.copy(), values), error
        if not error > max(_GOAL * run.tol, 4 * noise) or stalls > _MAX_STALLS or run.exhausted:
            break

        reach = _REACH * movement if run.shrinking and len(beta) > _WORTH_SHRINKING else np.inf
        chosen, table = newton_passes.in_play(residuals, beta, form.lo, form.hi, form.ridge, shares, sigma, reach)
        system.begin(form.rows[chosen], form.groups[chosen], table[STEP], sigma)
        steps = _minimise(system, table, point, gradient, EPS * mass, run)
        anchor, beta = beta, beta.copy()
        beta[chosen] = np.minimum(np.maximum(table[Z], table[LO]), table[HI])
        if form.may_diverge:
            _refuse_ray(form, gram, beta - anchor)
        if not is_capped:
            sigma *= _GROWTH ** (2 if steps <= 1 else 1 if steps < _HARD_ROUND else 0.5)

    beta, point, values = best
    w, b = point[: points.width], point[points.width :]
    if n_groups != 1 or not form.free(beta).any():  # b may then be anywhere in a range
        b = form.intercepts(beta, form.p - values - form.ridge * beta)
    return Answer(beta, b, w)


def _rounding(form: StandardForm, gram: FeatureGram, w: Floats, b: Floats, residuals: Floats, unit: float) -> float:
    """Of f, in this unit."""
    by_row = gram.rounding_of(w, form.rows)
    if by_row.ndim:  # a row far from its kink has no say in the error
        by_row = by_row.max(where=np.abs(residuals) < unit, initial=0.0)
    return by_row / unit + EPS * (1 + abs(b[:1].sum()) / unit)


def _first_steps(form: StandardForm, gram: FeatureGram, beta: Floats) -> tuple[Floats, float]:
    """Each variable's share of σ, in proportion to its weight, and the first σ."""
    mean_width = float(form.width.sum()) / len(form.width)
    shares = form.width / mean_width if 0 < mean_width < np.inf else np.ones(len(form.width))
    squares = float(gram.magnitudes @ gram.magnitudes) or 1.0
    unit = float(np.abs(form.p).max()) if form.outlying else form.unit  # the first band must be wide enough for any r
    from_cold = min(mean_width / unit, _STIFFEST / squares)
    from_warm = 10 * float(np.abs(beta).max()) / unit  # a start is taken to be right to a tenth of the unit
    return shares, max(from_cold, from_warm) or 1.0


def _minimise(system: NewtonSystem, table: Floats, point: Floats, gradient: Floats, sum_noise: float, run: Run) -> int:
    """Newton steps on one round's smoothed primal, in place. Returns how many it took."""
    points, rows, groups, width = system.points, system.rows, system.groups, system.width
    band, switched = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    n_band, n_switched = newton_passes.enter(points.raw, rows, groups, table, gradient, band, sum_noise), 0
    steps, allowed = 0, run.allowance(_MAX_STEPS)
    while steps < allowed:
        steps += 1
        direction = system.solve(gradient, band[:n_band], switched[:n_switched])
        change = points.dot(rows, direction)
        length, decrease = newton_passes.line_search(table, groups, change, direction, gradient, width)
        n_band, n_switched, n_crossed, travelled = newton_passes.step(
            points.raw, rows, groups, table, change, length, direction, point, gradient, band, switched, sum_noise
        )
        if decrease <= _ROUND_SOLVED * travelled or (n_crossed == 0 and n_band and system.exact):
            break
    run.steps += steps
    return steps


def _refuse_ray(form: StandardForm, gram: FeatureGram, change: Floats) -> None:
    """Raise if D grows for ever along the last change of the multipliers."""
    unbounded = np.isinf(np.where(change > 0, form.hi, form.lo))
    ray = np.where(unbounded & (np.abs(change) > _RAY_ROUNDING * np.abs(change).max()), change, 0.0)
    rounding = 2 * _RAY_ROUNDING * np.abs(ray).sum()
    gains = form.p @ ray > _CLEAR_GAIN * rounding * form.unit
    keeps_sums = (np.abs(form.shortfalls(ray) - form.sums) <= rounding).all()
    if gains and keeps_sums and (np.abs(gram.points.combine(form.rows, ray)) <= rounding * gram.magnitudes).all():
        raise Diverged(ray)
