"""What LinearSVC and LinearSVR share. As in scikit-learn, they predict from `coef_` and `intercept_` alone."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.extmath import safe_sparse_dot

from optml.core.arrays import Floats, Matrix
from optml.core.errors import InputError
from optml.estimators import inputs
from optml.estimators.base import CertifiedEstimator
from optml.kernels.base_space import Expansion
from optml.kernels.models import FeatureModel
from optml.kernels.spec import Kernel
from optml.svm.fitting import Fit, Settings
from optml.svm.training import TrainingSet


class LinearMachine(CertifiedEstimator):
    model: str  # its name in a model file
    C: float
    dual: str | bool
    fit_intercept: bool
    coef_: Matrix
    intercept_: Floats | float

    def _settings(self) -> Settings:
        """A limit on the steps is meant for passes over the rows, of which it takes far fewer than of SMO's steps."""
        if self.dual not in ("auto", True, False):
            raise InputError(f'dual must be "auto", True or False, not {self.dual!r}.')
        return Settings(tol=self.tol, max_iter=self._step_limit, by_passes=self._step_limit is not None)

    def _training_set(self, X: Matrix, y: np.ndarray, weights: Floats) -> TrainingSet:
        if self.fit_intercept not in (True, False):
            raise InputError(f"fit_intercept must be True or False, not {self.fit_intercept!r}.")
        return TrainingSet(X, y, weights, Kernel("linear"), movable=bool(self.fit_intercept), narrow=True)

    def _keep(self, data: TrainingSet, fits: list[Fit], planes: list[Expansion] | None = None) -> None:
        """`planes` are those of the fits, unless one fit has several."""
        self._record(fits)
        model = data.space.model(planes or [fit.expansion for fit in fits])
        assert isinstance(model, FeatureModel)
        self.coef_ = model.dense_planes()
        self.intercept_ = model.intercepts if self.fit_intercept else 0.0
        self.n_iter_ = max(1, *(int(fit.report.iterations or 0) for fit in fits))

    def _values(self, X: ArrayLike | Matrix) -> Floats:
        rows = inputs.new_data(self, X)
        if rows.shape[1] != self.coef_.shape[-1]:  # only where coef_ was set by hand
            raise InputError(f"X has {rows.shape[1]} features, but coef_ has {self.coef_.shape[-1]}.")
        return safe_sparse_dot(rows, self.coef_.T, dense_output=True) + self.intercept_
