"""A robust SVM: each point may lie anywhere in a disc. Keeping whole discs off the boundary is a cone program."""

import cvxpy as cp
import numpy as np
from matplotlib.patches import Circle

import optml
from optml.plots import plot_svm, save

X = np.array([[1, 3.4], [2.6, 4.4], [4.6, 3.6], [3.4, 5.4], [1, 1], [2.8, 0.2], [4.6, 1.2], [-0.4, 0]])
y = np.repeat([1, -1], 4)
radius = np.array([0.25, 0.4, 1.1, 0.3, 0.9, 0.3, 0.25, 0.4])

problem = optml.SVMProblem(X, y, C=None)
plain = problem.primal()
w, b = plain.w, plain.b
# The worst place in a disc lowers y f by radius × ‖w‖.
robust = plain.subject_to(whole_disc=cp.multiply(y, X @ w + b) >= 1 + radius * cp.norm(w))

ax = plot_svm(problem, data_only=True, window=((-1.3, 6.2), (-0.7, 6.1)))
for centre, size, label in zip(X, radius, y, strict=True):
    ax.add_patch(Circle(centre, size, color="#0072B2" if label > 0 else "#E69F00", alpha=0.2, linewidth=0))

for name, program, colour in [("plain", plain, "0.6"), ("robust", robust, "black")]:
    solution = optml.solve(program)
    normal, offset = solution.value(w), solution.value(b)
    clearance = (y * (X @ normal + offset) / np.linalg.norm(normal) - radius).min()
    print(f"{name:7} objective {solution.objective:.6f}, nearest disc at {clearance:.6f}")
    nearest = -offset * normal / (normal @ normal)
    along = np.array([-normal[1], normal[0]])
    ax.axline(
        nearest, nearest + along, color=colour, linewidth=2, linestyle="-" if program is robust else ":", label=name
    )
print(f"\n{solution.certificate}")

for side in (-1, 1):
    shifted = nearest + side * normal / (normal @ normal)
    ax.axline(shifted, shifted + along, color="black", linewidth=1, linestyle="--")
ax.set_title("The robust margin touches the discs, not their centres")
ax.legend(loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False)
save(ax, "robust_svm.png")
