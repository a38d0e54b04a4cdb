"""The grade of each part, by comparison with the optimal set. Residuals play no part in it."""

from fractions import Fraction

from optml.textbook.grading.answer import ZERO, Answer, Part
from optml.textbook.grading.key import Key, caps

GRADES = EXACT, ROUNDED, RESCALED, WRONG = "exact", "rounded", "rescaled", "wrong"
_SHARP = 40  # a rounded w fixes a direction only if it is this many times its rounding
_NEAR_ONE = Fraction(1, 10)

Span = tuple[Fraction, Fraction, Fraction, Fraction]  # the ends of an optimal range, then those of a typed one


def grade_parts(key: Key, answer: Answer) -> tuple[dict[str, str], Fraction | None]:
    """Each part's grade, and the factor between the answer's f and the optimal f if it is rescaled."""
    grades = {name: _as_it_stands(key, name, part) for name, part in answer.parts.items()}
    lead = "w" if "w" in grades else "alpha"
    if grades.get(lead) != WRONG or list(grades) == ["alpha"]:  # α alone states no boundary
        return grades, None
    scale = _common_factor(key, answer, lead)
    if scale is None or _is_slip_of_a_digit(key, answer.parts[lead], lead, scale):
        return grades, None
    if grades.get("alpha") == WRONG and not _is_scaled_alpha(key, answer.parts["alpha"], scale):
        return (grades, None) if lead == "alpha" else (_as_rescaled(grades) | {"alpha": WRONG}, scale)
    return _as_rescaled(grades), scale


def worst(grades: dict[str, str]) -> str:
    return max(grades.values(), key=GRADES.index)


def _as_it_stands(key: Key, name: str, part: Part) -> str:
    if key.is_exact and key.admits(name, Part.exactly(part.values)):
        return EXACT
    return ROUNDED if key.admits(name, part) else WRONG


def _as_rescaled(grades: dict[str, str]) -> dict[str, str]:
    return {name: RESCALED if grade == WRONG else grade for name, grade in grades.items()}


def _common_factor(key: Key, answer: Answer, lead: str) -> Fraction | None:
    """A factor c > 0 such that the leading part, and b with it, are c times an optimum: as typed, or else rounded."""
    part, b = answer.parts[lead], answer.parts.get("b")
    exact = _factor_within(_spans(key, lead, Part.exactly(part.values), b and Part.exactly(b.values)))
    if exact is not None or _SHARP * max(part.radii) > max(map(abs, part.values)):
        return exact
    return _factor_within(_spans(key, lead, part, b))


def _spans(key: Key, lead: str, part: Part, b: Part | None) -> list[Span]:
    if lead == "w" or key.alpha_unique:
        optimal = key.w if key.w is not None and lead == "w" else key.alpha
        spans = list(zip(optimal, optimal, part.low, part.high, strict=True))
    else:  # all optimal α have one sum
        spans = [(sum(key.alpha, ZERO), sum(key.alpha, ZERO), sum(part.low, ZERO), sum(part.high, ZERO))]
    if not any(span[0] for span in spans):
        return []
    return spans if b is None else [*spans, (*key.b_interval, b.low[0], b.high[0])]


def _factor_within(spans: list[Span]) -> Fraction | None:
    """The middle of the positive c for which c times each optimal range meets the typed one."""
    limits = [limit for least, most, low, high in spans for limit in ((least, high), (-most, -low))]  # a·c ≤ d
    if not limits or any(a == 0 and d < 0 for a, d in limits):
        return None
    lower, upper = max(d / a for a, d in limits if a < 0), min(d / a for a, d in limits if a > 0)
    return (lower + upper) / 2 if 0 < lower <= upper else None


def _is_slip_of_a_digit(key: Key, part: Part, name: str, scale: Fraction) -> bool:
    """(0.66, 0.66) is 0.99 times (2/3, 2/3), but nobody chose that scale."""
    return abs(scale - 1) <= _NEAR_ONE and key.admits(name, part.widened(4))


def _is_scaled_alpha(key: Key, alpha: Part, scale: Fraction) -> bool:
    within_bounds = all(cap is None or low <= cap for low, cap in zip(alpha.low, caps(key.problem), strict=True))
    return within_bounds and key.admits("alpha", alpha.widened(2).times(1 / scale))  # the scale is itself rounded
