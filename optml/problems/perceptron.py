"""The perceptron as convex programs. Points are the rows of X, y is ±1, and f(x) = w·x + b."""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from optml.core.arrays import Floats, Matrix


@dataclass(frozen=True)
class PerceptronProgram:
    """A cvxpy problem with its constraints and variables by name. A variable that it lacks is None."""

    problem: Any
    constraints: dict[str, Any]
    w: Any = None
    b: Any = None
    slack: Any = None
    alpha: Any = None


def feasibility(X: Matrix, y: Floats) -> PerceptronProgram:
    """Is there a separating plane?

        find        w, b
        subject to  yᵢ (w·xᵢ + b) ≥ 1

    By Farkas' lemma, either there is, or some α ≥ 0, not all zero, has Σ αᵢ yᵢ xᵢ = 0 and Σ αᵢ yᵢ = 0.
    A solver leaves that α as the dual value of "margin".
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    constraints = {"margin": cp.multiply(y, X @ w + b) >= 1}
    return PerceptronProgram(cp.Problem(cp.Minimize(0), list(constraints.values())), constraints, w, b)


def least_slack(X: Matrix, y: Floats) -> PerceptronProgram:
    """The plane that comes closest to separating. The optimum is 0 exactly when the classes are separable.

        minimise    Σ ξᵢ
        subject to  yᵢ (w·xᵢ + b) ≥ 1 − ξᵢ,   ξᵢ ≥ 0

    The slacks are variables on purpose: written with `cp.pos`, this program gets a wrong optimum from HiGHS.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    slack = cp.Variable(len(y), name="slack")
    constraints = {
        "margin": cp.multiply(y, X @ w + b) >= 1 - slack,
        "slack_nonnegative": slack >= 0,
    }
    problem = cp.Problem(cp.Minimize(cp.sum(slack)), list(constraints.values()))
    return PerceptronProgram(problem, constraints, w, b, slack)


def least_slack_dual(X: Matrix, y: Floats) -> PerceptronProgram:
    """The dual of `least_slack`.

        maximise    Σ αᵢ
        subject to  Σ αᵢ yᵢ xᵢ = 0,   Σ αᵢ yᵢ = 0,   0 ≤ αᵢ ≤ 1

    The multiplier of "same_mean" is w, and that of "balance" is b.
    """
    alpha = cp.Variable(len(y), name="alpha")
    constraints = {
        "same_mean": X.T @ cp.multiply(y, alpha) == 0,
        "balance": y @ alpha == 0,
        "lower": alpha >= 0,
        "upper": alpha <= 1,
    }
    problem = cp.Problem(cp.Maximize(cp.sum(alpha)), list(constraints.values()))
    return PerceptronProgram(problem, constraints, alpha=alpha)


def novikoff_margin(X: Matrix, y: Floats) -> PerceptronProgram:
    """The widest margin γ of the augmented points (xᵢ, 1), which is 1 / ‖(w, b)‖ at the optimum.

        minimise    ½ (‖w‖² + b²)
        subject to  yᵢ (w·xᵢ + b) ≥ 1

    Unlike the SVM's program this one counts b, because the perceptron learns b as one more weight.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    constraints = {"margin": cp.multiply(y, X @ w + b) >= 1}
    problem = cp.Problem(cp.Minimize((cp.sum_squares(w) + cp.square(b)) / 2), list(constraints.values()))
    return PerceptronProgram(problem, constraints, w, b)
