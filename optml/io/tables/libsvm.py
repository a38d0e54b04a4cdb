"""Files in LIBSVM's format: a label, then index:value pairs."""

import io
import re
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import limits
from optml.io.tables.labels import settle_target
from optml.io.tables.reading import Rows
from optml.io.tables.schema import Label, Schema
from optml.io.tables.text import Block, Source

_DENSE_FROM = 0.5  # the share of filled cells from which X is an ordinary array
_SAMPLE_LINES = 1000
_MORE_THAN_A_LABEL = re.compile(r"\s*+[^\s#:,;|]*+\s*+[^\s#]")
_ROW_START = re.compile(r"\s*+([^\s;:,]++\s++(qid:\d++\s++)?)?\d++:([^\s:;]++\s++\d++:|[^\s:;,]++\s*+(#|$))")
_NO_LABEL = re.compile(r"^[ \t]*+(\?[ \t]++)?(?=\d++:)", re.MULTILINE)
_TARGET = "the first number of each line"


def is_libsvm(source: Source) -> bool:
    """Whether most of the first lines that hold more than a label have index:value pairs."""
    lines = source.peek(_SAMPLE_LINES) if source.separator is None else []
    rows = [line for _, line in lines if _MORE_THAN_A_LABEL.match(line)]
    return 2 * sum(bool(_ROW_START.match(line)) for line in rows) > len(rows)


def read_training_libsvm(source: Source, target_kind: str) -> tuple[Rows, Schema]:
    """The rows that have a label, and the schema."""
    parts = [_read_block(block) for block in source.blocks]
    width = max(part.X.shape[1] for part in parts)
    first_index = 0 if any((part.X.indices == 0).any() for part in parts) else 1
    rows = Rows.joined([part._replace(X=_reshaped(part.X, first_index, width - first_index)) for part in parts])
    y, kind, classes = None, "none", tuple[Label, ...]()
    if target_kind != "none":
        if not rows.labelled.any():
            raise InputError("No line has a label. Start each with a number, as in '-1 1:0.5 3:2'.")
        source.reading.n_skipped = int((~rows.labelled).sum())
        rows = rows.select(rows.labelled) if source.reading.n_skipped else rows
        y, kind, classes = settle_target(np.asarray(rows.y), target_kind, _TARGET)
        source.reading.target = _TARGET
    n_rows, width = rows.X.shape
    if not width:
        raise InputError("No line has a feature. Write index:value pairs, as in '-1 1:0.5 3:2'.")
    is_sparse = rows.X.nnz < _DENSE_FROM * n_rows * width
    source.reading.format = f"LIBSVM, {'sparse' if is_sparse else 'dense'}"
    schema = Schema(width, kind, classes, sparse=is_sparse, first_index=first_index)
    return Rows.of(rows.X if is_sparse else rows.X.toarray(), y), schema


def read_matching_libsvm(source: Source, schema: Schema, with_target: bool) -> Iterator[Rows]:
    """The rows, a block at a time. X has the training data's columns, whichever of them this file mentions."""
    reading = source.reading
    reading.format, reading.target = "LIBSVM", _TARGET if with_target else None
    if any(column.kind == "category" for column in schema.columns):
        raise InputError("The training data has columns of categories, which a LIBSVM file cannot hold. Give a table.")
    last = schema.first_index + schema.n_features - 1
    for rows in map(_read_block, source.blocks):
        if (rows.X.indices < schema.first_index).any():
            raise InputError("This file numbers its features from 0, but the training data from 1. Renumber one.")
        if (rows.X.indices > last).any():
            reading.note(f"Left out the features past {last}, which the training data lacks.")
        X = _reshaped(rows.X, schema.first_index, schema.n_features)
        yield rows._replace(X=X) if with_target else Rows.of(X, None)


def _reshaped(X: sparse.csr_array, first_index: int, width: int) -> sparse.csr_array:
    X = X[:, first_index:]
    X.resize((X.shape[0], width))
    return X


def _read_block(block: Block) -> Rows:
    rows = _parse(block.text)
    if rows is not None:
        return rows
    lines = block.lines()
    at = _first_bad_line(lines)
    start = f"Line {block.start + at} ({lines[at][:60]!r})"
    if any(float(index) > limits.MAX_FEATURES for index in re.findall(r"(?<!\S)([0-9]++):", lines[at])):
        raise SizeLimitError(f"{start} has an index past the limit of {limits.MAX_FEATURES:,}. Renumber the features.")
    raise InputError(
        f"{start} is not in LIBSVM's format: a numeric label, then index:value pairs with rising indices and finite "
        "values, such as '-1 1:0.5 3:2'. Correct or remove the line."
    )


def _parse(text: str) -> Rows | None:
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(io.BytesIO(_NO_LABEL.sub("nan ", text).encode()), zero_based=True)
    except (ValueError, OverflowError, IndexError):
        return None
    if not np.isfinite(X.data).all() or np.isinf(y).any() or X.shape[1] > limits.MAX_FEATURES + 1:
        return None
    # 32-bit indices, because scikit-learn's own estimators refuse the loader's 64-bit ones
    X = sparse.csr_array((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), shape=X.shape)
    return Rows(X, y, ~np.isnan(y))


def _first_bad_line(lines: list[str]) -> int:
    """The loader does not say where it failed, so halve the block until one line is left."""
    start, stop = 0, len(lines)
    while stop - start > 1:
        middle = (start + stop) // 2
        start, stop = (start, middle) if _parse("\n".join(lines[start:middle])) is None else (middle, stop)
    return start
