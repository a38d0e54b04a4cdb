"""The five SVM estimators."""

import sys
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from optml.core.threads import thread_count
from optml.core.validation import one_of
from optml.estimators.classifier import KernelClassifier
from optml.io.models.calibration import OneVsRestCalibration
from optml.io.models.certificates import restore_record, stored_record
from optml.io.models.decision_functions import restored_function, restored_kernel, stored_function, stored_kernel
from optml.io.models.fields import Fields, stored_matrix
from optml.io.models.labels import restored_labels, stored_labels
from optml.io.models.parameters import constructed, stored_parameters


def stored_machine(svm: Any) -> dict[str, Any]:
    document = {"kind": svm.model, "kernel": stored_kernel(svm._kernel), "parameters": stored_parameters(svm)}
    if isinstance(svm, KernelClassifier):
        document |= {"labels": stored_labels(svm.classes_), "class_weights": svm.class_weight_}
        document["calibration"] = svm._calibration and _stored_calibration(svm._calibration)
        document["pair_sigmoids"] = svm._sigmoids
    solution = {
        "n_rows": svm.shape_fit_[0],
        "rows": svm.support_,
        "counts": svm.n_support_,
        "vectors": None if svm._kernel.name == "precomputed" else stored_matrix(svm.support_vectors_),
        "coefficients": stored_matrix(svm.dual_coef_),
        "intercepts": svm.intercept_,
        "iterations": np.atleast_1d(svm.n_iter_),
    }
    return document | {"function": stored_function(svm._model), "solution": solution} | stored_record(svm)


def restored_machine(kind: type, fields: Fields, width: int, names: np.ndarray | None) -> Any:
    svm, classes = constructed(kind, fields), []
    thread_count(svm.n_jobs)
    svm._kernel = restored_kernel(fields.part("kernel"), width)
    fields.part("parameters").text("kernel", [str(svm._kernel.source)])
    if isinstance(svm, KernelClassifier):
        one_of(svm.decision_function_shape, "decision_function_shape", ("ovr", "ovo"))
        svm.classes_ = restored_labels(fields)
        classes = svm.classes_.tolist()
        svm.class_weight_ = fields.floats("class_weights", len(classes))
        svm._calibration = None
        if fields.has("calibration"):
            svm._calibration = _restored_calibration(kind, fields.part("calibration"), width, names, classes)
    n_outputs = max(1, len(classes) * (len(classes) - 1) // 2)
    svm._model = restored_function(fields.part("function"), svm._kernel, width, n_outputs)
    if classes and fields.has("pair_sigmoids"):
        svm._sigmoids = fields.floats("pair_sigmoids", n_outputs, 2)
    restore_record(svm, fields, list(combinations(classes, 2)))
    svm.fit_status_ = int(not svm.certificate_.ok)
    _restore_solution(svm, fields.part("solution"), width, len(classes), n_outputs)
    svm.n_features_in_ = width
    if names is not None:
        svm.feature_names_in_ = names
    return svm


def _restore_solution(svm: Any, fields: Fields, width: int, n_classes: int, n_outputs: int) -> None:
    def matrix(name: str, *shape: int) -> Any:
        values = fields.matrix(name, *shape)
        return sparse.csr_matrix(values) if sparse.issparse(values) else values

    svm.shape_fit_ = fields.whole("n_rows", 1), width
    svm.support_ = fields.indices("rows", None, below=svm.shape_fit_[0])
    count = len(svm.support_)
    svm.n_support_ = fields.indices("counts", max(1, n_classes), below=count + 1)
    fields.require(svm.n_support_.sum() == count, "counts", f"{count} in all")
    svm.support_vectors_ = np.empty((0, 0)) if svm._kernel.name == "precomputed" else matrix("vectors", count, width)
    svm.dual_coef_ = matrix("coefficients", max(1, n_classes - 1), count)
    svm.intercept_ = fields.floats("intercepts", n_outputs)
    steps = fields.indices("iterations", n_outputs, below=sys.maxsize)
    svm.n_iter_ = steps if n_classes else int(steps[0])


def _stored_calibration(calibration: OneVsRestCalibration) -> dict[str, Any]:
    labels, estimator = stored_labels(calibration.labels), stored_machine(calibration.estimator)
    return {"labels": labels, "sigmoids": calibration.sigmoids, "estimator": estimator}


def _restored_calibration(
    kind: type, fields: Fields, width: int, names: np.ndarray | None, classes: list[Any]
) -> OneVsRestCalibration:
    fields.require(not fields.part("estimator").has("calibration"), "estimator", "without a calibration")
    plain, labels = restored_machine(kind, fields.part("estimator"), width, names), restored_labels(fields)
    agree = plain.classes_.tolist() == classes and set(classes) <= set(labels.tolist())
    fields.require(agree and plain.decision_function_shape == "ovr", "estimator", "the classifier's twin")
    return OneVsRestCalibration(plain, labels, fields.floats("sigmoids", 1 if len(classes) == 2 else len(classes), 2))
