"""The perceptron as convex programs. Points are the rows of X, y is ±1, and f(x) = w·x + b."""

from optml.core.arrays import Floats, Matrix
from optml.problems.named_model import NamedModel
from optml.problems.program import Program

STATEMENT = """
minimise    0
over        w, b
subject to  margin: y_i (w.x_i + b) >= 1
"""
MODELS = [NamedModel("perceptron", "Perceptron", STATEMENT)]


def feasibility(X: Matrix, y: Floats) -> Program:
    """Is there a separating plane?

        find        w, b
        subject to  yᵢ (w·xᵢ + b) ≥ 1

    By Farkas' lemma, either there is, or some α ≥ 0, not all zero, has Σ αᵢ yᵢ xᵢ = 0 and Σ αᵢ yᵢ = 0.
    A solver leaves that α as the dual value of "margin".
    """
    import cvxpy as cp

    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    constraints = {"margin": cp.multiply(y, X @ w + b) >= 1}
    return Program.of(cp.Minimize(0), constraints, w=w, b=b)


def least_slack(X: Matrix, y: Floats) -> Program:
    """The plane that comes closest to separating. The optimum is 0 exactly when the classes are separable.

        minimise    Σ ξᵢ
        subject to  yᵢ (w·xᵢ + b) ≥ 1 − ξᵢ,   ξᵢ ≥ 0

    The slacks are variables on purpose: written with `cp.pos`, this program gets a wrong optimum from HiGHS.
    """
    import cvxpy as cp

    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    slack = cp.Variable(len(y), name="slack")
    constraints = {
        "margin": cp.multiply(y, X @ w + b) >= 1 - slack,
        "slack_nonnegative": slack >= 0,
    }
    return Program.of(cp.Minimize(cp.sum(slack)), constraints, w=w, b=b, slack=slack)


def least_slack_dual(X: Matrix, y: Floats) -> Program:
    """The dual of `least_slack`.

        maximise    Σ αᵢ
        subject to  Σ αᵢ yᵢ xᵢ = 0,   Σ αᵢ yᵢ = 0,   0 ≤ αᵢ ≤ 1

    The multiplier of "same_mean" is w, and that of "balance" is b.
    """
    import cvxpy as cp

    alpha = cp.Variable(len(y), name="alpha")
    constraints = {
        "same_mean": X.T @ cp.multiply(y, alpha) == 0,
        "balance": y @ alpha == 0,
        "lower": alpha >= 0,
        "upper": alpha <= 1,
    }
    return Program.of(cp.Maximize(cp.sum(alpha)), constraints, alpha=alpha)


def novikoff_margin(X: Matrix, y: Floats) -> Program:
    """The widest margin γ of the augmented points (xᵢ, 1), which is 1 / ‖(w, b)‖ at the optimum.

        minimise    ½ (‖w‖² + b²)
        subject to  yᵢ (w·xᵢ + b) ≥ 1

    Unlike the SVM's program this one counts b, because the perceptron learns b as one more weight.
    """
    import cvxpy as cp

    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    constraints = {"margin": cp.multiply(y, X @ w + b) >= 1}
    return Program.of(cp.Minimize((cp.sum_squares(w) + cp.square(b)) / 2), constraints, w=w, b=b)
