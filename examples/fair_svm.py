"""Add constraints to the SVM: first signs on the weights, then fairness. Each program is proved as it now is."""

import cvxpy as cp
import numpy as np
from matplotlib.figure import Figure

import optml
from optml.plots import save

FEATURES = ["income", "savings", "years in job", "postcode"]
COLOURS = ["0.6", "#009E73", "#CC79A7"]

# Loans. The postcode mostly tells the group, and the past decisions y favoured group A.
rng = np.random.default_rng(0)
in_a = rng.random(300) < 0.5
X = rng.normal(size=(300, 4)) + np.outer(in_a - 0.5, [0.5, 0, 0, 2.5])
y = np.sign(X @ [1.5, 1, -0.5, 0] + 2.5 * (in_a - 0.5) + rng.normal(scale=0.7, size=300))

plain = optml.SVMProblem(X, y, C=1).primal()
w, b = plain.w, plain.b
mean_difference = X[in_a].mean(axis=0) - X[~in_a].mean(axis=0)
signed = plain.subject_to(more_never_hurts=w[:3] >= 0)
fair = signed.subject_to(similar_scores=cp.abs(mean_difference @ w) <= 0.1)

weights_ax, approved_ax = Figure(figsize=(10, 4.2), layout="constrained").subplots(1, 2, width_ratios=[2, 1])
print(f"{'program':10} {'objective':>10} {'proved':>6} {'accuracy':>9} {'approved in A':>14} {'in B':>6}")
for k, (name, program) in enumerate({"plain": plain, "signs": signed, "and fair": fair}.items()):
    solution = optml.solve(program)
    approved = X @ solution.value(w) + solution.value(b) > 0
    shares = approved[in_a].mean(), approved[~in_a].mean()
    print(
        f"{name:10} {solution.objective:10.4f} {'yes' if solution.certificate.proved else 'no':>6} "
        f"{np.mean(approved == (y > 0)):9.1%} {shares[0]:14.1%} {shares[1]:6.1%}"
    )
    style = {"width": 0.27, "color": COLOURS[k], "hatch": ["", "//", ".."][k], "edgecolor": "white"}
    bars = weights_ax.bar(np.arange(4) + 0.27 * (k - 1), solution.value(w), label=name, **style)
    weights_ax.bar_label(bars, fmt="{:z.1f}", fontsize="small")
    approved_ax.bar(np.arange(2) + 0.27 * (k - 1), shares, **style)
print(f"Fairness is priced at {solution.multiplier('similar_scores'):.2f} for each unit of difference in mean score.")

weights_ax.axhline(0, color="black", linewidth=0.8)
weights_ax.set(xticks=range(4), xticklabels=FEATURES, ylabel="weight", title="What each constraint does to w")
weights_ax.legend(frameon=False)
approved_ax.set(xticks=range(2), xticklabels=["group A", "group B"], ylim=(0, 1), title="Share approved")
save(weights_ax, "fair_svm.png")
