"""Numbers, symbols and sums as they are written by hand, in plain Unicode."""

import math
import re
from collections.abc import Iterable, Sequence
from decimal import Context
from fractions import Fraction
from typing import Any

from flint import fmpz

from optml.core.display import show

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_LONG_DENOMINATOR, _LONG_NUMERATOR = 10**3, 10**5  # from here on, a reader cannot tell a fraction's size at a glance
_LONG_RADICAND = 10**6


def written(value: object) -> str:
    """A number or vector inside a formula."""
    return re.sub(r"sqrt\((\d+)\)", r"√\1", show(value)).replace("*√", "√").replace("-", "−")


def is_short(value: object) -> bool:
    """Whether it is a whole number, or a fraction whose size is plain to see."""
    if not isinstance(value, Fraction):
        return isinstance(value, int)
    return value.denominator == 1 or (value.denominator < _LONG_DENOMINATOR and abs(value.numerator) < _LONG_NUMERATOR)


def approximately(value: Any, digits: int = 8) -> str:
    """A decimal of this many significant digits."""
    if not isinstance(value, Fraction):
        return f"{float(value):.{digits}g}"
    near = Context(digits).divide(value.numerator, value.denominator)
    fits_a_float = digits <= 15 and abs(near.adjusted()) < 300
    return f"{float(near) if fits_a_float else near.normalize():.{digits}g}"


def with_decimal(value: object) -> str:
    """An exact number or vector, with decimals beside it if it has a long fraction or a root."""
    entries = value if isinstance(value, Sequence) else [value]
    if isinstance(value, str | float) or all(map(is_short, entries)):
        return show(value)
    near = ", ".join(map(approximately, entries))
    near = f"({near})" if isinstance(value, Sequence) else near
    return near if "≈" in show(value) else f"{show(value)} ≈ {near}"


def root_text(square: Fraction) -> str:
    """√square, as in "3/2" or "2√5/5 ≈ 0.89442719". A long one is only a decimal."""
    radicand = square.numerator * square.denominator
    if math.isqrt(radicand) ** 2 == radicand:
        return with_decimal(Fraction(math.isqrt(radicand), square.denominator))
    near = approximately(Fraction(Context(20).sqrt(Context(40).divide(square.numerator, square.denominator))))
    if radicand >= _LONG_RADICAND:
        return near
    whole = math.prod(int(prime) ** (power // 2) for prime, power in fmpz(radicand).factor())
    above, below = Fraction(whole, square.denominator).as_integer_ratio()
    return f"{above if above > 1 else ''}√{radicand // whole**2}{f'/{below}' if below > 1 else ''} ≈ {near}"


def raised(symbol: str, power: int) -> str:
    return symbol if power == 1 else symbol + str(power).translate(_SUPERSCRIPTS)


def factor(value: Fraction | int) -> str:
    """A number that follows an operator."""
    return f"({written(value)})" if value < 0 else written(value)


def indexed(letter: str, index: int) -> str:
    """The symbol for the point or feature at this index, numbered from 1."""
    return letter + str(index + 1).translate(_SUBSCRIPTS)


def combination(terms: Iterable[tuple[Any, str]]) -> str:
    """A sum of (coefficient, symbol) terms as it is written by hand. The constant's symbol is empty."""
    text = ""
    for coefficient, symbol in terms:
        if coefficient:
            size = "" if abs(coefficient) == 1 and symbol else written(abs(coefficient))
            size = f"({size})" if " " in size else size
            space = " " if symbol and not re.fullmatch(r"[\d.]*", size) else ""
            text += f" {'−' if coefficient < 0 else '+'} {size}{space}{symbol}"
    return "−" + text[3:] if text.startswith(" −") else text[3:] or "0"
