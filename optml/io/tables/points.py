"""A textbook problem's points, from a small file or written inline, with every number as it was typed."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from optml.core.errors import InputError
from optml.core.validation import as_signs
from optml.io.tables import roles, values
from optml.io.tables.delimited import Delimited
from optml.io.tables.grid import Grid
from optml.io.tables.libsvm import is_libsvm
from optml.io.tables.roles import Choice
from optml.io.tables.source import open_source
from optml.io.tables.spelling import NUMBER, is_blank, listed, tidy

_SIGNS = {"+": "1", "-": "-1"}  # beside numbers, so that "+" and "+1" are one class
_ROW_NUMBER = re.compile(r"(?i)(i|n|obs|observation|sample|example|instance|case|item|pt|number)\.?")
_EXAMPLES = {"classes": '"3,3:+ 4,3:+ 1,1:-"', "values": '"0:1/2 1:2 3:2.5"', None: '"1,2 2,1 3,3"'}
_TARGET_KINDS = {"classes": "classes", "values": "quantity", None: "none"}


@dataclass(frozen=True)
class Points:
    """`X` holds text such as "1/3", and `y` is ±1, such text or None. `notes` say what was decided in reading."""

    X: list[list[str]]
    y: list[int] | list[str] | None
    notes: list[str]


def read_points(source: str, carry: str | None = "classes", **table: Any) -> Points:
    """Read a file with the options of `read_data` in `table`, or else points such as "3,3:+ 4,3:+ 1,1:-".

    The points carry "classes", real "values" or nothing.
    """
    if source == "-" or os.path.exists(source):
        return _read_file(source, carry, **table)
    if ":" not in source and (carry or re.search(r"[^\d\s,;./()\[\]eE+-]", tidy(source))):
        raise InputError(
            f"{source[:200]!r} is not a file. Name a file, or write the points inline, as in {_EXAMPLES[carry]}."
        )
    if any(value not in (None, [], ()) for value in table.values()):
        raise InputError("Inline points have no columns. Leave out the options that describe a file, such as --target.")
    return _read_inline(source, carry)


def _read_inline(text: str, carry: str | None) -> Points:
    entries = re.split(r"[\s;]+|,(?=\()", re.sub(r" ?([,:/]) ?", r"\1", " ".join(tidy(text).split())).strip("; "))
    X, labels = zip(*(_point(entry, number, carry) for number, entry in enumerate(entries, 1)), strict=True)
    for number, row in enumerate(X, 1):
        if len(row) != len(X[0]):
            raise InputError(f"Points 1 and {number} differ in length: {len(X[0])} and {len(row)}. Make them alike.")
    return _labelled(list(X), labels, [], carry)


def read_numbers(text: str, name: str) -> list[str]:
    """The entries of a list such as "1/2,-0.5" or "(1, 2)", still as text."""
    entries = re.split(r"\s*,\s*|\s+", re.sub(r"\s*/\s*", "/", tidy(text)).strip("()[] "))
    for entry in entries:
        if not NUMBER.fullmatch(entry):
            raise InputError(f"{name} holds {entry[:60]!r}, which is not a number. Write a list like 3,-0.67,1/3.")
    return entries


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


def _read_file(
    path: str,
    carry: str | None,
    target: Choice | None = None,
    ignore: Choice | Sequence[Choice] = (),
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Points:
    """A table for exact arithmetic: nothing is rounded, imputed or skipped, and commas become points."""
    with open_source(path, encoding, sheet) as source:
        lines = source.peek(2, lambda line: line.partition("#")[0].strip())
        if carry and lines and not (target or ignore or header) and all(_is_inline(line) for _, line in lines):
            return _read_inline(re.sub("#.*", "", "".join(block.text for block in source.blocks)), carry)
        if is_libsvm(source):
            raise InputError("Exact numbers are read from a table, not a LIBSVM file. Write rows like '3, 1/2, -1'.")
        table = Delimited(source, header)
        grid = table.whole(as_text=table.numeric)
        chosen, features = roles.assign_roles(grid, target, roles.as_list(ignore), _TARGET_KINDS[carry])
        targets = [] if chosen is None else [chosen]
        if chosen is not None and header is None and not grid.has_header:
            roles.require_first_row_is_data(grid, chosen)
        features = _without_row_numbers(grid, features)
        values.use_decimal_points(grid, features + targets)
        if cell := grid.find(features + targets * (carry == "values"), lambda cell: not NUMBER.fullmatch(cell)):
            raise InputError(f"{cell}, not a plain number. Correct it, or remove the line or the column.")
        if cell := grid.find(targets, is_blank):
            raise InputError(f"{cell}: the label is missing. Fill it in or remove the line.")
        X = [list(row) for row in zip(*(grid.columns[at].each(str, object) for at in features), strict=True)]
        if chosen is None:
            note = f"The features are in {', '.join(map(grid.title, features))}."
            return Points(X, None, [note, *source.reading.notes])
        labels = values.as_words(grid, chosen, (), as_typed=carry != "classes").each(str, object)
        if carry == "classes" and target is None and not grid.has_header:
            _require_clear_labels(grid, features[0], chosen)
        note = f"The {'labels' if carry == 'classes' else 'targets'} are in {grid.title(chosen)}."
        return _labelled(X, list(labels), [note, *source.reading.notes], carry)


def _is_inline(line: str) -> bool:
    """Whether the line starts with coordinates, a colon and a label."""
    coordinates, colon, rest = tidy(line).partition(":")
    numbers = coordinates.strip("()[] ").split(",")
    return bool(
        colon and all(NUMBER.fullmatch(n.strip()) for n in numbers) and re.match(r" *[^\s,:;]+([\s;]|,\s*\(|$)", rest)
    )


def _without_row_numbers(grid: Grid, features: list[int]) -> list[int]:
    """A textbook's table often numbers its points. A column that only might do so is kept, with a note."""
    first, cells = features[0], list(grid.columns[features[0]].each(str, object))
    if len(features) < 2 or cells not in ([str(start + k) for k in range(len(cells))] for start in (0, 1)):
        return features
    if _ROW_NUMBER.fullmatch(grid.names[first]):
        roles.note_left_out(grid, {first: "as it numbers the points (rename it to keep it)"})
        return features[1:]
    if not re.fullmatch(r"(?i)x_?[1₁]?", grid.names[first]):
        grid.reading.note(f"The feature in {grid.title(first)} counts the rows. To leave it out: --ignore {first + 1}.")
    return features


def _require_clear_labels(grid: Grid, first: int, last: int) -> None:
    """Labels may come first. If only the first column reads as signs, the last is not taken for them."""
    leading, trailing = ({_SIGNS.get(word, word).lstrip("+") for word in grid.words(at)} for at in (first, last))
    if leading == {"1", "-1"} and not trailing <= {"1", "0", "-1"} and all(map(NUMBER.fullmatch, trailing)):
        raise InputError(f"Either end may hold the labels. Give --target {first + 1} or --target {last + 1}.")


def _point(entry: str, number: int, carry: str | None) -> tuple[list[str], str]:
    coordinates, colon, label = entry.partition(":")
    form, fits = {
        "classes": ("coordinates, a colon and a label", label and not re.search("[:,]", label)),
        "values": ("coordinates, a colon and a number", NUMBER.fullmatch(label)),
        None: ("coordinates alone, and this model takes no label", not colon),
    }[carry]
    if not (coordinates and fits):
        raise InputError(
            f"Point {number}, {entry[:60]!r}, is not {form}. Separate the points by spaces, as in {_EXAMPLES[carry]}."
        )
    return read_numbers(coordinates, f"Point {number}"), label


def _labelled(X: list[list[str]], labels: Sequence[str], notes: list[str], carry: str | None) -> Points:
    if carry != "classes":
        return Points(X, list(labels) if carry else None, notes)
    if all(label in _SIGNS or NUMBER.fullmatch(label) for label in labels):
        labels = [_SIGNS.get(label, label) for label in labels]
    try:
        classes, y = as_signs(labels, len(X))
    except InputError:
        raise InputError(
            f"The points need two classes, such as + and -, but their labels are {listed(sorted(set(labels)))}."
        ) from None
    negative, positive = classes.tolist()
    if negative != "-1" or positive not in ("1", "+1"):
        notes = [*notes, f"The label {positive!r} is y = +1, and {negative!r} is y = −1."]
    return Points(X, [int(sign) for sign in y], notes)
