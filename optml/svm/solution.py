"""The whole solution of one problem of the family."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from optml.certificate import Certificate
from optml.certificate.verdict import WORST_GAP
from optml.core.arrays import Floats, Ints
from optml.core.display import Report, Table, show
from optml.core.errors import InputError
from optml.core.hand_sized import is_hand_sized, sparing_the_compiler
from optml.core.validation import as_matrix
from optml.kernels.models import Model
from optml.problems.formulation import Formulation
from optml.solvers.backends import SolverReport
from optml.solvers.native.engine import gradient_at
from optml.svm.fitting import Fit
from optml.svm.training import Task

LISTED = 20  # support vectors or weights that a printed solution shows


@dataclass(frozen=True, repr=False)
class Solution(Report):
    """The optimum of an `SVMProblem`, with its proof. f(x) = Σ coefficientsᵢ K(xᵢ, x) + b.

    Attributes
    ----------
    alpha : ndarray
        The multipliers, exactly 0 off the support. In regression: α for all points, then α*.
    w : ndarray or None
        The weights, for the linear kernel only.
    b : float
        The intercept. It is the midpoint of `b_interval`.
    b_interval : tuple of float
        The least and the greatest optimal intercept.
    slack : ndarray
        ξ, laid out as `alpha` is.
    margin : float
        1/‖w‖, which is half the width of the band between the classes, or ρ/‖w‖ where there is a ρ.
    support : ndarray
        The indices of the support vectors.
    objective : float
        The optimal value.
    certificate : Certificate
        The proof for the numbers above.
    y, decision : ndarray
        The labels as ±1 or the targets, and f at the training points.
    solved_by : str
        The solver that found the answer. It is "native" if the one that was asked for failed or was far off.
    report : SolverReport
        What the solver that was asked for said of its own run.
    raw_certificate : Certificate or None
        The verdict on a cvxpy solver's own answer, before it was polished.
    coefficients : ndarray
        Each point's factor in w: αy, α − α*, or α.
    rho, epsilon : float or None
        The variable of that name, in the formulations that have one.

    Examples
    --------
    >>> import optml
    >>> solution = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]).solve()
    >>> print(solution.solved_by, solution.w.round(6), solution.support)
    CLARABEL [0.5 0.5] [0 2]
    """

    alpha: Floats
    w: Floats | None
    b: float
    b_interval: tuple[float, float]
    slack: Floats
    margin: float
    support: Ints
    objective: float
    certificate: Certificate
    y: Floats
    decision: Floats
    report: SolverReport
    raw_certificate: Certificate | None
    model: Model
    n_features: int
    formulation: Formulation
    coefficients: Floats
    solved_by: str
    rho: float | None = None
    epsilon: float | None = None

    @classmethod
    def of(cls, task: Task, fit: Fit, y: Floats) -> "Solution":
        data, form, answer, formulation = task.data, task.form, fit.answer, task.formulation
        model = data.space.model([fit.expansion])
        decision, b = model(data.X)[:, 0], float(model.intercepts[0]) + 0.0
        terms = formulation.terms(y)
        signs = terms.signs.reshape(-1, len(y))

        def by_point(values: np.ndarray) -> np.ndarray:
            """Each kept row's entries are those of its first copy."""
            merged = np.zeros((len(signs), len(data.kept)), dtype=values.dtype)
            merged[:, task.rows] = task.by_row(values)
            return merged[:, data.first_copy]

        alpha = np.zeros(signs.shape)
        alpha[:, data.kept] = data.shared_out(
            by_point(task.terms.signs * answer.beta + 0.0), np.arange(len(data.kept)), terms.cap
        )
        slack = np.maximum(signs * (terms.p.reshape(signs.shape) - decision) - answer.level, 0.0)
        if fit.certificate.ok:  # what is left of these slacks is rounding
            held = (np.abs(answer.beta) < form.hi - form.lo) & (form.ridge * answer.beta == 0)
            slack[:, data.kept] *= ~by_point(held)

        gradient = gradient_at(form, answer)
        ranges = [form.intercept_range(answer.beta, gradient, group) for group in range(len(form.sums))]
        low, high = np.mean(np.array(ranges) - answer.b[:, None], axis=0).tolist() if ranges else (0.0, 0.0)
        values = form.p - gradient - form.ridge * answer.beta
        squared_norm = float(answer.beta @ values if answer.w is None else answer.w @ answer.w)
        named, coefficients = formulation.named(b, answer.level), (signs * alpha).sum(axis=0) + 0.0
        return cls(
            alpha=alpha.ravel(),
            w=answer.w if data.kernel.name == "linear" else None,
            b_interval=(b + low, b + high) if low < high and fit.certificate.ok else (b, b),
            slack=slack.ravel(),
            margin=named.get("rho", 1.0) * squared_norm**-0.5 if squared_norm > 0 else np.inf,
            support=np.flatnonzero(coefficients),
            objective=fit.certificate.primal,
            certificate=fit.certificate,
            y=y,
            decision=decision,
            report=fit.report,
            raw_certificate=fit.raw_certificate,
            model=model,
            n_features=data.X.shape[1],
            formulation=formulation,
            coefficients=coefficients,
            solved_by=fit.solved_by,
            **named | {"b": b},
        )

    def decision_function(self, X: Any) -> Floats:
        """f(x) for new rows. With a precomputed kernel, each row holds the kernel values with the training rows."""
        X = as_matrix(X)
        if X.shape[1] != self.n_features:
            raise InputError(f"X has {X.shape[1]} columns, but the problem has {self.n_features}.")
        with sparing_the_compiler(is_hand_sized(X.shape) and is_hand_sized((len(self.y), self.n_features))):
            return self.model(X)[:, 0]

    @property
    def norm(self) -> float:
        """‖w‖, also in a kernel's space."""
        return (self.rho or 1.0) / self.margin

    @property
    def heading(self) -> str:
        """What was solved, and by which solver."""
        if self.certificate.error > max(WORST_GAP, self.certificate.tol):
            return f"{self.formulation.title} NOT solved: the answer that {self.solved_by} left"
        return f"{self.formulation.title} solved by {self.solved_by}"

    def tables(self) -> list[Table]:
        facts = summary(self, self.w if self.w is None or len(self.w) <= LISTED else f"{len(self.w)} weights")
        header, rows = point_rows(self, self.y, self.support[:LISTED])
        more = [f"  and {len(self.support) - LISTED} more"] if len(self.support) > LISTED else []
        return [
            Table(self.heading, (), facts),
            Table("Support vectors", header, rows, more),
            *self.certificate.tables(),
            *own_answer_tables(self.report, self.raw_certificate),
        ]

    def as_dict(self) -> dict[str, Any]:
        """The solution as plain data, with what the solver said and the verdict on its own answer."""
        return fields_of(self, "solved_by") | own_answer_fields(self.report, self.raw_certificate)


def own_answer_tables(report: SolverReport, raw: Certificate | None) -> list[Table]:
    """What a cvxpy solver said, and how good its answer was before it was polished."""
    if report.solver == "native":
        return []
    rows: list[tuple[str, Any]] = [("status", report.status), ("iterations", report.iterations)]
    if raw is not None:
        figures = {"duality gap": raw.gap} | {name.replace("_", " "): size for name, size in raw.residuals.items()}
        rows += [("objective", report.objective), *((name, f"{size:.1e}") for name, size in figures.items())]
    return [Table(f"{report.solver}'s own answer", (), [row for row in rows if row[1] is not None])]


def own_answer_fields(report: SolverReport, raw: Certificate | None) -> dict[str, Any]:
    """The same as plain data."""
    return {"report": asdict(report), "raw_certificate": raw and raw.as_dict()}


def summary(solution: Any, w: Any) -> list[tuple[str, Any]]:
    """The facts that head a printed solution, in floats or in Fractions."""
    (low, high), b = solution.b_interval, solution.b
    facts = {
        "objective": solution.objective,
        "w": w,
        "b": b if low == high else f"{show(b)}, or any value in [{show(low)}, {show(high)}]",
        "ρ": solution.rho,
        "ε": solution.epsilon,
        f"margin {'1' if solution.rho is None else 'ρ'}/‖w‖": solution.formulation.target != "values"
        and solution.margin,
    }
    return [(name, value) for name, value in facts.items() if value is not None and value is not False]


def point_rows(solution: Any, y: Any, points: Any) -> tuple[list[str], list[list[Any]]]:
    """The header and the rows of a table of these points."""
    target, f, n = solution.formulation.target, solution.decision, len(y)
    header = {"classes": ["y", "α", "y·f"], "values": ["t", "α − α*", "f"], None: ["α", "f"]}[target]

    def middle(i: int) -> list[Any]:
        if target == "classes":
            return [f"{int(y[i]):+d}", solution.alpha[i], y[i] * f[i]]
        return [*([y[i]] if target else []), solution.coefficients[i], f[i]]

    return ["point", *header, "slack"], [[i + 1, *middle(i), max(solution.slack[i::n])] for i in points]


def fields_of(solution: Any, *more: str) -> dict[str, Any]:
    names = ["objective", "w", "b", "b_interval", "alpha", "slack", "support", *more]
    names.append("coefficients" if solution.formulation.target == "values" else "margin")
    names += [name for name in ("rho", "epsilon") if getattr(solution, name) is not None]
    return {name: getattr(solution, name) for name in names} | {"certificate": solution.certificate.as_dict()}
