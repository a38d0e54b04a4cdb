"""The rows of a comparison, as a table, as JSON and as CSV."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from optml.certificate import CONDITIONS
from optml.comparison.case import Truth
from optml.comparison.verdicts import HEADROOM, LOOSE, ONE_SIDED, UNDECIDED, UNTRUE
from optml.core.display import Report, Table, show
from optml.io.models.atomic import FilePath, replacing
from optml.io.models.predictions import cell

_HEADER = "rank", "solver", "form", "build s", "solve s", "iterations", "status", "objective", "gap", "residual", "SVs"
_MEANINGS = {
    ONE_SIDED: "one-sided: the form that it was given is solved, but the other form's answer from it is not.",
    LOOSE: "loose: it cannot be asked for this accuracy, and its answer is as good as what it was asked for.",
    UNDECIDED: "undecided: neither the status nor its opposite could be proved.",
}


@dataclass(frozen=True)
class Row:
    """One solver on one form. `status`, `objective` and `iterations` are its own words; the rest is measured.

    `checked` says that the answer is proved to `accuracy`, whatever the status. `verdict` says whether the status was
    "true", "untrue", "one-sided", "loose" or "undecided", or made "no claim". What a row does not have is None.
    """

    solver: str
    form: str
    accuracy: float
    status: str
    verdict: str
    checked: bool = False
    rank: int | None = None
    tolerance: float | None = None
    seconds: float | None = None
    build_seconds: float | None = None
    solve_seconds: float | None = None
    cpu_seconds: float | None = None
    iterations: int | None = None
    objective: float | None = None
    primal: float | None = None
    dual: float | None = None
    error: float | None = None
    gap: float | None = None
    residual: float | None = None
    n_support: int | None = None
    n_nonzero: int | None = None
    note: str = ""
    residuals: dict[str, float] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{self.solver} {self.form}" if self.form in ("primal", "dual") else self.solver

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, repr=False)
class Comparison(Report):
    """`rows` holds, for each accuracy, the checked rows from the fastest on, and then the others."""

    problem: str
    rows: list[Row]
    truth: Truth
    conditioned: bool
    time_limit: float
    notes: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def ranked(self) -> list[Row]:
        return [row for row in self.rows if row.checked]

    @property
    def untrue(self) -> list[Row]:
        return [row for row in self.rows if row.verdict == UNTRUE]

    def tables(self) -> list[Table]:
        program = "optml's conditioned programs" if self.conditioned else "the textbook programs, in the data's units"
        facts = [("proved", self._proved()), ("solvers get", program)]
        facts.append(("limits", f"one thread and {self.time_limit:g} s for each row"))
        accuracies = dict.fromkeys(row.accuracy for row in self.rows)
        return [Table(self.problem, (), facts, self.notes), *map(self._table, accuracies)]

    def as_dict(self) -> dict[str, Any]:
        settings = {"conditioned": self.conditioned, "time_limit": self.time_limit, "notes": self.notes}
        return {"problem": self.problem, **vars(self.truth), **settings, "rows": [row.as_dict() for row in self.rows]}

    def to_csv(self, path: FilePath | None = None) -> str:
        """The rows as CSV, with one column for each residual. With a path, the text is also written there."""
        names = [entry.name for entry in fields(Row) if entry.name != "residuals"]
        lines: list[list[Any]] = [[*names, *CONDITIONS]]
        lines += [[*(getattr(row, name) for name in names), *map(row.residuals.get, CONDITIONS)] for row in self.rows]
        text = "".join(",".join(map(_csv_cell, line)) + "\n" for line in lines)
        if path is not None:
            with replacing(path) as file:
                file.write(text.encode())
        return text

    def _proved(self) -> str:
        if self.truth.feasible is False:
            return "no hard margin exists: a checked point lies in the convex hulls of both classes"
        if self.truth.optimum is None:
            return "no optimum beforehand; each answer is judged by its own gap"
        if self.truth.optimum == 0:
            return "the optimum is 0, so gaps are relative to the size of the objective's terms"
        return f"the optimum is {show(self.truth.optimum)}, with {self.truth.n_support:,} support vectors (SVs)"

    def _table(self, accuracy: float) -> Table:
        rows = [row for row in self.rows if row.accuracy == accuracy]
        notes = [meaning for verdict, meaning in _MEANINGS.items() if any(row.verdict == verdict for row in rows)]
        for note in dict.fromkeys(row.note for row in rows if row.note):
            notes.append(f"{', '.join(row.label for row in rows if row.note == note)}: {note}")
        untrue = sum(row.verdict == UNTRUE for row in rows)
        title = (
            f"Accuracy {accuracy:g} (solvers are asked for {accuracy / HEADROOM:g}). "
            f"Checked answers: {sum(row.checked for row in rows)} of {len(rows)}. Untrue statuses: {untrue}."
        )
        return Table(title, (*_HEADER, "status was"), [_cells(row) for row in rows], notes)


def _cells(row: Row) -> list[Any]:
    def shown(value: float | None, style: str) -> str:
        return "" if value is None else format(value, style)

    times = shown(row.build_seconds, ".4f"), shown(row.solve_seconds, ".4f")
    figures = shown(row.objective, ".8g"), shown(row.gap, ".1e"), shown(row.residual, ".1e"), row.n_support
    verdict = row.verdict.upper() if row.verdict == UNTRUE else row.verdict
    return [row.rank or "-", row.solver, row.form, *times, row.iterations, row.status, *figures, verdict]


def _csv_cell(value: Any) -> str:
    return "" if value in (None, "") else cell(show(value) if isinstance(value, str) else str(value))
