"""The grade of each part, by comparison with the optimal set."""

from fractions import Fraction
from typing import cast

from optml.certificate.rounded import ZERO, Rounded, bounds_hold
from optml.textbook.grading import convergence
from optml.textbook.grading.answer_key import AnswerKey, Span, common_factor
from optml.textbook.grading.submission import VARIABLES, Submission

GRADES = EXACT, ROUNDED, CONVERGED, RESCALED, WRONG = "exact", "rounded", "converged", "rescaled", "wrong"
RIGHT = (EXACT, ROUNDED, CONVERGED)

_SCALED_ERROR = Fraction(1, 1000)  # relative; a solver's usual error, within which a common factor is looked for
_NEAR_ONE = Fraction(1, 10)  # a factor this near to 1 is more likely a slip in the last digit than a scale


def worst(grades: dict[str, str]) -> str:
    return max(grades.values(), key=GRADES.index)


def grade_parts(key: AnswerKey, answer: Submission) -> tuple[dict[str, str], Fraction | None]:
    """Each part's grade, and the factor between the answer's f and the optimal f if it is rescaled."""
    grades = _as_they_stand(key, answer)
    scale = rescaling(key, answer) if grades.get(answer.lead or "") == WRONG else None
    if scale is not None:
        rescaled = [name for name in VARIABLES if grades.get(name) == WRONG]
        if "alpha" in rescaled and not _is_scaled_alpha(key, answer, scale):
            rescaled.remove("alpha")
        if answer.lead in rescaled:
            grades |= dict.fromkeys(rescaled, RESCALED)
        else:
            scale = None
    if grades.get("f") == WRONG and (factor := rescaling(key, answer.only("f"))):
        grades["f"], scale = RESCALED, scale or factor
    return grades, scale


def accepts(key: AnswerKey, answer: Submission) -> bool:
    """Whether the whole answer is right for this key. Only a solver's output is given a solver's allowance."""
    error = convergence.allowance(answer) if answer.from_solver else ZERO
    for name in sorted(answer.parts, key=lambda name: name == "alpha"):  # α takes a linear program
        if not _admitted(key, answer, name) and not (error and convergence.is_near(key, answer, name, error)):
            return False
    facts_hold = all(_is_true(key, name, fact) for name, fact in answer.facts.items())
    return facts_hold and _fit_together(key, answer, error) and (not error or convergence.f_is_near(key, answer, error))


def _as_they_stand(key: AnswerKey, answer: Submission) -> dict[str, str]:
    error = convergence.allowance(answer)
    grades = {name: _grade(key, answer, name, error) for name in answer.parts}
    variables = {name: grade for name, grade in grades.items() if name in VARIABLES}
    if variables and worst(variables) == CONVERGED and not convergence.f_is_near(key, answer, error):
        grades |= {name: WRONG for name, grade in variables.items() if grade == CONVERGED}
    level = next((name for name in ("rho", "epsilon") if grades.get(name) in RIGHT), None)
    if level and grades.get("b") in RIGHT and not key.admits_together(answer.unrounded):
        together = CONVERGED if _fit_together(key, answer, error) else WRONG
        together = ROUNDED if _fit_together(key, answer, ZERO) else together
        grades[level] = max(grades[level], together, key=GRADES.index)
    return grades | {name: EXACT if _is_true(key, name, fact) else WRONG for name, fact in answer.facts.items()}


def _grade(key: AnswerKey, answer: Submission, name: str, error: Fraction) -> str:
    if key.is_exact and key.admits(name, answer.unrounded[name]):
        return EXACT
    if _admitted(key, answer, name):
        return ROUNDED
    return CONVERGED if error and convergence.is_near(key, answer, name, error) else WRONG


def _admitted(key: AnswerKey, answer: Submission, name: str) -> bool:
    """Any multiple of an equation will do, so one with few digits would fit boundaries in many directions."""
    blunt = name == "boundary" and not convergence.is_sharp(answer.parts[name])
    return key.admits(name, (answer.unrounded if blunt else answer.parts)[name])


def _fit_together(key: AnswerKey, answer: Submission, error: Fraction) -> bool:
    names = {"b", "rho", "epsilon"} & answer.parts.keys()
    return key.admits_together({name: convergence.loosened(key, answer, name, error) for name in names})


def _is_true(key: AnswerKey, name: str, fact: bool | list[int]) -> bool:
    if name == "support":
        return key.has_support(cast(list[int], fact))
    if name == "margin":  # stated as infinite
        return not key.squared_norm
    return fact == (key.is_unique if name == "unique" else key.is_separable)


def rescaling(key: AnswerKey, answer: Submission) -> Fraction | None:
    """A factor c > 0 such that the answer's f is c times an optimal f: as typed, or else within its rounding.

    Only a boundary survives a change of scale. Regression has none, nor has w = 0, and α alone states none.
    """
    lead = answer.lead or "f"
    names = [name for name in (lead, "b", "rho") if name in answer.parts]
    if key.problem.formulation.target == "values" or not key.squared_norm or (names == ["alpha"] and key.ranges):
        return None
    scale = common_factor([span for name in names for span in _spans(key, name, answer.unrounded[name])])
    if scale is None and convergence.is_sharp(answer.parts[lead]):
        scale = common_factor([span for name in names for span in _spans(key, name, _loose(answer, name))])
        if (
            scale
            and answer.from_solver
            and not accepts(key, answer.only(*names).scaled(**dict.fromkeys(names, 1 / scale)))
        ):
            return None
    if scale is None:
        return None
    part = answer.parts[lead]  # (0.66, 0.66) is 0.99 times (2/3, 2/3), but nobody chose that scale
    is_slip = abs(scale - 1) <= _NEAR_ONE and key.admits(lead, part.widened([3 * radius for radius in part.radii]))
    return None if is_slip or scale == 1 else scale


def _loose(answer: Submission, name: str) -> Rounded:
    """The part with a solver's error, if a solver gave it. The key's sizes do not fit an answer of another scale."""
    part = answer.parts[name]
    return part.widened(_SCALED_ERROR * max(map(abs, part.values))) if answer.from_solver else part


def _spans(key: AnswerKey, name: str, part: Rounded) -> list[Span]:
    if name != "alpha":
        return key.spans(name, part)
    part = part.widened(key.doubt(name))
    if key.alpha_unique:
        return list(zip(key.alpha, key.alpha, part.low, part.high, strict=True))
    total = sum(key.alpha, ZERO)  # all optimal α share it
    return [(total, total, sum(part.low, ZERO), sum(part.high, ZERO))]


def _is_scaled_alpha(key: AnswerKey, answer: Submission, scale: Fraction) -> bool:
    alpha = _loose(answer, "alpha")
    within_bounds = bounds_hold(key.problem.form, key.problem.signed(alpha))
    return within_bounds and key.admits(
        "alpha", alpha.widened(alpha.radii).times(1 / scale)
    )  # the scale is rounded too
