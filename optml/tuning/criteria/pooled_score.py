"""Scores the held-out answers of all rows at once, so that F1, AUC and R² have a meaning though a fold is one row."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags

from optml.core.errors import InputError
from optml.tuning.pipelines import last_step
from optml.tuning.study import Study

Responses: TypeAlias = dict[str, np.ndarray]  # for each method of the model, its answer at every row

_OF_LABELS = ("accuracy", "balanced_accuracy", "f1", "precision", "recall", "jaccard", "matthews_corrcoef")
_AVERAGES = ("_macro", "_micro", "_weighted")


class PooledScore:
    """`methods` names the model's methods whose answers the score may need."""

    def __init__(self, study: Study) -> None:
        self.scorer, self.name, self.data = study.scorer, study.scorer.name, study.data
        self.tags = get_tags(last_step(study.estimator)[1])
        metric = self.name.rpartition("_")[0] if self.name.endswith(_AVERAGES) else self.name
        wanted = ["predict"] if metric in _OF_LABELS else ["predict", "decision_function", "predict_proba"]
        self.methods = [method for method in wanted if hasattr(study.estimator, method)]

    def __call__(self, responses: Responses) -> float:
        try:
            return self.scorer.finite(_Recording(responses, self.tags, self.data.y), self.data)
        except AttributeError as error:
            raise InputError(
                f"This criterion scores all held-out predictions at once, so the scoring can use nothing else of the "
                f'model ({error}). Use criterion="kfold".'
            ) from None


class _Recording(BaseEstimator):
    """Stands in for a model, and answers from the record."""

    def __init__(self, responses: Responses, tags: Tags, y: np.ndarray) -> None:
        self.responses, self.tags, self.y, self.classes_ = responses, tags, y, np.unique(y)
        for method, answers in responses.items():
            setattr(self, method, _replay(method, answers))

    def __sklearn_tags__(self) -> Tags:
        return self.tags


def _replay(method: str, answers: np.ndarray) -> Callable[[object], np.ndarray]:
    def respond(X: object) -> np.ndarray:
        return answers

    respond.__name__ = method  # scikit-learn's scorers read it
    return respond
