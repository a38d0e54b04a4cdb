"""Looks for negative curvature in a symmetric matrix that is known only by its products."""

from collections.abc import Callable

import numpy as np

from optml.core.arrays import Floats
from optml.core.threads import checkpoint

WIDTH = 32  # vectors in each product; a pass over K costs little more for these than for one


def lowest_direction(
    times: Callable[[Floats], Floats], n_rows: int, balanced: bool, passes: int
) -> tuple[float, Floats]:
    """The least vᵀKv that the block Lanczos method finds, and its unit vector v, with Σv = 0 if `balanced`.

    The smallest eigenvalue is no larger. So a negative value proves K indefinite, and any other proves nothing.
    """
    width = min(WIDTH, n_rows - 1)
    passes = min(passes, (n_rows - 1) // width)
    basis, images = np.zeros((n_rows, passes * width)), np.zeros((n_rows, passes * width))
    block = np.random.default_rng(0).standard_normal((n_rows, width))
    for start in range(0, passes * width, width):
        checkpoint()
        for _ in range(2):  # once leaves too much rounding where the block has nearly nothing new
            block = block - block.mean(axis=0) if balanced else block
            block = np.linalg.qr(block - basis[:, :start] @ (basis[:, :start].T @ block))[0]
        basis[:, start : start + width] = block
        images[:, start : start + width] = block = times(block)
    lowest = np.linalg.eigh(basis.T @ images)[1][:, 0]
    direction, image = basis @ lowest, images @ lowest
    length = float(np.linalg.norm(direction))
    return float(direction @ image) / length**2, direction / length
