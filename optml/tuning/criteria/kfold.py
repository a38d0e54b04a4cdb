"""The mean score over the folds of any splitter."""

import math
from dataclasses import replace

import numpy as np

from optml.tuning.criteria import Criterion, Evaluation
from optml.tuning.cross_validation import CrossValidation, FoldScore, fit_and_score
from optml.tuning.splits import deals_rows, make_splits
from optml.tuning.study import Params, Study
from optml.tuning.warm.scheduling import WarmFolds, can_be_warm
from optml.tuning.warm.workbench import Workbench


class KFoldScore(Criterion):
    """optml's own estimators are solved from warm starts. Any other is fitted in full, on every fold."""

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        folding = study.cv, study.estimator, study.data, study.routes.splits["cv"]
        self.splits = splits = make_splits(*folding)
        self.label, self.n_splits = f"cross-validated {study.scorer.name}", len(splits)
        self.rows_dealt = deals_rows(*folding)
        self.bench = Workbench(CrossValidation(study, splits))  # all tasks share it, so a cluster gets the data once
        self.warm = WarmFolds(self.bench, study) if can_be_warm(self.bench.folds, study) else None

    def evaluate(self, candidates: list[Params]) -> list[Evaluation]:
        if self.warm is None:
            return self._in_full(candidates)
        results = []
        for scores in self.warm.scores(candidates):
            result = _evaluation(scores)
            if len(scores) < self.n_splits and not result.error:
                result = replace(result, score=self.warm.race.estimate(scores), certified=False, dropped=True)
            results.append(replace(result, rough=True))
        return results

    def confirm(self, params: Params) -> Evaluation:
        return self._in_full([params])[0]

    def _in_full(self, candidates: list[Params]) -> list[Evaluation]:
        tasks = [(fold, params) for fold in range(self.n_splits) for params in candidates]
        scores = self.study.workers.map(_whole_fit, self.bench, tasks)
        return [_evaluation(scores[at :: len(candidates)]) for at in range(len(candidates))]

    def state(self) -> dict[str, np.ndarray]:
        return {} if self.warm is None else self.warm.state()

    def restore(self, state: dict[str, np.ndarray]) -> None:
        if self.warm is not None:
            self.warm.restore(state)


def _whole_fit(bench: Workbench, task: tuple[int, Params]) -> FoldScore:
    return fit_and_score(bench.folds, *task)


def _evaluation(folds: list[FoldScore]) -> Evaluation:
    scores = tuple(fold.score for fold in folds)
    return Evaluation(
        math.fsum(scores) / len(scores),
        scores,
        certified=all(fold.certified for fold in folds),
        error=next((fold.error for fold in folds if fold.error), None),
        fit_times=tuple(fold.fit_time for fold in folds),
        score_times=tuple(fold.score_time for fold in folds),
        train_scores=tuple(fold.train_score for fold in folds if not math.isnan(fold.train_score)),
    )
