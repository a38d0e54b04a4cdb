"""Stands between any method and any criterion. It scores each candidate once, keeps to the budget, and checkpoints."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from optml.core.arrays import Floats
from optml.core.errors import InputError, SolverError
from optml.core.validation import positive, whole
from optml.tuning.checkpoint import Checkpoint
from optml.tuning.criteria import Criterion, Evaluation
from optml.tuning.search_space import Key, SearchSpace
from optml.tuning.study import Params
from optml.tuning.trials import TriedCandidate

_BATCH = 48  # candidates between two checkpoints
_GROWTH = 1.02  # of the record between two checkpoints, since each writes all of it


class BudgetSpent(Exception):
    """Ends a method. The message names the budget."""


@dataclass
class Budget:
    max_evaluations: int | None = None
    max_seconds: float | None = None

    def __post_init__(self) -> None:
        if self.max_evaluations is not None:
            self.max_evaluations = whole(self.max_evaluations, "max_evaluations", 1)
        self.started = time.monotonic()
        if self.max_seconds is not None:
            self.max_seconds = positive(self.max_seconds, "max_seconds")

    def room(self, n_done: int) -> int:
        """How many candidates the next batch may hold. The first is always allowed."""
        if n_done and self.max_seconds and time.monotonic() - self.started >= self.max_seconds:
            raise BudgetSpent("max_seconds")
        if n_done == self.max_evaluations:
            raise BudgetSpent("max_evaluations")
        return (self.max_evaluations or n_done + _BATCH) - n_done


class Evaluator:
    """A method calls `scores` or `evaluate`; each call is one iteration.

    It may read `space`, `study`, `criterion`, `budget` and `trials`. Scores are higher for better, and NaN on failure.
    """

    def __init__(
        self,
        space: SearchSpace,
        criterion: Criterion,
        budget: Budget | None = None,
        checkpoint: Checkpoint | None = None,
        report: Callable[[int, str], None] | None = None,
    ) -> None:
        self.space, self.criterion, self.study = space, criterion, criterion.study
        self.budget, self.checkpoint, self.report = budget or Budget(), checkpoint, report
        self.trials: dict[Key, TriedCandidate] = {}
        self.path: list[list[Key]] = []  # what each iteration asked for
        self.recorded: dict[Key, Evaluation] = {} if checkpoint is None else checkpoint.resume(criterion)
        self._highest, self._n_saved = math.nan, len(self.recorded)

    def scores(self, positions: Floats) -> Floats:
        """The score at each position, one a row, in the box from `space.low` to `space.high`. Values are rounded."""
        return self.evaluate([self.space.params(position) for position in positions])

    def evaluate(self, candidates: list[Params]) -> Floats:
        """The score of each candidate, as it is given. A range's value may be an array, such as a gamma a feature."""
        keys = [self.space.key(params) for params in candidates]
        self.path.append(keys)
        new = list(
            {key: params for key, params in zip(keys, candidates, strict=True) if key not in self.trials}.items()
        )
        size = _BATCH if self.budget.max_seconds is None else max(self.study.workers.count, 1)
        for start in range(0, len(new), size):
            self._run(dict(new[start : start + size]))
        return np.array([self.trials[key].result.score for key in keys])

    def _run(self, batch: dict[Key, Params]) -> None:
        allowed = list(batch)[: self.budget.room(len(self.trials))]
        if missing := [key for key in allowed if key not in self.recorded]:
            self.recorded.update(zip(missing, self.criterion.evaluate([batch[key] for key in missing]), strict=True))
        self.trials |= {key: TriedCandidate(batch[key], len(self.path) - 1, self.recorded[key]) for key in allowed}
        if self.report:
            self._highest = np.fmax.reduce([self._highest, *(self.recorded[key].score for key in allowed)])
            self.report(len(self.trials), f"best {self._highest:.4f}")
        if len(allowed) < len(batch):  # not saved: a larger budget must meet this batch whole, as a fresh search would
            raise BudgetSpent("max_evaluations")
        if self.checkpoint and len(self.recorded) > _GROWTH * self._n_saved:
            self.checkpoint.save(self.recorded, self.criterion)
            self._n_saved = len(self.recorded)

    def _best(self) -> tuple[Key, TriedCandidate]:
        return min(self.trials.items(), key=lambda item: item[1].preference())

    def settle(self) -> None:
        """Repeat the leader's score at full accuracy, until the leader is one whose score is final."""
        key, best = self._best()
        while (best.result.rough or best.result.dropped) and not best.result.error:
            self.trials[key] = replace(best, result=self.criterion.confirm(best.params))
            key, best = self._best()
        if cause := best.result.error:
            kind = InputError if isinstance(cause, ValueError) else SolverError
            raise kind(f"No candidate could be evaluated. {self.failure_summary()}") from cause

    def failures(self) -> list[TriedCandidate]:
        return [trial for trial in self.trials.values() if trial.result.error]

    def failure_summary(self) -> str:
        first, *others = self.failures()
        return f"{1 + len(others)} of {len(self.trials)} failed; the first, {first.params}: {first.result.error}"

    def visits(self) -> list[list[int]]:
        """For each iteration, the numbers of the trials that it asked for."""
        number = {key: index for index, key in enumerate(self.trials)}
        return [visit for keys in self.path if (visit := [number[key] for key in keys if key in number])]

    def history(self) -> Floats:
        """The best score after each iteration."""
        scores = np.array([math.nan if t.result.dropped else t.result.score for t in self.trials.values()])
        return np.fmax.accumulate([np.fmax.reduce(scores[visit]) for visit in self.visits()])
