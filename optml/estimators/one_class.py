"""Outlier detection with the one-class SVM. `KernelMachine` describes the parameters that all SVMs share."""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from optml.certificate import DEFAULT_TOL
from optml.core.arrays import Floats, Ints, Matrix
from optml.estimators import inputs
from optml.estimators.machine import KernelMachine


class OneClassSVM(OutlierMixin, KernelMachine):
    """scikit-learn's OneClassSVM, with every fit certified to `tol` in `certificate_`.

    A point on the boundary, within the certificate's accuracy, has a decision value of 0 and is an inlier.
    """

    model = "one-class"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: Any = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = DEFAULT_TOL,
        cache_size: float = 500,
        verbose: bool = False,
        max_iter: int = -1,
        solver: str = "native",
        indefinite: str = "auto",
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._remember(locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Solve and certify. `y` is not used."""
        return super().fit(X, None, sample_weight)

    def _read(self, X: Any, y: Any) -> tuple[Matrix, Any]:
        return inputs.training_rows(self, X), None

    @property
    def offset_(self) -> Floats:
        """ρ"""
        return -self.intercept_

    @property
    def boundary_width_(self) -> float:
        """How far from 0 the fit's inaccuracy can put the decision value of a point on the boundary."""
        return 2 * max(DEFAULT_TOL, self.certificate_.residuals["complementary_slackness"]) * self.certificate_.unit

    def decision_function(self, X: Any) -> Floats:
        """f(x) = w·φ(x) − ρ, which is negative for outliers."""
        values = self._decide(X, lambda values: values[:, 0])
        return np.where(np.abs(values) <= self.boundary_width_, 0.0, values)

    def score_samples(self, X: Any) -> Floats:
        """w·φ(x)"""
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> Ints:
        """+1 for an inlier, and −1 for an outlier."""
        return np.where(self.decision_function(X) >= 0, 1, -1)
