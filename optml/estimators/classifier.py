"""What the kernel classifiers share: classes and their weights, votes, and probabilities."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from optml.certificate import Certificate
from optml.core.arrays import Floats, Ints, Matrix
from optml.core.errors import InputError, NuError
from optml.core.validation import as_weights, one_of
from optml.estimators import inputs, one_vs_one, probabilities
from optml.estimators.class_weights import ClassWeight, require_few_classes, weigh_classes
from optml.estimators.machine import KernelMachine
from optml.kernels.grams import BLOCK_ENTRIES
from optml.kernels.models import Model
from optml.svm.fitting import Fit
from optml.svm.pair_fits import PairFits
from optml.svm.training import TrainingSet

_FOLD_TOL = 1e-6  # the fits behind a sigmoid need no more


class NotCalibratedError(InputError, NotFittedError):
    """Probabilities were asked of a classifier that was fitted without them."""


def _has_probabilities(classifier: "KernelClassifier") -> bool:
    if not classifier._wants_probabilities:
        raise AttributeError("Probabilities need probability=True, or CalibratedClassifierCV around the classifier.")
    return True


class KernelClassifier(ClassifierMixin, KernelMachine):
    """One-vs-one for more than two classes."""

    class_weight: ClassWeight
    decision_function_shape: str
    break_ties: bool
    probability: bool

    _sigmoids: Floats | None = None  # a row for each pair
    _calibration: Any = None  # in their place, a model from the first release has a calibrated copy of itself

    def _fit(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> list[Fit]:
        one_of(self.decision_function_shape, "decision_function_shape", ("ovr", "ovo"))
        data, fits = self._solve(X, y, sample_weight)
        self._sigmoids = self._calibration = None
        if self._wants_probabilities:
            self._sigmoids = self._calibrate(data, as_weights(sample_weight, data.X.shape[0])[data.kept])
        return fits.singles()

    def _read(self, X: Any, y: Any) -> tuple[Matrix, tuple[np.ndarray, Ints]]:
        X, classes, labels = inputs.training_data(self, X, y)
        return X, (classes, labels)

    def _weigh(self, y: tuple[np.ndarray, Ints], weights: Floats) -> tuple[Ints, Floats]:
        require_few_classes(y[0])
        self.classes_, self.class_weight_, labels, weights = weigh_classes(self.class_weight, *y, weights)
        return labels, weights

    def _joined(self, certificates: Sequence[Certificate]) -> Certificate:
        return Certificate.over_pairs(dict(zip(combinations(self.classes_.tolist(), 2), certificates, strict=True)))

    def _over_pairs(self, fits: PairFits) -> Certificate:
        return fits.certificates().over_pairs(list(combinations(self.classes_.tolist(), 2)))

    @property
    def _wants_probabilities(self) -> bool:
        return bool(self.probability) and str(self.probability) != "deprecated"  # scikit-learn's default

    def _calibrate(self, data: TrainingSet, weights: Floats) -> Floats:
        """`weights` leave class_weight out, so that probabilities keep the classes' true frequencies."""
        pairs = np.array(one_vs_one.class_pairs(data.n_classes))
        pairs_of = np.array([np.flatnonzero((pairs == label).any(axis=1)) for label in range(data.n_classes)])
        own_pairs = pairs_of[data.labels]
        folds, values = probabilities.deal_folds(data.labels, data.first_copy), np.empty(own_pairs.shape)
        for fold in np.unique(folds):
            model = self._model if fold < 0 else self._model_without(data, folds == fold)
            held = np.flatnonzero(folds == fold)
            for rows in np.array_split(held, min(len(held), 1 + len(held) * len(pairs) // BLOCK_ENTRIES)):
                values[rows] = np.take_along_axis(model(data.X[data.kept[rows]]), own_pairs[rows], axis=1)
        positive = pairs[own_pairs, 1] == data.labels[:, None]
        entries = own_pairs.ravel(), values.ravel(), positive.ravel(), weights.repeat(data.n_classes - 1)
        return probabilities.fit_sigmoids(probabilities.HeldOut(*entries), len(pairs))

    def _model_without(self, data: TrainingSet, left_out: np.ndarray) -> Model:
        formulation, settings = self.formulation(), self._settings()
        settings = replace(settings, solver="native", tol=max(settings.tol, _FOLD_TOL))
        part = data.regrouped(data.labels, np.where(left_out, 0.0, data.weights))
        try:
            fits = self._fit_pairs(part, formulation, settings, [])
        except NuError:  # a ν that only just suits all the rows need not suit a part of them
            return self._model
        return self._model_of(data, formulation, fits)

    def decision_function(self, X: ArrayLike | Matrix) -> Floats:
        """f(x) for two classes. For more, a score for each class, or with "ovo" f(x) for each pair.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            New rows. With a precomputed kernel, their kernel values with the training rows.

        Returns
        -------
        ndarray of shape (n_rows,), (n_rows, n_classes) or (n_rows, n_pairs)
            With two classes, a positive value means the second.

        Examples
        --------
        >>> import optml
        >>> optml.SVC(kernel="linear").fit([[0], [2]], [0, 1]).decision_function([[-1], [4]]).round(6)
        array([-2.,  3.])
        """

        def reduce(values: Floats) -> Floats:
            if values.shape[1] == 1:
                return values[:, 0]
            by_pair = self.decision_function_shape == "ovo"
            return values if by_pair else one_vs_one.class_scores(values, len(self.classes_), True)

        return self._decide(X, reduce)

    def predict(self, X: ArrayLike | Matrix) -> np.ndarray:
        """The class that wins the most pairs.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            New rows. With a precomputed kernel, their kernel values with the training rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            A label for each row.

        Examples
        --------
        >>> import optml
        >>> optml.SVC().fit([[0], [2]], ["no", "yes"]).predict([[0.5], [1.5]]).tolist()
        ['no', 'yes']
        """
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError('break_ties must be False when decision_function_shape is "ovo".')
        return self._decide(X, lambda values: self.classes_[self._winners(values)])

    def _winners(self, values: Floats) -> Ints:
        """Each row's class number, from its decision values."""
        if values.shape[1] == 1:
            return (values[:, 0] > 0).view(np.uint8)
        return one_vs_one.class_scores(values, len(self.classes_), bool(self.break_ties)).argmax(axis=1)

    @available_if(_has_probabilities)
    def predict_proba(self, X: ArrayLike | Matrix) -> Floats:
        """Each class's probability. It needs `probability=True`, and near a boundary may disagree with `predict`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            New rows. With a precomputed kernel, their kernel values with the training rows.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns follow `classes_`.

        Examples
        --------
        >>> import optml
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> optml.SVC(probability=True).fit(X, y).predict_proba(X[:1]).round(1)
        array([[1., 0., 0.]])
        """
        if self._sigmoids is not None:
            return self._decide(
                X, partial(probabilities.coupled, sigmoids=self._sigmoids, n_classes=len(self.classes_))
            )
        self._new_rows(X)
        if self._calibration is None:
            raise NotCalibratedError("This classifier was fitted with probability=False. Fit it again.")
        return self._calibration.predict_proba(X)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: ArrayLike | Matrix) -> Floats:
        """The logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            New rows. With a precomputed kernel, their kernel values with the training rows.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns follow `classes_`.

        Examples
        --------
        >>> import optml
        >>> model = optml.SVC(probability=True).fit([[0], [1], [5], [6]], [0, 0, 1, 1])
        >>> model.predict_log_proba([[3]]).shape
        (1, 2)
        """
        return np.log(self.predict_proba(X))
