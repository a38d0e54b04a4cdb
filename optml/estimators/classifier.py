"""What the two support vector classifiers share: classes and their weights, votes, and probabilities."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, clone
from sklearn.utils import _safe_indexing
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if

from optml.certificate import Certificate
from optml.core.arrays import Floats, Ints, Matrix
from optml.core.errors import InputError, SizeLimitError
from optml.core.validation import as_weights, one_of
from optml.estimators import inputs, one_vs_one
from optml.estimators.machine import KernelMachine
from optml.svm.fitting import Fit

MAX_CLASSES = 1_000  # half a million pairs


def _has_probabilities(classifier: Any) -> bool:
    if not classifier._wants_probabilities:
        raise AttributeError("Probabilities need probability=True, or CalibratedClassifierCV around the classifier.")
    return True


class KernelClassifier(ClassifierMixin, KernelMachine):
    """One-vs-one for more than two classes. `certificate_.pairs` holds a certificate for each pair.

    probability : also fit `CalibratedClassifierCV(ensemble=False)`, which then gives `predict_proba`.
    random_state : accepted for scikit-learn's sake; a fit draws no random numbers.
    """

    class_weight: Any
    decision_function_shape: str
    break_ties: bool
    probability: bool

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        one_of(self.decision_function_shape, "decision_function_shape", ("ovr", "ovo"))
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError('break_ties must be False when decision_function_shape is "ovo".')
        super()._fit(X, y, sample_weight)
        self._calibration = self._calibrate(X, y, sample_weight) if self._wants_probabilities else None

    @property
    def _wants_probabilities(self) -> bool:
        return bool(self.probability) and str(self.probability) != "deprecated"  # scikit-learn's default

    def _calibrate(self, X: Any, y: Any, sample_weight: Any) -> Any:
        from sklearn.calibration import CalibratedClassifierCV

        labels = np.ravel(y)
        kept = np.flatnonzero(np.isin(labels, self.classes_) & (as_weights(sample_weight, len(labels)) > 0))
        if len(kept) < len(labels):  # a fold must not be left with only weightless rows of a class
            if self.kernel == "precomputed":
                raise InputError("With a precomputed kernel, probability=True needs every weight to be positive.")
            X, y = _safe_indexing(X.tocsr() if sparse.issparse(X) else X, kept), labels[kept]
            sample_weight = as_weights(sample_weight, len(labels))[kept]
        folds = min(5, np.unique(y, return_counts=True)[1].min())
        if folds < 2:
            raise InputError("probability=True needs at least two rows of each class, to calibrate on held-out rows.")
        plain = clone(self).set_params(probability=False, decision_function_shape="ovr", verbose=False)
        return CalibratedClassifierCV(plain, cv=int(folds), ensemble=False).fit(X, y, sample_weight)

    def _read(self, X: Any, y: Any) -> tuple[Matrix, Any]:
        X, classes, labels = inputs.training_data(self, X, y)
        return X, (classes, labels)

    def _weigh(self, y: tuple[np.ndarray, Ints], weights: Floats) -> tuple[Ints, Floats]:
        """Apply class_weight. A class with no weight left is dropped, as if its rows were not there."""
        classes, labels = y
        if len(classes) > MAX_CLASSES:
            raise SizeLimitError(f"y has {len(classes):,} classes, past the limit of {MAX_CLASSES:,}. Is it a label?")
        factors = np.ones(len(classes))
        totals = np.bincount(labels, weights)
        if isinstance(self.class_weight, str) and one_of(self.class_weight, "class_weight", ("balanced",)):
            np.divide(totals.sum() / np.count_nonzero(totals), totals, out=factors, where=totals > 0)
        elif self.class_weight is not None:
            try:
                factors = compute_class_weight(self.class_weight, classes=classes, y=classes)
            except ValueError as error:
                raise InputError(f"class_weight does not fit y: {error}") from None
            if not (np.isfinite(factors).all() and factors.min() >= 0):
                raise InputError("class_weight contains a negative value, NaN or infinity. It must be finite and ≥ 0.")
        present = totals * factors > 0
        if np.count_nonzero(present) < 2:
            empty = classes[~present].tolist()[0]
            raise InputError(f"The class {empty!r} has zero total weight, which leaves only one class to fit.")
        self.classes_, self.class_weight_ = classes[present], factors[present]
        weights = weights if self.class_weight is None else weights * factors[labels]
        return labels if present.all() else (np.cumsum(present) - 1)[labels], weights

    def _certificate(self, fits: list[Fit]) -> Certificate:
        names = self.classes_.tolist()
        pairs = [(names[min(pair)], names[max(pair)]) for pair in one_vs_one.class_pairs(len(names))]
        return Certificate.over_pairs({pair: fit.certificate for pair, fit in zip(pairs, fits, strict=True)})

    def decision_function(self, X: Any) -> Floats:
        """f(x) for two classes. For more, a score for each class, or with "ovo" f(x) for each pair."""

        def reduce(values: Floats) -> Floats:
            if values.shape[1] == 1:
                return values[:, 0]
            by_pair = self.decision_function_shape == "ovo"
            return values if by_pair else one_vs_one.class_scores(values, len(self.classes_), True)

        return self._decide(X, reduce)

    def predict(self, X: Any) -> np.ndarray:
        return self._decide(X, lambda values: self.classes_[self._winners(values)])

    def _winners(self, values: Floats) -> Ints:
        """Each row's class number, from its decision values."""
        if values.shape[1] == 1:
            return (values[:, 0] > 0).view(np.uint8)
        return one_vs_one.class_scores(values, len(self.classes_), bool(self.break_ties)).argmax(axis=1)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability, by Platt's sigmoid on cross-validated decision values."""
        self._new_rows(X)
        if self._calibration is None:
            raise InputError("This classifier was fitted with probability=False. Fit it again.")
        return self._calibration.predict_proba(X)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        return np.log(self.predict_proba(X))
