"""A textbook problem's points from a table, for exact arithmetic: nothing is rounded, imputed or skipped."""

import re
from collections.abc import Sequence

from optml.core.errors import InputError
from optml.io.tables.cell_text import BLANKS, NUMBER, tidy
from optml.io.tables.dataset import Reading
from optml.io.tables.delimited import Text, open_delimited
from optml.io.tables.exact_points import EXACT_NUMBER, SIGNS, ExactPoints, is_number, labelled_points, read_inline
from optml.io.tables.formats import opened
from optml.io.tables.reader import as_list
from optml.io.tables.sparse_rows import SparseRows, open_libsvm
from optml.io.tables.table import Choice, Table, respelled
from optml.io.tables.training_table import assign_roles

_ROW_NUMBER = re.compile(r"(?i)(i|n|obs|observation|sample|example|instance|case|item|pt|number)\.?")
_TARGET_KINDS = {"classes": "classes", "values": "quantity", None: "none"}


def read_point_file(
    path: str,
    carry: str | None,
    target: Choice | None = None,
    ignore: Choice | Sequence[Choice] = (),
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> ExactPoints:
    """The points of a table, or of a file that holds them as they are written inline."""
    with opened(reading := Reading(path, header, encoding, sheet)) as source:
        if isinstance(source, Text) and carry and not (target or ignore or header):
            lines = list(filter(str.strip, (line.partition("#")[0] for line in source.start)))[:2]
            if lines and all(map(_is_inline, lines)):
                return read_inline(re.sub("#.*", "", "\n".join(source.lines)), carry)
        if isinstance(source, SparseRows) or (isinstance(source, Text) and open_libsvm(source)):
            raise InputError("Exact numbers are read from a table, not a LIBSVM file. Write rows like '3, 1/2, -1'.")
        file = open_delimited(source) if isinstance(source, Text) else source
        every = range(len(file.names))
        table = Table(file, file.whole(every), every)
        chosen, features = assign_roles(table, target, _TARGET_KINDS[carry], as_list(ignore), every)
        features, targets = _without_row_numbers(table, features), [] if chosen is None else [chosen]
        for at in features + targets:
            if file.decimal == ",":
                table.words[at] = respelled(table.words[at], _with_a_point)
            for cell in table.words[at].categories:
                if at == chosen and cell.lower() in BLANKS:
                    raise InputError(f"{table.cell(at, cell)}: the label is missing. Fill it in or remove the line.")
                if (at != chosen or carry == "values") and not is_number(cell):
                    raise InputError(f"{table.cell(at, cell)}, not a plain number. Correct it, or remove the line.")
        X = [list(row) for row in zip(*(table.words[at] for at in features), strict=True)]
        if chosen is None:
            note = f"The features are in {', '.join(map(file.title, features))}."
            return ExactPoints(X, None, [note, *reading.notes.values()])
        labels = list(table.as_words(chosen, (), as_typed=carry != "classes"))
        if carry == "classes" and target is None and not file.has_header:
            _require_clear_labels(table, features[0], chosen)
        note = f"The {'labels' if carry == 'classes' else 'targets'} are in {file.title(chosen)}."
        return labelled_points(X, labels, [note, *reading.notes.values()], carry)


def _with_a_point(cell: str) -> str:
    return cell.replace(",", ".") if NUMBER.fullmatch(cell) else cell


def _is_inline(line: str) -> bool:
    """Whether the line starts with coordinates, a colon and a label."""
    coordinates, colon, rest = tidy(line).partition(":")
    are_numbers = all(is_number(number.strip()) for number in coordinates.strip("()[] ").split(","))
    return bool(colon and are_numbers and re.match(r" *[^\s,:;]+([\s;]|,\s*\(|$)", rest))


def _without_row_numbers(table: Table, features: list[int]) -> list[int]:
    """A textbook's table often numbers its points. A column that only might do so is kept, with a note."""
    first, cells = features[0], list(table.words[features[0]])
    title = table.file.title(first)
    counts = [[str(start + k) for k in range(len(cells))] for start in (0, 1)]
    if len(features) < 2 or cells not in counts:
        return features
    if _ROW_NUMBER.fullmatch(table.file.names[first]):
        table.file.reading.note(f"Left out {title}, as it numbers the points (rename it to keep it).")
        return features[1:]
    if not re.fullmatch(r"(?i)x_?[1₁]?", table.file.names[first]):
        table.file.reading.note(f"The feature in {title} counts the rows. To leave it out: --ignore {first + 1}.")
    return features


def _require_clear_labels(table: Table, first: int, last: int) -> None:
    """Labels may come first. If only the first column reads as signs, the last is not taken for them."""
    leading, trailing = ({SIGNS.get(word, word).lstrip("+") for word in table.vocabulary(at)} for at in (first, last))
    if leading == {"1", "-1"} and not trailing <= {"1", "0", "-1"} and all(map(EXACT_NUMBER.fullmatch, trailing)):
        raise InputError(f"Either end may hold the labels. Give --target {first + 1} or --target {last + 1}.")
