"""Leave-one-out: the answers of n models, each trained without the row that it is asked about.

For SVC and SVR, one fit on all the rows gives every held-out value of a *fixed* problem: see `held_out`. A scaler in
front makes the problem drift a little with each row that leaves. Where the score needs only classes, rows are then
refitted in the order of their doubt, until all the rest lie much further from the boundary than a drift has moved any.
"""

from numbers import Real
from typing import NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from optml.core.arrays import Bools, Floats, Ints
from optml.core.errors import InputError
from optml.core.validation import as_weights
from optml.estimators.regressors import SVR
from optml.estimators.svc import SVC
from optml.kernels.indefinite import clips
from optml.tuning.criteria import Criterion, Evaluation, drift
from optml.tuning.criteria.held_out import TIE, held_out_values
from optml.tuning.criteria.pooled_score import PooledScore, Responses
from optml.tuning.criteria.refits import PAIR_VALUES, Refits, Refitted, refit
from optml.tuning.criteria.solved_pairs import SolvedSVM, responses_of
from optml.tuning.cross_validation import FIT_FAILURES
from optml.tuning.pipelines import Estimator, front_of, is_certified, last_step, on_one_thread
from optml.tuning.sample import Sample, behind_front
from optml.tuning.study import Params, Study
from optml.tuning.warm.warm_scores import deciding_margins

_ROWS_A_TASK = 16  # few enough for a deadline to be met
_FITS_A_TASK = 64  # the same, over all of a task's candidates

# A row's safety is its margin over its drift, and a refit's sway is the change in f over the drift.
_FIRST_REFITS = 6  # the least safe rows, which show what sways to expect
_LEAST_SAFETY = 2.0  # below it, a row is refitted whatever the sways have been
_SAFETY_FACTOR = 3.0  # times the largest sway so far


class LeaveOneOutScore(Criterion):
    def __init__(self, study: Study) -> None:
        super().__init__(study)
        refuse_groups(study, "loo")
        if is_classifier(study.estimator):
            _require_two_classes_left(study.data)
        elif not is_regressor(study.estimator):
            raise InputError('criterion="loo" needs a classifier or a regressor. Use criterion="kfold".')
        self.score = PooledScore(study)
        self.label, self.n_splits = f"leave-one-out {self.score.name}", len(study.data.y)
        self.shared = study.data, self.score.methods
        self._last_front: _Front | None = None

    def evaluate(self, candidates: list[Params]) -> list[Evaluation]:
        study = self.study
        total_weight = study.data.total_weight * (1 - 1 / self.n_splits)
        records = [_Record(study.candidate(params, total_weight), self.n_splits) for params in candidates]
        self._start_from_one_fit(records)
        while pending := [(record, rows) for record in records if (rows := record.rows_to_refit()).any()]:
            for group in [pending] if study.shares_front else [[own] for own in pending]:
                self._refit([record for record, _ in group], np.array([rows for _, rows in group]))
        return [self._evaluation(record) for record in records]

    def _start_from_one_fit(self, records: list["_Record"]) -> None:
        tasks = [(record, task) for record in records if (task := self._one_fit(record.estimator))]
        results = self.study.workers.map(_fit_once, self.shared, [task for _, task in tasks])
        for (record, _), result in zip(tasks, results, strict=True):
            record.start_from(result)

    def _one_fit(self, estimator: Estimator) -> "_OneFit | None":
        """None if every row must be refitted."""
        data, model, methods = self.study.data, last_step(estimator)[1], self.score.methods
        if not self.study.fits_step_by_step or type(model) not in (SVC, SVR) or "predict_proba" in methods:
            return None
        is_mercer = model.kernel == "poly" and isinstance(model.coef0, Real) and float(model.coef0) >= 0
        if (clips(model.kernel, model.indefinite) and not is_mercer) or not model.intercept:
            return None
        scales_gamma = isinstance(model.gamma, str) and model.gamma == "scale"
        scales_gamma &= model.kernel in ("rbf", "poly", "sigmoid")
        balances = type(model) is SVC and isinstance(model.class_weight, str)
        if not (scales_gamma or balances or drift.scalings(front_of(estimator), data.X) != []):
            return _OneFit(model, None, None)
        if not (_needs_only_signs(model, methods, data) and _class_counts(data)[1].min() > 1):
            return None
        if self._last_front is None or not self.study.shares_front:
            self._last_front = _fit_front(estimator, self.study)
        front = self._last_front
        if front.Z is None:
            return None
        drifts = front.drifts
        drifts = drifts + drift.of_scaled_gamma(front.Z, data) if scales_gamma else drifts
        drifts = drifts + drift.of_balanced_classes(data) if balances else drifts
        return _OneFit(model, front.seen, drifts)

    def _refit(self, records: list["_Record"], wanted: Bools) -> None:
        rows = np.flatnonzero(wanted.any(axis=0))
        n_tasks = max(len(rows) / _ROWS_A_TASK, np.count_nonzero(wanted) / _FITS_A_TASK, 2)
        estimators, shares_front = [record.estimator for record in records], self.study.shares_front
        parts = np.array_split(rows, min(int(np.ceil(n_tasks)), len(rows)))
        tasks = [Refits(estimators, part, wanted[:, part], shares_front) for part in parts]
        for results in self.study.workers.map(refit, self.shared, tasks):
            for record, result in zip(records, results, strict=True):
                record.add(result)

    def _evaluation(self, record: "_Record") -> Evaluation:
        if record.error:
            return Evaluation.failure(record.error)
        try:
            return Evaluation(self.score(record.responses(self.score.methods)), certified=record.is_certified)
        except FIT_FAILURES as error:
            return Evaluation.failure(error)


def refuse_groups(study: Study, criterion: str) -> None:
    if "groups" in study.routes.splits["cv"]:
        raise InputError(
            f'criterion="{criterion}" is about leaving out single rows, so it would train on the rest of their group. '
            'Use criterion="kfold" with cv=LeaveOneGroupOut() or GroupKFold().'
        )


def _class_counts(data: Sample) -> tuple[np.ndarray, Ints]:
    return np.unique(data.y[as_weights(data.weights, len(data.y)) > 0], return_counts=True)


def _require_two_classes_left(data: Sample) -> None:
    classes, counts = _class_counts(data)
    if len(classes) == 2 and counts.min() == 1:
        lone = classes.tolist()[counts.argmin()]
        raise InputError(
            f"The class {lone!r} has one row, and leaving it out leaves one class. Add rows of that class."
        )


def _needs_only_signs(model: Estimator, methods: list[str], data: Sample) -> bool:
    if not is_classifier(model) or methods != ["predict"]:
        return False
    return not model.break_ties or len(_class_counts(data)[0]) == 2


class _Front(NamedTuple):
    """All the rows behind the steps in front: as they come out, and dense. Z is None if drifts cannot be had."""

    seen: Sample
    Z: Floats | None
    drifts: Floats


def _fit_front(estimator: Estimator, study: Study) -> _Front:
    data, front = study.data, front_of(estimator)
    drifts = np.zeros(len(data.y))
    try:
        seen = behind_front(clone(estimator), data)[1]
        if np.prod(np.shape(seen.X)) > drift.MOST_ENTRIES:
            return _Front(data, None, drifts)
        Z = drift.dense(seen.X)
    except (*FIT_FAILURES, TypeError):  # the refits will say why, unless a kernel function takes such rows
        return _Front(data, None, drifts)
    scalings = drift.scalings(front, data.X)
    if scalings is not None:
        return _Front(seen, Z, sum((drift.of_scaling(scaling, Z) for scaling in set(scalings)), drifts))
    parts = np.array_split(np.arange(len(Z)), 1 + len(Z) // _ROWS_A_TASK)
    return _Front(seen, Z, np.concatenate(study.workers.map(drift.by_refitting, (front, data, Z), parts)))


class _OneFit(NamedTuple):
    """A task. For a fixed problem, the rows are the study's own and there are no drifts."""

    model: Estimator
    seen: Sample | None
    drifts: Floats | None


class _HeldOut(NamedTuple):
    """Every row's held-out values if the problem were fixed, with NaN where none was proved, and what follows."""

    values: Floats
    responses: Responses
    unsettled: Bools
    safety: Floats
    drifts: Floats | None
    certified: bool


def _fit_once(shared: tuple[Sample, list[str]], task: _OneFit) -> _HeldOut | Exception:
    data, methods = task.seen or shared[0], shared[1]
    model = on_one_thread(clone(task.model))
    signs_only = task.drifts is None and _needs_only_signs(model, methods, data)
    try:
        values = SolvedSVM(model, data).replaced(lambda pair: held_out_values(pair, signs_only))
        responses = responses_of(model, values)
    except FIT_FAILURES as error:
        return error.with_traceback(None)
    unsettled = np.isnan(values.sum(axis=1))
    if is_classifier(model):  # the sign of a tie can depend on where a solver stops, so brute force decides it
        unsettled |= (np.abs(values) <= TIE).any(axis=1)
    safety = np.full(len(values), np.inf)
    if task.drifts is not None:
        margins = deciding_margins(model, values)
        np.divide(margins / (1 + margins), task.drifts, out=safety, where=task.drifts > 0)
    return _HeldOut(values, responses, unsettled, safety, task.drifts, is_certified(model))


class _Record:
    """What is known so far of one candidate's n answers."""

    def __init__(self, estimator: Estimator, n_rows: int) -> None:
        self.estimator, self.is_refitted = estimator, np.zeros(n_rows, dtype=bool)
        self.held_out: _HeldOut | None = None
        self.refits: list[Refitted] = []
        self.error: Exception | None = None

    def start_from(self, result: _HeldOut | Exception) -> None:
        if isinstance(result, Exception):
            self.error = result
        else:
            self.held_out = result

    def add(self, result: list[Refitted] | Exception) -> None:
        if isinstance(result, Exception):
            self.error = self.error or result
        else:
            self.refits += result
            self.is_refitted[[own.row for own in result]] = True

    def rows_to_refit(self) -> Bools:
        if self.error:
            return np.zeros_like(self.is_refitted)
        held_out = self.held_out
        if held_out is None:
            return ~self.is_refitted
        doubtful = held_out.unsettled.copy()
        if held_out.drifts is not None:
            doubtful |= ~(held_out.safety > max(_LEAST_SAFETY, _SAFETY_FACTOR * self._largest_sway(held_out)))
            doubtful[np.argsort(held_out.safety)[:_FIRST_REFITS]] = True
        return doubtful & ~self.is_refitted

    def _largest_sway(self, held_out: _HeldOut) -> float:
        """Like a margin, a change in f counts for less where f is large."""
        assert held_out.drifts is not None
        largest = 0.0
        for row, responses, _ in self.refits:
            if PAIR_VALUES not in responses:
                return np.inf
            if held_out.drifts[row] > 0 and not held_out.unsettled[row]:
                change = np.abs(responses[PAIR_VALUES][0] - held_out.values[row]) / (1 + np.abs(held_out.values[row]))
                largest = max(largest, change.max() / held_out.drifts[row])
        return largest

    @property
    def is_certified(self) -> bool:
        """An answer that was kept in spite of a drift is not proved."""
        if not all(own.certified for own in self.refits):
            return False
        if self.held_out is None or self.is_refitted.all():
            return True
        return self.held_out.certified and self.held_out.drifts is None

    def responses(self, methods: list[str]) -> Responses:
        """Each method's answers at all rows. Scores for each class are left out if a fit lost a class with its row."""
        found = {}
        for method in methods:
            answers = [own.responses[method] for own in self.refits]
            known = [] if self.held_out is None else [self.held_out.responses[method]]
            if len({part.shape[1:] for part in known + answers}) == 1:
                n_known = sum(map(len, known))
                order = np.arange(len(self.is_refitted))
                order[[own.row for own in self.refits]] = n_known + np.arange(len(answers))
                found[method] = np.concatenate(known + answers)[order]
        return found
