"""Puts a diagnosis together: what is right, the likely cause, the broken conditions and the optimum.

A sentence about the optimum is read from the answer key. A cause is named only if it reproduces the answer.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice

from optml.certificate import Witness
from optml.core.display import show
from optml.core.handwriting import root_text
from optml.svm.exact_solution import ExactSolution
from optml.svm.expansion import polynomial_text, with_constant
from optml.textbook.grading import (
    arithmetic_mistakes,
    broken_conditions,
    misread_problems,
    rounding_remarks,
    stated_parts,
)
from optml.textbook.grading.answer_key import AnswerKey
from optml.textbook.grading.evaluated_answer import EvaluatedAnswer
from optml.textbook.grading.grades import CONVERGED, EXACT, RESCALED, RIGHT, ROUNDED, WRONG, rescaling, worst
from optml.textbook.grading.submission import VARIABLES, Submission
from optml.textbook.grading.wording import (
    MOST_LISTED,
    Hint,
    in_full,
    listed,
    name_of,
    number,
    opening,
    points,
    subject,
    vector,
)

_MOST_ON_MARGIN = 8  # for listing the corners of the optimal α


def right_and_wrong(grades: dict[str, str]) -> str:
    """As in "w and α are right; b is wrong."."""
    right = [name for name, grade in grades.items() if grade in RIGHT]
    wrong = [name for name, grade in grades.items() if grade == WRONG]
    clauses = [f"{subject(names)} {verdict}" for names, verdict in ((right, "right"), (wrong, "wrong")) if names]
    return Hint(opening("; ".join(clauses)) + ".")


def no_optimum(witness: Witness, grades: dict[str, str]) -> Iterator[str]:
    """For a hard margin that does not exist."""
    yield right_and_wrong(grades)
    used = points([i for i, weight in enumerate(witness.weights) if weight])
    if witness.through_origin:
        proof = f"positive weights on {used} give Σ weight·y·x = 0"
    else:
        where = "a point of the feature space" if witness.point is None else f"the point {show(witness.point)}"
        proof = f"{where} lies in the convex hulls of both classes, as a mean of {used}"
    how = " through the origin" if witness.through_origin else ""
    yield f"The data are not separable{how}, so no hard margin exists: {proof}."


@dataclass(frozen=True)
class DiagnosisWriter:
    """`answer` is as it was typed; the one in `state` has a solver's error allowed to it."""

    state: EvaluatedAnswer
    key: AnswerKey
    answer: Submission
    grades: dict[str, str]
    scale: Fraction | None
    convention: str | None
    accuracy: Fraction | None

    def sentences(self) -> Iterator[str]:
        if worst(self.grades) in RIGHT:
            yield from self._acceptance()
            return
        if self.scale is not None:
            yield from self._rescaling(self.scale)
        if self._graded(WRONG):
            yield from self._rejection()
        elif "alpha" in self._graded(RESCALED):
            yield from islice(chain(self._other_problems(), arithmetic_mistakes.in_alpha(self.state, self.key)), 1)
        else:
            yield from islice(self._other_problems(), 1)
        if self.convention:
            yield Hint(f"If the convention was {self.convention}, the answer is right.")
        yield from self._optimum(self._graded(RESCALED, WRONG))

    def _graded(self, *grades: str) -> list[str]:
        return [name for name, grade in self.grades.items() if grade in grades]

    def _other_problems(self) -> Iterator[str]:
        return misread_problems.other_problems(self.state, self.key, self.answer)

    def _acceptance(self) -> Iterator[str]:
        key, grades = self.key, self.grades
        if self.accuracy is not None:
            yield from rounding_remarks.converged(key, self.answer, self._graded(CONVERGED), self.accuracy)
            yield from rounding_remarks.truncation(key, self.answer, self._graded(CONVERGED))
        elif worst(grades) == ROUNDED:
            yield from rounding_remarks.right_rounding(self.state, key)
        elif set(grades) <= set(VARIABLES):
            conditions = ", and every KKT condition holds exactly" if {"alpha", "b"} <= set(grades) else ""
            yield Hint(f"Right: {subject(list(grades))} optimal{conditions}.")
        else:
            yield Hint(f"Right: {subject(self._graded(EXACT))} correct.")
        if "b" in grades and (interval := self._interval("b")):
            yield f"Every b in {interval} is optimal."
        if {"alpha", "support"} & set(grades) and not key.alpha_unique:
            yield self._optimal_alphas()

    def _optimal_alphas(self) -> str:
        solution = self.key.solution
        if isinstance(solution, ExactSolution) and len(solution.optimal_set.loose) <= _MOST_ON_MARGIN:
            corners = list(map(vector, solution.alpha_vertices))
            if len(corners) <= MOST_LISTED:
                return f"α is not unique: the optimal α are the convex combinations of {listed(corners)}."
        return "α is not unique."

    def _rescaling(self, scale: Fraction) -> Iterator[str]:
        rescaled = self._graded(RESCALED)
        if rescaled == ["f"]:
            yield Hint("The boundary f = 0 is the optimal one, but f is not normalised.")
            yield f"Multiply f by {self._factor(1 / scale)}."
            return
        has_boundary = "b" in self.grades or not self.key.ranges
        what = f"The {'line' if 'w' in self.grades else 'boundary'} is the optimal one"
        yield Hint(f"{what if has_boundary else 'w has the optimal direction'}, but it is not normalised.")
        if self.key.problem.model == "svc" and has_boundary:
            where = "the smallest y·f is" if self.key.problem.C is None else "the optimal margin lies at y·f ="
            yield f"As written, {where} {self._factor(scale)}, not 1."
        names = [name for name in self.grades if name in ("b", "rho") or (name in rescaled and name != "f")]
        yield f"Multiply {listed(map(name_of, names))} by {self._factor(1 / scale)}."
        if self.key.problem.model == "svc":
            times = {2: "twice", Fraction(1, 2): "half"}.get(1 / scale, f"{self._factor(1 / scale)} times")
            yield f"As written, 2/‖w‖ gives {times} the true width."

    def _factor(self, value: Fraction) -> str:
        """A scale found from rounded numbers has few true digits, but enough are shown to tell it from 1."""
        digits = 8 if 1000 * abs(value - 1) < 1 else 4
        return f"{float(value):.{digits}g}" if self.answer.in_decimals else number(value)

    def _rejection(self) -> Iterator[str]:
        state, key, wrong = self.state, self.key, self._graded(WRONG)
        yield right_and_wrong(self.grades)
        variables = [name for name in wrong if name in VARIABLES]
        if self.convention and variables and wrong != ["b"]:  # read our way, it would break conditions that say nothing
            return
        causes = self._causes(wrong, variables)
        yield from causes
        if "alpha" in wrong:
            yield from broken_conditions.alpha_faults(state, key)
        if variables and not self._graded(RESCALED):
            yield from broken_conditions.stationarity_fault(state)
            yield from broken_conditions.margin_faults(state)
            if variables != ["alpha"] or "w" not in self.grades:
                yield from broken_conditions.objective_fault(state, key)
        if variables == ["b"] and key.ranges and key.problem.model == "svc":
            yield from self._intercept_recipe()
        yield from stated_parts.remarks(key, self.answer, wrong)
        if not causes:
            yield from rounding_remarks.near_miss(key, self.answer)

    def _causes(self, wrong: list[str], variables: list[str]) -> list[str]:
        """One explanation of the whole answer, or else one for each wrong part. b is not blamed for following w."""
        state, key = self.state, self.key
        if not self.answer.parts.keys() & set(wrong):  # right numbers are no evidence of another problem
            return []
        if wrong in (["rho"], ["epsilon"]) and key.admits(wrong[0], self.answer.parts[wrong[0]]):
            return [Hint(f"Some optimum has this {name_of(wrong[0])}, but none has it together with this b.")]
        if found := list(rounding_remarks.truncation(key, self.answer, wrong)):
            return found
        if wrong != ["b"]:
            others = self._other_problems()
            found = list(islice(others, 1))
            if found and found[0].endswith("alone."):  # which point was missed follows
                found += islice(others, 1)
            if found:
                return found
        finders = {"alpha": arithmetic_mistakes.in_alpha, "w": arithmetic_mistakes.in_w}
        if self.answer.lead not in variables:
            finders["b"] = arithmetic_mistakes.in_b
        found = [cause for name, find in finders.items() if name in wrong for cause in islice(find(state, key), 1)]
        return found or list(self._moved_line(wrong))

    def _moved_line(self, wrong: list[str]) -> Iterator[str]:
        """A multiple of the optimal w, with a b that does not go with it."""
        key, line = self.key, self.answer.only("w", "b")
        if "w" not in wrong or "b" not in line.parts or rescaling(key, line):
            return
        if rescaling(key, line.scaled(w=-1, b=-1)):
            yield Hint("The line is the optimal one, but its sides are exchanged and it is not normalised.")
        elif rescaling(key, line.scaled(b=-1)):
            yield Hint("Read as w·x − b, the line is the optimal one, though not normalised.")
        elif scale := rescaling(key, line.only("w")):
            yield f"w is {self._factor(scale)} times the optimal w, but b is not scaled alike, so the line has moved."

    def _intercept_recipe(self) -> Iterator[str]:
        key, problem = self.key, self.key.problem
        candidates = self.state.support if self.grades.get("alpha") in RIGHT else key.touching
        free = [i for i in candidates if key.can_be_free(i)]
        if any(problem.form.ridge) and free:
            yield f"Use b = y(1 − slack) − w·x at {points(free, 'or')}."
        elif free:
            i, product = free[0], number(key.values[free[0]])
            product = f"({product})" if product.startswith("-") else product
            yield (
                f"Use y − w·x at a free support vector ({points(free, 'or')}): "
                f"from point {i + 1}, b = {problem.y[i]} - {product} = {number(key.b)}."
            )
        elif not any(map(key.can_be_free, key.touching)):
            yield "No support vector is free, so b is fixed only by the inequalities on y·f."

    def _interval(self, name: str) -> str | None:
        low, high = self.key.intervals[name]
        return None if high - low <= self.key.doubt(name) else f"[{number(low)}, {number(high)}]"

    def _optimum(self, names: list[str]) -> Iterator[str]:
        key = self.key
        if facts := [fact for name in names if (fact := self._optimal(name))]:
            open_alpha = {"alpha", "support"} & set(names) and not key.alpha_unique
            open_b = {"f", "boundary"} & set(names) and self._interval("b")
            among = ", among other optimal α" if open_alpha else ", among other optimal b" if open_b else ""
            yield f"The optimum has {', '.join(facts[:-1])}{' and ' * (len(facts) > 1)}{facts[-1]}{among}."
        for level in ("rho", "epsilon"):
            if level in names and "b" in self.grades and self._interval(level) and self._interval("b"):
                yield f"Which {name_of(level)} is optimal depends on the b that is chosen."
        if "unique" in names:
            yield "The solution is unique." if key.is_unique else "The solution is not unique."
        if {"separable", "point"} & set(names):
            yield "The classes are separable." if key.is_separable else "The classes are not separable."

    def _optimal(self, name: str) -> str | None:
        key, exact = self.key, self.key.is_exact
        if name == "w":
            roots = key.solution.w if isinstance(key.solution, ExactSolution) else None
            return f"w = {in_full(roots or key.w or [], exact)}"
        if name == "alpha":
            return f"α = {in_full(key.alpha, exact)}"
        if name == "support":
            return f"support vectors at {points(key.support)}" if key.support else "no support vectors"
        if name == "f" or (name == "boundary" and key.squared_norm):
            terms = (
                key.solution.polynomial
                if isinstance(key.solution, ExactSolution)
                else with_constant(key.polynomial, key.b)
            )
            return f"f(x) = {polynomial_text(terms)}" if name == "f" else f"the boundary {polynomial_text(terms)} = 0"
        if name not in key.intervals:
            return None
        if interval := self._interval(name):
            return f"any {name_of(name).removeprefix('the ')} in {interval}"
        value = Fraction(key.intervals[name][0])
        if name == "margin":
            level = Fraction(key.intervals.get("rho", (1,))[0])
            return f"the margin {root_text(level**2 / key.squared_norm) if exact and level > 0 else number(value)}"
        return f"{name_of(name)} {'= ' * (name in VARIABLES)}{in_full(value, exact)}"
