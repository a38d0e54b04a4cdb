"""Reads each part of an answer as students type it. Mathematics goes to the statement grammar."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from optml.certificate.rounded import ZERO
from optml.core.errors import InputError
from optml.core.validation import whole
from optml.svm.exact_problem import ExactProblem
from optml.svm.expansion import Monomial, kernel_weights
from optml.svm.irrationals import multiplied_out, read_exact, simplified
from optml.textbook.grading.precision import TypedNumber

if TYPE_CHECKING:
    from optml.symbolic.typed import ListedNumber

_NOTHING = TypedNumber(ZERO, 0)
_YES = {"yes", "y", "true", "1", "unique", "separable", "是"}
_NO = {"no", "n", "false", "0", "否"}
_DENIAL = re.compile(r"\b(not|non|no)\b|^(non|in)(unique|separable)")
_NO_SOLUTION = re.compile(
    r"\b(not|non|in)[ -]?(linearly )?separable\b|\binfeasible\b|^none\W*$|^no (solution|line|hard margin)"
)
_PLAIN = re.compile(r"-?\d+(\.\d+|/\d+)?")
_NUMERAL = re.compile(r"\d*\.\d+(?:[eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_SIGN_OF = re.compile(r"[\s$]*(?:\\(?:operatorname|mathrm|text)\s*\{)?\\?si?gn\}?")
_LEFT_OF_F = re.compile(r"^[\s$]*(?:\\hat\s*)?\{?[fghyt]\}?\s*(?:\\left)?(?:\([^()=]*\))?\s*=")


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        reason = str(error).partition("\n")[0]
        raise type(error)(reason if reason.startswith(name) else f"{name} cannot be read. {reason}") from None


def read_list(given: Any, name: str) -> list[TypedNumber]:
    """A number or a list of them, as one text or entry by entry. Entries named as in "α₃ = 1/4" go to their places."""
    if isinstance(given, Mapping):
        places = {whole(index, f"Each key of {name}", 0): _read_one(value, name) for index, value in given.items()}
        return _spread(places, name)
    if isinstance(given, str):
        return _read_text(given, name)
    cells = np.asarray(given) if hasattr(given, "dtype") else np.array(given, dtype=object)
    if cells.squeeze().ndim > 1:
        raise InputError(f"{name} must be a list of numbers, not a table.")
    return [
        _read_one(cell, name if cells.size == 1 else f"Entry {k} of {name}") for k, cell in enumerate(cells.flat, 1)
    ]


def read_scalar(given: Any, name: str) -> list[TypedNumber]:
    """One number. A comma in it is a decimal mark, unless it could mark the thousands."""
    if isinstance(given, str) and re.fullmatch(r"\W*(0,\d+|\d+,(?!\d{3}\b)\d+)\s*", given):
        given = given.replace(",", ".")
    return read_list(given, name)


def names_its_entries(given: Any) -> bool:
    """Whether a list says which point each entry belongs to, so that the others are 0."""
    if not isinstance(given, str):
        return isinstance(given, Mapping)
    return "=" in unicodedata.normalize("NFKC", given) and _subscripted(_listed(given, "alpha")) is not None


def _read_one(cell: Any, name: str) -> TypedNumber:
    try:
        return TypedNumber.plain(cell, name)
    except InputError:
        if not isinstance(cell, str):
            return TypedNumber.computed(read_exact(cell, name), (), name)
    numbers = _read_text(cell, name)
    if len(numbers) != 1:
        raise InputError(f"{name} must be one number, but it holds {len(numbers)}.")
    return numbers[0]


def _read_text(text: str, name: str) -> list[TypedNumber]:
    if all(map(_PLAIN.fullmatch, text.split(","))):  # the usual case, which need not load the grammar
        return [TypedNumber.plain(entry, name) for entry in text.split(",")]
    entries = _listed(text, name)
    with _naming(name):
        numbers = [TypedNumber.computed(simplified(e.value), e.numerals, name) for e in entries]
    subscripts = _subscripted(entries)
    if subscripts is None or name not in ("w", "alpha"):
        return numbers
    places = {index: number for indices, number in zip(subscripts, numbers, strict=True) for index in indices}
    if len(places) < sum(map(len, subscripts)) or min(places) < 0:
        raise InputError(f"Give each entry of {name} once, and number them from 1.")
    return _spread(places, name)


def _listed(text: str, name: str) -> "list[ListedNumber]":
    from optml.symbolic.typed import read_listed_numbers

    has_decimal_commas = ";" in text and all(len(re.findall(",", piece)) <= 1 for piece in text.split(";"))
    with _naming(name):
        return read_listed_numbers(_DECIMAL_COMMA.sub(".", text) if has_decimal_commas else text)


def _subscripted(entries: "list[ListedNumber]") -> list[list[int]] | None:
    """Each entry's places, from 0, if every entry has a name such as α₃. The starred α must be given as a list."""
    found = [[re.fullmatch(r"[a-z]+\*?_(\d{1,6})", name) for name in entry.names] for entry in entries]
    if not found or not all(matches and all(matches) for matches in found):
        return None
    return [[int(match[1]) - 1 for match in matches if match] for matches in found]


def _spread(places: Mapping[int, TypedNumber], name: str) -> list[TypedNumber]:
    if max(places, default=0) >= 10**5:
        raise InputError(f"{name} names an entry that the problem does not have.")
    return [places.get(index, _NOTHING) for index in range(max(places, default=-1) + 1)]


def padded(numbers: list[TypedNumber], length: int) -> list[TypedNumber]:
    return numbers + [_NOTHING] * (length - len(numbers))


def placed(numbers: Sequence[TypedNumber], points: Sequence[int], length: int) -> list[TypedNumber]:
    """The numbers at these points, and 0 at the others."""
    at = dict(zip(points, numbers, strict=True))
    return [at.get(point, _NOTHING) for point in range(length)]


def read_support(given: Any, problem: ExactProblem) -> list[int]:
    """Indices from 0, a mask, or the points' coordinates, in the order given. Text numbers the points from 1."""
    if isinstance(given, str):
        text = unicodedata.normalize("NFKC", given)
        tuples = re.findall(r"\(([^()]*,[^()]*)\)", text)
        if len(tuples) > 1:
            return read_support([f"({entry})" for entry in tuples], problem)
        entries: list[Any] = re.findall(r"-?\d+(?:[./]\d+)?", text)
        if not entries and not re.fullmatch(r"(?i)\W*(none|no\b.*)?\W*", text):
            raise InputError("support cannot be read. List the points by their numbers, as in 1, 3, 5.")
    else:
        entries = list(given) if hasattr(given, "__iter__") else [given]
        if entries and all(isinstance(entry, bool | np.bool_) for entry in entries):
            if len(entries) != len(problem.y):
                raise InputError(f"support, as True and False, must hold one for each of the {len(problem.y)} points.")
            entries = np.flatnonzero(entries).tolist()
    return list(dict.fromkeys(index for entry in entries for index in _point_indices(entry, problem)))


def _point_indices(entry: Any, problem: ExactProblem) -> list[int]:
    n = len(problem.y)
    if np.ndim(entry) or (isinstance(entry, str) and "," in entry):
        typed = read_list(entry, "support")
        found = [i for i, row in enumerate(problem.X) if len(row) == len(typed) and all(map(_is, typed, row))]
        if not found:
            raise InputError("support lists coordinates that are not those of any point.")
        return found
    if isinstance(entry, str):
        if not (entry.strip().isdecimal() and len(entry) < 10 and 1 <= int(entry) <= n):
            raise InputError(f"support holds {entry[:20]}, but as text the points are numbered from 1 to {n}.")
        return [int(entry) - 1]
    if whole(entry, "Each index in support", 0) >= n:
        raise InputError(f"support holds the index {entry}, but the {n} points have the indices 0 to {n - 1}.")
    return [int(entry)]


def _is(number: TypedNumber, value: Fraction) -> bool:
    return abs(number.value - value) <= number.error


def read_verdict(given: Any, name: str) -> bool:
    """True or False, or words such as "yes" and "not unique"."""
    words = unicodedata.normalize("NFKC", str(given)).strip(" .!").lower()
    first = re.split(r"[\s,;:.]+", words)[0]
    if first in _NO or (first not in ("yes", "y", "true") and _DENIAL.search(words)):
        return False
    if first in _YES or name in words:
        return True
    raise InputError(f"{name} cannot be read. Write yes or no.")


def says_no_solution(given: object) -> bool:
    """Whether words such as "not separable" stand in place of a number."""
    return isinstance(given, str) and bool(_NO_SOLUTION.search(given.strip().lower()))


def says_none(given: object) -> bool:
    return isinstance(given, str) and given.strip(" .").lower() == "none"


def is_infinite(given: object) -> bool:
    if isinstance(given, str):
        return bool(re.fullmatch(r"[\s$+]*(inf(inity|inite)?|∞|\\infty)[\s$]*", given.lower()))
    return isinstance(given, float) and given == math.inf


def read_polynomial(given: Any, name: str, problem: ExactProblem) -> dict[Monomial, TypedNumber]:
    """The coefficients of "f" or of the "boundary". The features are x1, x2, …, or x, y and z."""
    import sympy

    from optml.symbolic.typed import read_equation

    if not isinstance(given, str):
        raise InputError(f'{name} must be text, such as "x1 - 2 x2 + 2{" = 0" * (name == "boundary")}".')
    kernel_weights(problem)  # refuses a kernel whose f is no polynomial
    text = given.replace("＝", "=")
    if name == "f" or re.match(r"[\s$]*[fgh]\s*(\\left)?\(", text):
        text = _LEFT_OF_F.sub("", text)
    if sign := _SIGN_OF.match(text):  # books write the classifier as sign(w·x + b)
        text = "$" * sign[0].count("$") + text[sign.end() :]
    if name == "f" and "=" in text:
        raise InputError('f must be a formula in x, such as "x1 - 2 x2 + 2". An equation is a boundary.')
    with _naming(name):
        difference = multiplied_out(read_equation(text if "=" in text else f"{text.rstrip(' .')} = 0"))
    features = [sympy.Dummy() for _ in problem.X[0]]
    letters = {letter: features[_feature_index(letter.name, name, len(features))] for letter in difference.free_symbols}
    if not (difference := difference.xreplace(letters)).is_polynomial(*features):
        raise InputError(f"{name} must be a polynomial in the features, such as x1 - 2 x2 + 2.")
    numerals = _NUMERAL.findall(unicodedata.normalize("NFKC", text))
    terms = {}
    for term, coefficient in _terms(difference, features):
        number = TypedNumber.computed(simplified(coefficient), numerals, name)
        is_unit = name == "boundary" and abs(number.value) == 1  # it fixes the equation's scale, and was not rounded
        terms[term] = replace(number, places=None, shows_rounding=False, is_decimal=False) if is_unit else number
    return terms


def _terms(polynomial: Any, features: list[Any]) -> list[tuple[Monomial, Any]]:
    """The non-zero terms of a sympy expression that is multiplied out."""
    terms: dict[Monomial, Any] = {(0,) * len(features): 0 * polynomial}
    for term in polynomial.as_ordered_terms():
        coefficient, product = term.as_independent(*features, as_Add=False)
        powers = tuple(int(product.as_powers_dict().get(feature, 0)) for feature in features)
        terms[powers] = terms.get(powers, 0) + coefficient
    return list(terms.items())


def _feature_index(letter: str, name: str, width: int) -> int:
    numbered = re.fullmatch(r"[xX](\d{1,6})", letter)
    index = int(numbered[1]) - 1 if numbered else {"x": 0, "y": 1, "z": 2}.get(letter.lower(), -1)
    if not 0 <= index < width:
        known = "x" if width == 1 else f"x1 to x{width}"
        raise InputError(f"{name} holds the letter {letter}, which is no feature. Write it in {known}.")
    return index
