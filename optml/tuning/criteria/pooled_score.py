"""Scores the held-out answers of all rows at once, so that F1, AUC and R² have a meaning though a fold is one row."""

import math
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags

from optml.core.errors import InputError
from optml.tuning.cross_validation import Sample, make_scorer, score_name
from optml.tuning.pipelines import last_step

Responses: TypeAlias = dict[str, np.ndarray]  # for each method of the model, its answer at every row


class PooledScore:
    """`methods` names the model's methods whose answers the score may need."""

    def __init__(self, estimator: Any, scoring: Any, data: Sample) -> None:
        self.name, self.data, self.tags = score_name(estimator, scoring), data, get_tags(last_step(estimator)[1])
        self.scorer = make_scorer(estimator, self.name if scoring is None and self.name != "score" else scoring)
        wanted = ["predict"] if self.name == "accuracy" else ["predict", "decision_function", "predict_proba"]
        self.methods = [method for method in wanted if hasattr(estimator, method)]

    def __call__(self, responses: Responses) -> float:
        data = self.data
        try:
            score = float(self.scorer(_Recording(responses, self.tags, data.y), data.X, data.y, data.weights))
        except AttributeError as error:
            raise InputError(
                f"This criterion scores all held-out predictions at once, so the scoring can use nothing else of the "
                f'model ({error}). Use criterion="kfold".'
            ) from None
        if not math.isfinite(score):
            raise InputError(f"The score is {score}. Check the scoring.")
        return score


class _Recording(BaseEstimator):
    """Stands in for a model, and answers from the record."""

    def __init__(self, responses: Responses, tags: Tags, y: np.ndarray) -> None:
        self.responses, self.tags, self.y, self.classes_ = responses, tags, y, np.unique(y)
        for method, answers in responses.items():
            setattr(self, method, _replay(method, answers))

    def __sklearn_tags__(self) -> Tags:
        return self.tags


def _replay(method: str, answers: np.ndarray) -> Any:
    def respond(X: Any) -> np.ndarray:
        return answers

    respond.__name__ = method  # scikit-learn's scorers read it
    return respond
