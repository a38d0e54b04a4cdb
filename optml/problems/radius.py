"""The smallest ball that holds every point, with centre c and radius R.

primal    minimise  R²                            subject to  ‖xᵢ − c‖² ≤ R²
dual      maximise  Σ λᵢ‖xᵢ‖² − ‖Σ λᵢxᵢ‖²         subject to  λ ≥ 0,  Σ λᵢ = 1

With t = R² − ‖c‖² the primal's constraints are linear, so it too is a quadratic program. At the optimum c = Σ λᵢxᵢ.
With a kernel, ‖xᵢ‖² is K(xᵢ, xᵢ) and ‖Σ λᵢxᵢ‖² is ΣΣ λᵢ K(xᵢ, xⱼ) λⱼ.
"""

import numpy as np

from optml.certificate.standard_form import StandardForm
from optml.core.arrays import Floats, Ints, Matrix
from optml.kernels.grams import Gram
from optml.problems.program import Program


def primal(features: Matrix) -> Program:
    """Its value is R², its `w` is the centre, and the multipliers of its `inside` constraint are λ."""
    import cvxpy as cp

    centre = cp.Variable(features.shape[1], name="centre")
    t = cp.Variable(name="t")
    squared_norms = (features * features).sum(axis=1)
    constraints = {"inside": squared_norms - 2 * (features @ centre) <= t}
    objective = t + cp.sum_squares(centre)
    return Program.of(cp.Minimize(objective), constraints, w=centre, priced=("inside",))


def dual(gram: Floats) -> Program:
    """Its value is R², and its `alpha` is λ."""
    import cvxpy as cp

    shares = cp.Variable(len(gram), name="lambda")
    objective = gram.diagonal() @ shares - cp.quad_form(shares, gram, assume_PSD=True)
    constraints = {"nonnegative": shares >= 0, "total": cp.sum(shares) == 1}
    return Program.of(cp.Maximize(objective), constraints, alpha=shares)


def standard_form(gram: Gram, rows: Ints, diagonal: Floats, ridge: float = 0.0) -> StandardForm:
    """Half the dual in β = λ, for the kernel K + ridge·I. `diagonal` is K's, and the bound λ ≤ 1 is implied."""
    ones = np.ones(len(rows))
    groups = np.zeros(len(rows), dtype=np.int64)
    return StandardForm(gram, rows, (diagonal + ridge) / 2, 0 * ones, ones, ridge * ones, groups, sums=np.ones(1))
