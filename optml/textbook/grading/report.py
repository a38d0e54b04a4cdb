"""The result of `check`, as data and as tables."""

import re
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any

from optml.certificate import Witness
from optml.core.display import Report, Table
from optml.svm.exact import Enclosure, ExactSolution
from optml.textbook.grading.conditions import ABOVE_CAP, NEGATIVE, TOO_CLOSE, TOO_FAR, Conditions
from optml.textbook.grading.grades import worst
from optml.textbook.grading.wording import SYMBOLS, cap_name, number, vector

_PRINTED_POINTS = 30


@dataclass(frozen=True)
class PointCheck:
    """One point under the proposed answer. `margin` is y·f, and `broken` is the condition that fails there, if any."""

    y: int
    alpha: Fraction | float | None
    margin: Fraction | float
    slack: Fraction | float
    broken: str | None


@dataclass(frozen=True, repr=False)
class Check(Report):
    """`grade` is the worst of `grades`, which has an entry for each of "w", "b" and "alpha" that was given.

    `scale` is the answer's f over the optimal f, if it is rescaled. `convention` names one under which it is right.
    `points` is the KKT table. Where a hard margin does not exist, `optimum` is None and `witness` proves it.
    """

    grades: dict[str, str]
    diagnosis: str
    scale: Fraction | None
    convention: str | None
    optimum: ExactSolution | Enclosure | None
    witness: Witness | None
    conditions: Conditions

    @property
    def grade(self) -> str:
        return worst(self.grades)

    @property
    def points(self) -> list[PointCheck]:
        state, plain = self.conditions, self.conditions.answer.plain
        if not state.has_boundary:
            return []
        alpha = [None] * len(state.margins) if state.alpha is None else list(map(plain, state.alpha.values))
        return [
            PointCheck(y, alpha[i], plain(margin), plain(max(1 - margin, Fraction(0))), _condition(state, i))
            for i, (y, margin) in enumerate(zip(state.problem.y, state.margins, strict=True))
        ]

    @property
    def line(self) -> tuple[list[Fraction], Fraction] | None:
        """The answer's (w, b) for the linear kernel, completed as in the KKT table."""
        state = self.conditions
        if state.problem.kernel != "linear" or not state.has_boundary:
            return None
        if "w" in state.answer.parts:
            return state.answer.parts["w"].values, state.b.values[0]
        alpha = state.key.alpha if state.key and not state.alpha else state.answer.parts["alpha"].values
        return state.problem.w(alpha) or [], state.b.values[0]

    def tables(self) -> list[Table]:
        answer = self.conditions.answer
        rows = [
            (
                SYMBOLS[name],
                self.grades[name],
                number(part.values[0], answer) if name == "b" else vector(part.values, answer),
            )
            for name, part in answer.parts.items()
        ]
        tables = [Table(f"Grade: {self.grade}", (), rows, re.split(r"(?<=\.) ", self.diagnosis))]
        if self.conditions.has_boundary:
            tables.append(self._kkt_table())
        return tables + (self.witness.tables() if self.witness else [])

    def as_dict(self) -> dict[str, Any]:
        names = ("grade", "grades", "diagnosis", "scale", "convention")
        return {name: getattr(self, name) for name in names} | {
            "points": [asdict(point) for point in self.points],
            "optimum": self.optimum and self.optimum.as_dict(),
            "witness": self.witness and self.witness.as_dict(),
        }

    def _kkt_table(self) -> Table:
        every = list(enumerate(self.points, 1))
        shown = sorted(sorted(every, key=lambda entry: (not entry[1].broken, entry[1].margin))[:_PRINTED_POINTS])
        holds = "ok" if self.conditions.alpha or self.conditions.problem.C is None else "need α"
        rows = [
            (i, f"{p.y:+d}", p.alpha, p.margin, p.slack, f"fails: {p.broken}" if p.broken else holds) for i, p in shown
        ]
        notes = [f"  and {len(every) - len(shown)} more"] * (len(every) > len(shown)) + _notes(self.conditions)
        return Table("KKT conditions of this answer", ("point", "y", "α", "y·f", "slack", "conditions"), rows, notes)


def _condition(state: Conditions, i: int) -> str | None:
    fault, cap = state.faults[i], cap_name(state.problem)
    if fault in (TOO_CLOSE, TOO_FAR) and state.problem.form.ridge[i]:
        return f"α = 2 × {cap} × slack"
    close = "y·f ≥ 1" if state.problem.C is None else f"α = {cap} where y·f < 1"
    return (
        fault and {NEGATIVE: "α ≥ 0", ABOVE_CAP: f"α ≤ {cap}", TOO_CLOSE: close, TOO_FAR: "α = 0 where y·f > 1"}[fault]
    )


def _notes(state: Conditions) -> list[str]:
    answer, notes = state.answer, []
    if state.alpha:
        notes.append(f"Σαy = {number(state.balance.values[0], answer)}: {'ok' if state.is_balanced else 'fails'}")
    if state.alpha and "w" in answer.parts:
        verdict = "ok" if state.w_follows_alpha else "fails, it is not w"
        notes.append(f"Σαyx = {vector(state.w_from_alpha.values, answer)}: {verdict}")
    if state.alpha is None:
        notes.append("α was not given, so the conditions on it are not tested.")
    if list(answer.parts) == ["b"]:
        notes.append("The table uses the optimal w.")
    if "b" not in answer.parts:
        notes.append(f"b was not given; the table uses b = {number(state.b.values[0], answer)}.")
    if any(any(part.radii) for part in answer.parts.values()):
        notes.append("Each condition allows for the rounding of the answer.")
    return notes
