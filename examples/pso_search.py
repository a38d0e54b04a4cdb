"""A particle swarm closes in on the C and gamma with which an SVR follows a fast, noisy wave."""

import numpy as np
from matplotlib.figure import Figure

from optml import SVR, SVMSearch
from optml.plots import plot_search, save

rng = np.random.default_rng(0)
X = rng.uniform(-3, 3, (1200, 2))
t = np.sin(2 * X[:, 0]) * np.cos(2 * X[:, 1]) + rng.normal(0, 0.2, len(X))
(X, X_test), (t, t_test) = np.split(X, [200]), np.split(t, [200])

space = {"C": (0.01, 1000), "gamma": (0.001, 1000)}
calm = {"inertia": 0.4, "cognitive": 0.8, "social": 1.2}  # the default swarm roams for longer before it gathers
search = SVMSearch(SVR(), space, n_iterations=9, patience=9, prune=False, random_state=4, **calm).fit(X, t)

best = search.best_params_
print(f"best R² after each iteration: {' '.join(f'{score:.3f}' for score in search.history_)}")
print(f"best of {len(search.cv_results_['params'])} candidates: C = {best['C']:g}, gamma = {best['gamma']:g}")
print(f"cross-validated R² {search.best_score_:.3f}, test R² {search.score(X_test, t_test):.3f}\n")
print(search.certificate_)

figure = Figure(figsize=(13, 4.6), layout="constrained")
panels = figure.subplots(1, 3, sharex=True, sharey=True)
for ax, iteration in zip(panels, (0, 2, -1), strict=True):
    plot_search(search, ax, iteration=iteration, colour_range=(0, search.best_score_), colour_bar=False).label_outer()
    ax.get_legend().remove()
figure.colorbar(ax.images[0], ax=panels, label=search.score_name_, extend="min")
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
save(ax, "pso_search.png")
