"""Where a table lies in its file, judged from the first lines: the dialect, the title and the header."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from optml.core.errors import InputError
from optml.io.tables.cell_text import NUMBER, is_missing, listed, looks_numeric, plain_word, tidy
from optml.io.tables.schema import Schema

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SNIFFED_LINES, _SNIFFED_CHARACTERS = 30, 20_000  # the sniffer is slow
_SURELY_NAMES = 6  # a row 0, 1, 2, ... of this length is no coincidence


class Dialect(NamedTuple):
    """A space as the separator stands for any run of spaces and tabs."""

    separator: str
    quote: str = '"'

    @property
    def splitting(self) -> str:
        return f"split at {SEPARATORS.get(self.separator, repr(self.separator))}"


class Record(NamedTuple):
    """The cells of one row, and the first and last line of the file that it takes."""

    line: int
    last_line: int
    cells: list[str]
    starts_with_quote: bool


def find_dialect(lines: Sequence[str], separator: str | None) -> Dialect:
    """The dialect of a file that starts with these lines."""
    lines = lines[len(lines) // 2 :][:_SNIFFED_LINES]  # past any title
    lines = lines[: 2 + _SNIFFED_CHARACTERS // len(lines[0])]
    unquoted = [re.sub(r'"[^"]*"', "0", line) for line in lines]
    marks = [mark for mark in ",;\t|" if 2 * sum(mark in line for line in unquoted) >= len(lines)]
    if "," in marks and all(map(_has_only_decimal_commas, unquoted)):
        marks.remove(",")
    if marks == ["\t"] and _is_aligned_by_eye(lines):
        marks = []
    marks = [separator] if separator else marks or [" "]
    sample = "\n".join(line[:_SNIFFED_CHARACTERS] for line in lines)
    may_have_single_quotes = "'" in sample and '"' not in sample
    if len(marks) == 1 and not may_have_single_quotes:  # nothing to choose from, so spare the import
        return Dialect(marks[0])
    import clevercsv

    found = clevercsv.Sniffer().sniff(re.sub(r"([,;| ])[ \t]+", r"\1", sample), delimiters=marks)
    if found is None or found.delimiter not in marks:
        if len(marks) == 1:
            return Dialect(marks[0])
        raise InputError(f"The columns may be separated by any of {listed(marks)}. Say which with --separator.")
    return Dialect(found.delimiter, "'" if may_have_single_quotes and found.quotechar == "'" else '"')


def _has_only_decimal_commas(line: str) -> bool:
    """True of "1,5 2,5 a" and "1,5;2,5;a", where splitting at commas would give a regular table too."""
    pieces = re.split(r"[;|\s]+", tidy(line))
    return len(pieces) > 1 and all(NUMBER.fullmatch(piece) and piece[-1] != "," for piece in pieces if "," in piece)


def _is_aligned_by_eye(lines: Sequence[str]) -> bool:
    """Whether tabs and spaces are mere padding, so that two tabs in a row do not enclose an empty cell."""
    if len({len(line.split()) for line in lines}) > 1:
        return False
    uneven_tabs = len({line.count("\t") for line in lines}) > 1
    return uneven_tabs or any(re.search(r"(^|\s)[-+]?[\d.,]+ +[-+]?[\d.,]+(\s|$)", line) for line in lines)


def first_records(numbers: Sequence[int], lines: Sequence[str], dialect: Dialect) -> list[Record]:
    """The first lines, split to find the header. They can differ in length, which pandas would hide."""
    if dialect.separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=dialect.separator, quotechar=dialect.quote, skipinitialspace=True)
    records, start = [], 0
    try:
        for cells in reader:
            cells, is_quoted = [tidy(cell) for cell in cells or [""]], lines[start].startswith(dialect.quote)
            records.append(Record(numbers[start], numbers[reader.line_num - 1], cells, is_quoted))
            start = reader.line_num
    except csv.Error as error:
        raise InputError(f"Line {numbers[start]} cannot be split into cells: {error}. Check its quotes.") from None
    return records


def find_header(rows: list[Record], dialect: Dialect, header: bool | None, like: Schema | None) -> tuple[int, bool]:
    """Which row starts the table, and whether it holds names. `header` says so where the user has."""
    if like is not None and like.has_header and header is not False:
        names = {plain_word(column.name) for column in like.features}
        for at, row in enumerate(rows):
            if 2 * len(names.intersection(map(plain_word, row.cells))) > len(names):
                return at, True
    width = _usual_width(rows)
    rows = [row if any(row.cells[width:]) else row._replace(cells=row.cells[:width]) for row in rows]
    columns = list(zip(*(row.cells for row in rows[len(rows) // 2 :] if len(row.cells) == width), strict=True))
    numeric = [at for at, column in enumerate(columns) if _is_mostly_numeric(column)]
    n_used = sum(map(any, columns))
    full = [at for at, row in enumerate(rows) if len(row.cells) == width and 2 * _n_filled(row) > n_used]
    start = next((at for at in full if _holds_numbers(rows[at], numeric)), len(rows))

    def likeness_to_names(at: int) -> tuple[bool, int]:  # not a damaged row of data, nor a row of groups or units
        return not _n_recurring(rows[at:]), len(set(rows[at].cells) - {""})

    if header is not False and (above := [at for at in reversed(full) if at < start]):
        return max(above, key=likeness_to_names), True
    if header is not False and 0 < start < len(rows) and _lacks_one_name(rows[start - 1], rows[start:], dialect):
        return start - 1, True
    if start < len(rows) and (header or (header is None and _is_header(rows[start:], numeric, like))):
        return start, True
    return next((at for at in range(start) if not _is_title(rows[at], width, dialect, header)), start), False


def column_names(header: Record | None, data: list[Record], dialect: Dialect) -> list[str]:
    """A name for each column: the header's, or else its number from 1."""
    width = _usual_width(data)
    if header is None:
        return [str(at + 1) for at in range(width)]
    if _lacks_one_name(header, data, dialect):
        return ["", *header.cells] if any(row.cells[-1] for row in data) else [*header.cells, ""]
    return header.cells if any(header.cells[width:]) else header.cells[:width]


def _usual_width(rows: list[Record]) -> int:
    return Counter(len(row.cells) for row in reversed(rows[len(rows) // 2 :])).most_common(1)[0][0]


def unclear_header(line: int, reason: str) -> InputError:
    """The error for a first row that may hold either names or data."""
    return InputError(f"Line {line} may be a header or data: {reason}. Say which with --header or --no-header.")


def _n_filled(row: Record) -> int:
    return sum(map(bool, row.cells))


def _is_mostly_numeric(column: Sequence[str]) -> bool:
    present = [cell for cell in column if not is_missing(cell)]
    return 2 * sum(map(looks_numeric, present)) >= max(len(present), 1)


def _holds_numbers(row: Record, numeric: list[int]) -> bool:
    cells = [row.cells[at] for at in numeric if row.cells[at]]
    return not numeric or 2 * sum(looks_numeric(cell) or is_missing(cell) for cell in cells) >= max(len(cells), 1)


def _n_recurring(rows: list[Record]) -> int:
    """How many cells of the first row come again in their column."""
    first = rows[0].cells
    columns = zip(*(row.cells for row in rows if len(row.cells) == len(first)), strict=True)
    return sum(bool(top) and top.casefold() in map(str.casefold, below) for top, *below in columns)


def _lacks_one_name(names: Record, rows: list[Record], dialect: Dialect) -> bool:
    """Whether the rows have one cell more than the names: a spare separator, or the row names that R writes."""
    if len(names.cells) != _usual_width(rows) - 1 or any(map(looks_numeric, names.cells)):
        return False
    if not any(row.cells[-1] for row in rows):
        return True
    firsts = [row.cells[0] for row in rows]
    counts = [[str(start + at) for at in range(len(rows))] for start in (0, 1)]
    are_names = firsts in counts or not any(map(looks_numeric, firsts))
    # Between commas, the extra cell may as well come from a number such as 12,500.
    is_like_r = all(row.starts_with_quote for row in rows) or (are_names and dialect.separator.isspace())
    return is_like_r and len(set(firsts)) == len(firsts)


def _is_header(rows: list[Record], numeric: list[int], like: Schema | None) -> bool:
    """Judge a first row that could be data."""
    first = rows[0]
    if not numeric:
        known = {word for column in like.features for word in column.categories} if like else set()
        n_values = max(_n_recurring(rows), sum(cell in known for cell in first.cells))
        is_header, in_doubt = n_values == 0, 0 < 2 * n_values < _n_filled(first)
    else:
        numbers = [cell for cell in first.cells if NUMBER.fullmatch(cell)]
        # pandas names columns 0, 1, 2, ... if they have no name
        counts = len(numbers) > 2 and numbers == [str(at) for at in range(len(numbers))]
        counts = counts and not all(cell.isdigit() for row in rows[1:] for cell in row.cells[:-1])
        has_words = any(not (looks_numeric(first.cells[at]) or is_missing(first.cells[at])) for at in numeric)
        is_header, in_doubt = counts and len(numbers) >= _SURELY_NAMES, counts or has_words
    if in_doubt and not is_header:
        raise unclear_header(first.line, f"it starts {listed(first.cells, 6)}")
    return is_header


def _is_title(row: Record, width: int, dialect: Dialect, header: bool | None) -> bool:
    """Whether a row above data that has no header can be skipped. A damaged row or header must not be."""
    if NUMBER.fullmatch(row.cells[0]) or sum(bool(NUMBER.fullmatch(cell)) for cell in row.cells) > 1:
        return False
    if len(row.cells) == width and dialect.separator != " ":
        return _n_filled(row) == 1 and bool(row.cells[0])
    if header is False or _n_filled(row) == 1 or (dialect.separator == " " and len(row.cells) != width - 1):
        return True
    raise InputError(
        f"Line {row.line} has {len(row.cells)} names, but the rows below it have {width} cells when "
        f"{dialect.splitting}. Give each column one name, or pass --no-header if the line is a title."
    )
