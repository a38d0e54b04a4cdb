"""The points and the numbers of a trace, read as Fractions."""

from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from optml.core.errors import InputError, SizeLimitError
from optml.core.rationals import to_fractions
from optml.svm.irrationals import read_rational

MAX_POINTS = 500
MAX_FEATURES = 200
MAX_TABLE_CELLS = 2_000_000  # points × updates

Vector = tuple[Fraction, ...]
Number = int | float | str | Fraction


def hand_points(X: ArrayLike) -> np.ndarray:
    """A table of Fractions, one point a row."""
    cells = X if hasattr(X, "shape") else np.array(X, dtype=object)
    shape = cells.shape
    if len(shape) == 2 and (shape[0] > MAX_POINTS or shape[1] > MAX_FEATURES):
        raise SizeLimitError(
            f"A trace is limited to {MAX_POINTS} points with {MAX_FEATURES} features, but X has shape {shape}. "
            "Use Perceptron or SVC for data of this size."
        )
    if 0 in shape:
        raise InputError("X is empty. Give one point a row.")
    return to_fractions(cells, "X", 2, read_rational)


def listed(values: object) -> object:
    """A list that is typed as one piece of text, taken apart. Each entry keeps the digits that it was typed with."""
    if not isinstance(values, str):
        return values
    from optml.symbolic.typed import read_listed_numbers

    entries: list[object] = []
    for entry in read_listed_numbers(values):
        is_plain = len(entry.numerals) == 1 and abs(entry.value) == Fraction(entry.numerals[0])
        entries.append("-" * bool(entry.value < 0) + entry.numerals[0] if is_plain else entry.value)
    return entries


def vector(values: object, name: str, length: int) -> Vector:
    """So many Fractions, from a list or from text such as "(1/2, -1)"."""
    entries = to_fractions(listed(values), name, 1, read_rational)
    if len(entries) != length:
        raise InputError(f"{name} must have {length} entries, but it has {len(entries)}.")
    return tuple(entries)


def positive_fraction(value: object, name: str) -> Fraction:
    number = read_rational(value, name)
    if number <= 0:
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return number


def require_table_fits(n_points: int, n_steps: int) -> None:
    if n_points * n_steps > MAX_TABLE_CELLS:
        raise SizeLimitError(
            f"A trace of {n_points} points is limited to {MAX_TABLE_CELLS // n_points:,} updates. "
            "Ask for fewer, or use Perceptron or SVC."
        )
