"""Nested cross-validation: the whole search is run on each outer fold's training rows, and judged on the rest."""

from collections.abc import Iterable
from copy import copy
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit

from optml.core.arrays import Floats, Ints
from optml.core.errors import InputError
from optml.core.validation import whole
from optml.tuning.cross_validation import make_splits, rows_of
from optml.tuning.study import Study

OuterFold: TypeAlias = tuple[Ints, Ints, Any]  # training rows, test rows, and the inner search's cv


def outer_folds(nested: Any, study: Study) -> list[OuterFold]:
    """Listed folds may keep groups or times apart in a way that only they show, so the outer ones are among them."""
    if nested is None:
        return []

    def splits(cv: Any, name: str) -> list[tuple[Ints, Ints]]:
        return make_splits(cv, study.estimator, study.data, study.groups, name)

    count = whole(nested, "nested", 2) if isinstance(nested, Integral) else None
    if not isinstance(study.cv, Iterable | PredefinedSplit):
        if count and isinstance(study.cv, TimeSeriesSplit):  # plain folds would train on the future
            nested = TimeSeriesSplit(count, gap=study.cv.gap)
        return [(train, test, study.cv) for train, test in splits(nested, "nested")]
    listed = splits(study.cv, "cv")
    if count and count > len(listed):
        raise InputError(f"nested={count} takes its outer folds from cv, which lists {len(listed)}. Lower nested.")
    outer = listed[-count:] if count else splits(nested, "nested")
    return [(train, test, _within(train, listed)) for train, test in outer]


def _within(rows: Ints, splits: list[tuple[Ints, Ints]]) -> list[tuple[Ints, Ints]]:
    """What is left of the splits among these rows, as positions in `rows`."""
    parts = ((np.isin(rows, train).nonzero()[0], np.isin(rows, test).nonzero()[0]) for train, test in splits)
    if inner := [(train, test) for train, test in parts if len(train) and len(test)]:
        return inner
    raise InputError("An outer fold's training rows hold none of the folds in cv. List more folds, or lower nested.")


def nested_scores(search: Any, study: Study, folds: list[OuterFold]) -> Floats:
    scores = []
    for number, (train_rows, test_rows, cv) in enumerate(folds, 1):
        train, test = (rows_of(study.data, rows, train_rows, study.estimator) for rows in (train_rows, test_rows))
        own = {"cv": cv, "nested": None, "checkpoint": search.checkpoint and f"{search.checkpoint}.{number}"}
        inner = clone(copy(search).set_params(**own))  # a generator of folds cannot be cloned
        groups = None if study.groups is None else np.asarray(study.groups)[train_rows]
        scores.append(inner.fit(train.X, train.y, train.weights, groups=groups).score(test.X, test.y, test.weights))
    return np.array(scores)
