"""The standard form in exact rationals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

Vector = list[fmpq]
Bounds = list[fmpq | None]  # None is infinite


def rational(value: Fraction | float) -> fmpq:
    return fmpq(*value.as_integer_ratio())


def fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def dot(left: Sequence[fmpq], right: Sequence[fmpq]) -> fmpq:
    return sum((a * b for a, b in zip(left, right, strict=True) if a and b), fmpq(0))


def reduced_rows(rows: Sequence[Sequence[fmpq]]) -> tuple[list[Vector], list[int]]:
    """The non-zero rows of the reduced echelon form, and the column of each one's leading 1."""
    echelon, rank = fmpq_mat(list(rows)).rref()
    kept = [[echelon[i, j] for j in range(echelon.ncols())] for i in range(rank)]
    return kept, [next(j for j, entry in enumerate(row) if entry) for row in kept]


@dataclass(frozen=True)
class ExactForm:
    """As `StandardForm`. The true kernel's entries lie within `radius` of K's, which is 0 for a rational kernel."""

    K: list[Vector]
    p: Vector
    lo: Bounds
    hi: Bounds
    ridge: Vector
    groups: list[int]
    sums: Vector
    radius: fmpq

    @classmethod
    def of(
        cls, K: list[Vector], p: Any, lo: Any, hi: Any, ridge: Any, groups: Any, sums: Any, radius: fmpq
    ) -> "ExactForm":
        """From arrays of Fractions or floats, in which an open bound is infinite."""
        low, high = ([None if abs(end) == math.inf else rational(end) for end in ends.tolist()] for ends in (lo, hi))
        linear, ridges, totals = (list(map(rational, values.tolist())) for values in (p, ridge, sums))
        return cls(K, linear, low, high, ridges, groups.tolist(), totals, radius)

    def room(self, beta: Vector, i: int, upwards: bool) -> fmpq | None:
        """How far variable i can move that way, or None if for ever."""
        bound = self.hi[i] if upwards else self.lo[i]
        return None if bound is None else (bound - beta[i] if upwards else beta[i] - bound)

    def can_move(self, beta: Vector, i: int, upwards: bool) -> bool:
        room = self.room(beta, i, upwards)
        return room is None or room > 0

    def free(self, beta: Vector) -> list[int]:
        return [i for i in range(len(beta)) if self.can_move(beta, i, True) and self.can_move(beta, i, False)]

    def per_variable(self, b: Vector) -> Vector:
        """Each variable's b, which is 0 where there is no sum."""
        return [b[group] if b else fmpq(0) for group in self.groups]

    def members(self, group: int) -> list[int]:
        return [i for i, own in enumerate(self.groups) if own == group]

    @cached_property
    def _whole_K(self) -> tuple[fmpz_mat, fmpz]:
        return fmpq_mat(self.K).numer_denom()

    def times(self, beta: Vector) -> Vector:
        """Kβ, in whole numbers over one denominator: reducing each term would take most of the time."""
        (matrix, first), (column, second) = self._whole_K, fmpq_mat(len(beta), 1, beta).numer_denom()
        return [fmpq(entry, first * second) for entry in (matrix * column).entries()]

    def gradient(self, beta: Vector) -> Vector:
        return [p - f - d * value for p, f, d, value in zip(self.p, self.times(beta), self.ridge, beta, strict=True)]

    def extremes(self, beta: Vector, gradient: Vector, group: int) -> tuple[int | None, int | None]:
        """The variable with the largest gradient of those that can rise, and the smallest of those that can fall."""
        members = self.members(group)
        rising, falling = ([i for i in members if self.can_move(beta, i, way)] for way in (True, False))
        return max(rising, key=gradient.__getitem__, default=None), min(falling, key=gradient.__getitem__, default=None)

    def feasible(self, beta: Vector) -> Vector:
        """A feasible point near beta. Free variables take up what the sums lack before any variable leaves a bound."""
        beta = [_clipped(*triple) for triple in zip(beta, self.lo, self.hi, strict=True)]
        free = set(self.free(beta))
        for group, total in enumerate(self.sums):
            members = self.members(group)
            need = total - sum(beta[i] for i in members)
            for i in sorted(members, key=lambda i: i not in free):
                moved = _clipped(beta[i] + need, self.lo[i], self.hi[i])
                beta[i], need = moved, need - (moved - beta[i])
        return beta


def _clipped(value: fmpq, low: fmpq | None, high: fmpq | None) -> fmpq:
    return low if low is not None and value < low else high if high is not None and value > high else value
