"""Sentences about a wrong margin, set of support vectors, boundary or f."""

from collections.abc import Iterator
from fractions import Fraction
from typing import cast

from optml.certificate.rounded import ZERO, Rounded
from optml.svm.expansion import value_at
from optml.textbook.grading.answer_key import AnswerKey, common_factor
from optml.textbook.grading.submission import Polynomial, Submission
from optml.textbook.grading.wording import Hint, points


def remarks(key: AnswerKey, answer: Submission, wrong: list[str]) -> Iterator[str]:
    if not key.squared_norm and {"margin", "boundary"} & set(wrong):
        yield "The optimum has w = 0, so f is constant: it has no boundary, and no finite margin."
        wrong = [name for name in wrong if name not in ("margin", "boundary")]
    if "margin" in wrong and "margin" in answer.parts:
        yield from _margin(key, answer.parts["margin"])
    if "support" in wrong:
        yield from _support(key, cast(list[int], answer.facts["support"]))
    if "boundary" in wrong:
        yield from _boundary(key, cast(Polynomial, answer.parts["boundary"]))


def _margin(key: AnswerKey, margin: Rounded) -> Iterator[str]:
    low, high = key.intervals["margin"]
    if key.admits("margin", margin.times(Fraction(1, 2))):
        yield Hint("That is the full width between the two margins, and the margin is half of it.")
    elif isinstance(low, Fraction) and low == high and "rho" not in key.intervals:
        loose = margin.widened(key.doubt("margin") * (1 + 1 / low) ** 3)
        for formula, value in {"‖w‖": 1 / low, "1/‖w‖²": low**2, "‖w‖²": 1 / low**2, "2/‖w‖²": 2 * low**2}.items():
            if loose.covers([value]):
                yield Hint(f"That is {formula}, and the margin is 1/‖w‖.")
                return


def _support(key: AnswerKey, claimed: list[int]) -> Iterator[str]:
    extra = [i for i in claimed if key.status(i) == "never"]
    missing = [i for i in key.support if i not in claimed and key.status(i) == "always"]
    if missing:
        yield Hint("A support vector is missing.")
        yield f"Every optimum has α ≠ 0 at {points(missing)}."
    if extra:
        yield Hint("A point is listed that is no support vector.")
        yield f"Every optimum has α = 0 at {points(extra)}."
    if not missing and not extra:
        yield Hint("No one optimal α has exactly these support vectors.")


def _boundary(key: AnswerKey, boundary: Polynomial) -> Iterator[str]:
    full = boundary.with_terms(key.polynomial)
    if any(
        value and monomial not in key.polynomial for value, monomial in zip(full.values, full.monomials, strict=True)
    ):
        yield Hint("The equation has a term that this kernel cannot give.")
        return
    for sign in (1, -1):
        spans = zip(key.spans("boundary", full.times(sign)), full.monomials, strict=True)
        if common_factor([span for span, monomial in spans if any(monomial)]):
            yield Hint("The equation is right but for its constant term.")
    if key.problem.is_hard_margin and not any(full.radii):
        terms = dict(zip(full.monomials, full.values, strict=True))
        sides = {i: key.problem.y[i] * value_at(terms, key.problem.X[i]) for i in key.problem.used}
        if not (min(sides.values()) > ZERO or max(sides.values()) < ZERO):
            yield Hint("This boundary does not separate the classes.")
