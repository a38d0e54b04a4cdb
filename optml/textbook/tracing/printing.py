"""What the tables of all traces share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Context
from fractions import Fraction

import numpy as np

from optml.core.display import Table, show

_PRINTED_STEPS = 100
_LAST_STEPS = 10
_PRINTED_GRAM = 20  # points
_LONGEST_PART = 10**7  # nobody works by hand with a longer numerator or denominator
_DIGITS = 6


@dataclass(frozen=True)
class BadStep:
    """The first step, counted from 1, that breaks the rule. `index` is its point, or in SMO `pair` its two points."""

    number: int
    index: int | None
    reason: str
    pair: tuple[int, int] | None = None


def brief(value: object) -> str:
    """A number or a vector, with a long fraction as a few digits."""
    if isinstance(value, tuple | list | np.ndarray):
        return f"({', '.join(map(brief, value))})"
    if isinstance(value, Fraction) and max(abs(value.numerator), value.denominator) >= _LONGEST_PART:
        return f"≈{Context(_DIGITS).divide(value.numerator, value.denominator).normalize():g}"
    return "∞" if value == np.inf else show(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(rows: list[Sequence[object]]) -> list[Sequence[object]]:
    """The start and the steps of a trace, without the middle of a long one."""
    if len(rows) - 1 <= _PRINTED_STEPS:
        return rows
    return [*rows[: _PRINTED_STEPS - _LAST_STEPS], ["…"] * len(rows[0]), *rows[-_LAST_STEPS:]]


def gram_tables(gram: np.ndarray, formula: str, exact: bool) -> list[Table]:
    """The Gram matrix, if it is small enough to read."""
    if len(gram) > _PRINTED_GRAM:
        return []
    numbers = range(1, len(gram) + 1)
    rows = [(number, *(row if exact else map(brief, row))) for number, row in zip(numbers, gram, strict=True)]
    return [Table(f"Gram matrix, K(x, z) = {formula}", ("", *map(str, numbers)), rows)]


def verdict(bad_step: BadStep | None, replayed: bool) -> list[str]:
    if bad_step:
        return [f"Step {bad_step.number} is wrong. {bad_step.reason}"]
    return ["Every step given follows the rule."] if replayed else []


def in_floats(value: object) -> object:
    """Nested data with each Fraction as a float, since a rounded number should not pass for an exact one."""
    if isinstance(value, Mapping):
        return {name: in_floats(entry) for name, entry in value.items()}
    if isinstance(value, tuple | list | np.ndarray):
        return list(map(in_floats, value))
    return float(value) if isinstance(value, Fraction) else value
