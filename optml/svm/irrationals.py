"""Numbers such as √2 in a problem or an answer. They are sympy's, which is loaded only when one turns up.

Everything that needs a field of fractions works on a stand-in: a Fraction that agrees with the number to 150 digits.
"""

import math
from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import ArrayLike

from optml.core.arrays import Matrix
from optml.core.errors import InputError, SizeLimitError
from optml.core.rationals import to_fraction, to_fractions
from optml.core.validation import as_matrix

if TYPE_CHECKING:
    import sympy

Exact: TypeAlias = Union[Fraction, "sympy.Expr"]

_DIGITS = 150
_MAX_TERMS = 20_000  # of a product of sums, multiplied out; each takes sympy about 0.1 ms
STAND_IN_ERROR = Fraction(1, 10 ** (_DIGITS - 20))  # relative; it leaves room for sums of stand-ins that cancel


def read_exact(value: Any, name: str) -> Exact:
    """A number, or text such as "1/3", "sqrt(2)" or "\\frac{1}{√2}". It is a Fraction wherever it is rational."""
    try:
        return to_fraction(value, name)
    except InputError:
        if hasattr(value, "is_real") and value.is_number and value.is_real:
            return simplified(value)
        if not isinstance(value, str):
            raise
    from optml.symbolic.typed import read_number

    try:
        return simplified(read_number(value))
    except InputError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name} is {value[:60]!r}, which is not a finite number. {reason}") from None


def read_rational(value: Any, name: str) -> Fraction:
    """A parameter, which exact arithmetic takes only as a fraction."""
    number = read_exact(value, name)
    if not isinstance(number, Fraction):
        raise InputError(f"{name} is {number}, which is irrational. Round it, as in {float(number):.6g}.")
    return number


def read_exact_table(X: ArrayLike, name: str) -> np.ndarray:
    """An object array with one point a row."""
    return to_fractions(X, name, 2, read_exact)


def in_floats(X: Any) -> Matrix:
    """Checked points, whose entries may be expressions."""
    try:
        return as_matrix(X)
    except InputError:
        if hasattr(X, "toarray") or not any(isinstance(cell, str) for cell in np.array(X, dtype=object).flat):
            raise
    return as_matrix(read_exact_table(X, "X"))


def simplified(value: Exact) -> Exact:
    """The number with its products multiplied out and no root below the line; a Fraction if it is rational."""
    if isinstance(value, Fraction | int):
        return Fraction(value)
    if isinstance(value, float):  # as an irrational kernel's values are
        return value
    import sympy

    value = multiplied_out(value)
    if any(power.exp.is_negative for power in value.atoms(sympy.Pow)):
        value = multiplied_out(sympy.radsimp(value))
    return Fraction(int(value.p), int(value.q)) if value.is_Rational else value


def multiplied_out(expression: "sympy.Expr") -> "sympy.Expr":
    if _terms_at_most(expression) > _MAX_TERMS:
        raise SizeLimitError(f"Multiplied out, this has more than {_MAX_TERMS:,} terms. Simplify it.")
    return expression.expand()


def _terms_at_most(expression: "sympy.Expr") -> int:
    counts = [min(_terms_at_most(part), _MAX_TERMS + 1) for part in expression.args]
    if expression.is_Add:
        return sum(counts)
    if expression.is_Pow and expression.exp.is_Rational:
        power = max(1, min(int(abs(expression.exp)), _MAX_TERMS))
        return math.comb(counts[0] + power - 1, power)
    return math.prod(counts)


def stand_in(value: Exact) -> Fraction:
    return value if isinstance(value, Fraction) else Fraction(str(value.evalf(_DIGITS)))


def square_root(value: Fraction) -> Fraction:
    """The root if it is rational, and otherwise its stand-in."""
    scale = 10**_DIGITS
    return Fraction(math.isqrt(value.numerator * value.denominator * scale**2), value.denominator * scale)


def exact_root(value: Fraction) -> Exact:
    root = square_root(value)
    if root**2 == value:
        return root
    import sympy

    return sympy.sqrt(value)
