"""Grades an answer to a perceptron exercise against the run that it asks for."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, cast

import numpy as np

from optml.certificate.rounded import Rounded
from optml.core.errors import InputError
from optml.svm.exact_problem import ExactProblem
from optml.svm.expansion import kernel_weights
from optml.textbook.grading import typed_answers
from optml.textbook.grading.answer_key import common_factor
from optml.textbook.grading.answer_reader import read_sized
from optml.textbook.grading.check_result import Check
from optml.textbook.grading.diagnosis import right_and_wrong
from optml.textbook.grading.grader import shown
from optml.textbook.grading.grades import EXACT, ROUNDED, WRONG
from optml.textbook.grading.submission import Polynomial, Submission, TypedPart
from optml.textbook.grading.wording import Hint, number, points, vector
from optml.textbook.tracing.hand_perceptron import PerceptronStep
from optml.textbook.tracing.perceptron_trace import Trace
from optml.textbook.tracing.tracer import trace

PARTS = ("w", "b", "alpha", "boundary", "steps")
Update = tuple[list[Fraction], Fraction]


def check_perceptron(problem: ExactProblem, run: Trace, given: Mapping[str, Any], decimals: int | None) -> Check:
    """See `Exercise.check`."""
    given = {name: value for name, value in given.items() if value is not None}
    if unknown := given.keys() - set(PARTS):
        raise InputError(f"The perceptron has no {min(unknown)}. Its answer has the parts {', '.join(PARTS)}.")
    if not given:
        raise InputError("There is nothing to check. Give w and b, or the steps.")
    lengths = {"w": len(problem.X[0]), "b": 1, "alpha": len(problem.y)}
    typed: dict[str, TypedPart] = {
        name: read_sized(given[name], name, length) for name, length in lengths.items() if name in given
    }
    if "boundary" in given:
        typed["boundary"] = typed_answers.read_polynomial(given["boundary"], "boundary", problem)
    answer = Submission.of(typed, decimals)
    grades = {name: _grade(problem, run.steps[-1], answer, name) for name in answer.parts}
    texts, remarks = shown(answer), list(_remarks(problem, run, answer, grades))

    if "steps" in given:
        updates = _read_steps(given["steps"], lengths["w"])
        faults = list(_step_faults(problem, run, updates))
        grades["steps"], texts["steps"] = WRONG if faults else EXACT, f"{len(updates)} updates"
        remarks += faults
    if WRONG in grades.values():
        remarks.append(
            f"The run ends after {run.updates} updates, at w = {vector(run.w or ())} and b = {number(run.b)}, "
            f"with α = {vector(run.alpha)}."
        )
    line = (answer.parts["w"].values, answer.value("b")) if {"w", "b"} <= answer.parts.keys() else None
    return Check(grades, [right_and_wrong(grades), *remarks], texts, line=line)


def _grade(problem: ExactProblem, state: PerceptronStep, answer: Submission, name: str) -> str:
    if _matches(problem, state, name, answer.unrounded[name]):
        return EXACT
    return ROUNDED if _matches(problem, state, name, answer.parts[name]) else WRONG


def _matches(problem: ExactProblem, state: PerceptronStep, name: str, part: Rounded) -> bool:
    w = list(state.w or ())
    if name != "boundary":
        return part.covers({"w": w, "b": [state.b], "alpha": list(state.alpha)}[name])
    terms = dict(zip(kernel_weights(problem), [*w, state.b], strict=True))
    equation = cast(Polynomial, part).with_terms(terms)
    wanted = [terms.get(powers, Fraction(0)) for powers in equation.monomials]
    sides = (equation, equation.times(-1))
    return any(common_factor(list(zip(wanted, wanted, side.low, side.high, strict=True))) for side in sides)


def _remarks(problem: ExactProblem, run: Trace, answer: Submission, grades: dict[str, str]) -> Iterator[str]:
    """Each cause is named only if it gives the answer's numbers."""
    if WRONG not in grades.values() or not answer.is_telling:
        return

    def gives_answer(state: PerceptronStep) -> bool:
        return all(_matches(problem, state, name, part) for name, part in answer.parts.items())

    restarted = trace(np.array(problem.X), problem.y, order="first")
    if stops := [count for count, state in enumerate(run.steps, 1) if gives_answer(state)]:
        yield Hint(f"This is the state after update {stops[0]}, and the run goes on.")
    elif restarted.converged and gives_answer(restarted.steps[-1]):
        yield Hint("This is the result of going back to point 1 after each update. Go on to the next point instead.")
    if {"w", "b"} <= answer.parts.keys():
        values = Rounded.exactly(answer.parts["w"].values).through(problem.X).values
        mistakes = [i for i, value in enumerate(values) if problem.y[i] * (value + answer.value("b")) <= 0]
        if mistakes:
            yield Hint(f"This line has y·f ≤ 0 at {points(mistakes)}, so the perceptron does not stop at it.")
        else:
            yield Hint("This line separates the points, but the question asks where the run ends.")


def _read_steps(given: str | Sequence[Any], width: int) -> list[Update]:
    if isinstance(given, str):
        numbers = typed_answers.read_list(given.replace("：", ":").replace(":", ", ").replace("\n", ", "), "steps")
    else:
        rows = [(step.w, step.b) if isinstance(step, PerceptronStep) else step for step in given]
        numbers = [entry for row in rows for part in row for entry in typed_answers.read_list(part, "steps")]
    if len(numbers) % (width + 1):
        raise InputError('steps cannot be read. Give w and b after each update, as in "(3, 3): 1; (2, 2): 0".')
    values = [entry.value for entry in numbers]
    if not any(values[: width + 1]):  # the start, which many tables list first
        values = values[width + 1 :]
    return [(values[start : start + width], values[start + width]) for start in range(0, len(values), width + 1)]


def _step_faults(problem: ExactProblem, run: Trace, updates: list[Update]) -> Iterator[str]:
    replayed = trace(np.array(problem.X), problem.y, order="cyclic", claimed=updates[: run.updates + 1] or None)
    if replayed.bad_step:
        yield Hint(f"Update {replayed.bad_step.number} is the first that is wrong.")
        yield replayed.bad_step.reason
    elif len(updates) < run.updates:
        yield Hint(f"The {len(updates)} updates given are right, but the run goes on.")
