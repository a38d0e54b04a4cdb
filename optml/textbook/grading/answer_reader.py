"""Fits the parts of an answer to its problem: their lengths, and the points that a short α belongs to."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import chain, combinations, islice
from typing import Any, cast

from optml.certificate.rounded import ZERO, Rounded
from optml.core.errors import InputError
from optml.svm.exact_problem import ExactProblem
from optml.textbook.grading import typed_answers
from optml.textbook.grading.answer_key import AnswerKey
from optml.textbook.grading.grades import accepts
from optml.textbook.grading.precision import TypedNumber
from optml.textbook.grading.submission import Submission, TypedPart

_MOST_PLACINGS = 200  # sets of support vectors that a short α is tried on


class AnswerReader:
    """`key` is None where there is no optimum, and `strength` is λ where the question was stated with it.

    After `read`, `placed_at` has the points that a short α was put at, and `on_lambda_scale` the parts that were
    divided by λ.
    """

    def __init__(self, problem: ExactProblem, key: AnswerKey | None, strength: Fraction | None = None) -> None:
        self.problem, self.key, self.strength = problem, key, strength
        self.placed_at: list[int] | None = None
        self.on_lambda_scale: list[str] = []

    def read(self, given: Mapping[str, Any], decimals: int | None) -> Submission:
        given = {name: value for name, value in given.items() if value is not None}
        if not given:
            raise InputError("There is nothing to check. Give at least one part of an answer, such as w, b or alpha.")
        if self.key is not None and typed_answers.says_none(given.get("support")):
            given["support"] = []
        if denied := [name for name in given if name != "separable" and typed_answers.says_no_solution(given[name])]:
            given = {name: value for name, value in given.items() if name not in denied} | {"separable": False}
        for name in given:
            self._require_part(name)

        facts: dict[str, bool | list[int]] = {}
        listed = typed_answers.read_support(given.pop("support"), self.problem) if "support" in given else None
        if listed is not None:
            facts["support"] = sorted(listed)
        if typed_answers.is_infinite(given.get("margin")):
            facts["margin"] = bool(given.pop("margin"))
        facts |= {
            name: typed_answers.read_verdict(given.pop(name), name) for name in ("unique", "separable") if name in given
        }

        typed = {name: self._numbers(name, value) for name, value in given.items()}
        if "alpha" in typed:
            self.placed_at, answer = self._best_reading(typed, given["alpha"], listed, decimals)
        else:
            answer = Submission.of(typed, decimals)
        for name in ("alpha", "objective"):
            if name in typed and (divided := self._divided_by_lambda(answer, name)):
                answer = divided
                self.on_lambda_scale.append(name)
        return replace(answer, facts=facts)

    def _divided_by_lambda(self, answer: Submission, name: str) -> Submission | None:
        """The answer with this part on the scale of C, if the part is right on that of λ alone."""
        if self.key is None or self.strength is None or accepts(self.key, answer.only(name)):
            return None
        divided = answer.scaled(**{name: 1 / self.strength})
        return divided if accepts(self.key, divided.only(name)) else None

    def _best_reading(
        self, typed: dict[str, TypedPart], given: Any, support: list[int] | None, decimals: int | None
    ) -> tuple[list[int] | None, Submission]:
        """The reading of α that is optimal, or else the first."""
        readings = []
        for points, alpha in self._alphas(cast(list[TypedNumber], typed["alpha"]), given, support):
            answer = self._with_both_runs(Submission.of(typed | {"alpha": alpha}, decimals))
            if points is None or self.key is None or accepts(self.key, answer.only("alpha")):
                return points, answer
            if self._divided_by_lambda(answer, "alpha"):
                return points, answer
            readings.append((points, answer))
        return readings[0]

    def _require_part(self, name: str) -> None:
        formulation = self.problem.formulation
        variables = formulation.named(ZERO, ZERO)
        if name == "w" and self.problem.kernel != "linear":
            raise InputError("Only the linear kernel has a w that needs no choice of φ. Give alpha and b, or f.")
        if name in ("rho", "epsilon") and name not in variables:
            raise InputError(f"This model has no variable {name}. Leave it out.")
        if name in ("margin", "boundary") and formulation.target == "values":
            raise InputError(f"A regression has no {name}. Give w and b, or f.")
        if name in ("separable", "point") and formulation.target != "classes":
            raise InputError(f"{name} is for a problem with two classes. Leave it out.")

    def _numbers(self, name: str, given: Any) -> TypedPart:
        if name in ("boundary", "f"):
            return typed_answers.read_polynomial(given, name, self.problem)
        if name == "alpha":
            return typed_answers.read_list(given, name)
        length = len(self.problem.X[0]) if name in ("w", "point") else 1
        return read_sized(given, name, length)

    def _alphas(
        self, alpha: list[TypedNumber], given: Any, support: list[int] | None
    ) -> Iterator[tuple[list[int] | None, list[TypedNumber]]]:
        """The ways to read α as an entry for each point, each with the points, if they are a guess."""
        n, count = len(self.problem.y), len(alpha)
        if typed_answers.names_its_entries(given) and count <= n:
            yield None, typed_answers.padded(alpha, n)
        elif count in (n, len(self.problem.terms.signs)):
            yield None, alpha
        elif support is not None and count == len(support):
            yield None, typed_answers.placed(alpha, support, n)
        elif self.key is None and count < n:  # no α is right, wherever it is put
            yield None, typed_answers.padded(alpha, n)
        elif self.key and (choices := list(islice(self._supports(self.key, count), _MOST_PLACINGS))):
            yield from ((points, typed_answers.placed(alpha, points, n)) for points in choices)
        else:
            raise InputError(
                f"alpha holds {count} numbers, and the problem has {n} points. Give one for each point, with 0 for "
                'those that are not support vectors, or name the entries, as in "α1 = 1/4, α3 = 1/4".'
            )

    def _supports(self, key: AnswerKey, count: int) -> Iterator[list[int]]:
        """Sets of this many points that hold the support vectors of some optimum, or might."""
        known = [points for points in (key.support, key.touching) if len(points) == count]
        if key.alpha_unique:
            return iter(known)
        always = [i for i in key.support if key.status(i) == "always"]
        others = [i for i in key.touching if i not in always]
        extras = combinations(others, count - len(always)) if count >= len(always) else iter(())
        return chain(known, (sorted([*always, *extra]) for extra in extras))

    def _with_both_runs(self, answer: Submission) -> Submission:
        """In regression, α − α* for each point becomes α for each point and then α*."""
        if len(answer.parts["alpha"].values) != len(self.problem.terms.signs):
            return _with_alpha(answer, self._split)
        if not self._tube_is_closed or self.key is None or accepts(self.key, answer.only("alpha")):
            return answer
        filled = _with_alpha(answer, self._filled_up)  # books ask ε ≥ 0, and then Σ(α + α*) may stay below Cνn
        return filled if min(answer.parts["alpha"].high) >= 0 and accepts(self.key, filled.only("alpha")) else answer

    @property
    def _tube_is_closed(self) -> bool:
        """Whether this is ν-SVR, with an optimal ε of 0."""
        return self.key is not None and "epsilon" in self.key.intervals and self.key.offsets[0] == self.key.offsets[1]

    def _split(self, differences: Rounded) -> Rounded:
        values, radii = [], []
        for sign in (1, -1):
            signed = differences.times(sign)
            values += [max(value, ZERO) for value in signed.values]
            radii += [radius if high > 0 else ZERO for radius, high in zip(signed.radii, signed.high, strict=True)]
        return self._filled_up(Rounded(values, radii))

    def _filled_up(self, alpha: Rounded) -> Rounded:
        """Where ν-SVR's tube has no width, Σ(α + α*) reaches Cνn only if α and α* of some points grow alike."""
        key, n = self.key, len(self.problem.y)
        if key is None or not self._tube_is_closed:
            return alpha
        values, radii = list(alpha.values), list(alpha.radii)
        lack = (sum(key.alpha, ZERO) - sum(values, ZERO)) / 2
        for i in (i for i in key.optimal_set.loose if i < n and lack > 0):
            room = Fraction(self.problem.cost[i] or 0) - max(values[i], values[i + n])
            added = min(lack, max(room, ZERO))
            for j in (i, i + n):
                values[j], radii[j] = values[j] + added, radii[j] + sum(alpha.radii)
            lack -= added
        return Rounded(values, radii)


def _with_alpha(answer: Submission, change: Callable[[Rounded], Rounded]) -> Submission:
    parts, unrounded = ({**each, "alpha": change(each["alpha"])} for each in (answer.parts, answer.unrounded))
    return replace(answer, parts=parts, unrounded=unrounded)


def read_sized(given: Any, name: str, length: int) -> list[TypedNumber]:
    """A part that has this many entries."""
    numbers = typed_answers.read_scalar(given, name) if length == 1 else typed_answers.read_list(given, name)
    if name == "w" and len(numbers) == 1 and not numbers[0].value:  # "w = 0"
        return numbers * length
    if len(numbers) != length:
        wanted = (
            f"{length} numbers (one for each {'point' if name == 'alpha' else 'feature'})" if length > 1 else "1 number"
        )
        raise InputError(f"{name} must hold {wanted}, but it holds {len(numbers)}.")
    return numbers
