"""The certificate as users see it, and what follows when it fails."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from optml.core.arrays import Ints
from optml.core.display import Report, Table, show
from optml.core.errors import CertificationError, PrecisionError

DEFAULT_TOL = 1e-8
WORST_GAP = 1e-3  # an answer further from optimal than this is never returned
CREDITED = 1e-3  # a solver is credited with an answer only if its own was this near, in the gap and every residual
_NEAR_ROUNDING = 0.01  # of tol; with more rounding than this, float64 is the likely cause of a miss

CONDITIONS = ("primal_feasibility", "dual_feasibility", "stationarity", "complementary_slackness")
_IN_STANDARD_FORM = ("slacks cover r = p − Kβ − b", "lo ≤ β ≤ hi", "w = Σβx, Σβ = c", "r = 0 unless β is at a bound")


@dataclass(frozen=True, repr=False)
class Certificate(Report):
    """The proof that an answer to an SVM is optimal, recomputed from the data and the answer alone.

    Attributes
    ----------
    ok : bool
        Whether the gap and all four residuals are within `tol`.
    proved : bool
        Whether the answer is proved optimal: it is `ok`, and the problem is `convex`.
    convex : bool
        False where a kernel matrix is not known to be positive semidefinite. The objectives then bound nothing.
    primal, dual : float or Fraction
        The two objectives. The optimum lies between them.
    gap : float or Fraction
        Their relative distance, with its own rounding added.
    residuals : dict
        By KKT condition, how far it is from holding.
    worst_points : dict
        By KKT condition, the index of the worst point, or None.
    worst_equation : str
        Stationarity is a sum over all points, so it has a worst equation in place of a point.
    rounding : float
        The error that float64 alone can cause in these figures.
    tol : float
        The tolerance. It is 0 for an exact answer.
    notes : tuple of str
        What else the reader must know, such as that the kernel was clipped.
    pairs : mapping
        For a classifier, the certificate of each pair of classes.
    unit : float
        The size of f, against which residuals are measured.
    statements : tuple of str
        The four conditions that were checked, as formulas.
    constant : bool
        Whether w = 0, so that the model predicts the same everywhere.

    Examples
    --------
    >>> import optml
    >>> problem = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> problem.certify(alpha=[0.25, 0, 0.25], b=-2).ok
    True
    >>> problem.certify(alpha=[0.25, 0, 0.25], b=-2.1).failed
    ['complementary_slackness']
    """

    primal: Any
    dual: Any
    gap: Any
    residuals: dict[str, Any]
    worst_points: dict[str, int | None]
    worst_equation: str = ""
    rounding: float = 0.0
    tol: float = DEFAULT_TOL
    notes: tuple[str, ...] = ()
    pairs: Mapping[tuple[Any, Any], "Certificate"] = field(default_factory=dict)
    unit: float = 1.0
    statements: Sequence[str] = _IN_STANDARD_FORM
    constant: bool = field(default=False, compare=False)
    alerts: tuple[Warning, ...] = field(default=(), compare=False)  # the notes that `enforce` also warns of
    convex: bool = True
    advice: str = field(default="", compare=False)  # why it is not `ok`, where the fit knows

    @property
    def error(self) -> Any:
        """The largest of the gap and the residuals."""
        return max(self.gap, *self.residuals.values())

    @property
    def failed(self) -> list[str]:
        """The KKT conditions that do not hold within `tol`."""
        return [name for name, residual in self.residuals.items() if not residual <= self.tol]

    @property
    def ok(self) -> bool:
        return bool(self.gap <= self.tol) and not self.failed

    @property
    def proved(self) -> bool:
        return self.ok and self.convex

    @property
    def at_rounding(self) -> bool:
        """Whether float64 is the likely cause, if the tolerance is missed."""
        return self.rounding > _NEAR_ROUNDING * self.tol

    def for_rows(self, rows: Ints, notes: tuple[str, ...], statements: Sequence[str]) -> "Certificate":
        """The same certificate in a formulation's words, with variables named after the rows they run through."""
        points = {name: None if i is None else int(rows[i % len(rows)]) for name, i in self.worst_points.items()}
        equations = statements[2].split(", ", 1)
        equation = equations[0 if self.worst_equation.startswith("w") else -1]
        fields: dict[str, Any] = vars(self) | {"worst_points": points, "worst_equation": equation}
        fields |= {"notes": notes, "statements": statements}
        return Certificate(**fields)

    def alerting(self, alert: Warning) -> "Certificate":
        """The same certificate with one more note, which `enforce` also raises as a warning."""
        return replace(self, notes=(*self.notes, str(alert)), alerts=(*self.alerts, alert))

    @classmethod
    def over_pairs(
        cls, pairs: Mapping[tuple[Any, Any], "Certificate"], parts: Sequence["Certificate"] = ()
    ) -> "Certificate":
        """One certificate for a one-vs-one fit: objectives add up, and every other figure is the worst pair's.

        `parts` may give the same figures with some pairs already merged.
        """
        parts = parts or list(pairs.values())
        worst = {name: max(parts, key=lambda part: part.residuals[name]) for name in CONDITIONS}
        alerts = [alert for part in parts for alert in part.alerts]
        notes = [note for part in parts for note in part.notes if note not in map(str, part.alerts)]
        if len(pairs) > 1:
            alerts = alerts and _with_their_classes(pairs)
            notes.append(f"Objectives are sums over {len(pairs)} pairs of classes; the rest is the worst of any pair.")
        return cls(
            sum(part.primal for part in parts),
            sum(part.dual for part in parts),
            max(part.gap for part in parts),
            {name: part.residuals[name] for name, part in worst.items()},
            {name: part.worst_points[name] for name, part in worst.items()},
            worst["stationarity"].worst_equation,
            max(part.rounding for part in parts),
            parts[0].tol,
            tuple(dict.fromkeys([*map(str, alerts), *notes])),
            pairs,
            parts[0].unit,
            parts[0].statements,
            all(part.constant for part in parts),
            tuple(alerts),
            all(part.convex for part in parts),
            max(parts, key=lambda part: part.error).advice,
        )

    def enforce(self, limit_reached: str | None = None, *, keep: bool = False) -> None:
        """Warn if the tolerance is missed, and raise if the answer is no use. It never passes quietly.

        Parameters
        ----------
        limit_reached : str, optional
            The limit that stopped the solver, such as "max_iter=100".
        keep : bool
            Only warn, however far off the answer is.
        """
        for alert in self.alerts:
            warnings.warn(alert, stacklevel=3)
        if self.ok:
            return
        reached = f"a relative gap of {self.gap:.1e}"
        if self.failed:
            name = max(self.failed, key=self.residuals.__getitem__)
            reached += f" and a residual of {self.residuals[name]:.1e} in {name.replace('_', ' ')}"
        exhausted = limit_reached is None and self.at_rounding
        cause = "float64 has too little precision for this problem. " if exhausted else ""
        advice = self.advice or f"{cause}Lower C, or scale the features if they are not scaled."
        if limit_reached:
            advice = f"The solver stopped at {limit_reached}: raise that limit or leave it out."
        message = f"The answer is not certified to tol={self.tol:g}: it reached {reached}. {advice}"
        if not (keep or self.gap <= max(WORST_GAP, self.tol)):
            raise (PrecisionError if exhausted else CertificationError)(message, self)
        from optml.core.alerts import CertificateWarning

        warnings.warn(message, CertificateWarning, stacklevel=3)

    def tables(self) -> list[Table]:
        def row(name: str, statement: str, figure: Any, place: str) -> tuple[str, ...]:
            verdict = "ok" if figure <= self.tol else "FAILS"
            return name, statement, f"{float(figure):.1e}" if figure else "0", place if figure else "", verdict

        rows = [row("duality gap", "primal = dual", self.gap, "")]
        for name, statement in zip(CONDITIONS, self.statements, strict=True):
            point = self.worst_points[name]
            place = self.worst_equation if point is None else f"point {point + 1}"
            rows.append(row(name.replace("_", " "), statement, self.residuals[name], place))
        precision = f"to {self.tol:g}" if self.tol else "exactly"
        title = f"Certificate: optimal {precision}" if self.ok else f"Certificate: NOT proved optimal {precision}"
        if self.ok and not self.convex:
            title = f"Certificate: the KKT conditions hold {precision}, but that is NOT a proof"
        objectives = f"  primal objective {show(self.primal)}, dual objective {show(self.dual)}"
        return [
            Table(title, ("condition", "statement", "residual", "worst at", "verdict"), rows, [objectives, *self.notes])
        ]

    def as_dict(self) -> dict[str, Any]:
        names = ("ok", "proved", "tol", "primal", "dual", "gap", "residuals", "worst_points", "failed", "notes")
        return {name: getattr(self, name) for name in names}


def _with_their_classes(pairs: Mapping[tuple[Any, Any], Certificate]) -> list[Warning]:
    """One alert of each kind, which says which pairs of classes it is about."""
    by_kind: dict[type[Warning], list[tuple[Any, Any, Warning]]] = {}
    for (first, second), part in pairs.items():
        for alert in part.alerts:
            by_kind.setdefault(type(alert), []).append((first, second, alert))
    alerts = []
    for kind, ((first, second, alert), *others) in by_kind.items():
        more = f" (one of {len(others) + 1} such pairs)" if others else ""
        alerts.append(kind(f"Between the classes {show(first)} and {show(second)}{more}: {alert}"))
    return alerts
