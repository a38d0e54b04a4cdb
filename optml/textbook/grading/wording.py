"""Numbers, points and lists as a diagnosis writes them."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from optml.core.display import show
from optml.svm.exact_problem import ExactProblem
from optml.textbook.grading.answer import Answer, readable

SYMBOLS = {"w": "w", "b": "b", "alpha": "α"}
MOST_LISTED = 6
_LONGEST_VECTOR = 20


def listed(words: Iterable[str], last: str = "and") -> str:
    """As in "a, b and c". A long list is cut short."""
    *head, tail = words
    if len(head) > MOST_LISTED:
        head, tail = head[:MOST_LISTED], f"{len(head) + 1 - MOST_LISTED} more"
    return f"{', '.join(head)} {last} {tail}" if head else tail


def points(indices: Sequence[int], last: str = "and") -> str:
    return f"point{'s' * (len(indices) > 1)} {listed((str(i + 1) for i in indices), last)}"


def subject(names: Sequence[str]) -> str:
    """As in "w and b are"."""
    return f"{listed(SYMBOLS[name] for name in names)} {'is' if len(names) == 1 else 'are'}"


def decimals(count: int) -> str:
    return f"{count} decimal{'s' * (count != 1)}"


def number(value: Fraction, answer: Answer | None = None) -> str:
    """A number of the optimum, or one that was computed from the answer."""
    return show(readable(value) if answer is None else answer.plain(value))


def vector(values: Sequence[Fraction], answer: Answer | None = None) -> str:
    shown = [number(value, answer) for value in values[:_LONGEST_VECTOR]]
    return f"({', '.join(shown + ['…'] * (len(values) > _LONGEST_VECTOR))})"


def cap_name(problem: ExactProblem) -> str:
    return "C" if set(problem.weights) == {1} else "C × weight"
