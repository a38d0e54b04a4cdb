"""Other conventions, and other problems, for which a wrong answer is the right one."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import product

from optml.core.errors import OptmlError
from optml.svm.exact_problem import ExactProblem
from optml.textbook.grading.answer import ZERO, Answer, Part
from optml.textbook.grading.conditions import TOO_CLOSE, Conditions, overlap
from optml.textbook.grading.key import Key
from optml.textbook.grading.wording import listed, number, points

MAX_RESOLVED_POINTS = 100  # each variant is an exact solve
_MOST_DROPPED = 12


def convention(key: Key, answer: Answer) -> str | None:
    """The conventions under which the whole answer is right, if there are any."""
    b_signs = [("", 1), ("f = w·x − b", -1)]
    alpha_signs: list[tuple[str, int | list[int]]] = [("", 1), ("signed α (αy)", key.problem.y), ("α ≤ 0", -1)]
    for objective, optimum, factor in _objectives(key, answer):
        for (alpha_rule, signs), (b_rule, sign) in product(alpha_signs, b_signs):
            if optimum.accepts(answer.scaled(b=sign, alpha=signs).scaled(alpha=factor)):
                return listed(filter(None, (objective, b_rule, alpha_rule)))
    return None


def _objectives(key: Key, answer: Answer) -> Iterator[tuple[str, Key, Fraction]]:
    """Ways to write the objective, each with its optimum and the factor that turns its α into ours."""
    problem, C = key.problem, key.problem.C
    yield "", key, Fraction(1)
    if C is None:
        yield "‖w‖² without the ½", key, Fraction(1, 2)
    elif list(answer.parts) != ["b"]:  # one number matches some other problem by chance
        if halved := _solved(replace(problem, C=C / 2)):
            yield "‖w‖² without the ½", halved, Fraction(1, 2)
            if problem.loss == "squared_hinge":
                yield "C/2 before the squared slacks", halved, Fraction(1)
        if averaged := _solved(replace(problem, C=C / sum(problem.weights))):
            yield "C times the mean loss, not the sum", averaged, Fraction(1)


def other_problems(state: Conditions, key: Key) -> Iterator[str]:
    """Problems near the stated one that the answer solves."""
    answer = state.answer
    if list(answer.parts) == ["b"]:
        return
    if "w" in answer.parts and key.accepts(answer.scaled(w=-1, b=-1)):
        yield "The labels are flipped: this is the optimum with the classes +1 and −1 exchanged. Negate w and b."
    hard = _solved(replace(state.problem, C=None)) if state.problem.C else None
    if hard and hard.accepts(answer):
        yield _hard_margin(state, hard)
    wrong_alpha = None if state.alpha is None or key.admits("alpha", state.alpha) else state.alpha
    if wrong_alpha or not state.has_optimal_w:
        for sentence, problem in _misread(state.problem):
            if (other := _solved(problem)) and other.accepts(answer):
                yield sentence
        yield from _missed_points(state, key)
    if hard and wrong_alpha and wrong_alpha.covers(state.clipped(hard.alpha)):
        yield "This is the hard-margin α clipped to C. The other multipliers must be solved for again."
    if not state.has_optimal_w:
        yield from _mistreated_intercept(state)


def _hard_margin(state: Conditions, hard: Key) -> str:
    alpha = state.alpha.values if state.alpha and not hard.alpha_unique else hard.alpha
    needed = number(max(alpha[i] / state.problem.weights[i] for i in state.used))
    valid = f"valid for C ≥ {needed}" if state.problem.loss == "hinge" else "which ignores C"
    return f"This is the hard-margin solution, {valid}."


def _misread(problem: ExactProblem) -> Iterator[tuple[str, ExactProblem]]:
    if problem.C is not None:
        loss = "hinge" if problem.loss == "squared_hinge" else "squared_hinge"
        yield f"This is the solution for the {loss.replace('_', ' ')} loss.", replace(problem, loss=loss)
    if set(problem.weights) != {1}:
        yield "This is the solution without the weights.", replace(problem, weights=[Fraction(1)] * len(problem.y))
    if problem.kernel in ("poly", "rbf"):
        yield "This is the solution for the linear kernel.", replace(problem, kernel="linear", coef0=ZERO)
    if problem.kernel == "poly":
        for coef0 in sorted({ZERO, Fraction(1)} - {problem.coef0}):
            yield f"This is the solution for the kernel with coef0 = {coef0}.", replace(problem, coef0=coef0)
    if problem.kernel in ("poly", "rbf"):
        for gamma in sorted({Fraction(1), problem.gamma / 2, problem.gamma * 2} - {problem.gamma}):
            yield f"This is the solution for the kernel with gamma = {number(gamma)}.", replace(problem, gamma=gamma)


def _missed_points(state: Conditions, key: Key) -> Iterator[str]:
    problem = state.problem
    if state.alpha or problem.C is None:
        choices = [[i for i in state.with_fault(TOO_CLOSE) if i not in state.support]]
    else:  # a soft margin's line breaks no condition, so try leaving out each support vector
        choices = [[i] for i in state.used if key.alpha[i]][:_MOST_DROPPED]
    for missed in filter(None, choices):
        weights = [ZERO if i in missed else weight for i, weight in enumerate(problem.weights)]
        if (other := _solved(replace(problem, weights=weights))) and other.accepts(state.answer):
            kept = state.support or [i for i in state.used if other.alpha[i]]
            worst = min(missed, key=state.margins.__getitem__)
            yield (
                f"This solves the problem for {points(kept)} alone. A support vector was missed: "
                f"add point {worst + 1} to the support set and solve again."
            )


def _mistreated_intercept(state: Conditions) -> Iterator[str]:
    problem, parts = state.problem, state.answer.parts
    if problem.kernel != "linear":
        return
    w = parts.get("w") or state.w_from_alpha
    for constant, sentence in (
        (ZERO, "This is the best line through the origin: b, and with it Σαy = 0, was left out."),
        (Fraction(1), "This minimises ½(‖w‖² + b²): b was penalised, as if it were one more weight."),
    ):
        rows = [[*row, constant] for row in problem.X]  # with each point's mirror image, the optimal intercept is 0
        X, y = rows + [[-entry for entry in row] for row in rows], problem.y + [-sign for sign in problem.y]
        other = _solved(replace(problem, X=X, y=y, weights=[weight / 2 for weight in problem.weights] * 2))
        if (
            other
            and other.w
            and overlap(w, Part.exactly(other.w[:-1]))
            and ("b" not in parts or parts["b"].covers(other.w[-1:]))
        ):
            yield sentence


def _solved(problem: ExactProblem) -> Key | None:
    """The variant's optimum, if it is small enough to try and has one."""
    classes = {sign for sign, weight in zip(problem.y, problem.weights, strict=True) if weight}
    if len(problem.y) > MAX_RESOLVED_POINTS or len(classes) < 2:
        return None
    try:
        return Key.of(problem)
    except OptmlError:
        return None
