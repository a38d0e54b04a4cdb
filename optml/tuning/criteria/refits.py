"""Leave-one-out by fitting again, for any estimator."""

from typing import Any, TypeAlias

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from optml.core.arrays import Ints
from optml.estimators import SVC, SVR, NuSVC, NuSVR
from optml.tuning.criteria.held_out import TIE
from optml.tuning.criteria.pooled_score import Responses
from optml.tuning.cross_validation import FIT_FAILURES, Sample, rows_of
from optml.tuning.pipelines import last_step, weight_arguments

Answers: TypeAlias = tuple[Responses, bool] | Exception  # with whether every fit behind them was certified


def answers(shared: tuple[Sample, list[str]], task: tuple[list[Any], Ints]) -> list[Answers]:
    """What each estimator says of each of these rows when trained on the others.

    The estimators differ only in their last step, so the steps in front are fitted once for each row.
    """
    (data, methods), (estimators, rows) = shared, task
    first = estimators[0]
    has_front = type(first) is Pipeline and len(first) > 1
    models = [estimator[-1] if has_front else estimator for estimator in estimators]
    models = [on_one_thread(clone(model)) for model in models]
    found: list[list[Answers]] = [[] for _ in models]
    for row in rows:
        others = np.delete(np.arange(len(data.y)), row)
        train, test = rows_of(data, others, others, first), rows_of(data, np.array([row]), others, first).X
        try:
            if has_front:
                front = clone(first[:-1])
                train, test = (
                    Sample(front.fit_transform(train.X, train.y), train.y, train.weights),
                    front.transform(test),
                )
        except FIT_FAILURES as error:
            return [error.with_traceback(None)] * len(models)
        for model, own in zip(models, found, strict=True):
            if not (own and isinstance(own[-1], Exception)):
                own.append(_ask(model, train, test, methods))
    return [joined(own) for own in found]


def on_one_thread(model: Any) -> Any:
    """The cores go to whole fits."""
    return model.set_params(n_jobs=1) if hasattr(model, "n_jobs") else model


def _fitted(model: Any, train: Sample, test: Any) -> Any:
    """Leaving out the next row changes one training row, so optml's models start from their last answer.
    The sign of a tie could depend on that start, so a tie is fitted from scratch."""
    if type(model) in (SVC, NuSVC, SVR, NuSVR) and model.max_iter == -1:
        model.warm_start = True
        if model.fit(train.X, train.y, train.weights)._decide(test, np.abs).min() > TIE:
            return model
    return clone(model).fit(train.X, train.y, **weight_arguments(model, train.weights))


def _ask(model: Any, train: Sample, test: Any, methods: list[str]) -> Answers:
    try:
        model = _fitted(model, train, test)
        responses = {method: getattr(model, method)(test) for method in methods}
    except FIT_FAILURES as error:
        return error.with_traceback(None)
    certificate = getattr(last_step(model)[1], "certificate_", None)
    return responses, certificate is not None and certificate.ok


def joined(parts: list[Answers]) -> Answers:
    """The parts' rows in turn. Scores for each class are left out if some fit lost a class with its only row."""
    found = [part for part in parts if not isinstance(part, Exception)]
    if len(found) < len(parts):
        return next(part for part in parts if isinstance(part, Exception))
    columns = {method: [own[method] for own, _ in found if method in own] for method in found[0][0]}
    return {
        method: np.concatenate(values)
        for method, values in columns.items()
        if len(values) == len(found) and len({value.shape[1:] for value in values}) == 1
    }, all(certified for _, certified in found)
