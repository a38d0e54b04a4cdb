"""A textbook problem's points, from a small file or written inline, with every number as it was typed."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from optml.core.errors import InputError
from optml.core.validation import as_signs
from optml.io.tables.cell_text import listed, tidy

EXACT_NUMBER = re.compile(r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|\d+/0*[1-9]\d*)")
SIGNS = {"+": "1", "-": "-1"}  # beside numbers, so that "+" and "+1" are one class
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # as East Asian keyboards type ASCII
_EXPRESSION = re.compile(r"sqrt|\\|[√¼-¾⅐-⅞^]|\bpi\b|π")  # only such text is worth loading the grammar for
_EXAMPLES = {"classes": '"3,3:+ 4,3:+ 1,1:-"', "values": '"0:1/2 1:2 3:2.5"', None: '"1,2 2,1 3,3"'}


@dataclass(frozen=True)
class ExactPoints:
    """`X` holds text such as "1/3", and `y` is ±1, such text or None. `notes` say what was decided in reading."""

    X: list[list[str]]
    y: list[int] | list[str] | None
    notes: list[str]


def read_points(source: str, carry: str | None = "classes", **table: Any) -> ExactPoints:
    """Read a file with the options of `read_data` in `table`, or else points such as "3,3:+ 4,3:+ 1,1:-".

    The points carry "classes", real "values" or nothing.
    """
    if source == "-" or os.path.exists(source):
        from optml.io.tables.point_files import read_point_file  # inline points need no pandas

        return read_point_file(source, carry, **table)
    source = source.translate(_FULL_WIDTH)
    if ":" not in source and (carry or not _looks_like_numbers(source)):
        raise InputError(
            f"{source[:200]!r} is not a file. Name a file, or write the points inline, as in {_EXAMPLES[carry]}."
        )
    if any(value not in (None, [], ()) for value in table.values()):
        raise InputError("Inline points have no columns. Leave out the options that describe a file, such as --target.")
    return read_inline(source, carry)


def read_inline(text: str, carry: str | None) -> ExactPoints:
    text = re.sub(r" ?([,:/]) ?", r"\1", " ".join(tidy(text.translate(_FULL_WIDTH)).split())).strip("; ")
    entries = re.split(r"[\s;]+|,(?=\()" if text.startswith("(") else r"[\s;]+", text)
    X, labels = zip(*(_point(entry, number, carry) for number, entry in enumerate(entries, 1)), strict=True)
    for number, row in enumerate(X, 1):
        if len(row) != len(X[0]):
            raise InputError(f"Points 1 and {number} differ in length: {len(X[0])} and {len(row)}. Make them alike.")
    return labelled_points(list(X), labels, [], carry)


def read_numbers(text: str, name: str) -> list[str]:
    """The entries of a list such as "1/2,-0.5" or "(1, 2)", still as text. An expression comes back worked out."""
    if _EXPRESSION.search(text):
        from optml.symbolic import typed

        try:
            return list(map(str, typed.read_numbers(text)))
        except InputError as error:
            raise InputError(f"{name} is not a list of numbers. {str(error).splitlines()[0]}") from None
    plain = re.sub(r"\s*/\s*", "/", tidy(text.translate(_FULL_WIDTH)))
    entries = re.split(r"\s*,\s*|\s+", plain.strip("()[] "))
    for entry in entries:
        if not EXACT_NUMBER.fullmatch(entry):
            raise InputError(f"{name} holds {entry[:60]!r}, which is not a number. Write a list like 3,-0.67,1/3.")
    return entries


def is_number(text: str) -> bool:
    """Whether it is a numeral, a fraction, or meant as an expression such as sqrt(2)."""
    return bool(EXACT_NUMBER.fullmatch(text) or _EXPRESSION.search(text))


def _looks_like_numbers(text: str) -> bool:
    return not re.search(r"[^\d\s,;./()\[\]{}eE*+-]", re.sub(f"frac|{_EXPRESSION.pattern}", "", tidy(text)))


def read_order(text: str, n_points: int) -> str | list[int]:
    """A rule's name as it is, or point numbers from 1 as indices from 0."""
    if text[0].isalpha():
        return text
    numbers = read_numbers(text, "--order")
    indices = {str(index + 1): index for index in range(n_points)}
    for number in numbers:
        if number not in indices:
            raise InputError(f"--order holds {number[:60]}, but the points are numbered from 1 to {n_points}.")
    return [indices[number] for number in numbers]


def read_step(text: str) -> tuple[list[str], str]:
    """One row of a perceptron table, written "w:b" as in "3,3:1"."""
    weights, _, b = text.rpartition(":")
    if not weights.strip():
        raise InputError(
            f"--step {text.strip()[:60]!r} is not a row of the table. Write w (or α), a colon and b: 3,3:1."
        )
    return read_numbers(weights, "--step"), b


def _point(entry: str, number: int, carry: str | None) -> tuple[list[str], str]:
    coordinates, colon, label = entry.partition(":")
    form, fits = {
        "classes": ("coordinates, a colon and a label", label and not re.search("[:,]", label)),
        "values": ("coordinates, a colon and a number", is_number(label)),
        None: ("coordinates alone, and this model takes no label", not colon),
    }[carry]
    if not (coordinates and fits):
        raise InputError(
            f"Point {number}, {entry[:60]!r}, is not {form}. Separate the points by spaces, as in {_EXAMPLES[carry]}."
        )
    return read_numbers(coordinates, f"Point {number}"), label


def labelled_points(X: list[list[str]], labels: Sequence[str], notes: list[str], carry: str | None) -> ExactPoints:
    if carry != "classes":
        return ExactPoints(X, [read_numbers(label, "A target")[0] for label in labels] if carry else None, notes)
    if all(label in SIGNS or EXACT_NUMBER.fullmatch(label) for label in labels):
        labels = [SIGNS.get(label, label) for label in labels]
    try:
        classes, y = as_signs(labels, len(X))
    except InputError:
        raise InputError(
            f"The points need two classes, such as + and -, but their labels are {listed(sorted(set(labels)))}."
        ) from None
    negative, positive = classes.tolist()
    if negative != "-1" or positive not in ("1", "+1"):
        notes = [*notes, f"The label {positive!r} is y = +1, and {negative!r} is y = −1."]
    return ExactPoints(X, [int(sign) for sign in y], notes)
