"""How good a model's predictions are, beside a baseline that ignores the features. Rows are added batch by batch."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.metrics import roc_auc_score

from optml.core.arrays import Floats
from optml.core.display import Table, show

MAX_MATRIX_CLASSES = 30  # a wider confusion matrix fits no screen, so its largest entries are listed instead
MAX_AUC_ROWS = 10_000_000  # the AUC needs every decision value at once, and memory must not grow with a file
_CONFUSIONS_LISTED = 10


class Scores(ABC):
    """`count` is the number of rows that were scored."""

    count = 0

    @abstractmethod
    def add(self, actual: Any, predicted: np.ndarray, values: Floats | None = None) -> None:
        """Count these rows. `values` are their decision values, where those are known."""

    @abstractmethod
    def figures(self) -> dict[str, Any]:
        """The scores by their names in JSON."""

    @abstractmethod
    def cells(self) -> dict[str, str]:
        """The scores by their names for people."""

    def findings(self, part: str) -> list[str]:
        """What the scores come to, in sentences. `part` says which rows these are, such as "test"."""
        return []

    def details(self, part: str) -> list[Table]:
        """The tables that follow the scores."""
        return []


class ClassScores(Scores):
    """The baseline always answers `usual`, or if that is None the commonest label of the scored rows."""

    def __init__(self, classes: np.ndarray, usual: Any = None) -> None:
        self._as_text = classes.dtype.kind not in "iuf"  # a model fitted in Python may have labels such as True
        self.classes, self._usual = self._listed(classes), usual
        self.pairs: Counter[tuple[Any, Any]] = Counter()  # by actual and predicted label
        self.sizes: Counter[Any] = Counter()
        self._ranked: list[tuple[np.ndarray, Floats]] = []  # whether each row is of the second class, and its f(x)

    def add(self, actual: Any, predicted: np.ndarray, values: Floats | None = None) -> None:
        labels = self._listed(actual)
        self.pairs.update(zip(labels, self._listed(predicted), strict=True))
        self.sizes.update(labels)
        self.count += len(labels)
        if self.count > MAX_AUC_ROWS:
            self._ranked.clear()
        elif values is not None and len(self.classes) == 2:
            self._ranked.append((np.array([label == self.classes[1] for label in labels], dtype=bool), values))

    def _listed(self, labels: np.ndarray) -> list[Any]:
        return (labels.astype(str) if self._as_text else labels).tolist()

    @property
    def labels(self) -> list[Any]:
        """The model's classes, then any others that the rows have."""
        return self.classes + sorted(self.sizes.keys() - set(self.classes), key=str)

    @property
    def hits(self) -> int:
        return sum(self.pairs[label, label] for label in self.classes)

    @property
    def usual(self) -> Any:
        return self.sizes.most_common(1)[0][0] if self._usual is None else self._usual

    def recalls(self) -> dict[Any, float]:
        """The share of each class's rows that were found, for the classes that have rows."""
        return {label: self.pairs[label, label] / self.sizes[label] for label in self.labels if self.sizes[label]}

    def auc(self) -> float | None:
        """None unless the rows are of both of the model's two classes, and of no other."""
        if not self._ranked or self.sizes.keys() != set(self.classes):
            return None
        is_second, values = map(np.concatenate, zip(*self._ranked, strict=True))
        return float(roc_auc_score(is_second, values))

    def figures(self) -> dict[str, Any]:
        labels, recalls = self.labels, self.recalls()
        matrix = [[self.pairs[actual, predicted] for predicted in labels] for actual in labels]
        figures = {
            "accuracy": self.hits / self.count,
            "baseline": {"prediction": self.usual, "accuracy": self.sizes[self.usual] / self.count},
            "balanced_accuracy": sum(recalls.values()) / len(recalls),
            "recall": recalls,
            "confusion": {"labels": labels, "counts": matrix},
        }
        return figures | ({"auc": self.auc()} if len(self.classes) == 2 else {})

    def cells(self) -> dict[str, str]:
        recalls, auc = self.recalls(), self.auc()
        cells = {
            "accuracy": _share(self.hits, self.count),
            f"baseline: always {show(self.usual)}": _share(self.sizes[self.usual], self.count),
            "balanced accuracy": _percent(sum(recalls.values()) / len(recalls)),
        }
        for label in recalls:
            cells[f"recall of {show(label)}"] = _share(self.pairs[label, label], self.sizes[label])
        return cells | ({} if auc is None else {"AUC": f"{auc:.4f}"})

    def findings(self, part: str) -> list[str]:
        accuracy, baseline = _percent(self.hits / self.count), _percent(self.sizes[self.usual] / self.count)
        sentences = [f"The {part} accuracy is {accuracy}, and always answering {show(self.usual)} scores {baseline}."]
        recalls = self.recalls()
        hardest = min(recalls, key=recalls.__getitem__)
        if recalls[hardest] < 1:
            found, size = self.pairs[hardest, hardest], self.sizes[hardest]
            lowest = f"The lowest recall is {_percent(found / size)}"
            sentences.append(f"{lowest}: the model finds {found:,} of the {size:,} rows of {show(hardest)}.")
        return sentences

    def details(self, part: str) -> list[Table]:
        if len(self.labels) > MAX_MATRIX_CLASSES:
            errors = [(*pair, f"{count:,}") for pair, count in self.pairs.most_common() if pair[0] != pair[1]]
            header = "actual", "predicted", "rows"
            return [Table(f"Commonest confusions ({part})", header, errors[:_CONFUSIONS_LISTED])] if errors else []
        rows = [[actual, *(f"{self.pairs[actual, label]:,}" for label in self.classes)] for actual in self.labels]
        rows.append(["precision", *map(self._precision, self.classes)])
        return [Table(f"Confusion matrix ({part})", ["actual \\ predicted", *map(show, self.classes)], rows)]

    def _precision(self, label: Any) -> str:
        answers = sum(self.pairs[actual, label] for actual in self.sizes)
        return _percent(self.pairs[label, label] / answers) if answers else ""


class ErrorScores(Scores):
    """The baseline always answers `usual`, or if that is None the mean target of the scored rows."""

    def __init__(self, usual: float | None = None) -> None:
        self._usual = usual
        self.squared = self.absolute = self.mean = self.spread = 0.0

    def add(self, actual: Any, predicted: np.ndarray, values: Floats | None = None) -> None:
        errors = predicted - actual
        self.squared += float(errors @ errors)
        self.absolute += float(np.abs(errors).sum())
        # Sums of squares about each batch's own mean do not cancel, however far the targets lie from 0.
        shift, total = actual.mean() - self.mean, self.count + len(actual)
        self.spread += len(actual) * (actual.var() + shift**2 * self.count / total)
        self.mean += shift * len(actual) / total
        self.count = total

    @property
    def usual(self) -> float:
        return self.mean if self._usual is None else self._usual

    @property
    def rmse(self) -> float:
        return math.sqrt(self.squared / self.count)

    @property
    def baseline_rmse(self) -> float:
        return math.sqrt(self.spread / self.count + (self.mean - self.usual) ** 2)

    def figures(self) -> dict[str, Any]:
        return {
            "rmse": self.rmse,
            "baseline": {"prediction": self.usual, "rmse": self.baseline_rmse},
            "mae": self.absolute / self.count,
            "r2": 1 - self.squared / self.spread if self.spread else math.nan,
        }

    def cells(self) -> dict[str, str]:
        figures = self.figures()
        return {
            "RMSE": f"{self.rmse:.6g}",
            f"baseline: always {self.usual:.6g}": f"{self.baseline_rmse:.6g}",
            "MAE": f"{figures['mae']:.6g}",
            "R²": f"{figures['r2']:.4f}",
        }

    def findings(self, part: str) -> list[str]:
        return [f"The {part} RMSE is {self.rmse:.4g}, and always answering the mean has {self.baseline_rmse:.4g}."]


class InlierScores(Scores):
    """The share of rows that a one-class model accepts. It needs no labels."""

    accepted = 0

    def add(self, actual: Any, predicted: np.ndarray, values: Floats | None = None) -> None:
        self.accepted += int(np.count_nonzero(predicted == 1))
        self.count += len(predicted)

    def figures(self) -> dict[str, Any]:
        return {"inliers": self.accepted / self.count}

    def cells(self) -> dict[str, str]:
        return {"inliers": _share(self.accepted, self.count)}


def scores_for(estimator: BaseEstimator, training_targets: np.ndarray | None = None) -> Scores:
    """Empty scores of the kind that suits this fitted estimator. The baseline learns from `training_targets`."""
    if is_classifier(estimator):
        if training_targets is None:
            return ClassScores(estimator.classes_)
        [(commonest, _)] = Counter(training_targets.tolist()).most_common(1)
        return ClassScores(estimator.classes_, commonest)
    if is_regressor(estimator):
        return ErrorScores(None if training_targets is None else float(training_targets.mean()))
    return InlierScores()


def rarer_class(classes: Sequence[Any], labels: np.ndarray) -> Any:
    """Of two classes, the one that an analyst is looking for. A tie goes to the later."""
    return min(reversed(classes), key=lambda label: np.count_nonzero(labels == label))


def _percent(share: float) -> str:
    """Only a perfect score reads 100%."""
    return "100%" if share == 1 else f"{min(100 * share, 99.99):.4g}%"


def _share(part: int, whole: int) -> str:
    return f"{_percent(part / whole)} ({part:,} of {whole:,})"
