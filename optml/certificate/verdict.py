"""The certificate as users see it, and what follows when it fails."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from optml.core.arrays import Ints
from optml.core.display import Report, Table, show
from optml.core.errors import CertificateWarning, CertificationError, PrecisionError

DEFAULT_TOL = 1e-8
WORST_GAP = 1e-3  # an answer further from optimal than this is never returned

CONDITIONS = ("primal_feasibility", "dual_feasibility", "stationarity", "complementary_slackness")
_IN_STANDARD_FORM = ("slacks cover r = p − Kβ − b", "lo ≤ β ≤ hi", "w = Σβx, Σβ = c", "r = 0 unless β is at a bound")


@dataclass(frozen=True, repr=False)
class Certificate(Report):
    """The optimum lies between `dual` and `primal`. `gap` is their relative distance, with its own rounding added.

    `residuals` and `worst_points` are keyed by KKT condition. Stationarity is a sum over all points, so it has a
    `worst_equation` in place of a point. `rounding` is the error that float64 alone can cause in these figures.
    `unit` is the size of f against which residuals are measured, and `statements` spell the conditions out.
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
    statements: tuple[str, ...] = _IN_STANDARD_FORM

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

    def for_rows(self, rows: Ints, notes: tuple[str, ...], statements: tuple[str, ...]) -> "Certificate":
        """The same certificate in a formulation's words, with variables named after the rows they run through."""
        points = {name: None if i is None else int(rows[i % len(rows)]) for name, i in self.worst_points.items()}
        equation = statements[2].split(", ", 1)[not self.worst_equation.startswith("w")]
        fields: dict[str, Any] = vars(self) | {"worst_points": points, "worst_equation": equation}
        fields |= {"notes": notes, "statements": statements}
        return Certificate(**fields)

    @classmethod
    def over_pairs(cls, pairs: Mapping[tuple[Any, Any], "Certificate"]) -> "Certificate":
        """One certificate for a one-vs-one fit: objectives add up, and every other figure is the worst pair's."""
        parts = list(pairs.values())
        worst = {name: max(parts, key=lambda part: part.residuals[name]) for name in CONDITIONS}
        notes = [note for part in parts for note in part.notes]
        if len(parts) > 1:
            notes.append(f"Objectives are sums over {len(parts)} pairs of classes; the rest is the worst of any pair.")
        return cls(
            sum(part.primal for part in parts),
            sum(part.dual for part in parts),
            max(part.gap for part in parts),
            {name: part.residuals[name] for name, part in worst.items()},
            {name: part.worst_points[name] for name, part in worst.items()},
            worst["stationarity"].worst_equation,
            max(part.rounding for part in parts),
            parts[0].tol,
            tuple(dict.fromkeys(notes)),
            pairs,
            parts[0].unit,
            parts[0].statements,
        )

    def enforce(self, limit_reached: str | None = None) -> None:
        """Warn if the tolerance is missed, and raise if the answer is no use. It never passes quietly."""
        if self.ok:
            return
        reached = f"a relative gap of {self.gap:.1e}"
        if self.failed:
            name = max(self.failed, key=self.residuals.__getitem__)
            reached += f" and a residual of {self.residuals[name]:.1e} in {name.replace('_', ' ')}"
        exhausted = limit_reached is None and self.rounding > 0.01 * self.tol
        advice = "Scale the features, or lower C (or raise nu)."
        if exhausted:
            advice = "float64 has too little precision for this problem. Scale the features, or lower C or gamma."
        elif limit_reached:
            advice = f"The solver stopped at {limit_reached}: raise that limit or leave it out."
        message = f"The answer is not certified to tol={self.tol:g}: it reached {reached}. {advice}"
        if not self.gap <= max(WORST_GAP, self.tol):
            raise (PrecisionError if exhausted else CertificationError)(message, self)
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
        objectives = f"  primal objective {show(self.primal)}, dual objective {show(self.dual)}"
        return [
            Table(title, ("condition", "statement", "residual", "worst at", "verdict"), rows, [objectives, *self.notes])
        ]

    def as_dict(self) -> dict[str, Any]:
        names = ("ok", "tol", "primal", "dual", "gap", "residuals", "worst_points", "failed", "notes")
        return {name: getattr(self, name) for name in names}
