"""Reads a data set from a file, from standard input or by name."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace

import numpy as np
from scipy import sparse

from optml.core.errors import InputError
from optml.core.validation import one_of
from optml.io.tables import sparse_rows, targets
from optml.io.tables.arff import Arff
from optml.io.tables.dataset import Dataset, finished, some_rows
from optml.io.tables.delimited import Delimited
from optml.io.tables.matching_table import read_matching_table
from optml.io.tables.roles import Choice, as_list, find_column
from optml.io.tables.schema import Schema
from optml.io.tables.source import open_source
from optml.io.tables.sparse_rows import SparseRows
from optml.io.tables.summary import FileSummary
from optml.io.tables.text import FileOptions, Text
from optml.io.tables.training_table import ColumnChoices, read_training_table
from optml.io.tables.typed_tables import TypedTable

Rows = Delimited | TypedTable | SparseRows

_VALUES_A_BATCH = 2**22  # of a dense X, once its categories are encoded
_SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "bar": "|", "space": " "}
_DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


def read_data(
    path: str | os.PathLike[str],
    target: Choice | None = None,
    *,
    target_kind: str = "any",
    ignore: Choice | Sequence[Choice] = (),
    categorical: Choice | Sequence[Choice] = (),
    unlabelled: str | None = None,
    precomputed: bool = False,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    like: Dataset | Schema | None = None,
    by_position: bool = False,
) -> Dataset:
    """Read delimited text, xlsx, ARFF, LIBSVM, .mat, .npz or Parquet data.

    A column is given by name, by its number from 1 as text ("3"), or by its index from 0 as an int.
    Rows without a label are counted and left out.

    Parameters
    ----------
    path : str or path
        A file, "-" for standard input, or "breast-cancer", "iris", "wine", "digits" or "horse-colic".
    target : str or int, optional
        The column of the labels. By default it is the one named like a target, or else the last.
    target_kind : {"any", "classes", "many-classes", "quantity", "none"}
        "any" takes the target as what it looks like. "classes" refuses one that looks like a quantity, and
        "many-classes" takes whole numbers as classes however many there are. With "none", y is None.
    ignore : column or list of columns
        Columns to leave out.
    categorical : column or list of columns
        Columns of categories or labels, taken exactly as typed.
    unlabelled : str, optional
        The word that stands for no label in the target, such as "NA".
    precomputed : bool
        Whether the file holds a kernel matrix, with one row and one column for each training point.
    header : bool, optional
        Whether the table has a row of names. By default the first rows show it.
    encoding : str, optional
        The encoding of a text file that is not in UTF-8, such as "cp1252", "gbk" or "utf-16".
    sheet : str, optional
        The sheet of a workbook. By default it is the largest visible one.
    separator : str, optional
        The character between cells, or "tab", or "space" for runs of spaces. By default it is found.
    decimal : {"point", "comma"}, optional
        The decimal mark. Once it is given, numbers may have thousands separators.
    like : Dataset or Schema, optional
        The training data, whose columns and labels this file shares. The target may then be absent.
    by_position : bool
        With `like`: take the columns in the training file's order, whatever their names and values suggest.

    Returns
    -------
    Dataset
        The points `X`, the labels `y`, and how they were read.

    Raises
    ------
    InputError
        If the file is broken, or can be read in two ways. The message names the option that settles it.

    Examples
    --------
    >>> import pathlib, tempfile, optml
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "plants.csv")
    ...     _ = path.write_text("id;height;kind\\n1;0,5;herb\\n2;12;tree\\n")
    ...     data = optml.read_data(path)
    >>> data.X.tolist(), data.y.tolist()
    ([[0.5], [12.0]], ['herb', 'tree'])
    """
    one_of(target_kind, "target_kind", targets.TARGET_KINDS)
    choices, categorical = ColumnChoices(target, target_kind, as_list(ignore), unlabelled, header), as_list(categorical)
    names_columns = target is not None or bool(choices.ignore or categorical)
    schema = None if like is None else _schema_of(like)
    with _opened(path, _file_options(header, encoding, sheet, separator, decimal), schema) as (source, summary):
        if schema is not None:
            if names_columns:
                raise InputError("With `like`, the training data decides the columns. Name them when you read that.")
            [data] = _matching(source, summary, schema, target_kind, True, by_position, [])
            return _labelled_part(data)
        if sheet is not None and not summary.format.startswith("xlsx"):  # its test file may be of any format
            raise InputError("Only a workbook has sheets. Leave out --sheet.")
        if not isinstance(source, SparseRows):
            data = _training_table(source, choices, categorical)
        elif names_columns or header:
            raise InputError("Sparse rows have a fixed layout. Leave out the options of a table, such as --target.")
        else:
            data = sparse_rows.read_training_rows(source, summary, target_kind, precomputed)
        return finished(_as_kernel(data) if precomputed else data)


def read_batches(
    path: str | os.PathLike[str],
    like: Dataset | Schema,
    *,
    target_kind: str = "any",
    keep: Choice | Sequence[Choice] = (),
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    by_position: bool = False,
) -> Iterator[Dataset]:
    """Read a file of any length as the training data was read, a few megabytes at a time.

    Parameters
    ----------
    path : str or path
        A file, "-" for standard input, or a built-in name.
    like : Dataset or Schema
        The training data, whose columns and labels this file shares. The target may be absent.
    target_kind : str
        With "none", labels are not read.
    keep : column or list of columns
        Columns of this file whose cells each batch carries in `kept`, exactly as typed.
    header, encoding, sheet, separator, decimal, by_position
        As for `read_data`.

    Yields
    ------
    Dataset
        The next rows, with those that have no label. Its printed line and `as_dict()` count the file so far.

    Examples
    --------
    >>> import optml
    >>> [batch] = optml.read_batches("iris", like=optml.read_data("iris"), keep="target")
    >>> batch.X.shape, batch.kept["target"][0]
    ((150, 4), '0')
    """
    one_of(target_kind, "target_kind", targets.TARGET_KINDS)
    schema, options = _schema_of(like), _file_options(header, encoding, sheet, separator, decimal)
    width = schema.n_features + sum(len(column.categories) for column in schema.columns)
    with _opened(path, options, schema, whole=False) as (source, summary):
        for data in _matching(source, summary, schema, target_kind, False, by_position, as_list(keep)):
            n_rows = len(data.labelled)
            step = 1 + (n_rows if schema.sparse else _VALUES_A_BATCH // width)
            for start in range(0, n_rows, step):
                batch = finished(some_rows(data, slice(start, start + step)))
                yield replace(batch, reading=deepcopy(summary))
        targets.check_classes(schema.labels, summary, strict=False)


def _file_options(
    header: bool | None, encoding: str | None, sheet: str | None, separator: str | None, decimal: str | None
) -> FileOptions:
    if separator is not None:
        separator = _SEPARATOR_NAMES.get(separator, separator)
        if len(separator) != 1 or not separator.isascii() or separator.isalnum() or separator in '"\r\n?':
            raise InputError(f"--separator {separator!r} is not one mark. Give one such as ';', or tab or space.")
    if decimal is not None and decimal not in _DECIMAL_MARKS:
        raise InputError(f"--decimal {decimal!r} is not a decimal mark. Give point or comma.")
    return FileOptions(header, encoding, sheet, separator, decimal and _DECIMAL_MARKS[decimal])


@contextmanager
def _opened(
    path: str | os.PathLike[str], options: FileOptions, like: Schema | None, whole: bool = True
) -> Iterator[tuple[Rows, FileSummary]]:
    with open_source(path, options, whole) as (source, summary):
        if not isinstance(source, Text):
            yield source, summary
        elif sparse_rows.is_libsvm(source):
            yield sparse_rows.libsvm_rows(source, summary), summary
        else:
            yield Delimited(source, summary, like), summary


def _schema_of(like: Dataset | Schema) -> Schema:
    if not isinstance(like, Dataset | Schema):
        raise InputError(f"`like` is a {type(like).__name__}. Give it the result of read_data, or its schema.")
    return like.schema if isinstance(like, Dataset) else like


def _training_table(table: Delimited | TypedTable, choices: ColumnChoices, categorical: list[Choice]) -> Dataset:
    """An ARFF file declares its categories, and it and a file of arrays may declare the target."""
    source = table.text if isinstance(table, Delimited) else table
    asked = {find_column(table.head, column, "--categorical") for column in categorical}
    declared = source.nominal if isinstance(source, Arff) else set()
    if choices.target is None and isinstance(source, Arff | TypedTable):
        choices = replace(choices, target=source.target)
    [grid] = table.grids(asked | declared)
    data = read_training_table(grid, choices, asked, declared)
    if isinstance(source, Arff) and source.is_sparse and isinstance(data.X, np.ndarray) and not np.isnan(data.X).any():
        return replace(data, X=sparse.csr_array(data.X), schema=replace(data.schema, sparse=True))
    return data


def _as_kernel(data: Dataset) -> Dataset:
    n_rows, n_columns = data.X.shape
    if n_rows != n_columns or any(column.kind == "category" for column in data.schema.columns):
        raise InputError(
            f"A precomputed kernel has one column for each training row, but here {n_rows:,} rows with a label have "
            f"{n_columns:,} other columns, or text. Check --target, --ignore and --no-header."
        )
    if isinstance(data.X, np.ndarray) and np.isnan(data.X).any():
        raise InputError("Some kernel values are missing, and they cannot be imputed. Fill them in.")
    return replace(data, schema=replace(data.schema, sparse=False, precomputed=True))


def _matching(
    source: Rows,
    summary: FileSummary,
    schema: Schema,
    target_kind: str,
    whole: bool,
    by_position: bool,
    keep: list[Choice],
) -> Iterator[Dataset]:
    with_target = "none" not in (target_kind, schema.target_kind)
    if not isinstance(source, SparseRows):
        parts = read_matching_table(source, schema, with_target, whole, by_position, keep)
    elif keep:
        raise InputError("Sparse rows have no columns to copy. Leave out --keep.")
    else:
        parts = sparse_rows.read_matching_rows(source, summary, schema, with_target, whole)
    return map(targets.match_classes, parts)


def _labelled_part(data: Dataset) -> Dataset:
    """A test file's rows that have a label, or all its rows if none has."""
    if not data.labelled.any():
        data.y = data.reading.target = None
    elif not data.labelled.all():
        data.reading.n_skipped = int((~data.labelled).sum())
        data = some_rows(data, data.labelled)
    data = finished(data)
    targets.check_classes(data.schema.labels, data.reading, strict=True)
    return data
