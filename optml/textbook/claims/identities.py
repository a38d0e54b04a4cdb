"""Identities that hold for any number of points in any dimension. α, y, ξ and x stand for αᵢ, yᵢ, ξᵢ and xᵢ."""

import sympy as sp

from optml.symbolic import algebra
from optml.symbolic.algebra import FEATURES, POINTS, Expr
from optml.symbolic.reading import read_statement


def family(name: str) -> Expr:
    return algebra.generic(sp.Symbol(name, real=True), [POINTS])


def vector(name: str) -> Expr:
    return algebra.generic(sp.Symbol(name, real=True), [FEATURES])


_LETTERS = read_statement("minimise C sum_i xi_i over w, b, xi_i subject to y_i (w.x_i + b) >= xi_i")
(w, b, xi), (x, y), (C,) = _LETTERS.unknowns, _LETTERS.data, _LETTERS.parameters
alpha = family("alpha")


def total(summand: Expr) -> Expr:
    """Σᵢ over all points."""
    return algebra.total(summand, algebra.indices_of(alpha))


def dot(left: Expr, right: Expr) -> Expr:
    return algebra.total(left * right, algebra.indices_of(w))


def f(point: Expr) -> Expr:
    return dot(w, point) + b


def norm_squared(entries: Expr) -> Expr:
    return dot(entries, entries)


def identical(left: Expr, right: Expr) -> bool:
    return algebra.is_zero(left - right)


WEIGHTED_SUM = total(alpha * y * x)
DUAL_OBJECTIVE = total(alpha) - norm_squared(WEIGHTED_SUM) / 2
