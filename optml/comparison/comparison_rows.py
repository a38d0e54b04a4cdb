"""The rows of a comparison, as a table, as JSON, as CSV and as a DataFrame."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from optml.certificate import CONDITIONS
from optml.comparison.case import FORMS, HEADROOM, Truth
from optml.comparison.status_verdicts import LOOSE, ONE_SIDED, TRUE, UNDECIDED, UNTRUE
from optml.core.display import Report, Table, show
from optml.core.rationals import rounded
from optml.io.models.atomic import FilePath, replacing
from optml.io.models.predictions import cell

if TYPE_CHECKING:
    import pandas as pd

_BOUND_DIGITS = 12
_MEANINGS = {
    ONE_SIDED: "one-sided: the form that it was given is solved, but the other form's answer from it is not.",
    LOOSE: "loose: it could not be asked for this accuracy, and its answer is as good as what it was asked for.",
    UNDECIDED: "undecided: neither the status nor its opposite could be proved.",
}


@dataclass(frozen=True)
class ComparisonRow:
    """One solver on one form of one problem. What a row does not have is None.

    Attributes
    ----------
    solver, form, label : str
        Its name; "primal", "dual", or "own" if it takes the data; and the two together.
    accuracy, tolerance : float
        What the answer is judged at, and what the solver was asked for.
    status, objective, iterations
        The solver's own words.
    verdict : str
        Whether the status was "true", "untrue", "one-sided", "loose" or "undecided", or made "no claim".
    checked : bool
        Whether the answer is proved to `accuracy`, whatever the status.
    solved : bool
        Whether it is checked, or the solver rightly said that there is no optimum.
    rank : int
        Among the checked answers, by time, from 1.
    seconds, build_seconds, solve_seconds, cpu_seconds : float
        The whole time, its two parts, and the processor's time.
    primal, dual, gap, residual, error : float
        Measured from the data: both objectives, the relative gap, the worst residual, and the answer's error.
    residuals : dict
        By KKT condition.
    n_support, n_nonzero : int
        The points whose multipliers carry weight, and those whose multipliers are not exactly 0.
    note : str
        Why there is no answer.

    Examples
    --------
    >>> import optml
    >>> optml.ComparisonRow("OSQP", "dual", 1e-6, "user_limit", "no claim").label
    'OSQP dual'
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
        return f"{self.solver} {self.form}" if self.form in FORMS else self.solver

    @property
    def solved(self) -> bool:
        return self.checked or self.verdict == TRUE

    def as_dict(self) -> dict[str, Any]:
        """The row as plain data."""
        return asdict(self)


class RowsReport(Report):
    """A result that can be written with one line for each row."""

    def _comparisons(self) -> list["Comparison"]:
        raise NotImplementedError

    def _records(self) -> Iterator[dict[str, Any]]:
        for comparison in self._comparisons():
            for row in comparison.rows:
                record = row.as_dict()
                residuals = record.pop("residuals")
                yield record | {name: residuals.get(name) for name in CONDITIONS} | {"problem": comparison.problem}

    def to_dataframe(self) -> "pd.DataFrame":
        """The rows, with a column for the problem, for each field of `ComparisonRow` and for each residual.

        Returns
        -------
        pandas.DataFrame
        """
        import pandas as pd

        frame = pd.DataFrame(self._records())
        frame.insert(0, "problem", frame.pop("problem"))
        return frame

    def to_csv(self, path: FilePath | None = None) -> str:
        """The same rows as CSV, with the problem last.

        Parameters
        ----------
        path : str or path, optional
            A file to write the text to as well.

        Returns
        -------
        str
        """
        records = list(self._records())
        lines = [list(records[0]), *(list(record.values()) for record in records)]
        text = "".join(",".join(map(_csv_cell, line)) + "\n" for line in lines)
        if path is not None:
            with replacing(path) as file:
                file.write(text.encode())
        return text


@dataclass(frozen=True, repr=False)
class Comparison(RowsReport):
    """What `optml.compare` gives for one problem. Iterating over it gives its rows.

    Attributes
    ----------
    problem : str
        Its title.
    rows : list of ComparisonRow
        For each accuracy, the checked rows from the fastest on, and then the others.
    ranked, untrue : list of ComparisonRow
        Those that are checked, and those whose status was untrue.
    truth : Truth
        What optml proved first: `feasible`, `bounded`, `optimum`, `gap`, `bounds`, `n_support` and `witness`.
    conditioned : bool
        Whether the solvers got optml's centred and rescaled program.
    time_limit : float
        In seconds, for each row.
    notes : tuple of str
        What else the reader must know.
    general : bool
        Whether it was judged as a general convex program, and not as an SVM.

    Examples
    --------
    >>> import optml
    >>> result = optml.compare(optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]), "CLARABEL", "dual")
    >>> result.to_dataframe()[["solver", "verdict", "n_support"]]
         solver verdict  n_support
    0  CLARABEL    true          2
    """

    problem: str
    rows: list[ComparisonRow]
    truth: Truth
    conditioned: bool
    time_limit: float
    notes: tuple[str, ...] = ()
    general: bool = False

    def __iter__(self) -> Iterator[ComparisonRow]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def ranked(self) -> list[ComparisonRow]:
        return [row for row in self.rows if row.checked]

    @property
    def untrue(self) -> list[ComparisonRow]:
        return [row for row in self.rows if row.verdict == UNTRUE]

    def _comparisons(self) -> list["Comparison"]:
        return [self]

    def tables(self) -> list[Table]:
        if self.general:
            facts = [("proved", _proved_of_program(self.truth))]
        else:
            given = "optml's conditioned programs" if self.conditioned else "the textbook programs, in the data's units"
            facts = [("proved", _proved_of_points(self.truth)), ("solvers get", given)]
        facts.append(("limits", f"one thread and {self.time_limit:g} s for each row"))
        accuracies = dict.fromkeys(row.accuracy for row in self.rows)
        return [Table(self.problem, (), facts, self.notes), *map(self._table, accuracies)]

    def as_dict(self) -> dict[str, Any]:
        """The comparison as plain data."""
        settings = {"conditioned": self.conditioned, "time_limit": self.time_limit, "notes": self.notes}
        truth = vars(self.truth) | {"witness": self.truth.witness and self.truth.witness.as_dict()}
        return {"problem": self.problem, **truth, **settings, "rows": [row.as_dict() for row in self.rows]}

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
        lines = [_cells(row) for row in rows]
        header = [name for name in lines[0] if not (self.general and name == "SVs")]
        return Table(title, header, [[line[name] for name in header] for line in lines], notes)


def _proved_of_points(truth: Truth) -> str:
    if truth.feasible is False:
        return "no hard margin exists: a checked point lies in the convex hulls of both classes"
    if truth.optimum is None:
        return "no optimum beforehand; each answer is judged by its own gap"
    if truth.optimum == 0:
        return "the optimum is 0, so gaps are relative to the size of the objective's terms"
    return f"the optimum is {show(truth.optimum)}, with {truth.n_support:,} support vectors (SVs)"


def _proved_of_program(truth: Truth) -> str:
    if truth.has_no_optimum:
        return f"the problem is {truth.witness.kind}"
    if truth.witness is not None:
        return f"nothing, but a witness that was checked in floats shows it to be {truth.witness.kind}"
    known = []
    if truth.bounds is not None:
        low, high = rounded(truth.bounds[0], "down", _BOUND_DIGITS), rounded(truth.bounds[1], "up", _BOUND_DIGITS)
        known = [f"{words} {end:g}" for words, end in (("at least", low), ("at most", high)) if end.is_finite()]
    return f"the optimum is {' and '.join(known)}" if known else "no bound on the optimum"


def _cells(row: ComparisonRow) -> dict[str, Any]:
    def shown(value: float | None, style: str) -> str:
        return "" if value is None else format(value, style)

    return {
        "rank": row.rank or "-",
        "solver": row.solver,
        "form": row.form,
        "build s": shown(row.build_seconds, ".4f"),
        "solve s": shown(row.solve_seconds, ".4f"),
        "iterations": row.iterations,
        "status": row.status,
        "objective": shown(row.objective, ".8g"),
        "gap": shown(row.gap, ".1e"),
        "residual": shown(row.residual, ".1e"),
        "SVs": row.n_support,
        "status was": row.verdict.upper() if row.verdict == UNTRUE else row.verdict,
    }


def _csv_cell(value: object) -> str:
    return "" if value in (None, "") else cell(show(value) if isinstance(value, str) else str(value))
