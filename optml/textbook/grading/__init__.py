"""Grades a proposed (w, b, α) against every optimum of its problem, and names the mistake."""

from typing import Any

from optml.core.errors import NotSeparableError
from optml.svm.exact_problem import ExactProblem
from optml.textbook.grading import variants
from optml.textbook.grading.answer import ACCURACY_AT_A_TIE, Answer
from optml.textbook.grading.conditions import Conditions
from optml.textbook.grading.diagnosis import diagnose, no_optimum
from optml.textbook.grading.grades import WRONG, grade_parts
from optml.textbook.grading.key import Key
from optml.textbook.grading.report import Check


def check(problem: ExactProblem, w: Any, b: Any, alpha: Any, decimals: Any) -> Check:
    """See `SVMProblem.check`."""
    answer = Answer.read(problem, w, b, alpha, decimals)
    try:
        key = Key.of(problem)
    except NotSeparableError as error:
        grades, state = dict.fromkeys(answer.parts, WRONG), Conditions(problem, None, answer)
        return Check(grades, no_optimum(error.witness), None, None, None, error.witness, state)
    if answer.from_solver and key.has_tie:
        answer = Answer.read(problem, w, b, alpha, decimals, ACCURACY_AT_A_TIE)
    state = Conditions(problem, key, answer)
    grades, scale = grade_parts(key, answer)
    convention = None if key.accepts(answer) else variants.convention(key, answer)
    diagnosis = " ".join(diagnose(state, key, grades, scale, convention))
    return Check(grades, diagnosis, scale, convention, key.solution, None, state)
