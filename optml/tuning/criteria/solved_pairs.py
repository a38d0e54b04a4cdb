"""A fitted SVM as its solved problems, in which equal rows stay apart, so that any one can be taken out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import Floats, Ints
from optml.core.errors import SizeLimitError
from optml.core.validation import as_weights
from optml.estimators import one_vs_one
from optml.kernels.grams import FeatureGram
from optml.svm.training import Task
from optml.tuning.pipelines import Estimator
from optml.tuning.sample import Sample
from optml.tuning.warm.warm_scores import answering_with

MAX_DECISIONS = 10**8  # rows × pairs of classes
_ROUNDING = 1e-10  # of a multiplier's scale: far above float64's error, and far below the certificate's tolerance


@dataclass(frozen=True)
class SolvedPair:
    """The optimum `beta` for one pair of classes, or for a regression. `values` is f − task.shift at each variable."""

    task: Task
    beta: Floats
    values: Floats

    @property
    def form(self) -> StandardForm:
        return self.task.form

    @property
    def rows(self) -> Ints:
        """As the caller numbers them."""
        return self.task.data.kept[self.task.rows]

    @cached_property
    def gradient(self) -> Floats:
        """Less b, so that it is 0 at a free variable."""
        return self.form.p - self.values - self.form.ridge * self.beta

    @cached_property
    def answer(self) -> Answer:
        gram, rows = self.form.gram, self.form.rows
        w = gram.points.combine(rows, self.beta) if isinstance(gram, FeatureGram) else None
        return Answer(self.beta, self.values[:1] - gram.product(rows[:1], rows, self.beta), w)

    @cached_property
    def diagonal(self) -> Floats:
        parts = np.array_split(self.form.rows, len(self.rows) // 64 + 1)
        return np.concatenate([self.form.gram.block(part, part).diagonal() for part in parts])


class SolvedSVM:
    """Fits an SVC or an SVR to the data. `decisions` holds f at each row, with a column for each pair of classes."""

    def __init__(self, model: Estimator, data: Sample) -> None:
        self.model = model.set_params(probability=False) if is_classifier(model) else model
        self.formulation, self.sample_weights = model.formulation(), as_weights(data.weights, len(data.y))
        self.data = training = model._training_set(data.X, data.y, data.weights, self.formulation)
        self.classes = one_vs_one.class_pairs(training.n_classes)
        if len(data.y) * len(self.classes) > MAX_DECISIONS:
            raise SizeLimitError(f'Rows × pairs of classes is limited to {MAX_DECISIONS:,}. Use criterion="kfold".')
        self.decisions = model.fit(data.X, data.y, data.weights)._model(training.X)

    def pairs(self) -> Iterator[SolvedPair]:
        model, data = self.model, self.data
        coefficients = np.zeros((model.dual_coef_.shape[0], len(self.decisions)))
        coefficients[:, model.support_] = model.dual_coef_.toarray() if sparse.issparse(data.X) else model.dual_coef_
        for column, classes in enumerate(self.classes):
            task = data.task(self.formulation, classes, merged=False)
            form, own, rows = task.form, data.labels[task.form.rows], data.kept[task.form.rows]
            other = sum(classes) - own
            beta = coefficients[other - (other > own), rows]
            yield SolvedPair(task, onto_bounds(form, beta, np.abs(beta)), self.decisions[rows, column] - task.shift)

    def replaced(self, values_of: Callable[[SolvedPair], Floats]) -> Floats:
        """The decisions, with these values where a row belongs to the pair."""
        decisions = self.decisions.copy()
        for column, pair in enumerate(self.pairs()):
            decisions[pair.rows, column] = values_of(pair)
        return decisions


def responses_of(model: Estimator, decisions: Floats) -> dict[str, np.ndarray]:
    """What the fitted model's methods would return if these were its pairs' decisions."""
    answering = answering_with(model, decisions)
    methods = ["predict", "decision_function"] if is_classifier(model) else ["predict"]
    return {method: getattr(answering, method)(None) for method in methods}


def onto_bounds(form: StandardForm, beta: Floats, scale: Floats) -> Floats:
    """A multiplier that misses its bound only by rounding would count as free, and decide b."""
    rounding = np.minimum(_ROUNDING * scale, (form.hi - form.lo) / 2)
    raised = np.where(form.hi - beta <= rounding, form.hi, beta)
    return np.where(beta - form.lo <= rounding, form.lo, raised)
