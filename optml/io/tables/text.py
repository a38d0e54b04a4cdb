"""From bytes to blocks of whole lines. Every format but LIBSVM's ends up as delimited text in such blocks."""

import codecs
import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import limits
from optml.io.tables.reading import Reading

WHAT_IS_READ = "optml reads delimited text, xlsx, ARFF and LIBSVM files. Save the data as CSV."
_ROWS_A_BLOCK = 10_000


class Block(NamedTuple):
    """Whole lines, each ending in a line feed. They are the lines from `start` up to `stop`, counted from 1."""

    start: int
    stop: int
    text: str

    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]


@dataclass
class Source:
    """An open file. The fields after `blocks` are what its format says about the table, so need not be detected."""

    reading: Reading
    blocks: Iterator[Block]
    separator: str | None = None
    header: bool | None = None
    nominal: frozenset[int] = frozenset()  # columns that are declared to hold categories
    sparse: bool = False

    def peek(self, n_lines: int, wanted: Callable[[str], object] = str.strip) -> list[tuple[int, str]]:
        """The first wanted lines and their numbers. They stay in `blocks`."""
        seen, found = [], list[tuple[int, str]]()
        for block in self.blocks:
            seen.append(block)
            lines = enumerate((line[:-1] for line in io.StringIO(block.text)), block.start)
            found += islice(((number, line) for number, line in lines if wanted(line)), n_lines - len(found))
            if len(found) == n_lines or (len(found) > 5 and len(seen) > 1):  # of very long lines, a few must do
                break
        self.blocks = chain(seen, self.blocks)
        return found


def decode(chunks: Iterator[bytes], encoding: str | None, reading: Reading) -> Iterator[str]:
    """The text of a file, with line feeds for its line ends."""
    decoder = None if encoding is None else _decoder(encoding)
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    reading.encoding = encoding or "ascii"
    for chunk in chain(chunks, [b""]):
        if decoder is None and not (chunk.isascii() and b"\0" not in chunk):  # up to here, all encodings agree
            import chardet

            chunk += next(chunks, b"")  # the chunk may end inside its first accented character
            reading.encoding = (chardet.detect(chunk, max_bytes=len(chunk))["encoding"] or "").lower()
            if not reading.encoding:
                raise InputError(f"This is not a text file. {WHAT_IS_READ}")
            decoder = _decoder(reading.encoding)
        try:
            text = decoder.decode(chunk, final=not chunk) if decoder else chunk.decode("ascii")
        except UnicodeError as error:
            raise InputError(
                f"The file cannot be read as {reading.encoding} ({error}). Name its encoding: --encoding."
            ) from None
        if "\0" in text:
            raise InputError(f"The file holds NUL characters, so it is not text or needs --encoding. {WHAT_IS_READ}")
        yield line_ends.decode(text.replace("\ufeff", ""), final=not chunk)


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # also refuses codecs such as base64, which do not give text
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise InputError(f"--encoding {encoding!r} is unknown. Give a name such as utf-8, cp1252 or gbk.") from None


def cut_into_blocks(texts: Iterable[str]) -> Iterator[Block]:
    """Regroup pieces of text so that no line, and no quoted cell, is cut in two."""
    rest, start = "", 1
    for text in texts:
        text = rest + text
        cut = _last_record_end(text)
        rest = text[cut:]
        if len(rest) > limits.MAX_LINE:
            raise SizeLimitError(
                f"Line {start} is past the limit of {limits.MAX_LINE:,} characters. Give one point a line."
            )
        if cut:
            yield (block := _block(start, text[:cut]))
            start = block.stop
    if rest:
        yield _block(start, rest.removesuffix("\n") + "\n")


def _block(start: int, text: str) -> Block:
    line_feeds = np.count_nonzero(np.frombuffer(text.encode(errors="replace"), np.uint8) == 10)  # str.count is slower
    return Block(start, start + int(line_feeds), text)


def _last_record_end(text: str) -> int:
    cut = last_line_end = text.rfind("\n") + 1
    in_quotes = '"' in text and text.count('"', 0, cut) % 2
    while in_quotes:
        earlier = text.rfind("\n", 0, text.rfind('"', 0, cut)) + 1
        in_quotes, cut = not text.count('"', earlier, cut) % 2, earlier
    return cut or last_line_end


def as_blocks(rows: Iterable[Sequence[object]], start: int = 1, rows_a_block: int = _ROWS_A_BLOCK) -> Iterator[Block]:
    """Rows of cells without line breaks as comma-separated text, one line for each."""
    rows = iter(rows)
    while part := list(islice(rows, rows_a_block)):
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(part)
        yield Block(start, start + len(part), text.getvalue())
        start += len(part)
