"""A file to test on or to predict: its columns and labels mean what they meant in the training file."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from optml.core.errors import InputError
from optml.io.tables.cell_text import BLANKS, listed, plain_word
from optml.io.tables.dataset import Dataset, Reading, counted
from optml.io.tables.delimited import HEAD_ROWS
from optml.io.tables.schema import Column, Schema
from optml.io.tables.sparse_rows import SparseRows, read_matching_rows
from optml.io.tables.table import Choice, Table, TableFile, respelled, written
from optml.io.tables.training_table import ID_NAMES, are_whole

_ENOUGH_ROWS = 5  # for a median or a pattern to mean something
# How far a column's median may lie outside the training values, in units of their range. A few rows may be outliers.
_LEEWAY, _LEEWAY_OF_FEW_ROWS = 1, 10
_FIX = "Give both files a header with the same names, or pass --by-position if the columns are in the training order."


def read_test_file(file: TableFile | SparseRows, schema: Schema, kind: str, by_position: bool) -> Dataset:
    """The rows that have a label, or all rows if none has."""
    [data] = read_parts(file, schema, kind, by_position, [], whole=True)
    if not data.labelled.any():
        file.reading.target = None
        return counted(replace(data, y=None))
    file.reading.n_skipped = int((~data.labelled).sum())
    data = counted(data, data.labelled)
    check_classes(schema, file.reading, strict=True)
    return data


def read_parts(
    file: TableFile | SparseRows, schema: Schema, kind: str, by_position: bool, keep: Sequence[Choice], whole: bool
) -> Iterator[Dataset]:
    """The rows, `whole` or a block at a time. `by_position` takes the columns in order, and asks no questions."""
    with_target = "none" not in (kind, schema.target_kind)
    if isinstance(file, SparseRows):
        if keep:
            raise InputError("Sparse rows have no columns to copy. Leave out --keep.")
        yield from map(_in_training_codes, read_matching_rows(file, schema, with_target, whole))
        return
    has_names = file.has_header and schema.has_header and not by_position
    placed = _by_name(file, schema) if has_names else _by_position(file, schema, trusted=by_position)
    features = {at: column for at, column in placed.items() if column.is_feature}
    target = next((at for at, column in placed.items() if column.kind == "target" and with_target), None)
    words = [label for label in schema.labels if isinstance(label, str)] or None
    kept = [file.find(column, "--keep") for column in keep]
    as_text = {at for at, column in placed.items() if column.kind == "category" or (at == target and words)}.union(kept)
    for frame, is_last in _marking_the_last(iter([file.whole(as_text)]) if whole else file.frames(as_text)):
        table = Table(file, frame, as_text)
        if is_last:
            table.drop_totals()
        X = table.as_features(features, schema.has_header)
        y, labelled = None, np.zeros(len(X), dtype=bool)
        if target is not None:
            y, labelled = table.as_labels(target, words, placed[target].as_typed)
        cells = {file.names[at]: np.asarray(respelled(frame[at].loc[table.places], written)) for at in kept}
        yield _in_training_codes(Dataset(X, y, labelled, schema, file.reading, table.places - file.first_place, cells))


def _marking_the_last(frames: Iterator[pd.DataFrame]) -> Iterator[tuple[pd.DataFrame, bool]]:
    frame = next(frames, None)
    while frame is not None:
        following = next(frames, None)
        yield frame, following is None
        frame = following


def _by_name(file: TableFile, schema: Schema) -> dict[int, Column]:
    """The training columns, by their indices in this file."""
    if file.names == [column.name for column in schema.columns]:
        return dict(enumerate(schema.columns))
    alike, placed = defaultdict(list), dict[int, Column]()
    for at, name in enumerate(file.names):
        alike[plain_word(name)].append(at)
    for column in (column for column in schema.columns if column.kind != "ignored"):
        found = alike[plain_word(column.name)]
        found = [at for at in found if file.names[at] == column.name] or found
        if not found and column.is_feature:
            raise InputError(f"The training data has the column {column.name!r}, not in {listed(file.names)}. {_FIX}")
        if len(found) > 1 or placed.keys() & found:
            raise InputError(f"More than one column is named {column.name!r}. Give each its own name in both files.")
        placed.update(dict.fromkeys(found, column))
    return placed


def _by_position(file: TableFile, schema: Schema, trusted: bool) -> dict[int, Column]:
    """The file may lack the target, the unused columns or both. Its width often leaves that open, so values decide."""
    head, width, columns = Table(file, next(file.frames(())).iloc[:HEAD_ROWS]), len(file.names), list(schema.columns)
    if not columns:  # those of sparse rows, of which a file far too narrow needs no list
        columns = [Column(str(at + 1), "number") for at in range(min(schema.n_features, width + 1))]
        columns += [Column("target", "target")] * (schema.target_kind != "none")
    lacking = [(), ("target",), ("ignored",), ("target", "ignored")]
    layouts = [[column for column in columns if column.kind not in kinds] for kinds in lacking]
    while width not in map(len, layouts) and width > 1 and head.is_spare(width - 1):
        width -= 1
    if not (layouts := [layout for layout in layouts if len(layout) == width]):
        raise InputError(f"This file has {width} columns, but the training data has {schema.n_features:,} features.")
    used = [column for column in columns if column.kind != "ignored"]
    doubts = [None] if trusted else [_doubt(head, layout, used, schema) for layout in layouts]
    possible = [layout for layout, doubt in zip(layouts, doubts, strict=False) if doubt is None]
    if len({tuple(column.is_feature for column in layout) for layout in possible}) != 1:
        cause = "the file may lack either the target or what was left out" if possible else doubts[0]
        raise InputError(f"The columns cannot be matched by position: {cause}. {_FIX}")
    return dict(enumerate(possible[0]))


def _doubt(head: Table, layout: list[Column], used: list[Column], schema: Schema) -> str | None:
    """What speaks against the file's having these columns, if anything does."""
    file, n_rows = head.file, len(head.places)
    if layout[0].is_feature and not schema.has_header and plain_word(file.names[0]) in {"", *ID_NAMES}:
        return f"{file.title(0)} is named like an identifier, but the training data has a feature there"
    end = None if schema.target in layout else 0 if used[0].kind == "target" else len(layout) - 1
    for at, column in enumerate(layout):
        numbers = head.numbers[:, at]
        if n_rows >= _ENOUGH_ROWS and column.kind == "number" and not are_whole(np.array(column.span)):
            if at == 0 and numbers[0] in (0, 1) and (numbers == numbers[0] + np.arange(n_rows)).all():
                return f"{file.title(at)} counts the rows, unlike the training column {column.name!r}"
            if at == end and len(set(numbers)) > 1 and set(numbers) <= set(schema.labels):
                return f"{file.title(at)} holds only labels, so a feature seems to be lacking"
        is_placeholder = column.kind == "target" and len(set(numbers)) == 1 and are_whole(numbers)
        if column.kind == "ignored" or is_placeholder or _is_like(head, at, column, schema):
            continue
        if other := next((other for other in used if _is_like(head, at, other, schema)), None):
            return f"{file.title(at)} looks like the training column {other.name!r}, not like {column.name!r}"
        if column.kind == "category" and n_rows >= _ENOUGH_ROWS:
            return f"most values in {file.title(at)} are no categories of the training column {column.name!r}"
    return None


def _is_like(head: Table, at: int, column: Column, schema: Schema) -> bool:
    """Whether most of the values in the file's column `at` could have stood in this training column."""
    known = schema.labels if column.kind == "target" else column.categories
    numbers = head.numbers[~np.isnan(head.numbers[:, at]), at]
    if not len(numbers) or (column.kind == "category" and not known):
        return True
    if known:
        words = BLANKS | {plain_word(str(word)) for word in ((-1, 0, 1) if known in ((-1, 1), (0, 1)) else known)}
        cells = head.words[at] if at in head.words else map(written, numbers)
        return bool(np.mean([plain_word(cell) in words for cell in cells]) >= 0.5)
    low, high = column.span or (-np.inf, np.inf)
    leeway = (high - low) * (_LEEWAY if len(numbers) >= _ENOUGH_ROWS else _LEEWAY_OF_FEW_ROWS)
    return bool(low - leeway < np.sort(numbers)[(len(numbers) - 1) // 2] < high + leeway)  # a word is infinite


def _in_training_codes(data: Dataset) -> Dataset:
    """Give numeric labels the training labels' type. The usual codes 0/1 and -1/+1 stand for each other."""
    known = data.schema.labels
    if not (known and isinstance(data.y, np.ndarray)):
        return data
    y = np.where(data.labelled, data.y, 0)
    if isinstance(known[0], str):  # sparse rows, after a table whose labels were taken as typed
        return replace(data, y=respelled(y, written))
    ours, theirs = known[0], -1 - known[0]
    if known in ((-1, 1), (0, 1)) and theirs in data.y and ours not in data.y:
        y[y == theirs] = ours
        data.reading.note(f"Read the label {theirs} as {ours}, as in the training data.")
    return replace(data, y=y.astype(np.int64) if are_whole(y) else y)


def check_classes(schema: Schema, reading: Reading, *, strict: bool) -> None:
    """Report labels that the training data lacks. If `strict`, refuse them where they must be a slip."""
    if unseen := sorted(reading.classes.keys() - set(schema.labels)):
        message = f"The labels {listed(unseen)} are not among the training data's, {listed(schema.labels)}."
        if strict and (len(schema.labels) == 2 or len(unseen) == len(reading.classes)):
            raise InputError(f"{message} Write the labels alike in both files.")
        warnings.warn(f"{message} Their rows count as errors.", stacklevel=2)
