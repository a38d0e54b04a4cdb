"""Arrays of numbers that are known only to within a radius. Every operation adds its own rounding to the radius."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from optml.core.arrays import EPS, Bools, Floats, Ints, sums_by

# EPS is twice the error of one rounding. The spare half, and this factor, cover the rounding of the radius itself.
_OUTWARDS = 1 + 8 * EPS
_UNDERFLOW = 1e-300  # more than a product can lose below the smallest normal float
_LONG_SUM = 2_000
_PRIME = 1_009  # deals terms out evenly, even where a group's terms come at a regular stride


class Balls:
    """The true number k lies within radius[k] of middle[k]."""

    __slots__ = ("middle", "radius")

    def __init__(self, middle: Floats, radius: Floats | None = None) -> None:
        self.middle = middle
        self.radius = np.zeros(middle.shape) if radius is None else radius

    @classmethod
    def of(cls, data: Floats) -> "Balls":
        """A user's numbers. Each ball holds both the float and the decimal that it prints as."""
        return cls(data, (EPS / 2) * np.abs(data))

    @classmethod
    def joined(cls, parts: Sequence["Balls"]) -> "Balls":
        return cls(np.concatenate([part.middle for part in parts]), np.concatenate([part.radius for part in parts]))

    def __len__(self) -> int:
        return len(self.middle)

    def __getitem__(self, index: Any) -> "Balls":
        return Balls(self.middle[index], self.radius[index])

    def __setitem__(self, index: Any, other: "Balls") -> None:
        self.middle[index], self.radius[index] = other.middle, other.radius

    def __neg__(self) -> "Balls":
        return Balls(-self.middle, self.radius)

    def __add__(self, other: "Balls") -> "Balls":
        middle = self.middle + other.middle
        return Balls(middle, (self.radius + other.radius + EPS * np.abs(middle)) * _OUTWARDS)

    def __sub__(self, other: "Balls") -> "Balls":
        return self + -other

    def __mul__(self, other: "Balls") -> "Balls":
        size = np.abs(other.middle)
        radius = np.abs(self.middle) * (other.radius + EPS * size) + self.radius * (size + other.radius)
        return Balls(self.middle * other.middle, radius * _OUTWARDS + _UNDERFLOW)

    def reciprocal(self) -> "Balls":
        """The radius is infinite where a ball holds 0."""
        size = np.abs(self.middle)
        least = np.maximum(size - self.radius, 0.0)
        return Balls(1 / self.middle, (self.radius / least + EPS) / size * _OUTWARDS + _UNDERFLOW)

    def summed(self, groups: Ints, count: int) -> "Balls":
        """The sum of each group. In any order, k terms lose less than k − 1 roundings of the sum of their sizes."""
        lengths = np.bincount(groups, minlength=count)
        if lengths.max(initial=0) > _LONG_SUM:  # in two stages, so that no term goes through that many roundings
            parts = np.where(lengths > _LONG_SUM, np.sqrt(lengths).astype(np.int64), 1)
            part_of = (np.cumsum(parts) - parts)[groups] + np.arange(len(groups)) % _PRIME % parts[groups]
            partial = self._added(part_of, np.bincount(part_of, minlength=parts.sum()))
            return partial._added(np.repeat(np.arange(count), parts), parts)
        return self._added(groups, lengths)

    def _added(self, groups: Ints, lengths: Ints) -> "Balls":
        count = len(lengths)
        lost = EPS * (lengths - 1) * sums_by(groups, np.abs(self.middle), count)
        radius = (sums_by(groups, self.radius, count) + lost) * (_OUTWARDS + EPS * lengths)
        return Balls(sums_by(groups, self.middle, count), radius)

    def total(self) -> "Balls":
        return self.summed(np.zeros(len(self), dtype=np.int64), 1)

    def floats(self) -> Floats:
        return self.middle

    def lower(self) -> Floats:
        return np.where(self.radius == 0, self.middle, np.nextafter(self.middle - self.radius, -np.inf))

    def upper(self) -> Floats:
        return np.where(self.radius == 0, self.middle, np.nextafter(self.middle + self.radius, np.inf))

    def magnitude(self) -> Floats:
        """An upper bound on the absolute value."""
        return (np.abs(self.middle) + self.radius) * _OUTWARDS

    def is_nonnegative(self) -> Bools:
        return self.middle >= self.radius


def norm_above(sizes: Floats, axis: int | None = None) -> Any:
    """An upper bound on the Euclidean norm."""
    count = sizes.size if axis is None else sizes.shape[axis]
    return np.sqrt((sizes * sizes).sum(axis=axis) + _UNDERFLOW) * (_OUTWARDS + EPS * count)
