"""A table that is read for testing or predicting: its columns mean what they meant in the training file."""

from collections.abc import Iterator, Sequence

import numpy as np

from optml.core.errors import InputError
from optml.io.tables import conversions
from optml.io.tables.cell_text import listed
from optml.io.tables.dataset import Dataset
from optml.io.tables.delimited import Delimited
from optml.io.tables.grid import Grid
from optml.io.tables.positions import Placed, by_position
from optml.io.tables.roles import Choice, columns_named, find_column
from optml.io.tables.schema import Schema
from optml.io.tables.totals import without_totals
from optml.io.tables.typed_tables import TypedTable


def read_matching_table(
    table: Delimited | TypedTable,
    schema: Schema,
    with_target: bool,
    whole: bool,
    in_order: bool,
    keep: Sequence[Choice],
) -> Iterator[Dataset]:
    """The rows, `whole` or a chunk at a time. `in_order` matches the columns by position, and asks no questions."""
    head = table.head
    by_name = head.has_header and schema.has_header and not in_order
    placed = _by_name(head, schema) if by_name else by_position(head, schema, trusted=in_order)
    features = [(at, column) for at, column in placed if column.is_feature]
    targets = [(at, column) for at, column in placed if column.kind == "target" and with_target]
    words = [label for label in schema.labels if isinstance(label, str)] or None
    numeric = [at for at, column in features + targets * (not words) if column.kind != "category"]
    kept = [find_column(head, column, "--keep") for column in keep]
    for grid in table.grids(set(range(len(head.names))).difference(numeric), whole, kept):
        grid = without_totals(grid) if whole else grid
        X = conversions.as_features(grid, features, schema.has_header)
        y, labelled = None, np.zeros(len(X), dtype=bool)
        for at, column in targets:
            grid.summary.target = grid.title(at)
            y, labelled = conversions.as_labels(grid, at, words, "or leave it empty", as_typed=column.as_typed)
        cells = {grid.names[at]: grid.as_typed[at] for at in kept}
        yield Dataset(X, y, labelled, schema, grid.summary, grid.positions, cells)


def _by_name(head: Grid, schema: Schema) -> Placed:
    names = [column.name for column in schema.columns]
    if head.names[: len(names)] == names and set(head.names[len(names) :]).isdisjoint(filter(None, names)):
        return list(enumerate(schema.columns))
    used = [column for column in schema.columns if column.kind != "ignored"]
    matches = list(zip(columns_named(head, [column.name for column in used]), used, strict=True))
    if lacking := [column.name for found, column in matches if not found and column.is_feature]:
        raise InputError(
            f"The training data has the column{'s' * (len(lacking) > 1)} {listed(lacking, 5)}, but this file has only "
            f"{listed(head.names)}. Give both files the same names, or pass --by-position if only the names differ."
        )
    taken: set[int] = set()
    for found, column in matches:
        if len(found) > 1 or taken.intersection(found):
            raise InputError(f"More than one column is named {column.name!r}. Give each its own name in both files.")
        taken.update(found)
    return [(found[0], column) for found, column in matches if found]
