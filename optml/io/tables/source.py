"""Opens a path, standard input or a built-in name, and tells the formats apart by their content."""

import bz2
import gzip
import io
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias, cast

from optml.core.errors import InputError
from optml.io.tables import limits, typed_tables
from optml.io.tables.arff import Arff, is_arff
from optml.io.tables.sparse_rows import SparseRows
from optml.io.tables.summary import FileSummary
from optml.io.tables.text import FileOptions, Text, decoded
from optml.io.tables.workbook import open_workbook

Source: TypeAlias = Text | typed_tables.TypedTable | SparseRows

_OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".json", ".jsonl", ".npy", ".zip", ".xz"}
_WHAT_IS_READ = "optml reads delimited text, xlsx, ARFF, LIBSVM, .mat, .npz and Parquet files. Save the data as CSV."
_MAGIC_BYTES = 10


@contextmanager
def open_source(
    path: str | os.PathLike[str], options: FileOptions, whole: bool = True
) -> Iterator[tuple[Source, FileSummary]]:
    """The open file. Each InputError inside the block gets the file's name, since a command may read two."""
    summary = FileSummary("standard input" if path == "-" else os.fspath(path))
    path = os.path.expanduser(path)
    try:
        with ExitStack() as stack:
            if path != "-" and (not os.path.exists(path) or (os.path.isdir(path) and path in typed_tables.BUILT_IN)):
                yield typed_tables.open_built_in(path, summary), summary
            else:
                yield _by_content(_seekable(path, stack), options, summary, whole), summary
    except InputError as error:
        raise type(error)(f"{summary.source}: {error}") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{summary.source}: The file cannot be read: {cause}.") from None


def _seekable(path: str, stack: ExitStack) -> BinaryIO:
    """The file, or a temporary copy of what comes through a pipe."""
    if Path(path).suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{Path(path).suffix} files are not supported. {_WHAT_IS_READ}")
    file = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))  # noqa: SIM115
    if path != "-" and file.seekable():
        return file
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    return copy


def _by_content(file: BinaryIO, options: FileOptions, summary: FileSummary, whole: bool) -> Source:
    size = unpacked = file.seek(0, io.SEEK_END)
    file.seek(0)
    magic = file.read(_MAGIC_BYTES)
    file.seek(0)
    if magic.startswith(b"PK\x03\x04"):
        with _parsing("workbook or archive"):
            archive = zipfile.ZipFile(file)
            limits.require_bytes_fit(size, sum(member.file_size for member in archive.infolist()))
            file.seek(0)
            if "xl/workbook.xml" in archive.namelist():
                return open_workbook(file, archive, options, summary)
            return typed_tables.open_npz(file, summary)
    if magic.startswith(b"PAR1\x15"):
        with _parsing("Parquet file"):
            return typed_tables.open_parquet(file, summary)
    if magic in (b"MATLAB 5.0", b"MATLAB 7.3"):
        with _parsing("MATLAB file"):
            return typed_tables.open_mat(file, summary)
    if magic.startswith((b"\x1f\x8b", b"BZh")):
        file = cast(BinaryIO, bz2.BZ2File(file) if magic.startswith(b"BZh") else gzip.GzipFile(fileobj=file, mode="r"))
        unpacked = file.seek(limits.most_unpacked(size) + 1)  # stops at the end
        file.seek(0)
    limits.require_bytes_fit(size, unpacked, whole)
    summary.encoding = options.encoding or "utf-8"
    text = Text(decoded(file, summary.encoding), options)
    if is_arff(text):
        summary.format = "ARFF"
        return Arff(text)
    return text


@contextmanager
def _parsing(kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # the libraries raise many kinds, and a panic in calamine is not even an Exception
        raise InputError(f"The {kind} is damaged, or of a kind that is not read ({error}). {_WHAT_IS_READ}") from None
