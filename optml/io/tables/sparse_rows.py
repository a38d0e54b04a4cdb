"""Sparse rows, as LIBSVM's format has them: a label, then index:value pairs."""

import bisect
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import sparse

from optml.core.arrays import Floats
from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import limits
from optml.io.tables.dataset import Dataset, Reading
from optml.io.tables.delimited import Text
from optml.io.tables.schema import Label, Schema
from optml.io.tables.training_table import settle_target

_DENSE_FROM = 0.5  # the share of filled cells from which X is an ordinary array
_MORE_THAN_A_LABEL = re.compile(r"\s*+[^\s#:,;|]*+\s*+[^\s#]")
_ROW_START = re.compile(r"\s*+((\d[\d,]*|[^\s;:,]+)\s+(qid:\d+\s+)?)?\d++:([^\s:;]++\s++\d++:|[^\s:;,]++\s*+(#|$))")
_NO_LABEL = re.compile(r"^[ \t]*+(\?[ \t]++)?(?=\d++:)", re.MULTILINE)

Block = tuple[sparse.csr_array, Floats]  # column k is the feature with index k, and NaN is no label


@dataclass
class SparseRows:
    blocks: Iterable[Block]
    reading: Reading
    target: str = "the first number of each line"

    def joined(self) -> Block:
        blocks, labels = zip(*self.blocks, strict=True)
        width = max(block.shape[1] for block in blocks)
        return sparse.vstack([_columns(block, 0, width) for block in blocks], format="csr"), np.concatenate(labels)


def open_libsvm(text: Text) -> SparseRows | None:
    """None, unless most of the first lines that hold more than a label have index:value pairs."""

    def blocks(first_line: int = 1) -> Iterator[Block]:
        while lines := list(islice(text.lines, 8 * len(text.start))):  # about a megabyte
            if not (block := _parsed(lines)):
                raise _bad_line(lines, first_line)
            yield block
            first_line += len(lines)

    rows = list(filter(_MORE_THAN_A_LABEL.match, text.start[:1000]))
    if text.reading.separator or 2 * sum(bool(_ROW_START.match(row)) for row in rows) <= len(rows):
        return None
    text.reading.format = "LIBSVM"
    return SparseRows(blocks(), text.reading)


def read_training_rows(rows: SparseRows, kind: str, precomputed: bool) -> Dataset:
    """The rows that have a label."""
    (X, y), reading = rows.joined(), rows.reading
    serials = X[:, :1].toarray().ravel()
    has_serials = np.array_equal(np.sort(serials), np.arange(1, X.shape[1])) and (precomputed or len(y) > 2)
    if has_serials and not precomputed:
        raise InputError("Each line starts with 0:serial, as a precomputed kernel's do. Pass --kernel precomputed.")
    first_index = 0 if (X.indices == 0).any() and not has_serials else 1
    order = serials.argsort() if has_serials else np.arange(len(y))
    used = order if kind == "none" else order[~np.isnan(y[order])]
    X, labels, classes = _columns(X[used], first_index, X.shape[1] - first_index), None, tuple[Label, ...]()
    if 0 in X.shape:
        raise InputError("No line has a label and a feature. Write lines such as '-1 1:0.5 3:2'.")
    if kind != "none":
        reading.n_skipped, reading.target = len(y) - len(used), rows.target
        labels, kind, classes = settle_target(y[used], kind, rows.target)
    is_sparse = X.nnz < _DENSE_FROM * X.shape[0] * X.shape[1] and not precomputed
    reading.format += ", sparse" if is_sparse else ", dense"
    schema = Schema(X.shape[1], kind, classes, sparse=is_sparse, first_index=first_index)
    return Dataset(X, labels, np.full(len(used), kind != "none"), schema, reading, used)


def read_matching_rows(rows: SparseRows, schema: Schema, with_target: bool, whole: bool) -> Iterator[Dataset]:
    """The rows, `whole` or a block at a time. X has the training data's columns, whichever this file mentions."""
    if any(column.kind == "category" for column in schema.columns):
        raise InputError("The training data has columns of categories, which sparse rows cannot hold. Give a table.")
    reading, start, last = rows.reading, 0, schema.first_index + schema.n_features - 1
    reading.target = rows.target if with_target else None
    for X, y in [rows.joined()] if whole else rows.blocks:
        if (X.indices < schema.first_index).any() and not schema.precomputed:
            raise InputError("This file numbers its features from 0, but the training data from 1. Renumber one.")
        if (X.indices > last).any():
            if schema.columns or schema.precomputed:  # only sparse training data can have had zeros there
                raise InputError(f"This file has feature {X.indices.max()}, but the training data ends at {last}.")
            reading.note(f"Left out the features past {last}, which the training data lacks.")
        X, positions = _columns(X, schema.first_index, schema.n_features), start + np.arange(len(y))
        yield Dataset(X, y if with_target else None, ~np.isnan(y) & with_target, schema, reading, positions)
        start += len(y)


def _columns(X: sparse.csr_array, first: int, width: int) -> sparse.csr_array:
    X = X[:, first:]
    X.resize((X.shape[0], width))
    # 32-bit indices, because scikit-learn's own estimators refuse its loader's 64-bit ones
    return sparse.csr_array((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), shape=X.shape)


def _parsed(lines: list[str]) -> Block | None:
    from sklearn.datasets import load_svmlight_file

    text = _NO_LABEL.sub("nan ", "\n".join(lines).replace(" 0:? ", " 0:0 "))  # so start a kernel's test rows
    try:
        X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError, IndexError):
        return None
    is_sound = np.isfinite(X.data).all() and not np.isinf(y).any() and X.shape[1] <= limits.MAX_FEATURES + 1
    return (sparse.csr_array(X), y) if is_sound else None


def _bad_line(lines: list[str], first_line: int) -> InputError:
    """The loader does not say where it failed, so look for the shortest start of the block that fails."""
    at = bisect.bisect(range(len(lines)), False, key=lambda last: _parsed(lines[: last + 1]) is None)
    start = f"Line {first_line + at} ({lines[at][:60]!r})"
    if any(float(index) > limits.MAX_FEATURES for index in re.findall(r"(?<!\S)([0-9]++):", lines[at])):
        return SizeLimitError(f"{start} has an index past the limit of {limits.MAX_FEATURES:,}. Renumber the features.")
    return InputError(
        f"{start} is not in the LIBSVM format that optml reads: one numeric label, then index:value pairs with rising "
        "indices and finite values, such as '-1 1:0.5 3:2'. Correct or remove the line."
    )
