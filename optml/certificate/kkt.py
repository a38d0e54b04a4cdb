"""Judges an answer to the standard form, from the data and the answer alone.

With f = w·φ(x) + b at each point, and the residual r = p − f:

    primal   P = ½‖w‖² + Σ penalty(rᵢ) + Σ sums·b       penalty(r) = max of βr − ½ ridge·β² over lo ≤ β ≤ hi
    dual     D = pᵀβ − ½ Σ ridge·β² − ½‖Σβφ(x)‖²

Weak duality puts the optimum between D and P. Every figure is relative, so that units do not change the verdict.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from optml.certificate.plane import CANCELLATION, plane_error
from optml.certificate.recomputed import Recomputed, recompute
from optml.certificate.standard_form import Answer, StandardForm
from optml.certificate.verdict import CONDITIONS, DEFAULT_TOL, WORST_GAP, Certificate
from optml.core.arrays import EPS, Floats

_ZERO_WITHIN = 16  # times its rounding, a value cannot be told from 0
CONSTANT = 1e-9  # of its terms; a smaller w·φ(x) is what a solver leaves of w = 0


class Residual(NamedTuple):
    """How badly one condition fails, and at which variable."""

    size: float
    variable: int | None = None

    @classmethod
    def worst_of(cls, sizes: Floats) -> "Residual":
        variable = int(sizes.argmax())
        return cls(float(sizes[variable]), variable) if sizes[variable] > 0 else cls(0.0)


def certify(form: StandardForm, answer: Answer, tol: float = DEFAULT_TOL) -> Certificate:
    """Judge an answer. Nothing that its solver computed along the way is used."""
    with np.errstate(all="ignore"):  # a wild answer must fail, not warn
        if form.twice and not form.has_budget:
            answer = _without_dust(form, answer, tol)
        certificate = _certify(form, answer, recompute(form, answer), tol)
        blurred = certificate.rounding < math.inf and certificate.error < _ZERO_WITHIN * certificate.rounding
        if not certificate.ok and blurred and answer.w is None and (gram := form.gram.compensated()):
            finer = recompute(replace(form, gram=gram), answer)  # slower, with less rounding to allow for
            return _certify(form, answer, finer, tol)
        return certificate


def _without_dust(form: StandardForm, answer: Answer, tol: float) -> Answer:
    """Where one tube holds every target, β = 0. What a solver leaves of that has no size to be measured against."""
    if not np.abs(answer.beta).sum() <= tol * min(float(form.width.min()), form.unit / form.typical_square):
        return answer
    w_is_dust = answer.w is not None and float(answer.w @ answer.w) * form.typical_square <= (tol * form.unit) ** 2
    return replace(answer, beta=0 * answer.beta, w=0 * answer.w if w_is_dust and answer.w is not None else answer.w)


def _certify(form: StandardForm, answer: Answer, model: Recomputed, tol: float) -> Certificate:
    primal, primal_noise = _primal(form, answer, model)
    dual, dual_noise = _dual(form, answer, model)

    # An optimum of 0 has no size of its own, so the gap is then measured against the size of its terms.
    terms = model.mass * form.unit
    vanishes = form.has_budget and abs(dual) <= max(_ZERO_WITHIN * dual_noise, EPS * terms)
    unit = form.unit if vanishes else form.unit_at(model.dual_norm, model.mass) or form.unit
    units = np.maximum(np.abs(form.p), unit) if form.outlying else unit  # a far target is its own unit

    sum_error = _sum_error(form, answer, model, unit)
    residuals = {
        "primal_feasibility": _primal_feasibility(form, answer, model, units),
        "dual_feasibility": _dual_feasibility(form, answer, model),
        "stationarity": Residual(max(sum_error, model.w_error)),
        "complementary_slackness": _complementary_slackness(form, answer, model, units),
    }
    equation = "Σβ" if sum_error >= model.w_error else "w"
    worst = max(residual.size for residual in residuals.values())
    if model.explicit and model.finite and worst <= max(tol, WORST_GAP):
        size, variable = plane_error(form, answer, model, unit, on_margin=max(worst, tol) * units, enough=tol)
        name = "stationarity" if variable is None else "complementary_slackness"
        if size > max(tol, residuals[name].size):
            residuals[name] = Residual(size, variable)
            equation = "w" if variable is None else equation

    scale = max(abs(primal), abs(dual), terms if vanishes else 0.0) or 1.0
    if not model.mass and worst <= tol:  # β = 0 is optimal, and only the bounds give the objective a size
        scale = max(scale, form.unit * min(float(form.width.max()), 1e300))
    rounding = (primal_noise + dual_noise) / scale
    gap = abs(primal - dual) / scale + rounding
    if not model.finite:
        residuals = dict.fromkeys(CONDITIONS, Residual(math.inf))
    return Certificate(
        primal=primal,
        dual=dual,
        gap=gap if model.finite and not math.isnan(gap) else math.inf,
        residuals={name: residual.size for name, residual in residuals.items()},
        worst_points={name: residual.variable for name, residual in residuals.items()},
        worst_equation=equation,
        rounding=max(_noise_that_counts(answer, model) / unit, rounding),
        tol=tol,
        unit=unit,
        constant=model.largest_value <= CONSTANT * min(form.unit, model.mass * form.typical_square),
    )


def _noise_that_counts(answer: Answer, model: Recomputed) -> float:
    """The largest rounding of f. A far row that is clearly on the safe side has much of it, but enters no figure."""
    is_safe = (answer.beta == 0) & (np.abs(model.r) > _ZERO_WITHIN * model.noise)
    return float(model.noise.max(where=~is_safe, initial=0.0)) if model.finite else model.largest_noise


def _primal(form: StandardForm, answer: Answer, model: Recomputed) -> tuple[float, float]:
    """P and its rounding. An infinite bound is a hard constraint, so (w, b) is stretched until it holds."""
    stretch = _stretch(form, model) if form.may_diverge else 1.0
    r = model.r if stretch == 1 else form.p - stretch * model.f
    best = np.where(r > 0, form.hi, form.lo)  # the β at which βr is largest
    at_kink = np.abs(r) <= model.noise  # there, rounding errors do not cancel
    if form.has_ridge:
        best = np.where(form.ridge > 0, np.clip(r / form.ridge, form.lo, form.hi), best)
        at_kink &= form.ridge == 0
    if form.may_diverge:
        best[at_kink & np.isinf(best)] = 0.0  # a hard constraint that holds, up to rounding, costs nothing
        at_kink &= np.isfinite(form.width)

    penalty = float(best @ r)
    if form.has_ridge:
        penalty -= 0.5 * float(form.ridge @ np.where(form.ridge > 0, best * best, 0.0))
    if answer.slack is not None:
        excess = _excess_slack(form, answer.slack, model)
        price = np.where(form.ridge > 0, np.abs(best) + 0.5 * excess / form.ridge, form.width)
        penalty += float(excess[excess > 0] @ price[excess > 0])

    value = 0.5 * stretch**2 * model.primal_norm + penalty + stretch * float(form.sums @ answer.b)
    return value, float(model.noise[at_kink] @ form.width[at_kink])


def _stretch(form: StandardForm, model: Recomputed) -> float:
    """The least factor, from 1 up, that puts f beyond p wherever the bound on that side is infinite."""
    margins = np.sign(form.p) * model.f - model.noise
    hard = form.is_hard(form.p) & (margins > 0)
    return float(np.max(np.abs(form.p) / margins, where=hard, initial=1.0))


def _dual(form: StandardForm, answer: Answer, model: Recomputed) -> tuple[float, float]:
    """D and its rounding."""
    beta = answer.beta
    linear = float(form.p @ beta)
    ridged = float(form.ridge @ (beta * beta)) if form.has_ridge else 0.0
    errors = beta * model.noise  # independent, so they add as squares
    noise = math.sqrt(errors @ errors) + model.dual_norm_noise + EPS * abs(linear)
    return linear - 0.5 * ridged - 0.5 * model.dual_norm, noise


def _needed_slack(form: StandardForm, model: Recomputed) -> Floats:
    """|r| on the side of the margin that has a price, and 0 on the safe side."""
    price = np.where(model.r > 0, form.hi, form.lo)
    return np.where(price == 0, 0.0, np.abs(model.r))


def _excess_slack(form: StandardForm, slack: Floats, model: Recomputed) -> Floats:
    return np.where(form.is_hard(model.r), 0.0, np.maximum(slack - _needed_slack(form, model), 0.0))


def _primal_feasibility(form: StandardForm, answer: Answer, model: Recomputed, units: Floats | float) -> Residual:
    """ξ ≥ the slack that is needed. A hard constraint has no ξ, and a ξ that is left out is the least one."""
    if answer.slack is None and not form.may_diverge:
        return Residual(0.0)
    needed = _needed_slack(form, model)
    given = np.where(form.is_hard(model.r), 0.0, needed if answer.slack is None else answer.slack)
    return Residual.worst_of((needed - given) / units)


def _dual_feasibility(form: StandardForm, answer: Answer, model: Recomputed) -> Residual:
    """lo ≤ β ≤ hi"""
    outside = np.maximum(form.lo - answer.beta, answer.beta - form.hi)
    return Residual.worst_of(outside / _multiplier_unit(form, model, model.largest_beta, form.unit))


def _sum_error(form: StandardForm, answer: Answer, model: Recomputed, unit: float) -> float:
    """Σβ = sums, in each group."""
    if form.sums_are_limits and np.abs(form.sums).sum() >= model.mass:
        error = abs(float(answer.beta.sum()))
    else:
        error = max(map(abs, form.shortfalls(answer.beta).tolist()), default=0.0)
    return error / float(_multiplier_unit(form, model, model.mass or 1.0, unit))


def _complementary_slackness(form: StandardForm, answer: Answer, model: Recomputed, units: Floats | float) -> Residual:
    """Either D is flat in β, which puts the point on the margin, or β is at the bound that the slope points to."""
    room = np.where(model.slope > 0, form.hi - answer.beta, answer.beta - form.lo)
    off_bound = room / _multiplier_unit(form, model, np.minimum(form.width, model.largest_beta), units)
    off_margin = (np.abs(model.slope) + model.noise / CANCELLATION) / units
    sizes = np.where(room > 0, np.minimum(off_margin, off_bound), 0.0)
    if form.may_diverge:
        sizes[form.is_hard(model.r)] = 0.0  # that is a failure of primal feasibility
    if answer.slack is not None:
        sizes = np.maximum(sizes, _excess_slack(form, answer.slack, model) / units)
    return Residual.worst_of(sizes)


def _multiplier_unit(
    form: StandardForm, model: Recomputed, size: Floats | float, units: Floats | float
) -> Floats | float:
    """What an error in β is measured against: `size`, unless so large an error would visibly change f = Kβ + b.

    Where w is explicit, f does not come from β, and `plane_error` finds out what the error does.
    """
    return size if model.explicit else np.minimum(size, CANCELLATION * units / form.typical_square)
