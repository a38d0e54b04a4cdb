"""Support vector regression (Vapnik, 1995): f(x) = w·x + b may miss the target t by ε at no cost.

primal    minimise  ½‖w‖² + Σ Cᵢ (ξᵢ + ξᵢ*)    subject to  tᵢ − f(xᵢ) ≤ ε + ξᵢ,  f(xᵢ) − tᵢ ≤ ε + ξᵢ*,  ξ, ξ* ≥ 0
dual      maximise  Σ tᵢ (αᵢ − αᵢ*) − ε Σ (αᵢ + αᵢ*) − ½ ‖Σ (αᵢ − αᵢ*) xᵢ‖²
                                               subject to  0 ≤ αᵢ, αᵢ* ≤ Cᵢ,  Σ (αᵢ − αᵢ*) = 0

Cᵢ is C × weight. The vectors `slack` and `alpha` hold the plain entries of all points, then the starred ones.
The hard tube (C = ∞) has no ξ, and so no upper bound on α.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from optml.core.arrays import Floats, Matrix
from optml.core.errors import InputError
from optml.problems.formulation import Formulation, Terms, weight_vector
from optml.problems.named_model import NamedModel
from optml.problems.program import Program

STATEMENT = """
minimise    1/2 ||w||^2 + C sum_i (xi_i + xi_i^*)
over        w, b, xi_i, xi_i^*
subject to  above: t_i - w.x_i - b <= epsilon + xi_i,
            below: w.x_i + b - t_i <= epsilon + xi_i^*,
            xi_i >= 0,  xi_i^* >= 0
"""


@dataclass(frozen=True)
class EpsilonSVR(Formulation):
    C: Any
    epsilon: Any

    name, title, target = "svr", "ε-SVR", "values"

    def if_constant(self, has_support: bool) -> str:
        if has_support:
            return f"No plane does better at epsilon={float(self.epsilon):g}. Lower it, or change the kernel."
        return f"One tube of epsilon={float(self.epsilon):g} holds every target. Lower epsilon, or scale the target."

    def primal(self, features: Matrix, y: Floats, weights: Floats) -> Program:
        import cvxpy as cp

        w, n = cp.Variable(features.shape[1], name="w"), len(y)
        b = cp.Variable(name="b") if self.intercept else cp.Constant(0)
        f, objective = features @ w + b, cp.sum_squares(w) / 2
        if math.inf == self.C:
            slack = None
            constraints = {"above": y - f <= self.epsilon, "below": f - y <= self.epsilon}
        else:
            slack = cp.Variable(2 * n, name="slack")
            objective += self.C * weights @ (slack[:n] + slack[n:])
            constraints = {
                "above": y - f <= self.epsilon + slack[:n],
                "below": f - y <= self.epsilon + slack[n:],
                "nonnegative": slack >= 0,
            }
        return Program.of(cp.Minimize(objective), constraints, w=w, b=b, slack=slack, priced=("above", "below"))

    def dual(self, features: Matrix | None, y: Floats, weights: Floats, gram: Floats | None = None) -> Program:
        import cvxpy as cp

        alpha, n = cp.Variable(2 * len(y), name="alpha"), len(y)
        difference = alpha[:n] - alpha[n:]
        w, squared_norm = weight_vector(difference, np.ones(n), features, gram)
        objective = y @ difference - self.epsilon * cp.sum(alpha) - squared_norm / 2
        constraints = {"nonnegative": alpha >= 0}
        if math.inf > self.C:
            constraints["cap"] = alpha <= self.C * np.tile(weights, 2)
        if self.intercept:
            constraints["balance"] = cp.sum(difference) == 0
        return Program.of(cp.Maximize(objective), constraints, w=w, alpha=alpha)

    def check(self, y: np.ndarray, weights: np.ndarray) -> None:
        if math.inf == self.C and self.epsilon == 0:
            raise InputError(
                "C=inf needs epsilon above 0, because rounded numbers cannot be proved to lie in a tube of no width. "
                "Use a small epsilon, or a large finite C."
            )

    def terms(self, y: np.ndarray) -> Terms:
        p = np.concatenate([y - self.epsilon, y + self.epsilon])
        return Terms(signs=np.repeat([1, -1], len(y)), p=p, cap=self.C, shares=(0,) if self.intercept else ())


MODELS = [NamedModel(EpsilonSVR.name, EpsilonSVR.title, STATEMENT, by_hand=EpsilonSVR)]
