"""`check`: reads an answer, grades it and explains the grade."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

from optml.certificate import Witness
from optml.certificate.rounded import ZERO
from optml.core.errors import InputError, NotSeparableError
from optml.svm.exact_problem import ExactProblem
from optml.svm.exact_solution import Enclosure, ExactSolution, solve_exactly
from optml.svm.expansion import polynomial_text
from optml.svm.irrationals import stand_in
from optml.textbook.grading import convergence, misread_problems
from optml.textbook.grading.answer_key import AnswerKey
from optml.textbook.grading.answer_reader import AnswerReader
from optml.textbook.grading.check_result import Check
from optml.textbook.grading.diagnosis import DiagnosisWriter, no_optimum
from optml.textbook.grading.evaluated_answer import EvaluatedAnswer
from optml.textbook.grading.grades import CONVERGED, EXACT, RIGHT, ROUNDED, WRONG, grade_parts, worst
from optml.textbook.grading.kkt_table import kkt_table, point_checks
from optml.textbook.grading.submission import VARIABLES, Polynomial, Submission
from optml.textbook.grading.wording import Hint, number, plain, points, subject, vector

# A solver's answer to a wrong problem also misses every equation slightly, and that would bury the real fault.
_SOLVER_NOISE = Fraction(1, 10**5)


def check(
    problem: ExactProblem,
    solve: Callable[[], ExactSolution | Enclosure],
    given: Mapping[str, Any],
    decimals: int | None,
    mean_loss: bool = False,
) -> Check:
    """See `SVMProblem.check`."""
    strength = _strength(problem) if mean_loss else None
    try:
        key = AnswerKey.of(problem, solve())
    except NotSeparableError as error:
        return _without_optimum(problem, error.witness, AnswerReader(problem, None).read(given, decimals))
    reader = AnswerReader(problem, key, strength)
    answer = reader.read(given, decimals)
    grades, scale = grade_parts(key, answer)
    converged = [name for name, grade in grades.items() if grade == CONVERGED]
    is_right = worst(grades) in RIGHT
    accuracy = convergence.accuracy(key, answer, converged) if converged else None
    state = EvaluatedAnswer.allowing(
        key, answer, accuracy or (_SOLVER_NOISE if answer.from_solver and not is_right else ZERO)
    )
    convention = None if is_right else misread_problems.convention(key, answer)
    accuracy = accuracy if is_right else None
    sentences = list(DiagnosisWriter(state, key, answer, grades, scale, convention, accuracy).sentences())
    if reader.placed_at is not None:
        sentences.append(f"α was read as that of {points(reader.placed_at)}.")
    if reader.on_lambda_scale:
        sentences.append(Hint(f"On the scale of C, {subject(reader.on_lambda_scale)} what was typed, divided by λ."))
    result = Check(
        grades, sentences, shown(answer), scale, convention, float(accuracy) if accuracy else None, key.solution
    )
    return _with_table(result, state) if answer.parts.keys() & set(VARIABLES) else result


def _strength(problem: ExactProblem) -> Fraction:
    """λ = 1/(Cn)"""
    if problem.C is None or not hasattr(problem.formulation, "C"):
        raise InputError("mean_loss is for a problem with a finite C, which stands for 1/(λn). Leave it out.")
    return 1 / (problem.C * sum(problem.weights))


def shown(answer: Submission) -> dict[str, str]:
    """Each part as it was read."""
    texts = {}
    for name, part in answer.parts.items():
        if isinstance(part, Polynomial):
            terms = sorted(
                zip(part.monomials, part.values, strict=True), key=lambda term: (sum(term[0]), term[0]), reverse=True
            )
            texts[name] = polynomial_text({powers: plain(value, answer) for powers, value in terms}) + " = 0" * (
                name == "boundary"
            )
        else:
            texts[name] = (
                vector(part.values, answer) if name in ("w", "alpha", "point") else number(part.values[0], answer)
            )
    for name, fact in answer.facts.items():
        texts[name] = points(fact) if isinstance(fact, list) else "∞" if name == "margin" else "yes" if fact else "no"
    return texts


def _with_table(result: Check, state: EvaluatedAnswer) -> Check:
    checks, line = point_checks(state), None
    if state.problem.kernel == "linear":
        if state.answer.lead == "w":
            w = state.answer.parts["w"].values
        else:
            w = state.w_from_alpha.values if state.alpha or state.key is None else state.key.w or []
        line = w, state.b
    return replace(result, points=checks, line=line, details=[kkt_table(state, checks), *result.details])


def _without_optimum(problem: ExactProblem, witness: Witness, answer: Submission) -> Check:
    """Where no hard margin exists, the right answer says so, and may give a point that is in both convex hulls."""
    grades = dict.fromkeys([*answer.parts, *answer.facts], WRONG)
    if answer.facts.get("separable") is False:
        grades["separable"] = EXACT
    if "point" in answer.parts and witness.point is not None:
        point = answer.parts["point"]
        if all(_is_in_hull(problem, point.values, sign) for sign in (1, -1)):
            grades["point"] = EXACT
        elif point.covers(
            [Fraction(entry) if isinstance(entry, float) else stand_in(entry) for entry in witness.point]
        ):
            grades["point"] = ROUNDED
    result = Check(grades, list(no_optimum(witness, grades)), shown(answer), witness=witness, details=witness.tables())
    return _with_table(result, EvaluatedAnswer(problem, None, answer)) if answer.lead else result


def _is_in_hull(problem: ExactProblem, point: list[Fraction], sign: int) -> bool:
    """It is, exactly when no hard margin separates it from the class."""
    rows = [problem.X[i] for i in problem.used if problem.y[i] == sign]
    labels, weights = [1] * len(rows) + [-1], [Fraction(1)] * (len(rows) + 1)
    try:
        solve_exactly(replace(problem, X=[*rows, point], y=labels, weights=weights, irrational_X=None))
    except NotSeparableError:
        return True
    return False
