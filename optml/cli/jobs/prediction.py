"""A saved model applied to a file, batch by batch, as `optml predict` runs it."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from optml.cli.jobs.scores import scores_for
from optml.core.display import Report, Table
from optml.core.errors import InputError
from optml.io.models.atomic import replacing
from optml.io.models.files import fitted_steps
from optml.io.models.predictions import csv_lines
from optml.io.models.schemas import implied_schema
from optml.io.tables.dataset import Dataset
from optml.io.tables.reader import read_batches
from optml.io.tables.schema import Schema
from optml.io.tables.spelling import listed


class Prediction(Report):
    """Call one of `write`, `save` and `collect`. The report then tells how the file was read, and the scores.

    `target` is the name of the labels' column, if it is not the training file's. `layout` goes to `read_batches`.
    """

    def __init__(self, model: Any, path: str, target: str | None, layout: dict[str, Any], values: bool) -> None:
        steps = fitted_steps(model)
        self.model, self.estimator, self.path, self.layout = model, steps[-1][1], path, layout
        if values and is_regressor(self.estimator):
            raise InputError("A regression's predictions are its decision values. Leave out --decision-values.")
        schema = getattr(model, "schema_", None) or implied_schema(steps)
        self.schema, self.target = schema if target is None else _with_target(schema, target), target
        self.names = ["prediction", *(_value_names(self.estimator) if values else [])]
        self.imputes = any(hasattr(step, "statistics_") or hasattr(step, "fill_") for _, step in steps)
        self.scores = scores_for(self.estimator)
        self.progress: Callable[[int], None] = lambda n_rows: None
        self.results: dict[str, Any] = {}

    def write(self, write: Callable[[str], object], for_terminal: bool = False) -> None:
        """Pass CSV to `write`: a header, then a line for each row of the file, in its order."""
        header = csv_lines(np.array(self.names)[:, None], for_terminal)
        for columns in self._batches():
            write(header + csv_lines(columns, for_terminal))
            header = ""

    def save(self, path: str) -> None:
        with replacing(path) as file:
            self.write(lambda text: file.write(text.encode(errors="backslashreplace")))
        self.results = {"out": path}

    def collect(self) -> None:
        """Keep the predictions, for `as_dict`."""
        predictions, *values = map(np.concatenate, zip(*self._batches(), strict=True))
        self.results = {"predictions": predictions.astype(str) if predictions.dtype.kind in "SMm" else predictions}
        if values:
            self.results["decision_values"] = dict(zip(self.names[1:], values, strict=True))

    def as_dict(self) -> dict[str, Any]:
        data, scores = self.data.as_dict(), self.scores.figures() if self.scores.count else {}
        return {"n_samples": data["n_samples"], "n_scored": self.scores.count, **scores, "data": data, **self.results}

    def tables(self) -> list[Table]:
        rows = [("rows", f"{self.data.reading.n_rows:,}"), *([self.scores.row()] if self.scores.count else [])]
        rows += [("written to", self.results["out"])] if "out" in self.results else []
        return [*self.data.tables(), Table("Predictions", [], rows)]

    def _batches(self) -> Iterator[list[np.ndarray]]:
        for batch in read_batches(self.path, self.schema, **self.layout):
            self._check(batch)
            with warnings.catch_warnings():  # the reader has matched the columns by name
                warnings.filterwarnings("ignore", "X does not have valid feature names")
                columns = [self.model.predict(batch.X)]
                if len(self.names) > 1:
                    columns.extend(np.atleast_2d(self.model.decision_function(batch.X).T))
            self.data = batch
            self.scores.add(columns[0], batch)
            self.progress(batch.reading.n_rows)
            yield columns

    def _check(self, batch: Dataset) -> None:
        if self.target is not None and batch.y is None:
            raise InputError(f"{self.path} has no column named {self.target!r}. Correct --target, or leave it out.")
        if batch.reading.missing and not self.imputes:
            raise InputError(
                f"{self.path} has missing values in {listed(list(batch.reading.missing), 5)}, and the model has no "
                "imputer. Fill them in, or save a Pipeline that starts with one."
            )


def _with_target(schema: Schema, name: str) -> Schema:
    if not (schema.has_header and schema.target):
        raise InputError("This model has no named target column. Leave out --target; labels are found by position.")
    if name in [column.name for column in schema.features]:
        raise InputError(f"The column {name!r} is one of the model's features. Name the labels' column.")
    columns = (replace(column, name=name) if column.kind == "target" else column for column in schema.columns)
    return replace(schema, columns=tuple(columns))


def _value_names(estimator: Any) -> list[str]:
    classes = list(getattr(estimator, "classes_", ()))
    if len(classes) <= 2:
        return ["decision"]
    if getattr(estimator, "decision_function_shape", "ovr") == "ovo":
        return [f"decision {first} vs {second}" for first, second in combinations(classes, 2)]
    return [f"decision {label}" for label in classes]
