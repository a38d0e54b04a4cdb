"""ν-SVR (Schölkopf, Smola, Williamson and Bartlett, 2000): the tube's width ε is a variable, and ν prices it.

primal    minimise  ½‖w‖² + C νnε + Σ Cᵢ (ξᵢ + ξᵢ*)
                                               subject to  tᵢ − f(xᵢ) ≤ ε + ξᵢ,  f(xᵢ) − tᵢ ≤ ε + ξᵢ*,  ξ, ξ* ≥ 0
dual      maximise  Σ tᵢ (αᵢ − αᵢ*) − ½ ‖Σ (αᵢ − αᵢ*) xᵢ‖²
                                               subject to  0 ≤ αᵢ, αᵢ* ≤ Cᵢ,  Σ (αᵢ − αᵢ*) = 0,  Σ (αᵢ + αᵢ*) = Cνn

At most a share ν of the points lie outside the tube. Cᵢ is C × weight, and n is the sum of the weights. The vectors
`slack` and `alpha` hold the plain entries of all points, then the starred ones. Where ε = 0, the same amount can be
added to αᵢ and αᵢ* at no cost, and an answer leaves that part of Σ (αᵢ + αᵢ*) out.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from optml.core.arrays import Floats, Matrix
from optml.problems.formulation import Formulation, Terms, weight_vector
from optml.problems.named_model import NamedModel
from optml.problems.program import Program

STATEMENT = """
minimise    1/2 ||w||^2 + C nu n epsilon + C sum_i (xi_i + xi_i^*)
over        w, b, epsilon, xi_i, xi_i^*
subject to  above: t_i - w.x_i - b <= epsilon + xi_i,
            below: w.x_i + b - t_i <= epsilon + xi_i^*,
            xi_i >= 0,  xi_i^* >= 0
"""


@dataclass(frozen=True)
class NuRegression(Formulation):
    C: Any
    nu: Any

    name, title, target = "nu-svr", "ν-SVR", "values"

    def primal(self, features: Matrix, y: Floats, weights: Floats) -> Program:
        import cvxpy as cp

        w, n = cp.Variable(features.shape[1], name="w"), len(y)
        b, epsilon, slack = cp.Variable(name="b"), cp.Variable(name="epsilon"), cp.Variable(2 * n, name="slack")
        f = features @ w + b
        loss = self.nu * weights.sum() * epsilon + weights @ (slack[:n] + slack[n:])
        constraints = {
            "above": y - f <= epsilon + slack[:n],
            "below": f - y <= epsilon + slack[n:],
            "nonnegative": slack >= 0,
        }
        objective = cp.Minimize(cp.sum_squares(w) / 2 + self.C * loss)
        return Program.of(objective, constraints, w=w, b=b, slack=slack, epsilon=epsilon, priced=("above", "below"))

    def dual(self, features: Matrix | None, y: Floats, weights: Floats, gram: Floats | None = None) -> Program:
        import cvxpy as cp

        alpha, n = cp.Variable(2 * len(y), name="alpha"), len(y)
        difference = alpha[:n] - alpha[n:]
        w, squared_norm = weight_vector(difference, np.ones(n), features, gram)
        constraints = {
            "nonnegative": alpha >= 0,
            "cap": alpha <= self.C * np.tile(weights, 2),
            "balance": cp.sum(difference) == 0,
            "budget": cp.sum(alpha) == self.C * self.nu * weights.sum(),
        }
        return Program.of(cp.Maximize(y @ difference - squared_norm / 2), constraints, w=w, alpha=alpha)

    def terms(self, y: np.ndarray) -> Terms:
        half = self.C * self.nu / 2
        return Terms(signs=np.repeat([1, -1], len(y)), p=np.tile(y, 2), cap=self.C, shares=(-half, half))

    def named(self, intercept: Any, level: Any) -> dict[str, Any]:
        return {"b": intercept, "epsilon": level}

    def unnamed(self, named: Mapping[str, Any]) -> tuple[Any, Any]:
        return named["b"], named["epsilon"]


MODELS = [NamedModel(NuRegression.name, NuRegression.title, STATEMENT, by_hand=NuRegression)]
