"""Criteria that judge a candidate by one fit on all the rows, through a bound on leave-one-out or an estimate of it."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from sklearn.base import is_classifier

from optml.core.errors import InputError
from optml.core.validation import require_gram_fits
from optml.estimators.svc import SVC
from optml.tuning.criteria import Criterion, Evaluation
from optml.tuning.criteria.leave_one_out import refuse_groups
from optml.tuning.criteria.pooled_score import PooledScore
from optml.tuning.criteria.radius_margin import RadiusAndMargin
from optml.tuning.criteria.solved_pairs import SolvedSVM, responses_of
from optml.tuning.criteria.span import SPAN_LIMIT, largest_pair, span_values
from optml.tuning.cross_validation import FIT_FAILURES
from optml.tuning.pipelines import Estimator, is_certified, last_step, on_one_thread
from optml.tuning.sample import Sample, behind_front
from optml.tuning.study import Params, Study

Judge = Callable[[Estimator, Sample], float]  # fits the last step to the data that reach it, and scores it


class _FromOneFit(Criterion):
    name: str

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        refuse_groups(study, self.name)
        if not study.routes.only_weights:
            raise InputError(
                f'criterion="{self.name}" can give a fit nothing but the last step\'s sample_weight. '
                'Use criterion="kfold" or "loo".'
            )
        self.shared = self.judge(last_step(study.estimator)[1]), study.data

    @abstractmethod
    def judge(self, model: Estimator) -> Judge:
        """Refuses a model or a scoring that the criterion does not suit."""

    def evaluate(self, candidates: list[Params]) -> list[Evaluation]:
        return self.study.workers.map(_result, self.shared, [self.study.candidate(params) for params in candidates])

    def refuse_scoring(self) -> None:
        if self.study.scoring not in (None, "accuracy"):
            raise InputError(
                f'criterion="{self.name}" bounds the number of errors, and cannot use scoring={self.study.scoring!r}. '
                'Leave scoring out, or use criterion="kfold", "loo" or "span".'
            )


class SupportVectorRate(_FromOneFit):
    name, label = "sv_rate", "share of rows that are no support vector"

    def judge(self, model: Estimator) -> Judge:
        self.refuse_scoring()
        if not (is_classifier(model) and hasattr(model, "kernel") and hasattr(model, "decision_function_shape")):
            raise InputError(
                f'criterion="sv_rate" bounds the errors of SVC and NuSVC, and says nothing of {type(model).__name__}. '
                'Use criterion="kfold".'
            )
        return _idle_share


class RadiusMargin(_FromOneFit):
    name, label = "radius_margin", "negated radius-margin bound"

    def judge(self, model: Estimator) -> Judge:
        self.refuse_scoring()
        require_svc(model, 'criterion="radius_margin"', 'criterion="kfold"')
        return _radius_margin


class Span(_FromOneFit):
    name = "span"

    def judge(self, model: Estimator) -> Judge:
        study = self.study
        require_svc(model, 'criterion="span"', 'criterion="kfold"')
        way_on = 'Use criterion="radius_margin" or "kfold", which need no matrix.'
        require_gram_fits(largest_pair(study.data.y), SPAN_LIMIT, "the span of a pair of classes", way_on)
        score = PooledScore(study)
        self.label = f"span estimate of {score.name}"
        return _SpanScore(score)


def require_svc(model: Estimator, choice: str, other_choice: str) -> None:
    if not isinstance(model, SVC):
        raise InputError(
            f"{choice} rests on a bound for the C-SVM classifier, optml.SVC, but the model is "
            f"{type(model).__module__.partition('.')[0]}'s {type(model).__name__}. Use {other_choice}."
        )
    if not model.intercept:
        raise InputError(f"{choice} rests on a bound for the SVM with an intercept. Use {other_choice}.")


def _without_labels(estimator: Estimator, data: Sample) -> tuple[Estimator, Sample]:
    """No row is really left out, so a step that learnt from the labels would flatter the score."""
    try:
        model, seen = behind_front(estimator, replace(data, y=None))
    except (*FIT_FAILURES, TypeError, AttributeError, IndexError) as error:
        raise InputError(
            "A bound is taken on all the rows, so the steps in front of the model are fitted without labels, and that "
            f'failed: {str(error).rstrip(".")}. If a step needs labels, use criterion="kfold" or "loo".'
        ) from None
    return model, data.for_last_step(seen.X)


def _result(shared: tuple[Judge, Sample], estimator: Estimator) -> Evaluation:
    judge, data = shared
    try:
        model, data = _without_labels(estimator, data)
        score = judge(on_one_thread(model), data)
    except FIT_FAILURES as error:
        return Evaluation.failure(error)
    return Evaluation(score, certified=is_certified(model))


def _idle_share(model: Estimator, data: Sample) -> float:
    idle = np.ones(len(data.y))
    idle[data.fit(model).support_] = 0.0
    return float(np.average(idle, weights=data.score_weights))


def _radius_margin(model: SVC, data: Sample) -> float:
    solved = SolvedSVM(model, data)
    return -sum(RadiusAndMargin(pair).value for pair in solved.pairs()) / len(solved.data.kept)


class _SpanScore:
    def __init__(self, score: PooledScore) -> None:
        self.score = score

    def __call__(self, model: SVC, data: Sample) -> float:
        solved = SolvedSVM(model, data)
        return self.score(responses_of(model, solved.replaced(span_values)))
