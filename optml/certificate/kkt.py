"""Recomputes the duality gap and the KKT residuals of an answer from the data."""

import math

import numpy as np

from optml.certificate.standard_form import Answer, StandardForm
from optml.certificate.verdict import CONDITIONS, DEFAULT_TOL, Certificate
from optml.core.arrays import EPS, Floats, Ints
from optml.core.compiled import compiled_in_place, inlined
from optml.kernels.grams import FeatureGram

_LEAST_SLACK = np.empty(0)


def certify(form: StandardForm, answer: Answer, tol: float = DEFAULT_TOL) -> Certificate:
    """Judge an answer. Nothing that its solver computed along the way is used."""
    beta, slack = answer.beta, _LEAST_SLACK if answer.slack is None else answer.slack
    with np.errstate(all="ignore"):  # a wild answer must fail, not warn
        f, noise, primal_norm, (dual_norm, norm_noise), w_error = _recompute(form, answer)
    box = form.lo, form.hi, form.ridge
    mass, largest, linear, separable, sum_error, from_b, beta_noise, most_noise = _totals(
        form.p, f, noise, beta, form.ridge, form.groups, form.sums, answer.b
    )
    if form.sums_are_limits and np.abs(form.sums).sum() >= mass:
        sum_error = abs(float(beta.sum())) / (mass or 1.0)
    # An infinite bound is a hard constraint: (w, b) is stretched until it holds, which gives a feasible point.
    stretch = _stretch(form.p, f, noise, *box) if form.may_diverge else 1.0
    dual, dual_noise = separable - 0.5 * dual_norm, beta_noise + norm_noise + EPS * abs(linear)
    # An optimum of 0 has no size of its own, so the gap is then measured against the size of its terms.
    vanishes = np.count_nonzero(form.sums) and abs(dual) <= max(16 * dual_noise, EPS * mass * form.unit)
    unit = form.unit if vanishes else form.unit_at(dual_norm, mass) or form.unit
    worst, where = np.zeros(4), np.zeros(4, dtype=np.int64)
    penalty, kink_noise = _judge_points(form.p, f, noise, beta, *box, slack, stretch, unit, largest, worst, where)
    primal = 0.5 * stretch * stretch * primal_norm + penalty + stretch * from_b
    scale = max(abs(primal), abs(dual), mass * form.unit if vanishes else 0.0) or 1.0
    if not mass and worst.max() <= tol:
        scale = max(scale, form.unit * float(np.minimum(form.hi - form.lo, 1e300).max()))
    rounding = (kink_noise + dual_noise) / scale
    gap = abs(primal - dual) / scale + rounding
    figures, places = worst.tolist(), where.tolist()
    figures[2] = max(sum_error, w_error)
    if not math.isfinite(most_noise + w_error + (slack.sum() if len(slack) else 0.0)):
        figures, gap = [math.inf] * 4, math.inf
    residuals = dict(zip(CONDITIONS, figures, strict=True))
    points = {name: places[k] if figures[k] and k != 2 else None for k, name in enumerate(CONDITIONS)}
    equation, floor = "Σβ" if sum_error >= w_error else "w", max(most_noise / unit, rounding)
    gap = math.inf if math.isnan(gap) else gap
    return Certificate(primal, dual, gap, residuals, points, equation, floor, tol, unit=unit)


def _recompute(form: StandardForm, answer: Answer) -> tuple[Floats, Floats, float, tuple[float, float], float]:
    """w·φ(x) and its rounding, ‖w‖², ‖Σβφ‖² and its rounding, and how far w is from Σβφ."""
    gram, beta, w = form.gram, answer.beta, answer.w
    if w is None or not isinstance(gram, FeatureGram):
        values = form.times(beta)
        norm = float(beta @ values)
        return values, gram.rounding(form.rows, beta), norm, (norm, 0.0), 0.0
    # Σβφ cancels badly at large C, so the primal side is taken from w itself.
    implied = gram.points.combine(form.rows, beta)
    terms = np.abs(w).max() + np.abs(beta).sum() * gram.magnitudes + 1e-300
    error = float((np.abs(w - implied) / terms).max())
    noise = np.full(len(beta), gram.rounding_of(w, form.rows) + float(np.linalg.norm(w * gram.errors)))
    lost = EPS**2 * float(beta @ beta) * float(gram.magnitudes @ gram.magnitudes)
    return gram.points.dot(form.rows, w), noise, float(w @ w), (float(implied @ implied), lost), error


@compiled_in_place
def _totals(
    p: Floats, f: Floats, noise: Floats, beta: Floats, ridge: Floats, groups: Ints, sums: Floats, b: Floats
) -> tuple[float, ...]:
    """Add b to f and its rounding to `noise`. Returns Σ|β|, max|β|, pᵀβ, that less the ridge term, the sums' relative
    error, Σ sums·b, the rounding of βᵀf, and the largest rounding of f, which is infinite if any input is."""
    mass = largest = linear = ridged = squares = most_noise = everything = 0.0
    for i in range(len(p)):
        f[i], noise[i] = f[i] + b[groups[i]], noise[i] + EPS * abs(b[groups[i]])
        mass, largest, most_noise = mass + abs(beta[i]), max(largest, abs(beta[i])), max(most_noise, noise[i])
        linear, ridged = linear + p[i] * beta[i], ridged + ridge[i] * beta[i] ** 2
        squares, everything = squares + (beta[i] * noise[i]) ** 2, everything + abs(f[i]) + abs(beta[i])
    sum_error = from_b = 0.0
    for group in range(len(sums)):
        lack = sums[group]
        for i in range(len(p)):
            lack -= beta[i] if groups[i] == group else 0.0
        sum_error, from_b = max(sum_error, abs(lack) / (mass or 1.0)), from_b + sums[group] * b[group]
    most_noise = most_noise if everything < np.inf else np.inf
    return mass, largest or 1.0, linear, linear - 0.5 * ridged, sum_error, from_b, np.sqrt(squares), most_noise


@compiled_in_place
def _stretch(p: Floats, f: Floats, noise: Floats, lo: Floats, hi: Floats, ridge: Floats) -> float:
    """The least factor, from 1 up, that puts f beyond p wherever the bound on that side is infinite."""
    factor = 1.0
    for i in range(len(p)):
        side = 1.0 if p[i] > 0 else -1.0
        margin = side * f[i] - noise[i]
        if ridge[i] == 0 and side * (hi[i] if side > 0 else lo[i]) == np.inf and margin > 0:
            factor = max(factor, side * p[i] / margin)
    return factor


@compiled_in_place
def _judge_points(
    p: Floats,
    f: Floats,
    noise: Floats,
    beta: Floats,
    lo: Floats,
    hi: Floats,
    ridge: Floats,
    slack: Floats,
    stretch: float,
    unit: float,
    largest: float,
    worst: Floats,
    where: Ints,
) -> tuple[float, float]:
    """Fill in the worst residuals, in the order of CONDITIONS. Returns the primal's penalty term and its rounding."""
    penalty = penalty_noise = 0.0
    for i in range(len(p)):
        r = p[i] - f[i]
        price = hi[i] if r > 0 else lo[i]  # of each unit of r in the primal: ±C, or 0 on the safe side of the margin
        hard = abs(price) == np.inf and ridge[i] == 0
        needed = abs(r) if price != 0 else 0.0
        given = 0.0 if hard else (slack[i] if len(slack) else needed)
        excess = max(given - needed, 0.0)

        stretched = p[i] - stretch * f[i]
        if ridge[i] > 0:
            best = min(max(stretched / ridge[i], lo[i]), hi[i])
            penalty += best * (stretched - 0.5 * ridge[i] * best) + excess * (abs(best) + 0.5 * excess / ridge[i])
        else:
            best = hi[i] if stretched > 0 else lo[i]
            if abs(best) < np.inf:
                penalty += best * stretched
            elif abs(stretched) > noise[i]:
                penalty = np.inf
            if excess > 0:
                penalty += excess * (hi[i] - lo[i])
            if abs(stretched) <= noise[i] and hi[i] - lo[i] < np.inf:  # at the kink, rounding errors do not cancel
                penalty_noise += noise[i] * (hi[i] - lo[i])

        slope, size = r - ridge[i] * beta[i], max(unit, abs(p[i]))
        room = max(hi[i] - beta[i] if slope > 0 else beta[i] - lo[i], 0.0)
        unbalanced = 0.0 if hard else min(abs(slope) / size, room / min(largest, hi[i] - lo[i]) if room else 0.0)
        _record(0, (needed - given) / size, i, worst, where)
        _record(1, max(lo[i] - beta[i], beta[i] - hi[i]) / largest, i, worst, where)
        _record(3, max(unbalanced, excess / size), i, worst, where)
    return penalty, penalty_noise


@inlined
def _record(condition: int, residual: float, point: int, worst: Floats, where: Ints) -> None:
    if residual > worst[condition]:
        worst[condition], where[condition] = residual, point
