"""How much leaving out one row changes the problem of the others: their scale, the kernel's width, a class's cost.

A row's drift is the largest such change, as a share of what is changed. It is of the order of 1/n, but for outliers.
"""

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from optml.core.arrays import Floats, Ints
from optml.core.validation import as_matrix, as_weights
from optml.io.tables.preprocessing import Preprocessor
from optml.tuning.cross_validation import FIT_FAILURES
from optml.tuning.pipelines import Estimator
from optml.tuning.sample import Features, Sample

MOST_ENTRIES = 5 * 10**7  # rows × features of the dense copy that a drift is computed on

_SCALERS = {StandardScaler: "standard", MinMaxScaler: "minmax", MaxAbsScaler: "maxabs"}


def scalings(front: Estimator | None, X: Features) -> list[str] | None:
    """How the steps in front scale each column, leaving out those that do nothing. None if they do more than that.

    Filling gaps with a mean counts as "standard", since it moves with each row just as that does.
    """
    is_complete = sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind == "f" and not np.isnan(X).any())
    found = []
    for _, step in [] if front is None else front.steps:
        if type(step) is Preprocessor:
            found += [] if step.scale == "none" else [step.scale]
            found += [] if is_complete and not len(step.categorical) else ["standard"]
        elif type(step) is SimpleImputer and step.strategy == "mean":
            found.append("standard")
        elif type(step) in _SCALERS:
            found.append(_SCALERS[type(step)])
        elif step not in (None, "passthrough"):
            return None
    return found


def dense(X: Features) -> Floats:
    matrix = as_matrix(X)
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def of_scaling(scaling: str, Z: Floats) -> Floats:
    """Each row's drift, where Z is all the rows as they were scaled together."""
    Z = Z[:, np.ptp(Z, axis=0) > 0]
    if scaling == "standard":
        scores = np.abs(Z - Z.mean(axis=0)) / Z.std(axis=0)
        shifts = scores + scores**2 / 2  # of the mean and of the deviation, in deviations over n
        return shifts.max(axis=1, initial=0.0) / (len(Z) - 1)
    if scaling == "maxabs":
        return _of_extreme(np.abs(Z), np.abs(Z).max(axis=0))
    return np.maximum(_of_extreme(Z, np.ptp(Z, axis=0)), _of_extreme(-Z, np.ptp(Z, axis=0)))


def _of_extreme(Z: Floats, ranges: Floats) -> Floats:
    """A column's largest entry takes its lead over the next one out of the range."""
    leads = np.maximum(Z - np.partition(Z, -2, axis=0)[-2], 0.0)
    with np.errstate(divide="ignore"):
        return (leads / (ranges - leads)).max(axis=1, initial=0.0)


def by_refitting(shared: tuple[Estimator, Sample, Floats], rows: Ints) -> Floats:
    """For steps of any kind: these rows' drifts, from fitting the steps without each. Z is all the rows after them."""
    front, data, Z = shared
    deviations, drifts = Z.std(axis=0), np.full(len(rows), np.inf)
    for at, row in enumerate(rows):
        others = np.delete(np.arange(len(Z)), row)
        train, test = data.rows(others, others, front), data.rows(np.array([row]), others, front)
        try:
            steps = clone(front)
            trained, tested = dense(steps.fit_transform(train.X, train.y)), dense(steps.transform(test.X))
        except FIT_FAILURES:
            continue
        if trained.shape == (len(others), Z.shape[1]):
            column_shifts = np.sqrt(((trained - Z[others]) ** 2).mean(axis=0))
            with np.errstate(all="ignore"):
                of_columns = np.where(column_shifts > 0, column_shifts / deviations, 0.0).max()
                own_size = max(np.linalg.norm(Z[row] - Z.mean(axis=0)), np.linalg.norm(deviations))
                drifts[at] = np.fmax(of_columns, np.linalg.norm(tested - Z[row]) / own_size)
    return drifts


def of_scaled_gamma(Z: Floats, data: Sample) -> Floats:
    """gamma="scale" divides by the variance of all the entries."""
    weights = as_weights(data.weights, len(Z))
    squares = ((Z - np.average(Z.mean(axis=1), weights=weights)) ** 2).mean(axis=1)
    variance = np.average(squares, weights=weights) or 1.0
    return weights / weights.sum() * (1 + squares / variance)


def of_balanced_classes(data: Sample) -> Floats:
    """class_weight="balanced" divides a class's cost by its total weight."""
    weights, labels = as_weights(data.weights, len(data.y)), np.unique(data.y, return_inverse=True)[1]
    totals = np.bincount(labels, weights)[labels]
    return np.divide(weights, totals, out=np.zeros(len(weights)), where=totals > 0)
