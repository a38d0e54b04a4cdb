"""Sentences about digits: rounded rightly, converged, cut off, or too few to be taken for a rounding."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from optml.certificate.rounded import Rounded
from optml.textbook.grading import convergence
from optml.textbook.grading.answer_key import AnswerKey
from optml.textbook.grading.evaluated_answer import EvaluatedAnswer
from optml.textbook.grading.grades import accepts
from optml.textbook.grading.precision import FLOAT_PLACES
from optml.textbook.grading.submission import Submission
from optml.textbook.grading.wording import Hint, decimals, listed, name_of, number

_ALMOST = 1 - Fraction(1, 10**9)  # truncation drops less than a whole unit
_MOST_PLACES = 12
_TELLING = 100  # agreement says something only if the largest entry is this many times the error


def right_rounding(state: EvaluatedAnswer, key: AnswerKey) -> Iterator[str]:
    places = sorted(state.answer.places)
    optimum = "the exact optimum" if key.is_exact else "the optimum"
    if not places:
        yield Hint("Right: it matches the optimum.")
    elif places[-1] >= FLOAT_PLACES:
        yield Hint(f"Right: each entry is {optimum}, rounded to the digits typed or to floating point.")
    else:
        count = decimals(places[0]) if len(places) == 1 else f"the {places[0]} to {places[-1]} decimals typed"
        yield Hint(f"Right: each entry is {optimum} rounded to {count}.")
    if not key.is_exact:
        yield Hint("The Gram matrix is irrational and the optimum is only enclosed, so no number is graded exact.")
    for each in state.sums:
        if each.found.values[0] != each.wanted and places and not state.answer.from_solver:
            yield Hint(f"{each.name} = {number(each.found.values[0], state.answer)} is rounding error.")


def converged(key: AnswerKey, answer: Submission, names: list[str], accuracy: Fraction) -> Iterator[str]:
    errors = listed(f"{float(convergence.distance(key, answer, name)):g} in {name_of(name)}" for name in names)
    yield Hint(f"Right as a solver's output: it is optimal to a relative accuracy of {float(accuracy):g}.")
    yield Hint(f"The error of an entry is at most {errors}.")


def truncation(key: AnswerKey, answer: Submission, names: list[str]) -> Iterator[str]:
    if answer.from_solver or not set(names) <= answer.parts.keys() - {"boundary"}:
        return
    parts = {name: answer.parts[name] for name in names}
    if all(key.admits(name, _untruncated(part)) and not key.admits(name, part) for name, part in parts.items()):
        yield Hint("The digits were cut off (truncated), not rounded: round to the nearest instead.")


def _untruncated(part: Rounded) -> Rounded:
    """The numbers whose truncation is this part."""
    values, radii = [], []
    for value, radius in zip(part.values, part.radii, strict=True):
        outwards = (value > 0) - (value < 0)
        values.append(value + outwards * radius * _ALMOST)
        radii.append(radius * _ALMOST * (1 if value else 2))
    return replace(part, values=values, radii=radii)


def near_miss(key: AnswerKey, answer: Submission) -> Iterator[str]:
    """The most decimals to which a wrong answer is right."""
    values = [value for part in answer.parts.values() for value in part.values]
    if "boundary" in answer.parts or (answer.lead and not any(answer.parts[answer.lead].values)):
        return
    for count in range(_MOST_PLACES, -1, -1):
        radius = Fraction(1, 2 * 10**count)
        parts = {name: replace(part, radii=[radius] * len(part.values)) for name, part in answer.parts.items()}
        if not values or not accepts(key, replace(answer, parts=parts, from_solver=False)):
            continue
        if all(10**count % value.denominator == 0 for value in values):
            yield Hint(
                f"It is the optimum rounded to {decimals(count)}, but these numbers were not read as so rounded."
            )
            yield Hint(f"If they were, set decimals to {count}.")
        elif count > 1 and _TELLING * radius <= max(map(abs, values)):
            yield Hint(f"It agrees with the optimum to {decimals(count)} only.")
        return
