"""Delimited text: its layout is judged from the first rows, and then it is parsed block by block."""

import os
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from optml.core.arrays import Floats
from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import limits, spelling
from optml.io.tables.cells import Cells, Parsed, Parser, has_content, split_rows
from optml.io.tables.grid import Grid
from optml.io.tables.layout import SEPARATORS, Row, find_layout, find_separator
from optml.io.tables.schema import Schema
from optml.io.tables.text import Block, Source
from optml.io.tables.totals import without_totals
from optml.io.tables.words import Words

_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 200_000
_THREADS = min(4, os.cpu_count() or 1)


class Delimited:
    """An open table. `head` holds its first rows as text. The names in `like` help to find the header."""

    def __init__(self, source: Source, header: bool | None, like: Schema | None = None) -> None:
        self.source = source
        self.separator, sample = _sample(source)
        layout = find_layout(sample, self.separator, source.header if header is None else header, like)
        if not layout.data:
            raise InputError("The file has no rows of data. Give one point a row, below the header.")
        self.start, reading = layout.data[0].line, source.reading
        if layout.title:
            lines = ", ".join(str(row.line) for row in layout.title)
            reading.note(f"Skipped line{'s' * (len(layout.title) > 1)} {lines}, above the table.")
        form = reading.format or f"split at {SEPARATORS[self.separator]}"
        reading.format = form + ("" if source.header is not None else ", header" if layout.header else ", no header")
        rows = [row for row in layout.data if len(row.cells) == layout.width]
        head = Grid(
            layout.header.cells if layout.header else [str(at + 1) for at in range(layout.width)],
            layout.header is not None,
            [Words.of([row.cells[at] for row in rows]) for at in range(layout.width)],
            np.array([row.line for row in rows]),
            reading,
        )
        self.numeric = [at for at, column in enumerate(head.columns) if any(map(spelling.is_number, column.words))]
        comma = head.find(self.numeric, spelling.has_decimal_comma)
        with_points = {at for at in self.numeric if any(map(spelling.has_point, head.words(at)))}
        self.head = replace(head, decimal_comma=None if with_points else comma)
        # With both marks in the file, a point may mark thousands: as text, "1.000" can still be told from 1.
        self._doubtful = with_points if head.find(self.numeric, spelling.COMMA_NUMBER.fullmatch) else set()

    def grids(self, as_text: Collection[int]) -> Iterator[Grid]:
        """The rows, a block at a time. The cells of the columns `as_text` stay as they were typed."""
        for columns, lines, n_skipped in map(self._parser(as_text), self._blocks()):
            self.source.reading.n_comments += n_skipped
            if len(lines):
                yield replace(self.head, columns=columns, lines=lines)

    def whole(self, as_text: Collection[int]) -> Grid:
        """All rows at once, but for any totals below them."""
        with ThreadPoolExecutor(_THREADS) as pool:  # pandas and numpy let other threads run
            parts, lines, skipped = zip(*_in_order(pool, self._parser(as_text), self._blocks()), strict=True)
            columns: list[Any] = list(zip(*parts, strict=True))
            floats = [at for at, pieces in enumerate(columns) if Words not in set(map(type, pieces))]
            limits.require_cells_fit(sum(map(len, lines)), len(columns))
            numbers = np.empty((len(floats), sum(map(len, lines))))
            rows = dict(zip(floats, numbers, strict=True))
            columns = list(
                (pool.map if len(parts) > 1 else map)(self._joined, columns, map(rows.get, range(len(columns))))
            )
        self.source.reading.n_comments += sum(skipped)
        grid = replace(self.head, columns=columns, lines=np.concatenate(lines), numbers=(floats, numbers))
        return without_totals(grid)

    def _joined(self, pieces: Sequence[Any], out: Floats | None) -> Cells:
        """A column from its blocks. If one of them holds text, the numbers of the others become text again."""
        if out is not None:
            return np.concatenate(pieces, out=out)
        return Words.joined([piece if isinstance(piece, Words) else self._written(piece) for piece in pieces])

    def _written(self, numbers: np.ndarray) -> Words:
        mark = "," if self.head.decimal_comma else "."
        different, rows = np.unique(numbers, return_inverse=True)
        return Words.of([repr(number).removesuffix(".0").replace(".", mark) for number in different.tolist()], rows)

    def _parser(self, as_text: Collection[int]) -> Parser:
        numeric = frozenset(self.numeric).difference(as_text, self._doubtful)
        gaps = self.head.find(sorted(numeric), spelling.is_blank) is not None
        return Parser(self.separator, len(self.head.names), numeric, "," if self.head.decimal_comma else ".", gaps)

    def _blocks(self) -> Iterator[Block]:
        for block in self.source.blocks:
            if block.start >= self.start:
                yield block
            elif block.stop > self.start:
                yield Block(self.start, block.stop, block.text.split("\n", self.start - block.start)[-1])


def _sample(source: Source) -> tuple[str, list[Row]]:
    """The separator and the first rows."""
    found = source.peek(2 * _SAMPLE_ROWS, has_content)
    if not found:
        raise InputError("The file is empty. Give a table with one point a row.")
    numbers, lines = zip(*found, strict=True)
    size = int(np.clip(_SAMPLE_CHARACTERS // len(lines[-1]), 20, _SAMPLE_ROWS))
    separator = source.separator or find_separator(lines[:size])
    rows = []
    for row in split_rows(lines, numbers, separator):
        if len(row.cells) > limits.MAX_COLUMNS:
            raise SizeLimitError(
                f"Line {row.line} is past the limit of {limits.MAX_COLUMNS:,} columns. Use LIBSVM's sparse format."
            )
        rows.append(row)
        if len(rows) == size:
            break
    return separator, rows


def _in_order(pool: ThreadPoolExecutor, parser: Parser, blocks: Iterator[Block]) -> Iterator[Parsed]:
    """As `pool.map`, which would first read every block into memory."""
    pending: deque[Future[Parsed]] = deque()
    for block in blocks:
        pending.append(pool.submit(parser, block))
        if len(pending) > _THREADS:
            yield pending.popleft().result()
    yield from (future.result() for future in pending)
