"""`check` for a statement: reads an answer by the statement's own letters, and grades it against every optimum."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, cast

from optml.certificate.rounded import SOLVER_ACCURACY, ZERO, Rounded
from optml.core.errors import InfeasibleError, InputError
from optml.svm.irrationals import STAND_IN_ERROR
from optml.symbolic.typed import read_name
from optml.textbook.grading import convergence, typed_answers
from optml.textbook.grading.answer_reader import read_sized
from optml.textbook.grading.check_result import Check
from optml.textbook.grading.grader import shown
from optml.textbook.grading.grades import CONVERGED, EXACT, GRADES, RIGHT, ROUNDED, WRONG
from optml.textbook.grading.statement_key import StatementKey
from optml.textbook.grading.submission import Polynomial, Submission, TypedPart
from optml.textbook.grading.wording import Hint, in_full, listed, name_of, number, opening, points, subject, vector

if TYPE_CHECKING:
    from optml.svm.stated.stated_problem import StatedProblem

_OF_CLASSIC_MODELS = ("unique", "point")
_FUNCTIONS = ("boundary", "f")
_OF_THE_OPTIMUM = ("margin", "support", "objective", "separable", *_FUNCTIONS)
_ACCURACIES = (*(Fraction(1, 10**places) for places in (12, 9, 6, 4, 3)), SOLVER_ACCURACY)


def check_statement(problem: "StatedProblem", given: Mapping[str, Any], decimals: int | None) -> Check:
    """See `SVMProblem.check`."""
    given = {name: value for name, value in given.items() if value is not None}
    if not given:
        raise InputError("There is nothing to check. Give at least one part of an answer, such as w, b or alpha.")
    if extra := given.keys() & _OF_CLASSIC_MODELS:
        raise InputError(f"{min(extra)} is graded for the five classic models only. Leave it out.")
    denied = [name for name, value in given.items() if typed_answers.says_no_solution(value)]
    try:
        key = StatementKey(problem)
    except InfeasibleError as error:
        return _without_optimum(given, denied, error)
    if "separable" in given:
        raise InputError("This problem has an optimum, so give that. separable is for a problem that has none.")

    answer = _read(key, {name: value for name, value in given.items() if name not in denied}, decimals)
    grades = {name: _grade(key, answer, [name]) for name in answer.parts}
    grades |= {name: EXACT if _is_true(key, name, fact) else WRONG for name, fact in answer.facts.items()}
    grades |= dict.fromkeys(denied, WRONG)
    apart = _grade_together(key, answer, grades)
    accuracy = _accuracy(key, answer, grades)
    texts = shown(answer) | {name: str(given[name]) for name in denied}
    texts |= {name: vector(part.values, answer) for name, part in answer.parts.items() if _is_list(key, name)}
    line = None
    if {"w", "b"} <= answer.parts.keys():
        line = answer.parts["w"].values, answer.value("b")
    sentences = list(_sentences(key, grades, apart, accuracy))
    return Check(
        grades, sentences, texts, accuracy=float(accuracy) if accuracy else None, optimum=key.solution, line=line
    )


def _without_optimum(given: Mapping[str, Any], denied: list[str], error: InfeasibleError) -> Check:
    if "separable" in given and not typed_answers.read_verdict(given["separable"], "separable"):
        denied = [*denied, "separable"]
    grades = {name: EXACT if name in denied else WRONG for name in given}
    texts = {name: str(value) for name, value in given.items()}
    details = error.witness.tables() if error.witness else []
    return Check(grades, [str(error)], texts, witness=error.witness, details=details)


def _is_list(key: StatementKey, name: str) -> bool:
    return len(key.known.get(name, ())) > 1


def _read(key: StatementKey, given: Mapping[str, Any], decimals: int | None) -> Submission:
    given = {name if name in (*key.known, *_OF_THE_OPTIMUM) else read_name(name): given[name] for name in given}
    target = key.formulation.target
    for name in given:
        if name not in (*key.known, *_OF_THE_OPTIMUM) or (name == "support" and not key.families):
            raise InputError(f"This problem has no {name} to grade. It has {listed(key.known)}.")
        if (name == "margin" and target != "classes") or (name == "boundary" and target == "values"):
            raise InputError(f"Only a classifier has a {name}. Give {listed(key.known, 'or')}.")
        if name in ("margin", *_FUNCTIONS) and key.formulation.decision is None:
            raise InputError(f"This statement has no decision function, such as w.x + b, and so no {name}.")

    facts: dict[str, bool | list[int]] = {}
    support = typed_answers.read_support(given.pop("support"), key.data) if "support" in given else None
    if support is not None:
        facts["support"] = sorted(support)
    if typed_answers.is_infinite(given.get("margin")):
        facts["margin"] = bool(given.pop("margin"))
    typed: dict[str, TypedPart] = {}
    if "alpha" in given and len(key.families) > 1:  # it may hold all families end to end, as a solution's does
        numbers, n = typed_answers.read_list(given["alpha"], "alpha"), len(key.data.y)
        if len(numbers) == n * len(key.families):
            typed = {name: numbers[k * n : (k + 1) * n] for k, name in enumerate(key.families)}
            del given["alpha"]
    typed |= {name: _numbers(key, name, value, support) for name, value in given.items()}
    return replace(Submission.of(typed, decimals), facts=facts)


def _numbers(key: StatementKey, name: str, given: Any, support: list[int] | None) -> TypedPart:
    """A list with an entry for each point may name its entries, or hold only those of the support vectors."""
    if name in _FUNCTIONS:
        return typed_answers.read_polynomial(given, name, key.data)
    length, n = len(key.known.get(name, [ZERO])), len(key.data.y)
    if length != n or not (name == "alpha" or name in key.formulation.letters_of_points):
        return read_sized(given, name, length)
    numbers = typed_answers.read_list(given, name)
    at = list(key.solution.support) if support is None else support
    if len(numbers) < n and typed_answers.names_its_entries(given):
        return typed_answers.padded(numbers, n)
    if len(numbers) == len(at) < n and name in ("alpha", *key.families):
        return typed_answers.placed(numbers, at, n)
    if len(numbers) != n:
        raise InputError(f"{name} must hold {n} numbers (one for each point), but it holds {len(numbers)}.")
    return numbers


def _admits(key: StatementKey, name: str, parts: Mapping[str, Rounded]) -> bool:
    part = parts[name]
    if name in _FUNCTIONS:
        return key.admits_function(cast(Polynomial, part), any_scale=name == "boundary")
    if name != "margin":
        return key.admits({name: part})
    if key.margin is not None and part.widened((key.error or STAND_IN_ERROR) * key.margin).covers([key.margin]):
        return True
    if not (moving := key.moving_parts_of_margin):
        return False
    if moving - parts.keys():
        raise InputError(f"The optima differ in {listed(sorted(moving))}, and so in their margins. Give that as well.")
    own = {each: parts[each] for each in moving}
    margin = key.margin_at({each: typed.values for each, typed in own.items()})
    if margin is None or not key.admits(own):
        return False
    rounding = sum((sum(typed.radii, ZERO) / (max(map(abs, typed.values)) or 1) for typed in own.values()), ZERO)
    return part.widened((rounding + STAND_IN_ERROR) * margin).covers([margin])


def _loosened(key: StatementKey, answer: Submission, error: Fraction) -> dict[str, Rounded]:
    """The parts with a solver's relative error added to their rounding. Hand work gets at most a last digit."""
    loose = {}
    for name, part in answer.parts.items():
        amount = error * (key.size(name) if name in key.known else max(map(abs, part.values)))
        loose[name] = part.widened(amount if answer.from_solver else [min(amount, 2 * each) for each in part.radii])
    return loose


def _grade(key: StatementKey, answer: Submission, names: list[str]) -> str:
    """Of one part, or of several letters in one optimum. Digits that the key cannot settle make it "converged"."""

    def admits(parts: Mapping[str, Rounded]) -> bool:
        return _admits(key, names[0], parts) if len(names) == 1 else key.admits({name: parts[name] for name in names})

    key.reliance = key.error
    # Any multiple of an equation will do, so one with few digits would fit boundaries in many directions.
    is_blunt = names == ["boundary"] and not convergence.is_sharp(answer.parts["boundary"])
    as_typed = admits(answer.unrounded)
    if as_typed and not key.reliance:
        return EXACT
    if as_typed or (not is_blunt and answer.parts != answer.unrounded and admits(answer.parts)):
        parts = [answer.parts[name] for name in names]
        is_finer = any(0 < max(part.radii) < key.reliance * max(map(abs, part.values)) for part in parts)
        return CONVERGED if is_finer else ROUNDED
    error = convergence.allowance(answer)
    return CONVERGED if error and not is_blunt and admits(_loosened(key, answer, error)) else WRONG


def _is_true(key: StatementKey, name: str, fact: bool | list[int]) -> bool:
    return key.has_support(cast(list[int], fact)) if name == "support" else key.margin is None


def _grade_together(key: StatementKey, answer: Submission, grades: dict[str, str]) -> list[str]:
    """Lowers the grades of letters that are each optimal, but not in one optimum. Returns them if they are wrong."""
    names = [name for name in answer.parts if name in key.known and grades[name] in RIGHT]
    if len(names) < 2:
        return []
    together = _grade(key, answer, names)
    if GRADES.index(together) <= max(GRADES.index(grades[name]) for name in names):
        return []
    strays = [name for name in names if not answer.unrounded[name].widened(key.doubt(name)).covers(key.known[name])]
    grades |= dict.fromkeys(strays, together)
    return names if together == WRONG else []


def _accuracy(key: StatementKey, answer: Submission, grades: dict[str, str]) -> Fraction | None:
    """A round bound on the relative error of the converged parts, beyond their rounding."""
    converged = [name for name, grade in grades.items() if grade == CONVERGED]
    if not converged or WRONG in grades.values():
        return None
    for error in _ACCURACIES[:-1]:
        key.reliance = key.error
        if all(_admits(key, name, _loosened(key, answer, error)) for name in converged) and error > key.reliance:
            return error
    return _ACCURACIES[-1]


def _sentences(key: StatementKey, grades: dict[str, str], apart: list[str], accuracy: Fraction | None) -> Iterator[str]:
    wrong = [name for name, grade in grades.items() if grade == WRONG]
    if apart:
        yield Hint(opening(f"{subject(apart)} each optimal, but no one optimum has them all."))
    elif wrong:
        yield Hint(opening(f"{subject(wrong)} wrong."))
    elif accuracy:
        yield Hint(f"Beyond its rounding, the answer is optimal to a relative error of {float(accuracy):.0e}.")
    elif ROUNDED in grades.values():
        yield Hint("The answer is optimal, to the digits that it has.")
    else:
        yield Hint("The answer is exactly optimal.")
    facts = [fact for name in wrong if (fact := _optimal_value(key, name))]
    if facts:
        yield f"One optimum has {listed(dict.fromkeys(facts))}."


def _optimal_value(key: StatementKey, name: str) -> str | None:
    if name == "support":
        return f"its support vectors at {points(list(key.solution.support))}"
    if name == "margin":
        return "w = 0, which leaves no finite margin" if key.margin is None else f"the margin {number(key.margin)}"
    if name in _FUNCTIONS:
        letters = ["w", "b"] if "w" in key.known else key.solution.values
        return ", ".join(filter(None, (_optimal_value(key, letter) for letter in letters)))
    if name not in key.known:
        return None
    values = key.known[name]
    return f"{name_of(name)} = {in_full(values if len(values) > 1 else values[0], exact=not key.error)}"
