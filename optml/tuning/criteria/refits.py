"""Leave-one-out by fitting again, for any estimator."""

from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from optml.core.arrays import Bools, Ints
from optml.estimators import SVC, SVR, NuSVC, NuSVR
from optml.tuning.criteria.held_out import TIE
from optml.tuning.criteria.pooled_score import Responses
from optml.tuning.cross_validation import FIT_FAILURES
from optml.tuning.pipelines import Estimator, front_of, is_certified, last_step, on_one_thread
from optml.tuning.sample import Features, Sample

PAIR_VALUES = "pair values"  # among the responses of optml's own models: f(x) for each pair of classes


class Refits(NamedTuple):
    """One task. `wanted[k, r]` says whether `estimators[k]` is to be fitted without `rows[r]`.

    With `shares_front` they differ only in their last step, so the steps in front are fitted once for each row.
    """

    estimators: list[Estimator]
    rows: Ints
    wanted: Bools
    shares_front: bool


class Refitted(NamedTuple):
    """What a model says of one row that it was not trained on."""

    row: int
    responses: Responses
    certified: bool


def refit(shared: tuple[Sample, list[str]], task: Refits) -> list[list[Refitted] | Exception]:
    """For each estimator, its answers by these methods, or the error that stopped it."""
    data, methods = shared
    whole = task.estimators[0]
    front = front_of(whole) if task.shares_front else None
    models = [on_one_thread(clone(last_step(own)[1] if task.shares_front else own)) for own in task.estimators]
    found: list[list[Refitted] | Exception] = [[] for _ in models]
    for row, wanted in zip(task.rows, task.wanted.T, strict=True):
        others = np.delete(np.arange(len(data.y)), row)
        train, test = data.rows(others, others, whole), data.rows(np.array([row]), others, whole).X
        try:
            if task.shares_front:
                train, test = _behind(front, train, test)
        except FIT_FAILURES as error:
            return [error.with_traceback(None)] * len(models)
        for at in np.flatnonzero(wanted):
            if isinstance(answers := found[at], list):
                try:
                    answers.append(_ask(models[at], row, train, test, methods))
                except FIT_FAILURES as error:
                    found[at] = error.with_traceback(None)
    return found


def _behind(front: Estimator | None, train: Sample, test: Features) -> tuple[Sample, Features]:
    if front is None:
        return train.for_last_step(train.X), test
    steps = clone(front)
    return train.for_last_step(steps.fit_transform(train.X, train.y)), steps.transform(test)


def _ask(model: Estimator, row: int, train: Sample, test: Features, methods: list[str]) -> Refitted:
    """Leaving out the next row changes few training rows, so optml's models start from their last answer.
    The sign of a tie could depend on that start, so a tie is fitted from scratch."""
    responses = {}
    if type(model) in (SVC, NuSVC, SVR, NuSVR) and model.max_iter == -1:
        model.warm_start = True
        responses[PAIR_VALUES] = train.fit(model)._decide(test, np.asarray)
    if not responses or not np.abs(responses[PAIR_VALUES]).min() > TIE:
        model = train.fit(clone(model))
    responses |= {method: getattr(model, method)(test) for method in methods}
    return Refitted(row, responses, is_certified(model))
