"""Pictures of an SVM and of the perceptron's steps. They need no display, and never touch pyplot."""

from optml.plots.canvas import save
from optml.plots.comparison_plot import plot_comparison, plot_profile
from optml.plots.path_plot import plot_path
from optml.plots.search import plot_progress, plot_search
from optml.plots.svm_plot import plot_svm
from optml.plots.trace_plot import plot_trace

__all__ = [
    "plot_comparison",
    "plot_path",
    "plot_profile",
    "plot_progress",
    "plot_search",
    "plot_svm",
    "plot_trace",
    "save",
]
