"""Fixed folds, made ready once for all candidates, and a candidate's whole fit on one of them."""

import math
import time
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from optml.core.arrays import Floats
from optml.core.errors import OptmlError
from optml.tuning.pipelines import Estimator, front_of, is_certified, last_step, on_one_thread
from optml.tuning.sample import Sample
from optml.tuning.splits import Split
from optml.tuning.study import Params, Study, settings_of

_KEPT_VALUES = 2**28  # 2 GiB of prepared folds; past it, as in leave-one-out on many rows, each is prepared when used
FIT_FAILURES = (OptmlError, ValueError, ArithmeticError, RuntimeError)  # anything else is a fault, and ends the search


@dataclass(frozen=True)
class Fold:
    """`train` has passed through any steps that all candidates share. So has `test`, unless `front` holds them: the
    scorer then gets the whole Pipeline. `scored_train` is the training rows in the same state as `test`."""

    train: Sample
    test: Sample
    scored_train: Sample | None = None
    front: Pipeline | None = None


@dataclass(frozen=True)
class FoldScore:
    """One candidate's score on one fold, or NaN and the error that stopped it. Times are in seconds."""

    score: float
    certified: bool = False
    error: Exception | None = None
    shares: Floats | None = field(default=None, repr=False)  # each row's part of the score, where that is known
    fit_time: float = math.nan
    score_time: float = math.nan
    train_score: float = math.nan

    @classmethod
    def failure(cls, error: Exception, started: float) -> "FoldScore":
        return cls(math.nan, error=error.with_traceback(None), fit_time=time.perf_counter() - started, score_time=0.0)


class CrossValidation:
    """`model` is what is fitted for each candidate: the last step if the steps in front are shared, or else all."""

    def __init__(self, study: Study, splits: list[Split]) -> None:
        self.estimator, self.data, self.parameters = study.estimator, study.data, study.parameters
        self.splits, self.scorer, self.train_scores = splits, study.scorer, study.train_scores
        whole = on_one_thread(clone(study.estimator))
        self.is_split = study.shares_front
        self.prefix, self.model = last_step(whole) if self.is_split else ("", whole)
        self.front = front_of(whole) if self.is_split else None
        X = self.data.X
        size = X.nnz if sparse.issparse(X) else math.prod(X.shape)
        self.kept = [self._prepare(split) for split in splits] if size * len(splits) <= _KEPT_VALUES else None

    def fold(self, index: int) -> Fold:
        return self.kept[index] if self.kept else self._prepare(self.splits[index])

    def settings(self, params: Params, total_weight: float) -> dict[str, Any]:
        """The candidate under `model`'s own names."""
        settings = settings_of(self.parameters, params, total_weight)
        return {name.removeprefix(self.prefix): value for name, value in settings.items()}

    def _prepare(self, split: Split) -> Fold:
        train_rows, test_rows = split
        raw_train = self.data.rows(train_rows, train_rows, self.estimator)
        test = self.data.rows(test_rows, train_rows, self.estimator)
        if not self.is_split:
            return Fold(raw_train, test, raw_train)
        if self.front is None:
            return Fold(raw_train.for_last_step(raw_train.X), test, raw_train)
        front = clone(self.front)
        train = raw_train.for_last_step(front.fit_transform(raw_train.X, raw_train.y))
        if not self.scorer.is_named:
            return Fold(train, test, raw_train if self.train_scores else None, front)
        scored_train = raw_train.for_last_step(front.transform(raw_train.X)) if self.train_scores else None
        return Fold(train, test.for_last_step(front.transform(test.X)), scored_train)


def fit_and_score(folds: CrossValidation, index: int, params: Params) -> FoldScore:
    """Fit one candidate in full on the fold with this number, and score it."""
    fold, started = folds.fold(index), time.perf_counter()
    try:
        settings = deepcopy(folds.settings(params, fold.train.total_weight))
        model: Estimator = fold.train.fit(deepcopy(folds.model).set_params(**settings))  # `clone` is far slower
        fitted = time.perf_counter()
        if fold.front is not None:
            model = Pipeline([*fold.front.steps, (folds.prefix.removesuffix("__"), model)])
        score = folds.scorer.finite(model, fold.test)
        times = {"fit_time": fitted - started, "score_time": time.perf_counter() - fitted}
        train_score = folds.scorer(model, fold.scored_train) if folds.train_scores and fold.scored_train else math.nan
    except FIT_FAILURES as error:
        return FoldScore.failure(error, started)
    return FoldScore(score, is_certified(model), None, None, **times, train_score=train_score)
