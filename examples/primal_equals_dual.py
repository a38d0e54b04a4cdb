"""Strong duality: the primal and the dual, solved as two separate cvxpy programs, reach the same value at every C."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs

from optml import SVMProblem
from optml.plots import save

X, y = make_blobs(40, centers=[(-1, -1), (1, 1)], random_state=3)
costs = np.logspace(-2, 2, 9)
tight = {"solver": "CLARABEL", "tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12}

primal = np.array([SVMProblem(X, y, C).primal().problem.solve(**tight) for C in costs])
dual = np.array([SVMProblem(X, y, C).dual().problem.solve(**tight) for C in costs])

print(f"{'C':>8} {'primal':>16} {'dual':>16} {'relative gap':>13}")
for C, least, greatest in zip(costs, primal, dual, strict=True):
    print(f"{C:8.3g} {least:16.10f} {greatest:16.10f} {abs(least - greatest) / least:13.1e}")

print(f"\nAt C = 1:\n{SVMProblem(X, y, C=1).solve().certificate}")

ax = Figure(figsize=(7, 5), layout="constrained").subplots()
style = {"color": "#009E73", "markersize": 11, "markerfacecolor": "white"}
ax.loglog(costs, primal, "o-", label="primal: least ½‖w‖² + C Σ ξ", **style)
ax.loglog(costs, dual, "x", color="black", label="dual: greatest Σ α − ½‖Σ αyx‖²")
ax.set(xlabel="C", ylabel="optimal value", title="Two programs, one value")
ax.legend()
save(ax, "primal_equals_dual.png")
