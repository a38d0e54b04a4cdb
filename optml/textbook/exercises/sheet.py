"""`sheet`: a set of exercises in a variant for each student, with a separate key."""

import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from random import Random
from typing import Any

from optml.core.display import Document, Page, Section, Table
from optml.core.errors import InputError, OptmlError, SizeLimitError
from optml.core.validation import whole
from optml.svm.problem import SVMProblem
from optml.textbook.exercises.exercise import Exercise, drawn, on_own_points

MAX_EXERCISES = 5_000  # variants × questions; each takes about a twentieth of a second to draw
FORMAT = "optml sheet 1"
_REDRAWS = 20  # a large class can use up the tidy problems of one kind, and a repeat is then accepted


@dataclass(frozen=True, repr=False)
class Sheet(Page):
    """Exercises for a class. It prints as the students' pages, with no key and no seed.

    Attributes
    ----------
    name : str
        The heading of each page.
    students : list of str
        The student of each variant. A name is empty if only a number of variants was given.
    variants : list of list of Exercise
        The questions of each variant.

    Examples
    --------
    >>> import optml
    >>> homework = optml.sheet(["Ada", "Ben"], ["svm", "perceptron"], seed=1)
    >>> "Key 1" in homework.latex(), "Key 1" in homework.key.latex()
    (False, True)
    """

    name: str
    students: list[str]
    variants: list[list[Exercise]]

    @property
    def title(self) -> str:
        """Empty, since each variant has a heading of its own."""
        return ""

    def sections(self) -> list[Section]:
        """Each variant's questions, from a new page."""
        return [section for number in range(len(self.variants)) for section in self._variant(number, key=False)]

    @property
    def key(self) -> Page:
        """The teacher's copy, with each answer in short and a worked key. It has `latex`, `markdown` and `text`."""
        sections = [section for number in range(len(self.variants)) for section in self._variant(number, key=True)]
        return Document(f"Key to {self.name}", sections)

    @property
    def blank_answers(self) -> list[dict[str, str]]:
        """A row to fill in for each student and question, as `optml.grade` takes them."""
        parts = dict.fromkeys((part for task in self.variants[0] for part in task.asked), "")
        return [
            {"variant": str(variant), "student": student, "question": str(question), **parts}
            for variant, (student, tasks) in enumerate(zip(self.students, self.variants, strict=True), 1)
            for question in range(1, len(tasks) + 1)
        ]

    def as_dict(self) -> dict[str, Any]:
        """What `Sheet.from_dict` reads, ready for JSON. It holds the points themselves, and no seed."""
        variants = [list(map(_entry, tasks)) for tasks in self.variants]
        return {"format": FORMAT, "name": self.name, "students": self.students, "variants": variants}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Sheet":
        """The sheet that `as_dict` gave, or that `optml sheet` wrote to key.json.

        Parameters
        ----------
        saved : dict
            The parsed JSON.

        Examples
        --------
        >>> import optml
        >>> homework = optml.sheet(2, seed=1)
        >>> optml.Sheet.from_dict(homework.as_dict()).text() == homework.text()
        True
        """
        try:
            if saved["format"] == FORMAT and len(saved["students"]) == len(saved["variants"]) > 0:
                variants = [list(map(_exercise, tasks)) for tasks in saved["variants"]]
                return cls(str(saved["name"]), list(map(str, saved["students"])), variants)
        except (KeyError, TypeError, OptmlError):
            pass
        raise InputError("This is not the key of a sheet, or it is damaged. Give the key.json that optml sheet wrote.")

    def _variant(self, number: int, key: bool) -> Iterator[Section]:
        student = self.students[number]
        heading = self.name + (f", variant {number + 1}" if len(self.variants) > 1 else "")
        yield Section(f"{heading}: {student}" if student else heading, [], new_page=number > 0)
        for question, task in enumerate(self.variants[number], 1):
            yield replace(task.sections()[0], title=f"Question {question}: {task.subject}")
            if key:
                short = [(part, text) for part, text in task.short_key.items() if part != "steps"]
                yield Section("In short", [Table("", (), [], [f"{part}: {text}" for part, text in short])])
                yield from task.key_sections()


def sheet(
    students: int | Iterable[str] = 1,
    questions: Sequence[str | Exercise | SVMProblem] = ("svm",),
    *,
    title: str = "Homework",
    seed: int | None = None,
) -> Sheet:
    """A sheet of exercises, in a different variant for each student.

    Parameters
    ----------
    students : int or list of str
        Their names, or the number of variants.
    questions : list
        Each is a topic or a trap of `optml.exercise`, which is drawn anew for each student; or your own `SVMProblem`
        or `Exercise`, which all students share.
    title : str
        The heading of each page.
    seed : int, optional
        Gives the same sheet again. Without it, nobody can draw the sheet a second time, and so find its key.

    Returns
    -------
    Sheet

    Examples
    --------
    >>> import optml
    >>> homework = optml.sheet(3, ["svm", "at-bound"], seed=1)
    >>> len({str(tasks[0].X) for tasks in homework.variants})
    3
    """
    questions = [questions] if isinstance(questions, str | Exercise | SVMProblem) else list(questions)
    listed = None if isinstance(students, Integral) else _names(students)
    count = whole(students, "students", 1) if listed is None else len(listed)
    if not questions:
        raise InputError('A sheet needs a question, such as "svm".')
    if count * len(questions) > MAX_EXERCISES:
        raise SizeLimitError(f"A sheet is limited to {MAX_EXERCISES:,} exercises in all. Write one for each group.")
    secret = secrets.randbits(128) if seed is None else whole(seed, "seed", 0)
    columns = [_for_each_student(kind, count, Random(f"sheet {secret} {k}")) for k, kind in enumerate(questions)]
    return Sheet(str(title), listed or [""] * count, [list(tasks) for tasks in zip(*columns, strict=True)])


def same_name(name: str) -> str:
    """The name without what differs between a register and a typed answer."""
    return " ".join(name.casefold().split())


def _names(students: Any) -> list[str]:
    if isinstance(students, str) or not isinstance(students, Iterable):
        raise InputError(f"students must be a list of names or a number of variants, not {students!r}.")
    names = [" ".join(str(name).split()) for name in students]
    if not names or not all(names):
        raise InputError("A student has no name. Give each a name, or give a number of variants.")
    name, count = Counter(map(same_name, names)).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} students are named {name!r}, so their answers could not be told apart. Add an id.")
    return names


def _for_each_student(question: str | Exercise | SVMProblem, count: int, rng: Random) -> list[Exercise]:
    if isinstance(question, Exercise | SVMProblem):
        return [question if isinstance(question, Exercise) else on_own_points(question, "svm")] * count
    tasks, seen = [], set()
    for _ in range(count):
        for _ in range(_REDRAWS):
            task = drawn(question, rng)
            if (points := frozenset(map(tuple, task.X))) not in seen:
                break
        seen.add(points)
        tasks.append(task)
    return tasks


def _entry(task: Exercise) -> dict[str, Any]:
    exact = task.problem.exact
    problem: dict[str, Any] = {
        "X": [list(map(str, row)) for row in exact.points],
        "y": exact.y,
        "C": exact.C and str(exact.C),
    }
    if exact.kernel == "poly":
        problem |= {"kernel": "poly", "gamma": str(exact.gamma), "degree": exact.degree, "coef0": str(exact.coef0)}
    return {"topic": task.topic, "trap": task.trap, "problem": problem}


def _exercise(entry: Mapping[str, Any]) -> Exercise:
    return replace(on_own_points(SVMProblem(**entry["problem"]), entry["topic"]), trap=entry["trap"])
