"""A Cholesky factor RᵀR that gains and loses one variable at a time. Only R[:size, :size]'s upper triangle counts."""

import numpy as np

from optml.core.arrays import Floats, Ints
from optml.core.compiled import inlined
from optml.core.simd import WIDTH, load, store


@inlined
def decompose(R: Floats, size: int, least_pivots: Floats) -> None:
    """Replace a matrix by its factor. R's rows are whole vectors, and what they hold outside the triangle is lost."""
    stride = R.shape[1]
    for i in range(size):
        scale = 0.0
        for start in range(i - i % WIDTH, size, WIDTH):
            rest = load(R, i * stride + start)
            for k in range(i):
                rest = rest - R[k, np.uint64(i)] * load(R, k * stride + start)
            if start <= i:
                store(R, i * stride + start, rest)
                R[i, i] = max(R[i, i], least_pivots[i])
                scale, rest = 1 / np.sqrt(R[i, i]), load(R, i * stride + start)
            store(R, i * stride + start, scale * rest)


@inlined
def _solve_lower(R: Floats, size: int, sides: Floats, n_sides: int) -> None:
    """Replace each of the first rows x of `sides` by R⁻ᵀx."""
    for i in range(size):
        for side in range(n_sides):
            solved = sides[side, i] = sides[side, i] / R[i, i]
            for k in range(np.uint64(i + 1), np.uint64(size)):
                sides[side, k] -= solved * R[i, k]


@inlined
def solve_keeping_sums(R: Floats, size: int, groups: Ints, n_groups: int, sides: Floats) -> None:
    """Replace the gradient in sides[0] by the Newton step that keeps each group's sum. The other sides are scratch."""
    for group in range(n_groups):
        total = count = 0.0
        for k in range(size):
            sides[1 + group, k] = groups[k] == group
            total, count = total + sides[0, k] * sides[1 + group, k], count + sides[1 + group, k]
        for k in range(size if count else 0):  # the group's level would only cost digits
            sides[0, k] -= total / count * sides[1 + group, k]
    _solve_lower(R, size, sides, 1 + n_groups)
    for side in range(n_groups, 0, -1):  # Gram-Schmidt, in the coordinates where the Hessian is the identity
        for other in range(side):
            overlap, norm = 0.0, 1e-300
            for k in range(size):
                overlap, norm = overlap + sides[side, k] * sides[other, k], norm + sides[side, k] * sides[side, k]
            for k in range(size):
                sides[other, k] -= overlap / norm * sides[side, k]
    for i in range(size - 1, -1, -1):
        known = 0.0
        for j in range(np.uint64(i + 1), np.uint64(size)):
            known += R[i, j] * sides[0, j]
        sides[0, i] = (sides[0, i] - known) / R[i, i]
    for group in range(n_groups):  # the largest mover takes up what rounding left in the sum
        total, mover, largest = 0.0, 0, 0.0
        for k in range(size):
            if groups[k] == group:
                total += sides[0, k]
                if abs(sides[0, k]) > largest:
                    mover, largest = k, abs(sides[0, k])
        sides[0, mover] -= total


@inlined
def append(R: Floats, size: int, sides: Floats, diagonal: float, least_pivot: float) -> None:
    """Add a variable whose entries with the others are in sides[0]."""
    _solve_lower(R, size, sides, 1)
    for i in range(size):
        R[i, size] = sides[0, i]
        diagonal -= sides[0, i] * sides[0, i]
    R[size, size] = np.sqrt(max(diagonal, least_pivot))


@inlined
def remove(R: Floats, size: int, position: int) -> None:
    """Drop one variable's column, and rotate the rows back to a triangle."""
    last, one = np.uint64(size - 1), np.uint64(1)
    for i in range(size):
        for k in range(np.uint64(max(position, i - 1)), last):
            R[i, k] = R[i, k + one]
    for i in range(position, size - 1):
        length = np.sqrt(R[i, i] * R[i, i] + R[i + 1, i] * R[i + 1, i])
        cosine, sine = R[i, i] / length, R[i + 1, i] / length
        upper, lower = R[i], R[i + 1]
        for k in range(np.uint64(i), last):
            upper[k], lower[k] = cosine * upper[k] + sine * lower[k], cosine * lower[k] - sine * upper[k]
