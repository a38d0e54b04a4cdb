"""Delimited text, parsed by pandas.

pandas fills up a short row and does not say which line a row came from. So each line gets one more cell, a mark,
and the last column then tells a whole row from a short or long one, an empty one and a comment.
"""

import io
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice

import numpy as np
import pandas as pd

from optml.core.arrays import Floats, Ints
from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import cell_text, limits
from optml.io.tables.grid import Grid, to_words
from optml.io.tables.layout import column_names, find_dialect, find_header, first_records
from optml.io.tables.schema import Schema
from optml.io.tables.summary import FileSummary
from optml.io.tables.text import Text

CELLS_A_CHUNK, FEWEST_ROWS_A_CHUNK = 2**21, 1000  # pandas is slow to set up each column of each chunk
_HEAD_LINES, _FEWEST_HEAD_LINES, _HEAD_CHARACTERS = 200, 20, 100_000
_ROW, _EMPTY, _COMMENT, _NO_MARK = "\x01", "\x02", "\x03", "\x04"  # control characters, which no table holds
_REMARK = r"[ \t]*+#(?: .*)?|```.*|[| :]*+---[-| :]*+"  # a comment, or a Markdown fence or rule
_NO_CONTENT = re.compile(rf'\n(?:(?P<remark>{_REMARK})|(?:[ \t,;|]|"")*+)(?=\n)')
_USUAL_GAPS = {"", "?", "NA", "nan"}  # any other missing value makes a column text, which is only slower
_PANDAS_ROUNDS_RIGHTLY = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)

Chunk = tuple[list[np.ndarray], Ints, Ints]  # the columns, and each row's line and position


class Delimited:
    """An open table. `head` holds its first rows as text. The names in `like` help to find the header."""

    def __init__(self, text: Text, summary: FileSummary, like: Schema | None = None) -> None:
        self.text, self.summary, options = text, summary, text.options
        numbers, lines = _first_lines(text)
        self.dialect = find_dialect(lines, options.separator)
        rows = first_records(numbers, lines, self.dialect)
        start, has_header = find_header(rows, self.dialect, options.header, like)
        data = rows[start + has_header :]
        if not data:
            raise InputError("The file has no rows of data. Give one point a row, below the header.")
        self.first_line = rows[start].last_line + 1 if has_header else data[0].line
        names = column_names(rows[start] if has_header else None, data, self.dialect)
        if len(names) > limits.MAX_COLUMNS:
            raise SizeLimitError(f"The table is past the limit of {limits.MAX_COLUMNS:,} columns. Use LIBSVM's format.")
        if start:
            title = ", ".join(str(row.line) for row in rows[:start])
            summary.note(f"Skipped line{'s' * (start > 1)} {title}, above the table.")
        summary.format = summary.format or self.dialect.splitting
        if summary.format != "ARFF":
            summary.format += ", header" if has_header else ", no header"

        data = [row for row in data if len(row.cells) == len(names)]
        self._cells = [[row.cells[at] for row in data] for at in range(len(names))]
        self.numeric = {at for at, cells in enumerate(self._cells) if any(map(cell_text.NUMBER.fullmatch, cells))}
        decimal = options.decimal or self._decimal_mark()
        if decimal == "," and not options.decimal:
            summary.note("Read commas in numbers as decimal marks.")
        head_lines = np.array([row.line for row in data], dtype=np.int64)
        self._grid = Grid(names, has_header, [], head_lines, head_lines, summary, decimal, bool(options.decimal))

    @cached_property
    def head(self) -> Grid:
        return replace(self._grid, columns=[to_words(np.array(cells, dtype=object)) for cells in self._cells])

    def grids(self, as_text: Collection[int], whole: bool = True, keep: Collection[int] = ()) -> Iterator[Grid]:
        """The rows, `whole` or a chunk at a time. The columns `as_text` stay text, and those to `keep` untouched."""
        chunks = self._chunks(self.numeric.difference(as_text, keep))
        for columns, lines, positions in [_joined(chunks)] if whole else chunks:
            kept = {at: columns[at] for at in keep}
            columns = [cells if cells.dtype == float else to_words(cells, self._grid.decimal) for cells in columns]
            yield replace(self._grid, columns=columns, lines=lines, positions=positions, as_typed=kept)

    def _decimal_mark(self) -> str | None:
        """The mark that the first rows show. If none, it is a point in the kinds of file that programs write."""
        columns = [self._cells[at] for at in self.numeric]
        if mark := cell_text.decimal_mark(chain.from_iterable(columns)):
            return mark
        in_doubt = (cells for cells in columns if any(map(cell_text.IN_DOUBT.fullmatch, cells)))
        has_hundreds_beside = any(re.fullmatch(r"[-+]?\d{3}", cell) for cells in in_doubt for cell in cells)
        return "." if self.dialect.separator in ", " and not has_hundreds_beside else None

    def _chunks(self, numeric: set[int]) -> Iterator[Chunk]:
        width, line, position = len(self._cells), self.first_line, 0
        for frame in self._frames(numeric):
            *columns, marks = (_array(cells) for _, cells in frame.items())
            extra_lines = self._unmark_cells(columns, line)
            lines = line + np.arange(len(marks)) + np.cumsum(extra_lines) - extra_lines
            is_row, takes_a_place = marks == _ROW, marks != _COMMENT
            if (uneven := ~is_row & takes_a_place & (marks != _EMPTY)).any():
                row = uneven.argmax()
                amount = "few" if any(cells[row] == _ROW for cells in columns) else "many"
                raise InputError(
                    f"Line {lines[row]} has too {amount} cells when {self.dialect.splitting}: the table has {width} "
                    "columns. Correct or remove it; a value that holds the separator needs quotes."
                )
            positions = position + np.cumsum(takes_a_place) - 1
            line, position = line + len(marks) + extra_lines.sum(), positions[-1] + 1
            if is_row.all():
                yield columns, lines, positions
            elif is_row.any():
                yield [cells[is_row] for cells in columns], lines[is_row], positions[is_row]

    def _frames(self, numeric: set[int]) -> Iterator[pd.DataFrame]:
        separator, width = self.dialect.separator, len(self._cells) + 1
        gaps = _USUAL_GAPS.union(filter(cell_text.is_missing, set(chain.from_iterable(self._cells))))
        try:
            yield from pd.read_csv(
                _Stream(chain([separator.join(map(str, range(width))) + "\n"], self._marked_blocks())),
                sep=r"\s+" if separator == " " else separator,
                quotechar=self.dialect.quote,
                skipinitialspace=True,
                header=0,
                names=range(width),
                usecols=range(width),
                index_col=False,
                dtype={at: object for at in range(width) if at not in numeric},
                decimal=self._grid.decimal or _NO_MARK,  # a number whose mark is in doubt then stays text
                keep_default_na=False,
                na_values=dict.fromkeys(numeric, gaps),
                chunksize=max(FEWEST_ROWS_A_CHUNK, CELLS_A_CHUNK // width),
                low_memory=False,
                **({} if _PANDAS_ROUNDS_RIGHTLY else {"float_precision": "round_trip"}),
            )
        except pd.errors.ParserError as error:
            if row := re.search(r"EOF inside string starting at row (\d+)", str(error)):
                raise _open_quote(self.first_line + int(row[1]) - 1) from None
            raise InputError(f"The rows cannot be {self.dialect.splitting}. Check their cells and quotes.") from None

    def _marked_blocks(self) -> Iterator[str]:
        """The text from the first row on. A line without content becomes a row of missing values."""

        def filled(line: re.Match[str]) -> str:
            if line["remark"] and self._may_be_a_row(line["remark"]):
                raise InputError(
                    f"The line {line['remark'][:60]!r} may be a comment or a row. Remove it, or quote its first cell."
                )
            self.summary.n_comments += bool(line[0].strip())
            is_row = line["remark"] is None and self.summary.format != "ARFF"
            return "\n" + self._filler(_EMPTY if is_row else _COMMENT)

        start = self.text.start.split("\n", self.first_line - self.text.first_line)[-1]
        for block in filter(None, chain([start], self.text.rest)):
            yield _NO_CONTENT.sub(filled, "\n" + block)[1:].replace("\n", f"{self.dialect.separator}{_ROW}\n")

    def _may_be_a_row(self, remark: str) -> bool:
        """Whether a line that starts with # has a cell for each column, of which the first holds words."""
        separator = self.dialect.separator
        is_as_wide = separator != " " and remark.count(separator) == len(self._cells) - 1 > 0
        return is_as_wide and remark.lstrip().startswith("#") and 0 not in self.numeric

    def _filler(self, mark: str) -> str:
        return f"?{self.dialect.separator}" * len(self._cells) + mark

    def _unmark_cells(self, columns: list[np.ndarray], first_line: int) -> Ints:
        """Take the marks out of quoted cells that hold line breaks. Gives the number of breaks in each row."""
        separator, breaks = self.dialect.separator, np.zeros(len(columns[0]), dtype=np.int64)
        for cells in columns:
            if cells.dtype != object or "\n" not in "".join(map(str, set(cells))):
                continue
            for row in [row for row, cell in enumerate(cells) if "\n" in str(cell)]:
                cell = cells[row].replace(f"{separator}{_ROW}\n", "\n")
                cells[row] = cell = cell.replace(self._filler(_EMPTY), "").replace(self._filler(_COMMENT), "")
                if len(columns) > 2 and cell.count(separator) == cell.count("\n") * (len(columns) - 1):
                    raise _open_quote(first_line + row + breaks[:row].sum())  # the cell has swallowed whole rows
                breaks[row] += cell.count("\n")
        return breaks


class _Stream(io.RawIOBase):
    """Blocks of text as a file for pandas."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self.blocks, self.block = blocks, io.BytesIO()

    def read(self, size: int = -1) -> bytes:
        if data := self.block.read(size):
            return data
        self.block = io.BytesIO(next(self.blocks, "").encode())
        return self.block.read(size)

    def readable(self) -> bool:
        return True


def _first_lines(text: Text) -> tuple[list[int], list[str]]:
    """The first lines that have content, and their numbers."""
    lines = enumerate(io.StringIO(text.start), text.first_line)
    found = list(islice(((at, line[:-1]) for at, line in lines if not _NO_CONTENT.match("\n" + line)), _HEAD_LINES))
    if not found:
        raise InputError("The file is empty. Give a table with one point a row.")
    found = found[: max(_FEWEST_HEAD_LINES, _HEAD_CHARACTERS // len(found[-1][1]))]
    return [at for at, _ in found], [line for _, line in found]


def _array(cells: pd.Series) -> Floats | np.ndarray:
    return cells.to_numpy(np.float64) if cells.dtype.kind in "iuf" else cells.to_numpy(object, copy=True)


def _joined(chunks: Iterator[Chunk]) -> Chunk:
    pieces, n_rows = [], 0
    for columns, lines, positions in chunks:
        pieces.append([*columns, lines, positions])
        n_rows += len(lines)
        limits.require_cells_fit(n_rows, len(columns))
    *columns, lines, positions = (np.concatenate(parts) for parts in zip(*pieces, strict=True))
    return columns, lines, positions


def _open_quote(line: int) -> InputError:
    return InputError(f"Line {line} cannot be split into cells: a quotation mark is never closed. Check its quotes.")
