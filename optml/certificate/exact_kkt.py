"""The certificate in exact rationals: nothing is rounded, so the tolerance is 0."""

import math
from fractions import Fraction
from typing import Any

from flint import fmpq

from optml.certificate.exact_form import ExactForm, Vector, dot, fraction
from optml.certificate.verdict import CONDITIONS, Certificate


def certify_exactly(form: ExactForm, beta: Vector, b: Vector) -> Certificate:
    """Residuals are absolute. If K is known only to a radius, the two objectives hold for every K within it."""
    values, mass = form.times(beta), sum(map(abs, beta))
    doubt = form.radius * mass
    squared_norm = dot(beta, values) + doubt * mass
    f = [value + offset for value, offset in zip(values, form.per_variable(b), strict=True)]
    stretch = _stretch(form, f, doubt)
    penalties = [
        max(_penalty(form, i, form.p[i] - stretch * (f[i] + error)) for error in {doubt, -doubt}) for i in range(len(f))
    ]
    primal: Any = fraction(stretch**2 * squared_norm / 2 + stretch * dot(form.sums, b)) + sum(penalties)
    dual = fraction(dot(form.p, beta) - squared_norm / 2 - dot(form.ridge, [value**2 for value in beta]) / 2)
    gap = math.inf if primal == math.inf else abs(primal - dual) / (max(abs(primal), abs(dual)) or 1)

    by_point = dict(
        zip(CONDITIONS, zip(*(_residuals(form, i, beta, f[i]) for i in range(len(f))), strict=True), strict=True)
    )
    residuals = {name: fraction(max(column)) for name, column in by_point.items()}
    points = {name: column.index(max(column)) if residuals[name] else None for name, column in by_point.items()}
    errors = [total - sum(beta[i] for i in form.members(group)) for group, total in enumerate(form.sums)]
    residuals["stationarity"] = fraction(max(map(abs, errors), default=fmpq(0)))
    return Certificate(primal, dual, gap, residuals, points, "Σβ", tol=0)


def _is_hard(form: ExactForm, i: int, r: fmpq) -> bool:
    return bool(r) and not form.ridge[i] and (form.hi[i] if r > 0 else form.lo[i]) is None


def _stretch(form: ExactForm, f: Vector, doubt: fmpq) -> fmpq:
    """The least factor, from 1 up, that makes (w, b) meet the hard constraints."""
    margins = [(abs(p), (f[i] if p > 0 else -f[i]) - doubt) for i, p in enumerate(form.p) if _is_hard(form, i, p)]
    return max([fmpq(1), *(wanted / margin for wanted, margin in margins if margin > 0)])


def _penalty(form: ExactForm, i: int, r: fmpq) -> Fraction | float:
    """The largest βr − ½ ridge·β² within the variable's bounds."""
    if _is_hard(form, i, r):
        return math.inf
    best = form.hi[i] if r > 0 else form.lo[i]
    if form.ridge[i] and (best is None or abs(r) < form.ridge[i] * abs(best)):
        best = r / form.ridge[i]
    return fraction(best * (r - form.ridge[i] * best / 2)) if r else Fraction(0)


def _residuals(form: ExactForm, i: int, beta: Vector, f: fmpq) -> tuple[fmpq, ...]:
    """One point's share of each condition, in the order of CONDITIONS."""
    zero, slope = fmpq(0), form.p[i] - f - form.ridge[i] * beta[i]
    outside = max([zero, *(-room for way in (True, False) if (room := form.room(beta, i, way)) is not None)])
    if _is_hard(form, i, slope):
        return abs(slope), outside, zero, zero
    room = form.room(beta, i, slope > 0)
    return zero, outside, zero, abs(slope) if room is None else min(abs(slope), max(room, zero))
