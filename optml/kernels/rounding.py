"""Reads off how many digits a kernel matrix was given in, and so how indefinite rounding alone can have made it."""

from dataclasses import dataclass

import numpy as np

from optml.core.arrays import EPS, Bools, Floats

_DOUBLE = 1e-11  # far above EPS, since the formula behind a kernel value may cancel several digits
_SINGLE, _HALF = 2e-7, 1e-3  # the error of a value that was computed in float32, and in float16
_MOST_DIGITS = 11  # a finer rounding is lost in _DOUBLE
_FEWEST_STEPS = 99  # up to the largest entry; coarser numbers, such as counts or halves, are meant exactly
_NEARLY_ALL = 0.9  # of the distinct values; a few, such as the diagonal, may have been changed afterwards
_SAMPLED_ROWS, _SAMPLED_VALUES = 50, 5_000


@dataclass(frozen=True)
class Rounding:
    """Each entry of K may be off by `absolute` + `relative` × its size."""

    relative: float = _DOUBLE
    absolute: float = 0.0

    def of_curvature(self, direction: Floats, norm: float) -> float:
        """The most that it can change vᵀKv, for a unit vector v and a matrix of this Frobenius norm."""
        return self.relative * norm + self.absolute * float(np.abs(direction).sum()) ** 2

    def of_eigenvalues(self, n_rows: int, norm: float) -> float:
        """The same in the worst direction."""
        return self.relative * norm + self.absolute * n_rows


def binary_rounding(values: Floats) -> Rounding:
    """That of float32 if it holds every value, and otherwise that of float64."""
    return Rounding(_SINGLE if _fits(values, np.float32).all() else _DOUBLE)


def given_rounding(K: Floats) -> Rounding:
    """The coarsest rounding that the entries show: to a binary format, to decimals, or to significant digits."""
    sizes = np.abs(K[:: 1 + len(K) // _SAMPLED_ROWS])
    sizes = sizes[sizes > 1e-290]  # a smaller one has no power of ten to scale it by
    if not len(sizes):
        return Rounding()
    largest, sizes = sizes.max(), np.unique(sizes[:: 1 + len(sizes) // _SAMPLED_VALUES])
    binary = Rounding(_SINGLE if _fits(sizes, np.float32).mean() >= _NEARLY_ALL else _DOUBLE)
    blur = float(np.finfo(np.float32).eps) if binary.relative > _DOUBLE else 4 * EPS

    top = 10 ** np.floor(np.log10(largest))
    step = top * _coarsest_step(sizes / top, blur)
    if step * _FEWEST_STEPS > largest:
        return binary
    if _fits(sizes, np.float16).mean() >= _NEARLY_ALL:
        return Rounding(_HALF, step / 2)
    decades = 10 ** np.floor(np.log10(sizes))
    relative_step = _coarsest_step(sizes / decades, blur)
    if step and step >= 0.5 * relative_step * np.median(decades):  # decimals explain a typical entry no worse
        return Rounding(binary.relative, step / 2)
    if 0 < relative_step * _FEWEST_STEPS <= 1:
        return Rounding(binary.relative + relative_step / 2)
    return binary


def _fits(values: Floats, kind: type) -> Bools:
    with np.errstate(over="ignore", under="ignore"):
        return values.astype(kind) == values


def _coarsest_step(values: Floats, blur: float) -> float:
    """The largest power of ten, from 1 down, of which the values are multiples within a relative `blur`; or 0."""
    for digits in range(_MOST_DIGITS):
        multiples = values * 10.0**digits
        if (np.abs(multiples - np.rint(multiples)) <= blur * multiples).mean() >= _NEARLY_ALL:
            return 10.0**-digits
    return 0.0
