"""Columns that alone give the target away, as a row counter does in a file that is sorted by its labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from optml.core.arrays import Ints
from optml.core.display import Report, Table
from optml.io.tables.dataset import Dataset

_CHANCE = 0.01  # a pattern is named if unrelated columns would show it in fewer data sets than this share
_MAX_CODES = 100  # a column with more values is a measurement: it determines the target merely by not repeating
_SAMPLE_ROWS = 500  # nearly every column already fails on so few rows, which spares sorting all of it
_COLUMNS_LISTED = 5


@dataclass(frozen=True, repr=False)
class Leaks(Report):
    columns: list[str]

    def tables(self) -> list[Table]:
        if not self.columns:
            return []
        listed = ", ".join(self.columns[:_COLUMNS_LISTED])
        if len(self.columns) > _COLUMNS_LISTED:
            listed += f" and {len(self.columns) - _COLUMNS_LISTED:,} more"
        subject = f"the column {listed}" if len(self.columns) == 1 else f"each of the columns {listed}"
        advice = "If it counts the rows or was derived from the target, the scores mean nothing. Pass it to --ignore."
        return [Table(f"Caution: {subject} alone predicts the training target perfectly.", [], [], [advice])]


def find_leaks(data: Dataset) -> Leaks:
    """The columns whose order, or whose few values, tell every row's target, beyond what chance would explain."""
    if data.y is None:
        return Leaks([])
    _, targets, sizes = np.unique(data.y, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return Leaks([])
    n_rows, width = data.X.shape
    are_classes = data.schema.target_kind == "classes"
    most_codes = min(_MAX_CODES, max(len(sizes), math.isqrt(n_rows)), n_rows // 2)
    log_limit = math.log(_CHANCE / width)
    # Of all ways to arrange the targets, k! keep each of k classes together, and 2 keep a quantity in order.
    log_orderly = gammaln(len(sizes) + 1) if are_classes else math.log(2)
    order_is_rare = log_orderly + gammaln(sizes + 1).sum() - gammaln(n_rows + 1) < log_limit
    log_agreement = math.log(sizes.max() / n_rows)  # at most the chance that a repeated value repeats its target

    def gives_away(column: np.ndarray, targets: Ints, is_ordered: bool) -> bool:
        order = np.argsort(column, kind="stable")
        repeats = column[order][1:] == column[order][:-1]
        steps = np.diff(targets[order])
        if steps[repeats].any():
            return False
        n_codes = len(column) - np.count_nonzero(repeats)
        if n_codes <= most_codes and (n_rows - n_codes) * log_agreement < log_limit:
            return True
        if not (is_ordered and order_is_rare):
            return False
        if are_classes:
            return np.count_nonzero(steps) == len(np.unique(targets)) - 1
        return bool((steps >= 0).all() or (steps <= 0).all())

    sample = slice(None, None, 1 + n_rows // _SAMPLE_ROWS)
    names = [
        name
        for name, column, is_ordered in _columns(data, n_rows - sizes.max())
        if gives_away(column[sample], targets[sample], is_ordered) and gives_away(column, targets, is_ordered)
    ]
    return Leaks(names)


def _columns(data: Dataset, fewest_nonzeros: int) -> Iterator[tuple[str, np.ndarray, bool]]:
    """Each column's name, its values as numbers, and whether their order means anything."""
    if sparse.issparse(data.X):
        # The zeros of a telling column all have one target, which rules out most sparse columns unseen.
        indices, counts = np.unique(data.X.indices, return_counts=True)
        candidates = indices[counts >= fewest_nonzeros]
        columns = data.X[:, candidates].tocsc()
        for place, index in enumerate(candidates.tolist()):
            yield column_name(data, index), columns[:, [place]].toarray().ravel(), True
        return
    names = data.feature_names
    for index in range(data.X.shape[1]):
        name = names[index] if names else column_name(data, index)
        column: Any = data.X.iloc[:, index] if hasattr(data.X, "iloc") else data.X[:, index]
        if column.dtype.kind in "biuf":
            yield name, np.where(np.isnan(column), np.inf, column), True  # being missing can give a class away too
        else:
            yield name, column.factorize()[0], False


def column_name(data: Dataset, index: int) -> str:
    """A LIBSVM file has only numbers for its features."""
    names = data.feature_names
    return names[index] if names else str(index + data.schema.first_index)
