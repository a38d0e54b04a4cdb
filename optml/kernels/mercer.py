"""Whether a kernel matrix makes the dual concave, and its positive part when it does not."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from optml.core.arrays import EPS, Floats
from optml.core.display import Report, Table
from optml.core.errors import InputError
from optml.core.threads import interruptible
from optml.core.validation import as_matrix, require_gram_fits
from optml.kernels.spec import make_kernel

MERCER_LIMIT = 5_000  # rows; checking and clipping need the whole matrix and cubic time


@dataclass(frozen=True, repr=False)
class MercerCheck(Report):
    """`ok`: the Gram matrix is positive semidefinite. `convex`: it is so on Σβ = 0, which is all an SVM needs."""

    min_eigenvalue: float
    min_eigenvalue_centred: float
    tolerance: float

    @property
    def ok(self) -> bool:
        return self.min_eigenvalue >= -self.tolerance

    @property
    def convex(self) -> bool:
        return self.min_eigenvalue_centred >= -self.tolerance

    def tables(self) -> list[Table]:
        rows = [
            ("positive semidefinite", self.min_eigenvalue, "yes" if self.ok else "no"),
            ("the same on Σβ = 0 (convex SVM)", self.min_eigenvalue_centred, "yes" if self.convex else "no"),
        ]
        return [Table("Mercer's condition on these points", ("condition", "smallest eigenvalue", "holds"), rows)]


def mercer_check(X: Any, kernel: Any = "rbf", gamma: Any = "scale", degree: Any = 3, coef0: Any = 0.0) -> MercerCheck:
    """Test a kernel on the rows of X. A failure disproves Mercer's condition; a pass holds for these rows only."""
    X = as_matrix(X)
    require_gram_fits(X.shape[0], MERCER_LIMIT, "the Mercer check", "Check a sample of the rows.")
    spec = make_kernel(kernel, X, np.ones(X.shape[0]), gamma, degree, coef0)
    K = X if spec.name == "precomputed" else spec.matrix(X, X)
    K = K if isinstance(K, np.ndarray) else K.toarray()
    require_symmetric(K)
    return MercerCheck(smallest_eigenvalue(K), smallest_eigenvalue(double_centred(K)[0]), input_rounding(K))


def require_symmetric(K: Floats) -> None:
    """Refuse a matrix that differs from its transpose by more than single-precision rounding."""
    allowed = 1e-6 * max(K.max(), -K.min())
    if not np.isfinite(allowed):
        raise InputError("The kernel's values overflow float64. Scale the features, or lower gamma or the degree.")
    for start in range(0, len(K), 128):
        difference = np.abs(K[start : start + 128, start:] - K[start:, start : start + 128].T)
        if difference.max() > allowed:
            i, j = np.add(np.unravel_index(difference.argmax(), difference.shape), start)
            raise InputError(
                f"The kernel matrix is not symmetric: K[{i}, {j}] = {K[i, j]:.6g} but K[{j}, {i}] = {K[j, i]:.6g}. "
                "A kernel must satisfy K(x, z) = K(z, x)."
            )


def input_rounding(K: Floats) -> float:
    """How far below 0 the rounding of a kernel's values can push an eigenvalue."""
    with np.errstate(over="ignore"):
        single = bool((K.astype(np.float32) == K).all())
    return (2e-7 if single else 1e-11) * float(np.linalg.norm(K))


def double_centred(K: Floats) -> tuple[Floats, Floats]:
    """K with its points' mean moved to the origin of feature space, and its row means. On Σβ = 0, βᵀKβ is unchanged."""
    centred = K + K.T
    centred *= 0.5
    means = centred.mean(axis=1)
    centred -= means
    centred -= (means - means.mean())[:, None]
    return centred, means


def is_semidefinite(K: Floats, tolerance: float) -> bool:
    """Whether no eigenvalue is below −tolerance."""
    shifted = K.copy()
    shifted.flat[:: len(K) + 1] += tolerance + 1e-300
    return bool(_patiently(lambda: lapack.dpotrf(shifted.T, clean=False, overwrite_a=True)[1], K) == 0)


def smallest_eigenvalue(K: Floats) -> float:
    return float(_patiently(lambda: np.linalg.eigvalsh(K)[0], K))


def positive_part(K: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues of K that are above rounding, and their eigenvectors as columns."""
    values, vectors = _patiently(lambda: np.linalg.eigh(K), K)
    keep = values > 4 * EPS * np.abs(values).max()
    return values[keep], vectors[:, keep]


def _patiently(function: Any, K: Floats) -> Any:
    return interruptible(function) if len(K) > 1000 else function()
