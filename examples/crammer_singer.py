"""The Crammer–Singer SVM has one plane for each class. Its primal and its dual, solved apart, give the same planes."""

import cvxpy as cp
import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs

import optml
from optml.plots import save

COLOURS, MARKERS, C = ["#0072B2", "#E69F00", "#009E73"], "o^s", 1.0
X, y = make_blobs(60, centers=[(0, 2.5), (-2, -1), (2.5, -1)], cluster_std=1.1, random_state=1)
own = np.eye(3)[y]  # own[i, k] is 1 where point i is of class k

# Each point's own score must beat every other by 1, less its slack.
W, b, slack = cp.Variable((2, 3)), cp.Variable((1, 3)), cp.Variable((60, 1))
scores = X @ W + b
own_score = cp.sum(cp.multiply(own, scores), axis=1, keepdims=True)
margins = own_score - scores >= 1 - own - slack
primal = optml.solve(cp.Problem(cp.Minimize(cp.sum_squares(W) / 2 + C * cp.sum(slack)), [margins]))

# Each point shares out a weight of C among the classes. What it gives away moves the planes.
alpha = cp.Variable((60, 3))
moved = C * own - alpha
balance = cp.sum(moved, axis=0) == 0
gain = cp.sum(cp.multiply(1 - own, alpha)) - cp.sum_squares(X.T @ moved) / 2
dual = optml.solve(cp.Problem(cp.Maximize(gain), [alpha >= 0, cp.sum(alpha, axis=1) == C, balance]))

planes = {
    "primal": (primal, primal.value(W), primal.value(b)),
    "dual": (dual, dual.value(X.T @ moved), dual.multiplier(balance)),
}
grid = np.stack(np.meshgrid(np.linspace(-5, 5.5, 400), np.linspace(-4, 5.5, 400)), axis=-1)
figure = Figure(figsize=(10, 5), layout="constrained")
for ax, (name, (solution, weights, offsets)) in zip(figure.subplots(1, 2, sharey=True), planes.items(), strict=True):
    print(f"{name:7} {solution.objective:.8f}  proved: {solution.certificate.proved}")
    winner = (grid @ weights + offsets).argmax(axis=-1)
    ax.contourf(grid[..., 0], grid[..., 1], winner, [-0.5, 0.5, 1.5, 2.5], colors=COLOURS, alpha=0.15)
    for k in range(3):
        ax.scatter(*X[y == k].T, color=COLOURS[k], marker=MARKERS[k], label=f"class {k}")
    ax.set(title=f"{name}: {solution.objective:.6f}", aspect="equal")
print(f"The two W differ by {np.abs(planes['primal'][1] - planes['dual'][1]).max():.0e}.")

gives_weight = np.abs(dual.value(moved)).max(axis=1) > 1e-6 * C
ax.scatter(*X[gives_weight].T, s=170, facecolor="none", edgecolor="black", label="support vector")
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
save(ax, "crammer_singer.png")
