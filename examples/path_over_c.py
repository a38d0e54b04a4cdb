"""As C grows, ‖w‖ grows and fewer points keep a slack. Every point on the path is certified."""

from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

from optml import SVMProblem
from optml.plots import plot_path, save

X, species = load_iris(return_X_y=True)
path = SVMProblem(scale(X[species > 0]), species[species > 0]).path(n_points=15)
print(path)
save(plot_path(path), "path_over_c.png")
