"""What follows from an answer: its f, its objective, and the conditions that the certificate finds broken."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from optml.certificate import rounded
from optml.certificate.exact_form import fraction
from optml.certificate.rounded import ZERO, Fault, Rounded
from optml.svm.exact_problem import ExactProblem
from optml.textbook.grading import convergence
from optml.textbook.grading.answer_key import AnswerKey
from optml.textbook.grading.submission import Submission
from optml.textbook.grading.wording import coefficient_name


@dataclass(frozen=True)
class Sum:
    """One of the dual's equality constraints: its left side in symbols and at the answer, and its right side."""

    name: str
    found: Rounded
    wanted: Fraction

    @property
    def holds(self) -> bool:
        return self.found.covers([self.wanted])


@dataclass(frozen=True)
class EvaluatedAnswer:
    """f comes from w; without w, from α; and from the optimum if neither was given. `key` is None if there is none.

    `error` is what f may be off by, beyond the rounding of the answer.
    """

    problem: ExactProblem
    key: AnswerKey | None
    answer: Submission
    error: Fraction = ZERO

    @classmethod
    def allowing(cls, key: AnswerKey, answer: Submission, accuracy: Fraction) -> "EvaluatedAnswer":
        """With a solver's relative error allowed to every number."""
        parts = {
            name: convergence.loosened(key, answer, name, accuracy).widened(key.doubt(name)) for name in answer.parts
        }
        return cls(
            key.problem, key, replace(answer, parts=parts), accuracy * key.unit + key.doubt("b") + key.doubt("w")
        )

    @property
    def alpha(self) -> Rounded | None:
        return self.answer.parts.get("alpha")

    @cached_property
    def beta(self) -> Rounded | None:
        return self.alpha and self.problem.signed(self.alpha)

    @cached_property
    def support(self) -> list[int]:
        """The variables that are not 0, even allowing for rounding."""
        alpha = self.alpha or Rounded([], [])
        return [
            i for i, (value, radius) in enumerate(zip(alpha.values, alpha.radii, strict=True)) if abs(value) > radius
        ]

    @cached_property
    def free(self) -> list[int]:
        """Those of the support that are not at a bound. A negative α counts: it too was solved for."""
        return [i for i in self.support if self.is_below_cap(i)]

    def is_below_cap(self, i: int) -> bool:
        return rounded.has_room(self.problem.form, self.beta, i, upwards=self.problem.terms.signs[i] > 0)

    @cached_property
    def dual_values(self) -> Rounded:
        """Kβ, at each variable's point."""
        return rounded.kernel_values(self.problem.form, self.problem.signed(self.answer.parts["alpha"]))

    @cached_property
    def values(self) -> Rounded:
        """f without b, at each variable's point."""
        runs = len(self.problem.terms.signs) // len(self.problem.y)
        if "w" in self.answer.parts:
            return self.answer.parts["w"].through(self.problem.X * runs)
        return self.dual_values if self.alpha or self.key is None else Rounded.exactly(self.key.values * runs)

    @cached_property
    def has_optimal_values(self) -> bool:
        lead = self.answer.lead
        return self.key is not None and (lead is None or self.key.admits(lead, self.answer.parts[lead]))

    @cached_property
    def offsets(self) -> Rounded:
        """Each sum's multiplier: from the answer's b, ρ and ε, and where those are missing the best for the rest."""
        formulation, groups = self.problem.formulation, range(len(self.problem.form.sums))
        given = {name: self.answer.parts[name] for name in ("b", "rho", "epsilon") if name in self.answer.parts}
        if not groups:
            return given.get("b", Rounded.exactly([ZERO]))
        best = [self._best_offset(group) for group in groups]
        first, last = best[0].values[0], best[-1].values[0]
        named = formulation.named((first + last) / 2, (last - first) / 2)
        radius = ZERO if named.keys() <= given.keys() else max(offset.radii[0] for offset in best) * len(groups)
        intercept, level = formulation.unnamed(named | {name: part.values[0] for name, part in given.items()})
        if "b" in given:
            intercept = given["b"].values[0]
        radius += sum(part.radii[0] for part in given.values())
        values = [intercept - level, intercept + level][: len(groups)]
        return Rounded(values, [radius] * len(values))

    @property
    def b(self) -> Fraction:
        return (self.offsets.values[0] + self.offsets.values[-1]) / 2

    @cached_property
    def shifted(self) -> Rounded:
        """The values plus each variable's offset: f, less ρ or plus ε where the model has one."""
        groups = [group if self.problem.form.sums else 0 for group in self.problem.form.groups]
        values = [value + self.offsets.values[group] for value, group in zip(self.values.values, groups, strict=True)]
        return Rounded(values, self.values.radii).widened(self.offsets.radii[0] + self.error)

    @cached_property
    def heights(self) -> list[Fraction]:
        """y·f at each point for a classifier, and otherwise f."""
        signs = self.problem.y if self.problem.formulation.target == "classes" else [1] * len(self.problem.y)
        return [sign * (value + self.b) for sign, value in zip(signs, self.values.values, strict=False)]

    @cached_property
    def slacks(self) -> list[Fraction]:
        triples = zip(self.problem.terms.signs, self.problem.form.p, self.shifted.values, strict=True)
        by_variable = [sign * (fraction(p) - f) for sign, p, f in triples]
        return [max(ZERO, *by_variable[i :: len(self.problem.y)]) for i in range(len(self.problem.y))]

    @cached_property
    def faults(self) -> list[Fault | None]:
        """The first condition that each variable breaks, in terms of α: it is too low, or must rise."""
        mirrored = {
            Fault.BELOW_BOUND: Fault.ABOVE_BOUND,
            Fault.ABOVE_BOUND: Fault.BELOW_BOUND,
            Fault.MUST_RISE: Fault.MUST_FALL,
            Fault.MUST_FALL: Fault.MUST_RISE,
        }
        found = zip(rounded.faults(self.problem.form, self.beta, self.shifted), self.problem.terms.signs, strict=True)
        return [mirrored[fault] if fault and sign < 0 else fault for fault, sign in found]

    def with_fault(self, fault: Fault) -> list[int]:
        return [i for i, own in enumerate(self.faults) if own == fault]

    def alpha_bounds(self, i: int) -> list[Fraction | float]:
        return sorted(self.problem.terms.signs[i] * bound for bound in rounded.bounds_of(self.problem.form, i))

    def needed_alpha(self, i: int) -> Fraction | float:
        """The α that this f asks of a variable off the margin. It is infinite at a broken hard constraint."""
        return self.problem.terms.signs[i] * rounded.best_beta(self.problem.form, i, self.shifted.values[i])

    @cached_property
    def sums(self) -> list[Sum]:
        totals, alpha = [fraction(total) for total in self.problem.form.sums], self.alpha
        if alpha is None or not totals:
            return []
        found = [
            Sum(
                f"Σ{coefficient_name(self.problem)}", alpha.through([list(self.problem.terms.signs)]), sum(totals, ZERO)
            )
        ]
        if len(totals) > 1:
            name = "Σα" if len(alpha.values) == len(self.problem.y) else "Σ(α + α*)"
            found.append(Sum(name, alpha.through([[1] * len(alpha.values)]), totals[1] - totals[0]))
        return found

    @property
    def is_balanced(self) -> bool:
        return all(each.holds for each in self.sums)

    @cached_property
    def w_from_alpha(self) -> Rounded:
        runs = len(self.problem.terms.signs) // len(self.problem.y)
        return self.problem.signed(self.answer.parts["alpha"]).through(zip(*self.problem.X * runs, strict=True))

    @property
    def w_follows_alpha(self) -> bool:
        return self.answer.parts["w"].widened(self.error).overlaps(self.w_from_alpha)

    @cached_property
    def squared_norm(self) -> Fraction:
        if "w" in self.answer.parts:
            return sum((value**2 for value in self.answer.parts["w"].values), ZERO)
        return self.key.squared_norm if self.key and not self.alpha else self._quadratic()

    @property
    def objective(self) -> Fraction:
        """The primal objective with the least slacks. A hard margin's broken constraints cost nothing here."""
        pairs = zip(self.problem.form.sums, self.offsets.values, strict=False)
        from_offsets = sum(fraction(total) * offset for total, offset in pairs)
        return self.squared_norm / 2 + rounded.loss(self.problem.form, self.shifted.values) + from_offsets

    @property
    def dual_objective(self) -> Fraction:
        form, beta = self.problem.form, self.problem.signed(self.answer.parts["alpha"]).values
        terms = zip(form.p, form.ridge, beta, strict=True)
        return (
            sum(value * (fraction(p) - fraction(ridge) * value / 2) for p, ridge, value in terms)
            - self._quadratic() / 2
        )

    def offers(self, values: Rounded) -> Rounded:
        """The offset that would put each variable on its margin, if f without b took these values."""
        return rounded.slopes(self.problem.form, self.beta, values.widened(self.error))

    def one_offset_fits(self, values: Rounded, on_margin: list[int], at_cap: list[int] | None = None) -> bool:
        """Whether some b puts these variables on the margin, and those at their cap on it or inside."""
        signs, capped = self.problem.terms.signs, at_cap or []
        rising = on_margin + [i for i in capped if signs[i] < 0]
        falling = on_margin + [i for i in capped if signs[i] > 0]
        beta = self.problem.signed(self.answer.parts["alpha"])
        return rounded.some_b_fits(self.problem.form, beta, values.widened(self.error), rising, falling)

    def _quadratic(self) -> Fraction:
        beta = self.problem.signed(self.answer.parts["alpha"]).values
        return sum((a * value for a, value in zip(beta, self.dual_values.values, strict=True)), ZERO)

    def _best_offset(self, group: int) -> Rounded:
        if self.key and self.has_optimal_values:
            return Rounded.exactly([self.key.offsets[group]])
        form, offers = self.problem.form, self.offers(self.values)
        members = [i for i in form.members(group) if form.lo[i] is None or form.lo[i] != form.hi[i]]
        if free := [i for i in self.free if i in members]:
            return Rounded([offers.values[free[0]]], [offers.radii[free[0]]])
        floors, ceilings = (
            [offers.values[i] for i in members if rounded.has_room(form, None, i, way)] for way in (True, False)
        )
        if floors and ceilings:  # a hard margin: midway between the classes
            return Rounded([(max(floors) + min(ceilings)) / 2], [max(offers.radii)])
        kinks = sorted({offers.values[i] for i in members})

        def cost(offset: Fraction) -> Fraction:
            f = [value + offset * (own == group) for value, own in zip(self.values.values, form.groups, strict=True)]
            return rounded.loss(form, f) + fraction(form.sums[group]) * offset

        lowest = bisect_left(range(len(kinks) - 1), True, key=lambda k: cost(kinks[k]) <= cost(kinks[k + 1]))
        return Rounded([kinks[lowest]], [max(offers.radii)])
