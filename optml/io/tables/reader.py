"""Reads a data set from a file, from standard input or by name."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd

from optml.core.errors import InputError
from optml.core.validation import one_of
from optml.io.tables import matching_table, sparse_rows
from optml.io.tables.dataset import Dataset, Reading, counted
from optml.io.tables.delimited import Text, open_delimited
from optml.io.tables.formats import Source, open_frame, opened
from optml.io.tables.schema import Schema
from optml.io.tables.table import Choice, TableFile
from optml.io.tables.training_table import TARGET_KINDS, read_training_table

_VALUES_A_BATCH = 2**22  # of a dense X, once its categories are encoded


def read_data(
    path: str | os.PathLike[str] | pd.DataFrame,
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
    path : str, path or DataFrame
        A file, "-" for standard input, or "breast-cancer", "iris", "wine", "digits" or "horse-colic". A DataFrame's
        columns are understood as a file's are.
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
    one_of(target_kind, "target_kind", TARGET_KINDS)
    ignore, categorical, schema = as_list(ignore), as_list(categorical), None if like is None else _schema_of(like)
    with _open(path, Reading("", header, encoding, sheet, separator, decimal)) as source:
        file = _rows(source, schema)
        if (schema or not isinstance(file, TableFile)) and (target is not None or ignore or categorical):
            raise InputError("Sparse rows and test files have a fixed layout. Leave out options such as --target.")
        if schema is not None:
            return matching_table.read_test_file(file, schema, target_kind, by_position)
        if sheet is not None and not file.reading.format.startswith("xlsx"):  # its test file may be of any format
            raise InputError("Only a workbook has sheets. Leave out --sheet.")
        if isinstance(file, TableFile):
            asked = {file.find(column, "--categorical") for column in categorical}
            data = read_training_table(file, target, target_kind, ignore, asked, unlabelled)
        else:
            data = sparse_rows.read_training_rows(file, target_kind, precomputed)
        return counted(_as_kernel(data) if precomputed else data)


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
    one_of(target_kind, "target_kind", TARGET_KINDS)
    schema = _schema_of(like)
    width = schema.n_features + sum(len(column.categories) for column in schema.columns)
    with opened(Reading(os.fspath(path), header, encoding, sheet, separator, decimal), whole=False) as source:
        file = _rows(source, schema)
        for data in matching_table.read_parts(file, schema, target_kind, by_position, as_list(keep), whole=False):
            step = 1 + (len(data.labelled) if schema.sparse else _VALUES_A_BATCH // width)
            for start in range(0, len(data.labelled), step):
                yield replace(counted(data, slice(start, start + step)), reading=deepcopy(file.reading))
        matching_table.check_classes(schema, file.reading, strict=False)


def as_list(columns: Choice | Sequence[Choice] | None) -> list[Choice]:
    return [columns] if isinstance(columns, str | int | np.integer) else list(columns or ())


def _open(path: str | os.PathLike[str] | pd.DataFrame, layout: Reading) -> AbstractContextManager[Source]:
    if isinstance(path, pd.DataFrame):
        if layout != Reading(""):
            raise InputError("A DataFrame is already parsed. Leave out the options that describe a file.")
        return nullcontext(open_frame(path, Reading("the table", format="DataFrame")))
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give a path, a built-in name or a DataFrame, not a {type(path).__name__}.")
    return opened(replace(layout, source=os.fspath(path)))


def _rows(source: Source, like: Schema | None) -> TableFile | sparse_rows.SparseRows:
    if isinstance(source, Text):
        return sparse_rows.open_libsvm(source) or open_delimited(source, like.columns if like else ())
    return source


def _schema_of(like: Dataset | Schema) -> Schema:
    if not isinstance(like, Dataset | Schema):
        raise InputError(f"`like` is a {type(like).__name__}. Give it the result of read_data, or its schema.")
    return like.schema if isinstance(like, Dataset) else like


def _as_kernel(data: Dataset) -> Dataset:
    has_text = any(column.kind == "category" for column in data.schema.columns)
    if data.X.shape[0] != data.X.shape[1] or has_text or np.isnan(data.X.sum()):
        raise InputError("A precomputed kernel has one column for each training row, with a number in every cell.")
    return replace(data, schema=replace(data.schema, sparse=False, precomputed=True))
