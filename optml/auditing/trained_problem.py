"""Poses the problem that a model was trained on, from what it stores and what the user adds. Nothing is assumed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from optml.core.arrays import Floats, Matrix
from optml.core.display import show
from optml.core.errors import IndefiniteKernelError, InputError
from optml.core.rationals import to_float
from optml.core.validation import as_classes, as_targets, as_weights, positive
from optml.estimators.stored_model import StoredModel
from optml.kernels.grams import FeatureGram
from optml.kernels.indefinite import unproved_space
from optml.kernels.spec import Kernel
from optml.problems.family import FAMILY, formulate, parameter_names
from optml.problems.formulation import Formulation
from optml.svm.training import TrainingSet

HOW_TO_GIVE = {"C": "C= (-C)", "nu": "nu= (--nu)", "epsilon": "epsilon= (--epsilon)"}
_IN_SVM_TRAIN = {"C": "-c, 1", "nu": "-n, 0.5", "epsilon": "-p, 0.1"}


def formulation_of(stored: StoredModel, given: Mapping[str, Any]) -> Formulation:
    if not stored.parameters.get("intercept", True):
        raise InputError("A model without an intercept cannot be audited. Its own `certificate_` judges it.")
    names = parameter_names(stored.model)
    for name, value in given.items():
        if name not in names:
            raise InputError(f"The model is {stored.model}, which has no {name}. Leave {name} out.")
        if name in stored.parameters and to_float(value, name) != stored.parameters[name]:
            raise InputError(f"The model stores {name}={show(stored.parameters[name])}. Leave {name} out.")
    known = {**stored.parameters, **given}
    if missing := [name for name in names if name in HOW_TO_GIVE and name not in known]:
        asks = (f"Pass {HOW_TO_GIVE[name]}: in svm-train it is {_IN_SVM_TRAIN[name]} by default." for name in missing)
        raise InputError(f"A LIBSVM model file does not store {' or '.join(missing)}. {' '.join(asks)}")
    return formulate(stored.model, **known)


def targets_of(stored: StoredModel, y: Any, weights: Floats) -> np.ndarray | None:
    """y as a TrainingSet takes it: places in the model's classes, targets, or None."""
    if FAMILY[stored.model].target is None:
        return None
    if y is None:
        raise InputError("y is missing. Give the labels or targets that the model was trained on.")
    if stored.classes is None:
        return as_targets(y, len(weights))
    found, codes = as_classes(y, len(weights))
    places = {label: place for place, label in enumerate(stored.classes.tolist())}
    labels = np.array([places.get(label, -1) for label in found.tolist()])[codes]
    if not np.array_equal(np.unique(labels[weights > 0]), np.arange(len(places))):
        raise InputError(
            f"The model's classes are {show(stored.classes[:10].tolist())}, but y's are "
            f"{show(found[np.unique(codes[weights > 0])][:10].tolist())}. Give the labels that it was trained on, "
            "and sample_weight=0 for a class that it left out."
        )
    return labels


def class_factors(stored: StoredModel, class_weight: Any) -> Floats | None:
    """What each class's weights are multiplied by."""
    if class_weight is None:
        return stored.class_weights
    if stored.classes is None or stored.parameters:
        raise InputError("class_weight is only for a classifier in a LIBSVM model file. Leave it out.")
    labels = stored.classes.tolist()
    if not isinstance(class_weight, Mapping) or not class_weight.keys() <= set(labels):
        raise InputError(f"class_weight must map some of the model's labels, {show(labels[:10])}, to their weights.")
    return np.array([positive(class_weight.get(label, 1.0), "A class weight") for label in labels])


def training_set(
    stored: StoredModel, X: Matrix, y: Any, weights: Floats, factors: Floats | None, formulation: Formulation
) -> TrainingSet:
    """The rows in the model's kernel. A `NotConvex` set can be judged point by point, but not solved."""
    weights = weights if factors is None else as_weights(weights * factors[y], len(weights))
    try:
        data = TrainingSet(X, y, weights, stored.kernel, stored.indefinite, formulation.movable)
    except IndefiniteKernelError as error:
        reason = f"The kernel matrix is indefinite (smallest eigenvalue {error.min_eigenvalue:.3g})"
    else:
        return data if stored.w is None or isinstance(data.gram, FeatureGram) else data.finer() or data
    return NotConvex(X, y, weights, stored.kernel, f"{reason}, so no gap proves anything: only KKT is checked.")


class NotConvex(TrainingSet):
    """Rows whose kernel matrix is taken as it is."""

    def __init__(self, X: Matrix, y: Any, weights: Floats, kernel: Kernel, note: str) -> None:
        super().__init__(np.zeros((X.shape[0], 1)), y, weights, Kernel("linear"))
        self.X, self.kernel = X, kernel
        rows = X[self.kept][:, self.kept] if kernel.name == "precomputed" else X[self.kept]
        self._place(unproved_space(kernel, rows, self.kept, note))
