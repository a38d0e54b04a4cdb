"""LIBSVM, through scikit-learn, as the reference row."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import svm
from sklearn.base import BaseEstimator

from optml.core.arrays import Matrix
from optml.core.errors import InputError
from optml.estimators import ESTIMATORS
from optml.kernels.spec import stretched
from optml.svm.problem import SVMProblem


def unfitted(problem: SVMProblem, options: dict[str, Any]) -> tuple[BaseEstimator, Matrix]:
    """scikit-learn's estimator for this problem, and the X to fit it to."""
    parameters, kernel = dict(problem.formulation.parameters), problem.kernel
    if not problem.intercept:
        raise InputError("It always has an intercept.")
    if parameters.pop("loss", "hinge") != "hinge":
        raise InputError("It has no squared hinge.")
    if getattr(problem.data.space, "projection", None) is not None:
        raise InputError("It cannot clip an indefinite kernel matrix.")
    parameters |= {"kernel": kernel.name, "gamma": kernel.gamma, "degree": kernel.degree, "coef0": kernel.coef0}
    X = stretched(problem.X, kernel.scales)
    if sparse.issparse(X) and kernel.name == "precomputed":
        X = X.toarray()
    elif sparse.issparse(X):
        X = sparse.csr_matrix((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), shape=X.shape)
    return getattr(svm, ESTIMATORS[problem.model].__name__)(**options, **parameters), X
