"""Matching columns that have no names. Their number often leaves it open, so their values must bear it out."""

import numpy as np

from optml.core.arrays import Floats
from optml.core.errors import InputError
from optml.io.tables.cell_text import is_blank, plain_word, to_number
from optml.io.tables.grid import Grid, each
from optml.io.tables.roles import ID_NAMES
from optml.io.tables.schema import Column, Schema
from optml.io.tables.targets import are_whole

Placed = list[tuple[int, Column]]  # training columns, each with its index in this file

_ENOUGH_ROWS = 5  # for a median or a pattern to mean something
# How far a column's median may lie outside the training values, in units of their range. A few rows may be outliers.
_LEEWAY, _LEEWAY_OF_FEW_ROWS = 1, 10
_ID_NAMES = ID_NAMES | {""}  # pandas writes its index without a name
_FIX = "Give both files a header with the same names, or pass --by-position if the columns are in the training order."


def by_position(head: Grid, schema: Schema, trusted: bool) -> Placed:
    """The file has all the training file's columns, or lacks the target, the unused ones or both."""
    layouts = _layouts(head, schema)
    if trusted or not len(head.lines):
        return list(enumerate(layouts[0]))
    doubts = [_doubt(head, layout, schema) for layout in layouts]
    possible = [layout for layout, doubt in zip(layouts, doubts, strict=True) if doubt is None]
    if not possible:
        raise InputError(f"The columns cannot be matched by position: {doubts[0]}. {_FIX}")
    if len({tuple(column.is_feature for column in layout) for layout in possible}) > 1:
        raise InputError(
            f"This file has {len(layouts[0])} of the training data's {len(schema.columns)} columns, and may lack "
            "either the target or what was left out. Give both files a header with the same names, or pass "
            "--by-position if it lacks the target."
        )
    return list(enumerate(possible[0]))


def _layouts(head: Grid, schema: Schema) -> list[list[Column]]:
    """The lists of training columns that are as long as the file is wide."""
    columns = list(schema.columns)
    if not columns:  # those of sparse rows, of which a file far too narrow needs no list
        features = [Column(str(at + 1), "number") for at in range(min(schema.n_features, len(head.names) + 1))]
        columns = features + [Column("target", "target")] * (schema.target_kind != "none")
    lacking = [(), ("target",), ("ignored",), ("target", "ignored")]
    layouts = [[column for column in columns if column.kind not in kinds] for kinds in lacking]
    width = len(head.names)
    while not (found := [layout for layout in layouts if len(layout) == width]):
        if width == 1 or not head.is_spare(width - 1):
            raise InputError(
                f"This file has {width} columns, but the training data has {schema.n_features:,} features"
                f"{f' in {len(columns)} columns' if schema.columns else ''}. "
                "Give both files the same columns; the target may be left out."
            )
        width -= 1
    return found


def _doubt(head: Grid, layout: list[Column], schema: Schema) -> str | None:
    """What speaks against the file's having these columns, if anything does."""
    used = [column for column in schema.columns or layout if column.kind != "ignored"]
    for at, column in enumerate(layout):
        if column.kind == "ignored" or _is_like(head, at, column, schema):
            continue
        is_placeholder = column.kind == "target" and len(set(head.columns[at])) == 1
        if is_placeholder and (len(head.lines) > 1 or are_whole(_numbers(head, at))):
            continue
        if other := next((other for other in used if _is_like(head, at, other, schema)), None):
            return f"{head.title(at)} looks like the training column {other.name!r}, not like {column.name!r}"
        if column.kind == "category" and len(head.lines) >= _ENOUGH_ROWS:
            return f"most values in {head.title(at)} are no categories of the training column {column.name!r}"
    if head.has_header and not schema.has_header and layout[0].is_feature and plain_word(head.names[0]) in _ID_NAMES:
        return f"{head.title(0)} is named like an identifier, but the training data has a feature there"
    if len(head.lines) < _ENOUGH_ROWS:
        return None
    first = _numbers(head, 0)
    counts_rows = len(first) >= _ENOUGH_ROWS and first[0] in (0, 1) and (np.diff(first) == 1).all()
    if counts_rows and layout[0].kind == "number" and _has_fractions(layout[0]):
        return f"{head.title(0)} counts the rows, unlike the training column {layout[0].name!r}"
    if schema.labels and all(column.kind != "target" for column in layout):
        at = 0 if used[0].kind == "target" else len(layout) - 1
        found = set(_numbers(head, at).tolist())
        if len(found) > 1 and found <= set(schema.labels) and _has_fractions(layout[at]):
            return f"{head.title(at)} holds only labels, so a feature seems to be lacking"
    return None


def _is_like(head: Grid, at: int, column: Column, schema: Schema) -> bool:
    """Whether most of the values in the file's column `at` could have stood in this training column."""
    known = schema.labels if column.kind == "target" else column.categories
    if head.is_empty(at) or (column.kind == "category" and not known):
        return True
    if known and isinstance(known[0], str):
        words = {plain_word(str(word)) for word in known}
        cells = [str(cell).removesuffix(".0") for cell in head.columns[at]]
        return 2 * sum(plain_word(cell) in words or is_blank(cell) for cell in cells) >= len(cells)
    numbers = _numbers(head, at)
    if not len(numbers):
        return True
    if known:
        codes = (-1, 0, 1) if known in ((-1, 1), (0, 1)) else known
        return bool(np.isin(numbers, codes).mean() >= 0.5)
    if np.isinf(numbers).mean() > 0.5:  # words
        return False
    if not column.span:
        return True
    low, high = column.span
    leeway = (high - low) * (_LEEWAY if len(numbers) >= _ENOUGH_ROWS else _LEEWAY_OF_FEW_ROWS)
    return bool(low - leeway <= np.median(numbers[np.isfinite(numbers)]) <= high + leeway)


def _numbers(head: Grid, at: int) -> Floats:
    """The values that the column has, with infinity for a word."""
    numbers = head.columns[at]
    if head.is_text(at):
        numbers = each(numbers, lambda cell: to_number(cell, head.decimal or ".", head.grouped))
    return numbers[~np.isnan(numbers)]


def _has_fractions(column: Column) -> bool:
    return not are_whole(np.array(column.span))
