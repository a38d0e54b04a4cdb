"""The radius-margin quantity T. With equal costs, leave-one-out makes at most 4T errors.

hard margin     T = R²‖w‖²
squared hinge   the same for the kernel K + I/(2C), in which that SVM is a hard margin
hinge           T = (R² + 1/C)(‖w‖² + 2CΣξ)

The second factor is always twice the SVM's optimum. Both factors are optimal values, so their derivatives need no
derivative of a multiplier.
"""

import numpy as np

from optml.core.arrays import Floats
from optml.problems import radius
from optml.solvers.native import engine
from optml.solvers.native.run import Run
from optml.tuning.criteria.kernel_slopes import KernelSlopes
from optml.tuning.criteria.solved_pairs import SolvedPair


class RadiusAndMargin:
    def __init__(self, pair: SolvedPair) -> None:
        form, beta = pair.form, pair.beta
        softness = 1 / float(vars(pair.task.formulation)["C"] * pair.task.weights.mean())
        self.pair, (self.ridge, self.extra) = pair, (softness / 2, 0.0) if form.ridge.any() else (0.0, softness)
        answer, self.certificate = engine.solve(
            radius.standard_form(form.gram, form.rows, pair.diagonal, self.ridge), Run()
        )
        self.certificate.enforce()
        self.shares, self.extent = answer.beta, max(2 * self.certificate.dual, 0.0) + self.extra
        self.squared_norm = float(beta @ pair.values)
        self.twice_optimum = float(2 * form.p @ beta - self.squared_norm - form.ridge @ beta**2)
        self.value = self.extent * self.twice_optimum

    def gradient(self, slopes: KernelSlopes) -> Floats:
        """By ln C, and then by the logarithms of the kernel's parameters."""
        rows, beta, shares = self.pair.form.rows, self.pair.beta, self.shares
        of_extent = slopes.of_diagonal(rows, shares) - slopes.of_outer(rows, shares, shares)
        of_extent = np.append(-self.extra - self.ridge * (1 - shares @ shares), of_extent)
        of_optimum = np.append(self.twice_optimum - self.squared_norm, -slopes.of_outer(rows, beta, beta))
        return of_extent * self.twice_optimum + self.extent * of_optimum
