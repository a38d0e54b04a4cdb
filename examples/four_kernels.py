"""The linear, polynomial, RBF and sigmoid kernels on the same two moons, each solution with its certificate."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_moons

from optml import SVMProblem, mercer_check
from optml.plots import plot_svm, save

KERNELS = {
    "linear": {},
    "poly": {"degree": 3, "gamma": 1, "coef0": 1},
    "rbf": {"gamma": 1},
    "sigmoid": {"gamma": 1, "coef0": -1},
}
WINDOW = (-1.7, 2.7), (-1.4, 1.9)

X, y = make_moons(80, noise=0.2, random_state=0)
X_test, y_test = make_moons(2000, noise=0.2, random_state=1)
figure = Figure(figsize=(10, 8.6), layout="constrained")
legend = {}

print(f"{'kernel':8} {'Mercer':7} {'support':>7} {'objective':>10} {'gap':>8} {'certified':>9} {'test accuracy':>13}")
for ax, (kernel, settings) in zip(figure.subplots(2, 2).flat, KERNELS.items(), strict=True):
    # The sigmoid's Gram matrix is indefinite here; "clip" solves the convex problem on its positive part.
    problem = SVMProblem(X, 2 * y - 1, C=10, kernel=kernel, indefinite="clip", **settings)
    solution = problem.solve()
    mercer = "holds" if mercer_check(X, kernel, **settings).ok else "fails"
    accuracy = np.mean((solution.decision_function(X_test) > 0) == y_test)
    print(
        f"{kernel:8} {mercer:7} {len(solution.support):7} {solution.objective:10.4f} {solution.certificate.gap:8.0e} "
        f"{'yes' if solution.certificate.ok else 'no':>9} {accuracy:13.1%}"
    )
    handles, labels = plot_svm(problem, solution, ax=ax, window=WINDOW).get_legend_handles_labels()
    legend.update(zip(labels, handles, strict=True))
    ax.get_legend().remove()

figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=4, frameon=False)
save(ax, "four_kernels.png")
