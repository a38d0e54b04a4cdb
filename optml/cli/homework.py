"""`optml exercise`, `optml sheet` and `optml grade`: set homework for a class, and mark it."""

import json
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import optml
from optml.cli.options import Encoding, columns, grouped, text
from optml.cli.output import JsonOption, print_result
from optml.cli.output_files import FileKind, Force, check_outputs
from optml.cli.problem_options import ProblemOptions
from optml.cli.textbook_options import Coef0, Cost, Degree, Gamma, OptionalData, require_one_format
from optml.core.errors import InputError

if TYPE_CHECKING:
    from optml.textbook.exercises.sheet import Sheet

KEY_FILE = "key.json"
MARKS = FileKind("a file of marks", rb"(\xef\xbb\xbf)?([^\n]*,)?mark,out_of,grades,feedback\r?\n")
# A sheet that was handed out cannot be drawn again, and its table may have been filled in.
SHEET_PART = FileKind("an empty file", rb"(?!)")
_SUFFIXES = {"text": "txt", "markdown": "md", "latex": "tex"}


class Format(StrEnum):
    text = "text"
    markdown = "markdown"
    latex = "latex"


def exercise(
    seed: Annotated[int, Option("--seed", metavar="N", min=0, help="The same seed gives the same exercise.")] = 0,
    topic: Annotated[str, Option("--topic", metavar="NAME", help="svm, kernel or perceptron.")] = "svm",
    trap: Annotated[
        str | None,
        text("--trap", "NAME", "alpha-not-unique, b-interval, zero-alpha, negative-alpha, not-separable or at-bound."),
    ] = None,
    style: Annotated[Format, Option("--format", help="How to write it.")] = Format.text,
    key: Annotated[bool, Option("--key/--no-key", help="Whether the worked key follows.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Set a problem to work by hand, with a worked key."""
    require_one_format(as_json, style != Format.text or not key, "--format and --no-key")
    result = optml.exercise(seed, trap, topic)
    print_result(result if as_json else getattr(result, style)(key), as_json)


def sheet(
    data: OptionalData = None,
    students: Annotated[str | None, text("--students", "FILE", "Names, one a line. Each gets a variant.")] = None,
    variants: Annotated[int | None, text("--variants", "N", "So many variants, without names.", min=1)] = None,
    questions: Annotated[
        list[str] | None,
        text("--questions", "KINDS", "Topics or traps of exercise, as in svm,at-bound.  [default: svm]"),
    ] = None,
    title: Annotated[str, Option("--title", metavar="TEXT", help="The heading of each page.")] = "Homework",
    seed: Annotated[int | None, text("--seed", "N", "To draw the same sheet again. Keep it secret.", min=0)] = None,
    perceptron: Annotated[bool, Option("--perceptron", help="Ask for the perceptron on DATA, not the SVM.")] = False,
    cost: Cost = None,
    kernel: Annotated[str, Option("--kernel", metavar="NAME", help="For DATA: linear or poly.")] = "linear",
    gamma: Gamma = None,
    degree: Degree = None,
    coef0: Coef0 = None,
    encoding: Encoding = None,
    style: Annotated[Format, Option("--format", help="How to write the pages.")] = Format.latex,
    out: Annotated[str, Option("--out", metavar="FOLDER", help="Where to write the files.")] = "sheet",
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Write a sheet with a variant for each student, its key, and a table for the answers.

    DATA adds your own points as the first question, with a worked key.
    """
    from optml.cli.posed_result import Listing
    from optml.io.tables.answer_files import read_names

    own = ProblemOptions(cost=cost, kernel=kernel, gamma=gamma, degree=degree, coef0=coef0, encoding=encoding)
    if students is not None and variants is not None:
        raise InputError("Each student gets a variant. Give --students or --variants, not both.")
    if students is not None and students.isdecimal() and not Path(students).exists():
        raise InputError(f"--students takes a file of names. For a number of students, give --variants {students}.")
    if not data and (perceptron or own != ProblemOptions(encoding=encoding)):
        raise InputError("-C, --perceptron and the kernel's options describe your own points. Give DATA as well.")
    folder, suffix = Path(out).expanduser(), _SUFFIXES[style]
    paths = [folder / name for name in (f"sheet.{suffix}", f"key.{suffix}", KEY_FILE, "answers.csv")]
    if folder.exists():
        check_outputs([SHEET_PART.at(str(path)) for path in paths], [students, " ".join(data or [])], force)

    kinds: list[str | optml.Exercise] = [*columns(questions)]
    if data:
        kinds.insert(0, optml.exercise(problem=own.pose(data)[0], topic="perceptron" if perceptron else "svm"))
    names = variants or 1 if students is None else read_names(students, encoding)
    homework = optml.sheet(names, kinds or ["svm"], title=title, seed=seed)

    blank = homework.blank_answers
    contents = {
        "for the students": getattr(homework, style)(),
        "the worked keys, for you": getattr(homework.key, style)(),
        "for optml grade; keep it private": json.dumps(homework.as_dict()),
        "to fill in": _csv([list(blank[0]), *(row.values() for row in blank)]),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in zip(paths, contents.values(), strict=True):
        _write(str(path), content)
    print_result(Listing("Written", dict(zip(map(str, paths), contents, strict=True))), as_json)


@grouped
def grade(
    answers: Annotated[str, Argument(metavar="ANSWERS", help="A CSV or xlsx file, with a column for each part.")],
    options: ProblemOptions,
    key: Annotated[
        str | None, text("--key", "FILE", f"From optml sheet.  [default: {KEY_FILE} beside ANSWERS]")
    ] = None,
    points: Annotated[str | None, text("--points", "DATA", "In place of a key: one problem, as for solve.")] = None,
    out_of: Annotated[float, Option("--out-of", metavar="NUMBER", help="The full mark of a row.")] = 1,
    solution: Annotated[bool, Option("--solution/--no-solution", help="Whether feedback gives the answer.")] = True,
    out: Annotated[str | None, text("--out", "FILE", "Write the marks and the feedback as CSV.")] = None,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Mark a class's answers, with partial credit and feedback for each row.

    The rows answer a sheet, or the problem on --points, or the exercises that their column seed names.
    """
    from optml.cli.posed_result import Listing
    from optml.io.tables.answer_files import read_answers

    beside = Path(answers).expanduser().parent / KEY_FILE
    check_outputs([MARKS.at(out)], [answers, key, points, str(beside)], force)
    if points is not None and key is not None:
        raise InputError("The answers are marked against --key or --points. Give only one of them.")
    if points is None and options != ProblemOptions(encoding=options.encoding):
        raise InputError("Options such as -C describe the problem on --points. Give that as well.")
    if options.model == "perceptron":
        raise InputError("The perceptron's updates are marked against a key. Make one: optml sheet DATA --perceptron.")
    rows = read_answers(answers, options.encoding)
    names_seeds = any(str(name).lower() == "seed" for name in rows[0])
    if key is None and not names_seeds and beside.exists():
        key = str(beside)
    against = options.pose([points])[0] if points is not None else None if key is None else _saved_sheet(key)
    marks = optml.grade(rows, against, out_of=out_of, solution=solution, mean_loss=options.strength is not None)
    if out is not None:
        _write(out, _csv(marks.cells))
    print_result(marks if out is None or as_json else Listing("Written", {out: marks.summary}), as_json)


def _saved_sheet(path: str) -> "Sheet":
    try:
        saved = json.loads(Path(path).expanduser().read_bytes())
    except ValueError:
        saved = {}
    return optml.Sheet.from_dict(saved)


def _csv(rows: Sequence[Iterable[str]]) -> str:
    """With a byte order mark, without which Excel garbles α and students' names."""
    from optml.io.models.predictions import cell

    return "\ufeff" + "".join(",".join(entry and cell(entry) for entry in row) + "\n" for row in rows)


def _write(path: str, content: str) -> None:
    from optml.io.models.atomic import replacing

    with replacing(path) as file:
        file.write(content.encode(errors="replace"))
