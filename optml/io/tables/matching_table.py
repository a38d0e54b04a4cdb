"""A table that is read for testing or predicting: its columns mean what they meant in the training file."""

from collections.abc import Iterator

from optml.core.errors import InputError
from optml.io.tables import values
from optml.io.tables.delimited import Delimited
from optml.io.tables.grid import Grid
from optml.io.tables.reading import Rows
from optml.io.tables.roles import columns_named
from optml.io.tables.schema import Column, Schema
from optml.io.tables.spelling import listed

Placed = list[tuple[int, Column]]  # training columns, each with its index in this file


def read_matching_table(table: Delimited, schema: Schema, with_target: bool, whole: bool) -> Iterator[Rows]:
    """The rows, `whole` or a block at a time."""
    head = table.head
    placed = _by_name(head, schema) if head.has_header and schema.has_header else _by_position(head, schema)
    features = [(at, column) for at, column in placed if column.kind in ("number", "category")]
    target = next(((at, column) for at, column in placed if column.kind == "target" and with_target), None)
    words = [label for label in schema.labels if isinstance(label, str)] or None
    numeric = [at for at, column in features if column.kind == "number"] + ([target[0]] if target and not words else [])
    if target:
        head.reading.target = head.title(target[0])
    as_text = set(range(len(head.names))).difference(numeric)
    for grid in [table.whole(as_text)] if whole else table.grids(as_text):
        values.use_decimal_points(grid, numeric)
        X = values.as_features(grid, features, schema.has_header)
        if target:
            yield Rows(X, *values.as_labels(grid, target[0], words, "or leave it empty", as_typed=target[1].as_typed))
        else:
            yield Rows.of(X, None)


def _by_name(head: Grid, schema: Schema) -> Placed:
    if head.names[: len(schema.columns)] == [column.name for column in schema.columns]:
        return list(enumerate(schema.columns))
    used = [column for column in schema.columns if column.kind != "ignored"]
    matches = list(zip(columns_named(head, [column.name for column in used]), used, strict=True))
    if lacking := [column.name for found, column in matches if not found and column.kind != "target"]:
        raise InputError(
            f"The training data has the column{'s' * (len(lacking) > 1)} {listed(lacking, 5)}, but this file has only "
            f"{listed(head.names)}. Give both files the same names."
        )
    taken: set[int] = set()
    for found, column in matches:
        if len(found) > 1 or taken.intersection(found):
            raise InputError(f"More than one column is named {column.name!r}. Give each its own name in both files.")
        taken.update(found)
    return [(found[0], column) for found, column in matches if found]


def _by_position(head: Grid, schema: Schema) -> Placed:
    """The file has all the training file's columns, or all but the target, or only the features."""
    columns = list(schema.columns) or _libsvm_columns(head, schema)
    without_target = [column for column in columns if column.kind != "target"]
    width = len(head.names)
    while True:
        for layout in (columns, without_target, schema.features):
            if len(layout) == width:
                return list(enumerate(layout))
        if width == 1 or not head.is_spare(width - 1):
            raise InputError(
                f"This file has {width} columns, but the training data has {len(columns)}. "
                "Give both files the same columns; the target may be left out."
            )
        width -= 1


def _libsvm_columns(head: Grid, schema: Schema) -> list[Column]:
    if len(head.names) < schema.n_features:
        raise InputError(
            f"This file has {len(head.names)} columns, but the training data has {schema.n_features:,} features. "
            "Give both files the same columns, or the same format."
        )
    return [Column("", "number")] * schema.n_features + [Column("", "target")] * (schema.target_kind != "none")
