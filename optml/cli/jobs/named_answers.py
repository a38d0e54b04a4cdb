"""The answer to a program file, under the file's own names of columns and rows."""

from dataclasses import dataclass, replace
from decimal import Context
from typing import Any

import numpy as np

from optml.certificate.program_certificate import ProgramCertificate, WorstEntry
from optml.convex.results import ProgramSolution, ProgramWitness
from optml.core.display import Report, Table
from optml.io.programs.file_problem import FileProblem

_LISTED = 25
_EXACT_DIGITS = 32


def _by_name(problem: FileProblem, label: str, numbers: Any) -> dict[str, Any]:
    return dict(zip(problem.names[label], np.ravel(numbers).tolist(), strict=True))


def _multipliers(problem: FileProblem, found: ProgramSolution | ProgramWitness) -> dict[str, dict[str, Any]]:
    return {each.label: _by_name(problem, each.label, found.multiplier(each)) for each in problem.constraints}


def _listing(title: str, rows: list[tuple[Any, ...]]) -> list[Table]:
    """The rows whose last entry is not 0."""
    rows = [row for row in rows if row[-1]]
    more = [f"and {len(rows) - _LISTED:,} more; --json has them all"] if len(rows) > _LISTED else []
    return [Table(f"{title}, where not 0", (), rows[:_LISTED], more)] if rows else []


def _multiplier_listing(problem: FileProblem, found: ProgramSolution | ProgramWitness) -> list[Table]:
    blocks = _multipliers(problem, found).items()
    return _listing("Multipliers", [(name, label, value) for label, block in blocks for name, value in block.items()])


def _heading(problem: FileProblem) -> str:
    held = problem.matrices
    kind = "quadratic" if held.P.count_nonzero() else "linear"
    sizes = f"variables: {len(held.column_names):,}, rows: {len(held.row_names):,}"
    return f"{problem.source}: {'maximise' if held.maximise else 'minimise'} a {kind} function ({sizes})"


@dataclass(frozen=True, repr=False)
class NamedSolution(Report):
    problem: FileProblem
    solution: ProgramSolution

    def _renamed(self, certificate: ProgramCertificate) -> ProgramCertificate:
        def renamed(finding: WorstEntry) -> WorstEntry:
            if not finding.entry:
                return finding
            return finding._replace(name=self.problem.names[finding.name][finding.entry[0]], entry=())

        return replace(certificate, findings=tuple(map(renamed, certificate.findings)))

    @property
    def _solution(self) -> ProgramSolution:
        raw = self.solution.raw_certificate
        certificate = self._renamed(self.solution.certificate)
        return replace(self.solution, certificate=certificate, raw_certificate=raw and self._renamed(raw))

    @property
    def _values(self) -> dict[str, Any]:
        return _by_name(self.problem, "x", self.solution.value("x"))

    def tables(self) -> list[Table]:
        outcome, *rest = (table for table in self._solution.tables() if table.title not in ("Values", "Multipliers"))
        if not self.solution.certificate.tol:
            decimal = Context(_EXACT_DIGITS).divide(*self.solution.objective.as_integer_ratio())
            outcome.rows = [*outcome.rows, (f"to {_EXACT_DIGITS} digits", f"{decimal:g}")]
        numbers = *_listing("Values", list(self._values.items())), *_multiplier_listing(self.problem, self.solution)
        return [Table(_heading(self.problem), (), []), outcome, *numbers, *rest]

    def as_dict(self) -> dict[str, Any]:
        named = {"values": self._values, "multipliers": _multipliers(self.problem, self.solution)}
        certificate = self.solution.certificate
        status = "optimal" if certificate.proved else "checked" if certificate.ok else "not solved"
        return {"file": self.problem.source, "status": status} | self._solution.as_dict() | named


@dataclass(frozen=True, repr=False)
class NamedWitness(Report):
    problem: FileProblem
    witness: ProgramWitness
    message: str

    def _ray(self) -> dict[str, dict[str, Any]]:
        point, direction = self.witness.value("x"), self.witness.direction("x")
        return {"values": _by_name(self.problem, "x", point), "direction": _by_name(self.problem, "x", direction)}

    def tables(self) -> list[Table]:
        heading = Table(_heading(self.problem), (), [], [self.message])
        if self.witness.kind == "infeasible":
            return [heading, *_multiplier_listing(self.problem, self.witness)]
        point, direction = (list(named.items()) for named in self._ray().values())
        return [heading, *_listing("A feasible point", point), *_listing("The direction", direction)]

    def as_dict(self) -> dict[str, Any]:
        is_ray = self.witness.kind == "unbounded"
        named = self._ray() if is_ray else {"multipliers": _multipliers(self.problem, self.witness)}
        facts = {"file": self.problem.source, "status": self.witness.kind, "message": self.message}
        return facts | {"witness": self.witness.as_dict() | named}
