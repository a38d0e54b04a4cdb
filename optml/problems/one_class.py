"""The one-class SVM (Schölkopf, Platt, Shawe-Taylor, Smola and Williamson, 2001): separate the data from the origin.

primal    minimise  ½‖w‖² − νnρ + Σ ξᵢ         subject to  w·xᵢ ≥ ρ − ξᵢ,  ξ ≥ 0
dual      maximise  −½ ‖Σ αᵢxᵢ‖²               subject to  0 ≤ αᵢ ≤ 1,  Σ αᵢ = νn

f(x) = w·x − ρ is negative on at most a share ν of the points. A weight counts a point that many times.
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
minimise    1/2 ||w||^2 - nu n rho + sum_i xi_i
over        w, rho, xi_i
subject to  w.x_i >= rho - xi_i,  xi_i >= 0
"""


@dataclass(frozen=True)
class OneClass(Formulation):
    nu: Any

    name, title, target, movable = "one-class", "One-class SVM", None, False

    def primal(self, features: Matrix, y: Floats, weights: Floats) -> Program:
        import cvxpy as cp

        w = cp.Variable(features.shape[1], name="w")
        rho, slack = cp.Variable(name="rho"), cp.Variable(len(y), name="slack")
        objective = cp.sum_squares(w) / 2 - self.nu * weights.sum() * rho + weights @ slack
        constraints = {"margin": features @ w >= rho - slack, "nonnegative": slack >= 0}
        return Program.of(cp.Minimize(objective), constraints, w=w, slack=slack, rho=rho)

    def dual(self, features: Matrix | None, y: Floats, weights: Floats, gram: Floats | None = None) -> Program:
        import cvxpy as cp

        alpha = cp.Variable(len(y), name="alpha")
        w, squared_norm = weight_vector(alpha, np.ones(len(y)), features, gram)
        constraints = {
            "nonnegative": alpha >= 0,
            "cap": alpha <= weights,
            "balance": cp.sum(alpha) == self.nu * weights.sum(),
        }
        return Program.of(cp.Maximize(-squared_norm / 2), constraints, w=w, alpha=alpha)

    def terms(self, y: np.ndarray) -> Terms:
        return Terms(signs=np.ones(len(y), dtype=np.int64), p=0 * y, cap=1, shares=(self.nu,))

    def if_constant(self, has_support: bool) -> str:
        return (
            "The points surround the origin, from which this model has to separate them, so it would accept every "
            'point. Use kernel="rbf", or do not centre the features.'
        )

    def named(self, intercept: Any, level: Any) -> dict[str, Any]:
        return {"rho": -intercept}

    def unnamed(self, named: Mapping[str, Any]) -> tuple[Any, Any]:
        return -named["rho"], 0


MODELS = [NamedModel(OneClass.name, OneClass.title, STATEMENT, by_hand=OneClass)]
