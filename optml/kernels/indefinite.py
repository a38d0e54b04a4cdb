"""The space of a kernel that need not be positive semidefinite. Its matrix is proved convex, repaired, or refused."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from optml.core.arrays import EPS, Floats, Ints, Matrix
from optml.core.errors import IndefiniteKernelError
from optml.kernels import lanczos, mercer
from optml.kernels.base_space import Expansion, Space, require_in_range, stacked
from optml.kernels.grams import BLOCK_ENTRIES, FunctionGram, Gram, MatrixGram
from optml.kernels.landmarks import LandmarkSpace
from optml.kernels.models import MatrixModel, Model
from optml.kernels.rounding import Rounding
from optml.kernels.spec import Kernel

INDEFINITE = ("auto", "raise", "clip")
PROOF_LIMIT = 10_000  # rows; Cholesky's proof then takes several seconds, and 0.8 GB for each copy of K

_SAMPLE = 2_000  # rows whose matrix is looked at first, where the whole is too large to factor
_PASSES_OVER_MATRIX = 20
_PASSES_OVER_FUNCTION = 4  # each computes all of K again, so these together cost about as much as the fit


def clips(kernel_name: str, indefinite: str) -> bool:
    """Whether an indefinite matrix is clipped. A built-in kernel is so by nature; a user's is likelier a mistake."""
    return indefinite == "clip" or (indefinite == "auto" and kernel_name in ("sigmoid", "poly"))


@dataclass
class MatrixSpace(Space):
    """A kernel known by its values on the rows X, which are the caller's rows `kept`.

    `means` are the row means that centring took from K. `projection` holds two factors of the map that clipped it.
    """

    kernel: Kernel
    X: Matrix
    kept: Ints
    gram: Gram
    notes: tuple[str, ...] = ()
    convex: bool = True
    means: Floats | None = None
    projection: tuple[Floats, Floats] | None = None

    def features(self, rows: Ints) -> tuple[Matrix, Floats]:
        factor, centre = super().features(rows)
        if self.means is None:
            return factor, centre
        return factor, (self.means[rows] - self.means[rows].mean()) @ factor / (factor**2).sum(axis=0).clip(1e-300)

    def model(self, answers: Sequence[Expansion]) -> Model:
        rows, coefficients = stacked(answers)
        intercepts = np.array([answer.offset for answer in answers])
        if self.means is not None:
            intercepts = intercepts - self.means[rows] @ coefficients
        if self.projection is not None:
            left, right = self.projection
            rows, coefficients = np.arange(len(left)), left @ (right[rows].T @ coefficients)
        vectors = None if self.kernel.name == "precomputed" else self.X[rows]
        return MatrixModel(self.kernel, vectors, self.kept[rows], coefficients, intercepts)


def checked_space(kernel: Kernel, X: Matrix, kept: Ints, weights: Floats, indefinite: str, movable: bool) -> Space:
    """The space of the rows X, which are the caller's rows `kept`. If they are `movable`, only Σβ = 0 counts."""
    clip, n_rows = clips(kernel.name, indefinite), len(kept)
    if clip and n_rows > mercer.MERCER_LIMIT and not kernel.is_given:
        return LandmarkSpace(kernel, X, kept, weights)
    try:
        if n_rows > PROOF_LIMIT:
            return _searched_space(kernel, X, kept, movable)
        return _proved_space(kernel, X, kept, weights, clip, movable)
    except IndefiniteKernelError:
        if not clip:
            raise
    return LandmarkSpace(kernel, X, kept, weights)


def unproved_space(kernel: Kernel, X: Matrix, kept: Ints, note: str) -> MatrixSpace:
    """K as it is. The KKT conditions can be checked on it, but they prove no optimum."""
    is_held = kernel.name == "precomputed"
    gram = _held(_symmetric(mercer.whole_matrix(kernel, X))) if is_held else FunctionGram(kernel, X)
    return MatrixSpace(kernel, X, kept, gram, (note,), convex=False)


def _proved_space(kernel: Kernel, X: Matrix, kept: Ints, weights: Floats, clip: bool, movable: bool) -> MatrixSpace:
    """On K if it is semidefinite, or centred if it is so on Σβ = 0. Otherwise on a repaired K, if that may be."""
    given = mercer.whole_matrix(kernel, X)
    rounding, K = mercer.rounding_of(kernel, given), _symmetric(given)
    del given  # it may be a second copy
    norm = float(np.linalg.norm(K))
    factoring_error = 16 * EPS * norm
    if mercer.is_semidefinite(K, factoring_error):
        return MatrixSpace(kernel, X, kept, MatrixGram(K, np.sqrt(np.abs(K.diagonal()))))
    centred, means = mercer.double_centred(K) if movable else (K, None)
    if movable and mercer.is_semidefinite(centred, factoring_error):
        return MatrixSpace(kernel, X, kept, MatrixGram(centred, _held(K).sizes), means=means)

    small = len(K) <= mercer.MERCER_LIMIT
    if clip and small:
        return _clipped_space(kernel, X, kept, K, weights, "")
    if small:
        lowest, direction = mercer.lowest_eigenpair(centred)
    else:
        lowest, direction = lanczos.lowest_direction(K.__matmul__, len(K), movable, _PASSES_OVER_MATRIX)
    if lowest < -rounding.of_curvature(direction, norm):
        raise _refusal(lowest, movable, exact=small)
    if small:
        return _clipped_space(kernel, X, kept, K, weights, " The rounding of its entries can explain that.")
    shift = _proving_shift(centred, max(-2 * lowest, factoring_error), rounding.of_eigenvalues(len(K), norm), movable)
    shifted = centred.copy()
    shifted.flat[:: len(K) + 1] += shift
    note = f"K is semidefinite only up to the rounding of its entries, so {shift:.3g} was added to its diagonal."
    return MatrixSpace(kernel, X, kept, MatrixGram(shifted, _held(K).sizes), (note,), means=means)


def _clipped_space(kernel: Kernel, X: Matrix, kept: Ints, K: Floats, weights: Floats, remark: str) -> MatrixSpace:
    root = np.sqrt(weights)[:, None]  # so that a weight clips as repeated rows would
    values, vectors = mercer.eigenpairs(root * K * root.T)
    which = "its smallest eigenvalue" if (weights == 1).all() else "with the weights, its smallest eigenvalue"
    note = f"K was clipped to its positive part: {which} is {values[0]:.6g}.{remark}"
    values, vectors = mercer.above_rounding(values, vectors)
    projection = vectors * root, vectors / root
    factor = projection[1] * np.sqrt(values)
    clipped = factor @ factor.T
    gram = MatrixGram(clipped, np.sqrt(clipped.diagonal()))
    return MatrixSpace(kernel, X, kept, gram, (note,), projection=projection)


def _proving_shift(K: Floats, guess: float, most: float, balanced: bool) -> float:
    """A small s for which K + sI is proved semidefinite. K is refused if it takes more than the `most`."""
    for shift in np.unique(np.geomspace(min(guess, most), most, 4)):
        if mercer.is_semidefinite(K, shift):
            return float(shift)
    raise _refusal(-most, balanced, exact=False)


def _searched_space(kernel: Kernel, X: Matrix, kept: Ints, movable: bool) -> MatrixSpace:
    """Too large to factor: K is refused if a direction of negative curvature turns up, and is otherwise unproved."""
    n_rows = len(kept)
    sample = np.unique(np.linspace(0, n_rows - 1, _SAMPLE).astype(np.int64))
    part = mercer.kernel_values(kernel, X, sample, sample)
    mercer.require_symmetric(part)
    require_in_range(np.abs(part).max())
    rounding, part_norm = mercer.rounding_of(kernel, part), float(np.linalg.norm(part))
    found = mercer.lowest_eigenpair(mercer.double_centred(part)[0] if movable else part)
    _require_no_descent(found, rounding, part_norm, movable)

    note = (
        f"K was not proved semidefinite, which past {PROOF_LIMIT:,} rows takes too long. Lanczos steps found no "
        "negative curvature. If there is none, the KKT conditions make this answer the best."
    )
    space = unproved_space(kernel, X, kept, note)
    gram, rows = space.gram, np.arange(n_rows)
    if isinstance(gram, MatrixGram):
        found = lanczos.lowest_direction(gram.matrix.__matmul__, n_rows, movable, _PASSES_OVER_MATRIX)
        norm = float(np.linalg.norm(gram.matrix))
    else:
        strips = np.array_split(rows, min(n_rows, 1 + n_rows**2 // BLOCK_ENTRIES))

        def times(block: Floats) -> Floats:
            return np.concatenate([gram.block(strip, rows) @ block for strip in strips])

        found = lanczos.lowest_direction(times, n_rows, movable, _PASSES_OVER_FUNCTION)
        norm = max(part_norm * n_rows / len(sample), float((gram.sizes**2).sum()))  # the trace bounds it, if K is valid
    _require_no_descent(found, rounding, norm, movable)
    return space


def _require_no_descent(found: tuple[float, Floats], rounding: Rounding, norm: float, balanced: bool) -> None:
    curvature, direction = found
    if curvature < -rounding.of_curvature(direction, norm):
        raise _refusal(curvature, balanced, exact=False)


def _symmetric(K: Floats) -> Floats:
    is_exact = mercer.require_symmetric(K) == 0
    require_in_range(max(K.max(), -K.min()))
    return K if is_exact else 0.5 * (K + K.T)


def _held(K: Floats) -> MatrixGram:
    """With sizes that hold even where the diagonal does not bound the other entries."""
    return MatrixGram(K, np.sqrt(np.maximum(K.max(axis=1), -K.min(axis=1))))


def _refusal(eigenvalue: float, balanced: bool, exact: bool) -> IndefiniteKernelError:
    where, bound = " on Σβ = 0" if balanced else "", "" if exact else "at most "
    return IndefiniteKernelError(
        f"The kernel matrix is indefinite: its smallest eigenvalue{where} is {bound}{eigenvalue:.6g}, which the "
        "rounding of its entries cannot explain. So the problem is not convex, and no gap can prove an answer. "
        'Pass indefinite="clip" (--indefinite clip) to solve on the positive part of the matrix, or use a Mercer '
        "kernel such as RBF.",
        eigenvalue,
    )
