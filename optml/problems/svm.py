"""The support vector machine: f(x) = w·x + b, y = ±1, and a cost Cᵢ = C × weight for each point.

primal    minimise  ½‖w‖² + Σ Cᵢ ξᵢ            subject to  yᵢ f(xᵢ) ≥ 1 − ξᵢ,  ξ ≥ 0
dual      maximise  Σ αᵢ − ½ ‖Σ αᵢyᵢxᵢ‖²       subject to  0 ≤ αᵢ ≤ Cᵢ,  Σ αᵢyᵢ = 0

The hard margin (C = ∞) has no ξ, and so no upper bound on α. The squared hinge charges Σ Cᵢ ξᵢ², and its dual trades
the upper bound for a term −Σ αᵢ²/(4Cᵢ). With a kernel, ‖Σ αᵢyᵢxᵢ‖² is ΣΣ αᵢyᵢ K(xᵢ, xⱼ) αⱼyⱼ.
With no intercept, b is 0 and the dual loses Σ αᵢyᵢ = 0.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from optml.core.arrays import Floats, Matrix
from optml.problems.formulation import Formulation, Terms, weight_vector
from optml.problems.named_model import NamedModel
from optml.problems.program import Program

LOSSES = ("hinge", "squared_hinge")

HARD = """
minimise    1/2 ||w||^2
over        w, b
subject to  margin: y_i (w.x_i + b) >= 1
"""
SOFT = """
minimise    1/2 ||w||^2 + C sum_i xi_i
over        w, b, xi_i
subject to  margin: y_i (w.x_i + b) >= 1 - xi_i,  xi_i >= 0
"""
SQUARED_HINGE = """
minimise    1/2 ||w||^2 + C sum_i xi_i^2
over        w, b, xi_i
subject to  margin: y_i (w.x_i + b) >= 1 - xi_i
"""


@dataclass(frozen=True)
class SVM(Formulation):
    C: Any
    loss: str = "hinge"

    name, title, target = "svc", "SVM", "classes"

    def primal(self, features: Matrix, y: Floats, weights: Floats) -> Program:
        import cvxpy as cp

        w = cp.Variable(features.shape[1], name="w")
        b = cp.Variable(name="b") if self.intercept else cp.Constant(0)
        margins = cp.multiply(y, features @ w + b)
        objective = cp.sum_squares(w) / 2
        if math.inf == self.C:
            slack = None
            constraints = {"margin": margins >= 1}
        else:
            slack = cp.Variable(len(y), name="slack")
            objective += (self.C * weights) @ (slack if self.loss == "hinge" else cp.square(slack))
            constraints = {"margin": margins >= 1 - slack, "nonnegative": slack >= 0}
        return Program.of(cp.Minimize(objective), constraints, w=w, b=b, slack=slack)

    def dual(self, features: Matrix | None, y: Floats, weights: Floats, gram: Floats | None = None) -> Program:
        import cvxpy as cp

        alpha = cp.Variable(len(y), name="alpha")
        w, squared_norm = weight_vector(alpha, y, features, gram)
        objective = cp.sum(alpha) - squared_norm / 2
        constraints = {"nonnegative": alpha >= 0}
        if self.intercept:
            constraints["balance"] = y @ alpha == 0
        if math.inf > self.C and self.loss == "hinge":
            constraints["cap"] = alpha <= self.C * weights
        elif math.inf > self.C:
            objective -= (1 / (4 * self.C * weights)) @ cp.square(alpha)
        return Program.of(cp.Maximize(objective), constraints, w=w, alpha=alpha)

    def terms(self, y: np.ndarray) -> Terms:
        shares = (0,) if self.intercept else ()
        if self.loss == "hinge":
            return Terms(signs=y, p=y, cap=self.C, shares=shares)
        return Terms(signs=y, p=y, cap=math.inf, shares=shares, ridge=1 / (2 * self.C))


MODELS = [
    NamedModel(SVM.name, SVM.title, SOFT, by_hand=SVM),
    NamedModel("hard", "Hard-margin SVM", HARD),
    NamedModel("soft", "Soft-margin SVM", SOFT),
    NamedModel("squared-hinge", "SVM with the squared hinge", SQUARED_HINGE),
]
