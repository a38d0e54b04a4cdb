"""Arrays of exact rationals, with the operations of `Balls`, so that one piece of code can work in either."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from flint import fmpq

from optml.core.arrays import Floats, Ints


class Rationals:
    """`values` is an array of flint's fmpq."""

    __slots__ = ("values",)

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    @classmethod
    def listed(cls, values: Iterable[fmpq]) -> "Rationals":
        return cls(np.fromiter(values, dtype=object))

    @classmethod
    def of(cls, data: Floats) -> "Rationals":
        """A user's numbers. A float counts as it prints, so 0.1 is 1/10."""
        distinct, places = np.unique(data, return_inverse=True)
        return cls.listed(fmpq(*Decimal(repr(value)).as_integer_ratio()) for value in distinct.tolist())[places]

    @classmethod
    def binary(cls, data: Floats) -> "Rationals":
        """The floats' own values."""
        return cls.listed(fmpq(*value.as_integer_ratio()) for value in data.tolist())

    @classmethod
    def joined(cls, parts: Sequence["Rationals"]) -> "Rationals":
        return cls(np.concatenate([part.values for part in parts]))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> "Rationals":
        return Rationals(self.values[index])

    def __neg__(self) -> "Rationals":
        return Rationals(-self.values)

    def __add__(self, other: "Rationals") -> "Rationals":
        return Rationals(self.values + other.values)

    def __sub__(self, other: "Rationals") -> "Rationals":
        return Rationals(self.values - other.values)

    def __mul__(self, other: "Rationals") -> "Rationals":
        return Rationals(self.values * other.values)

    def reciprocal(self) -> "Rationals":
        return Rationals(1 / self.values)

    def summed(self, groups: Ints, count: int) -> "Rationals":
        sums = np.full(count, fmpq(0), dtype=object)
        np.add.at(sums, groups, self.values)
        return Rationals(sums)

    def total(self) -> "Rationals":
        return self.summed(np.zeros(len(self), dtype=np.int64), 1)

    def floats(self) -> Floats:
        return np.array([int(value.p) / int(value.q) for value in self.values], dtype=float)

    def signs(self) -> Ints:
        return np.array([(value > 0) - (value < 0) for value in self.values], dtype=np.int64)
