"""`exercise`: a problem to work by hand, with a worked key and its own marking."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from random import Random
from typing import Any

import numpy as np

from optml.certificate import Witness
from optml.core.display import Document, Page, Section, Table
from optml.core.errors import InputError, SizeLimitError
from optml.core.handwriting import root_text, written
from optml.core.validation import one_of, whole
from optml.svm.exact_solution import ExactSolution
from optml.svm.expansion import polynomial_text, term_count
from optml.svm.irrationals import Exact
from optml.svm.problem import SVMProblem
from optml.textbook.exercises.perceptron_check import check_perceptron
from optml.textbook.exercises.recipes import TOPICS, TRAPS, Solved, find, solved
from optml.textbook.exercises.worked_keys import kernel_text, perceptron_key, svm_key, witness_key
from optml.textbook.grading.check_result import Check
from optml.textbook.tracing.perceptron_trace import Trace
from optml.textbook.tracing.tracer import trace

MAX_POINTS, MAX_FEATURES, MAX_TERMS, MAX_UPDATES = 12, 6, 30, 60  # of your own points; a longer key is not hand work

_SUBJECTS = {"svm": "a support vector machine", "kernel": "a kernel machine", "perceptron": "the perceptron"}
_ASKED = {
    "svm": ("w", "b", "alpha", "support", "margin", "unique"),
    "kernel": ("f", "alpha", "support", "margin", "unique"),
    "perceptron": ("steps", "w", "b"),
}


@dataclass(frozen=True, repr=False)
class Exercise(Page):
    """A problem to work by hand. It prints, and shows in a notebook, without its key.

    Attributes
    ----------
    seed : int or None
        What it was drawn from. None on a sheet, and for your own points.
    topic : str
        "svm", "kernel" or "perceptron".
    trap : str or None
        The trap that it was drawn to hold.
    problem : SVMProblem
        Its points and parameters, for `plot_svm`.

    Examples
    --------
    >>> import optml
    >>> task = optml.exercise(2, topic="perceptron")
    >>> task.check(w=task.answer.w, b=task.answer.b).grade
    'exact'
    """

    seed: int | None
    topic: str
    trap: str | None
    problem: SVMProblem

    @property
    def title(self) -> str:
        """The heading of its page."""
        return f"Exercise{'' if self.seed is None else f' {self.seed}'}: {self.subject}"

    @property
    def subject(self) -> str:
        """What it is about, as in "the perceptron by hand"."""
        return f"{_SUBJECTS[self.topic]} by hand"

    @property
    def X(self) -> list[list[int | Exact]]:
        """The points."""
        return [[int(x) if x == int(x) else x for x in row] for row in self.problem.exact.points]

    @property
    def y(self) -> list[int]:
        """The labels, as ±1."""
        return list(self.problem.exact.y)

    @property
    def C(self) -> Fraction | None:
        """The price of slack. None is the hard margin."""
        return self.problem.exact.C

    @property
    def asked(self) -> tuple[str, ...]:
        """The parts of an answer that the question asks for, as `check` names them."""
        return _ASKED[self.topic]

    @cached_property
    def answer(self) -> ExactSolution | Witness | Trace:
        """The exact optimum; a Witness if there is no hard margin; or the Trace of the perceptron."""
        if self.topic == "perceptron":
            return trace(np.array(self.X, dtype=object), self.y, order="cyclic", max_updates=MAX_UPDATES)
        return self._solved

    @property
    def short_key(self) -> dict[str, str]:
        """A full answer as a student might type it, by part."""
        answer = self.answer
        if isinstance(answer, Witness):
            return {"separable": "no"} | ({} if answer.point is None else {"point": _typed(answer.point)})
        if isinstance(answer, Trace):
            steps = "; ".join(f"{_typed(step.w)}: {step.b}" for step in answer.steps)
            return {"steps": steps, "w": _typed(answer.w), "b": str(answer.b)}
        is_unique = answer.alpha_unique and answer.b_interval[0] == answer.b_interval[1]
        model = {"w": _typed(answer.w), "b": str(answer.b)} if answer.w else {"f": polynomial_text(answer.polynomial)}
        return model | {
            "alpha": _typed(answer.alpha),
            "support": ", ".join(str(i + 1) for i in answer.support),
            "margin": root_text(1 / answer.squared_norm) if answer.squared_norm else "∞",
            "unique": "yes" if is_unique else "no",
        }

    def check(
        self, w: Any = None, b: Any = None, alpha: Any = None, decimals: int | None = None, **others: Any
    ) -> Check:
        """Grade an answer to this question.

        Parameters
        ----------
        w, b, alpha : optional
            Numbers, lists or text. For the perceptron, the last w and b, and the number of updates on each point.
        decimals : int, optional
            How the numbers were rounded. By default that is read from how they were typed.
        **others
            Any other parts that `SVMProblem.check` takes. The perceptron takes its `boundary`, and `steps`: the (w, b)
            after each update, or text as in "3,3:1; 2,2:0".

        Examples
        --------
        >>> import optml
        >>> task = optml.exercise(1, trap="not-separable")
        >>> task.check(separable=False).grade, task.check(w=[1, 1], b=0).grade
        ('exact', 'wrong')
        """
        answer = {"w": w, "b": b, "alpha": alpha, **others}
        if isinstance(self.answer, Trace):
            return check_perceptron(self.problem.exact, self.answer, answer, decimals)
        if answer.pop("steps", None) is not None:
            raise InputError("steps belong to a perceptron exercise. Leave them out.")
        return self.problem.check(decimals=decimals, **answer)

    def text(self, key: bool = True) -> str:
        """The exercise as plain text.

        Parameters
        ----------
        key : bool
            Whether the worked key follows the question.

        Examples
        --------
        >>> import optml
        >>> "Key 1" in optml.exercise(7).text(key=False)
        False
        """
        return self._page(key).text()

    def markdown(self, key: bool = True) -> str:
        """The exercise with its formulas between dollar signs, as Jupyter, GitHub and pandoc read them.

        Parameters
        ----------
        key : bool
            Whether the worked key follows the question.

        Examples
        --------
        >>> import optml
        >>> optml.exercise(7).markdown().splitlines()[0]
        '# Exercise 7: a support vector machine by hand'
        """
        return self._page(key).markdown()

    def latex(self, key: bool = True) -> str:
        """The exercise as a complete document for pdflatex.

        Parameters
        ----------
        key : bool
            Whether the worked key follows, on a new page.

        Examples
        --------
        >>> import optml
        >>> print(optml.exercise(7).latex().splitlines()[0])
        \\documentclass{article}
        """
        return self._page(key).latex()

    def sections(self) -> list[Section]:
        """The question alone."""
        rows = [(i + 1, _cell(x if len(x) > 1 else x[0]), self.y[i]) for i, x in enumerate(self.X)]
        return [Section("Question", [self._task(), Table("", ("point", "x", "y"), rows)])]

    def key_sections(self) -> list[Section]:
        """The steps of the worked key."""
        if isinstance(self._solved, Witness):
            steps = witness_key(self.problem.exact, self._solved)
        elif isinstance(self.answer, Trace):
            steps = perceptron_key(self.answer, self._solved)
        else:
            steps = svm_key(self._solved, force_first=self.trap == "negative-alpha")
        return [replace(step, title=f"Key {number}. {step.title}") for number, step in enumerate(steps, 1)]

    def as_dict(self) -> dict[str, Any]:
        """The data and the answer, with the question and the key in Markdown."""
        facts = {name: getattr(self, name) for name in ("seed", "topic", "trap", "X", "y", "C")}
        key = "\n\n".join(section.markdown() for section in self.key_sections())
        return facts | {"question": self.sections()[0].markdown(), "key": key, "answer": self.answer.as_dict()}

    def _repr_markdown_(self) -> str:
        return self.markdown(key=False)

    @cached_property
    def _solved(self) -> Solved:
        return solved(self.problem)

    def _page(self, key: bool) -> Page:
        if not key:
            return Document(self.title, self.sections())
        first, *rest = self.key_sections()
        return Document(self.title, [*self.sections(), replace(first, new_page=True), *rest])

    def _task(self) -> str:
        """Exercises with and without a trap are asked in the same words."""
        if self.topic == "perceptron":
            return (
                f"Run the perceptron on these points from $w = {written([0] * len(self.X[0]))}$ and $b = 0$. Visit "
                "them in order, again and again. Whenever $y(w·x + b) ≤ 0$, add $yx$ to $w$ and $y$ to $b$. Give $w$ "
                "and $b$ after every update, and at the end."
            )
        rest = (
            "Give the multipliers $α$, the support vectors (the points with $α > 0$) and the margin $1/‖w‖$. "
            "Are $α$ and $b$ unique?"
        )
        if self.topic == "kernel":
            kernel = f"the kernel $K(x, z) = {kernel_text(self.problem.exact, 'x', 'z')}$"
            if self.C is None:
                return f"Find the hard-margin classifier $f(x)$ for {kernel}, or prove that there is none. {rest}"
            return f"Find the soft-margin classifier $f(x)$ for {kernel} and $C = {written(self.C)}$. {rest}"
        if self.C is None:
            return (
                "Find the $w$ and $b$ that minimise $½‖w‖²$ subject to $yᵢ(w·xᵢ + b) ≥ 1$ on these points, or prove "
                f"that there are none. {rest}"
            )
        return (
            "Find the $w$ and $b$ that minimise $½‖w‖² + C Σ ξᵢ$ subject to $yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ$ and $ξᵢ ≥ 0$ on "
            f"these points, for $C = {written(self.C)}$. {rest}"
        )


def exercise(
    seed: int = 0, trap: str | None = None, topic: str = "svm", *, problem: SVMProblem | None = None
) -> Exercise:
    """A problem with small whole coordinates and a tidy answer, which `solve_exact` has confirmed.

    Parameters
    ----------
    seed : int
        The same arguments always give the same exercise.
    trap : str, optional
        For the topic "svm", whose answer is otherwise unique: "alpha-not-unique", "b-interval", "zero-alpha" (on the
        margin), "negative-alpha" (if every point is forced onto the margin), "not-separable" or "at-bound" (α = C).
    topic : {"svm", "kernel", "perceptron"}
        A linear SVM in the plane, the kernel (xz + 1)² on a line, or four to seven updates of the perceptron.
    problem : SVMProblem, optional
        Your own points, in place of drawn ones: a C-SVM with a linear or polynomial kernel.

    Returns
    -------
    Exercise

    Examples
    --------
    >>> import optml
    >>> optml.exercise(1).X
    [[0, 4], [2, 3], [2, 2], [2, 4], [-2, 0]]
    >>> own = optml.exercise(problem=optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=None))
    >>> own.short_key["alpha"]
    '(1/4, 0, 1/4)'
    """
    seed, topic = int(whole(seed, "seed", 0)), one_of(topic, "topic", TOPICS)
    trap = None if trap is None else one_of(trap, "trap", TRAPS)
    if trap and (topic != "svm" or problem is not None):
        other = f"topic={topic!r}" if problem is None else "your own points"
        raise InputError(f"Only the topic 'svm' has traps, on drawn points. Leave out trap={trap!r} or {other}.")
    if problem is not None:
        return on_own_points(problem, topic)
    return replace(drawn(trap or topic, Random(f"{trap or topic} {seed}")), seed=seed)


def drawn(kind: str, rng: Random) -> Exercise:
    """An exercise of this topic, or with this trap."""
    if one_of(kind, "question", TOPICS | TRAPS) in TRAPS:
        return Exercise(None, "svm", kind, find(TRAPS[kind], rng))
    return Exercise(None, kind, None, find(TOPICS[kind], rng))


def on_own_points(problem: SVMProblem, topic: str) -> Exercise:
    exact = problem.exact
    is_plain = exact.model == "svc" and exact.loss == "hinge" and exact.intercept and set(exact.weights) == {1}
    if not is_plain or exact.kernel not in ("linear", "poly") or exact.form.radius:
        raise InputError(
            "A worked key is written for the C-SVM with the hinge loss, an intercept and no weights, and a linear or "
            "poly kernel whose values are fractions. For any other problem, use solve."
        )
    if len(exact.y) > MAX_POINTS or len(exact.X[0]) > MAX_FEATURES or (term_count(exact) or 0) > MAX_TERMS:
        raise SizeLimitError(
            f"A worked key is written for up to {MAX_POINTS} points, {MAX_FEATURES} features and {MAX_TERMS} terms of "
            "f. For more, use solve."
        )
    if topic != "perceptron":
        return Exercise(None, "svm" if exact.kernel == "linear" else "kernel", None, problem)
    if exact.kernel != "linear" or exact.has_irrationals:
        raise InputError("A perceptron exercise takes fractions and no kernel. For a kernel, use trace.")
    task = Exercise(None, topic, None, SVMProblem(exact.X, exact.y, C=None))
    if not (isinstance(task.answer, Trace) and task.answer.converged):
        raise InputError(f"The perceptron does not stop on these points within {MAX_UPDATES} updates. Use trace.")
    return task


def _typed(vector: Any) -> str:
    return f"({', '.join(map(str, vector))})"


def _cell(value: Any) -> Any:
    """A table typesets fractions by itself, but not roots."""
    if isinstance(value, list):
        return list(map(_cell, value))
    return value if isinstance(value, int | Fraction) else written(value)
