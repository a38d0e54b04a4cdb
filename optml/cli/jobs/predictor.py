"""What `optml predict` asks of a saved model: its answers, and the decision values and probabilities behind them."""

import warnings
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, is_regressor

from optml.cli.jobs.model_builder import class_named
from optml.core.arrays import Floats
from optml.core.display import show
from optml.core.errors import InputError
from optml.core.rationals import to_float
from optml.io.models.model_files import fitted_steps


class Predicted(NamedTuple):
    """`columns` are as `Predictor.names` lists them, the predictions first. Only two classes have `values`."""

    columns: list[np.ndarray]
    values: Floats | None


@dataclass(frozen=True)
class Cutoff:
    """The class at `index` is answered where its probability, or else the decision value for it, reaches `level`."""

    index: int
    level: float
    on_probability: bool

    def winners(self, values: Floats, probabilities: Floats | None) -> np.ndarray:
        """Each row's class, as 0 or 1."""
        if self.on_probability and probabilities is not None:
            evidence = probabilities[:, self.index]
        else:
            evidence = values if self.index == 1 else -values
        return np.where(evidence >= self.level, self.index, 1 - self.index)

    def in_words(self, classes: np.ndarray) -> str:
        evidence = "its probability" if self.on_probability else ("−f(x)", "f(x)")[self.index]
        return f"{show(classes[self.index])} where {evidence} ≥ {show(self.level)}"


class Predictor:
    """`threshold` is as it was typed. Options that do not suit the model are refused here, before any row is read."""

    def __init__(self, model: BaseEstimator, values: bool, probabilities: bool, threshold: str | None) -> None:
        self.model, self.steps = model, fitted_steps(model)
        self.estimator = self.steps[-1][1]
        self.classes = getattr(self.estimator, "classes_", np.empty(0))
        if values and is_regressor(self.estimator):
            raise InputError("A regression's predictions are its decision values. Leave out --decision-values.")
        if probabilities and not self._has_probabilities:
            raise InputError("The model has no probabilities. Fit svc or nu-svc with --probability, or omit --proba.")
        self.value_names = self._value_names() if values else []
        self.probability_names = [f"probability {label}" for label in self.classes] if probabilities else []
        self.cutoff = None if threshold is None else self._cutoff(threshold)

    @property
    def names(self) -> list[str]:
        return ["prediction", *self.value_names, *self.probability_names]

    @property
    def _has_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def __call__(self, X: Any) -> Predicted:
        is_binary = len(self.classes) == 2
        needs_probabilities = self.probability_names or (self.cutoff and self.cutoff.on_probability)
        with warnings.catch_warnings():  # the reader has matched the columns by name
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            values: Any = self.model.decision_function(X) if is_binary or self.value_names else None
            probabilities: Any = self.model.predict_proba(X) if needs_probabilities else None
            if self.cutoff is not None:
                columns = [self.classes[self.cutoff.winners(values, probabilities)]]
            elif is_binary:
                columns = [self.classes[(values > 0).astype(int)]]
            else:
                columns = [self.model.predict(X)]
        if self.value_names:
            columns.extend(np.atleast_2d(values.T))
        if self.probability_names:
            columns.extend(probabilities.T)
        return Predicted(columns, values if is_binary else None)

    def _value_names(self) -> list[str]:
        if len(self.classes) <= 2:
            return ["decision"]
        if getattr(self.estimator, "decision_function_shape", "ovr") == "ovo":
            return [f"decision {first} vs {second}" for first, second in combinations(self.classes, 2)]
        return [f"decision {label}" for label in self.classes]

    def _cutoff(self, typed: str) -> Cutoff:
        if len(self.classes) != 2:
            raise InputError("--threshold decides between two classes, which this model does not have. Leave it out.")
        label, equals, number = typed.rpartition("=")
        classes, level = self.classes.tolist(), to_float(number, "--threshold")
        index = classes.index(class_named(label, classes, "--threshold")) if equals else 1
        if self._has_probabilities and not 0 <= level <= 1:
            raise InputError(f"This model has probabilities, so --threshold is one. Give 0 to 1, not {number}.")
        if not self._has_probabilities and 0 < level < 1 and not self.value_names:
            warnings.warn(
                f"The model has no probabilities, so --threshold {number} is a decision value, for which 0 is neutral. "
                "To give a probability, fit with --probability.",
                stacklevel=2,
            )
        return Cutoff(index, level, self._has_probabilities)
