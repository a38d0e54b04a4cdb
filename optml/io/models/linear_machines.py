"""LinearSVC and LinearSVR."""

from typing import Any

import numpy as np
from scipy import sparse

from optml.estimators.linear import LinearMachine
from optml.estimators.linear_svc import LinearSVC, planes_of
from optml.estimators.linear_svr import LinearSVR
from optml.io.models.certificates import restore_record, stored_record
from optml.io.models.fields import Fields, stored_matrix
from optml.io.models.labels import restored_labels, stored_labels
from optml.io.models.parameters import constructed, stored_parameters

LINEAR_ESTIMATORS: dict[str, type[LinearMachine]] = {kind.model: kind for kind in (LinearSVC, LinearSVR)}


def stored_linear_machine(svm: LinearMachine) -> dict[str, Any]:
    weights = svm.coef_ if sparse.issparse(svm.coef_) else np.atleast_2d(np.asarray(svm.coef_, np.float64))
    offsets = np.asarray(svm.intercept_, np.float64)
    return {
        "kind": svm.model,
        "parameters": stored_parameters(svm),
        "labels": stored_labels(svm.classes_) if isinstance(svm, LinearSVC) else None,
        "function": {"weights": stored_matrix(weights), "offsets": offsets if offsets.ndim else float(offsets)},
        "iterations": svm.n_iter_,
        **stored_record(svm),
    }


def restored_linear_machine(kind: type[LinearMachine], fields: Fields, width: int, names: np.ndarray | None) -> Any:
    svm, function, planes = constructed(kind, fields), fields.part("function"), []
    if isinstance(svm, LinearSVC):
        svm.classes_ = restored_labels(fields)
        planes = planes_of(svm.classes_.tolist())
        weights = function.matrix("weights", len(planes), width)
        svm.coef_ = sparse.csr_matrix(weights) if sparse.issparse(weights) else weights
    else:
        svm.coef_ = function.floats("weights", 1, width)[0]
    for_each_plane = isinstance(function.values.get("offsets"), np.ndarray)
    svm.intercept_ = function.floats("offsets", len(planes) or 1) if for_each_plane else function.number("offsets")
    restore_record(svm, fields, planes if fields.part("certificate").parts("pairs") else [])
    svm.n_iter_, svm.n_features_in_ = fields.whole("iterations"), width
    if names is not None:
        svm.feature_names_in_ = names
    return svm
