"""A result printed under the problem that it answers, so that no default goes unsaid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from optml.core.display import Report, Table, show
from optml.svm.exact_problem import ExactProblem

_LETTERS = {"nu": "ν", "epsilon": "ε"}


@dataclass(frozen=True, repr=False)
class Stated(Report):
    """`facts` join the result's own entries in JSON. `notes` are printed above its tables."""

    result: Any
    notes: Sequence[str]
    facts: dict[str, Any]

    @classmethod
    def svm(cls, problem: ExactProblem, notes: Sequence[str], result: Any, separable: bool) -> "Stated":
        formulation, kernel = problem.formulation, _formula(problem)
        stated = {"model": problem.model, **formulation.parameters, "kernel": kernel}
        hard = problem.model == "svc" and problem.C is None
        if problem.model == "svc":
            stated |= {"margin": "hard" if hard else "soft", "C": problem.C}
            soft = f"Soft margin with C = {show(problem.C)} and the {problem.loss.replace('_', ' ')} loss"
            posed = "Hard margin (give -C for a soft one)" if hard else soft
        else:
            values = [f"{_LETTERS.get(name, name)} = {show(value)}" for name, value in formulation.parameters.items()]
            posed = f"{formulation.title} with {' and '.join(values)}"
        f = f"w·{'x' if problem.kernel == 'linear' else 'φ(x)'} + b" + ("" if formulation.movable else ", where b = −ρ")
        heading = f"{posed}, on {len(problem.y)} points, with K(x, z) = {kernel} and f = {f}."
        return cls(result, [heading, *notes], {"problem": stated, "separable": separable if hard else None})

    def tables(self) -> list[Table]:
        return [Table("", (), [], self.notes)] * bool(self.notes) + self.result.tables()

    def as_dict(self) -> dict[str, Any]:
        return self.result.as_dict() | self.facts | {"notes": self.notes}


def _formula(problem: ExactProblem) -> str:
    gamma = "" if problem.gamma == 1 else f"{show(problem.gamma)} "
    return {
        "linear": "x·z",
        "poly": f"({gamma}x·z + {show(problem.coef0)})^{problem.degree}",
        "rbf": f"exp(−{gamma}‖x − z‖²)",
        "precomputed": "the matrix given",
        "formula": show(problem.typed_kernel),
    }[problem.kernel]
