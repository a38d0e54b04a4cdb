"""What a problem must provide to be compared, and the measures that every kind of problem shares."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optml.comparison.clock import Clock
from optml.core.arrays import Bools, Floats
from optml.solvers.backends import SolverReport, backend_of

NATIVE, LIBSVM = "native", "LIBSVM"
OWN_FORM = "own"  # these two solvers take the data, not a program


@dataclass(frozen=True)
class Trial:
    """One row's question. `solver` is a name or a cvxpy solver object."""

    solver: Any
    form: str
    tol: float
    time_limit: float
    conditioned: bool

    def seconds_left(self, clock: Clock) -> float | None:
        """For a solver with a time limit of its own, which then still hands over the answer that it has."""
        return max(self.time_limit - clock.elapsed(), 1e-3) if backend_of(self.solver).seconds else None


@dataclass(frozen=True)
class Figures:
    """An answer, measured from the data. `rounding` is the part of these figures that float64 alone can cause.

    `share` is the largest multiplier over the largest cap, and `size` a typical size of the objective's terms.
    `on_factor` is a kernel primal's objective at the solver's own w, where `primal` is that of the model, from α.
    """

    primal: float
    dual: float
    gap: float
    residuals: dict[str, float]
    rounding: float
    n_support: int | None
    n_nonzero: int
    share: float
    size: float
    on_factor: float | None = None

    @property
    def residual(self) -> float:
        """The worst residual, but for complementary slackness: the gap is the sum of its terms already."""
        return max(value for name, value in self.residuals.items() if name != "complementary_slackness")

    @property
    def error(self) -> float:
        return max(self.gap, self.residual)

    def given(self, optimum: float | None) -> "Figures":
        """The figures in the light of a proved optimum."""
        if optimum is None:
            return self
        if optimum:  # multipliers that are slightly infeasible can close the gap above the optimum
            return replace(self, gap=max(self.gap, min((self.primal - optimum) / abs(optimum), 1.0)))
        # An optimum of 0 has no size to measure against, and its multipliers may be all 0, or not unique.
        residuals = {name: value * min(self.share, 1.0) for name, value in self.residuals.items()}
        gap = max(abs(self.primal), abs(self.dual)) / self.size if self.gap < np.inf else np.inf
        return replace(self, gap=gap, residuals=residuals, rounding=0.0, n_support=None)


@dataclass(frozen=True)
class Attempt:
    """What a solver said, and a function that measures its answer once the clock has stopped, or None."""

    report: SolverReport
    build_seconds: float
    measure: Callable[[], Figures] | None


@dataclass(frozen=True)
class Truth:
    """What is proved about a problem. `feasible` is None where neither a point nor a witness was found.

    `optimum` is the objective of a feasible point, and `gap` the relative gap that proves it.
    """

    feasible: bool | None
    optimum: float | None = None
    gap: float | None = None
    n_support: int | None = None
    witness: Any = None


class Case(ABC):
    """A problem on its way to the worker, where `truth` and `attempt` run."""

    title: str
    own_solvers: tuple[str, ...]
    always_feasible: bool = True
    notes: tuple[str, ...] = ()

    @abstractmethod
    def truth(self, clock: Clock) -> Truth:
        """Solve it optml's way, with a proof."""

    @abstractmethod
    def attempt(self, clock: Clock, trial: Trial) -> Callable[[], Attempt]:
        """Do what no solver should be timed for, and return the function to time."""


def carries_weight(alpha: Floats, clearance: Floats) -> Bools:
    """Which multipliers count as non-zero, with no fixed cut-off.

    At the optimum, either α or the point's `clearance` beyond its margin is 0. The relatively smaller is taken for it.
    """
    return alpha > np.abs(alpha).max() * np.maximum(clearance, 0.0)


def compile_seconds(problem: Any) -> float:
    """The part of a solve in which cvxpy turned the program into the solver's matrices."""
    return float(problem.compilation_time or 0.0)
