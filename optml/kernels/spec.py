"""Which kernel is meant, with scikit-learn's parameters."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from optml.core.arrays import Floats, Matrix
from optml.core.errors import InputError
from optml.core.rationals import to_float, to_fraction
from optml.core.validation import as_floats, as_matrix, one_of, positive, whole
from optml.kernels.pairwise import as_given, pair_by_pair, takes_points
from optml.kernels.points import Points
from optml.kernels.tiles import INNER_PRODUCT, KernelFormula, kernel_block

if TYPE_CHECKING:
    from optml.symbolic.typed_kernel import TypedKernel

KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")
MAX_DEGREE = 100
_WORD = re.compile(r"\s*([A-Za-z]{3}[A-Za-z0-9_-]*\s*)?")  # a mistyped name, not a formula


@dataclass(frozen=True)
class Kernel:
    """linear: x·z, poly: (gamma x·z + coef0)^degree, rbf: exp(−gamma ‖x − z‖²), sigmoid: tanh(gamma x·z + coef0).

    An RBF kernel with one gamma for each feature has gamma = 1, and their square roots as `scales` of the features.
    A `function` takes two matrices, or two points if it is `pairwise`. `typed` is the formula that was given, if any.
    """

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0
    function: Callable[[Any, Any], Any] | None = None
    scales: tuple[float, ...] | None = None
    pairwise: bool = False
    typed: "TypedKernel | None" = field(default=None, compare=False)

    @property
    def is_mercer(self) -> bool:
        """Whether every Gram matrix is positive semidefinite by construction."""
        return self.name in ("linear", "rbf") or (self.name == "poly" and self.coef0 >= 0)

    @property
    def is_given(self) -> bool:
        """Whether the values come from the user, as a matrix or a function."""
        return self.name in ("precomputed", "callable")

    @property
    def source(self) -> object:
        """What was given as `kernel`: a formula, a function or a name."""
        return self.typed.text if self.typed else self.function or self.name

    @property
    def formula(self) -> KernelFormula:
        if self.name == "linear":
            return INNER_PRODUCT
        return KernelFormula(self.gamma, self.coef0, {"rbf": -1, "sigmoid": 1}.get(self.name, self.degree))

    def matrix(self, A: Matrix, B: Matrix) -> Floats:
        """The kernel's value for each row of A with each row of B."""
        if self.function is not None:
            found = pair_by_pair(self.function, A, B) if self.pairwise else self.function(as_given(A), as_given(B))
            values = as_matrix(found, "The kernel function's result")
            if values.shape != (A.shape[0], B.shape[0]):
                raise InputError(
                    f"The kernel function returned shape {values.shape} for {A.shape[0]} and {B.shape[0]} rows. "
                    "It must take two points and return a number, or two matrices and return one for each pair of rows."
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
        return Kernel("callable", function=kernel, pairwise=takes_points(kernel, X))
    if is_formula(kernel):
        return typed_kernel(kernel, lambda: _gamma_for(gamma, X, weights))
    name = one_of(kernel, "kernel", KERNELS)
    if name == "precomputed" and X.shape[0] != X.shape[1]:
        raise InputError(f"A precomputed kernel must be the square Gram matrix of the rows, but X has shape {X.shape}.")
    if name in ("linear", "precomputed"):
        return Kernel(name)
    if isinstance(gamma, list | tuple | np.ndarray) and np.ndim(gamma):
        return Kernel(name, scales=_feature_scales(name, gamma, X.shape[1]))
    gamma = _gamma_for(gamma, X, weights)
    degree = whole(degree, "degree", 0) if name == "poly" else 3
    if degree > MAX_DEGREE:
        raise InputError(f"degree={degree} is past the limit of {MAX_DEGREE}. Use a lower degree, or the RBF kernel.")
    coef0 = 0.0 if name == "rbf" else to_float(coef0, "coef0")
    if math.isinf(coef0):
        raise InputError("coef0 must be finite.")
    return Kernel(name, positive(gamma, "gamma"), degree, coef0)


def is_formula(kernel: object) -> bool:
    return isinstance(kernel, str) and not _WORD.fullmatch(kernel)


def typed_kernel(text: str, gamma: Callable[[], object]) -> Kernel:
    """The kernel that a formula spells. `gamma` is asked only if the formula holds that letter."""
    from optml.symbolic.typed_kernel import TypedKernel  # sympy is loaded only for a formula

    typed = TypedKernel(text)
    if typed.uses_gamma:
        positive(value := gamma(), "gamma")
        typed = replace(typed, gamma=to_fraction(value, "gamma"))
    known = typed.built_in
    if known is None or known.degree > MAX_DEGREE:
        return Kernel("callable", function=typed, typed=typed)
    return Kernel(known.name, float(known.gamma), known.degree, float(known.coef0), typed=typed)


def _gamma_for(gamma: object, X: Matrix, weights: Floats) -> object:
    """The number that "scale" or "auto" stands for. Anything else is returned as it is."""
    if not isinstance(gamma, str) or gamma not in ("scale", "auto"):
        return gamma
    if gamma == "auto":
        return 1 / X.shape[1]
    variance = Points(X).variance(weights)
    if not math.isfinite(variance):
        raise InputError("The values in X are so large that their squares overflow. Scale the features.")
    return 1 / (X.shape[1] * variance) if variance > 0 else 1.0


def _feature_scales(kernel: str, gamma: Any, n_features: int) -> tuple[float, ...]:
    values = as_floats(gamma, "gamma", 1)
    if kernel != "rbf":
        raise InputError(f"Only the RBF kernel takes one gamma for each feature. Give the {kernel} kernel one number.")
    if values.shape != (n_features,) or not (np.isfinite(values).all() and values.min() >= 0 < values.max()):
        raise InputError(f"gamma must be one positive number, or {n_features} numbers ≥ 0, one for each feature.")
    return tuple(np.sqrt(values).tolist())
