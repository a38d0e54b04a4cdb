"""How a function of the Gram matrix changes with the logarithms of the kernel's parameters."""

import numpy as np
from scipy.special import xlogy

from optml.core.arrays import Floats, Ints
from optml.kernels.grams import BLOCK_ENTRIES
from optml.kernels.spec import Kernel, stretched
from optml.tuning.criteria.solved_pairs import SolvedSVM

SMOOTH_PARAMETERS = {"rbf": ("gamma",), "poly": ("gamma", "coef0")}


class KernelSlopes:
    """Each method gives Σ Wᵢⱼ ∂Kᵢⱼ/∂ln θ for some W, with one entry for each number θ in the kernel's parameters."""

    def __init__(self, solved: SolvedSVM) -> None:
        data = solved.data
        self.kernel, self.gram, self.X = data.kernel, data.gram, stretched(data.X[data.kept], data.kernel.scales)
        self.size = {"rbf": np.size(self.kernel.scales or 1), "poly": 2}.get(self.kernel.name, 0)
        if self.kernel.scales and isinstance(self.X, np.ndarray):
            self.X -= self.X.mean(axis=0)  # so that squared differences can be multiplied out

    def by_name(self, slopes: Floats) -> dict[str, Floats]:
        if self.kernel.scales:
            return {"gamma": slopes}
        return dict(zip(SMOOTH_PARAMETERS.get(self.kernel.name, ()), slopes, strict=True))

    def of_block(self, rows: Ints, columns: Ints, W: Floats) -> Floats:
        if not (self.size and W.size):
            return np.zeros(self.size)
        if self.kernel.name == "poly":
            return self._of_products(Kernel("linear").matrix(self.X[rows], self.X[columns]), W)
        K = self.gram.block(rows, columns)
        if self.size == 1:
            return np.array([np.vdot(W, xlogy(K, K))])
        K *= W
        A, B = self.X[rows], self.X[columns]
        return 2 * (A * (K @ B)).sum(axis=0) - K.sum(axis=1) @ (A * A) - K.sum(axis=0) @ (B * B)

    def of_outer(self, rows: Ints, left: Floats, right: Floats) -> Floats:
        """W = left·rightᵀ, a block at a time."""
        used, columns, total = left.nonzero()[0], right.nonzero()[0], np.zeros(self.size)
        for part in np.array_split(used, 1 + len(used) * len(columns) // BLOCK_ENTRIES) if self.size else ():
            total += self.of_block(rows[part], rows[columns], np.outer(left[part], right[columns]))
        return total

    def of_diagonal(self, rows: Ints, weights: Floats) -> Floats:
        if self.kernel.name != "poly":
            return np.zeros(self.size)
        return self._of_products((self.X[rows] * self.X[rows]).sum(axis=1), weights)

    def _of_products(self, products: Floats, W: Floats) -> Floats:
        gamma, coef0, degree = self.kernel.gamma, self.kernel.coef0, self.kernel.degree
        outer = W * degree * (gamma * products + coef0) ** max(degree - 1, 0)
        return np.array([gamma * np.vdot(outer, products), coef0 * outer.sum()])
