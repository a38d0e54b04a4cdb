"""A performance profile of four solvers on QPs that grow harder. Only an answer that is proved counts as solved."""

import cvxpy as cp
import numpy as np

import optml
from optml.plots import plot_profile, save

rng = np.random.default_rng(0)


def random_qp(n, spread):
    """Least squares over a polytope. The sizes of the columns run from 1 to `spread`."""
    sizes = np.geomspace(1, spread, n)
    F, G = rng.normal(size=(n // 2, n)) * sizes, rng.normal(size=(n, n))
    x = cp.Variable(n)
    cost = cp.sum_squares(F @ x - rng.normal(size=n // 2)) + rng.normal(size=n) @ x
    return cp.Problem(cp.Minimize(cost), [G @ x <= rng.random(n), x >= -1, x <= 1])


problems = {f"n={n}, spread={spread:g}": random_qp(n, spread) for n in (10, 20, 40) for spread in (1, 10, 100, 1000)}
result = optml.compare(problems, ["CLARABEL", "HIGHS", "OSQP", "SCS"], accuracy=1e-6)
print(result)
save(plot_profile(result), "solver_profile.png")
