"""One program for all classes (Crammer and Singer, 2001). Class k has the score fₖ(x) = wₖ·x + bₖ.

primal    minimise  ½ Σₖ ‖wₖ‖² + Σ Cᵢ ξᵢ      subject to  f_yᵢ(xᵢ) − fₖ(xᵢ) ≥ [k ≠ yᵢ] − ξᵢ  for every i and k
"""

import numpy as np

from optml.core.arrays import Bools, Floats, Matrix
from optml.problems.program import Program


def crammer_singer_primal(features: Matrix, own: Bools, costs: Floats, intercept: bool) -> Program:
    """`own[i, k]` says whether row i is of class k. w has a column for each class."""
    import cvxpy as cp

    n_rows, n_classes = own.shape
    w = cp.Variable((features.shape[1], n_classes), name="w")
    b = cp.Variable((1, n_classes), name="b") if intercept else cp.Constant(np.zeros((1, n_classes)))
    scores = features @ w + np.ones((n_rows, 1)) @ b

    # The variable is the score that a row's rivals may reach, f_y + ξ. So each constraint holds only one wₖ.
    ceiling = cp.Variable((n_rows, 1), name="ceiling")
    slack = ceiling[:, 0] - cp.sum(cp.multiply(own, scores), axis=1)
    constraints = {"margin": scores + ~own <= ceiling @ np.ones((1, n_classes))}
    if intercept:
        constraints["centred"] = cp.sum(b) == 0  # adding one number to every b changes nothing
    return Program.of(cp.Minimize(cp.sum_squares(w) / 2 + costs @ slack), constraints, w=w, b=b, slack=slack)
