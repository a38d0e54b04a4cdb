"""Support vector regression. `KernelMachine` describes the parameters that all SVMs share."""

from typing import Any

from sklearn.base import RegressorMixin

from optml.certificate import DEFAULT_TOL
from optml.core.arrays import Floats
from optml.estimators.machine import KernelMachine


class KernelRegressor(RegressorMixin, KernelMachine):
    def predict(self, X: Any) -> Floats:
        return self._decide(X, lambda values: values[:, 0])


class SVR(KernelRegressor):
    """scikit-learn's SVR, with every fit certified to `tol` in `certificate_`."""

    model = "svr"

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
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


class NuSVR(KernelRegressor):
    """scikit-learn's NuSVR, with every fit certified to `tol` in `certificate_`."""

    model = "nu-svr"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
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
