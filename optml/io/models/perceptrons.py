"""The Perceptron estimator."""

import sys
from typing import Any

import numpy as np

from optml.certificate.separating_plane import Plane
from optml.estimators.perceptron_estimator import Perceptron
from optml.io.models.decision_functions import restored_kernel, stored_kernel
from optml.io.models.fields import Fields, stored_matrix
from optml.io.models.labels import restored_labels, stored_labels
from optml.io.models.parameters import constructed, stored_parameters
from optml.kernels.spec import Kernel
from optml.perceptron.update_rules import PlaneRun


def stored_perceptron(perceptron: Perceptron) -> dict[str, Any]:
    linear = perceptron.kernel == "linear"
    kernel = stored_kernel(Kernel("linear") if linear else perceptron._kernel)
    if linear:
        function: dict[str, Any] = {"weights": perceptron.coef_}
    else:
        vectors = None if perceptron.kernel == "precomputed" else stored_matrix(perceptron.support_vectors_)
        function = {"rows": perceptron.support_, "vectors": vectors, "coefficients": perceptron.dual_coef_}
    training = {
        "alpha": np.atleast_2d(perceptron.alpha_),
        "start_weights": np.array([start.w for start in perceptron._starts]),
        "start_offsets": np.array([start.b for start in perceptron._starts]),
        "updates": np.array([run.updates for run in perceptron._runs]),
        "passes": np.array([run.passes for run in perceptron._runs]),
        "converged": np.array([run.converged for run in perceptron._runs]),
        "separated": perceptron.separated_,
    }
    return {
        "kind": "perceptron",
        "kernel": kernel,
        "parameters": stored_parameters(perceptron),
        "labels": stored_labels(perceptron.classes_),
        "function": function | {"offsets": perceptron.intercept_},
        "training": training,
    }


def restored_perceptron(fields: Fields, width: int, names: np.ndarray | None) -> Perceptron:
    perceptron, function = constructed(Perceptron, fields), fields.part("function")
    perceptron._kernel = restored_kernel(fields.part("kernel"), width)
    kernel = fields.part("parameters").text("kernel", [str(perceptron._kernel.source)])
    perceptron.classes_ = restored_labels(fields)
    n_planes = len(perceptron.classes_) if len(perceptron.classes_) > 2 else 1
    perceptron.intercept_ = function.floats("offsets", n_planes)
    if kernel == "linear":
        perceptron.coef_ = function.floats("weights", n_planes, width)
    else:
        perceptron.support_ = function.indices("rows", None, below=width if kernel == "precomputed" else sys.maxsize)
        perceptron.dual_coef_ = function.floats("coefficients", n_planes, len(perceptron.support_))
        if kernel != "precomputed":
            perceptron.support_vectors_ = function.matrix("vectors", len(perceptron.support_), width)
    _restore_training(perceptron, fields.part("training"), width, n_planes)
    perceptron.n_features_in_ = width
    if names is not None:
        perceptron.feature_names_in_ = names
    return perceptron


def _restore_training(perceptron: Any, fields: Fields, width: int, n_planes: int) -> None:
    """What `report` and the counting attributes need."""
    alpha, starts = fields.floats("alpha", n_planes, None), fields.floats("start_weights", n_planes, width)
    updates, passes = (fields.indices(name, n_planes, below=sys.maxsize).tolist() for name in ("updates", "passes"))
    converged = fields.array("converged", (n_planes,), "b").tolist()
    weights = getattr(perceptron, "coef_", starts)
    perceptron._starts = list(map(Plane, starts, fields.floats("start_offsets", n_planes)))
    perceptron._runs = list(map(PlaneRun, weights, perceptron.intercept_, alpha, updates, passes, converged))
    perceptron.alpha_ = alpha[0] if n_planes == 1 else alpha
    perceptron.n_updates_, perceptron.n_iter_, perceptron.converged_ = sum(updates), max(passes), all(converged)
    perceptron.separated_ = fields.flag("separated")
