"""Race the four search methods on the breast cancer data, with the same folds and the same budget."""

from matplotlib.figure import Figure
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import optml
from optml.plots import plot_progress, plot_search, save

data = optml.read_data("breast-cancer")
X, X_test, y, y_test = train_test_split(data.X, data.y, stratify=data.y, random_state=0)
model = make_pipeline(StandardScaler(), optml.SVC())

searches = {}
print("method    candidates         C     gamma  cross-validated    test")
for method in ("pso", "ga", "grid", "gradient"):
    search = optml.SVMSearch(model, method=method, max_evaluations=64, prune=False, random_state=0)
    searches[method] = search.fit(X, y)
    count, (C, gamma) = len(search.cv_results_["params"]), search.best_params_.values()
    print(f"{method:10}{count:10}{C:10.3g}{gamma:10.3g}{search.best_score_:17.4f}{search.score(X_test, y_test):8.4f}")
print(f"\nOne test row is {1 / len(y_test):.4f} of the score, so this ranks no method above another.")

maps, race = Figure(figsize=(15, 8), layout="constrained").subfigures(1, 2, width_ratios=(2, 1))
panels = maps.subplots(2, 2, sharex=True, sharey=True)
one_scale = 0.93, max(search.best_score_ for search in searches.values())
for ax, search in zip(panels.flat, searches.values(), strict=True):
    plot_search(search, ax, colour_range=one_scale, colour_bar=False).label_outer()
    ax.get_legend().remove()
ax.autoscale(tight=True)
maps.colorbar(ax.images[0], ax=panels, label=search.score_name_, extend="min", shrink=0.7)
maps.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
save(plot_progress(searches, race.subplots()), "search_race.png")
