"""Whether a kernel matrix makes the dual concave, and its positive part when it does not."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh, lapack

from optml.core.arrays import EPS, Floats, Ints, Matrix
from optml.core.display import Report, Table
from optml.core.errors import InputError
from optml.core.threads import interruptible
from optml.core.validation import as_matrix, require_gram_fits
from optml.kernels import counterexample
from optml.kernels.counterexample import KernelCounterexample, MercerSearch
from optml.kernels.rounding import Rounding, binary_rounding, given_rounding
from optml.kernels.spec import Kernel, make_kernel

T = TypeVar("T")

MERCER_LIMIT = 5_000  # rows; eigenvectors need the whole matrix and cubic time
_ASYMMETRY = 1e-6  # times the largest entry: what summing in another order can do in single precision
_STRIP = 128  # rows compared with their transpose at a time
_INSTANT = 1_000  # rows up to which a factorisation is over before Ctrl-C would matter


@dataclass(frozen=True, repr=False)
class MercerCheck(Report):
    """The result of `mercer_check`.

    Attributes
    ----------
    ok : bool
        Whether the Gram matrix is positive semidefinite, up to rounding.
    convex : bool
        Whether it is so on Σβ = 0, which is all that an SVM with an intercept needs.
    min_eigenvalue, min_eigenvalue_centred : float
        The smallest eigenvalue, and the smallest on Σβ = 0.
    tolerance, tolerance_centred : float
        How far below 0 the rounding of the matrix's entries can have pushed each of the two.
    counterexample : KernelCounterexample or None
        If the check fails, a few of the points that are enough to show it.

    Examples
    --------
    >>> import optml
    >>> check = optml.mercer_check([[0, -1], [-1, 0]], "precomputed")
    >>> check.ok, check.convex
    (False, True)
    """

    min_eigenvalue: float
    min_eigenvalue_centred: float
    tolerance: float
    tolerance_centred: float
    counterexample: KernelCounterexample | None = field(default=None, compare=False)

    @property
    def ok(self) -> bool:
        return self.min_eigenvalue >= -self.tolerance

    @property
    def convex(self) -> bool:
        return self.min_eigenvalue_centred >= -self.tolerance_centred

    def tables(self) -> list[Table]:
        rows = [
            ("positive semidefinite", self.min_eigenvalue, "yes" if self.ok else "no"),
            ("the same on Σβ = 0 (convex SVM)", self.min_eigenvalue_centred, "yes" if self.convex else "no"),
        ]
        verdicts = Table("Mercer's condition on these points", ("condition", "smallest eigenvalue", "holds"), rows)
        return [verdicts, *(self.counterexample.tables() if self.counterexample else [])]


@overload
def mercer_check(  # type: ignore[overload-overlap]  # text counts as array-like
    X: str | Callable[..., ArrayLike] | None = None,
    *,
    kernel: Any = ...,
    gamma: Any = ...,
    degree: int = ...,
    coef0: float = ...,
) -> MercerSearch: ...
@overload
def mercer_check(
    X: ArrayLike | Matrix, kernel: Any = ..., gamma: Any = ..., degree: int = ..., coef0: float = ...
) -> MercerCheck: ...
def mercer_check(
    X: ArrayLike | Matrix | None = None,
    kernel: str | Callable[..., ArrayLike] = "rbf",
    gamma: str | float | ArrayLike = "scale",
    degree: int = 3,
    coef0: float = 0.0,
) -> MercerCheck | MercerSearch:
    """Test Mercer's condition on some points, or search for a few on which it fails.

    A failure disproves it; a pass holds for these points only.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features), optional
        Up to 5,000 points, or their Gram matrix if the kernel is "precomputed". Without them, points are searched for,
        gamma is 1 unless it is a number, and the kernel may stand first.
    kernel : {"linear", "poly", "rbf", "sigmoid", "precomputed"}, formula or callable, default="rbf"
        A formula is text such as "(x.z + 1)^2". A callable takes two points, or two matrices of them.
        A precomputed or callable kernel is judged up to the digits that its values are given in.
    gamma : {"scale", "auto"}, float or array-like, default="scale"
        The kernel's coefficient, as in `SVC`.
    degree : int, default=3
        The degree of "poly".
    coef0 : float, default=0.0
        The constant in "poly" and "sigmoid".

    Returns
    -------
    MercerCheck or MercerSearch
        The verdict `ok`, and a small `counterexample`. With points, also `convex` and the smallest eigenvalues.

    Examples
    --------
    >>> import optml
    >>> optml.mercer_check([[1], [2], [3]], "rbf").ok
    True
    >>> optml.mercer_check([[1], [2], [3]], "sigmoid", gamma=1, coef0=-2).ok
    False
    >>> optml.mercer_check(kernel="||x - z||^2").counterexample.points.tolist()
    [[0.0], [1.0]]
    """
    if X is None or isinstance(X, str) or callable(X):
        return _search(kernel if X is None else X, gamma, degree, coef0)
    points = as_matrix(X)
    require_gram_fits(points.shape[0], MERCER_LIMIT, "the Mercer check", "Check a sample of the rows.")
    spec = make_kernel(kernel, points, np.ones(points.shape[0]), gamma, degree, coef0)
    K = whole_matrix(spec, points)
    require_symmetric(K)
    rounding, norm = rounding_of(spec, K), float(np.linalg.norm(K))
    lowest, direction = lowest_eigenpair(0.5 * (K + K.T))
    lowest_centred, balanced = lowest_eigenpair(double_centred(K)[0])
    tolerances = rounding.of_curvature(direction, norm), rounding.of_curvature(balanced, norm)
    found = None
    if lowest < -tolerances[0]:
        found = counterexample.among(K, direction, None if spec.name == "precomputed" else points, tolerances[0])
    return MercerCheck(lowest, lowest_centred, *tolerances, found)


def _search(kernel: object, gamma: Any, degree: int, coef0: float) -> MercerSearch:
    if kernel == "precomputed":
        raise InputError("A precomputed kernel has no points to search among. Give its matrix as X.")
    gamma = 1 if isinstance(gamma, str) and gamma in ("scale", "auto") else gamma

    def spec_for(points: Floats) -> Kernel:
        return make_kernel(kernel, points, np.ones(len(points)), gamma, degree, coef0)

    if not callable(kernel) and spec_for(np.eye(max(np.size(gamma), 2))).is_mercer:
        return MercerSearch(None, proved=True, tried=0)
    return counterexample.search(lambda points: spec_for(points).matrix(points, points))


def whole_matrix(kernel: Kernel, X: Matrix) -> Floats:
    """The Gram matrix of the rows X. If the kernel is precomputed, that is X."""
    K = X if kernel.name == "precomputed" else kernel.matrix(X, X)
    return K if isinstance(K, np.ndarray) else K.toarray()


def kernel_values(kernel: Kernel, X: Matrix, rows: Ints, columns: Ints) -> Floats:
    """A block of that matrix."""
    K = X[np.ix_(rows, columns)] if kernel.name == "precomputed" else kernel.matrix(X[rows], X[columns])
    return K if isinstance(K, np.ndarray) else K.toarray()


def rounding_of(kernel: Kernel, K: Floats) -> Rounding:
    """A built-in kernel or a formula is computed here in float64, however round its values happen to be."""
    return given_rounding(K) if kernel.is_given and kernel.typed is None else Rounding()


def require_symmetric(K: Floats) -> float:
    """Refuse a matrix that differs from its transpose by more than rounding. Returns the largest difference."""
    largest = max(K.max(), -K.min())
    if not np.isfinite(largest):
        raise InputError("The kernel's values overflow float64. Scale the features, or lower gamma or the degree.")
    worst, i, j = 0.0, 0, 0
    for start in range(0, len(K), _STRIP):
        difference = np.abs(K[start : start + _STRIP, start:] - K[start:, start : start + _STRIP].T)
        if difference.max() > worst:
            worst = float(difference.max())
            i, j = np.add(np.unravel_index(difference.argmax(), difference.shape), start)
    if worst > _ASYMMETRY * largest:
        rounding = given_rounding(K)  # two nearly equal values may have been rounded apart
        if worst > _ASYMMETRY * largest + 2 * (rounding.absolute + rounding.relative * abs(K[i, j])):
            raise InputError(
                f"The kernel matrix is not symmetric: K[{i}, {j}] = {K[i, j]:.6g} but K[{j}, {i}] = {K[j, i]:.6g}. "
                "A kernel must satisfy K(x, z) = K(z, x)."
            )
    return worst


def input_rounding(K: Floats) -> float:
    """How far below 0 the binary rounding of a matrix's entries can push an eigenvalue."""
    return binary_rounding(K).of_eigenvalues(len(K), float(np.linalg.norm(K)))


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
    return lowest_eigenpair(K)[0]


def lowest_eigenpair(K: Floats) -> tuple[float, Floats]:
    values, vectors = _patiently(lambda: eigh(K, subset_by_index=(0, 0), driver="evx"), K)
    return float(values[0]), vectors[:, 0]


def eigenpairs(K: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues, rising, and the eigenvectors as columns."""
    return _patiently(lambda: np.linalg.eigh(K), K)


def above_rounding(values: Floats, vectors: Floats) -> tuple[Floats, Floats]:
    keep = values > 4 * EPS * np.abs(values).max()
    return values[keep], vectors[:, keep]


def positive_part(K: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues of K that are above rounding, and their eigenvectors as columns."""
    return above_rounding(*eigenpairs(K))


def _patiently(function: Callable[[], T], K: Floats) -> T:
    return interruptible(function) if len(K) > _INSTANT else function()
