"""The ν-SVM (Schölkopf, Smola, Williamson and Bartlett, 2000): the margin's level ρ is a variable, and ν prices it.

primal    minimise  ½‖w‖² − νnρ + Σ ξᵢ         subject to  yᵢ f(xᵢ) ≥ ρ − ξᵢ,  ξ ≥ 0
dual      maximise  −½ ‖Σ αᵢyᵢxᵢ‖²             subject to  0 ≤ αᵢ ≤ 1,  Σ αᵢyᵢ = 0,  Σ αᵢ = νn

At most a share ν of the points have slack, and at least that share are support vectors. Dividing (w, b) by ρ gives the
SVM with C = 1/ρ. A weight counts a point that many times, in ξ, in the cap and in n.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from optml.core.arrays import Floats, Matrix
from optml.core.errors import NuError
from optml.core.rationals import rounded
from optml.problems.formulation import Formulation, Terms, weight_vector
from optml.problems.named_model import NamedModel
from optml.problems.program import Program

STATEMENT = """
minimise    1/2 ||w||^2 - nu n rho + sum_i xi_i
over        w, b, rho, xi_i
subject to  margin: y_i (w.x_i + b) >= rho - xi_i,  xi_i >= 0
"""


@dataclass(frozen=True)
class NuSVM(Formulation):
    nu: Any

    name, title, target, needs_margin = "nu-svc", "ν-SVM", "classes", True

    def primal(self, features: Matrix, y: Floats, weights: Floats) -> Program:
        import cvxpy as cp

        w = cp.Variable(features.shape[1], name="w")
        b, rho, slack = cp.Variable(name="b"), cp.Variable(name="rho"), cp.Variable(len(y), name="slack")
        objective = cp.sum_squares(w) / 2 - self.nu * weights.sum() * rho + weights @ slack
        constraints = {"margin": cp.multiply(y, features @ w + b) >= rho - slack, "nonnegative": slack >= 0}
        return Program.of(cp.Minimize(objective), constraints, w=w, b=b, slack=slack, rho=rho)

    def dual(self, features: Matrix | None, y: Floats, weights: Floats, gram: Floats | None = None) -> Program:
        import cvxpy as cp

        alpha = cp.Variable(len(y), name="alpha")
        w, squared_norm = weight_vector(alpha, y, features, gram)
        constraints = {
            "nonnegative": alpha >= 0,
            "cap": alpha <= weights,
            "balance": y @ alpha == 0,
            "budget": cp.sum(alpha) == self.nu * weights.sum(),
        }
        return Program.of(cp.Maximize(-squared_norm / 2), constraints, w=w, alpha=alpha)

    def terms(self, y: np.ndarray) -> Terms:
        return Terms(signs=y, p=0 * y, cap=1, shares=(-self.nu / 2, self.nu / 2))

    def check(self, y: np.ndarray, weights: np.ndarray) -> None:
        """Each class carries half of Σα = νn, and each point at most its weight."""
        largest = 2 * min(weights[y > 0].sum(), weights[y < 0].sum()) / weights.sum()
        if self.nu > (largest * (1 + 1e-14) if isinstance(largest, float) else largest):
            raise NuError(
                f"nu={float(self.nu):g} is infeasible: nu must be at most {rounded(largest, 'down')} for these class "
                "counts, which is twice the smaller class's share of the weight. Lower nu, or balance the classes.",
                nu_max=float(largest),
            )

    def named(self, intercept: Any, level: Any) -> dict[str, Any]:
        return {"b": intercept, "rho": -level}

    def unnamed(self, named: Mapping[str, Any]) -> tuple[Any, Any]:
        return named["b"], -named["rho"]


MODELS = [NamedModel(NuSVM.name, NuSVM.title, STATEMENT, by_hand=NuSVM)]
