"""Reads a data set from a file, from standard input or by name."""

import os
from collections.abc import Iterator, Sequence
from copy import deepcopy

from scipy import sparse

from optml.core.errors import InputError
from optml.core.validation import one_of
from optml.io.tables import labels, libsvm, limits
from optml.io.tables.dataset import Dataset
from optml.io.tables.delimited import Delimited
from optml.io.tables.matching_table import read_matching_table
from optml.io.tables.reading import Reading, Rows
from optml.io.tables.roles import Choice, as_list
from optml.io.tables.schema import Schema
from optml.io.tables.source import open_source
from optml.io.tables.text import Source
from optml.io.tables.training_table import read_training_table
from optml.io.tables.words import Words

_VALUES_A_BATCH = 2**22  # of a dense X, once its categories are encoded


def read_data(
    path: str | os.PathLike[str],
    target: Choice | None = None,
    *,
    target_kind: str = "any",
    ignore: Choice | Sequence[Choice] = (),
    categorical: Choice | Sequence[Choice] = (),
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    like: Dataset | Schema | None = None,
) -> Dataset:
    """Read delimited text, xlsx, ARFF or LIBSVM data. `path` may be "-" for standard input, or "breast-cancer".

    A column is given by name, by its number from 1 as text ("3"), or by its index from 0 as an int.
    `target` holds the labels; `ignore` is left out; `categorical` holds categories, taken exactly as typed.
    `header`, `encoding` and `sheet` override what is detected. Rows without a label are counted and left out.

    `target_kind` is "any", "quantity", "none" (y is None), "classes", which refuses a target that looks like a
    quantity, or "many-classes", which takes whole numbers as classes however many there are.

    `like` is the training set, or its schema, whose columns and labels this file shares. The target may then be absent.
    A file that can be read in more than one way raises an InputError that says how to settle it.
    """
    one_of(target_kind, "target_kind", labels.TARGET_KINDS)
    ignore, categorical = as_list(ignore), as_list(categorical)
    names_columns = target is not None or bool(ignore or categorical)
    with open_source(path, encoding, sheet) as source:
        if like is not None:
            if names_columns:
                raise InputError("With `like`, the training data decides the columns. Name them when you read that.")
            return _read_like(source, _schema_of(like), target_kind, header)
        if sheet is not None and not source.reading.format.startswith("xlsx"):  # its test file may be of any format
            raise InputError("Only a workbook has sheets. Leave out --sheet.")
        if libsvm.is_libsvm(source):
            if names_columns or header:
                raise InputError(
                    "A LIBSVM file has a fixed layout. Leave out the options that describe a table, such as --target."
                )
            rows, schema = libsvm.read_training_libsvm(source, target_kind)
        else:
            table = Delimited(source, header)
            rows, schema = read_training_table(table, target, target_kind, ignore, categorical, header)
        return _dataset(rows, schema, source.reading)


def read_batches(
    path: str | os.PathLike[str],
    like: Dataset | Schema,
    *,
    target_kind: str = "any",
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Iterator[Dataset]:
    """The rows of a file of any size, in order, as Datasets of a few megabytes. Rows without a label are kept.

    Each batch's `tables()` and `as_dict()` count the file so far. With `target_kind="none"`, labels are not read.
    """
    one_of(target_kind, "target_kind", labels.TARGET_KINDS)
    schema = _schema_of(like)
    width = schema.n_features + sum(len(column.categories) for column in schema.columns)
    with open_source(path, encoding, sheet, whole=False) as source:
        for rows in _matching_rows(source, schema, target_kind, header, whole=False):
            n_rows = len(rows.labelled)
            step = n_rows if schema.sparse else 1 + _VALUES_A_BATCH // width
            for start in range(0, n_rows, max(step, 1)):
                batch = _dataset(rows.select(slice(start, start + step)), schema, source.reading)
                batch.reading = deepcopy(batch.reading)
                yield batch
        labels.check_classes(schema.labels, source.reading, strict=False)


def _schema_of(like: Dataset | Schema) -> Schema:
    if not isinstance(like, Dataset | Schema):
        raise InputError(f"`like` is a {type(like).__name__}. Give it the result of read_data, or its schema.")
    return like.schema if isinstance(like, Dataset) else like


def _read_like(source: Source, schema: Schema, target_kind: str, header: bool | None) -> Dataset:
    rows, reading = Rows.joined(list(_matching_rows(source, schema, target_kind, header, whole=True))), source.reading
    if not rows.labelled.any():
        rows, reading.target = Rows.of(rows.X, None), None
    elif not rows.labelled.all():
        reading.n_skipped = int((~rows.labelled).sum())
        rows = rows.select(rows.labelled)
    data = _dataset(rows, schema, reading)
    labels.check_classes(schema.labels, reading, strict=True)
    return data


def _matching_rows(
    source: Source, schema: Schema, target_kind: str, header: bool | None, whole: bool
) -> Iterator[Rows]:
    with_target = "none" not in (target_kind, schema.target_kind)
    if libsvm.is_libsvm(source):
        parts = libsvm.read_matching_libsvm(source, schema, with_target)
    else:
        parts = read_matching_table(Delimited(source, header, schema), schema, with_target, whole)
    return (labels.match_classes(rows, schema.labels, source.reading) if schema.labels else rows for rows in parts)


def _dataset(rows: Rows, schema: Schema, reading: Reading) -> Dataset:
    if sparse.issparse(rows.X) and not schema.sparse:
        limits.require_cells_fit(*rows.X.shape)
        rows = rows._replace(X=rows.X.toarray())
    reading.count(rows, schema)
    y = rows.y.each(str, str) if isinstance(rows.y, Words) else rows.y
    return Dataset(rows.X, y, rows.labelled, schema, reading)
