"""Cross-validation of many candidates on the same folds."""

import inspect
import math
from collections.abc import Callable, Collection
from copy import deepcopy
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier, is_regressor
from sklearn.metrics import check_scoring
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags

from optml.core.arrays import Floats, Ints
from optml.core.errors import InputError, OptmlError
from optml.tuning.pipelines import last_step, weight_arguments

_KEPT_VALUES = 2**28  # 2 GiB of prepared folds; past it, as in leave-one-out on many rows, each is prepared when used
FIT_FAILURES = (OptmlError, ValueError, ArithmeticError, RuntimeError)  # anything else is a fault, and ends the search

Scorer = Callable[[Any, Any, Any, Floats | None], float]


@dataclass(frozen=True)
class Sample:
    """Rows with their labels and weights."""

    X: Any
    y: Any
    weights: Floats | None


@dataclass(frozen=True)
class Fold:
    """`train` has passed through the fitted steps in front of the model; `test` still has to pass `front`, if any."""

    train: Sample
    test: Sample
    front: Pipeline | None = None
    distances: list[Any] = field(default_factory=list)  # left here by the first task that needs them


@dataclass(frozen=True)
class FoldScore:
    """One candidate's score on one fold, or NaN and the error that stopped it."""

    score: float
    certified: bool = False
    error: Exception | None = None
    shares: Floats = field(default_factory=lambda: np.zeros(1))  # each row's part of the score, where that is known


class CrossValidation:
    """Scores candidates on fixed folds. Steps that no searched parameter touches are fitted once a fold."""

    def __init__(
        self, estimator: Any, searched: Collection[str], data: Sample, splits: list[tuple[Ints, Ints]], scoring: Any
    ) -> None:
        self.estimator, self.data, self.splits = estimator, data, splits
        self.scorer, self.score_name = make_scorer(estimator, scoring), score_name(estimator, scoring)
        self.scores_whole_pipeline = callable(scoring)  # a user's function may look at any step, or at raw rows
        self.front, self.model, self.prefix = _split_off_front(clone(estimator), searched)
        prefix, step = last_step(self.model)
        if "n_jobs" in step.get_params(deep=False):  # the cores go to whole fits
            self.model.set_params(**{f"{prefix}n_jobs": 1})
        weight_arguments(self.model, data.weights)
        size = data.X.nnz if sparse.issparse(data.X) else math.prod(data.X.shape)
        self.kept = [self._prepare(*split) for split in splits] if size * len(splits) <= _KEPT_VALUES else None

    def fold(self, index: int) -> Fold:
        return self.kept[index] if self.kept else self._prepare(*self.splits[index])

    def candidate(self, params: dict[str, Any]) -> Any:
        """An unfitted model with these parameters, given by their full names."""
        own = {name.removeprefix(self.prefix): deepcopy(value) for name, value in params.items()}
        return deepcopy(self.model).set_params(**own)

    def _prepare(self, train_rows: Ints, test_rows: Ints) -> Fold:
        train, test = (rows_of(self.data, rows, train_rows, self.estimator) for rows in (train_rows, test_rows))
        if self.front is None:
            return Fold(train, test)
        front = clone(self.front)
        train = Sample(front.fit_transform(train.X, train.y), train.y, train.weights)
        if self.scores_whole_pipeline:
            return Fold(train, test, front)
        return Fold(train, Sample(front.transform(test.X), test.y, test.weights))


def rows_of(data: Sample, rows: Ints, train_rows: Ints, estimator: Any) -> Sample:
    """Of a precomputed kernel matrix, only the columns of the training rows are kept."""
    X = data.X[rows] if isinstance(data.X, np.ndarray) else _safe_indexing(data.X, rows)
    if get_tags(estimator).input_tags.pairwise:
        X = _safe_indexing(X, train_rows, axis=1)
    return Sample(X, data.y[rows], None if data.weights is None else data.weights[rows])


def score_on_fold(candidate: Any, name: str, fold: Fold, scorer: Scorer) -> FoldScore:
    """Fit a copy of the candidate, whose name in its Pipeline is `name`, and score it."""
    try:
        model = deepcopy(candidate)  # of an unfitted model, and several times quicker than `clone`
        model.fit(fold.train.X, fold.train.y, **weight_arguments(model, fold.train.weights))
        whole = model if fold.front is None else Pipeline([*fold.front.steps, (name, model)])
        outcome = judged(scorer, whole, fold.test)
    except FIT_FAILURES as error:
        return failed(error)
    certificate = getattr(last_step(model)[1], "certificate_", None)
    return replace(outcome, certified=certificate is not None and certificate.ok)


def judged(scorer: Scorer, model: Any, test: Sample) -> FoldScore:
    score = float(scorer(model, test.X, test.y, test.weights))
    if not math.isfinite(score):
        raise InputError(f"The score is {score}. Check the scoring and each fold's classes.")
    return FoldScore(score)


def failed(error: Exception) -> FoldScore:
    return FoldScore(math.nan, error=error.with_traceback(None))


def make_splits(cv: Any, estimator: Any, data: Sample, groups: Any, name: str = "cv") -> list[tuple[Ints, Ints]]:
    """The (train, test) rows of each fold. A number means stratified folds in row order, as in scikit-learn,
    and with groups, folds that keep each group whole."""
    try:
        if groups is not None and isinstance(cv, Integral | None):
            cv = (StratifiedGroupKFold if is_classifier(estimator) else GroupKFold)(5 if cv is None else cv)
        splitter = check_cv(cv, data.y, classifier=is_classifier(estimator))
        rows = np.arange(len(data.y))
        splits = [(rows[train], rows[test]) for train, test in splitter.split(data.X, data.y, groups)]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(
            f"The rows cannot be split into folds: {str(error).rstrip('.')}. "
            f"Give {name} a number of folds that every class can fill, a splitter, or a list of (train, test) indices."
        ) from None
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise InputError(f"{name} gave no folds, or an empty one. Each fold needs training rows and test rows.")
    return splits


def score_name(estimator: Any, scoring: Any) -> str:
    """scikit-learn's name for the score, or "score" if it has none."""
    if scoring is None:
        own_score = getattr(type(last_step(estimator)[1]), "score", None)
        return {ClassifierMixin.score: "accuracy", RegressorMixin.score: "r2"}.get(own_score, "score")
    return scoring if isinstance(scoring, str) else "score"


def make_scorer(estimator: Any, scoring: Any) -> Scorer:
    """A function of (model, X, y, weights). Higher is better."""
    if score_name(estimator, scoring) == "accuracy":
        if is_regressor(estimator):
            raise InputError('scoring="accuracy" is for classes. For a regression use "r2", or leave scoring out.')
        return _accuracy
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise InputError(f"scoring is {scoring!r}, but a search needs one score. Give a name or a function.")
    try:
        scorer = check_scoring(estimator, scoring)
    except (ValueError, TypeError) as error:
        hint = "sklearn.metrics.get_scorer_names() lists the names" if isinstance(scoring, str) else error
        raise InputError(f"scoring={scoring!r} cannot be used: {hint}") from None
    parameters = inspect.signature(scorer).parameters.values()
    takes_weights = any(item.name == "sample_weight" or item.kind is item.VAR_KEYWORD for item in parameters)

    def score(model: Any, X: Any, y: Any, weights: Floats | None) -> float:
        if weights is not None and not takes_weights:
            raise InputError("The scoring function takes no sample_weight. Give it that parameter.")
        try:
            return scorer(model, X, y) if weights is None else scorer(model, X, y, sample_weight=weights)
        except AttributeError as error:
            if callable(scoring):
                raise
            raise InputError(f"scoring={scoring!r} does not suit this estimator: {error}") from None

    return score


def _accuracy(model: Any, X: Any, y: Any, weights: Floats | None) -> float:
    """scikit-learn's accuracy, without input checks that take as long as a small fit."""
    return float(np.average(model.predict(X) == y, weights=weights))


def _split_off_front(estimator: Any, searched: Collection[str]) -> tuple[Pipeline | None, Any, str]:
    """The steps that are the same for all candidates, the model behind them, and that model's parameter prefix."""
    if type(estimator) is Pipeline and len(estimator) > 1:  # a subclass may do more than transform, such as resample
        name, model = estimator.steps[-1]
        if all(parameter.startswith(f"{name}__") for parameter in searched):
            return estimator[:-1], model, f"{name}__"
    return None, estimator, ""
