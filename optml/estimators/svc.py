"""The support vector classifiers. `KernelMachine` and `KernelClassifier` describe the parameters that they share."""

from typing import Any

from optml.certificate import DEFAULT_TOL
from optml.estimators.classifier import KernelClassifier


class SVC(KernelClassifier):
    """scikit-learn's SVC, with every fit certified to `tol` in `certificate_`.

    `C` may be `inf`, for a hard margin, and `loss` may be "squared_hinge". `solver` is "native" or a cvxpy solver.
    """

    model = "svc"

    def __init__(
        self,
        C: float = 1.0,
        *,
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
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        probability: bool = False,
        random_state: Any = None,
        loss: str = "hinge",
    ) -> None:
        self._remember(locals())


class NuSVC(KernelClassifier):
    """scikit-learn's NuSVC, with every fit certified to `tol` in `certificate_`.

    A `nu` that is infeasible, or so small that the margin is zero, raises `NuError` with the nearest useful value.
    """

    model = "nu-svc"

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
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        probability: bool = False,
        random_state: Any = None,
    ) -> None:
        self._remember(locals())
