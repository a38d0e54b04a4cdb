"""Stands between any method and any criterion. It scores each candidate once, keeps to the budget, and checkpoints."""

import math
import time

import numpy as np

from optml.core.arrays import Floats
from optml.core.errors import InputError, SolverError
from optml.core.progress import Display
from optml.core.validation import positive, whole
from optml.tuning.checkpoint import Checkpoint
from optml.tuning.criteria import Criterion, Evaluation
from optml.tuning.search_space import Key, SearchSpace
from optml.tuning.study import Params
from optml.tuning.trials import TriedCandidate
from optml.tuning.workers import BudgetSpent

_BATCH = 48  # candidates between two checkpoints
_GROWTH = 1.02  # of the record between two checkpoints, since each writes all of it


class Budget:
    """The limits of one search. Its time runs from when it is made, and `deadline` is on `time.monotonic`'s clock."""

    def __init__(self, max_evaluations: int | None = None, max_seconds: float | None = None) -> None:
        self.max_evaluations = None if max_evaluations is None else whole(max_evaluations, "max_evaluations", 1)
        self.max_seconds = None if max_seconds is None else positive(max_seconds, "max_seconds")
        self.deadline = time.monotonic() + (self.max_seconds or math.inf)

    def room(self, n_done: int) -> int:
        """How many candidates the next batch may hold. The first is always allowed."""
        if n_done and time.monotonic() >= self.deadline:
            raise BudgetSpent("max_seconds")
        if n_done == self.max_evaluations:
            raise BudgetSpent("max_evaluations")
        return _BATCH if self.max_evaluations is None else self.max_evaluations - n_done


class Evaluator:
    """A method calls `scores` or `evaluate`; each call is one iteration.

    It may read `space`, `study`, `criterion`, `budget` and `trials`. Scores are higher for better, and NaN on failure.
    For a dropped candidate the method gets an estimate to steer by, which no result shows.
    """

    def __init__(
        self, space: SearchSpace, criterion: Criterion, budget: Budget, checkpoint: Checkpoint | None, bar: Display
    ) -> None:
        self.space, self.criterion, self.study = space, criterion, criterion.study
        self.budget, self.checkpoint, self.bar = budget, checkpoint, bar
        self.trials: dict[Key, TriedCandidate] = {}
        self.path: list[list[Key]] = []  # what each iteration asked for
        self.recorded: dict[Key, Evaluation] = {} if checkpoint is None else checkpoint.resume()
        self._highest, self._n_saved = math.nan, len(self.recorded)

    def scores(self, positions: Floats) -> Floats:
        """The score at each position, one a row, in the box from `space.low` to `space.high`. Values are rounded."""
        return self.evaluate([self.space.params(position) for position in positions])

    def evaluate(self, candidates: list[Params]) -> Floats:
        """The score of each candidate, as it is given. A range's value may be an array, such as a gamma a feature."""
        keys = [self.space.key(params) for params in candidates]
        self.path.append(keys)
        unseen = {key: params for key, params in zip(keys, candidates, strict=True) if key not in self.trials}
        queue, start = list(unseen.items()), 0
        while start < len(queue):
            stop = start + self._batch_size()
            self._run(dict(queue[start:stop]))
            start = stop
        return np.array([self.trials[key].result.score for key in keys])

    def _batch_size(self) -> int:
        """Under a time budget little is begun at once, since what the deadline cuts short is lost."""
        if self.budget.max_seconds is None:
            return _BATCH
        return max(self.study.workers.count, 1) if self.trials else 1

    def _run(self, batch: dict[Key, Params]) -> None:
        allowed = list(batch)[: self.budget.room(len(self.trials))]
        if missing := [key for key in allowed if key not in self.recorded]:
            deadline = self.budget.deadline if self.trials else math.inf  # a search needs one score to have a winner
            with self.study.workers.until(deadline):
                results = self.criterion.evaluate([batch[key] for key in missing])
            self.recorded.update(zip(missing, results, strict=True))
        for key in allowed:
            self.trials[key] = TriedCandidate(batch[key], len(self.path) - 1, self.recorded[key])
            self._highest = np.fmax(self._highest, self.recorded[key].measured_score)
        self.bar.update(f"best {self._highest:.4f}", done=len(self.trials))
        if len(allowed) < len(batch):  # not saved: a larger budget must meet this batch whole, as a fresh search would
            raise BudgetSpent("max_evaluations")
        if self.checkpoint and len(self.recorded) > _GROWTH * self._n_saved:
            self.checkpoint.save(self.recorded)
            self._n_saved = len(self.recorded)

    def settle(self) -> None:
        """Repeat the leader's score at full accuracy, until the leader is one whose score is final."""
        while True:
            key = min(self.trials, key=lambda key: self.trials[key].preference)
            best = self.trials[key]
            if cause := best.result.error:
                kind = InputError if isinstance(cause, ValueError) else SolverError
                raise kind(f"No candidate could be evaluated. {self.failure_summary()}") from cause
            if not (best.result.rough or best.result.dropped):
                return
            self.trials[key] = TriedCandidate(best.params, best.iteration, self.criterion.confirm(best.params))

    def failures(self) -> list[TriedCandidate]:
        return [trial for trial in self.trials.values() if trial.result.error]

    def failure_summary(self) -> str:
        first, *others = self.failures()
        return f"{1 + len(others)} of {len(self.trials)} failed; the first, {first.params}: {first.result.error}"

    def visits(self) -> list[list[int]]:
        """For each iteration, the numbers of the trials that it asked for."""
        number = {key: index for index, key in enumerate(self.trials)}
        visits = ([number[key] for key in keys if key in number] for keys in self.path)
        return [visit for visit in visits if visit]

    def history(self) -> Floats:
        """The best score after each iteration."""
        scores = np.array([trial.result.measured_score for trial in self.trials.values()])
        return np.fmax.accumulate([np.fmax.reduce(scores[visit]) for visit in self.visits()])
