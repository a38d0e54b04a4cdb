"""One driver for the perceptron's update rules: on a mistake, w ← w + η yᵢ xᵢ and b ← b + η yᵢ."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from optml.certificate.separating_plane import Plane, margins, rounding
from optml.core.arrays import EPS, Floats, Matrix
from optml.core.errors import InputError
from optml.kernels.points import as_rows
from optml.perceptron import loops
from optml.perceptron.loops import POSITION, SEED, STREAK, TIED, UPDATES, VISITS

# Work is counted in matrix entries read, about a quarter of a nanosecond each.
_VISIT_OVERHEAD = 16
_WORK_PER_CALL = 50_000_000  # Ctrl-C is heard between two calls
_DEFAULT_WORK = 100_000_000  # small, awkward data need many passes, and can afford them
_LEAST_DEFAULT_PASSES = 1000  # as in scikit-learn
_POCKET_WORK = 200_000_000  # spent on counting the mistakes of every plane, for at most _POCKET_PLANES of them
_POCKET_PLANES = 10_000
_NEVER = 2**62


@dataclass(frozen=True)
class Schedule:
    """The step size, the order of the points, and the limits. A pass is as many visits as there are points."""

    eta: float
    order: str
    seed: int
    max_passes: int | None
    max_updates: int | None
    intercept: bool = True

    @property
    def b_step(self) -> float:
        """The step size of b, which stays at 0 in a model without an intercept."""
        return self.eta if self.intercept else 0.0


class PlaneRun(NamedTuple):
    """The outcome for two classes: w = w₀ + Σ αᵢ yᵢ xᵢ and b = b₀ + Σ αᵢ yᵢ. The dual form has no w."""

    w: Floats | None
    b: float
    alpha: Floats
    updates: int
    passes: int
    converged: bool


class Stochastic:
    """Rosenblatt's rule: update on each mistake as it is met, and return the last plane."""

    dual = False

    def __init__(self, X: Matrix, y: Floats, start: Plane, schedule: Schedule) -> None:
        self.X, self.y, self.start, self.schedule = X, y, start, schedule
        self.rows, n = as_rows(X), len(y)
        self.state = np.append(start.w, start.b)
        self.counts, self.ages = np.zeros(n), np.zeros(0)
        self.sequence = np.arange(n)
        self.clock = np.zeros(loops.CLOCK_SIZE, np.int64)
        self.clock[[POSITION, TIED, SEED]] = n, -1, schedule.seed
        self.pass_work = len(self.rows[0]) + _VISIT_OVERHEAD * n
        passes = schedule.max_passes or max(_LEAST_DEFAULT_PASSES, _DEFAULT_WORK // self.pass_work)
        self.max_visits = min(passes * n, _NEVER)
        self.max_updates = min(schedule.max_updates or _NEVER, _NEVER)

    def run(self) -> PlaneRun:
        """Update until a pass finds no mistake or a limit is reached."""
        converged, clock = False, self.clock
        visits_per_call = max(1, _WORK_PER_CALL * len(self.y) // self.pass_work)
        while not converged and clock[VISITS] < self.max_visits and clock[UPDATES] < self.max_updates:
            clean_pass = self._advance(min(int(clock[VISITS]) + visits_per_call, self.max_visits))
            if not np.isfinite(self.state).all():
                raise InputError("The perceptron's weights overflowed. Scale the features, or lower eta0.")
            converged = clean_pass and self._clear_of_rounding()
        state, counts = self._answer(converged)
        w = None if self.dual else state[:-1]
        passes = -(-int(clock[VISITS]) // len(self.y))  # rounded up
        return PlaneRun(w, float(state[-1]), self.schedule.eta * counts, int(clock[UPDATES]), passes, converged)

    def _advance(self, last_visit: int) -> bool:
        return self._sweep(last_visit, self.max_updates, _NEVER)

    def _sweep(self, *stop: int) -> bool:
        rule = self.schedule.eta, self.schedule.b_step, loops.ORDERS.index(self.schedule.order), self.dual
        tallies = self.counts, self.ages
        return loops.sweep(self.rows, self.y, self.state, tallies, self.sequence, self.clock, rule, stop)

    def _clear_of_rounding(self) -> bool:
        """A point on the plane is a mistake, even if rounding gives it a margin of 1e-17. Mark the first such point."""
        doubtful = np.flatnonzero(~self._clearly_right())
        if len(doubtful):
            self.clock[[TIED, STREAK]] = doubtful[0], 0
        return len(doubtful) == 0

    def _clearly_right(self) -> np.ndarray:
        return _clearly_right(self.X, self.y, self.state)

    def _answer(self, converged: bool) -> tuple[Floats, Floats]:
        """The state to return, and how many updates each point has contributed to it."""
        return self.state, self.counts


class BatchRule(Stochastic):
    """One update a pass, by the sum over all mistakes."""

    def _advance(self, last_visit: int) -> bool:
        rule = self.schedule.eta, self.schedule.b_step
        stop = last_visit, self.max_updates
        return loops.descend(self.rows, self.y, self.state, self.counts, self.clock, rule, stop)


class DualRule(Stochastic):
    """The same updates from the Gram matrix X alone. `start.w` holds each point's starting score, without b."""

    dual = True

    def _clearly_right(self) -> np.ndarray:
        alpha = self.schedule.eta * self.counts
        self.state[:-1] = self.start.w + self.X @ (alpha * self.y)  # the running scores have drifted
        sizes = np.maximum(self.X.max(axis=1), -self.X.min(axis=1)) * alpha.sum() + np.abs(self.start.w)
        error = (np.count_nonzero(alpha) + 2) * EPS * (sizes + abs(self.state[-1]))
        return self.y * (self.state[:-1] + self.state[-1]) > error


class Averaged(Stochastic):
    """Return the mean of the planes held after each visit."""

    def __init__(self, X: Matrix, y: Floats, start: Plane, schedule: Schedule) -> None:
        super().__init__(X, y, start, schedule)
        self.ages = np.zeros(len(y))  # for each point, the visits that went before its updates, summed

    def _answer(self, converged: bool) -> tuple[Floats, Floats]:
        """Passes after the last mistake only move the mean towards the last plane. Add them until it separates too."""
        signed_ages = self.y * self.ages
        lag = np.append((self.schedule.eta * signed_ages) @ self.X, self.schedule.b_step * signed_ages.sum())
        visits = int(self.clock[VISITS])
        while converged and visits < _NEVER and not _clearly_right(self.X, self.y, self.state - lag / visits).all():
            visits *= 2
        return self.state - lag / visits, self.counts - self.ages / visits


class Pocket(Stochastic):
    """Return the plane with the fewest training mistakes.

    Counting them costs a pass. So every plane is counted at first; later, as in Gallant's rule, only a plane with
    an unusually long streak of right answers.
    """

    def __init__(self, X: Matrix, y: Floats, start: Plane, schedule: Schedule) -> None:
        super().__init__(X, y, start, schedule)
        self.always_counted = min(_POCKET_WORK // self.pass_work, _POCKET_PLANES)
        self.fewest, self.notable_streak = len(y) + 1.0, 0.0
        self._consider()

    def _advance(self, last_visit: int) -> bool:
        updates = int(self.clock[UPDATES])
        if updates < self.always_counted:
            clean_pass = self._sweep(last_visit, updates + 1, _NEVER)
            self._consider()
            return clean_pass
        if self._sweep(last_visit, self.max_updates, int(self.notable_streak)):
            return True
        if self.clock[STREAK] >= int(self.notable_streak):
            self._consider()
            self.notable_streak = 1.02 * self.notable_streak + 0.25  # so a few hundred counts at most
            return self._sweep(last_visit, min(int(self.clock[UPDATES]) + 1, self.max_updates), _NEVER)
        return False

    def _consider(self) -> None:
        mistakes = loops.count_mistakes(self.rows, self.y, self.state, self.fewest)
        if mistakes < self.fewest:
            self.fewest, self.pocket = mistakes, (self.state.copy(), self.counts.copy())

    def _answer(self, converged: bool) -> tuple[Floats, Floats]:
        self._consider()
        return (self.state, self.counts) if converged else self.pocket


RULES = {"sgd": Stochastic, "batch": BatchRule, "dual": DualRule, "pocket": Pocket, "averaged": Averaged}


def _clearly_right(X: Matrix, y: Floats, state: Floats) -> np.ndarray:
    plane = Plane(state[:-1], state[-1])
    return margins(X, y, plane) > rounding(X, plane)
