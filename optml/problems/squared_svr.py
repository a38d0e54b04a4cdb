"""Support vector regression with the squared loss: as in svr.py, but a miss of ξ beyond the tube costs ξ².

primal    minimise  ½‖w‖² + Σ Cᵢ ξᵢ²           subject to  |tᵢ − f(xᵢ)| ≤ ε + ξᵢ, one ξ for each side
dual      maximise  Σ tᵢ (αᵢ − αᵢ*) − ε Σ (αᵢ + αᵢ*) − ½ ‖Σ (αᵢ − αᵢ*) xᵢ‖² − Σ (αᵢ² + αᵢ*²)/(4Cᵢ)
                                               subject to  α, α* ≥ 0,  Σ (αᵢ − αᵢ*) = 0
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from optml.core.arrays import Floats, Matrix
from optml.problems.formulation import Terms
from optml.problems.program import Program
from optml.problems.svr import EpsilonSVR


@dataclass(frozen=True)
class SquaredSVR(EpsilonSVR):
    title = "ε-SVR with the squared loss"

    def primal(self, features: Matrix, y: Floats, weights: Floats) -> Program:
        import cvxpy as cp

        plain = super().primal(features, y, weights)
        objective = cp.sum_squares(plain.w) / 2 + self.C * np.tile(weights, 2) @ cp.square(plain.slack)
        return replace(plain, problem=cp.Problem(cp.Minimize(objective), plain.problem.constraints))

    def dual(self, features: Matrix | None, y: Floats, weights: Floats, gram: Floats | None = None) -> Program:
        import cvxpy as cp

        hard = EpsilonSVR(math.inf, self.epsilon, intercept=self.intercept).dual(features, y, weights, gram)
        objective = hard.problem.objective.expr - (1 / (4 * self.C * np.tile(weights, 2))) @ cp.square(hard.alpha)
        return replace(hard, problem=cp.Problem(cp.Maximize(objective), hard.problem.constraints))

    def terms(self, y: np.ndarray) -> Terms:
        return super().terms(y)._replace(cap=math.inf, ridge=1 / (2 * self.C))
