"""Where a table lies in its file: the separator, the title, the header and the first row of data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from optml.core.errors import InputError
from optml.io.tables.schema import Schema
from optml.io.tables.spelling import is_missing, is_number, listed, looks_numeric, plain_word, tidy

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SNIFFED_CHARACTERS = 20_000
_SURELY_NAMES = 6


class Row(NamedTuple):
    """The cells of one record, and the line of the file on which it starts."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    """The first rows of a file, sorted into title, header and data."""

    title: list[Row]
    header: Row | None
    data: list[Row]
    width: int


def find_separator(lines: Sequence[str]) -> str:
    """The separator of a file that starts with these lines. A space stands for any run of spaces and tabs."""
    sample = lines[len(lines) // 2 :]  # past any title
    sample = [_outline(line) for line in sample[: 2 + _SNIFFED_CHARACTERS // len(sample[0])]]
    candidates = [mark for mark in SEPARATORS if 2 * sum(mark in line for line in sample) >= len(sample)]
    if "," in candidates and all(map(_has_only_decimal_commas, sample)):
        candidates.remove(",")
    marks = [mark for mark in candidates if mark != " "]
    if len(marks) > 1:
        import clevercsv

        dialect = clevercsv.Sniffer().sniff("\n".join(line[:_SNIFFED_CHARACTERS] for line in sample), delimiters=marks)
        if dialect is not None and dialect.delimiter in marks:
            return str(dialect.delimiter)
    elif marks and marks != ["\t"]:
        return marks[0]
    return "\t" if "\t" in candidates and not _is_aligned_by_eye(sample) else " "


def _outline(line: str) -> str:
    """The line without what cannot be its separator: quoted text, and the padding after a mark."""
    return re.sub(r"([,;|])\s+", r"\1", re.sub(r'"[^"]*"', "0", line))


def _has_only_decimal_commas(line: str) -> bool:
    """True of "1,5 2,5 a" and "1,5;2,5;a", where splitting at commas would give a regular table too."""
    pieces = re.split(r"[;|\s]+", tidy(line))
    return len(pieces) > 1 and all(is_number(piece) for piece in pieces if "," in piece)


def _is_aligned_by_eye(lines: Sequence[str]) -> bool:
    """Whether tabs and spaces are mere padding, so that two tabs in a row do not enclose an empty cell."""
    if len({len(line.split()) for line in lines}) > 1:
        return False
    uneven_tabs = len({line.count("\t") for line in lines}) > 1
    return uneven_tabs or any(re.search(r"(^|\s)[-+]?[\d.,]+ +[-+]?[\d.,]+(\s|$)", line) for line in lines)


def find_layout(rows: list[Row], separator: str, header: bool | None, like: Schema | None) -> Layout:
    """Sort the first rows of a file. `header` says whether there is one, where the user has said so."""
    if like is not None and header is not False and (at := _find_names(rows, like)) is not None:
        return Layout(rows[:at], rows[at], rows[at + 1 :], len(rows[at].cells))
    later = [row.cells for row in rows[len(rows) // 2 :]]
    width = Counter(map(len, reversed(later))).most_common(1)[0][0]
    columns = list(zip(*(cells for cells in later if len(cells) == width), strict=True))
    numeric = [index for index, column in enumerate(columns) if _is_mostly_numeric(column)]
    used = sum(map(any, columns))
    if like is not None and header is None and not numeric and _has_category(rows[0], like):
        header = False

    def is_full(row: Row) -> bool:
        return len(row.cells) == width and 2 * _filled(row) > used

    start = next((at for at, row in enumerate(rows) if is_full(row) and _holds_data(row, numeric)), len(rows))
    above = [at for at in range(start) if is_full(rows[at])]
    if above and header is not False:
        at = max(reversed(above), key=lambda at: len(set(rows[at].cells) - {""}))  # not a row of groups or units
        return Layout(rows[:at], rows[at], rows[at + 1 :], width)
    if start < len(rows) and (header or (header is None and _is_header(rows[start:], numeric))):
        return Layout(rows[:start], rows[start], rows[start + 1 :], width)
    start = next((at for at in range(start) if not _is_title(rows[at], width, separator, header)), start)
    return Layout(rows[:start], None, rows[start:], width)


def _find_names(rows: list[Row], like: Schema) -> int | None:
    """The first row that has most of the training file's names."""
    names = {plain_word(column.name) for column in like.features} if like.has_header else set()
    shared = (names.intersection(map(plain_word, row.cells)) for row in rows)
    return next((at for at, common in enumerate(shared) if 2 * len(common) > len(names)), None)


def _has_category(row: Row, like: Schema) -> bool:
    return any(not set(column.categories).isdisjoint(row.cells) for column in like.features[:100])


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _is_mostly_numeric(column: Sequence[str]) -> bool:
    present = [cell for cell in column if not is_missing(cell)]
    return 2 * sum(map(looks_numeric, present)) >= max(len(present), 1)


def _holds_data(row: Row, numeric: list[int]) -> bool:
    cells = [row.cells[index] for index in numeric if row.cells[index]]
    return not numeric or 2 * sum(looks_numeric(cell) or is_missing(cell) for cell in cells) >= max(len(cells), 1)


def _is_header(rows: list[Row], numeric: list[int]) -> bool:
    """Judge a first row that could be data. Only a table of words alone can be settled; other doubts are refused."""
    first, rest = rows[0], [row.cells for row in rows[1:] if len(row.cells) == len(rows[0].cells)]
    if not numeric:
        words = [plain_word(cell) for cell in first.cells]
        return not any(
            word and word == plain_word(cell) for cells in rest for word, cell in zip(words, cells, strict=True)
        )
    counted = _counted_columns(first.cells, rest)
    if counted >= _SURELY_NAMES:
        return True
    if counted > 2 or any(not (looks_numeric(first.cells[at]) or is_missing(first.cells[at])) for at in numeric):
        raise unclear_header(first.line, f"it starts {listed(first.cells, 6)}")
    return False


def _counted_columns(first: list[str], rest: list[list[str]]) -> int:
    """The length of a row 0, 1, 2, ..., as pandas names columns that have no name, above other kinds of value."""
    names = [cell for cell in first if is_number(cell)]
    counts = names == [str(index) for index in range(len(names))]
    return len(names) if counts and not all(cell.isdigit() for cells in rest for cell in cells[:-1]) else 0


def unclear_header(line: int, reason: str) -> InputError:
    """The error for a first row that may hold either names or data."""
    return InputError(f"Line {line} may be a header or data: {reason}. Say which with --header or --no-header.")


def _is_title(row: Row, width: int, separator: str, header: bool | None) -> bool:
    """Whether a row above data that has no header can be skipped. A damaged row or header must not be."""
    if is_number(row.cells[0]) or sum(map(is_number, row.cells)) > 1:
        return False
    if len(row.cells) == width and separator != " ":
        return _filled(row) == 1 and bool(row.cells[0])
    if header is False or _filled(row) == 1 or (separator == " " and len(row.cells) != width - 1):
        return True
    raise InputError(
        f"Line {row.line} has {len(row.cells)} names, but the rows below it have {width} cells when split at "
        f"{SEPARATORS[separator]}. Give each column one name, or pass --no-header if the line is a title."
    )
