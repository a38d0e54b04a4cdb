"""A Cholesky factor RᵀR that gains and loses one variable at a time. Only R[:size, :size]'s upper triangle counts."""

import numpy as np

from optml.core.arrays import Floats
from optml.core.compiled import compiled_in_place


@compiled_in_place
def solve_lower(R: Floats, size: int, sides: Floats, n_sides: int) -> None:
    """Replace each of the first rows x of `sides` by R⁻ᵀx."""
    for i in range(size):
        row = R[i, i + 1 : size]
        for side in range(n_sides):
            sides[side, i] /= R[i, i]
            solved, rest = sides[side, i], sides[side, i + 1 : size]
            for k in range(len(row)):
                rest[k] -= solved * row[k]


@compiled_in_place
def solve_upper(R: Floats, size: int, x: Floats) -> None:
    """Replace x by R⁻¹x."""
    for i in range(size - 1, -1, -1):
        row, solved, total = R[i, i + 1 : size], x[i + 1 : size], 0.0
        for k in range(len(row)):
            total += row[k] * solved[k]
        x[i] = (x[i] - total) / R[i, i]


@compiled_in_place
def append(R: Floats, size: int, sides: Floats, diagonal: float, least_pivot: float) -> None:
    """Add a variable whose entries with the others are in sides[0]."""
    solve_lower(R, size, sides, 1)
    for i in range(size):
        R[i, size] = sides[0, i]
        diagonal -= sides[0, i] ** 2
    R[size, size] = np.sqrt(max(diagonal, least_pivot))


@compiled_in_place
def remove(R: Floats, size: int, position: int) -> None:
    """Drop one variable's column, and rotate the rows back to a triangle."""
    for i in range(size):
        row = R[i, max(position, i - 1) : size]
        for k in range(len(row) - 1):
            row[k] = row[k + 1]
    for i in range(position, size - 1):
        upper, lower = R[i, i : size - 1], R[i + 1, i : size - 1]
        length = np.sqrt(upper[0] ** 2 + lower[0] ** 2)
        cosine, sine = upper[0] / length, lower[0] / length
        for k in range(len(upper)):
            upper[k], lower[k] = cosine * upper[k] + sine * lower[k], cosine * lower[k] - sine * upper[k]
