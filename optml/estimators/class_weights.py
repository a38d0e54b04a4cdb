"""Turns `class_weight` into a factor for each class."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from optml.core.arrays import Floats, Ints
from optml.core.errors import InputError, SizeLimitError
from optml.core.validation import one_of

ClassWeight: TypeAlias = Mapping[Any, float] | str | None

MAX_CLASSES = 1_000  # half a million pairs


class WeightedClasses(NamedTuple):
    """The classes that have weight and their `factors`; each row's place among them, and its weight with its factor."""

    classes: np.ndarray
    factors: Floats
    labels: Ints
    weights: Floats


def weigh_classes(class_weight: ClassWeight, classes: np.ndarray, labels: Ints, weights: Floats) -> WeightedClasses:
    """A class with no weight left is dropped, as if its rows were not there."""
    totals = np.asarray(np.bincount(labels, weights), np.float64)
    factors = _factors(class_weight, classes, totals)
    present = totals * factors > 0
    if np.count_nonzero(present) < 2:
        empty = classes[~present].tolist()[0]
        raise InputError(f"The class {empty!r} has zero total weight, which leaves only one class to fit.")
    weights = weights if class_weight is None else weights * factors[labels]
    labels = labels if present.all() else (np.cumsum(present) - 1).clip(min=0)[labels]
    return WeightedClasses(classes[present], factors[present], labels, weights)


def require_few_classes(classes: np.ndarray) -> None:
    if len(classes) > MAX_CLASSES:
        raise SizeLimitError(f"y has {len(classes):,} classes, past the limit of {MAX_CLASSES:,}. Is it a label?")


def _factors(class_weight: ClassWeight, classes: np.ndarray, totals: Floats) -> Floats:
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str):
        one_of(class_weight, "class_weight", ("balanced",))
        even_share = totals.sum() / np.count_nonzero(totals)
        return np.divide(even_share, totals, out=np.ones(len(classes)), where=totals > 0)
    try:
        factors = compute_class_weight(class_weight, classes=classes, y=classes)
    except ValueError as error:
        raise InputError(f"class_weight does not fit y: {error}") from None
    if not (np.isfinite(factors).all() and factors.min() >= 0):
        raise InputError("class_weight contains a negative value, NaN or infinity. It must be finite and ≥ 0.")
    return factors
