"""From `cv` to the training rows and test rows of each fold."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from scipy.stats import rankdata
from sklearn.base import is_classifier, is_regressor
from sklearn.model_selection import BaseCrossValidator, GroupKFold, KFold, StratifiedGroupKFold, check_cv

from optml.core.arrays import Ints
from optml.core.errors import InputError
from optml.tuning.pipelines import Estimator
from optml.tuning.sample import Metadata, Sample

Split: TypeAlias = tuple[Ints, Ints]
Folding: TypeAlias = int | BaseCrossValidator | Iterable[Any] | None  # what scikit-learn takes as `cv`

_USUAL_FOLDS = 5
_FOLLOWS_ORDER = 0.8  # rank correlation with the row number; at that, each fold in row order holds a range of its own
_ONE_WAY = 0.95  # of the steps from row to row; sorted files that were joined step back once at each joint
_FEWEST_TO_TELL = 10  # fewer rows may well be in order by chance


def make_splits(cv: Folding, estimator: Estimator, data: Sample, metadata: Metadata, name: str = "cv") -> list[Split]:
    """A number means folds in row order, stratified for classes, as in scikit-learn. With groups, it means folds that
    keep each group whole, and for rows that are sorted by a real target, folds that each span the whole range."""
    if isinstance(cv, str):
        raise InputError(f'Give {name} a number of folds or a splitter, not text. Leave-one-out is criterion="loo".')
    try:
        if isinstance(cv, Integral | None):
            count = _USUAL_FOLDS if cv is None else int(cv)
            if "groups" in metadata:
                cv = (StratifiedGroupKFold if is_classifier(estimator) else GroupKFold)(count)
            elif deals_rows(cv, estimator, data, metadata):
                cv = dealt_splits(data.y, count)
        splitter = check_cv(cv, data.y, classifier=is_classifier(estimator))
        rows = np.arange(len(data.y))
        splits = [(rows[train], rows[test]) for train, test in splitter.split(data.X, data.y, **metadata)]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(
            f"The rows cannot be split into folds: {str(error).rstrip('.')}. "
            f"Give {name} a number of folds that every class can fill, a splitter, or a list of (train, test) indices."
        ) from None
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise InputError(f"{name} gave no folds, or an empty one. Each fold needs training rows and test rows.")
    return splits


def deals_rows(cv: Folding, estimator: Estimator, data: Sample, metadata: Metadata) -> bool:
    """Whether `make_splits` deals the rows out. Folds in row order would test on targets that training never saw."""
    is_plain_number = isinstance(cv, Integral | None) and "groups" not in metadata
    return is_plain_number and is_regressor(estimator) and _is_sorted(data.y)


def _is_sorted(targets: np.ndarray) -> bool:
    """Up or down, wholly or nearly, or in a few sorted runs."""
    ranks = rankdata(targets.astype(np.float64))
    steps = np.sign(np.diff(ranks))
    if len(ranks) < _FEWEST_TO_TELL or not steps.any():
        return False
    commonest_way = max(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0))
    correlation = np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]
    return bool(commonest_way >= _ONE_WAY * np.count_nonzero(steps) or abs(correlation) >= _FOLLOWS_ORDER)


def dealt_splits(targets: np.ndarray, count: int) -> list[Split]:
    """Rows go to the folds in turn, by rising target."""
    KFold(count)  # refuses fewer than two folds
    folds = np.empty(len(targets), dtype=np.int64)
    folds[np.argsort(targets.astype(np.float64), kind="stable")] = np.arange(len(targets)) % count
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(count)]
