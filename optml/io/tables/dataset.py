"""A data set, and the record of how it was read."""

from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from optml.core.arrays import Bools, Ints, Matrix
from optml.core.display import Report, Table
from optml.io.tables import limits
from optml.io.tables.schema import Label, Schema

_MOST_SHOWN = 5  # columns or classes in a sentence


@dataclass
class Reading:
    """What the user says about a file, as `read_data` takes it, and what was met in the file so far."""

    source: str
    header: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    format: str = ""
    target: str | None = None  # as messages name it
    notes: dict[Hashable, str] = field(default_factory=dict)
    n_rows: int = 0
    n_skipped: int = 0  # rows without a label that are left out
    n_unlabelled: int = 0  # and those that are kept
    classes: Counter[Label] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)  # by column
    unseen: Counter[str] = field(default_factory=Counter)

    def note(self, sentence: str, topic: Hashable = None) -> None:
        """Tell of a choice that the reader made unasked: once, however many batches give cause for it."""
        self.notes.setdefault(sentence if topic is None else topic, sentence)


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
    reading : Reading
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
    y: Any  # an array or None; until the rows are `counted`, labels of text are a Categorical
    labelled: Bools
    schema: Schema
    reading: Reading
    positions: Ints
    kept: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def feature_names(self) -> list[str] | None:
        """The names of the columns of X. A LIBSVM file has none."""
        return [column.name for column in self.schema.features] or None

    @property
    def notes(self) -> list[str]:
        """Each choice that the reader made unasked."""
        return list(self.reading.notes.values())

    def as_dict(self) -> dict[str, Any]:
        """The facts of the printed line, as `--json` gives them."""
        reading = self.reading
        return {
            "source": reading.source,
            "format": reading.format,
            "encoding": reading.encoding,
            "n_samples": reading.n_rows,
            "n_features": self.schema.n_features,
            "target": reading.target,
            "target_kind": self.schema.target_kind,
            "classes": sorted(reading.classes),
            "n_unlabelled": reading.n_skipped + reading.n_unlabelled,
            "imputed": dict(reading.missing),
            "encoded": [column.name for column in self.schema.columns if column.kind == "category"],
            "unseen_categories": dict(reading.unseen),
            "ignored": [column.name for column in self.schema.columns if column.kind == "ignored"],
            "notes": self.notes,
        }

    def tables(self) -> list[Table]:
        """What is printed."""
        read, encoded = self.reading, self.as_dict()["encoded"]
        how = read.format if read.encoding in (None, "utf-8") else f"{read.format}, {read.encoding}"
        sizes = [f"{label} ({count:,})" for label, count in sorted(read.classes.items())]
        classes = f"{len(sizes):,} classes" if len(sizes) > _MOST_SHOWN else ", ".join(sizes) or "no labels"
        kind = f"with {classes}" if self.schema.target_kind == "classes" else "a quantity"
        gaps, unseen = _some(read.missing.total(), "missing value"), _some(read.unseen.total(), "value")
        sentences = [
            f"Data: {read.source} ({how}): {_some(read.n_rows, 'row')}, {_some(self.schema.n_features, 'feature')}.",
            f"Target: {read.target}, {kind}." if read.target else "No target.",
            f"Encoded the categories of {_columns(encoded)} as 0/1 features." if encoded else "",
            f"Imputed {gaps} in {_columns(read.missing)} by the training mean." if read.missing else "",
            f"Met {unseen} of no training category in {_columns(read.unseen)}." if read.unseen else "",
            f"Skipped {_some(read.n_skipped, 'row')} without a label." if read.n_skipped else "",
            f"Kept {_some(read.n_unlabelled, 'row')} without a label." if read.n_unlabelled else "",
        ]
        return [Table(" ".join(filter(None, sentences + self.notes)), [], [])]


def counted(data: Dataset, rows: Bools | slice = slice(None)) -> Dataset:
    """These rows as the caller gets them. They are added to the file's counts."""
    X, y, labelled, reading = data.X[rows], None if data.y is None else data.y[rows], data.labelled[rows], data.reading
    reading.n_rows += X.shape[0]
    if y is not None:
        reading.n_unlabelled += int((~labelled).sum())
        if data.schema.target_kind == "classes":
            reading.classes += Counter(pd.Series(y[labelled]).value_counts().to_dict())
        y = y.categories.to_numpy(str)[y.codes] if isinstance(y, pd.Categorical) else y
    if not sparse.issparse(X):
        X = X.reset_index(drop=True) if isinstance(X, pd.DataFrame) else X
        gaps, features = np.asarray(pd.isna(X)).sum(axis=0), data.schema.features
        for at in gaps.nonzero()[0]:
            reading.missing[features[at].name if features else str(at + 1)] += int(gaps[at])
        for at, column in enumerate(features):
            if column.categories:
                reading.unseen += Counter({column.name: int((~X.iloc[:, at].isin(column.categories)).sum())})
    elif not data.schema.sparse:
        limits.require_cells_fit(*X.shape)
        X = X.toarray()
    kept = {name: cells[rows] for name, cells in data.kept.items()}
    return replace(data, X=X, y=y, labelled=labelled, positions=data.positions[rows], kept=kept)


def _columns(names: Collection[str]) -> str:
    more = f" and {len(names) - _MOST_SHOWN:,} more" if len(names) > _MOST_SHOWN else ""
    return f"column{'s' * (len(names) > 1)} {', '.join([name[:30] for name in names][:_MOST_SHOWN])}{more}"


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
