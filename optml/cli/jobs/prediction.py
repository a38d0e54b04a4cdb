"""A saved model applied to a file, batch by batch, as `optml predict` runs it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_outlier_detector

from optml.cli.jobs.predictor import Predicted, Predictor
from optml.cli.jobs.scores import scores_for
from optml.core.arrays import Ints
from optml.core.display import Report, Table
from optml.core.errors import InputError
from optml.io.models.atomic import replacing
from optml.io.models.predictions import csv_lines
from optml.io.models.schemas import as_pandas_gives, implied_schema, takes_missing_numbers
from optml.io.tables.cell_text import listed
from optml.io.tables.dataset import Dataset
from optml.io.tables.reader import read_batches
from optml.io.tables.schema import Schema


class Prediction(Report):
    """Call one of `write`, `save` and `collect`. The report then tells how the file was read, and the scores.

    `target` is the name of the labels' column, if it is not the training file's. `keep` names the columns to copy
    before the predictions. `layout` goes to `read_batches`.
    """

    def __init__(
        self, predictor: Predictor, path: str, target: str | None, keep: list[str], layout: dict[str, Any]
    ) -> None:
        self.predictor, self.path, self.target = predictor, path, target
        self.keep, self.layout = keep, layout
        steps = predictor.steps
        schema = getattr(predictor.model, "schema_", None) or implied_schema(steps)
        self.schema = schema if target is None else _with_target(schema, target)
        self.imputes = takes_missing_numbers(steps)
        self.scores = scores_for(predictor.estimator)
        self.progress: Callable[[int], None] = lambda n_rows: None
        self.results: dict[str, Any] = {}

    def write(self, write: Callable[[str], object], for_terminal: bool = False) -> None:
        """Pass CSV to `write`: a header, then a line for each row of the file, in its order."""
        for number, columns in enumerate(self._batches()):
            if number == 0:
                write(csv_lines(np.array(list(columns))[:, None], for_terminal))
            write(csv_lines(columns.values(), for_terminal))

    def save(self, path: str) -> None:
        with replacing(path) as file:
            self.write(lambda text: file.write(text.encode(errors="backslashreplace")))
        self.results = {"out": path}

    def collect(self) -> None:
        """Keep the predictions, for `as_dict`."""
        batches = list(self._batches())
        by_name = {name: np.concatenate([columns[name] for columns in batches]) for name in batches[0]}
        self.results = {"predictions": by_name["prediction"]}
        if self.keep:
            self.results["kept"] = {name: by_name[name] for name in self.data.kept}
        if self.predictor.value_names:
            self.results["decision_values"] = {name: by_name[name] for name in self.predictor.value_names}
        if self.predictor.probability_names:
            columns = [by_name[name] for name in self.predictor.probability_names]
            self.results["probabilities"] = dict(zip(self.predictor.classes.tolist(), columns, strict=True))

    def as_dict(self) -> dict[str, Any]:
        data, scores = self.data.as_dict(), self.scores.figures() if self.scores.count else {}
        return {"n_samples": data["n_samples"], "n_scored": self.scores.count, **scores, "data": data, **self.results}

    def tables(self) -> list[Table]:
        rows = [("rows", f"{self.data.reading.n_rows:,}")]
        if self.predictor.cutoff is not None:
            rows.append(("threshold", self.predictor.cutoff.in_words(self.predictor.classes)))
        if self.scores.count:
            rows += self.scores.cells().items()
        if "out" in self.results:
            rows.append(("written to", self.results["out"]))
        details = self.scores.details("labelled rows") if self.scores.count else []
        return [*self.data.tables(), Table("Predictions", [], rows), *details]

    def _batches(self) -> Iterator[dict[str, np.ndarray]]:
        """The columns to write for each batch, by their names."""
        n_written = 0
        for batch in read_batches(self.path, self.schema, keep=self.keep, **self.layout):
            self._check(batch)
            is_from_python = not hasattr(self.predictor.model, "schema_")
            predicted = self.predictor(as_pandas_gives(batch.X, self.schema) if is_from_python else batch.X)
            self.data = batch
            self._score(batch, predicted)
            self.progress(batch.reading.n_rows)
            columns = batch.kept | dict(zip(self.predictor.names, predicted.columns, strict=True))
            yield {name: _with_empty_rows(column, batch.positions - n_written) for name, column in columns.items()}
            n_written = batch.positions[-1] + 1

    def _score(self, batch: Dataset, predicted: Predicted) -> None:
        answers, values = predicted.columns[0], predicted.values
        if is_outlier_detector(self.predictor.estimator):
            self.scores.add(None, answers)
        elif batch.y is not None and batch.labelled.any():
            rows = batch.labelled
            self.scores.add(batch.y[rows], answers[rows], None if values is None else values[rows])

    def _check(self, batch: Dataset) -> None:
        if self.target is not None and batch.y is None:
            raise InputError(f"{self.path} has no column named {self.target!r}. Correct --target, or leave it out.")
        if clashes := batch.kept.keys() & self.predictor.names:
            raise InputError(f"The output has its own column {min(clashes)!r}. Rename that of {self.path} to keep it.")
        if batch.reading.missing and not self.imputes:
            raise InputError(
                f"{self.path} has missing values in {listed(list(batch.reading.missing), 5)}, and the model has no "
                "imputer. Fill them in, or save a Pipeline that starts with one."
            )


def _with_empty_rows(column: np.ndarray, positions: Ints) -> np.ndarray:
    """The column with None for each empty row of the table, so that the later ones stay in their places."""
    column = column.astype(str) if column.dtype.kind in "SMm" else column
    if positions[-1] < len(column):
        return column
    spread = np.full(positions[-1] + 1, None)
    spread[positions] = column.tolist()
    return spread


def _with_target(schema: Schema, name: str) -> Schema:
    if not (schema.has_header and schema.target):
        raise InputError("This model has no named target column. Leave out --target; labels are found by position.")
    if name in [column.name for column in schema.features]:
        raise InputError(f"The column {name!r} is one of the model's features. Name the labels' column.")
    columns = (replace(column, name=name) if column.kind == "target" else column for column in schema.columns)
    return replace(schema, columns=tuple(columns))
