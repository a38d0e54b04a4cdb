"""Solves the standard form in w, for explicit features: an augmented Lagrangian with semismooth Newton steps.

Each round holds the multipliers β⁰ and minimises over (w, b) a smoothed primal, whose own multipliers are
β = clip(β⁰ + σ r). Only the rows in the band, where β is strictly between its bounds, have curvature. Then σ grows,
and the band narrows to the free support vectors. b is a variable of its own and is never penalised.
"""

import numpy as np

from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import EPS, Floats
from optml.kernels.grams import FeatureGram
from optml.solvers.native import smoothed
from optml.solvers.native.newton_system import NewtonSystem
from optml.solvers.native.run import Diverged, Run
from optml.solvers.native.smoothed import HI, LO, STEP, Z

MAX_ROUNDS = 100
GROWTH = 4.0  # of σ in each round


def solve(form: StandardForm, run: Run, start: Answer | None, by_features: bool = False) -> Answer:
    assert isinstance(form.gram, FeatureGram)
    gram, points, n_groups, unit = form.gram, form.gram.points, len(form.sums), form.unit
    beta = np.minimum(np.maximum(0.0 if start is None else start.beta, form.lo), form.hi)
    point = (
        np.zeros(points.width + n_groups) if start is None or start.w is None else np.concatenate([start.w, start.b])
    )
    w, b = point[: points.width], point[points.width :]
    shares, sigma = _first_steps(form, gram, beta)
    system, residuals = NewtonSystem(gram, n_groups, by_features), np.full(len(beta), np.inf)
    best, best_error, least, stalls = (beta, point, residuals), np.inf, np.inf, 0

    for _ in range(MAX_ROUNDS):
        gradient = np.concatenate([w - points.combine(form.rows, beta), form.shortfalls(beta)])
        values = points.dot(form.rows, w)
        violation, movement, mass, largest = smoothed.measure(
            form.p, values, b, form.groups, beta, form.lo, form.hi, form.ridge, residuals
        )
        unit = max(form.unit_at(float(w @ w), mass), 1e-9 * form.unit)
        error = max(violation / unit, smoothed.imbalance(gradient, w, gram.magnitudes, mass, unit))
        by_row = gram.rounding_of(w, form.rows)
        if by_row.ndim:  # a row far from its kink has no say in the error
            by_row = by_row.max(where=np.abs(residuals) < unit, initial=0.0)
        noise = by_row / unit + EPS * (1 + abs(b[:1].sum()) / unit)
        run.report(error)
        capped = sigma * noise >= 1e-5 * largest / unit > 0
        stalls = stalls + capped if error > 0.5 * least else 0
        least = min(least, error)
        if error < best_error or best_error > 1e-3:  # far from the optimum, the error need not fall
            best, best_error = (beta, point.copy(), values), error
        if not error > max(1e-5 * run.tol, 4 * noise) or stalls > 3 or run.exhausted:
            break

        reach = 1.5 * movement if run.shrinking and len(beta) > 500 else np.inf
        chosen, table = smoothed.in_play(residuals, beta, form.lo, form.hi, form.ridge, shares, sigma, reach)
        system.begin(form.rows[chosen], form.groups[chosen], table[STEP], sigma)
        steps = _minimise(system, table, point, gradient, EPS * mass, run)
        anchor, beta = beta, beta.copy()
        beta[chosen] = np.minimum(np.maximum(table[Z], table[LO]), table[HI])
        if form.may_diverge:
            _refuse_ray(form, gram, beta - anchor)
        if not capped:
            sigma *= GROWTH**2 if steps <= 1 else GROWTH if steps < 30 else 2.0

    beta, point, values = best
    b = (
        point[points.width :]
        if form.free(beta).any() and n_groups == 1
        else form.intercepts(beta, form.p - values - form.ridge * beta)
    )
    return Answer(beta, b, point[: points.width])


def _first_steps(form: StandardForm, gram: FeatureGram, beta: Floats) -> tuple[Floats, float]:
    """Each variable's share of σ, in proportion to its weight, and the first σ."""
    widths = form.width
    mean_width = float(widths.sum()) / len(widths)
    shares = widths / mean_width if 0 < mean_width < np.inf else np.ones(len(widths))
    squares = float(gram.magnitudes @ gram.magnitudes) or 1.0
    unit = float(np.abs(form.p).max()) if form.outlying else form.unit  # the first band must be wide enough for any r
    return shares, max(min(mean_width / unit, 1e6 / squares), 10 * float(np.abs(beta).max()) / unit) or 1.0


def _minimise(system: NewtonSystem, table: Floats, point: Floats, gradient: Floats, sum_noise: float, run: Run) -> int:
    """Newton steps on one round's smoothed primal, in place. Returns how many it took."""
    points, rows, groups, width = system.points, system.rows, system.groups, system.width
    band, switched = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    n_band, n_switched = smoothed.enter(points.raw, rows, groups, table, gradient, band, sum_noise), 0
    steps, allowed = 0, run.allowance(200)
    while steps < allowed:
        steps += 1
        direction = system.solve(gradient, band[:n_band], switched[:n_switched])
        change = points.dot(rows, direction)
        length, decrease = smoothed.line_search(table, groups, change, direction, gradient, width)
        n_band, n_switched, n_crossed, travelled = smoothed.step(
            points.raw, rows, groups, table, change, length, direction, point, gradient, band, switched, sum_noise
        )
        if decrease <= 0.01 * travelled or (n_crossed == 0 and n_band and system.exact):
            break
    run.steps += steps
    return steps


def _refuse_ray(form: StandardForm, gram: FeatureGram, change: Floats) -> None:
    """Raise if D grows for ever along the last change of the multipliers."""
    unbounded = np.isinf(np.where(change > 0, form.hi, form.lo))
    ray = np.where(unbounded & (np.abs(change) > 1e-14 * np.abs(change).max()), change, 0.0)
    rounding = 2e-14 * np.abs(ray).sum()
    if (
        form.p @ ray > 1e3 * rounding * form.unit
        and (np.abs(form.shortfalls(ray) - form.sums) <= rounding).all()
        and (np.abs(gram.points.combine(form.rows, ray)) <= rounding * gram.magnitudes).all()
    ):
        raise Diverged(ray)
