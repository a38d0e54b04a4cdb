"""The result of an audit."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from optml.certificate import Certificate
from optml.core.display import Report, Table, show

_SHOWN = 10
_HEADLINES = {
    "optimal": "the model is optimal",
    "loose": "the model is sound: it meets the KKT conditions but for a normal solver tolerance",
    "unproved": "the model meets the KKT conditions, but with this kernel they do not prove it optimal",
    "wrong": "the model is WRONG: it does not solve its own training problem",
}


class Breach(NamedTuple):
    """One point that breaks a KKT condition. `classes` names its pair, if the model has several."""

    point: int
    classes: tuple[Any, Any] | None
    condition: str
    how: str
    alpha: float
    size: float


@dataclass(frozen=True, repr=False)
class Diagnosis(Report):
    """How a model differs from the optimum, and why. What needs a proved optimum is None where there is none.

    Attributes
    ----------
    verdict : {"optimal", "loose", "unproved", "wrong"}
    causes : dict
        By a short name, each likely cause with its evidence.
    objective, optimum, excess : float
        The model's primal objective, the true one, and their relative difference. They are sums over pairs of classes.
    unit : str
        What values of f are shares of, such as "the margin".
    worst_miss : float
        The furthest that f is, at any point, from a value that agrees with the point's multiplier.
    breaches : list
        Each point that breaks a condition, the worst first, with `point`, `condition`, `how`, `alpha` and `size`.
    largest_change : float
        The largest difference from the optimum's f(x).
    differing, n_differing, n_rows : list of int, and int
        The training rows that the optimum predicts otherwise, their number, and the number of all rows.
    notes : tuple of str
        What else the reader must know.

    Examples
    --------
    >>> import optml, sklearn.svm
    >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
    >>> diagnosis = optml.audit(sklearn.svm.SVC(kernel="linear").fit(X, y), X, y).diagnosis
    >>> round(diagnosis.optimum, 6), diagnosis.differing
    (0.25, [])
    """

    verdict: str
    causes: dict[str, str]
    objective: float
    unit: str
    worst_miss: float
    breaches: list[Breach]
    n_rows: int
    optimum: float | None = None
    largest_change: float | None = None
    differing: list[int] | None = None
    notes: tuple[str, ...] = ()

    @property
    def excess(self) -> float | None:
        """How far the objective lies above the optimum, relative to it."""
        return None if not self.optimum else max(self.objective - self.optimum, 0.0) / abs(self.optimum)

    @property
    def n_differing(self) -> int | None:
        return None if self.differing is None else len(self.differing)

    def tables(self) -> list[Table]:
        rows = [("objective", f"{self.objective:.8g}")]
        if self.optimum is not None:
            excess = "" if self.excess is None else f" (the model's is {100 * self.excess:.3g}% above)"
            rows.append(("true optimum", f"{self.optimum:.8g}{excess}"))
        rows.append(("worst KKT miss", f"{self.worst_miss:.2g} of {self.unit}"))
        if self.differing is not None:
            rows.append(("f against the optimum's", f"off by up to {self.largest_change:.2g} of {self.unit}"))
            rows.append(("predictions that differ", f"{self.n_differing:,} of {self.n_rows:,} training rows"))
        tables = [Table(f"Audit: {_HEADLINES[self.verdict]}", (), rows, self.notes)]
        if self.causes:
            tables.append(Table("Likely cause", (), list(self.causes.items())))
        return [*tables, self._points()] if self.breaches else tables

    def _points(self) -> Table:
        paired = self.breaches[0].classes is not None
        pair_column = ["pair"] if paired else []
        rows = []
        for breach in self.breaches[:_SHOWN]:
            pair = [show(breach.classes)] if paired else []
            figures = f"{breach.alpha:.4g}", f"{breach.size:.2g}"
            rows.append((breach.point + 1, *pair, breach.condition.replace("_", " "), breach.how, *figures))
        count = len({breach.point for breach in self.breaches})
        title = f"Points that break a condition: {count:,}{', the worst first' if count > 1 else ''}"
        return Table(title, ("point", *pair_column, "condition", "how", "α", "by"), rows)

    def as_dict(self) -> dict[str, Any]:
        """The diagnosis as plain data."""
        derived = {"excess": self.excess, "n_differing": self.n_differing}
        return vars(self) | derived | {"breaches": [breach._asdict() for breach in self.breaches]}


@dataclass(frozen=True, repr=False)
class Audit(Report):
    """What `optml.audit` gives.

    Attributes
    ----------
    verdict : str
        "optimal" if that is proved; "loose" within a normal solver tolerance; "unproved" for the same with a kernel
        that is not known to be convex; or "wrong".
    ok : bool
        False only for a wrong model.
    certificate : Certificate
        It judges the model as strictly as optml's own fits.
    diagnosis : Diagnosis
        The figures and the causes.
    problem : dict
        The model, kernel and parameters that it was judged against.

    Examples
    --------
    >>> import optml, sklearn.svm
    >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
    >>> optml.audit(sklearn.svm.SVC(kernel="linear").fit(X, y), X, y).ok
    True
    """

    problem: dict[str, Any]
    certificate: Certificate
    diagnosis: Diagnosis

    @property
    def verdict(self) -> str:
        return self.diagnosis.verdict

    @property
    def ok(self) -> bool:
        return self.verdict != "wrong"

    def tables(self) -> list[Table]:
        problem = ", ".join(f"{name}={show(value)}" for name, value in self.problem.items())
        [proof] = self.certificate.tables()
        if self.verdict == "loose":
            proof.notes = [*proof.notes, "A normal solver tolerance is enough to miss this strict standard."]
        return [Table(f"Problem: {problem}", (), ()), *self.diagnosis.tables(), proof]

    def as_dict(self) -> dict[str, Any]:
        """The audit as plain data."""
        return {
            "ok": self.ok,
            "verdict": self.verdict,
            "objective": self.certificate.primal,
            "gap": self.certificate.gap,
            "certified": self.certificate.ok,
            "problem": self.problem,
            "diagnosis": self.diagnosis.as_dict(),
            "certificate": self.certificate.as_dict(),
        }
