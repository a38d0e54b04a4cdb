"""A file's text, in blocks of whole lines."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO

from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import limits

BLOCK_CHARACTERS = 2**20
_FIRST_LINES = 20  # enough to judge a file by, however long they are
_USUAL_ENCODINGS = "cp1252 (Western Windows), gbk (Chinese), cp932 (Japanese), cp1251 (Cyrillic) or utf-16"


@dataclass(frozen=True)
class FileOptions:
    """What the user, or the file's format, says about a file. None leaves it to the reader."""

    header: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None


class Text:
    """Blocks that each end in a line feed. `start` is the first, and can be looked at before they are read."""

    def __init__(self, blocks: Iterator[str], options: FileOptions, first_line: int = 1) -> None:
        self.start = ""
        while self.start.lstrip().count("\n") < _FIRST_LINES and (block := next(blocks, "")):
            self.start += block
        self.rest, self.options, self.first_line = blocks, options, first_line

    def blocks(self) -> Iterator[str]:
        return chain([self.start], self.rest)


def decoded(file: BinaryIO, encoding: str) -> Iterator[str]:
    """The blocks of a file in this encoding."""
    try:
        text = io.TextIOWrapper(file, encoding)
        while block := text.read(BLOCK_CHARACTERS):
            line_end = text.readline(limits.MAX_LINE)
            if len(line_end) == limits.MAX_LINE:
                raise SizeLimitError(f"A line is past the limit of {limits.MAX_LINE:,} characters.")
            block += line_end
            if "\0" in block:
                raise InputError(f"The file holds NUL characters. If it is text, try --encoding {_USUAL_ENCODINGS}.")
            yield block.replace("\ufeff", "").removesuffix("\n") + "\n"
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown. The usual ones are {_USUAL_ENCODINGS}.") from None
    except UnicodeError:
        raise InputError(
            f"The file is not text in {encoding.upper()}. Save it as UTF-8, or pass --encoding: {_USUAL_ENCODINGS}."
        ) from None


def as_csv(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Rows of cells as blocks of comma-separated text, one line for each. An empty list gives an empty line."""
    block = io.StringIO()
    for row in rows:
        csv.writer(block, lineterminator="\n", quoting=csv.QUOTE_ALL).writerow(row)
        if block.tell() > BLOCK_CHARACTERS:
            yield block.getvalue()
            block = io.StringIO()
    if block.tell():
        yield block.getvalue()
