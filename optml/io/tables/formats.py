"""Opens a path, standard input or a built-in name. The content tells the format, and a library reads it."""

import bz2
import csv
import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
from scipy import sparse

from optml.core.arrays import Matrix
from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import limits
from optml.io.tables.cell_text import listed, plain_word
from optml.io.tables.dataset import Reading
from optml.io.tables.delimited import SEPARATORS, Text, open_delimited
from optml.io.tables.sparse_rows import SparseRows
from optml.io.tables.table import TableFile, written

Source = Text | TableFile | SparseRows

BLOCK_CHARACTERS, _FIRST_LINES = 2**17, 12  # enough to judge a file by
_BUILT_IN = ("breast-cancer", "iris", "wine", "digits", "horse-colic", "horse-colic-test")
_WHAT_IS_READ = "optml reads delimited text, xlsx, ARFF, LIBSVM, .mat, .npz and Parquet files. Save the data as CSV."
_ENCODINGS = "cp1252 (Western Windows), gbk (Chinese), cp932 (Japanese), cp1251 (Cyrillic) or utf-16"
_MARKS = {"point": ".", "\\t": "\t"} | {name: mark for mark, name in SEPARATORS.items()}
_ARFF_QUOTE_OR_COMMENT = re.compile(r"""(?<!\w)(['"])((?:(?!\1)[^\\]|\\.)*+)\1|%.*""")
_ARFF_VALUE = r'"(?:[^"]|"")*"|[^,}]+'
_ARFF_ATTRIBUTE = re.compile(
    r'(?i)@attribute\s++("[^"]*"|[^\s{]++)\s*+(?:\{\s*(.+)\}|numeric|real|integer|string|date)'
)


@contextmanager
def opened(reading: Reading, whole: bool = True) -> Iterator[Source]:
    """The open file. Each InputError inside the block gets the file's name, since a command may read two."""
    path = os.path.expanduser(reading.source)
    reading.source = "standard input" if path == "-" else reading.source
    reading.separator, reading.decimal = (m and _MARKS.get(m, m) for m in (reading.separator, reading.decimal))
    if reading.decimal not in (None, ".", ",") or not re.fullmatch(
        r'(?a)[^\w"\n\r\x80-\U0010ffff]', reading.separator or ","
    ):
        raise InputError("Give --decimal point or comma, and --separator one mark such as ';', or tab or space.")
    try:
        with ExitStack() as stack:
            if path != "-" and (not os.path.exists(path) or (os.path.isdir(path) and path in _BUILT_IN)):
                yield _built_in(path.lower().replace("_", "-"), reading)
                return
            if Path(path).suffix.lower() in (".xls", ".xlsb", ".ods", ".json", ".jsonl", ".npy", ".zip", ".xz"):
                raise InputError(_WHAT_IS_READ)
            file = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            if path == "-" or not file.seekable():
                pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, file)
            yield _by_content(file, reading, whole)
    except InputError as error:
        raise type(error)(f"{reading.source}: {error}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{reading.source}: It cannot be read: {getattr(error, 'strerror', '') or error}.") from None


def _by_content(file: BinaryIO, reading: Reading, whole: bool) -> Source:
    size = unpacked = file.seek(0, io.SEEK_END)
    file.seek(0)
    magic = file.read(10)
    file.seek(0)
    if magic.startswith((b"PK\x03\x04", b"PAR1\x15", b"MATLAB 5.0", b"MATLAB 7.3")):
        try:
            return _binary(file, magic, size, reading)
        except (InputError, KeyboardInterrupt, MemoryError):
            raise
        except BaseException as error:  # the libraries raise many kinds, and a panic in calamine is not an Exception
            raise InputError(f"The file is damaged, or cannot be read here ({error}). {_WHAT_IS_READ}") from None
    if magic.startswith((b"\x1f\x8b", b"BZh")):
        file = cast(BinaryIO, bz2.BZ2File(file) if magic.startswith(b"BZh") else gzip.GzipFile(fileobj=file, mode="r"))
        unpacked = file.seek(limits.most_unpacked(size) + 1)  # stops at the end
        file.seek(0)
    limits.require_bytes_fit(size, unpacked, whole)
    reading.encoding = reading.encoding or "utf-8"
    blocks = _blocks_of_lines(file, reading.encoding)
    start, lines = next(blocks, []), chain.from_iterable(blocks)
    start += islice(lines, max(0, _FIRST_LINES - len(start)))
    text = Text(chain(start, lines), start, reading)
    if re.match(r"(?i)(\s*+%.*+)*+\s*+@(relation|attribute)\b", "\n".join(start)):
        return _arff(text)
    return text


def _blocks_of_lines(file: BinaryIO, encoding: str) -> Iterator[list[str]]:
    try:
        with io.TextIOWrapper(file, encoding) as text:
            while block := text.read(BLOCK_CHARACTERS) + text.readline(limits.MAX_LINE):
                if len(block) >= BLOCK_CHARACTERS + limits.MAX_LINE:
                    raise SizeLimitError(f"A line is past the limit of {limits.MAX_LINE:,} characters.")
                if "\0" in block:
                    raise UnicodeError
                yield block.replace("\ufeff", "").removesuffix("\n").split("\n")
    except (LookupError, UnicodeError):
        raise InputError(f"It is not {encoding!r} text. Save it as UTF-8, or pass --encoding {_ENCODINGS}.") from None


def _arff(text: Text) -> TableFile:
    """Weka's and KEEL's files are declarations above rows of CSV. No library reads both kinds, and sparse rows."""

    def requoted(part: re.Match[str]) -> str:
        return '"' + re.sub(r"\\(.)", r"\1", part[2]).replace('"', '""') + '"' if part[1] else ""

    def in_full(row: str) -> str:
        """A sparse row, such as {0 1.5, 3 yes}, leaves out zeros and first categories."""
        if not (row.startswith("{") and row.endswith("}")):
            return row
        reading.format = "sparse ARFF"
        given = dict(re.findall(rf"[{{,]\s*+([^\s,}}]++)\s*+({_ARFF_VALUE})?", row))
        cells = [given.pop(str(at), nominal.get(at, "0")) for at in range(len(names))]
        return ",".join([*cells, *given])  # an index out of range makes the row too long

    lines = (_ARFF_QUOTE_OR_COMMENT.sub(requoted, line).strip() or "#" for line in text.lines)
    reading, names, nominal, target = text.reading, list[str](), dict[int, str](), None
    reading.format, reading.separator = "ARFF", ","
    declarations = list(takewhile(lambda line: not line.lower().startswith("@data"), lines))
    for number, line in enumerate(declarations, 1):
        if declared := _ARFF_ATTRIBUTE.match(line):
            if declared[2]:
                nominal[len(names)] = re.findall(_ARFF_VALUE, declared[2] + " ")[0]
            names.append(declared[1].strip('"'))
        elif output := re.fullmatch(r'(?i)@outputs?\s+"?([^,"]+)"?', line):
            target = output[1]
        elif not re.match(r"(?i)#$|@relation|@inputs?\b|@outputs?\b", line):
            raise InputError(f"Line {number} ({line[:60]!r}) is not an ARFF declaration that optml reads, nor @data.")
    rows = chain(["#"] * (len(declarations) + 1), map(in_full, lines))  # comments keep the lines' numbers
    file = open_delimited(Text(rows, ["#"] * len(text.start), reading), names=names)
    file.decimal, file.nominal = ".", nominal
    file.target = None if target is None else file.find(target, "@outputs")
    return file


def _binary(file: BinaryIO, magic: bytes, size: int, reading: Reading) -> Source:
    if magic.startswith(b"PAR1"):
        reading.format = "Parquet"
        try:
            return open_frame(pd.read_parquet(file), reading)
        except ImportError:
            raise InputError("Parquet needs pyarrow. Run `pip install pyarrow`, or save the data as CSV.") from None
    if magic.startswith(b"MATLAB"):
        from scipy.io import loadmat

        reading.format = "MATLAB"
        return _arrays(loadmat(file), reading)
    archive = zipfile.ZipFile(file)
    limits.require_bytes_fit(size, sum(member.file_size for member in archive.infolist()))
    if "xl/workbook.xml" in archive.namelist():
        for member in archive.namelist():
            limits.require_sheet_fits(archive.read(member))
        file.seek(0)
        return _sheet(CalamineWorkbook.from_filelike(file), reading)
    reading.format = "npz"
    file.seek(0)
    return _arrays(dict(np.load(file, allow_pickle=False)), reading)


def _sheet(book: CalamineWorkbook, reading: Reading) -> Text:
    """The named sheet, or else the largest visible one. As CSV, it has its title and header found like any other."""
    usual = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    names = [about.name for about in book.sheets_metadata if (about.typ, about.visible) == usual]
    if reading.sheet is not None:
        names = [name for name in book.sheet_names if plain_word(name) == plain_word(reading.sheet)]
    if not (sheets := [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]):
        raise InputError(f"Give --sheet one of the names {listed(book.sheet_names)}.")
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    if others := [other.name for other in sheets if other.height and other is not sheet]:
        reading.note(f"Took the largest sheet, not {listed(others, 5)}: --sheet chooses another.")
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:  # a cell merged downwards shows its value in each row
            row[left : left + 1] = rows[top][left : left + 1]
    reading.format, reading.separator, reading.encoding = f"xlsx, sheet {sheet.name!r}", ",", None
    cells = ([" ".join(written(cell, reading.decimal).splitlines()) for cell in row] for row in rows)
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(cells)
    lines = text.getvalue().splitlines()
    return Text(iter(lines), lines, reading)


def open_frame(frame: pd.DataFrame, reading: Reading) -> TableFile:
    """A table with named columns, whose cells may be of any type."""
    frame = frame.apply(lambda cells: cells.map(written) if cells.dtype == object else cells)
    return _table(frame, reading, has_header=True)


def _table(frame: pd.DataFrame, reading: Reading, has_header: bool = False, target: int | None = None) -> TableFile:
    if frame.empty:
        raise InputError("The file has no rows of data.")
    names = [str(name).strip() if has_header else str(at + 1) for at, name in enumerate(frame.columns)]
    frame = frame.set_axis(range(len(names)), axis=1).reset_index(drop=True)
    return TableFile(lambda as_text: iter([frame]), names, has_header, reading, target=target)


def _arrays(content: Mapping[str, Matrix], reading: Reading) -> TableFile | SparseRows:
    """The one matrix and the one vector. Among several, usual names decide."""
    arrays = {name: array for name, array in content.items() if max(getattr(array, "shape", ()), default=0) > 1}
    matrices = [name for name, array in arrays.items() if array.ndim == 2 and min(array.shape) > 1]
    points = [name for name in arrays if name.lower() in ("x", "data", "features", "fea")] or matrices
    labels = [name for name in arrays if name.lower() in ("y", "label", "labels", "target", "gnd")]
    labels = labels or [name for name in arrays if name not in points]
    if len(points) != 1 or len(labels) > 1 or (labels and arrays[labels[0]].size not in arrays[points[0]].shape):
        shapes = listed([f"{name} {array.shape}" for name, array in arrays.items()]) or "no workbook and no array"
        raise InputError(f"The file holds {shapes}. Save one matrix as X, and one label for each point as y.")
    X = arrays[points[0]].astype(np.float64)
    y = np.ravel(arrays[labels[0]]) if labels else np.full(X.shape[0], np.nan)
    y = np.concatenate(y, axis=None) if y.dtype.kind == "O" else y  # MATLAB's cell array holds one array a label
    X = X if len(y) == X.shape[0] else X.T  # MATLAB code often has one point a column
    if sparse.issparse(X):
        block = sparse.hstack([sparse.csr_array((len(y), 1)), X], format="csr")  # features count from 1
        return SparseRows([(block, y.astype(np.float64))], reading, "the array of labels")
    frame = pd.DataFrame(X)
    return _table(frame.assign(y=y), reading, target=X.shape[1]) if labels else _table(frame, reading)


def _built_in(name: str, reading: Reading) -> TableFile | SparseRows:
    if name not in _BUILT_IN:
        raise InputError(f"There is no such file. Give a path, or a built-in name: {', '.join(_BUILT_IN)}.")
    from sklearn import datasets

    from optml.io.tables.horse_colic import load_horse_colic

    reading.format = "built-in"
    if name.startswith("horse-colic"):
        X, y = load_horse_colic()[2:] if name.endswith("-test") else load_horse_colic()[:2]
        return _arrays({"X": X, "y": y}, reading)
    return _table(getattr(datasets, f"load_{name.replace('-', '_')}")(as_frame=True).frame, reading, has_header=True)
