"""The certificate of any convex program, as users see it."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from optml.certificate.verdict import CONDITIONS
from optml.core.display import Report, Table, show
from optml.core.rationals import rounded

PROGRAM_TOL = 1e-6
_SHOWN_DIGITS = 12
_LISTED = 30  # constraints and variables in the printed table


class WorstEntry(NamedTuple):
    """How far one condition is from holding in one constraint or variable, and at which entry."""

    condition: str
    name: str
    entry: tuple[int, ...]
    residual: float

    @property
    def place(self) -> str:
        """For people, who count from 1."""
        return f"{self.name}, entry {', '.join(str(k + 1) for k in self.entry)}" if self.entry else self.name


@dataclass(frozen=True, repr=False)
class ProgramCertificate(Report):
    """The verdict on the values in a cvxpy problem. The bounds are proved, and the KKT conditions are checked.

    Attributes
    ----------
    ok : bool
        Whether the KKT conditions hold within `tol`, and the bounds do not contradict the answer.
    proved : bool
        Whether, beyond that, both bounds are within `tol` of the answer's value.
    objective : float
        The answer's value.
    bounds : tuple of float
        They enclose the optimum, with all rounding accounted for. Either may be infinite.
    residuals : dict
        By KKT condition, the largest relative residual.
    worst : dict
        By KKT condition, the `WorstEntry` with that residual: the constraint's or variable's `name`, and its `entry`.
    findings : tuple of Finding
        The same for every constraint and variable.
    failed : list of str
        The conditions that do not hold.
    tol : float
        The tolerance. It is 0 for an exact answer.
    scale : float
        The size of the objective, against which `tol` is taken.
    notes : tuple of str
        What else the reader must know, such as why a bound is missing.

    Examples
    --------
    >>> import cvxpy as cp, optml
    >>> x = cp.Variable(2, name="x")
    >>> problem = cp.Problem(cp.Minimize(cp.sum_squares(x)), [(x >= [1, 2]).set_label("floor")])
    >>> x.value = [1, 1.9]
    >>> certificate = optml.certify(problem)
    >>> certificate.ok, certificate.worst["primal_feasibility"].place
    (False, 'floor, entry 2')
    """

    objective: Any
    bounds: tuple[Any, Any]
    findings: tuple[WorstEntry, ...]
    tol: float
    scale: float = 1.0
    notes: tuple[str, ...] = ()

    @property
    def worst(self) -> dict[str, WorstEntry]:
        worst = {condition: WorstEntry(condition, "", (), 0.0) for condition in CONDITIONS}
        for finding in self.findings:
            if finding.residual > worst[finding.condition].residual:
                worst[finding.condition] = finding
        return worst

    @property
    def residuals(self) -> dict[str, float]:
        return {condition: finding.residual for condition, finding in self.worst.items()}

    @property
    def failed(self) -> list[str]:
        return [condition for condition, residual in self.residuals.items() if residual > self.tol]

    @property
    def gap(self) -> float:
        """The most that the answer's value can be from the optimum, relative to `scale`."""
        distances = [abs(self.objective - bound) for bound in self.bounds]
        return float(max(distances) / self.scale) if math.isfinite(self.objective) else math.inf

    @property
    def least_gap(self) -> float:
        """The least that it can be from the optimum. Above `tol`, the answer is refuted."""
        low, high = self.bounds
        distance = max(low - self.objective, self.objective - high, 0)
        return float(distance / self.scale) if math.isfinite(self.objective) else math.inf

    @property
    def error(self) -> float:
        """The largest fault that is known."""
        return max(self.least_gap, *self.residuals.values())

    @property
    def ok(self) -> bool:
        return self.error <= self.tol

    @property
    def proved(self) -> bool:
        return self.ok and self.gap <= self.tol

    def _heading(self) -> str:
        if self.proved:
            return f"Certificate: optimal to {self.tol:g}, proved" if self.tol else "Certificate: optimal exactly"
        if self.ok:
            return f"Certificate: the KKT conditions hold to {self.tol:g}. That is checked, but it is NOT a proof"
        if self.least_gap > self.tol:
            return f"Certificate: REFUTED. The answer's value is off by at least {self.least_gap:.1e}"
        return f"Certificate: FAILS the KKT conditions at {self.tol:g}"

    def _bounds_in_words(self) -> str:
        if not self.tol:
            return f"The optimum is {show(self.objective)}."
        low, high = (rounded(end, way, _SHOWN_DIGITS) for end, way in zip(self.bounds, ("down", "up"), strict=True))
        known = [f"{words} {end:g}" for words, end in (("at least", low), ("at most", high)) if end.is_finite()]
        proof = f"Proved: the optimum is {' and '.join(known)}." if known else "No bound on the optimum is proved."
        words = f"{proof} The answer's value is {show(self.objective)}."
        if abs(self.objective) < self.scale / 10:
            words += f" So near to 0, tol counts as {self.tol * self.scale:.1e} in absolute terms."
        return words

    def tables(self) -> list[Table]:
        def row(finding: WorstEntry) -> tuple[str, ...]:
            figure = f"{finding.residual:.1e}" if finding.residual else "0"
            return (
                finding.condition.replace("_", " "),
                figure,
                finding.place,
                "ok" if finding.residual <= self.tol else "FAILS",
            )

        header, worst = ("condition", "residual", "worst at", "verdict"), list(self.worst.values())
        tables = [Table(self._heading(), header, list(map(row, worst)), [self._bounds_in_words(), *self.notes])]
        others = [finding for finding in self.findings if finding.residual > self.tol and finding not in worst]
        if others:
            more = [f"and {len(others) - _LISTED} more"] if len(others) > _LISTED else []
            tables.append(Table("Other failures", header, list(map(row, others[:_LISTED])), more))
        return tables

    def as_dict(self) -> dict[str, Any]:
        """The certificate as plain data."""
        names = ("ok", "proved", "tol", "objective", "bounds", "gap", "residuals", "failed", "notes")
        worst = {condition: {"name": found.name, "entry": found.entry} for condition, found in self.worst.items()}
        return {name: getattr(self, name) for name in names} | {"worst": worst}
