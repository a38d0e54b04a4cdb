"""What the playground shows for some clicked points: a picture, and the solution's tables. It needs no marimo."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from optml.core.arrays import Floats
from optml.core.display import Table
from optml.core.errors import NotSeparableError, OptmlError
from optml.plots.svm_plot import plot_svm
from optml.plots.view import Frame, View
from optml.problems.registry import model_for
from optml.svm.problem import SVMProblem
from optml.svm.solution import LISTED, Solution
from optml.svm.stated.stated_solution import StatedSolution
from optml.symbolic.reading import read_statement

WINDOW = ((-3.0, 3.0), (-3.0, 3.0))
PIXELS = (600, 690)
AXES_PIXELS = (40, 120, 540, 540)  # left, bottom, width, height; fixed, so that a click is easy to place
_DOTS_AN_INCH = 100
_STYLE = """
.optml-scene { flex: 1 1 30em; font-size: 0.85em; max-height: 740px; overflow: auto }
.optml-scene h4 { font-weight: bold; margin-top: 0.8em }
.optml-scene td, .optml-scene th { padding-right: 1.2em }
"""

TYPED = "your own statement"
_SETTINGS: dict[str, dict[str, Any]] = {
    "soft margin": {"model": "svc"},
    "hard margin": {"model": "svc", "C": None},
    "squared hinge": {"model": "svc", "loss": "squared_hinge"},
    "no intercept": {"model": "svc", "intercept": False},
    "ν-SVM": {"model": "nu-svc"},
    "least squares SVM": {"model": "ls-svm"},
}
MODELS = (*_SETTINGS, TYPED)
STATEMENT = """minimise    1/2 ||w||^2 + C/2 sum_i xi_i^2
over        w, b, xi_i
subject to  y_i (w.x_i + b) >= 1 - xi_i"""

Point = Sequence[float]  # x₁, x₂ and the label ±1


@dataclass(frozen=True)
class Scene:
    """`picture` is a PNG. `solution` is None if there is none, and the tables then say why."""

    picture: bytes
    tables: list[Table]
    solution: Solution | None = None

    @property
    def html(self) -> str:
        tables = "".join(table._repr_html_() for table in self.tables)
        return f'<div class="optml-scene"><style>{_STYLE}</style>{tables}</div>'


def starting_points() -> dict[str, list[list[float]]]:
    """Some sets of points to begin with, by name."""
    rng = np.random.default_rng(0)
    signs = np.tile([1.0, -1.0], 100)
    angles = rng.uniform(0, np.pi, 200)
    moons = signs[:, None] * np.column_stack([1.5 * np.cos(angles) - 0.75, 1.5 * np.sin(angles) - 0.4])
    sets: dict[str, ArrayLike] = {
        "three points": [[1, 1, 1], [2, 1, 1], [-1, -1, -1]],
        "two clouds": np.column_stack([0.9 * signs[:40, None] + rng.normal(0, 0.7, (40, 2)), signs[:40]]),
        "exclusive or": [[1, 1, -1], [-1, -1, -1], [1, -1, 1], [-1, 1, 1]],
        "two moons, 200 points": np.column_stack([moons + rng.normal(0, 0.3, (200, 2)), signs]),
        "no points": [],
    }
    return {name: np.array(points, dtype=float).round(2).tolist() for name, points in sets.items()}


def scene(
    points: Sequence[Point],
    model: str = MODELS[0],
    kernel: str = "linear",
    C: float = 1.0,
    gamma: float = 1.0,
    nu: float = 0.5,
    statement: str = STATEMENT,
) -> Scene:
    """Solve and draw. Nothing that a user can click or type raises an error: its message takes the tables' place."""
    table = np.array(points, dtype=float).reshape(-1, 3)
    X, y = table[:, :2], table[:, 2]
    if len(set(y)) < 2:
        return Scene(_points_alone(X, y), [Table("Click to add points of both classes.", (), [])])
    try:
        with warnings.catch_warnings(record=True, action="always") as alerts:
            settings = _SETTINGS.get(model, {"model": statement}) | {"kernel": kernel, "gamma": gamma}
            problem = _pose(X, y, settings, {"C": C, "nu": nu})
            solution = problem.solve(solver="native")
            picture = _drawn(problem, solution)
    except NotSeparableError as refusal:
        return Scene(_drawn(problem, None), refusal.witness.tables())
    except OptmlError as error:
        return Scene(_points_alone(X, y), [Table("No solution", (), [], str(error).splitlines())])
    verdict = solution.certificate.tables()
    numbers = [table for table in solution.tables() if table not in verdict]
    if isinstance(solution, StatedSolution) and len(solution.alpha) == len(y) > LISTED:  # its own table only counts α
        rows = [(i + 1, f"{y[i]:+.0f}", solution.alpha[i], solution.decision[i]) for i in solution.support]
        numbers.insert(1, Table("Support vectors", ("point", "y", "α", "f"), rows))
    notes = [str(alert.message) for alert in alerts if str(alert.message) not in solution.certificate.notes]
    return Scene(picture, [*verdict, *numbers, Table("", (), [], notes)], solution)


def _pose(X: Floats, y: Floats, settings: dict[str, Any], sliders: dict[str, float]) -> SVMProblem:
    """The model gets those of the sliders whose letters it has."""
    letters = read_statement(model_for(settings["model"]).statement).parameter_names
    parameters = {name: value for name, value in sliders.items() if name in letters and name not in settings}
    return SVMProblem(X, y, degree=3, coef0=1, parameters=parameters, **settings)


def _drawn(problem: SVMProblem, solution: Solution | None) -> bytes:
    show_w = problem.kernel.name == "linear" and problem.formulation.target == "classes"
    return _png(plot_svm(problem, solution, ax=_new_axes(), show_w=show_w, window=WINDOW))


def _points_alone(X: Floats, y: Floats) -> bytes:
    view = View(Frame(_new_axes(), window=np.array(WINDOW)), X, y)
    view.points()
    return _png(view.ax)


def _new_axes() -> Axes:
    figure = Figure(np.divide(PIXELS, _DOTS_AN_INCH).tolist(), _DOTS_AN_INCH)
    return figure.add_axes(tuple(np.divide(AXES_PIXELS, PIXELS * 2)))


def _png(ax: Axes) -> bytes:
    """In one pass of drawing. A layout engine, or `savefig` with a tight box, would draw everything twice."""
    ax.set(xlabel="", ylabel="")
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.05), ncols=3, frameon=False, fontsize="small")
    buffer = io.BytesIO()
    FigureCanvasAgg(ax.figure.figure).print_png(buffer, pil_kwargs={"compress_level": 1})
    return buffer.getvalue()
