"""scikit-learn estimators. `fit` only assembles the parts."""

from typing import Any

from optml.estimators.one_class_svm import OneClassSVM
from optml.estimators.regressors import SVR, NuSVR
from optml.estimators.svc import SVC, NuSVC

ESTIMATORS: dict[str, Any] = {kind.model: kind for kind in (SVC, NuSVC, SVR, NuSVR, OneClassSVM)}
