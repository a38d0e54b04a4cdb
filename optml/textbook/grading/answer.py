"""A proposed answer: each number with the range of values that it may be a rounding of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from optml.core.errors import InputError
from optml.core.validation import whole
from optml.svm.exact_problem import ExactProblem
from optml.textbook.grading.precision import MAX_DIGITS, Typed, rounded_places

SOLVER_ACCURACY = Fraction(1, 10**5)  # relative; allowed to numbers too long to have been rounded by hand
ACCURACY_AT_A_TIE = Fraction(1, 10**3)  # there a gap of ε leaves an error of about √ε
_LONG_DENOMINATOR = 10**9
ZERO = Fraction(0)


@dataclass(frozen=True)
class Part:
    """w, b or α. Entry k stands for any number within `radii[k]` of `values[k]`."""

    values: list[Fraction]
    radii: list[Fraction]

    @classmethod
    def exactly(cls, values: Sequence[Fraction]) -> "Part":
        return cls(list(values), [ZERO] * len(values))

    @property
    def low(self) -> list[Fraction]:
        return [value - radius for value, radius in zip(self.values, self.radii, strict=True)]

    @property
    def high(self) -> list[Fraction]:
        return [value + radius for value, radius in zip(self.values, self.radii, strict=True)]

    def covers(self, values: Sequence[Fraction]) -> bool:
        return all(low <= value <= high for low, value, high in zip(self.low, values, self.high, strict=True))

    def times(self, factor: Fraction | int | Sequence[int]) -> "Part":
        factors: Sequence[Any] = factor if isinstance(factor, Sequence) else [factor] * len(self.values)
        return Part(
            [value * f for value, f in zip(self.values, factors, strict=True)],
            [radius * abs(f) for radius, f in zip(self.radii, factors, strict=True)],
        )

    def widened(self, factor: int) -> "Part":
        return Part(self.values, [radius * factor for radius in self.radii])


@dataclass(frozen=True)
class Answer:
    """`parts` holds those of "w", "b" and "alpha" that were given. `places` are the decimals that they were read at."""

    parts: dict[str, Part]
    places: frozenset[int]
    in_decimals: bool
    from_solver: bool
    accuracy: Fraction  # allowed to a solver

    @classmethod
    def read(
        cls, problem: ExactProblem, w: Any, b: Any, alpha: Any, decimals: Any, accuracy: Fraction = SOLVER_ACCURACY
    ) -> "Answer":
        typed = _typed_parts(problem, w, b, alpha)
        decimals = None if decimals is None else min(whole(decimals, "decimals", 0), MAX_DIGITS)
        numbers = [number for part in typed.values() for number in part]
        from_solver = decimals is None and any(number.is_machine_output for number in numbers)
        places, parts = rounded_places(typed, decimals), {}
        for name, part in typed.items():
            values = [number.value for number in part]
            radii = [ZERO if count is None else Fraction(1, 2 * 10**count) for count in places[name]]
            if from_solver:
                sizes = _sizes(problem, name, values)
                radii = [max(radius, accuracy * size) for radius, size in zip(radii, sizes, strict=True)]
            parts[name] = Part(values, radii)
        used = frozenset(count for counts in places.values() for count in counts if count is not None)
        return cls(parts, used, any(number.is_decimal for number in numbers), from_solver, accuracy)

    def scaled(self, **factors: Fraction | int | Sequence[int]) -> "Answer":
        """The answer with the named parts multiplied."""
        return replace(self, parts={name: part.times(factors.get(name, 1)) for name, part in self.parts.items()})

    def only(self, name: str) -> "Answer":
        return replace(self, parts={name: self.parts[name]})

    def plain(self, value: Fraction) -> Fraction | float:
        """A number computed from the answer, in the answer's own style."""
        return float(f"{float(value):.8g}") if self.in_decimals else readable(value)


def readable(value: Fraction) -> Fraction | float:
    """The fraction, unless it is too long to read."""
    return value if value.denominator < _LONG_DENOMINATOR else float(f"{float(value):.8g}")


def _typed_parts(problem: ExactProblem, w: Any, b: Any, alpha: Any) -> dict[str, list[Typed]]:
    if w is None and b is None and alpha is None:
        raise InputError("There is nothing to check. Give at least one of w, b and alpha.")
    if w is not None and problem.kernel != "linear":
        raise InputError("Only the linear kernel has an explicit w. Give alpha and b.")
    wanted = {
        "w": (w, len(problem.X[0]), "one for each feature"),
        "b": (b, 1, "the intercept"),
        "alpha": (alpha, len(problem.y), "one for each point, with 0 for those that are not support vectors"),
    }
    return {name: _typed(name, *details) for name, details in wanted.items() if details[0] is not None}


def _typed(name: str, given: Any, length: int, meaning: str) -> list[Typed]:
    cells = np.asarray(given) if hasattr(given, "dtype") else np.array(given, dtype=object)
    if cells.size != length or cells.squeeze().ndim > 1:
        count = f"{length} number{'s' * (length > 1)}"
        raise InputError(f"{name} must hold {count} ({meaning}), but it holds {cells.size}.")
    return [Typed.read(cell, name if length == 1 else f"Entry {k} of {name}") for k, cell in enumerate(cells.flat, 1)]


def _sizes(problem: ExactProblem, name: str, values: list[Fraction]) -> list[Fraction]:
    """What a solver's error in each entry is relative to. An entry near 0 takes its size from the problem."""
    if name == "alpha":
        return [max(map(abs, values))] * len(values)
    if name == "b":  # capped, or far from the origin the allowance would pass the margin itself
        return [min(max(abs(values[0]), Fraction(1)), Fraction(1000))]
    spreads = [max(column) - min(column) or Fraction(1) for column in zip(*problem.X, strict=True)]
    floors = [1 / spread if problem.C is None else min(1 / spread, problem.C * spread) for spread in spreads]
    return [max(abs(value), floor) for value, floor in zip(values, floors, strict=True)]
