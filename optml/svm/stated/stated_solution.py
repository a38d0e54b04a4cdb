"""The solution of a problem that was given as a statement, in floats or in fractions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from optml.core.arrays import Floats, Matrix
from optml.core.display import Report, Table, shortened_table
from optml.core.errors import InputError
from optml.kernels.models import Model
from optml.kernels.spec import Kernel
from optml.svm.solution import Solution, own_answer_fields, own_answer_tables
from optml.svm.stated.stated_fit import StatedFit, StatedTask

_NOT_ZERO = 1e-7  # of the largest multiplier; a cone solver leaves less than this of a 0
_ROWS_AT_A_TIME = 128


@dataclass
class BallModel(Model):
    """f(x) = inner(x) + square·K(x, x), as for R − ‖x − c‖²."""

    inner: Model
    kernel: Kernel
    square: float

    def __post_init__(self) -> None:
        self.intercepts = self.inner.intercepts

    def __call__(self, X: Matrix) -> Floats:
        if self.kernel.name == "precomputed":
            raise InputError("A ball's f(x) needs K(x, x), which a precomputed kernel does not give for new points.")
        blocks = (X[start : start + _ROWS_AT_A_TIME] for start in range(0, X.shape[0], _ROWS_AT_A_TIME))
        diagonal = np.concatenate([self.kernel.matrix(block, block).diagonal() for block in blocks])
        return self.inner(X) + self.square * diagonal[:, None]


class NoModel(Model):
    intercepts = np.zeros(1)

    def __call__(self, X: Matrix) -> Floats:
        raise InputError("This statement has no decision function, such as w.x + b. Read its unknowns from `values`.")


@dataclass(frozen=True, repr=False)
class StatedSolution(Solution):
    """A `Solution` that also has the statement's own letters. `w` and `b` are those of f(x) = w·x + b.

    Attributes
    ----------
    values : dict
        The primal's unknowns by name. A vector is there for the linear kernel only.
    multipliers : dict
        The dual's unknowns by name. `alpha` holds those that have one entry for each point, end to end.

    Examples
    --------
    >>> import optml
    >>> ball = optml.SVMProblem([[0, 0], [2, 0], [1, 0.5]], model="svdd").solve()
    >>> print(ball.values["c"].round(6) + 0, round(ball.values["R"], 6), ball.support)
    [1. 0.] 1.0 [0 1]
    """

    values: dict[str, Any] = field(default_factory=dict)
    multipliers: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_fit(cls, task: StatedTask, fit: StatedFit, formulation: Any, y: Floats) -> "StatedSolution":
        data, plane = task.data, task.data.space.model([fit.expansion])

        def by_point(values: Any, shared: bool) -> Any:
            """One entry for each of the user's rows. Equal rows share a multiplier by their weights."""
            if np.shape(values) != task.rows.shape:
                return values
            on_kept, spread = np.zeros(len(data.kept)), np.zeros(len(y))
            on_kept[task.rows] = values
            if len(task.rows) < len(data.kept):
                shares = data.weights / data.merged_weights[data.first_copy] if shared else 1.0
                on_kept = on_kept[data.first_copy] * shares
            spread[data.kept] = on_kept
            return spread + 0.0

        per_point = formulation.letters_of_points
        values = {name: by_point(v, False) if name in per_point else v for name, v in fit.values.items()}
        multipliers = {name: by_point(v, True) if name in per_point else v for name, v in fit.multipliers.items()}
        families = [v for name, v in multipliers.items() if name in per_point and np.shape(v) == y.shape]
        alpha = np.concatenate(families or [np.zeros(len(y))])
        sizes = np.abs(alpha).reshape(-1, len(y)).max(axis=0)
        coefficients = np.zeros(len(data.kept))
        coefficients[fit.expansion.rows] = fit.expansion.beta

        model: Model = BallModel(plane, data.kernel, fit.square) if fit.square else plane
        decision = plane(data.X)[:, 0] + (fit.square * by_point(task.diagonal(), False) if fit.square else 0.0)
        b, rho = float(plane.intercepts[0]) + 0.0, values.get("rho")
        if len(fit.answer.beta) and (moved := b - fit.expansion.offset):  # the engine's features were centred
            name, factor = formulation.intercept_letter
            values[name] += moved / factor
        return cls(
            alpha=alpha,
            w=fit.expansion.w if data.kernel.name == "linear" and fit.has_decision else None,
            b=b,
            b_interval=(b, b),
            slack=np.zeros(len(y)) if fit.slack is None else by_point(fit.slack, False),
            margin=(rho or 1.0) * fit.squared_norm**-0.5 if fit.squared_norm > 0 else np.inf,
            support=np.flatnonzero(sizes > (0.0 if len(fit.answer.beta) else _NOT_ZERO * sizes.max())),
            objective=fit.objective,
            certificate=fit.certificate,
            y=y,
            decision=decision,
            report=fit.report,
            raw_certificate=fit.raw_certificate,
            model=model if fit.has_decision else NoModel(),
            n_features=data.X.shape[1],
            formulation=formulation,
            coefficients=by_point(coefficients[task.rows], True),
            solved_by=fit.solved_by,
            rho=rho,
            epsilon=values.get("epsilon"),
            values=values,
            multipliers=multipliers,
        )

    def tables(self) -> list[Table]:
        return [
            *_letters_tables(self, self.heading),
            *self.certificate.tables(),
            *own_answer_tables(self.report, self.raw_certificate),
        ]

    def as_dict(self) -> dict[str, Any]:
        """The solution as plain data."""
        return _fields(self) | {"solved_by": self.solved_by} | own_answer_fields(self.report, self.raw_certificate)


@dataclass(frozen=True, repr=False)
class StatedExactSolution(Report):
    """The optimum of a statement in fractions.

    Attributes
    ----------
    objective : Fraction
    values, multipliers : dict
        The primal's and the dual's unknowns by name, as Fractions or lists of them.
    w, b, alpha
        Those of that name, or None.
    certificate : Certificate
        Its tolerance is 0.

    Examples
    --------
    >>> import optml
    >>> line = optml.SVMProblem([[0], [1], [2]], [0, 1, 3], model="ridge").solve_exact()
    >>> print(*line.w, line.b, line.objective)
    1 1/3 5/6
    """

    objective: Any
    values: dict[str, Any]
    multipliers: dict[str, Any]
    certificate: Any
    formulation: Any

    @property
    def w(self) -> Any:
        return self.values.get("w")

    @property
    def b(self) -> Any:
        return self.values.get("b")

    @property
    def alpha(self) -> Any:
        return self.multipliers.get("alpha")

    def tables(self) -> list[Table]:
        return [*_letters_tables(self, f"{self.formulation.title}: exact optimum"), *self.certificate.tables()]

    def as_dict(self) -> dict[str, Any]:
        """The solution as plain data."""
        return _fields(self)


def _letters_tables(solution: StatedSolution | StatedExactSolution, title: str) -> list[Table]:
    decision = solution.formulation.decision
    facts = {"objective": solution.objective} | ({} if decision is None else {"f(x)": decision.text})
    return [*shortened_table(title, facts | solution.values), *shortened_table("Multipliers", solution.multipliers)]


def _fields(solution: StatedSolution | StatedExactSolution) -> dict[str, Any]:
    names = ("objective", "w", "b", "alpha", "values", "multipliers")
    return {name: getattr(solution, name) for name in names} | {"certificate": solution.certificate.as_dict()}
