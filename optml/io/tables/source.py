"""Opens a path, standard input or a built-in name, and tells the formats apart by their content."""

import bz2
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import limits
from optml.io.tables.arff import is_arff, open_arff
from optml.io.tables.builtin import BUILT_IN, open_built_in
from optml.io.tables.reading import Reading
from optml.io.tables.text import WHAT_IS_READ, Source, cut_into_blocks, decode

CHUNK_BYTES = 2**23
_OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".json", ".jsonl", ".parquet", ".mat", ".npy", ".npz", ".zip", ".xz"}


@contextmanager
def open_source(
    path: str | os.PathLike[str], encoding: str | None, sheet: str | None, *, whole: bool = True
) -> Iterator[Source]:
    """The open file. Each InputError inside the block gets the file's name, since a command may read two."""
    reading = Reading("standard input" if path == "-" else os.fspath(path))
    try:
        with ExitStack() as stack:
            yield _open(os.path.expanduser(path), reading, encoding, sheet, whole, stack)
    except InputError as error:
        raise type(error)(f"{reading.source}: {error}") from None


def _open(
    path: Any, reading: Reading, encoding: str | None, sheet: str | None, whole: bool, stack: ExitStack
) -> Source:
    if path != "-" and (not os.path.exists(path) or (os.path.isdir(path) and path in BUILT_IN)):
        return open_built_in(reading)
    if Path(path).suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{Path(path).suffix} files are not supported. {WHAT_IS_READ}")
    with _reading_bytes():
        file = _Counted(sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb")))  # noqa: SIM115
        if whole and path != "-":
            _require_size(os.path.getsize(path))
    if file.start.startswith(b"PK\x03\x04"):
        from optml.io.tables.workbook import open_workbook

        return open_workbook(b"".join(_chunks(file, whole=True)), sheet, reading)
    source = Source(reading, cut_into_blocks(decode(_chunks(file, whole), encoding, reading)))
    return open_arff(source, whole) if is_arff(source) else source


class _Counted:
    """A stream that shows its first bytes, and counts what is read: a pipe has neither a size nor a way back."""

    def __init__(self, file: IO[bytes]) -> None:
        self.start = file.read(4)
        self.count = 0
        self._file, self._unread = file, io.BytesIO(self.start)

    def read(self, size: int) -> bytes:
        data = self._unread.read(size)
        data += self._file.read(size - len(data))
        self.count += len(data)
        return data


def _chunks(file: _Counted, whole: bool) -> Iterator[bytes]:
    """The file's bytes, unpacked."""
    unpack: Any = gzip.open if file.start[:2] == b"\x1f\x8b" else bz2.open if file.start[:3] == b"BZh" else None
    chunks = _within_limits(unpack(file) if unpack else file, file, whole)
    ahead = 1 + limits.ALWAYS_UNPACKED // CHUNK_BYTES if unpack else 0  # a bomb is refused before any of it is parsed
    return chain(list(islice(chunks, ahead)), chunks)


def _within_limits(stream: Any, file: _Counted, whole: bool) -> Iterator[bytes]:
    size = 0
    with _reading_bytes():
        while chunk := stream.read(CHUNK_BYTES):
            size += len(chunk)
            limits.require_modest_expansion(file.count, size)
            if whole:
                _require_size(size)
            yield chunk


def _require_size(size: int) -> None:
    if size > limits.MAX_BYTES:
        raise SizeLimitError(
            f"The file is past the limit of {limits.MAX_BYTES / 2**30:g} GiB. Use a sample of its rows."
        )


@contextmanager
def _reading_bytes() -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The file cannot be read: {getattr(error, 'strerror', None) or error}.") from None
