"""Numbers, symbols and sums as they are written by hand, in plain Unicode."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from optml.core.display import show

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def written(value: Any) -> str:
    """A number or vector inside a formula."""
    return show(value).replace("-", "−")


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
            space = " " if "/" in size and symbol else ""
            text += f" {'−' if coefficient < 0 else '+'} {size}{space}{symbol}"
    return "−" + text[3:] if text.startswith(" −") else text[3:] or "0"
