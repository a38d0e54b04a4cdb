"""The result of `check_solver`."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

from optml.core.arrays import Floats
from optml.core.display import Report, Table
from optml.textbook.solver_check.assessment import LIMITS_OF_SMO, Assessment
from optml.textbook.solver_check.causes_of_failure import diagnosis, short

_TEXT_WIDTH = 100


@dataclass(frozen=True, repr=False)
class SolverFailure(Report):
    """A small problem on which a solver goes wrong.

    Attributes
    ----------
    kind : str
        What is wrong, in a word or two.
    X, y, C, kernel
        The problem, as the solver was given it.
    seed : int
        The seed that `random` and `numpy.random` had in that run.
    alpha, b, w
        What the solver returned. A part that it did not return is None.
    diagnosis : str
        What is wrong, and which bug is likely.

    Examples
    --------
    >>> import optml
    >>> optml.check_solver(lambda X, y, C: (0 * y, 0)).failure.kind
    'not optimal'
    """

    kind: str
    X: Floats
    y: Floats
    C: float | None
    kernel: str
    seed: int
    alpha: Floats | None
    b: float | None
    w: Floats | None
    diagnosis: str
    _run: Assessment = field(compare=False)

    @classmethod
    def of(cls, run: Assessment, alike: list[Assessment], seconds: float) -> "SolverFailure":
        problem, reply = run.problem, run.reply
        posed = problem.X, problem.y, problem.C, problem.kernel
        answer = reply.alpha, reply.b, reply.w
        return cls(str(run.fault), *posed, run.seed, *answer, diagnosis(run, alike, seconds), run)

    def tables(self) -> list[Table]:
        best = self._run.problem.optimum
        parts = {"α": (self.alpha, best.alpha), "w": (self.w, best.w), "b": (self.b, best.b)}
        rows = []
        for name, (own, right) in parts.items():
            if own is not None and right is not None:
                rows.append((name, short(own), short(right)))
        heading = "A limit of the textbook's method" if self.kind in LIMITS_OF_SMO else "A failure"
        return [
            Table(f"{heading}, on {len(self.y)} points", (), [], [f"  {self._run.problem}"]),
            Table("", ("", "yours", "optimal") if rows else (), rows, textwrap.wrap(self.diagnosis, _TEXT_WIDTH)),
        ]

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_run"}


@dataclass(frozen=True)
class KindResult:
    """How the solver did on the problems of one kind. `limited` counts misses that the textbook's SMO has too."""

    kind: str
    problems: int
    passed: int
    limited: int
    accuracy: float


@dataclass(frozen=True, repr=False)
class SolverCheck(Report):
    """What `check_solver` found.

    Attributes
    ----------
    ok : bool
        Whether no failure was found.
    accuracy : float
        The worst accuracy over the problems, apart from those that are under `caveats`.
    failures : list of SolverFailure
        One small example of each kind of failure, the smallest first.
    failure : SolverFailure or None
        The first of them.
    caveats : list of SolverFailure
        Examples of the misses that the simplified SMO of lecture notes has too. They do not count as failures.
    kinds : list of KindResult
        For each `kind` of problem, the counts of `problems`, `passed` and `limited`, and the worst `accuracy`.
    tol : float
        The accuracy that was asked for.

    Examples
    --------
    >>> import optml
    >>> check = optml.check_solver(lambda X, y, C: optml.SVMProblem(X, y, C).solve(solver="native"))
    >>> check.ok, check.accuracy < 1e-8
    (True, True)
    """

    kinds: list[KindResult]
    accuracy: float
    failures: list[SolverFailure]
    caveats: list[SolverFailure]
    tol: float

    @property
    def ok(self) -> bool:
        return not self.failures

    @property
    def failure(self) -> SolverFailure | None:
        return self.failures[0] if self.failures else None

    def __bool__(self) -> bool:
        return self.ok

    def tables(self) -> list[Table]:
        total, passed = sum(kind.problems for kind in self.kinds), sum(kind.passed for kind in self.kinds)
        title = f"{'No bug found' if self.ok else 'FAILED'}: {passed} of {total} problems solved to {self.tol:g}"
        rows = [(kind.kind, f"{kind.passed} of {kind.problems}", f"{kind.accuracy:.0e}") for kind in self.kinds]
        notes = ["Accuracy is the certificate's relative gap, or its largest KKT residual if that is less."]
        if limited := sum(kind.limited for kind in self.kinds):
            notes.append(f"On {limited} it misses only as the simplified SMO of lecture notes does, which is no bug.")
        examples = [table for example in self.failures or self.caveats for table in example.tables()]
        return [Table(title, ("problems", "solved", "worst accuracy"), rows, notes), *examples]

    def as_dict(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "tol": self.tol,
            "accuracy": self.accuracy,
            "kinds": [vars(kind) for kind in self.kinds],
            "failures": [failure.as_dict() for failure in self.failures],
            "caveats": [caveat.as_dict() for caveat in self.caveats],
        }
