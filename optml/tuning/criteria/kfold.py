"""The mean score over the folds of any splitter."""

import math
from collections.abc import Sequence

import numpy as np

from optml.tuning.criteria import Criterion, Evaluation
from optml.tuning.cross_validation import CrossValidation, FoldScore, make_splits, score_on_fold
from optml.tuning.rapid.folds import RapidFolds, can_be_rapid
from optml.tuning.rapid.race import Race
from optml.tuning.study import Params, Study

FEWEST_ROWS_TO_PRUNE = 500  # below it, every fold is scored in a moment


class KFold(Criterion):
    """optml's own estimators take the rapid path. Any other is fitted in full, on every fold."""

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self.splits = splits = make_splits(study.cv, study.estimator, study.data, study.groups)
        self.folds = CrossValidation(study.estimator, study.full_names.values(), study.data, splits, study.scoring)
        self.label, self.n_splits = f"cross-validated {self.folds.score_name}", len(splits)
        self.rapid = RapidFolds(self.folds, study) if can_be_rapid(self.folds, study) else None
        self.race = Race(self.n_splits)
        self.prunes = study.prune and self.n_splits > 1 and len(study.data.y) >= FEWEST_ROWS_TO_PRUNE

    def evaluate(self, candidates: list[Params]) -> list[Evaluation]:
        if (rapid := self.rapid) is None:
            return self._in_full(candidates)

        def score(chosen: list[int], folds: Sequence[int]) -> list[list[FoldScore]]:
            return rapid.outcomes([candidates[at] for at in chosen], folds)

        if self.prunes and rapid.has_shares:
            outcomes, estimates = self.race.run(len(candidates), score)
        else:
            outcomes, estimates = score(list(range(len(candidates))), range(self.n_splits)), {}
        return [_result(own, True, estimates.get(at)) for at, own in enumerate(outcomes)]

    def confirm(self, params: Params) -> Evaluation:
        return self._in_full([params])[0]

    def _in_full(self, candidates: list[Params]) -> list[Evaluation]:
        tasks = [(fold, self.study.in_full(params)) for fold in range(self.n_splits) for params in candidates]
        outcomes = self.study.workers.map(_fit_and_score, self.folds, tasks)
        return [_result(outcomes[at :: len(candidates)], False) for at in range(len(candidates))]

    def state(self) -> dict[str, np.ndarray]:
        return {} if self.rapid is None else self.rapid.starts.state() | self.race.state()

    def restore(self, state: dict[str, np.ndarray]) -> None:
        if self.rapid is not None:
            self.rapid.starts.restore(state)
            self.race.restore(state)


def _fit_and_score(folds: CrossValidation, task: tuple[int, Params]) -> FoldScore:
    return score_on_fold(folds.candidate(task[1]), folds.prefix.removesuffix("__"), folds.fold(task[0]), folds.scorer)


def _result(outcomes: list[FoldScore], rough: bool, estimate: float | None = None) -> Evaluation:
    scores = tuple(outcome.score for outcome in outcomes)
    error = next((outcome.error for outcome in outcomes if outcome.error), None)
    score, dropped = math.fsum(scores) / len(scores) if estimate is None else estimate, estimate is not None
    return Evaluation(
        score, scores, all(outcome.certified for outcome in outcomes) and not dropped, error, rough, dropped
    )
