"""The solution of a problem that was given as a statement, in floats or in fractions."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from optml.core.arrays import Floats, Matrix
from optml.core.display import Table, shortened_table, show
from optml.core.errors import InputError
from optml.kernels.models import Model
from optml.kernels.spec import Kernel
from optml.svm.solution import Solution, own_answer_fields, own_answer_tables
from optml.svm.stated.stated_fit import StatedFit, StatedTask

_ON_EDGE = 1e-7  # relative; a point that is no further past a margin lies on it
_NOT_ZERO = 1e-7  # of the largest multiplier; a cone solver leaves less than this of a 0
_ROWS_AT_A_TIME = 128


@dataclass
class BallModel(Model):
    """f(x) = inner(x) + square·K(x, x), as for R − ‖x − c‖². Points are measured from `origin`, if there is one."""

    inner: Model
    kernel: Kernel
    square: float
    origin: Floats | None = None

    def __post_init__(self) -> None:
        self.intercepts = self.inner.intercepts

    def __call__(self, X: Matrix) -> Floats:
        if self.kernel.name == "precomputed":
            raise InputError("A ball's f(x) needs K(x, x), which a precomputed kernel does not give for new points.")
        X = X if self.origin is None else np.asarray(X - self.origin)
        return self.inner(X) + self.square * kernel_diagonal(self.kernel, X)[:, None]


def kernel_diagonal(kernel: Kernel, X: Matrix) -> Floats:
    """K(x, x) for each row."""
    blocks = (X[start : start + _ROWS_AT_A_TIME] for start in range(0, X.shape[0], _ROWS_AT_A_TIME))
    return np.concatenate([kernel.matrix(block, block).diagonal() for block in blocks])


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
    band : pair of float, or None
        The values of f on the two margins, or of f − t on the two sides of the tube, if the statement has those.
    b_interval : pair of float, or None
        The least and the greatest b of any optimum. None where finding them would take more than a linear program.
    margin : float
        Half the width of the band between the classes, or 1/‖w‖ where there is none.

    Examples
    --------
    >>> import optml
    >>> ball = optml.SVMProblem([[0, 0], [2, 0], [1, 0.5]], model="svdd").solve()
    >>> print(ball.values["c"].round(6) + 0, round(ball.values["R"], 6), ball.support)
    [1. 0.] 1.0 [0 1]
    """

    values: dict[str, Any] = field(default_factory=dict)
    multipliers: dict[str, Any] = field(default_factory=dict)
    band: tuple[float, float] | None = None
    squared_norm: float = 0.0

    @property
    def norm(self) -> float:
        """‖w‖, also in a kernel's space."""
        return max(self.squared_norm, 0.0) ** 0.5

    def moved_to(self, origin: Floats) -> "StatedSolution":
        """A ball that was found on the points less this origin, where the points really are."""
        ball, name = self.model, self.formulation.free_centre  # type: ignore[attr-defined]
        assert isinstance(ball, BallModel) and self.w is not None
        rise = ball.square * float(origin @ origin) - float(self.w @ origin)
        return replace(
            self,
            model=replace(ball, origin=origin),
            values=self.values | {name: self.values[name] + origin},
            w=self.w - 2 * ball.square * origin,
            b=self.b + rise,
            b_interval=self.b_interval and (self.b_interval[0] + rise, self.b_interval[1] + rise),
        )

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
        multipliers = {name: by_point(v, True) if name in per_point else v for name, v in fit.multipliers().items()}
        families = [v for name, v in multipliers.items() if name in per_point and np.shape(v) == y.shape]
        alpha = np.concatenate(families or [np.zeros(len(y))])
        sizes = np.abs(alpha).reshape(-1, len(y)).max(axis=0)
        coefficients = np.zeros(len(data.kept))
        coefficients[fit.expansion.rows] = fit.expansion.beta

        model: Model = BallModel(plane, data.kernel, fit.square) if fit.square else plane
        decision = plane(data.X)[:, 0] + (fit.square * by_point(task.diagonal(), False) if fit.square else 0.0)
        b, rho = float(plane.intercepts[0]) + 0.0, values.get("rho")
        if len(fit.answer.beta) and (moved := b - fit.expansion.offset):  # the engine's features were centred
            name, factor = next(iter(formulation.intercept_factors.items()))
            values[name] += moved / factor
        room: Any = fit.room() if fit.room and fit.certificate.ok else (0.0, 0.0)
        band = formulation.decision and formulation.decision.band(formulation.scalars | values)
        band = band and (float(band[0]), float(band[1]))
        squared_norm = fit.squared_norm()
        half_width = (band[1] - band[0]) / 2 if band and formulation.target == "classes" else 1.0
        if fit.slack is not None:
            slack = by_point(fit.slack(), False)
        else:
            slack = past_band(formulation.target, band, decision, y) if band else np.zeros(len(y))
        return cls(
            alpha=alpha,
            w=fit.expansion.w if data.kernel.name == "linear" and fit.has_decision else None,
            b=b,
            b_interval=room and (b + room[0], b + room[1]),
            slack=slack,
            margin=half_width * squared_norm**-0.5 if squared_norm > 0 else np.inf,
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
            band=band,
            squared_norm=squared_norm,
        )

    def tables(self) -> list[Table]:
        return [
            *letters_tables(self, self.heading),
            *self.certificate.tables(),
            *own_answer_tables(self.report, self.raw_certificate),
        ]

    def as_dict(self) -> dict[str, Any]:
        """The solution as plain data."""
        own_answer = own_answer_fields(self.report, self.raw_certificate)
        return letters_fields(self) | {"solved_by": self.solved_by} | own_answer


def past_band(target: str | None, band: tuple[float, float], f: Floats, y: Floats) -> Floats:
    """How far each point is on the wrong side of its margin, or outside the tube."""
    low, high = band
    past = np.where(y > 0, high - f, f - low) if target == "classes" else np.maximum(low - (f - y), f - y - high)
    return np.where(past > _ON_EDGE * (high - low), past, 0.0)


def letters_tables(solution: Any, title: str, shown: Callable[[Any], Any] = lambda value: value) -> list[Table]:
    """The objective, f, the unknowns and the multipliers of a solution in floats or in fractions."""
    decision = solution.formulation.decision
    facts = {"objective": shown(solution.objective)} | ({} if decision is None else {"f(x)": decision.text})
    facts |= solution.values
    low, high = solution.b_interval or (0, 0)
    if low < high:
        facts["f(0), over all optima"] = f"[{show(low)}, {show(high)}]"
    return [*shortened_table(title, facts), *shortened_table("Multipliers", solution.multipliers)]


def letters_fields(solution: Any) -> dict[str, Any]:
    names = ("objective", "w", "b", "b_interval", "alpha", "support", "values", "multipliers")
    certificate = solution.certificate and solution.certificate.as_dict()
    return {name: getattr(solution, name) for name in names} | {"certificate": certificate}
