"""`exercise`: a seeded problem to work by hand, with a worked key."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from random import Random
from typing import Any

from optml.certificate import Witness
from optml.core.display import Document, Page, Section, Table
from optml.core.errors import InputError
from optml.core.formulas import written
from optml.core.validation import one_of, whole
from optml.svm.exact import ExactSolution
from optml.svm.problem import SVMProblem
from optml.textbook.exercises.keys import perceptron_key, svm_key, witness_key
from optml.textbook.exercises.points import TOPICS, TRAPS, find, perceptron_run
from optml.textbook.tracing.steps_table import Trace

__all__ = ["TOPICS", "TRAPS", "Exercise", "exercise"]


@dataclass(frozen=True, repr=False)
class Exercise(Page):
    """`answer` is the exact optimum of `problem`, a Witness if it has none, or the Trace of a perceptron exercise.

    It prints with its key. `text`, `markdown` and `latex` leave the key out with `key=False`.
    """

    seed: int
    topic: str
    trap: str | None
    problem: SVMProblem
    _solved: ExactSolution | Witness

    @property
    def title(self) -> str:
        subject = {"svm": "a support vector machine", "kernel": "a kernel machine", "perceptron": "the perceptron"}
        return f"Exercise {self.seed}: {subject[self.topic]} by hand"

    @property
    def X(self) -> list[list[int]]:
        return [list(map(int, row)) for row in self.problem.exact.X]

    @property
    def y(self) -> list[int]:
        return list(self.problem.exact.y)

    @property
    def C(self) -> Fraction | None:
        """None is the hard margin."""
        return self.problem.exact.C

    @cached_property
    def answer(self) -> ExactSolution | Witness | Trace:
        solved = self._solved
        return perceptron_run(solved) if self.topic == "perceptron" and isinstance(solved, ExactSolution) else solved

    def text(self, key: bool = True) -> str:
        return Document(self.title, self._sections(key)).text()

    def markdown(self, key: bool = True) -> str:
        return Document(self.title, self._sections(key)).markdown()

    def latex(self, key: bool = True) -> str:
        return Document(self.title, self._sections(key)).latex()

    def sections(self) -> list[Section]:
        return self._sections(key=True)

    def as_dict(self) -> dict[str, Any]:
        facts = {name: getattr(self, name) for name in ("seed", "topic", "trap", "X", "y", "C")}
        question, *steps = (section.markdown() for section in self._sections(key=True))
        return facts | {"question": question, "key": "\n\n".join(steps), "answer": self.answer.as_dict()}

    def _sections(self, key: bool) -> list[Section]:
        labelled = enumerate(zip(self.X, self.y, strict=True), 1)
        points = Table("", ("point", "x", "y"), [(i, x if len(x) > 1 else x[0], sign) for i, (x, sign) in labelled])
        steps = [
            replace(step, title=f"Key {i}. {step.title}", new_page=i == 1)
            for i, step in enumerate(self._key() if key else [], 1)
        ]
        return [Section("Question", [self._task(), points]), *steps]

    def _task(self) -> str:
        """Exercises with and without a trap are asked in the same words."""
        if self.topic == "perceptron":
            return (
                "Run the perceptron on these points from $w = (0, 0)$ and $b = 0$. Visit them in order, again and "
                "again. Whenever $y(w·x + b) ≤ 0$, add $yx$ to $w$ and $y$ to $b$. Give every update and the last line."
            )
        rest = "Give the multipliers $α$, the support vectors and the margin $1/‖w‖$. Is the solution unique?"
        if self.topic == "kernel":
            return (
                "No threshold separates these points on a line. Find the hard-margin classifier $f(x)$ for the kernel "
                f"$K(x, z) = (xz + 1)²$. {rest}"
            )
        if self.C is None:
            return (
                "Find the $w$ and $b$ that minimise $½‖w‖²$ subject to $yᵢ(w·xᵢ + b) ≥ 1$ on these points, or prove "
                f"that there are none. {rest}"
            )
        return (
            "Find the $w$ and $b$ that minimise $½‖w‖² + C Σ ξᵢ$ subject to $yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ$ and $ξᵢ ≥ 0$ on "
            f"these points, for $C = {written(self.C)}$. {rest}"
        )

    def _key(self) -> list[Section]:
        if isinstance(self._solved, Witness):
            return witness_key(self.problem.exact, self._solved)
        if isinstance(self.answer, Trace):
            return perceptron_key(self.answer, self._solved)
        return svm_key(self._solved, force_first=self.trap == "negative-alpha")


def exercise(seed: int = 0, trap: str | None = None, topic: str = "svm") -> Exercise:
    """A problem with small whole coordinates and a tidy answer, which `solve_exact` has confirmed.

    `topic` is "svm", "kernel" or "perceptron". The answer is unique unless an "svm" exercise is given a `trap`:
    "alpha-not-unique", "b-interval", "zero-alpha" (on the margin), "negative-alpha" (if every point is forced onto the
    margin), "not-separable" or "at-bound" (α = C). The same arguments always give the same exercise.
    """
    seed, recipe = int(whole(seed, "seed", 0)), TOPICS[one_of(topic, "topic", TOPICS)]
    if trap is not None:
        recipe = TRAPS[one_of(trap, "trap", TRAPS)]
        if topic != "svm":
            raise InputError(f"Only the topic 'svm' has traps. Leave out trap={trap!r} or topic={topic!r}.")
    return Exercise(seed, topic, trap, *find(recipe, Random(f"{trap or topic} {seed}")))
