"""Other books' conventions, and other problems, for which a wrong answer is the right one. Each is solved exactly."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import product

from optml.certificate.rounded import ZERO, Factors, Fault, Rounded
from optml.core.errors import OptmlError
from optml.svm.exact_problem import ExactProblem
from optml.textbook.grading.answer_key import AnswerKey
from optml.textbook.grading.broken_conditions import clipped
from optml.textbook.grading.evaluated_answer import EvaluatedAnswer
from optml.textbook.grading.grades import accepts
from optml.textbook.grading.submission import VARIABLES, Submission
from optml.textbook.grading.wording import MOST_LISTED, Hint, listed, number, points

MAX_RESOLVED_POINTS = 100  # each other problem is an exact solve
_MOST_DROPPED = 12
_HALF = Fraction(1, 2)


def convention(key: AnswerKey, answer: Submission) -> str | None:
    """The conventions under which the whole answer is right, if there are any."""
    habits: dict[str, list[tuple[str, Factors]]] = {
        "b": [("f = w·x − b", -1)],
        "alpha": [("signed α (αy)", list(key.problem.terms.signs)), ("α ≤ 0", -1)],
        "margin": [("the full width for the margin", _HALF)],
        "objective": [("to write the dual as a minimisation", -1)],
    }
    if key.problem.formulation.target != "classes":
        habits["alpha"] = [("α ≤ 0", -1)]
    names = [name for name in habits if name in answer.parts]
    for objective, optimum, factors in _objectives(key, answer):
        restated, wide = answer.scaled(**factors), ""
        if answer.facts.get("support") == optimum.touching and not optimum.has_support(optimum.touching):
            restated = replace(restated, facts=restated.facts | {"support": optimum.support})
            wide = "that every point on the margin is a support vector"
        for chosen in product(*([("", 1), *habits[name]] for name in names)):
            signs = {name: factor for name, (_, factor) in zip(names, chosen, strict=True)}
            words = [objective, *(words for words, _ in chosen), wide]
            if any(words) and accepts(optimum, restated.scaled(**signs)):
                return listed(filter(None, words))
    return None


def _objectives(key: AnswerKey, answer: Submission) -> Iterator[tuple[str, AnswerKey, dict[str, Fraction]]]:
    """Ways to write the objective, each with its optimum and the factors that turn its numbers into ours."""
    problem, C = key.problem, key.problem.C
    yield "", key, {}
    if not any(problem.form.p):  # the optimum then scales with the bounds on α
        scales = {"1/n before the slacks": sum(problem.weights, ZERO), "Σα = 1": sum(key.alpha, ZERO)}
        low, high = key.intervals.get("rho", (ZERO, ZERO))
        if isinstance(low, Fraction) and low == high:
            scales["to divide by ρ, as LIBSVM does"] = low
        for words, scale in scales.items():
            if scale > 0 and answer.is_telling:
                yield words, key, dict.fromkeys((*VARIABLES, "f"), scale) | {"objective": scale**2}
        return
    without_half = {"alpha": _HALF, "objective": _HALF}
    if problem.is_hard_margin:
        yield "‖w‖² without the ½", key, without_half
    elif C and answer.is_telling and hasattr(problem.formulation, "C"):
        if halved := _solved(replace(problem, C=C / 2)):
            yield "‖w‖² without the ½", halved, without_half
            if any(problem.form.ridge):
                yield "C/2 before the squared slacks", halved, {}
        if averaged := _solved(replace(problem, C=C / sum(problem.weights))):
            yield "C times the mean loss, not the sum", averaged, {}
        yield (
            "λ/2 ‖w‖² plus the mean loss, with λ = 1/(Cn)",
            key,
            dict.fromkeys(("alpha", "objective"), C * sum(problem.weights)),
        )


def other_problems(state: EvaluatedAnswer, key: AnswerKey, answer: Submission) -> Iterator[str]:
    """Problems near the stated one that the answer solves."""
    problem = state.problem
    if not answer.is_telling:
        return
    flipped = answer.scaled(w=-1, b=-1, f=-1)
    if (
        problem.formulation.target == "classes"
        and {"w", "f"} & answer.parts.keys()
        and key.squared_norm
        and accepts(key, flipped)
    ):
        yield Hint("The labels are flipped: this is the optimum with the classes +1 and −1 exchanged.")
    hard = _solved(replace(problem, C=None)) if problem.model == "svc" and problem.C else None
    if hard and accepts(hard, answer):
        yield _hard_margin(state, hard)
    wrong_alpha = None if state.alpha is None or key.admits("alpha", state.alpha) else state.alpha
    for sentence, misread in _misread(problem):
        if (other := _solved(misread)) and accepts(other, answer):
            yield Hint(sentence)
    if problem.model != "svc":
        return
    if answer.lead and (wrong_alpha or not state.has_optimal_values):
        yield from _missed_points(state, key, answer)
    if hard and wrong_alpha and wrong_alpha.covers(clipped(state, hard.alpha)):
        yield Hint("This α is the hard-margin α clipped to C.")
    if not state.has_optimal_values or answer.lead is None:
        yield from _mistreated_intercept(problem, answer)


def _hard_margin(state: EvaluatedAnswer, hard: AnswerKey) -> str:
    if state.problem.loss != "hinge":
        return Hint("This is the hard-margin solution, which ignores C.")
    alpha = (state.alpha and hard.alpha_within(state.alpha)) or hard.alpha
    needed = max(alpha[i] / state.problem.weights[i] for i in state.problem.used)
    return Hint(f"This is the hard-margin solution, valid for C ≥ {number(needed)}.")


def _misread(problem: ExactProblem) -> Iterator[tuple[str, ExactProblem]]:
    if problem.model == "svc" and problem.C is not None:
        loss = "hinge" if problem.loss == "squared_hinge" else "squared_hinge"
        yield f"This is the solution for the {loss.replace('_', ' ')} loss.", replace(problem, loss=loss)
    if set(problem.weights) != {1}:
        yield "This is the solution without the weights.", replace(problem, weights=[Fraction(1)] * len(problem.y))
    if problem.epsilon:
        for epsilon in (problem.epsilon / 2, 2 * problem.epsilon, ZERO):
            yield f"This is the solution for ε = {number(epsilon)}.", replace(problem, epsilon=epsilon)
    if problem.kernel not in ("poly", "rbf"):
        return
    yield "This is the solution for the linear kernel.", replace(problem, kernel="linear", coef0=ZERO)
    if problem.kernel == "poly":
        for coef0 in sorted({ZERO, Fraction(1)} - {problem.coef0}):
            yield f"This is the solution for the kernel with coef0 = {coef0}.", replace(problem, coef0=coef0)
    for gamma in sorted({Fraction(1), problem.gamma / 2, problem.gamma * 2} - {problem.gamma}):
        yield f"This is the solution for the kernel with gamma = {number(gamma)}.", replace(problem, gamma=gamma)


def _missed_points(state: EvaluatedAnswer, key: AnswerKey, answer: Submission) -> Iterator[str]:
    problem = state.problem
    if state.alpha or problem.C is None:
        choices = [[i for i in state.with_fault(Fault.MUST_RISE) if i not in state.support]]
    else:  # a soft margin's line breaks no condition, so try leaving out each support vector
        choices = [[i] for i in key.support[:_MOST_DROPPED]]
    for missed in filter(None, choices):
        rest = _solved_on(problem, [i for i in problem.used if i not in missed])
        if not rest or not accepts(rest, answer):
            continue
        kept = state.support or rest.support
        if (
            len(kept) <= MOST_LISTED + 1
            and (alone := _solved_on(problem, kept))
            and accepts(alone, answer.only(*VARIABLES))
        ):
            yield Hint(f"This solves the problem for {points(kept)} alone.")
        # The point that breaks its condition worst need not be a support vector, so the optimum chooses.
        needed = [i for i in missed if key.status(i) == "always"]
        if needed:
            worst = min(needed, key=state.heights.__getitem__)
            yield f"A support vector was missed: add point {worst + 1} to the support set and solve again."
        elif possible := [i for i in missed if key.status(i) == "sometimes"]:
            yield f"A support vector was missed: add {points(possible, 'or')} to the support set and solve again."
        return


def _mistreated_intercept(problem: ExactProblem, answer: Submission) -> Iterator[str]:
    other = _solved(replace(problem, intercept=not problem.intercept))
    if other and accepts(other, answer):
        if problem.intercept:
            yield Hint("This is the solution through the origin: b, and with it Σαy = 0, was left out.")
        else:
            yield Hint("This is the solution with an intercept, which this problem does not have.")
    if problem.kernel != "linear" or not problem.intercept or problem.has_irrationals or answer.lead is None:
        return
    lifted = _solved(replace(problem, X=[[*row, Fraction(1)] for row in problem.X], intercept=False))
    if lifted and lifted.w:
        optimal = {"w": lifted.w[:-1], "b": lifted.w[-1:]}
        planes = [
            answer.parts[name].overlaps(Rounded.exactly(optimal[name])) for name in optimal if name in answer.parts
        ]
        if all(planes) and accepts(lifted, answer.only("alpha")):
            yield Hint("This minimises ½(‖w‖² + b²): b was penalised, as if it were one more weight.")


def _solved_on(problem: ExactProblem, kept: list[int]) -> AnswerKey | None:
    return _solved(replace(problem, weights=[weight * (i in kept) for i, weight in enumerate(problem.weights)]))


def _solved(problem: ExactProblem) -> AnswerKey | None:
    """The other problem's optimum, if it is small enough to try and has one."""
    lacks_a_class = problem.formulation.target == "classes" and len({problem.y[i] for i in problem.used}) < 2
    if len(problem.y) > MAX_RESOLVED_POINTS or (lacks_a_class and problem.intercept) or not problem.used:
        return None
    try:
        return AnswerKey.of(problem)
    except OptmlError:
        return None
