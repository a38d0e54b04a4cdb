"""The result of `check`, as data and as tables."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction
from typing import Any

from optml.certificate import Witness
from optml.core.display import Report, Table
from optml.svm.exact_solution import Enclosure, ExactSolution
from optml.textbook.grading.grades import RIGHT, worst
from optml.textbook.grading.wording import Hint, name_of


@dataclass(frozen=True)
class PointCheck:
    """One point under an answer. `margin` is y·f, and `broken` is the condition that fails there, if any.

    In regression `y` is the target, `alpha` is α − α* and `margin` is f. With one class, `y` is 0 and `margin` is f.
    """

    y: int | Fraction
    alpha: Fraction | float | None
    margin: Fraction | float
    slack: Fraction | float
    broken: str | None


@dataclass(frozen=True, repr=False)
class Check(Report):
    """A graded answer. `SVMProblem.check` and `Exercise.check` return it.

    Attributes
    ----------
    grades : dict
        For each part that was given: "exact", "rounded", "converged", "rescaled" or "wrong".
    sentences : list of str
        The diagnosis, one sentence at a time. Points are numbered from 1.
    answer : dict
        Each part as it was read, in text.
    scale : Fraction or None
        The answer's f over the optimal f, if it is rescaled.
    convention : str or None
        Another book's convention under which the answer is right.
    accuracy : float or None
        The relative accuracy that a converged answer reached.
    optimum : ExactSolution, Enclosure or None
        The result of `solve_exact`.
    witness : Witness or None
        The proof that a hard margin does not exist.
    points : list of PointCheck
        The KKT table: `y`, `alpha`, `margin` (y·f), `slack` and `broken` for each point.
    line : tuple or None
        The answer's (w, b) for the linear kernel, completed as in the KKT table. `plot_svm` takes it.
    details : list of Table
        What is printed below the diagnosis.

    Examples
    --------
    >>> import optml
    >>> problem = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=None)
    >>> result = problem.check(w="(1/2, 1/2)", b=2)
    >>> result.grade, result.grades, result.convention
    ('wrong', {'w': 'exact', 'b': 'wrong'}, 'f = w·x − b')
    """

    grades: dict[str, str]
    sentences: list[str]
    answer: dict[str, str]
    scale: Fraction | None = None
    convention: str | None = None
    accuracy: float | None = None
    optimum: ExactSolution | Enclosure | None = None
    witness: Witness | None = None
    points: list[PointCheck] = field(default_factory=list)
    line: tuple[list[Fraction], Fraction] | None = None
    details: list[Table] = field(default_factory=list)

    @property
    def grade(self) -> str:
        """The worst of `grades`."""
        return worst(self.grades)

    @property
    def ok(self) -> bool:
        """Whether every part is exact, rounded or converged."""
        return self.grade in RIGHT

    @property
    def diagnosis(self) -> str:
        """The sentences as one text."""
        return " ".join(self.sentences)

    def without_solution(self) -> "Check":
        """The same grades, with only the sentences that give none of the solution's numbers.

        Examples
        --------
        >>> import optml
        >>> problem = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=None)
        >>> problem.check(w=[1, 0], b=-3).without_solution().diagnosis
        'w and b are wrong. Point 1 has y·f = 0, but a hard margin needs y·f ≥ 1.'
        """
        bare = Check(self.grades, hints(self.sentences), self.answer)
        return replace(bare, convention=self.convention, accuracy=self.accuracy)

    def tables(self) -> list[Table]:
        rows = [
            (name if len(name_of(name)) > 1 else name_of(name), grade, self.answer[name])
            for name, grade in self.grades.items()
        ]
        return [Table(f"Grade: {self.grade}", (), rows, self.sentences), *self.details]

    def as_dict(self) -> dict[str, Any]:
        names = ("grade", "grades", "diagnosis", "scale", "convention", "accuracy")
        return {name: getattr(self, name) for name in names} | {
            "points": [asdict(point) for point in self.points],
            "optimum": self.optimum and self.optimum.as_dict(),
            "witness": self.witness and self.witness.as_dict(),
        }


def hints(sentences: Iterable[str]) -> list[str]:
    return [sentence for sentence in sentences if isinstance(sentence, Hint)]
