"""Sparse rows, as LIBSVM's format has them: a label, then index:value pairs."""

import bisect
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from optml.core.arrays import Floats, Matrix
from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import limits
from optml.io.tables.dataset import Dataset
from optml.io.tables.schema import Schema
from optml.io.tables.summary import FileSummary
from optml.io.tables.targets import NO_TARGET, settle_target
from optml.io.tables.text import Text

_DENSE_FROM = 0.5  # the share of filled cells from which X is an ordinary array
_SAMPLE_LINES = 1000
_MORE_THAN_A_LABEL = re.compile(r"\s*+[^\s#:,;|]*+\s*+[^\s#]")
_LABEL = r"(\d++(,\d++)++|[^\s;:,]++)\s++(qid:\d++\s++)?"
_ROW_START = re.compile(rf"\s*+({_LABEL})?\d++:([^\s:;]++\s++\d++:|[^\s:;,]++\s*+(#|$))")
_NO_LABEL = re.compile(r"^[ \t]*+(\?[ \t]++)?(?=\d++:)", re.MULTILINE)
_NO_SERIAL = re.compile(r"(?<!\S)0:\?")  # as the test rows of a precomputed kernel may start


@dataclass
class SparseRows:
    """Blocks of points and labels. Column k of the points is the feature with index k, and NaN is no label."""

    blocks: Iterator[tuple[sparse.csr_array, Floats]]
    target: str = "the first number of each line"

    @classmethod
    def of(cls, X: Matrix, y: np.ndarray) -> "SparseRows":
        """From arrays, whose features are then numbered from 1."""
        if y.dtype.kind not in "biuf" or np.isinf(y).any() or not np.isfinite(X.data).all():
            raise InputError("A sparse matrix and its labels must hold only finite numbers.")
        points = sparse.hstack([sparse.csr_array((X.shape[0], 1)), X], format="csr")
        return cls(iter([(_resized(points, 0, points.shape[1]), y.astype(np.float64))]), "the array of labels")


def is_libsvm(text: Text) -> bool:
    """Whether most of the first lines that hold more than a label have index:value pairs."""
    rows = [line for line in text.start.split("\n", _SAMPLE_LINES)[:-1] if _MORE_THAN_A_LABEL.match(line)]
    n_with_pairs = sum(bool(_ROW_START.match(line)) for line in rows)
    return text.options.separator is None and 2 * n_with_pairs > len(rows)


def libsvm_rows(text: Text, summary: FileSummary) -> SparseRows:
    summary.format = "LIBSVM"
    return SparseRows(_parsed_blocks(text))


def read_training_rows(rows: SparseRows, summary: FileSummary, target_kind: str, precomputed: bool) -> Dataset:
    """The rows that have a label."""
    blocks, labels = zip(*rows.blocks, strict=True)
    width = max(block.shape[1] for block in blocks)
    X, y = sparse.vstack([_resized(block, 0, width) for block in blocks], format="csr"), np.concatenate(labels)
    serials = X[:, :1].toarray().ravel()
    has_serials = width == len(y) + 1 and np.array_equal(np.sort(serials), np.arange(1, width))
    has_serials = has_serials and (precomputed or len(y) > 2)  # two rows may well have 1 and 2 by chance
    if has_serials and not precomputed:
        raise InputError("Each line starts with 0:serial, as a precomputed kernel's do. Pass --kernel precomputed.")
    if has_serials:
        X, y = X[serials.argsort()], y[serials.argsort()]
    first_index = 0 if (X.indices == 0).any() and not has_serials else 1
    X = _resized(X, first_index, width - first_index)
    if not X.shape[1]:
        raise InputError("No line has a feature. Write index:value pairs, as in '-1 1:0.5 3:2'.")
    positions, target = np.arange(len(y)), NO_TARGET
    if target_kind != "none":
        positions = np.flatnonzero(~np.isnan(y))
        if not len(positions):
            raise InputError("No line has a label. Start each with a number, as in '-1 1:0.5 3:2'.")
        summary.n_skipped, summary.target = len(y) - len(positions), rows.target
        X, target = X[positions], settle_target(y[positions], target_kind, rows.target)
    is_sparse = X.nnz < _DENSE_FROM * X.shape[0] * X.shape[1] and not precomputed
    summary.format += ", sparse" if is_sparse else ", dense"
    schema = Schema(X.shape[1], target.kind, target.classes, sparse=is_sparse, first_index=first_index)
    return Dataset(X, target.y, np.full(len(positions), target.y is not None), schema, summary, positions)


def read_matching_rows(
    rows: SparseRows, summary: FileSummary, schema: Schema, with_target: bool, whole: bool
) -> Iterator[Dataset]:
    """The rows, `whole` or a block at a time. X has the training data's columns, whichever this file mentions."""
    if any(column.kind == "category" for column in schema.columns):
        raise InputError("The training data has columns of categories, which sparse rows cannot hold. Give a table.")
    summary.target = rows.target if with_target else None
    blocks: Iterable[tuple[sparse.csr_array, Floats]] = ((_matched(X, schema, summary), y) for X, y in rows.blocks)
    if whole:
        points, labels = zip(*blocks, strict=True)
        blocks = [(sparse.vstack(points, format="csr"), np.concatenate(labels))]
    start = 0
    for X, y in blocks:
        positions = start + np.arange(len(y))
        start += len(y)
        yield Dataset(X, y if with_target else None, ~np.isnan(y) & with_target, schema, summary, positions)


def _matched(X: sparse.csr_array, schema: Schema, summary: FileSummary) -> sparse.csr_array:
    last = schema.first_index + schema.n_features - 1
    if (X.indices < schema.first_index).any() and not schema.precomputed:
        raise InputError("This file numbers its features from 0, but the training data from 1. Renumber one.")
    if (X.indices > last).any():
        if schema.columns or schema.precomputed:  # only sparse training data can have had zeros there
            raise InputError(f"This file has feature {X.indices.max()}, but the training data ends at {last}.")
        summary.note(f"Left out the features past {last}, which the training data lacks.")
    return _resized(X, schema.first_index, schema.n_features)


def _resized(X: sparse.csr_array, first_index: int, width: int) -> sparse.csr_array:
    X = X[:, first_index:]
    X.resize((X.shape[0], width))
    # 32-bit indices, because scikit-learn's own estimators refuse its loader's 64-bit ones
    return sparse.csr_array((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), shape=X.shape)


def _parsed_blocks(text: Text) -> Iterator[tuple[sparse.csr_array, Floats]]:
    first_line = 1
    for block in text.blocks():
        parsed = _parse(block)
        if parsed is None:
            raise _bad_line(block.split("\n"), first_line)
        yield parsed
        first_line += block.count("\n")


def _parse(text: str) -> tuple[sparse.csr_array, Floats] | None:
    from sklearn.datasets import load_svmlight_file

    text = _NO_LABEL.sub("nan ", _NO_SERIAL.sub("0:0", text) if "?" in text else text)
    try:
        X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError, IndexError):
        return None
    is_sound = np.isfinite(X.data).all() and not np.isinf(y).any() and X.shape[1] <= limits.MAX_FEATURES + 1
    return (sparse.csr_array(X), y) if is_sound else None


def _bad_line(lines: list[str], first_line: int) -> InputError:
    """The loader does not say where it failed, so look for the shortest start of the block that fails."""
    at = bisect.bisect(range(len(lines)), False, key=lambda last: _parse("\n".join(lines[: last + 1])) is None)
    start = f"Line {first_line + at} ({lines[at][:60]!r})"
    if any(float(index) > limits.MAX_FEATURES for index in re.findall(r"(?<!\S)([0-9]++):", lines[at])):
        return SizeLimitError(f"{start} has an index past the limit of {limits.MAX_FEATURES:,}. Renumber the features.")
    return InputError(
        f"{start} is not in the LIBSVM format that optml reads: one numeric label, then index:value pairs with rising "
        "indices and finite values, such as '-1 1:0.5 3:2'. Correct or remove the line."
    )
