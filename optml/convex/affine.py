"""cvxpy's affine atoms, as operations on sparse coefficients. cvxpy's own version rounds without saying how much.

An expression's entries are numbered in C order, and each is one row of `Entries`. Column 0 holds its constant.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from optml.certificate.conic.balls import Balls
from optml.certificate.conic.entries import Entries, Numbers
from optml.core.arrays import EPS, Ints
from optml.core.errors import InputError, SizeLimitError

WIDTH = 2**31  # columns; variables are numbered as they are met, so their count is not known in advance
MAX_ENTRIES = 30_000_000  # coefficients; each takes about 200 bytes on the way to a proof
_WORTH_SCIPY = 4  # times the entries of the two factors; a product with more terms is left to scipy


def constant(value: Any, numbers: Any) -> Entries:
    """A number, an array or a sparse matrix, in the arithmetic `numbers`."""
    if sparse.issparse(value):
        listed = sparse.coo_array(value, dtype=float)
        rows, data = np.ravel_multi_index(listed.coords, listed.shape), listed.data
        rows, data = rows[data != 0], data[data != 0]
    else:
        flat = np.asarray(value, dtype=float).ravel()
        rows = np.flatnonzero(flat)
        data = flat[rows]
    size = math.prod(np.shape(value))
    _require_size(len(rows))
    if not np.isfinite(data).all():
        raise InputError("The problem's data contain NaN or infinity. Only a bound, as in x <= inf, may be infinite.")
    return Entries.merged(rows, np.zeros(len(rows), dtype=np.int64), numbers.of(data), (size, WIDTH))


def _require_size(count: int) -> None:
    if count > MAX_ENTRIES:
        raise SizeLimitError(f"This problem has over {MAX_ENTRIES:,} coefficients, which is past optml's limit.")


def combined(source: Entries, targets: Ints, sources: Ints, size: int, factors: Numbers = None) -> Entries:
    """The rows out[targets[k]] += factors[k] × source[sources[k]]."""
    counts = np.bincount(source.rows, minlength=source.shape[0])
    lengths = counts[sources]
    _require_size(total := int(lengths.sum()))
    pairs = np.repeat(np.arange(len(sources)), lengths)
    taken = np.arange(total) + (np.cumsum(counts)[sources] - np.cumsum(lengths))[pairs]
    values = source.values[taken] if factors is None else source.values[taken] * factors[pairs]
    return Entries.merged(targets[pairs], source.columns[taken], values, (size, WIDTH))


def picked(source: Entries, places: np.ndarray) -> Entries:
    """Entry k is the source's entry places[k], or 0 where that is −1."""
    places = np.ravel(places)
    targets = np.flatnonzero(places >= 0)
    return combined(source, targets, places[targets], len(places))


def stacked(parts: list[Entries]) -> Entries:
    starts = np.cumsum([0, *(part.shape[0] for part in parts)]).tolist()
    shape = starts[-1], WIDTH
    if len(parts) == 1:
        return parts[0]
    return Entries.added([part.moved(start, 0, shape) for part, start in zip(parts, starts, strict=False)], shape)


def numbered(shape: tuple[int, ...]) -> Ints:
    return np.arange(math.prod(shape)).reshape(shape)


def broadcast(source: Entries, shape: tuple[int, ...], wanted: tuple[int, ...]) -> Entries:
    return source if shape == wanted else picked(source, np.broadcast_to(numbered(shape), wanted))


def _rearrange(atom: Any, args: list[Entries]) -> Entries:
    """An atom that only moves entries about is run on the entries' numbers."""
    starts = np.cumsum([1, *(arg.shape[0] for arg in args)])
    moved = atom.numeric([numbered(arg.shape) + start for arg, start in zip(atom.args, starts, strict=False)])
    moved = moved.toarray() if sparse.issparse(moved) else np.asarray(moved)
    return picked(stacked(args), moved.astype(np.int64) - 1)


def _add(atom: Any, args: list[Entries]) -> Entries:
    parts = [broadcast(part, arg.shape, atom.shape) for part, arg in zip(args, atom.args, strict=True)]
    return Entries.added(parts, (atom.size, WIDTH))


def sum_places(shape: tuple[int, ...], axis: Any) -> Ints:
    """For each entry, the number of the entry that it goes to when `axis` is summed over."""
    kept = np.broadcast_to(0, shape).sum(axis=axis, keepdims=True).shape
    return np.broadcast_to(numbered(kept), shape).ravel()


def _sum(atom: Any, args: list[Entries]) -> Entries:
    (part,) = args
    places = sum_places(atom.args[0].shape, atom.axis)
    return Entries.merged(places[part.rows], part.columns, part.values, (atom.size, WIDTH))


def _trace(atom: Any, args: list[Entries]) -> Entries:
    diagonal = np.diagonal(numbered(atom.args[0].shape), axis1=-2, axis2=-1)
    return combined(args[0], sum_places(diagonal.shape, -1), diagonal.ravel(), atom.size)


def _bilinear(atom: Any, args: list[Entries], targets: Any, left: Any, right: Any) -> Entries:
    """out[targets] += args[0][left] × args[1][right], where one of the two is constant."""
    targets, left, right = (index.ravel() for index in np.broadcast_arrays(targets, left, right))
    (fixed, fixed_at), (moving, moving_at) = (args[0], left), (args[1], right)
    if fixed.columns.any():
        (fixed, fixed_at), (moving, moving_at) = (moving, moving_at), (fixed, fixed_at)
    position = np.full(fixed.shape[0], -1)
    position[fixed.rows] = np.arange(len(fixed.rows))
    listed = position[fixed_at] >= 0
    return combined(moving, targets[listed], moving_at[listed], atom.size, fixed.values[position[fixed_at[listed]]])


def _multiply(atom: Any, args: list[Entries]) -> Entries:
    return _bilinear(atom, args, numbered(atom.shape), *(numbered(arg.shape) for arg in atom.args))


def reciprocal(divisor: Entries) -> Entries:
    if len(divisor.rows) < divisor.shape[0] or not divisor.values.floats().all():
        raise InputError("The problem divides by 0.")
    return Entries(divisor.rows, divisor.columns, divisor.values.reciprocal(), divisor.shape)


def _divide(atom: Any, args: list[Entries]) -> Entries:
    return _multiply(atom, [args[0], reciprocal(args[1])])


def _kron(atom: Any, args: list[Entries]) -> Entries:
    left, right = (numbered(arg.shape) for arg in atom.args)
    return _bilinear(atom, args, numbered(atom.shape), np.kron(left, right**0), np.kron(left**0, right))


def _convolve(atom: Any, args: list[Entries]) -> Entries:
    left, right = np.arange(args[0].shape[0])[:, None], np.arange(args[1].shape[0])
    return _bilinear(atom, args, left + right, left, right)


def _matmul(atom: Any, args: list[Entries]) -> Entries:
    first, second = (arg.shape for arg in atom.args)
    if not first or not second:
        return _multiply(atom, args)
    if max(len(first), len(second)) > 2:  # a stack of matrices
        left = numbered(first if len(first) > 1 else (1, *first))[..., :, :, None]
        right = numbered(second if len(second) > 1 else (*second, 1))[..., None, :, :]
        terms = np.broadcast_shapes(left.shape, right.shape)
        return _bilinear(atom, args, sum_places(terms, -2).reshape(terms), left, right)

    # Only the constant's listed entries take part, so a sparse matrix stays sparse.
    inner, n_columns = first[-1], second[1] if len(second) == 2 else 1
    if not args[0].columns.any():
        fixed, moving, copies = args[0], args[1], np.arange(n_columns)
        i, k = np.divmod(fixed.rows[:, None], inner)
        targets, sources = i * n_columns + copies, k * n_columns + copies
    else:
        fixed, moving, copies = args[1], args[0], np.arange(args[0].shape[0] // inner)
        k, j = np.divmod(fixed.rows[:, None], n_columns)
        targets, sources = copies * n_columns + j, copies * inner + k
    factors = fixed.values[np.repeat(np.arange(len(fixed.rows)), len(copies))]
    return product(Entries(targets.ravel(), sources.ravel(), factors, (atom.size, moving.shape[0])), moving)


def product(M: Entries, source: Entries) -> Entries:
    """M @ source"""
    n_terms = int(np.bincount(source.rows, minlength=source.shape[0])[M.columns].sum())
    if not isinstance(M.values, Balls) or n_terms <= _WORTH_SCIPY * (len(M.rows) + len(source.rows)):
        return combined(source, M.rows, M.columns, M.shape[0], M.values)
    used, columns = np.unique(source.columns, return_inverse=True)
    right = Entries(source.rows, columns, source.values, (source.shape[0], len(used)))
    # Each term's own radius, and the rounding of a sum of that many terms.
    spread = M.values.radius + EPS * (np.bincount(M.rows)[M.rows] + 2) * np.abs(M.values.middle)
    radius = M.matrix(spread) @ right.matrix(right.values.magnitude())
    radius = sparse.coo_array(sparse.csr_array(radius + abs(M.matrix()) @ right.matrix(right.values.radius)))
    _require_size(radius.nnz)
    rows, columns = (index.astype(np.int64) for index in radius.coords)
    middle = sparse.csr_array(M.matrix() @ right.matrix())[rows, columns]
    return Entries.merged(rows, used[columns], Balls(np.ravel(middle), 1.01 * radius.data), (M.shape[0], WIDTH))


def whole_power(base: Entries, exponent: int) -> Entries:
    """A constant's entries to a power other than 0."""
    base = base if exponent > 0 else reciprocal(base)
    values = reduce(lambda power, factor: power * factor, [base.values] * abs(exponent))
    return Entries(base.rows, base.columns, values, base.shape)


# By the name of the atom's class, or of a class that it derives from.
OPERATIONS: dict[str, Callable[[Any, list[Entries]], Entries]] = {
    "AddExpression": _add,
    "NegExpression": lambda atom, args: -args[0],
    "multiply": _multiply,
    "MulExpression": _matmul,
    "DivExpression": _divide,
    "Sum": _sum,
    "Trace": _trace,
    "kron": _kron,
    "conv": _convolve,
    "convolve": _convolve,
    "imag": lambda atom, args: args[0].where(np.zeros(0, dtype=np.int64)),
    **dict.fromkeys(["Wrap", "real", "conj"], lambda atom, args: args[0]),
    **dict.fromkeys(["index", "special_index", "reshape", "transpose", "Promote", "broadcast_to"], _rearrange),
    **dict.fromkeys(["Hstack", "Vstack", "Concatenate", "diag_vec", "diag_mat", "upper_tri"], _rearrange),
}
