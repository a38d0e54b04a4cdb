"""The perceptron as a linear program and as SGD: many separating lines, and only one with the widest margin."""

import numpy as np

import optml
from optml.plots import plot_svm, save

rng = np.random.default_rng(8)
y = np.repeat([-1, 1], 20)
X = rng.normal(scale=0.8, size=(40, 2)) + np.outer(y, [1.7, 1.2]) + [0.5, 0.5]

lp = optml.separability(X, y)
runs = [optml.Perceptron(random_state=seed).fit(X, y) for seed in range(30)]
problem = optml.SVMProblem(X, y, C=None)
svm = problem.solve()


def margin(w, b):
    """The distance from the line to the nearest point."""
    return (y * (X @ w + b)).min() / np.linalg.norm(w)


margins = [margin(run.coef_[0], run.intercept_[0]) for run in runs]
updates = [run.n_updates_ for run in runs]
print(f"feasibility LP   margin {margin(lp.w, lp.b):.3f}")
print(f"SGD, 30 orders   margin {min(margins):.3f} to {max(margins):.3f}")
print(f"hard-margin SVM  margin {svm.margin:.3f}, duality gap {svm.certificate.gap:.1e}")
print(f"SGD made {min(updates)} to {max(updates)} updates; Novikoff's bound is {optml.novikoff_bound(X, y).bound:.1f}")

ax = plot_svm(problem, data_only=True)


def draw(w, b, **style):
    nearest = -b * w / (w @ w)
    return ax.axline(nearest, nearest + np.array([-w[1], w[0]]), **style)


sgd_lines = [draw(run.coef_[0], run.intercept_[0], color="0.7", linewidth=0.8) for run in runs]
sgd_lines[0].set_label("SGD, 30 random orders")
draw(lp.w, lp.b, color="#009E73", linewidth=2, label="feasibility LP")
draw(svm.w, svm.b, color="black", linewidth=2, label="widest margin")
for side in (-1, 1):
    draw(svm.w, svm.b + side, color="black", linewidth=1, linestyle="--")
ax.set_title("Many perceptron solutions, one widest margin")
ax.legend(loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False)
save(ax, "perceptron_lp_and_sgd.png")
