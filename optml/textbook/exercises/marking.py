"""`grade`: a mark, partial credit and feedback for each row of a class's answers."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from fractions import Fraction
from functools import cache, partial
from typing import Any

from optml.certificate import Witness
from optml.core.display import Report, Table
from optml.core.errors import InputError, OptmlError
from optml.core.validation import positive
from optml.svm.problem import SVMProblem
from optml.textbook.exercises.exercise import Exercise, exercise
from optml.textbook.exercises.sheet import Sheet, same_name
from optml.textbook.grading.check_result import Check
from optml.textbook.grading.grades import RESCALED, RIGHT, WRONG
from optml.textbook.grading.wording import listed

PARTS = (
    *("support", "w", "b", "rho", "epsilon", "alpha", "margin", "objective", "boundary", "f"),
    *("unique", "separable", "point", "steps"),
)
CREDIT = dict.fromkeys(RIGHT, Fraction(1)) | {RESCALED: Fraction(1, 2)}  # any other grade earns nothing
_EXTRA = ""  # the column of the cells that have none

_OTHER_NAMES = {
    "α": "alpha", "alphas": "alpha", "ρ": "rho", "ε": "epsilon", "f(x)": "f", "line": "boundary", "updates": "steps",
    "equation": "boundary", "support vectors": "support", "sv": "support", "svs": "support", "bias": "b",
    "intercept": "b", "name": "student",
}  # fmt: skip
_ONE_ENTRY = re.compile(r"(w|alpha|α) ?(\d+)")
_BLANK = {"", "-", "–", "—", "?", "n/a", "na", "nan"}

Row = Mapping[Any, Any]
Question = Exercise | SVMProblem


@dataclass(frozen=True)
class Mark:
    """One row's result. `cells` are those of its cells that are no answer, such as the student's name.

    `mark` is None where the row could not be marked, and `feedback` then says why. Beside the grades of `Check`,
    `grades` may hold "missing" and "unreadable".
    """

    cells: dict[str, str]
    mark: float | None
    grades: dict[str, str]
    feedback: str


@dataclass(frozen=True, repr=False)
class Marks(Report):
    """A class's marks. `optml.grade` returns them.

    Attributes
    ----------
    rows : list of Mark
        In the order given. Each has `cells`, `mark`, `grades` and `feedback`. A `mark` of None needs your attention.
    out_of : float
        The full mark of a row.

    Examples
    --------
    >>> import optml
    >>> problem = optml.SVMProblem([[1], [-1]], [1, -1], C=None)
    >>> optml.grade([{"student": "Ada", "w": "1", "b": "1"}], problem).rows[0].grades
    {'w': 'exact', 'b': 'wrong'}
    """

    rows: list[Mark]
    out_of: float

    @property
    def cells(self) -> list[list[str]]:
        """A header and a line for each row, as `optml grade --out` writes them."""
        own = ["mark", "out_of", "grades", "feedback"]
        kept = list(dict.fromkeys(name for row in self.rows for name in row.cells))
        lines = [[f"{name} (given)" if name in own else name for name in kept] + own]
        for row in self.rows:
            grades = ", ".join(f"{part} {grade}" for part, grade in row.grades.items())
            marks = ["" if row.mark is None else f"{row.mark:g}", f"{self.out_of:g}"]
            lines.append([*(row.cells.get(name, "") for name in kept), *marks, grades, row.feedback])
        return lines

    @property
    def summary(self) -> str:
        """How many rows have full marks, and how many could not be marked."""
        marks = [row.mark for row in self.rows]
        unmarked = f" {marks.count(None)} could not be marked; see their feedback." if None in marks else ""
        return f"{marks.count(self.out_of)} of {len(marks)} rows have full marks.{unmarked}"

    @property
    def totals(self) -> dict[str, float]:
        """Each student's sum, by name or else by variant. Of several answers to one question, the last counts."""
        marks: dict[str, dict[str, float]] = {}
        for row in self.rows:
            cells = {_column(name): cell.strip() for name, cell in row.cells.items()}
            if who := cells.get("student") or cells.get("variant"):
                marks.setdefault(who, {})[cells.get("question") or cells.get("seed", "")] = row.mark or 0.0
        return {who: round(sum(by_question.values()), 2) for who, by_question in marks.items()}

    def tables(self) -> list[Table]:
        header, *lines = ([*line[:-3], line[-1]] for line in self.cells)
        marks = Table(f"Marks, out of {self.out_of:g}", header, lines, [self.summary])
        totals = list(self.totals.items())
        return [marks, Table("Totals", (), totals)] if 0 < len(totals) < len(lines) else [marks]

    def as_dict(self) -> dict[str, Any]:
        return {"out_of": self.out_of, "rows": [asdict(row) for row in self.rows], "totals": self.totals}


def grade(
    rows: Iterable[Row],
    against: Sheet | Question | None = None,
    *,
    out_of: float = 1,
    solution: bool = True,
    mean_loss: bool = False,
) -> Marks:
    """Mark a class's answers. What cannot be read costs only its own part of its own row.

    Each part that the question asks for counts equally, if the rows have a column for it. A rescaled part earns half.

    Parameters
    ----------
    rows : iterable of dict
        As `csv.DictReader` gives them. Columns named as the parts of `SVMProblem.check` hold answers, and the others
        are copied.
    against : Sheet, Exercise or SVMProblem, optional
        For a sheet, each row names its `student` or `variant`, and its `question`. Without it, each row gives the
        `seed` of its exercise, and any `topic` and `trap`.
    out_of : float
        The full mark of a row.
    solution : bool
        False keeps the solution's numbers out of the feedback.
    mean_loss : bool
        As in `SVMProblem.check`, for a problem that was set with λ.

    Returns
    -------
    Marks

    Examples
    --------
    >>> import optml
    >>> problem = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=None)
    >>> rows = [{"w": "(½, ½)", "b": "-2"}, {"w": "0.5 0.5", "b": "2"}, {"w": "(1,", "b": "-2"}]
    >>> [row.mark for row in optml.grade(rows, problem, out_of=10).rows]
    [10.0, 5.0, 5.0]
    """
    rows, out_of = list(rows), positive(out_of, "out_of")
    columns = {_column(name) for row in rows for name in row}
    if not any(name in PARTS or _ONE_ENTRY.fullmatch(name) for name in columns):
        raise InputError(f"No column holds an answer. Name the columns in the first row, from {', '.join(PARTS)}.")
    if against is None and "seed" not in columns:
        raise InputError("The answers do not say what they answer. Give the sheet's key, a problem or a column seed.")
    if isinstance(against, Sheet) and len(against.variants) > 1 and not columns & {"student", "variant"}:
        raise InputError("The sheet has several variants. Add a column student or variant to the answers.")
    if mean_loss and not isinstance(against, SVMProblem):
        raise InputError("mean_loss is for an SVMProblem, since no exercise is set with λ. Leave it out.")
    return Marks([_marked(row, against, out_of, solution, mean_loss) for row in rows], out_of)


def _column(name: object) -> str:
    plain = " ".join(unicodedata.normalize("NFKC", str(name or "")).replace("_", " ").lower().split())
    return _OTHER_NAMES.get(plain, plain)


def _is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str | float) and str(cell).strip().lower() in _BLANK)


def _marked(row: Row, against: Sheet | Question | None, out_of: float, solution: bool, mean_loss: bool) -> Mark:
    named = {_column(name): cell for name, cell in row.items()}
    answers = _answers(named)
    is_kept = {name: _column(name) not in (*PARTS, _EXTRA) and not _ONE_ENTRY.fullmatch(_column(name)) for name in row}
    cells = {name: "" if cell is None else str(cell) for name, cell in row.items() if is_kept[name]}
    try:
        if isinstance(named.get(_EXTRA), list):
            raise InputError("The row has more cells than the first row has names. Put quotes around each list.")
        grades, feedback = _graded(_question(named, against), answers, solution, mean_loss)
    except OptmlError as error:
        return Mark(cells, None, {}, str(error))
    except Exception as error:  # whatever one row does, the others must still be marked
        return Mark(cells, None, {}, f"This row met a fault in optml ({type(error).__name__}). Mark it by hand.")
    share = sum(CREDIT.get(grade, 0) for grade in grades.values()) / Fraction(len(grades) or 1)
    return Mark(cells, out_of if share == 1 else round(out_of * float(share), 2), grades, feedback)


def _answers(named: Row) -> dict[str, Any]:
    """Each part's cell, or None if it is blank. Columns such as w1 and w2 make one part."""
    answers = {part: None if _is_blank(named[part]) else named[part] for part in PARTS if part in named}
    entries = [(match, cell) for name, cell in named.items() if (match := _ONE_ENTRY.fullmatch(name))]
    for match, cell in sorted(entries, key=lambda entry: int(entry[0][2])):
        part = "w" if match[1] == "w" else "alpha"
        if part not in named:
            answers.setdefault(part, None)
            if not _is_blank(cell):
                answers[part] = {**(answers[part] or {}), int(match[2]) - 1: cell}
    return answers


def _question(named: Row, against: Sheet | Question | None) -> Question:
    given = {name: str(cell).strip() for name, cell in named.items() if not _is_blank(cell)}
    if against is None:
        return _seeded(_whole(given.get("seed", ""), "seed"), given.get("trap"), given.get("topic", "svm"))
    if not isinstance(against, Sheet):
        return against
    tasks = against.variants[_variant(given, against)]
    number = _whole(given.get("question", "1" if len(tasks) == 1 else ""), "question")
    if not 1 <= number <= len(tasks):
        raise InputError(f"The sheet has no question {number}.")
    return tasks[number - 1]


def _variant(given: Mapping[str, str], sheet: Sheet) -> int:
    """A student on the sheet has the variant that was written for them, whichever the row claims."""
    names = list(map(same_name, sheet.students))
    student = same_name(given.get("student", ""))
    for name in filter(None, (student, student.removeprefix("'"))):  # a spreadsheet's mark for text
        if name in names:
            return names.index(name)
    if len(names) == 1:
        return 0
    if "variant" not in given and any(names):
        raise InputError("This student is not on the sheet. Correct the name, or give the variant.")
    number = _whole(given.get("variant", student), "variant")
    if not 1 <= number <= len(names):
        raise InputError(f"The sheet has no variant {number}.")
    return number - 1


def _whole(text: str, name: str) -> int:
    if not (match := re.fullmatch(r"[a-zA-Z]*\s*(\d{1,40})(\.0)?", text)):
        raise InputError(f"The row's {name} is missing, or is no whole number.")
    return int(match[1])


@cache
def _seeded(seed: int, trap: str | None, topic: str) -> Exercise:
    return exercise(seed, trap, topic)


def _graded(
    question: Question, answers: Mapping[str, Any], solution: bool, mean_loss: bool
) -> tuple[dict[str, str], str]:
    filled = {part: cell for part, cell in answers.items() if cell is not None}
    if not filled:
        return {}, "No answer was given."
    result, errors = _checked(question, filled, mean_loss)
    grades = dict(result.grades) if result else {}
    grades |= dict.fromkeys(errors, "unreadable")

    asked = list(answers) if isinstance(question, SVMProblem) else [part for part in question.asked if part in answers]
    has_no_optimum = (result and result.witness) or isinstance(getattr(question, "answer", None), Witness)
    missing = [] if has_no_optimum else [part for part in asked if part not in grades and part != "separable"]
    grades |= dict.fromkeys(missing, "missing")

    sentences = [] if result is None else (result if solution else result.without_solution()).sentences
    sentences = [*sentences, *errors.values()]
    if missing and grades.get("separable") != WRONG:
        sentences.append(f"Not given: {listed(missing)}.")
    return grades, " ".join(sentences)


def _checked(question: Question, filled: dict[str, Any], mean_loss: bool) -> tuple[Check | None, dict[str, str]]:
    """The check of the parts that can be read, and the message for each that cannot."""
    if "steps" in filled and isinstance(question, SVMProblem):
        raise InputError("steps belong to a perceptron exercise. Leave them out.")
    check = partial(question.check, mean_loss=mean_loss) if isinstance(question, SVMProblem) else question.check
    try:
        return check(**filled), {}
    except InputError:
        pass
    readable: dict[str, Any] = {}
    result, errors = None, {}
    for part, cell in filled.items():
        try:
            result = check(**readable, **{part: cell})
            readable[part] = cell
        except InputError as error:
            errors[part] = str(error)
    return result, errors
