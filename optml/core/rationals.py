"""Numbers as people type them, read as exact fractions."""

import math
import re
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from numbers import Integral, Rational
from typing import Any

import numpy as np

from optml.core.errors import InputError

_HUGE_EXPONENT = re.compile(r"[eE][+-]?0*[1-9][\d_]{3,}")  # 1e999999999 would fill the memory


def to_fraction(value: Any, name: str = "the value") -> Fraction:
    """Read an int, Fraction, Decimal or text such as "1/3" or "0.67". A float counts as it prints: 0.1 is 1/10."""
    if isinstance(value, Integral | np.bool_):
        return Fraction(int(value))
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, str | float | np.floating | Decimal):
        text = re.sub(r"\s*/\s*", "/", str(value).replace("−", "-"))
        try:
            if not _HUGE_EXPONENT.search(text):
                return Fraction(text)
        except (ValueError, ZeroDivisionError):
            pass
    raise InputError(f"{name} is {value!r}, which is not a finite number. Write it like 3, -0.67 or 1/3.")


def to_fractions(values: Any, name: str, ndim: int, read: Callable[[Any, str], object] = to_fraction) -> np.ndarray:
    """An object array with `ndim` dimensions, of Fractions or of what `read` makes of each entry."""
    if hasattr(values, "toarray"):
        values = values.toarray()
    cells = values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
    if cells.ndim != ndim:
        shape = "a list of numbers" if ndim == 1 else "a table of numbers, with rows of equal length"
        raise InputError(f"{name} must be {shape}.")
    fractions = np.empty(cells.shape, dtype=object)
    for index in np.ndindex(cells.shape):
        fractions[index] = read(cells[index], f"{name}{list(index)}")
    return fractions


def rounded(value: Fraction | float, way: str, digits: int = 4) -> Decimal:
    """The value to a few significant digits, rounded "up" or "down" so that a bound stays a bound."""
    if abs(value) == math.inf:
        return Decimal(float(value))
    exact = to_fraction(value)
    return Context(digits, ROUND_CEILING if way == "up" else ROUND_FLOOR).divide(exact.numerator, exact.denominator)


def exact_gamma(gamma: Any, X: np.ndarray, weights: np.ndarray) -> Fraction:
    """A kernel's gamma, given as a number or as "scale" or "auto", for arrays of Fractions."""
    if not isinstance(gamma, str) or gamma not in ("scale", "auto"):
        return to_fraction(gamma, "gamma")
    if gamma == "auto":
        return Fraction(1, X.shape[1])
    mean = (weights @ X).sum() / (weights.sum() * X.shape[1])
    spread = (weights @ (X - mean) ** 2).sum() / weights.sum()
    return 1 / spread if spread else Fraction(1)


def to_float(value: Any, name: str) -> float:
    """One number as a float. It may be infinite, or text such as "1/3" or "inf"."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = float(to_fraction(value, name))
    if math.isnan(number):
        raise InputError(f"{name} is NaN. Give a number.")
    return number
