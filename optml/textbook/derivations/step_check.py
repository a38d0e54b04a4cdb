"""`check_derivation`: finds the first line of a student's derivation that does not follow."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from optml.core.display import Report, Table
from optml.core.errors import InputError, SizeLimitError
from optml.symbolic.spelling import StatementError
from optml.symbolic.statement import Target
from optml.symbolic.syntax import spell
from optml.textbook.derivations.line_marker import NAMES_L, STARTS_STATEMENT, LineMarker
from optml.textbook.derivations.named import statement_of
from optml.textbook.derivations.student_letters import WrongLine

MAX_STEPS = 100


@dataclass(frozen=True, repr=False)
class DerivationCheck(Report):
    """The outcome of `check_derivation`. It is true if `ok`.

    Attributes
    ----------
    steps : tuple of str
        The lines as they were given.
    first_wrong : int or None
        The number of the first line that does not follow, counted from 1. Later lines are not marked.
    why : str or None
        What is wrong with it.
    notes : tuple of str
        Remarks on lines that are right, such as an unusual sign convention.
    ok : bool
        Whether every line follows.

    Examples
    --------
    >>> import optml
    >>> optml.check_derivation("minimise x^2 subject to x >= 1", ["L = x^2 + a (1 - x)", "x = a/2"]).ok
    True
    """

    steps: tuple[str, ...]
    first_wrong: int | None = None
    why: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return self.first_wrong is None

    def __bool__(self) -> bool:
        return self.ok

    def tables(self) -> list[Table]:
        """What is printed."""
        last = self.first_wrong or len(self.steps) + 1
        marks = ["right" if k < last else "WRONG" if k == last else "" for k in range(1, len(self.steps) + 1)]
        rows = [
            (k + 1, mark, " ".join(step.split())) for k, (mark, step) in enumerate(zip(marks, self.steps, strict=True))
        ]
        if self.ok:
            return [Table("Every line follows", (), rows, self.notes)]
        return [Table(f"Line {self.first_wrong} is the first that is wrong", (), rows, [str(self.why)])]

    def as_dict(self) -> dict[str, Any]:
        """The attributes, for JSON."""
        return {name: getattr(self, name) for name in ("ok", "first_wrong", "why", "notes", "steps")}


def check_derivation(primal: str, steps: Sequence[str] | str, *, target: Target | None = None) -> DerivationCheck:
    """Mark a derivation of a dual line by line, in the student's own letters and sign convention.

    Parameters
    ----------
    primal : str
        A statement, or a name such as "soft".
    steps : list of str, or one text with a step on each line
        Each is the Lagrangian or a later form of it ("L = ..."), a derivative, a condition, the primal with slack
        variables, or the dual.
    target : {"classes", "values"}, optional
        What the points carry, if that is not what their letter says.

    Returns
    -------
    DerivationCheck

    Examples
    --------
    >>> import optml
    >>> steps = ["L = 1/2 ||w||^2 - sum_i a_i (y_i (w.x_i + b) - 1)", "w = sum_i a_i x_i"]
    >>> result = optml.check_derivation("hard", steps)
    >>> result.first_wrong, result.why
    (2, 'This does not follow. Stationarity in w gives w = Σᵢ aᵢyᵢxᵢ.')
    """
    lines = _lines(steps)
    marker = LineMarker(statement_of(primal, target))
    for number, line in enumerate(lines, 1):
        if not spell(line).text.strip():
            continue
        try:
            marker.mark(line, number)
        except WrongLine as wrong:
            return DerivationCheck(lines, *marker.blame(line, number, str(wrong)))
        except StatementError as error:
            raise StatementError(f"Line {number} cannot be read. {error}", error.position) from None
    return DerivationCheck(lines, notes=tuple(marker.notes))


def _lines(steps: Sequence[str] | str) -> tuple[str, ...]:
    if isinstance(steps, str):
        steps = _steps_in(steps)
    if not isinstance(steps, Sequence) or not steps or not all(isinstance(step, str) for step in steps):
        raise InputError('Give the steps as a list of texts, such as ["L = ...", "w = ..."].')
    if len(steps) > MAX_STEPS:
        raise SizeLimitError(f"A derivation has at most {MAX_STEPS} lines.")
    return tuple(steps)


def _steps_in(text: str) -> list[str]:
    """A step on each line. The lines after "maximise" or "minimise" belong to that statement."""
    steps: list[str] = []
    is_in_statement = False
    for line in filter(str.strip, text.splitlines()):
        plain = spell(line).text
        if re.match(NAMES_L, plain) or re.match(STARTS_STATEMENT, plain) or not is_in_statement:
            steps.append(line)
            is_in_statement = bool(re.match(STARTS_STATEMENT, plain)) and not re.match(NAMES_L, plain)
        else:
            steps[-1] += "\n" + line
    return steps
