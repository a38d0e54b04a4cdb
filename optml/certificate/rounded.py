"""The KKT conditions for an answer whose numbers were rounded, in exact arithmetic.

Each number stands for a range. A condition is broken only if no numbers in those ranges meet it, so a reported fault
is never the rounding's.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from fractions import Fraction
from typing import Self

from flint import fmpq_mat

from optml.certificate.exact_form import ExactForm, fraction, rational

# Solvers stop by default at residuals near 1e-3, and their answers then lie a few times further from the optimum.
SOLVER_ACCURACY = Fraction(5, 1000)

ZERO = Fraction(0)
Factors = Fraction | int | Sequence[Fraction | int]


@dataclass(frozen=True)
class Rounded:
    """Entry k stands for any number within `radii[k]` of `values[k]`."""

    values: list[Fraction]
    radii: list[Fraction]

    @staticmethod
    def exactly(values: Iterable[Fraction]) -> "Rounded":
        listed = list(values)
        return Rounded(listed, [ZERO] * len(listed))

    @property
    def low(self) -> list[Fraction]:
        return [value - radius for value, radius in zip(self.values, self.radii, strict=True)]

    @property
    def high(self) -> list[Fraction]:
        return [value + radius for value, radius in zip(self.values, self.radii, strict=True)]

    def covers(self, values: Sequence[Fraction]) -> bool:
        return all(low <= value <= high for low, value, high in zip(self.low, values, self.high, strict=True))

    def overlaps(self, other: "Rounded") -> bool:
        """Whether the two can be equal."""
        return self.widened(other.radii).covers(other.values)

    def times(self, factors: Factors) -> Self:
        each = self._each(factors)
        values = [value * factor for value, factor in zip(self.values, each, strict=True)]
        radii = [radius * abs(Fraction(factor)) for radius, factor in zip(self.radii, each, strict=True)]
        return replace(self, values=values, radii=radii)

    def widened(self, amounts: Factors) -> Self:
        return replace(
            self, radii=[radius + more for radius, more in zip(self.radii, self._each(amounts), strict=True)]
        )

    def through(self, rows: Iterable[Sequence[Fraction | int]]) -> "Rounded":
        """A matrix times these numbers, with their rounding carried along."""
        values, radii = [], []
        for row in rows:
            values.append(sum((entry * value for entry, value in zip(row, self.values, strict=True) if value), ZERO))
            radii.append(
                sum((abs(Fraction(entry)) * size for entry, size in zip(row, self.radii, strict=True) if size), ZERO)
            )
        return Rounded(values, radii)

    def _each(self, factors: Factors) -> Sequence[Fraction | int]:
        return factors if isinstance(factors, Sequence) else [factors] * len(self.values)


class Fault(Enum):
    """How a variable breaks its conditions."""

    BELOW_BOUND = auto()
    ABOVE_BOUND = auto()
    MUST_RISE = auto()  # p − f − ridge·β is positive, and β is not at its upper bound
    MUST_FALL = auto()


def bounds_of(form: ExactForm, i: int) -> tuple[Fraction | float, Fraction | float]:
    low, high = form.lo[i], form.hi[i]
    return -math.inf if low is None else fraction(low), math.inf if high is None else fraction(high)


def kernel_values(form: ExactForm, beta: Rounded) -> Rounded:
    """Kβ, which is f without b at each variable's point."""
    values = [fraction(value) for value in form.times(list(map(rational, beta.values)))]
    doubt = fraction(form.radius) * sum((abs(value) for value in beta.values), ZERO)
    if not any(beta.radii):
        return Rounded.exactly(values).widened(doubt)
    sizes = fmpq_mat([list(map(abs, row)) for row in form.K])
    radii = sizes * fmpq_mat([[rational(radius)] for radius in beta.radii])
    return Rounded(values, [fraction(radius) + doubt for radius in radii.entries()])


def slopes(form: ExactForm, beta: Rounded | None, f: Rounded) -> Rounded:
    """p − f − ridge·β, which is 0 for a free variable at the optimum."""
    values = [fraction(p) - value for p, value in zip(form.p, f.values, strict=True)]
    if beta is None:
        return Rounded(values, f.radii)
    pull = beta.times([fraction(ridge) for ridge in form.ridge])
    return Rounded([value - less for value, less in zip(values, pull.values, strict=True)], f.radii).widened(pull.radii)


def has_room(form: ExactForm, beta: Rounded | None, i: int, upwards: bool) -> bool:
    """Whether the variable is surely short of its bound on that side. An unknown one is, only at a hard constraint."""
    low, high = bounds_of(form, i)
    if beta is None:
        return not form.ridge[i] and math.isinf(high if upwards else low)
    return beta.values[i] + beta.radii[i] < high if upwards else beta.values[i] - beta.radii[i] > low


def faults(form: ExactForm, beta: Rounded | None, f: Rounded) -> list[Fault | None]:
    """The first condition that each variable breaks. Without β, only the hard constraints on f are judged."""
    slope = slopes(form, beta, f)

    def fault_of(i: int) -> Fault | None:
        low, high = bounds_of(form, i)
        if beta is not None and beta.values[i] + beta.radii[i] < low:
            return Fault.BELOW_BOUND
        if beta is not None and beta.values[i] - beta.radii[i] > high:
            return Fault.ABOVE_BOUND
        upwards = slope.values[i] > 0
        if abs(slope.values[i]) > slope.radii[i] and has_room(form, beta, i, upwards):
            return Fault.MUST_RISE if upwards else Fault.MUST_FALL
        return None

    return [fault_of(i) for i in range(len(form.p))]


def sums_hold(form: ExactForm, beta: Rounded) -> bool:
    memberships = [[int(own == group) for own in form.groups] for group in range(len(form.sums))]
    return beta.through(memberships).covers([fraction(total) for total in form.sums])


def bounds_hold(form: ExactForm, beta: Rounded) -> bool:
    ranges = zip(beta.low, beta.high, (bounds_of(form, i) for i in range(len(form.p))), strict=True)
    return all(least <= high and low <= most for low, high, (least, most) in ranges)


def some_b_fits(form: ExactForm, beta: Rounded, values: Rounded, rising: Iterable[int], falling: Iterable[int]) -> bool:
    """Whether, with f = values + b, some b keeps each of `rising` from having to rise, and `falling` to fall."""
    slope = slopes(form, beta, values)
    floors, ceilings = slope.low, slope.high
    least = dict.fromkeys(form.groups, -math.inf if form.sums else ZERO)
    most = dict.fromkeys(form.groups, math.inf if form.sums else ZERO)
    for i in rising:
        least[form.groups[i]] = max(least[form.groups[i]], floors[i])
    for i in falling:
        most[form.groups[i]] = min(most[form.groups[i]], ceilings[i])
    return all(least[group] <= most[group] for group in least)


def can_be_optimal(form: ExactForm, beta: Rounded, values: Rounded) -> bool:
    """Whether every condition holds for some b, where `values` are f without b."""
    rising, falling = ([i for i in range(len(form.p)) if has_room(form, beta, i, way)] for way in (True, False))
    return bounds_hold(form, beta) and sums_hold(form, beta) and some_b_fits(form, beta, values, rising, falling)


def best_beta(form: ExactForm, i: int, f: Fraction) -> Fraction | float:
    """The β that the conditions ask for where f is not p. It is infinite where f breaks a hard constraint."""
    low, high = bounds_of(form, i)
    residual = fraction(form.p[i]) - f
    if form.ridge[i]:
        return min(max(residual / fraction(form.ridge[i]), low), high)
    return high if residual > 0 else low


def loss(form: ExactForm, f: Sequence[Fraction]) -> Fraction:
    """What the primal charges for these values of f. A broken hard constraint is charged nothing."""
    total = ZERO
    for i, value in enumerate(f):
        best = best_beta(form, i, value)
        if isinstance(best, Fraction):
            total += best * (fraction(form.p[i]) - value - fraction(form.ridge[i]) * best / 2)
    return total
