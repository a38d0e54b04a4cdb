"""Exact leave-one-out: the answers of n models, each trained without the row that it is asked about."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline

from optml.core.errors import InputError
from optml.core.validation import as_weights
from optml.estimators.svc import SVC
from optml.estimators.svr import SVR
from optml.kernels.indefinite import clips
from optml.tuning.criteria import Criterion, Evaluation, refits
from optml.tuning.criteria.held_out import TIE, held_out_values
from optml.tuning.criteria.pooled_score import PooledScore
from optml.tuning.criteria.refits import Answers
from optml.tuning.criteria.solved_pairs import SolvedSVM
from optml.tuning.cross_validation import FIT_FAILURES, Sample
from optml.tuning.pipelines import last_step
from optml.tuning.study import Params, Study

_ROWS = 64  # rows in one task


class LeaveOneOut(Criterion):
    def __init__(self, study: Study) -> None:
        super().__init__(study)
        refuse_groups(study, "loo")
        if is_classifier(study.estimator):
            _require_two_classes_left(study.data)
        elif not is_regressor(study.estimator):
            raise InputError('criterion="loo" needs a classifier or a regressor. Use criterion="kfold".')
        self.score = PooledScore(study.estimator, study.scoring, study.data)
        self.label, self.n_splits = f"leave-one-out {self.score.name}", len(study.data.y)
        self.shared = study.data, self.score.methods
        prefix = last_step(study.estimator)[0]
        self.same_front = all(name.startswith(prefix) for name in study.full_names.values())

    def evaluate(self, candidates: list[Params]) -> list[Evaluation]:
        estimators, workers = [self.study.candidate(params) for params in candidates], self.study.workers
        fixed = [at for at, estimator in enumerate(estimators) if self._needs_one_fit(estimator)]
        models = [last_step(estimators[at])[1] for at in fixed]
        answers = dict(zip(fixed, workers.map(_from_one_fit, self.shared, models), strict=True))
        others = [at for at in range(len(estimators)) if at not in answers]
        runs = np.array_split(np.arange(self.n_splits), -(-self.n_splits // _ROWS))
        for group in [others] if others and self.same_front else [[at] for at in others]:
            tasks = [([estimators[at] for at in group], rows) for rows in runs]
            parts = workers.map(refits.answers, self.shared, tasks)
            answers |= {at: refits.joined([part[k] for part in parts]) for k, at in enumerate(group)}
        return [self._result(answers[at]) for at in range(len(estimators))]

    def _needs_one_fit(self, estimator: Any) -> bool:
        return _has_fixed_problem(estimator, self.study.data.X) and "predict_proba" not in self.score.methods

    def _result(self, answers: Answers) -> Evaluation:
        if isinstance(answers, Exception):
            return Evaluation.failure(answers)
        try:
            return Evaluation(self.score(answers[0]), certified=answers[1])
        except FIT_FAILURES as error:
            return Evaluation.failure(error)


def refuse_groups(study: Study, criterion: str) -> None:
    if study.groups is not None:
        raise InputError(
            f'criterion="{criterion}" is about leaving out single rows, so it would train on the rest of their group. '
            'Use criterion="kfold" with cv=LeaveOneGroupOut() or GroupKFold().'
        )


def _require_two_classes_left(data: Sample) -> None:
    classes, counts = np.unique(data.y[as_weights(data.weights, len(data.y)) > 0], return_counts=True)
    if len(classes) == 2 and counts.min() == 1:
        lone = classes.tolist()[counts.argmin()]
        raise InputError(
            f"The class {lone!r} has one row, and leaving it out leaves one class. Add rows of that class."
        )


def _does_nothing(step: Any, X: Any) -> bool:
    """The command line's own step stays in the Pipeline even with nothing to scale, fill in or encode."""
    if type(step).__module__ != "optml.io.tables.preprocessing":
        return step in (None, "passthrough")
    is_complete = sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind == "f" and not np.isnan(X).any())
    return step.scale == "none" and not step.categorical and is_complete


def _has_fixed_problem(estimator: Any, X: Any) -> bool:
    """Whether leaving a row out leaves the kernel and the other rows' costs as they are."""
    while type(estimator) is Pipeline and all(_does_nothing(step, X) for _, step in estimator.steps[:-1]):
        estimator = estimator[-1]
    if type(estimator) not in (SVC, SVR) or not estimator.intercept:
        return False
    scales = isinstance(estimator.gamma, str) and estimator.gamma == "scale"
    scales &= estimator.kernel in ("rbf", "poly", "sigmoid")
    balances = type(estimator) is SVC and isinstance(estimator.class_weight, str)
    return not (scales or balances or clips(estimator.kernel, estimator.indefinite))


def _from_one_fit(shared: tuple[Sample, list[str]], model: Any) -> Answers:
    """Rows whose answer is a tie, or was not proved, are refitted from scratch as brute force would do."""
    data, methods = shared
    try:
        solved = SolvedSVM(refits.on_one_thread(clone(model)), data)
        votes = is_classifier(model) and not (model.break_ties and len(solved.classes) > 1)
        signs_only = votes and methods == ["predict"]
        decisions = solved.replaced(lambda pair: held_out_values(pair, signs_only))
    except FIT_FAILURES as error:
        return error.with_traceback(None)
    unsettled = (np.isnan(decisions) | is_classifier(model) & (np.abs(decisions) <= TIE)).any(axis=1).nonzero()[0]
    responses = {method: answers for method, answers in solved.responses(decisions).items() if method in methods}
    if not len(unsettled):
        return responses, solved.model.certificate_.ok
    answers = refits.joined([(responses, solved.model.certificate_.ok), *refits.answers(shared, ([model], unsettled))])
    if isinstance(answers, Exception):
        return answers
    order = np.arange(len(decisions))
    order[unsettled] = len(decisions) + np.arange(len(unsettled))
    return {method: values[order] for method, values in answers[0].items()}, answers[1]
