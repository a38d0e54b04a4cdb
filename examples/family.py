"""One ν in three models: it lies between the share of points with slack and the share of support vectors."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_moons

from optml import SVMProblem
from optml.plots import plot_svm, save

NU = 0.3
X, y = make_moons(60, noise=0.2, random_state=0)
rng = np.random.default_rng(0)
x = rng.uniform(0, 6, (60, 1))
t = np.sin(x[:, 0]) + rng.normal(0, 0.2, 60)

problems = [
    SVMProblem(X, 2 * y - 1, kernel="rbf", model="nu-svc", nu=NU),
    SVMProblem(X, kernel="rbf", model="one-class", nu=NU),
    SVMProblem(x, t, kernel="rbf", model="nu-svr", nu=NU, C=10),
]
panels = Figure(figsize=(15, 5.2), layout="constrained").subplots(1, 3)

print(f"{'model':10} {'objective':>10} {'with slack':>10} {'ν':>5} {'support':>8} {'gap':>8}")
for problem, ax in zip(problems, panels, strict=True):
    solution = problem.solve()
    slack, support = np.count_nonzero(solution.slack) / 60, len(solution.support) / 60
    gap = solution.certificate.gap
    print(f"{problem.model:10} {solution.objective:10.5f} {slack:10.2f} {NU:5} {support:8.2f} {gap:8.0e}")
    plot_svm(problem, solution, ax=ax, window=[(-1.6, 2.6), (-1.3, 1.85)] if problem.X.shape[1] == 2 else None)
    ax.set_box_aspect(0.75)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2, frameon=False)
save(ax, "family.png")
