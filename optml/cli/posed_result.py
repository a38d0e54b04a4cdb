"""A result printed under the problem that it answers, so that no default goes unsaid."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from optml.core.display import Report, Table, show
from optml.core.handwriting import with_decimal
from optml.problems.formulation import Formulation
from optml.svm.exact_problem import ExactProblem
from optml.svm.problem import SVMProblem

_LETTERS = {"nu": "ν", "epsilon": "ε", "tau": "τ", "lambda": "λ"}


@dataclass(frozen=True, repr=False)
class Stated(Report):
    """`facts` join the result's own entries in JSON. `notes` are printed above its tables, and `below` after."""

    result: Any
    notes: Sequence[str]
    facts: dict[str, Any]
    below: list[Table] = field(default_factory=list)

    @classmethod
    def svm(cls, whole: SVMProblem, notes: Sequence[str], result: Any, separable: bool | None) -> "Stated":
        if not isinstance(whole.formulation, Formulation):
            return cls._statement(whole, notes, result)
        problem = whole.exact
        formulation, kernel = problem.formulation, _formula(problem)
        stated = {"model": problem.model, **formulation.parameters, "kernel": kernel}
        hard = problem.model == "svc" and problem.C is None
        if problem.model == "svc":
            stated |= {"margin": "hard" if hard else "soft", "C": problem.C}
            soft = f"Soft margin with C = {show(problem.C)} and the {problem.loss.replace('_', ' ')} loss"
            posed = "Hard margin (give -C for a soft one)" if hard else soft
        else:
            parameters = {name: value for name, value in formulation.parameters.items() if name != "intercept"}
            values = [f"{_LETTERS.get(name, name)} = {show(value)}" for name, value in parameters.items()]
            posed = f"{formulation.title} with {' and '.join(values)}"
        f = "w·x" if problem.kernel == "linear" else "w·φ(x)"
        if problem.intercept:
            f += " + b" if formulation.movable else " + b, where b = −ρ"
        heading = f"{posed}, on {len(problem.y)} points, with K(x, z) = {kernel} and f = {f}."
        return cls(result, [heading, *notes], {"problem": stated, "separable": separable if hard else None})

    @classmethod
    def _statement(cls, posed: SVMProblem, notes: Sequence[str], result: Any) -> "Stated":
        formulation: Any = posed.formulation
        kernel, values = _formula(posed.exact), formulation.parameters
        letters = " and ".join(f"{_LETTERS.get(name, name)} = {show(value)}" for name, value in values.items())
        title = f"{formulation.title} with {letters}" if letters else formulation.title
        heading = f"{title}, on {len(posed.y)} points, with K(x, z) = {kernel}:"
        text = str(formulation.statement)
        stated = {"model": posed.model, "statement": text, "parameters": values, "kernel": kernel}
        return cls(result, [heading, *text.splitlines(), *notes], {"problem": stated})

    def with_values(self, points: Sequence[Sequence[str]], values: Sequence[Any]) -> "Stated":
        """With f at these points."""
        rows = [(point, with_decimal(value)) for point, value in zip(points, values, strict=True)]
        table = Table("f at the given points", ("x", "f(x)"), rows)
        return replace(self, facts=self.facts | {"at": points, "f_at": values}, below=[table])

    def tables(self) -> list[Table]:
        return [Table("", (), [], self.notes)] * bool(self.notes) + self.result.tables() + self.below

    def as_dict(self) -> dict[str, Any]:
        return self.result.as_dict() | self.facts | {"notes": self.notes}


@dataclass(frozen=True, repr=False)
class Listing(Report):
    """The files that a command wrote, each with a few words on it."""

    title: str
    files: dict[str, str]

    def tables(self) -> list[Table]:
        return [Table(self.title, (), list(self.files.items()))]

    def as_dict(self) -> dict[str, Any]:
        return {"files": list(self.files)}


def _formula(problem: ExactProblem) -> str:
    gamma = "" if problem.gamma == 1 else f"{show(problem.gamma)} "
    return {
        "linear": "x·z",
        "poly": f"({gamma}x·z + {show(problem.coef0)})^{problem.degree}",
        "rbf": f"exp(−{gamma}‖x − z‖²)",
        "precomputed": "the matrix given",
        "formula": show(problem.typed_kernel),
    }[problem.kernel]
