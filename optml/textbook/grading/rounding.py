"""Sentences about rounding: done right, done wrong, or too coarse to be taken for granted."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from optml.core.display import show
from optml.textbook.grading.answer import Answer, Part
from optml.textbook.grading.conditions import Conditions
from optml.textbook.grading.key import Key
from optml.textbook.grading.wording import decimals, number

_ALMOST = 1 - Fraction(1, 10**9)  # truncation drops less than a whole unit
_MOST_PLACES = 12


def right_rounding(state: Conditions, key: Key) -> Iterator[str]:
    places = sorted(state.answer.places)
    optimum = "the exact optimum" if key.is_exact else "the optimum"
    if state.answer.from_solver:
        yield f"Right: it is {optimum} to a solver's accuracy, {show(float(state.answer.accuracy))} relative."
    elif places:
        count = decimals(places[0]) if len(places) == 1 else f"the {places[0]} to {places[-1]} decimals typed"
        yield f"Right: each entry is {optimum} rounded to {count}."
    else:
        yield "Right: it matches the optimum."
    if not key.is_exact:
        yield "The RBF optimum is known only within an enclosure, so no answer is graded exact."
    if state.alpha and state.balance.values[0] and not state.answer.from_solver:
        yield f"Σαy = {number(state.balance.values[0], state.answer)} is rounding error."


def truncation(key: Key, answer: Answer, wrong: list[str]) -> Iterator[str]:
    if not answer.from_solver and all(key.admits(name, _untruncated(answer.parts[name])) for name in wrong):
        yield "The digits were cut off (truncated), not rounded: round to the nearest instead."


def _untruncated(part: Part) -> Part:
    """The numbers whose truncation is this part."""
    halves = [(value, radius * _ALMOST) for value, radius in zip(part.values, part.radii, strict=True)]
    return Part([v + r * ((v > 0) - (v < 0)) for v, r in halves], [r if v else 2 * r for v, r in halves])


def near_miss(key: Key, answer: Answer) -> Iterator[str]:
    """The most decimals to which a wrong answer is right."""
    values = [value for part in answer.parts.values() for value in part.values]
    for count in range(_MOST_PLACES, -1, -1):
        radius = Fraction(1, 2 * 10**count)
        parts = {name: Part(part.values, [radius] * len(part.values)) for name, part in answer.parts.items()}
        if not key.accepts(replace(answer, parts=parts)):
            continue
        if all(10**count % value.denominator == 0 for value in values):
            yield (
                f"It is the optimum rounded to {decimals(count)}, but numbers this short are taken as exact. "
                f"If they were rounded, set decimals to {count}."
            )
        elif count > 1 and 100 * radius <= max(map(abs, values)):
            yield f"It agrees with the optimum to {decimals(count)} only."
        return
