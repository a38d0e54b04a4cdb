"""Numbers, points and lists as a diagnosis writes them."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from optml.core.display import show
from optml.core.handwriting import approximately, is_short, with_decimal
from optml.svm.exact_problem import ExactProblem
from optml.textbook.grading.submission import Submission

NAMES = {
    "alpha": "α",
    "rho": "ρ",
    "epsilon": "ε",
    "margin": "the margin",
    "objective": "the objective",
    "boundary": "the boundary",
    "support": "the set of support vectors",
    "unique": "the verdict on uniqueness",
    "separable": "the verdict on separability",
    "point": "the common point",
    "steps": "the list of updates",
}
MOST_LISTED = 6
_LONGEST_VECTOR = 20
_STAND_IN_NOISE = 100  # decimals; further ones come from a root's stand-in, and would show 0 as 1e-150
_MOST_DIGITS = 17  # of a float


class Hint(str):
    """A sentence that says nothing of the solution's numbers, and so is kept where the solution is withheld."""


def listed(words: Iterable[str], last: str = "and") -> str:
    """As in "a, b and c". A long list is cut short."""
    *head, tail = words
    if len(head) > MOST_LISTED:
        head, tail = head[:MOST_LISTED], f"{len(head) + 1 - MOST_LISTED} more"
    return f"{', '.join(head)} {last} {tail}" if head else tail


def points(indices: Sequence[int], last: str = "and") -> str:
    return f"point{'s' * (len(indices) > 1)} {listed((str(i + 1) for i in indices), last)}" if indices else "no point"


def name_of(part: str) -> str:
    return NAMES.get(part, part)


def subject(parts: Sequence[str]) -> str:
    """As in "w and b are"."""
    *head, tail = map(name_of, parts)
    return f"{', '.join(head)} and {tail} are" if head else f"{tail} is"


def opening(sentence: str) -> str:
    """With a capital, unless it starts with a symbol."""
    return "T" + sentence[1:] if sentence.startswith("the ") else sentence


def decimals(count: int) -> str:
    return f"{count} decimal{'s' * (count != 1)}"


def plain(value: Fraction, answer: Submission | None = None) -> Fraction | float:
    """A short fraction as it is, unless the answer was in decimals. Any other number as a decimal."""
    if value.denominator > 10**_STAND_IN_NOISE:
        value = round(value, _STAND_IN_NOISE)
    return value if is_short(value) and not (answer and answer.in_decimals) else float(approximately(value))


def number(value: Fraction | float, answer: Submission | None = None) -> str:
    """A number of the optimum, or one that was computed from the answer."""
    return show(plain(value, answer) if isinstance(value, Fraction) else value)


def vector(values: Sequence[Fraction], answer: Submission | None = None) -> str:
    shown = [number(value, answer) for value in values[:_LONGEST_VECTOR]]
    return f"({', '.join(shown + ['…'] * (len(values) > _LONGEST_VECTOR))})"


def in_full(values: Fraction | Sequence[Fraction], exact: bool) -> str:
    """A number or vector of the optimum: exactly if it can be, with decimals beside long fractions."""
    if isinstance(values, Fraction):
        return with_decimal(values) if exact else number(values)
    return with_decimal(values) if exact and len(values) <= _LONGEST_VECTOR else vector(values)


def compared(own: Fraction, best: Fraction, answer: Submission) -> tuple[str, str]:
    """Two numbers in one style, with the digits that it takes to tell them apart."""
    if is_short(own) and is_short(best) and not answer.in_decimals:
        return show(own), show(best)
    digits = next((d for d in range(8, _MOST_DIGITS) if approximately(own, d) != approximately(best, d)), _MOST_DIGITS)
    return approximately(own, digits), approximately(best, digits)


def cap_name(problem: ExactProblem) -> str:
    return "C" if set(problem.weights) == {1} else "C × weight"


def variable_name(problem: ExactProblem, i: int, numbered: bool = True) -> str:
    """α3, or α*3 in the second run through the points."""
    run, point = divmod(i, len(problem.y))
    return f"α{'*' * run}{point + 1 if numbered else ''}"


def coefficient_name(problem: ExactProblem) -> str:
    """Each point's factor in w."""
    if len(problem.terms.signs) > len(problem.y):
        return "(α − α*)"
    return "αy" if problem.formulation.target == "classes" else "α"
