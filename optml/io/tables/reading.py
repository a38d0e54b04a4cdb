"""The record of how a file was read, and the one line that tells it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from optml.core.arrays import Bools
from optml.io.tables.schema import Schema
from optml.io.tables.words import Words


class Rows(NamedTuple):
    """Points and their labels. Where a row is not `labelled`, y holds a placeholder. Without a target, y is None."""

    X: Any  # a Matrix or a DataFrame
    y: Any  # numbers, Words or None
    labelled: Bools

    @classmethod
    def of(cls, X: Any, y: Any) -> "Rows":
        """Rows that all have a label, or that have no target."""
        return cls(X, y, np.full(X.shape[0], y is not None))

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        """One part of any kind, or several of a LIBSVM file."""
        if len(parts) == 1:
            return parts[0]
        X, y, labelled = zip(*parts, strict=True)
        join: Any = Words.joined if isinstance(y[0], Words) else np.concatenate
        return cls(sparse.vstack(X, format="csr"), None if y[0] is None else join(y), np.concatenate(labelled))

    def select(self, rows: Any) -> "Rows":
        X = self.X[rows].reset_index(drop=True) if hasattr(self.X, "iloc") else self.X[rows]
        return Rows(X, None if self.y is None else self.y[rows], self.labelled[rows])


@dataclass
class Reading:
    """What was met in a file so far. `notes` lists each choice that the reader made unasked."""

    source: str
    format: str = ""
    encoding: str | None = None
    target: str | None = None  # as messages name it
    notes: list[str] = field(default_factory=list)
    n_rows: int = 0
    n_skipped: int = 0  # rows without a label that are left out
    n_unlabelled: int = 0  # and those that are kept
    n_comments: int = 0
    classes: Counter[Any] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)  # by column
    unseen: Counter[str] = field(default_factory=Counter)

    def note(self, sentence: str) -> None:
        """Add a note once, however many batches give cause for it."""
        if sentence not in self.notes:
            self.notes.append(sentence)

    def count(self, rows: Rows, schema: Schema) -> None:
        """Add rows that the caller gets."""
        self.n_rows += rows.X.shape[0]
        if rows.y is not None:
            self.n_unlabelled += int((~rows.labelled).sum())
            if schema.target_kind == "classes":
                self.classes.update(_counts(rows.y[rows.labelled]))
        if sparse.issparse(rows.X):
            return
        features = schema.features
        for at, column in enumerate(features):
            if column.kind == "category" and not (known := rows.X.iloc[:, at].isin(column.categories)).all():
                self.unseen[column.name] += int((~known).sum())
        if (gaps := np.asarray(rows.X != rows.X)).any():  # finds NaN also beside categories
            for at, count in enumerate(gaps.sum(axis=0).tolist()):
                if count:
                    self.missing[features[at].name if features else str(at + 1)] += count

    def line(self, schema: Schema) -> str:
        """The rows, the columns, the target, and what is imputed, encoded or left out."""
        how = ", ".join(filter(None, [self.format, None if self.encoding == "ascii" else self.encoding]))
        sentences = [f"{self.source} ({how}): {counted(self.n_rows, 'row')}, {counted(schema.n_features, 'feature')}."]
        if self.target is None:
            sentences.append("No target.")
        elif schema.target_kind == "classes":
            sizes = [f"{label} ({count:,})" for label, count in sorted(self.classes.items())]
            classes = f"{len(sizes):,} classes" if len(sizes) > 5 else ", ".join(sizes) or "no labels"
            sentences.append(f"Target: {self.target}, with {classes}.")
        else:
            sentences.append(f"Target: {self.target}, a quantity.")
        if encoded := [column.name for column in schema.features if column.kind == "category"]:
            sentences.append(f"Encoded the categories of {_columns(encoded)} as 0/1 features.")
        if self.missing:
            values = counted(self.missing.total(), "missing value")
            sentences.append(f"Imputed {values} in {_columns(list(self.missing))} by the training mean.")
        if self.unseen:
            values = counted(self.unseen.total(), "value")
            sentences.append(f"Met {values} of no training category in {_columns(list(self.unseen))}.")
        for count, sentence in [
            (self.n_skipped, f"Skipped {counted(self.n_skipped, 'row')} without a label."),
            (self.n_unlabelled, f"Kept {counted(self.n_unlabelled, 'row')} without a label."),
            (self.n_comments, f"Skipped {counted(self.n_comments, 'line')} of comments or empty cells."),
        ]:
            sentences += [sentence] if count else []
        return " ".join(sentences + self.notes)


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _counts(labels: Any) -> dict[Any, int]:
    if isinstance(labels, Words):
        return labels.counts()
    return dict(zip(*(part.tolist() for part in np.unique(labels, return_counts=True)), strict=True))


def _columns(names: Sequence[str]) -> str:
    shown = ", ".join(name[:30] for name in names[:4])
    return f"column{'s' * (len(names) > 1)} {shown}" + (f" and {len(names) - 4:,} more" if len(names) > 4 else "")
