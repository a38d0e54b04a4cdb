"""How good a model's predictions are, summed batch by batch."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor


class Scores(ABC):
    """`count` is the number of rows that were scored."""

    count = 0

    def add(self, predicted: np.ndarray, data: Any) -> None:
        """Count the predictions for this Dataset's rows, where they have a label."""
        if data.y is not None and data.labelled.any():
            self._add(predicted[data.labelled], data.y[data.labelled])

    @abstractmethod
    def _add(self, predicted: np.ndarray, actual: np.ndarray) -> None: ...

    @abstractmethod
    def figures(self) -> dict[str, float]:
        """The scores by their names in JSON."""

    @abstractmethod
    def row(self) -> tuple[str, str]:
        """A name and the scores, for people."""


class Accuracy(Scores):
    name, hits = "accuracy", 0

    def _add(self, predicted: np.ndarray, actual: np.ndarray) -> None:
        if predicted.dtype.kind not in "iuf":  # a model fitted in Python may have labels such as True
            predicted, actual = predicted.astype(str), actual.astype(str)
        self.hits += int(np.count_nonzero(predicted == actual))
        self.count += len(actual)

    def figures(self) -> dict[str, float]:
        return {self.name: self.hits / self.count}

    def row(self) -> tuple[str, str]:
        return self.name, f"{100 * self.hits / self.count:.6g}% ({self.hits:,} of {self.count:,})"


class Inliers(Accuracy):
    """The share of rows that a one-class model accepts. It needs no labels."""

    name = "inliers"

    def add(self, predicted: np.ndarray, data: Any) -> None:
        self._add(predicted, np.ones_like(predicted))


class Errors(Scores):
    squared = absolute = mean = spread = 0.0

    def _add(self, predicted: np.ndarray, actual: np.ndarray) -> None:
        errors, shift, total = predicted - actual, actual.mean() - self.mean, self.count + len(actual)
        self.squared += float(errors @ errors)
        self.absolute += float(np.abs(errors).sum())
        # Sums of squares about each batch's own mean do not cancel, however far the targets lie from 0.
        self.spread += len(actual) * (actual.var() + shift**2 * self.count / total)
        self.mean += shift * len(actual) / total
        self.count = total

    def figures(self) -> dict[str, float]:
        r2 = 1 - self.squared / self.spread if self.spread else math.nan
        return {"rmse": math.sqrt(self.squared / self.count), "mae": self.absolute / self.count, "r2": r2}

    def row(self) -> tuple[str, str]:
        return "error", "RMSE {rmse:.6g}, MAE {mae:.6g}, R² {r2:.4f}".format(**self.figures())


def scores_for(model: Any) -> Scores:
    """Empty scores of the kind that suits this model."""
    return Accuracy() if is_classifier(model) else Errors() if is_regressor(model) else Inliers()
