"""A few points on which a function breaks Mercer's condition, and the search for them."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
from scipy import sparse

from optml.core.arrays import Floats, Ints, Matrix
from optml.core.display import Report, Table, show

_CLEAR = 1e-5  # on entries of size 1; not even single precision pushes an eigenvalue or a difference this far
_EXHAUSTIVE = 3  # up to so many points, every subset is tried
_POOL = 30  # points among which that is done
_MAX_SHRUNK = 240  # points; a breach that needs more is no small counterexample
_MAX_COEFFICIENT = 1_000
_PRINTED = 8  # coordinates
_WIDTHS = (1, 2, 3, 5, 10)
_SCALES = (1, 0.5, 0.1, 10, 0.01, 100)


@dataclass(frozen=True, repr=False)
class KernelCounterexample(Report):
    """Points whose Gram matrix is not that of any inner product.

    Attributes
    ----------
    points : ndarray or None
        One point a row. None if the kernel is precomputed.
    rows : ndarray of int or None
        Where they stand in X, if that was given.
    gram : ndarray
        The kernel's value on each pair of them.
    coefficients : ndarray or None
        Numbers c with cᵀKc < 0, whole ones where possible. None if the fault is that K is not symmetric.
    value : float or None
        cᵀKc.

    Examples
    --------
    >>> import optml
    >>> found = optml.mercer_check(kernel="x.z - 1").counterexample
    >>> found.points.tolist(), found.value
    ([[0.0]], -1.0)
    """

    points: Floats | None
    rows: Ints | None
    gram: Floats
    coefficients: Floats | None

    @property
    def value(self) -> float | None:
        c = self.coefficients
        return None if c is None else float(c @ self.gram @ c)

    def tables(self) -> list[Table]:
        numbers = np.arange(len(self.gram)) + 1 if self.rows is None else self.rows + 1
        places = [None] * len(numbers) if self.points is None else [_short(point) for point in self.points]
        rows = [(number, x, *map(_short, row)) for number, x, row in zip(numbers, places, self.gram, strict=True)]
        reason = "K(x, z) differs from K(z, x), and an inner product is symmetric."
        if self.coefficients is not None:
            reason = (
                f"c = {show(self.coefficients)} gives cᵀKc = {self.value:.6g}, but ‖Σ cᵢ φ(xᵢ)‖² is never negative."
            )
        header = "point", "x", *(f"K with {number}" for number in numbers)
        return [Table("Not a kernel: these points break Mercer's condition", header, rows, [reason])]

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"value": self.value}


@dataclass(frozen=True, repr=False)
class MercerSearch(Report):
    """The result of `mercer_check` when it is given no points, and so looks for some.

    Attributes
    ----------
    ok : bool
        Whether no counterexample was found.
    proved : bool
        Whether the verdict is certain: by a counterexample, or because the kernel is a known one.
    counterexample : KernelCounterexample or None
        The smallest that was found.
    tried : int
        The number of sets of points.

    Examples
    --------
    >>> import optml
    >>> search = optml.mercer_check(kernel="(x.z + 1)^2")
    >>> search.ok, search.proved
    (True, True)
    """

    counterexample: KernelCounterexample | None
    proved: bool
    tried: int

    @property
    def ok(self) -> bool:
        return self.counterexample is None

    def tables(self) -> list[Table]:
        if self.counterexample is not None:
            return self.counterexample.tables()
        if self.proved:
            return [Table("A kernel: it is linear, RBF, or polynomial with a constant of 0 or more", (), [])]
        return [Table(f"No counterexample on {self.tried} sets of points. That is evidence, not proof.", (), [])]

    def as_dict(self) -> dict[str, Any]:
        found = self.counterexample and self.counterexample.as_dict()
        return {"ok": self.ok, "proved": self.proved, "tried": self.tried, "counterexample": found}


def search(gram_of: Callable[[Floats], Floats]) -> MercerSearch:
    """Try round points of several sizes and dimensions. Those on which the function is undefined are left out."""
    best, tried, refusals = None, 0, []
    for points in _pools():
        try:
            with warnings.catch_warnings(action="ignore"):
                K = gram_of(points)
        except Exception as refusal:  # the user's function may refuse a dimension or a sign in any way
            refusals.append(refusal)
            continue
        tried += 1
        rows = _asymmetric_pair(K) or _breaking_rows(K)
        if rows and (best is None or len(rows) < len(best.gram)):
            block = K[np.ix_(rows, rows)]
            coefficients = None if _asymmetric_pair(block) else _coefficients(block)
            best = KernelCounterexample(points[rows], None, block, coefficients)
        if best is not None and len(best.gram) <= 2:
            break
    if not tried:
        raise refusals[0]
    return MercerSearch(best, proved=best is not None, tried=tried)


def among(K: Floats, direction: Floats, points: Matrix | None, tolerance: float) -> KernelCounterexample | None:
    """A few of these points, found among those with most weight in a `direction` of negative curvature."""
    ranked, size = np.argsort(-np.abs(direction), kind="stable"), _POOL
    while True:
        pool = np.sort(ranked[:size])
        rows = pool[_breaking_rows(K[np.ix_(pool, pool)], tolerance)]
        if len(rows):
            block = K[np.ix_(rows, rows)]
            chosen = None if points is None else sparse.csr_array(points[rows]).toarray()
            return KernelCounterexample(chosen, rows, block, _coefficients(block))
        if size >= min(len(K), _MAX_SHRUNK):
            return None
        size *= 2


def _pools() -> Iterator[Floats]:
    """The simplest points first. Each set comes again with positive coordinates, for roots and logarithms."""
    rng = np.random.default_rng(0)
    for scale, width in product(_SCALES, _WIDTHS):
        for values in ([0, 1, -1, 2, -2, 3, -3, 4, 5, 6, 7, 8], range(1, 13)):
            reach = int(_POOL ** (1 / width))
            grid = list(product(values[:reach], repeat=width)) if reach > 2 else rng.choice(values[:5], (_POOL, width))
            yield np.round(scale * np.array(sorted(grid, key=lambda point: np.abs(point).sum()), dtype=float), 2)


def _sizes(K: Floats) -> Floats:
    """Dividing each row and column by these keeps the signs of the eigenvalues, and no entry is then above 1."""
    largest = np.maximum(np.abs(K).max(axis=0), np.abs(K).max(axis=1))
    return np.sqrt(np.where(largest > 0, largest, 1.0))


def _asymmetric_pair(K: Floats) -> list[int]:
    unequal = np.argwhere(np.abs(K - K.T) > _CLEAR * np.outer(_sizes(K), _sizes(K)))
    return unequal[0].tolist() if len(unequal) else []


def _breaking_rows(K: Floats, tolerance: float = 0.0) -> list[int]:
    """Few rows whose block has an eigenvalue clearly below −tolerance, or none."""
    scaled = (K + tolerance * np.eye(len(K))) / np.outer(_sizes(K), _sizes(K))

    def lowest(subsets: Any) -> Floats:
        chosen = np.array(subsets)
        return np.linalg.eigvalsh(scaled[chosen[:, :, None], chosen[:, None, :]])[:, 0]

    rows = list(range(len(K)))
    if lowest([rows])[0] >= -_CLEAR:
        return []
    for size in range(1, _EXHAUSTIVE + 1) if len(K) <= _POOL else ():
        subsets = sorted(combinations(rows, size), key=max)
        breaking = np.flatnonzero(lowest(subsets) < -_CLEAR)
        if len(breaking):
            return list(subsets[breaking[0]])
    while len(rows) > 1:  # drop the row that matters least, for as long as the breach stays
        weights = np.abs(np.linalg.eigh(scaled[np.ix_(rows, rows)])[1][:, 0])
        fewer = (rows[:k] + rows[k + 1 :] for k in np.argsort(weights)[:_POOL])
        smaller = next((subset for subset in fewer if lowest([subset])[0] < -_CLEAR), None)
        if smaller is None:
            break
        rows = smaller
    return rows


def _coefficients(K: Floats) -> Floats:
    """The smallest whole multiple of the worst direction that clearly keeps cᵀKc below 0, or else that direction."""
    sizes = _sizes(K)
    direction = np.linalg.eigh(K / np.outer(sizes, sizes))[1][:, 0] / sizes
    direction /= direction[np.abs(direction).argmax()]
    for largest in range(1, _MAX_COEFFICIENT):
        c = np.rint(largest * direction) + 0.0
        if c @ K @ c < -_CLEAR * (np.abs(c) @ np.abs(K) @ np.abs(c)) / len(K):
            return c
    return direction


def _short(values: Floats | float) -> str:
    if np.ndim(values) == 0:
        return f"{values + 0.0:.6g}"
    entries = [_short(value) for value in np.asarray(values)[:_PRINTED]] + ["…"] * (np.size(values) > _PRINTED)
    return f"({', '.join(entries)})"
