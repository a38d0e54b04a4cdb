"""From `scoring` to a function of a fitted model and its test rows."""

import inspect
import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, is_regressor
from sklearn.metrics import check_scoring

from optml.core.errors import InputError
from optml.tuning.pipelines import Estimator, last_step
from optml.tuning.sample import Sample

Scoring: TypeAlias = str | Callable[..., float] | None

OWN_SCORE = "score"  # the name of a score that scikit-learn has no name for


def score_name(estimator: Estimator, scoring: Scoring) -> str:
    if scoring is None:
        own_score = getattr(type(last_step(estimator)[1]), "score", None)
        return {ClassifierMixin.score: "accuracy", RegressorMixin.score: "r2"}.get(own_score, OWN_SCORE)
    return scoring if isinstance(scoring, str) else OWN_SCORE


class Scorer:
    """Higher is better. `function` is scikit-learn's scorer, a function of (model, X, y)."""

    def __init__(self, estimator: Estimator, scoring: Scoring) -> None:
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise InputError(f"scoring is {scoring!r}, but a search needs one score. Give a name or a function.")
        self.name = score_name(estimator, scoring)
        if self.name == "accuracy" and is_regressor(estimator):
            raise InputError('scoring="accuracy" is for classes. For a regression use "r2", or leave scoring out.')
        try:
            self.function = check_scoring(estimator, self.name if self.is_named else scoring)
        except (ValueError, TypeError) as error:
            hint = "sklearn.metrics.get_scorer_names() lists the names" if isinstance(scoring, str) else error
            raise InputError(f"scoring={scoring!r} cannot be used: {hint}") from None
        parameters = inspect.signature(self.function).parameters.values()
        self.takes_weights = any(own.name == "sample_weight" or own.kind is own.VAR_KEYWORD for own in parameters)

    @property
    def is_named(self) -> bool:
        """If not, it is a function or a model's own `score`, which may look at any step, or at the raw rows."""
        return self.name != OWN_SCORE

    def __call__(self, model: Estimator, test: Sample) -> float:
        if self.name == "accuracy":  # scikit-learn's input checks take as long as a small fit
            return float(np.average(model.predict(test.X) == test.y, weights=test.score_weights))
        if test.score_weights is not None and not self.takes_weights:
            raise InputError("The scoring function takes no sample_weight. Give it that parameter.")
        try:
            return float(self.function(model, test.X, test.y, **test.score_params))
        except AttributeError as error:
            if not self.is_named:
                raise
            raise InputError(f"scoring={self.name!r} does not suit this estimator: {error}") from None

    def finite(self, model: Estimator, test: Sample) -> float:
        """The score, if candidates can be ranked by it."""
        score = self(model, test)
        if not math.isfinite(score):
            raise InputError(f"The score is {score}. Check the scoring and each fold's classes.")
        return score
