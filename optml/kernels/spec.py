"""Which kernel is meant, with scikit-learn's parameters."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from optml.core.arrays import Floats, Matrix
from optml.core.errors import InputError
from optml.core.rationals import to_float
from optml.core.validation import as_floats, as_matrix, one_of, positive, whole
from optml.kernels.items import Items
from optml.kernels.points import Points
from optml.kernels.tiles import INNER_PRODUCT, Formula, kernel_block

KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")
MAX_DEGREE = 100


@dataclass(frozen=True)
class Kernel:
    """linear: x·z, poly: (gamma x·z + coef0)^degree, rbf: exp(−gamma ‖x − z‖²), sigmoid: tanh(gamma x·z + coef0).

    An RBF kernel with one gamma for each feature has gamma = 1, and their square roots as `scales` of the features.
    """

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0
    function: Callable[[Any, Any], Any] | None = None
    scales: tuple[float, ...] | None = None

    @property
    def is_mercer(self) -> bool:
        """Whether every Gram matrix is positive semidefinite by construction."""
        return self.name in ("linear", "rbf") or (self.name == "poly" and self.coef0 >= 0)

    @property
    def is_given(self) -> bool:
        """Whether the values come from the user, as a matrix or a function."""
        return self.name in ("precomputed", "callable")

    @property
    def formula(self) -> Formula:
        if self.name == "linear":
            return INNER_PRODUCT
        return Formula(self.gamma, self.coef0, {"rbf": -1, "sigmoid": 1}.get(self.name, self.degree))

    def matrix(self, A: Matrix, B: Matrix) -> Floats:
        """The kernel's value for each row of A with each row of B."""
        if self.function is not None:
            given = (rows.given if isinstance(rows, Items) else rows for rows in (A, B))
            values = as_matrix(self.function(*given), "The kernel function's result")
            if values.shape != (A.shape[0], B.shape[0]):
                raise InputError(
                    f"The kernel function returned shape {values.shape} for {A.shape[0]} and {B.shape[0]} rows. "
                    "It must take two matrices and return one value for each pair of their rows."
                )
            return values if isinstance(values, np.ndarray) else values.toarray()
        A, B = stretched(A, self.scales), stretched(B, self.scales)
        values = kernel_block(self.formula, Points(A), np.arange(A.shape[0]), Points(B), np.arange(B.shape[0]))
        return np.tanh(values, out=values) if self.name == "sigmoid" else values


def stretched(X: Matrix, scales: tuple[float, ...] | None) -> Matrix:
    """X with each column multiplied by its scale."""
    if scales is None:
        return X
    return X * scales if isinstance(X, np.ndarray) else X.multiply(np.array(scales)).tocsr()


def make_kernel(
    kernel: Any, X: Matrix, weights: Floats, gamma: Any = "scale", degree: Any = 3, coef0: Any = 0.0
) -> Kernel:
    """Check the parameters that this kernel uses, and turn gamma="scale" or "auto" into a number."""
    if callable(kernel):
        return Kernel("callable", function=kernel)
    name = one_of(kernel, "kernel", KERNELS)
    if name == "precomputed" and X.shape[0] != X.shape[1]:
        raise InputError(f"A precomputed kernel must be the square Gram matrix of the rows, but X has shape {X.shape}.")
    if name in ("linear", "precomputed"):
        return Kernel(name)
    if isinstance(gamma, list | tuple | np.ndarray) and np.ndim(gamma):
        return Kernel(name, scales=_feature_scales(name, gamma, X.shape[1]))
    if isinstance(gamma, str) and gamma == "scale":
        variance = Points(X).variance(weights)
        if not math.isfinite(variance):
            raise InputError("The values in X are so large that their squares overflow. Scale the features.")
        gamma = 1 / (X.shape[1] * variance) if variance > 0 else 1.0
    elif isinstance(gamma, str) and gamma == "auto":
        gamma = 1 / X.shape[1]
    degree = whole(degree, "degree", 0) if name == "poly" else 3
    if degree > MAX_DEGREE:
        raise InputError(f"degree={degree} is past the limit of {MAX_DEGREE}. Use a lower degree, or the RBF kernel.")
    coef0 = 0.0 if name == "rbf" else to_float(coef0, "coef0")
    if math.isinf(coef0):
        raise InputError("coef0 must be finite.")
    return Kernel(name, positive(gamma, "gamma"), degree, coef0)


def _feature_scales(kernel: str, gamma: Any, n_features: int) -> tuple[float, ...]:
    values = as_floats(gamma, "gamma", 1)
    if kernel != "rbf":
        raise InputError(f"Only the RBF kernel takes one gamma for each feature. Give the {kernel} kernel one number.")
    if values.shape != (n_features,) or not (np.isfinite(values).all() and values.min() >= 0 < values.max()):
        raise InputError(f"gamma must be one positive number, or {n_features} numbers ≥ 0, one for each feature.")
    return tuple(np.sqrt(values).tolist())
