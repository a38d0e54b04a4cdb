"""The KKT conditions at a proposed answer, allowing for its rounding. They explain a grade and never decide it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from typing import Any

from optml.certificate.exact_form import dot, fraction, rational
from optml.svm.exact_problem import ExactProblem
from optml.textbook.grading.answer import ZERO, Answer, Part
from optml.textbook.grading.key import Key, caps

NEGATIVE, ABOVE_CAP, TOO_CLOSE, TOO_FAR = "negative", "above cap", "too close", "too far"
_KEY_ERROR = Fraction(1, 10**8)  # in f, where the key is known only in floats


@dataclass(frozen=True)
class Conditions:
    """f comes from w; without w, from α; and from the optimum if only b was given. `key` is None if there is none."""

    problem: ExactProblem
    key: Key | None
    answer: Answer

    @property
    def alpha(self) -> Part | None:
        return self.answer.parts.get("alpha")

    @property
    def has_boundary(self) -> bool:
        """False only for a lone b where there is no optimal w to go with it."""
        return self.key is not None or list(self.answer.parts) != ["b"]

    @cached_property
    def caps(self) -> list[Fraction | None]:
        return caps(self.problem)

    @cached_property
    def used(self) -> list[int]:
        """The points of positive weight."""
        return [i for i, weight in enumerate(self.problem.weights) if weight]

    @cached_property
    def support(self) -> list[int]:
        """The points whose α is not 0, even allowing for rounding."""
        return [i for i in self.used if self.alpha and abs(self.alpha.values[i]) > self.alpha.radii[i]]

    @cached_property
    def free(self) -> list[int]:
        return [i for i in self.support if self._below_cap(i)]

    @cached_property
    def dual_values(self) -> Part:
        """Σⱼ αⱼyⱼK(xⱼ, xᵢ) at each point."""
        alpha = self.answer.parts["alpha"]
        radii = list(map(rational, alpha.radii))
        errors = [fraction(dot(list(map(abs, row)), radii)) if any(radii) else ZERO for row in self.problem.form.K]
        return Part(self.problem.values(alpha.values), errors)

    @cached_property
    def values(self) -> Part:
        """f without b at each point."""
        if "w" in self.answer.parts:
            return combine(self.problem.X, self.answer.parts["w"])
        if self.alpha or self.key is None:
            return self.dual_values
        return Part(self.key.values, [ZERO if self.key.is_exact else _KEY_ERROR] * len(self.key.values))

    @cached_property
    def has_optimal_w(self) -> bool:
        """Whether `values` are the optimum's."""
        source = [name for name in ("w", "alpha") if name in self.answer.parts][:1]
        return self.key is not None and all(self.key.admits(name, self.answer.parts[name]) for name in source)

    @cached_property
    def b(self) -> Part:
        """The answer's b, or the one that suits the rest of it best."""
        if "b" in self.answer.parts:
            return self.answer.parts["b"]
        if self.key and self.has_optimal_w:
            return Part.exactly([self.key.b])
        if self.free:
            return Part([self.intercept_from(self.free[0], self.values)], [self._error(self.free[0], self.values)])
        return Part([self._least_hinge_intercept()], [max(self.values.radii)])

    @cached_property
    def margins(self) -> list[Fraction]:
        """y·f at each point."""
        return [
            sign * (value + self.b.values[0]) for sign, value in zip(self.problem.y, self.values.values, strict=True)
        ]

    @cached_property
    def faults(self) -> list[str | None]:
        """The first condition that each point breaks."""
        return [self._bound_fault(i) or self._margin_fault(i) for i in range(len(self.problem.y))]

    def with_fault(self, fault: str) -> list[int]:
        return [i for i, own in enumerate(self.faults) if own == fault]

    @cached_property
    def balance(self) -> Part:
        """Σαy"""
        return combine([self.problem.y], self.answer.parts["alpha"])

    @property
    def is_balanced(self) -> bool:
        return self.balance.covers([ZERO])

    @cached_property
    def w_from_alpha(self) -> Part:
        """Σαyx"""
        return combine(zip(*self.problem.X, strict=True), self.answer.parts["alpha"].times(self.problem.y))

    @property
    def w_follows_alpha(self) -> bool:
        return overlap(self.answer.parts["w"], self.w_from_alpha)

    @cached_property
    def squared_norm(self) -> Fraction:
        if "w" in self.answer.parts:
            return sum((value**2 for value in self.answer.parts["w"].values), ZERO)
        return self._quadratic(self.key.alpha if self.key and not self.alpha else self.answer.parts["alpha"].values)

    @property
    def objective(self) -> Fraction:
        """½‖w‖² plus the cost of the slacks. A hard margin's broken constraints cost nothing here."""
        power = 2 if self.problem.loss == "squared_hinge" else 1
        pairs = zip(self.problem.cost, self.margins, strict=True)
        return self.squared_norm / 2 + sum(
            cost * (1 - margin) ** power for cost, margin in pairs if cost and margin < 1
        )

    @property
    def dual_objective(self) -> Fraction:
        alpha = self.answer.parts["alpha"].values
        return sum(a - self._ridge(i) * a**2 / 2 for i, a in enumerate(alpha)) - self._quadratic(alpha) / 2

    def clipped(self, alpha: Sequence[Fraction]) -> list[Fraction]:
        return [value if cap is None else min(value, cap) for value, cap in zip(alpha, self.caps, strict=True)]

    def intercept_from(self, i: int, values: Part) -> Fraction:
        """The b that gives point i the y·f of a free support vector: 1, less the squared hinge's slack α/(2C)."""
        slack = self._ridge(i) * self.alpha.values[i] if self.alpha else 0
        return self.problem.y[i] * (1 - slack) - values.values[i]

    def one_intercept_fits(self, values: Part) -> bool:
        """Whether some b meets the conditions of all of α's support vectors, if f without b took these values."""
        floors, ceilings = [], []
        for i in self.support:
            b, error = self.intercept_from(i, values), self._error(i, values)
            if self.problem.y[i] < 0 or self._below_cap(i):
                floors.append(b - error)
            if self.problem.y[i] > 0 or self._below_cap(i):
                ceilings.append(b + error)
        return not floors or not ceilings or max(floors) <= min(ceilings)

    def _bound_fault(self, i: int) -> str | None:
        if self.alpha is None:
            return None
        value, radius, cap = self.alpha.values[i], self.alpha.radii[i], self.caps[i]
        return NEGATIVE if value + radius < 0 else ABOVE_CAP if cap is not None and value - radius > cap else None

    def _margin_fault(self, i: int) -> str | None:
        if not self.problem.weights[i] or (self.alpha is None and self.problem.C is not None):
            return None
        excess = self.problem.y[i] * (self.b.values[0] - self.intercept_from(i, self.values))
        if abs(excess) <= self._error(i, self.values) + self.b.radii[0]:
            return None
        if excess < 0:
            return TOO_CLOSE if self._below_cap(i) else None
        return TOO_FAR if i in self.support else None

    def _error(self, i: int, values: Part) -> Fraction:
        irrational = _KEY_ERROR if self.problem.form.radius else 0
        return values.radii[i] + irrational + (self._ridge(i) * self.alpha.radii[i] if self.alpha else 0)

    def _below_cap(self, i: int) -> bool:
        cap = self.caps[i]
        return cap is None or self.alpha is None or self.alpha.values[i] + self.alpha.radii[i] < cap

    def _ridge(self, i: int) -> Fraction:
        return fraction(self.problem.form.ridge[i])

    def _quadratic(self, alpha: Sequence[Fraction]) -> Fraction:
        beta = self.problem.beta(alpha)
        return fraction(dot(beta, self.problem.form.times(beta)))

    def _least_hinge_intercept(self) -> Fraction:
        """Midway between the classes for a hard margin; else a weighted median of y − w·x, as the hinge loss asks."""
        y, values, weights = self.problem.y, self.values.values, self.problem.weights
        if self.problem.C is None:
            return -(min(values[i] for i in self.used if y[i] > 0) + max(values[i] for i in self.used if y[i] < 0)) / 2
        kinks = sorted((y[i] - values[i], weights[i]) for i in self.used)
        positive = sum(weights[i] for i in self.used if y[i] > 0)
        passed = accumulate(weight for _, weight in kinks)
        return next(b for (b, _), total in zip(kinks, passed, strict=True) if total >= positive)


def combine(rows: Iterable[Sequence[Any]], part: Part) -> Part:
    """A matrix times a part, with the rounding carried through."""
    values, radii = [], []
    for row in rows:
        values.append(sum((entry * value for entry, value in zip(row, part.values, strict=True) if value), ZERO))
        radii.append(sum((abs(entry) * radius for entry, radius in zip(row, part.radii, strict=True) if radius), ZERO))
    return Part(values, radii)


def overlap(left: Part, right: Part) -> bool:
    """Whether the two can be equal."""
    return Part(left.values, [a + b for a, b in zip(left.radii, right.radii, strict=True)]).covers(right.values)
