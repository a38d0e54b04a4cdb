"""A kernel that is typed as a formula, and the built-in kernel that it may turn out to be."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import arb, ctx, fmpq
from scipy import sparse

from optml.core.arrays import Floats, Matrix
from optml.core.display import show
from optml.core.errors import InputError
from optml.symbolic import algebra
from optml.symbolic.algebra import Expr
from optml.symbolic.typed import KernelFormula, read_formula

_GUARD_DIGITS = 15  # beyond those that are relied on
_INNER, _LEFT_SQUARED, _RIGHT_SQUARED = sp.symbols("xz xx zz", real=True, cls=sp.Dummy)


class BuiltIn(NamedTuple):
    """A kernel's name, with scikit-learn's parameters."""

    name: str
    gamma: Fraction = Fraction(1)
    degree: int = 3
    coef0: Fraction = Fraction(0)


@dataclass(frozen=True)
class TypedKernel:
    """Calling it gives the matrix of values in floats. The one letter that it may hold, beside the points, is gamma."""

    text: str
    gamma: Fraction = Fraction(1)

    @property
    def formula(self) -> KernelFormula:
        return _read(self.text)

    @property
    def uses_gamma(self) -> bool:
        return bool(self.formula.parameters)

    def __str__(self) -> str:
        return f"{self.text.strip()}, where gamma = {show(self.gamma)}" if self.uses_gamma else self.text.strip()

    def __call__(self, A: Matrix, B: Matrix) -> Floats:
        left, right = (rows.toarray() if sparse.issparse(rows) else rows for rows in (A, B))
        values = self.formula(left, right, {"gamma": float(self.gamma)})
        if not np.isfinite(values).all():
            i, j = np.argwhere(~np.isfinite(values))[0]
            raise self._undefined(left[i], right[j])
        return values

    def exact(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """An object array: of Fractions where the value is rational, and else of sympy numbers."""
        self(np.array(A, dtype=float), np.array(B, dtype=float))  # refuses what is undefined or overflows
        return self.formula.exact(A, B, {"gamma": self.gamma})

    @cached_property
    def built_in(self) -> BuiltIn | None:
        """The same kernel by name, which is faster, and known to meet Mercer's condition."""
        letters = [letter for letter in algebra.letters_in(self.formula.expression) if letter.name == "gamma"]
        expression = self.formula.expression.xreplace(dict.fromkeys(letters, sp.Rational(self.gamma)))
        expression = expression.xreplace({total: _in_products(total) for total in expression.atoms(algebra.Total)})
        if not expression.free_symbols <= {_INNER, _LEFT_SQUARED, _RIGHT_SQUARED}:
            return None
        if expression == _INNER:
            return BuiltIn("linear")
        if expression.func is sp.exp:
            distance = _LEFT_SQUARED + _RIGHT_SQUARED - 2 * _INNER
            rate = -sp.diff(expression.exp, _LEFT_SQUARED)
            is_rbf = rate.is_Rational and rate > 0 and sp.expand(expression.exp + rate * distance) == 0
            return BuiltIn("rbf", _fraction(rate)) if is_rbf else None
        base, power = expression.as_base_exp()
        slope, constant = sp.diff(base, _INNER), base.subs(_INNER, 0)
        if power.is_Integer and power > 0 and slope.is_Rational and slope > 0 and constant.is_Rational:
            return BuiltIn("poly", _fraction(slope), int(power), _fraction(constant))
        return None

    def _undefined(self, x: Floats, z: Floats) -> InputError:
        return InputError(
            f"The kernel {show(self.text)} has no finite value at x = {show(x[:8])} and z = {show(z[:8])}. "
            "Change the formula, or scale the features."
        )


def as_ball(value: Fraction | Expr) -> fmpq | arb:
    """An exact value as it is if it is rational, and else as a ball at flint's present precision."""
    if isinstance(value, Fraction | int):
        return fmpq(*value.as_integer_ratio())
    near = _fraction(sp.Rational(value.evalf(ctx.dps + _GUARD_DIGITS)))
    return arb(fmpq(*near.as_integer_ratio())) * arb(1, fmpq(1, 10**ctx.dps))


@lru_cache(maxsize=64)
def _read(text: str) -> KernelFormula:
    formula = read_formula(text)
    for letter in formula.parameters:
        if letter != "gamma":
            raise InputError(
                f"The kernel {show(text)} holds the letter {letter}, which has no value. Put a number in its place; "
                "the points are x and z."
            )
    return formula


def _in_products(total: Expr) -> Expr:
    """A sum over the features, written in x·z, x·x and z·z where it can be."""
    polynomial = total.body.xreplace({entry: sp.Dummy() for entry in total.atoms(algebra.Entry)}).as_poly()
    if polynomial is None or polynomial.total_degree() != 2:
        return total
    expanded = algebra.expand(total)
    return expanded.xreplace({term: _product(term) for term in expanded.atoms(algebra.Total)})


def _product(term: Expr) -> Expr:
    entries = term.body.atoms(algebra.Entry)
    if any(term.bound != entry.args[2:] for entry in entries):
        return term
    sides = {entry.args[1].dimension for entry in entries}
    if len(sides) == 2 and term.body == sp.Mul(*entries):
        return _INNER
    if len(entries) == 1 and term.body == sp.Mul(*entries) ** 2:
        return _LEFT_SQUARED if sides == {"left"} else _RIGHT_SQUARED
    return term


def _fraction(number: Expr) -> Fraction:
    return Fraction(int(number.p), int(number.q))
