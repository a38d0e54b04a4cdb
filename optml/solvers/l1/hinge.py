"""The hinge loss with the L1 penalty is a linear program, which HiGHS solves."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from optml.certificate.l1_penalty import L1Answer, L1Problem
from optml.core.errors import SolverError
from optml.core.threads import interruptible
from optml.solvers.native.run import Run

_CLEARANCE = 0.1  # of tol
_DUST = 1e-13  # of a margin; a weight that moves f by less is a 0 that a degenerate vertex left rounded
_FINEST = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}  # that HiGHS accepts


def solve(problem: L1Problem, run: Run) -> L1Answer:
    """A vertex, so that w has exact zeros. The variables are w's positive and negative parts, ξ and b."""
    used = problem.magnitudes.nonzero()[0]
    scales, n_rows, width = problem.magnitudes[used], len(problem.y), len(used)
    signed = sparse.diags_array(problem.y) @ sparse.csr_array(problem.columns[used]).T @ sparse.diags_array(1 / scales)
    margins = sparse.hstack([signed, -signed, sparse.eye_array(n_rows), sparse.csr_array(problem.y[:, None])])
    prices = np.concatenate([1 / scales, 1 / scales, problem.costs, [0.0]])
    unit = float(np.sqrt(prices[:-1].min() * prices.max()))  # HiGHS's tolerances are absolute
    bounds = np.tile([0.0, np.inf], (len(prices), 1))
    bounds[-1] = (-np.inf, np.inf) if problem.intercept else (0.0, 0.0)

    result = interruptible(lambda: linprog(prices / unit, -margins, -np.ones(n_rows), bounds=bounds, options=_FINEST))
    if result.x is None:
        raise SolverError(f'HiGHS left no answer: {result.message} Scale the features, or use loss="squared_hinge".')
    run.steps += result.nit
    w = np.zeros(len(problem.magnitudes))
    parts = np.where(result.x[: 2 * width] > _DUST, result.x[: 2 * width], 0.0)
    w[used] = (parts[:width] - parts[width:]) / scales
    # With C far above every multiplier, C times the rounding of a margin outweighs the objective: clear the margin.
    stretch = 1.0 if result.x[2 * width : -1].any() else 1 + _CLEARANCE * run.tol
    return L1Answer(stretch * w, stretch * float(result.x[-1]), -unit * result.ineqlin.marginals)
