"""A data set, with what its columns mean and how it was read."""

from dataclasses import dataclass
from typing import Any

from optml.core.arrays import Bools
from optml.core.display import Report, Table
from optml.io.tables.reading import Reading
from optml.io.tables.schema import Schema


@dataclass(repr=False, eq=False)
class Dataset(Report):
    """Points `X`, one a row, and their labels `y`, which is None without a target.

    X is a float array with NaN for a missing value, or a CSR matrix. If a column holds categories, it is a pandas
    DataFrame. `optml.preprocessor` turns any of them into what an estimator takes.
    Only a batch has rows that are not `labelled`; their entries of y are placeholders.
    """

    X: Any
    y: Any
    labelled: Bools
    schema: Schema
    reading: Reading

    @property
    def feature_names(self) -> list[str] | None:
        """The names of the columns of X. A LIBSVM file has none."""
        return [column.name for column in self.schema.features] or None

    @property
    def notes(self) -> list[str]:
        """Each choice that the reader made unasked."""
        return self.reading.notes

    def as_dict(self) -> dict[str, Any]:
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
            "notes": reading.notes,
        }

    def tables(self) -> list[Table]:
        return [Table(f"Data: {self.reading.line(self.schema)}", [], [])]
