"""The widest margin on five points, in fractions: w is normal to the boundary, and the band is 2/‖w‖ wide."""

from optml import SVMProblem
from optml.plots import plot_svm, save

problem = SVMProblem([[3, 3], [4, 3], [3, 5], [1, 1], [0, 1]], [1, 1, 1, -1, -1], C=None)
solution = problem.solve_exact()
print(solution)
save(plot_svm(problem, solution, show_w=True), "widest_margin.png")
