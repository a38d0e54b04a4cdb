"""Nested cross-validation: the whole search is run on each outer fold's training rows, and judged on the rest."""

from collections.abc import Iterable
from copy import copy
from numbers import Integral
from typing import NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit

from optml.core.arrays import Floats, Ints
from optml.core.errors import InputError
from optml.core.validation import whole
from optml.tuning.pipelines import Estimator
from optml.tuning.sample import Metadata, metadata_at
from optml.tuning.splits import Folding, Split, make_splits
from optml.tuning.study import Study


class OuterFold(NamedTuple):
    train: Ints
    test: Ints
    inner_cv: Folding


def outer_folds(nested: Folding, study: Study) -> list[OuterFold]:
    """Listed folds may keep groups or times apart in a way that only they show, so the outer ones are among them."""
    if nested is None:
        return []

    def splits(cv: Folding, name: str) -> list[Split]:
        return make_splits(cv, study.estimator, study.data, study.routes.splits[name], name)

    count = whole(nested, "nested", 2) if isinstance(nested, Integral) else None
    if not isinstance(study.cv, Iterable | PredefinedSplit):
        if count and isinstance(study.cv, TimeSeriesSplit):  # plain folds would train on the future
            nested = TimeSeriesSplit(count, gap=study.cv.gap)
        return [OuterFold(train, test, study.cv) for train, test in splits(nested, "nested")]
    listed = splits(study.cv, "cv")
    if count and count > len(listed):
        raise InputError(f"nested={count} takes its outer folds from cv, which lists {len(listed)}. Lower nested.")
    outer = listed[-count:] if count else splits(nested, "nested")
    return [OuterFold(train, test, _within(train, listed)) for train, test in outer]


def _within(rows: Ints, splits: list[Split]) -> list[Split]:
    """What is left of the splits among these rows, as positions in `rows`."""
    parts = ((np.isin(rows, train).nonzero()[0], np.isin(rows, test).nonzero()[0]) for train, test in splits)
    if inner := [(train, test) for train, test in parts if len(train) and len(test)]:
        return inner
    raise InputError("An outer fold's training rows hold none of the folds in cv. List more folds, or lower nested.")


def nested_scores(search: Estimator, study: Study, metadata: Metadata, folds: list[OuterFold]) -> Floats:
    """`metadata` holds the arguments of the search's `fit`, which each inner search gets for its own rows."""
    data, scores = study.data, []
    for number, fold in enumerate(folds, 1):
        checkpoint = search.checkpoint and f"{search.checkpoint}.{number}"
        inner = copy(search).set_params(cv=fold.inner_cv, nested=None, checkpoint=checkpoint)
        inner = clone(inner)  # only now, since a generator of folds cannot be cloned
        train = data.rows(fold.train, fold.train, study.estimator)
        inner.fit(train.X, train.y, **metadata_at(metadata, fold.train, len(data.y)))
        scores.append(study.scorer(inner.best_estimator_, data.rows(fold.test, fold.train, study.estimator)))
    return np.array(scores)
