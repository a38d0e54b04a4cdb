"""The primals that `derive` knows, in symbols. Everything else about them is computed."""

from dataclasses import dataclass

import sympy as sp

from optml.problems.family import FAMILY
from optml.textbook.derivations.sums import (
    MULTIPLIERS,
    C,
    Dot,
    Expr,
    b,
    epsilon,
    i,
    n,
    nu,
    rho,
    star,
    t,
    total,
    w,
    x,
    xi,
    y,
)


@dataclass(frozen=True)
class Primal:
    """Minimise `objective` over `variables`. Each constraint is an inequality that holds for i = 1..n.

    `model` and `loss` name the `SVMProblem` whose cvxpy dual confirms the derived one.
    """

    title: str
    variables: tuple[Expr, ...]
    objective: Expr
    constraints: tuple[Expr, ...]
    multipliers: tuple[Expr, ...] = MULTIPLIERS
    model: str | None = "svc"
    loss: str = "hinge"

    @property
    def parameters(self) -> tuple[Expr, ...]:
        """The letters that stand for numbers of the user's choice."""
        formulas = sp.Tuple(self.objective, *self.constraints)
        return tuple(letter for letter in (C, nu, epsilon) if formulas.has(letter) and letter not in self.variables)

    @property
    def target(self) -> str | None:
        """What the points carry: "classes", "values" or nothing."""
        return FAMILY[self.model].target if self.model else "classes"


_F = Dot(w, x[i]) + b
_MARGIN, _NORM = y[i] * _F, Dot(w, w) / 2
_XI, _XI_STAR = xi[i], star(xi)[i]
_TUBE = (t[i] - _F <= epsilon + _XI, _F - t[i] <= epsilon + _XI_STAR, _XI >= 0, _XI_STAR >= 0)
_TWINS = tuple(letter for plain in MULTIPLIERS for letter in (plain, star(plain)))

PRIMALS = {
    "hard": Primal("the hard-margin SVM", (w, b), _NORM, (_MARGIN >= 1,)),
    "soft": Primal("the soft-margin SVM", (w, b, _XI), _NORM + C * total(_XI), (_MARGIN >= 1 - _XI, _XI >= 0)),
    "squared-hinge": Primal(
        "the squared-hinge SVM", (w, b, _XI), _NORM + C * total(_XI**2), (_MARGIN >= 1 - _XI,), loss="squared_hinge"
    ),
    "perceptron": Primal("the perceptron's linear program", (w, b), sp.S.Zero, (_MARGIN >= 1,), model=None),
    "nu-svc": Primal(
        "the ν-SVM",
        (w, b, rho, _XI),
        _NORM - nu * n * rho + total(_XI),
        (rho - _XI <= _MARGIN, _XI >= 0),
        model="nu-svc",
    ),
    "svr": Primal("ε-SVR", (w, b, _XI, _XI_STAR), _NORM + C * total(_XI + _XI_STAR), _TUBE, _TWINS, model="svr"),
    "nu-svr": Primal(
        "ν-SVR",
        (w, b, epsilon, _XI, _XI_STAR),
        _NORM + C * nu * n * epsilon + C * total(_XI + _XI_STAR),
        _TUBE,
        _TWINS,
        model="nu-svr",
    ),
    "one-class": Primal(
        "the one-class SVM",
        (w, rho, _XI),
        _NORM - nu * n * rho + total(_XI),
        (Dot(w, x[i]) >= rho - _XI, _XI >= 0),
        model="one-class",
    ),
}
