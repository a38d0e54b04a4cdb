"""A data set, with what its columns mean and how it was read."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from optml.core.arrays import Bools, Ints, Matrix
from optml.core.display import Report, Table
from optml.io.tables import limits
from optml.io.tables.grid import Words, each
from optml.io.tables.schema import Schema
from optml.io.tables.summary import FileSummary


@dataclass(repr=False, eq=False)
class Dataset(Report):
    """Points and their labels, as `read_data` and `read_batches` give them. It prints as one line on the file.

    Attributes
    ----------
    X : ndarray, CSR matrix or DataFrame
        One point a row, with NaN for a missing number. It is a DataFrame if a column holds categories.
        `optml.preprocessor` turns any of them into what an estimator takes.
    y : ndarray or None
        The labels, or None without a target.
    labelled : ndarray of bool
        Which rows have a label. Only a batch has others, and their entries of `y` are placeholders.
    schema : Schema
        What the columns and labels mean.
    reading : FileSummary
        What was met in the file so far.
    positions : ndarray of int
        Each row's place in the file's table, from 0. Empty rows have a place too, so they show as gaps.
    kept : dict of str to ndarray
        The cells, exactly as typed, of the columns that `read_batches` was asked to `keep`.

    Examples
    --------
    >>> import optml
    >>> data = optml.read_data("iris")
    >>> data.X.shape, data.feature_names[0]
    ((150, 4), 'sepal length (cm)')
    """

    X: Matrix | pd.DataFrame
    y: Any  # an array or None; inside the reader, labels of text are still Words
    labelled: Bools
    schema: Schema
    reading: FileSummary
    positions: Ints
    kept: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def feature_names(self) -> list[str] | None:
        """The names of the columns of X. A LIBSVM file has none."""
        return [column.name for column in self.schema.features] or None

    @property
    def notes(self) -> list[str]:
        """Each choice that the reader made unasked."""
        return self.reading.notes

    def as_dict(self) -> dict[str, Any]:
        """The facts of the printed line, as `--json` gives them."""
        summary = self.reading
        return {
            "source": summary.source,
            "format": summary.format,
            "encoding": summary.encoding,
            "n_samples": summary.n_rows,
            "n_features": self.schema.n_features,
            "target": summary.target,
            "target_kind": self.schema.target_kind,
            "classes": sorted(summary.classes),
            "n_unlabelled": summary.n_skipped + summary.n_unlabelled,
            "imputed": dict(summary.missing),
            "encoded": [column.name for column in self.schema.columns if column.kind == "category"],
            "unseen_categories": dict(summary.unseen),
            "ignored": [column.name for column in self.schema.columns if column.kind == "ignored"],
            "notes": summary.notes,
        }

    def tables(self) -> list[Table]:
        """What is printed."""
        return [Table(f"Data: {self.reading.line(self.schema)}", [], [])]


def some_rows(data: Dataset, rows: Bools | slice) -> Dataset:
    X = data.X[rows].reset_index(drop=True) if isinstance(data.X, pd.DataFrame) else data.X[rows]
    y = None if data.y is None else data.y[rows]
    kept = {name: cells[rows] for name, cells in data.kept.items()}
    return replace(data, X=X, y=y, labelled=data.labelled[rows], positions=data.positions[rows], kept=kept)


def finished(data: Dataset) -> Dataset:
    """The rows as the caller gets them. They are added to the file's summary."""
    X, y, summary, features = data.X, data.y, data.reading, data.schema.features
    if sparse.issparse(X) and not data.schema.sparse:
        limits.require_cells_fit(*X.shape)
        X = X.toarray()
    summary.n_rows += X.shape[0]
    if y is not None:
        summary.n_unlabelled += int((~data.labelled).sum())
        if data.schema.target_kind == "classes":
            sizes = pd.Series(y[data.labelled]).value_counts()
            summary.classes.update(sizes[sizes > 0].to_dict())
    if not sparse.issparse(X):
        for at, count in enumerate(np.asarray(pd.isna(X)).sum(axis=0).tolist()):
            if count:
                summary.missing[features[at].name if features else str(at + 1)] += count
    for at, column in enumerate(features):
        if column.categories and (count := int((~X.iloc[:, at].isin(column.categories)).sum())):
            summary.unseen[column.name] += count
    return replace(data, X=X, y=each(y, str) if isinstance(y, Words) else y)
