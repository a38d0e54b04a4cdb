"""Identities that hold for any number of points in any dimension."""

import sympy as sp

from optml.textbook.derivations.sums import MULTIPLIERS, Dot, Expr, b, expand, i, total, w, x, y

alpha = MULTIPLIERS[0]
WEIGHTED_SUM = total(alpha[i] * y[i] * x[i])


def f(point: Expr) -> Expr:
    return Dot(w, point) + b


def norm_squared(vector: Expr) -> Expr:
    return Dot(vector, vector)


def identical(left: Expr, right: Expr) -> bool:
    return bool(sp.expand(expand(left - right)) == 0)


DUAL_OBJECTIVE = total(alpha[i]) - norm_squared(WEIGHTED_SUM) / 2
