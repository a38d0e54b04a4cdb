"""Lines of delimited text as columns: a large and regular block by pandas' parser, any other cell by cell."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from optml.core.arrays import Floats, Ints
from optml.core.errors import InputError
from optml.io.tables.layout import SEPARATORS, Row
from optml.io.tables.reading import counted
from optml.io.tables.spelling import MISSING_NUMBERS, tidy
from optml.io.tables.text import Block
from optml.io.tables.words import Words

WORTH_PANDAS = 300_000  # characters; less is parsed before pandas is even imported
# An empty row, a comment, or a Markdown fence or rule.
_NO_CONTENT = re.compile(r'(?:[\s,;|]|"")*+|\s*+#(?:\s.*)?|```.*|[|\s:]*+---[-|\s:]*+')
_MISSING = {spell(word) for word in MISSING_NUMBERS for spell in (str.lower, str.upper, str.title)} | {"NaN"}
_AS_NAN = dict.fromkeys(_MISSING, "nan")
_ONLY_DIGITS = {mark: re.compile(rf"[-+0-9eE{mark}]*") for mark in ".,"}

Cells = Floats | Words
Parsed = tuple[list[Cells], Ints, int]  # the columns, each row's line, and how many lines were skipped


def has_content(line: str) -> bool:
    """Whether the line can be a row or a part of one."""
    return not _NO_CONTENT.fullmatch(line)


def split_rows(lines: Sequence[str], numbers: Sequence[int], separator: str) -> Iterator[Row]:
    """The records in these lines. A line break inside quotes becomes a space."""
    if separator != "\t":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader([*(line + "\n" for line in lines), "\n"], delimiter=separator, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            if reader.line_num > start + 1:
                spanned = lines[start : reader.line_num]
                swallowed_rows = all(line.count(separator) >= len(cells) - 1 for line in spanned)
                if reader.line_num > len(lines) or swallowed_rows or "".join(spanned).count('"') % 2:
                    raise csv.Error("a quotation mark is never closed")
                cells = [cell.replace("\n", " ") for cell in cells]
            if start < len(lines):
                yield Row(numbers[start], list(map(tidy, cells)))
            start = reader.line_num
    except csv.Error as error:
        raise InputError(f"Line {numbers[start]} cannot be split into cells: {error}. Check its quotes.") from None


@dataclass
class Parser:
    """The columns in `numeric` become floats, in a block where they hold only plain numbers and missing values."""

    separator: str
    width: int
    numeric: frozenset[int]
    decimal: str
    expects_gaps: bool  # looking for missing values slows pandas by a quarter, so that waits until one is met

    def __call__(self, block: Block) -> Parsed:
        large = len(block.text) > WORTH_PANDAS * (1 + self.width / 200)  # pandas is slow to set up each column
        may_have_comments = "#" in block.text or "`" in block.text
        if large and not may_have_comments and (columns := self._by_pandas(block.text, block.stop - block.start)):
            return columns, np.arange(block.start, block.stop), 0
        every_line = block.lines()
        numbers = [number for number, line in enumerate(every_line, block.start) if has_content(line)]
        lines = [every_line[number - block.start] for number in numbers]
        n_skipped = sum(map(bool, map(str.strip, every_line))) - len(lines)
        untried = may_have_comments or len(lines) < len(every_line)
        if large and untried and (columns := self._by_pandas("\n".join(lines), len(lines))):
            return columns, np.array(numbers), n_skipped
        return *self._cell_by_cell(lines, numbers), n_skipped

    def _cell_by_cell(self, lines: list[str], numbers: list[int]) -> tuple[list[Cells], Ints]:
        cells, starts = [], []
        for row in split_rows(lines, numbers, self.separator):
            if len(row.cells) != self.width:
                raise InputError(
                    f"Line {row.line} has {counted(len(row.cells), 'cell')} when split at "
                    f"{SEPARATORS[self.separator]}, but other rows have {self.width}. Correct or remove it; a value "
                    "that holds the separator needs quotes."
                )
            cells += row.cells
            starts.append(row.line)
        columns = [self._column(cells[at :: self.width], at in self.numeric) for at in range(self.width)]
        return columns, np.array(starts, dtype=np.int64)

    def _column(self, cells: list[str], numeric: bool) -> Cells:
        if numeric and _ONLY_DIGITS[self.decimal].fullmatch("".join(set(cells) - _MISSING)):
            try:
                numbers = [float(_AS_NAN.get(cell) or cell.replace(",", ".")) for cell in cells]
                if math.inf not in numbers and -math.inf not in numbers:
                    return np.array(numbers)
            except ValueError:
                pass
        return Words.of(cells)

    def _by_pandas(self, text: str, n_rows: int) -> list[Cells] | None:
        """The columns, or None if anything needs a closer look."""
        if not self.expects_gaps and (columns := self._regular_columns(text, n_rows, with_gaps=False)):
            return columns
        self.expects_gaps = True
        return self._regular_columns(text, n_rows, with_gaps=True)

    def _regular_columns(self, text: str, n_rows: int, with_gaps: bool) -> list[Cells] | None:
        import pandas as pd

        try:
            frame = pd.read_csv(
                io.BytesIO((text if self.separator == "\t" else text.replace("\t", " ")).encode()),
                sep=r"\s+" if self.separator == " " else self.separator,
                decimal=self.decimal,
                header=None,
                dtype={at: object for at in range(self.width) if at not in self.numeric},  # "category" reads 01 as 1
                na_filter=with_gaps,
                na_values=dict.fromkeys(self.numeric, _MISSING) if with_gaps else None,
                keep_default_na=False,
                skipinitialspace=" " in text,  # it costs a fifth more time
                low_memory=False,
            )
        except (ValueError, OverflowError):
            return None
        if frame.shape != (n_rows, self.width):
            return None
        columns: list[Cells] = []
        for at, (_, series) in enumerate(frame.items()):
            if at not in self.numeric:
                codes, words = pd.factorize(series.to_numpy())
                if codes.min() < 0:
                    return None
                columns.append(Words.of(list(map(tidy, words)), codes))
            elif series.dtype.kind in "if" and not np.isinf(numbers := series.to_numpy(np.float64)).any():
                columns.append(numbers)
            else:
                return None
        return columns if self._has_only_full_rows(text, columns) else None

    def _has_only_full_rows(self, text: str, columns: list[Cells]) -> bool:
        """pandas fills up a short row, and keeps an empty one. Both show in the last column."""
        last = columns[-1]
        suspects = np.flatnonzero(last.each("".__eq__, bool) if isinstance(last, Words) else np.isnan(last)).tolist()
        every_line = text.split("\n") if suspects else []
        lines = [every_line[at] for at in suspects]
        if not all(map(has_content, lines)):
            return False
        if self.separator != " " and '"' not in text:
            return all(line.count(self.separator) == self.width - 1 for line in lines)
        return all(len(row.cells) == self.width for row in split_rows(lines, suspects, self.separator))
