"""What a problem must provide to be compared."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from optml.certificate.raw_answers import Judgement, Measurement
from optml.comparison.clock import Clock
from optml.comparison.entrants import Entrant
from optml.core.errors import InputError, OptmlError
from optml.solvers.backends import SolverReport

FORMS = ("primal", "dual")
OWN_FORM = "own"  # of a solver that takes the data, not a program
# Each solver measures its tolerance in its own way, so it is asked for this many times less than the judge allows.
HEADROOM = 100

InWorker = Callable[..., Any]  # `in_worker(job, *arguments)` runs `job(clock, case, *arguments)` under the limits


@dataclass(frozen=True)
class SolverTrial:
    """One row's question."""

    entrant: Entrant
    form: str
    accuracy: float
    time_limit: float
    conditioned: bool

    @property
    def tol(self) -> float:
        return self.accuracy / HEADROOM


@dataclass(frozen=True)
class Attempt:
    """What a solver said, and a function that gives its answer, or None, once the clock has stopped."""

    report: SolverReport
    build_seconds: float
    answer: Callable[[], Any] = lambda: None


@dataclass(frozen=True)
class Truth:
    """What is proved about a problem. What is not known is None.

    `feasible` says whether the primal has a feasible point, and `bounded` whether the dual has. `optimum` is within
    the relative `gap` of the optimal value. A general program has rigorous `bounds` on it.
    """

    feasible: bool | None
    optimum: float | None = None
    gap: float | None = None
    n_support: int | None = None
    witness: Any = None
    bounded: bool | None = True
    bounds: tuple[float, float] | None = None

    @property
    def has_no_optimum(self) -> bool:
        return self.feasible is False or self.bounded is False


class JudgedAnswer(NamedTuple):
    """The certificate's judgement. A problem with points also counts its support vectors."""

    judgement: Judgement
    n_support: int | None = None
    n_nonzero: int | None = None


class Case(ABC):
    """A problem on its way to the worker, where `attempt` runs."""

    title: str
    own_solvers: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @abstractmethod
    def truth(self, in_worker: InWorker, accuracy: float) -> Truth:
        """What optml can prove before any solver runs. `accuracy` is the finest that will be asked."""

    @abstractmethod
    def attempt(self, clock: Clock, trial: SolverTrial) -> Callable[[], Attempt]:
        """Do what no solver should be timed for, and return the function to time."""

    @abstractmethod
    def judge(self, answer: Any, trial: SolverTrial, truth: Truth) -> JudgedAnswer:
        """Have the certificate judge what an attempt gave."""


class MeasuredAnswer(NamedTuple):
    """The answer of an attempt at a `PointsCase`."""

    measurement: Measurement
    n_support: int
    n_nonzero: int


class PointsCase(Case):
    """A problem on data points. optml has a solver of its own for it, and each answer is measured in the worker."""

    always_feasible = True

    @abstractmethod
    def prove(self, clock: Clock) -> Truth:
        """Solve it optml's way, in the worker."""

    def truth(self, in_worker: InWorker, accuracy: float) -> Truth:
        """A problem that optml refuses is refused here too. One that it cannot solve in time can still be compared."""
        from optml.comparison.worker_jobs import find_truth

        try:
            return in_worker(find_truth)
        except InputError:
            raise
        except (OptmlError, RuntimeError):  # the native row will say why
            return Truth(True if self.always_feasible else None)

    def judge(self, answer: MeasuredAnswer, trial: SolverTrial, truth: Truth) -> JudgedAnswer:
        judgement = answer.measurement.judged(trial.accuracy, trial.form, truth.optimum, truth.gap or 0.0)
        return JudgedAnswer(judgement, None if truth.optimum == 0 else answer.n_support, answer.n_nonzero)
