"""The linear classifier, one class against the rest."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from optml.certificate import DEFAULT_TOL, Certificate
from optml.core import threads
from optml.core.arrays import Bools, Floats, Matrix
from optml.core.progress import progress
from optml.core.validation import as_weights, one_of, positive
from optml.estimators import inputs
from optml.estimators.class_weights import ClassWeight, weigh_classes
from optml.estimators.linear import LinearMachine
from optml.problems.family import formulate
from optml.problems.svm import LOSSES
from optml.svm.crammer_singer_fitting import fit_crammer_singer
from optml.svm.fitting import Fit, Settings, fit
from optml.svm.l1_fitting import L1Fitter
from optml.svm.training import TrainingSet

_WORTH_THREADS = 100_000  # stored entries of X; a smaller fit is mostly Python, which threads only slow down


def planes_of(classes: Sequence[Any]) -> list[tuple[Any, Any]]:
    """What each plane separates, as `certificate_.pairs` names it."""
    return [(classes[0], classes[1])] if len(classes) == 2 else [(label, "the rest") for label in classes]


class LinearSVC(ClassifierMixin, LinearMachine):
    """The linear support vector classifier, as in scikit-learn, with every fit certified.

    It minimises ½‖w‖² + C Σ ξᵢ², where ξᵢ is how far row i falls short of the margin. With more than two classes,
    each has a plane against the rest.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        "l1" charges ‖w‖₁ in place of ½‖w‖², which sets many weights to exactly 0.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        Whether ξ² or ξ is charged. "hinge" with "l1" is a linear program, which HiGHS solves with no `max_iter`.
    dual : "auto" or bool, default="auto"
        Accepted for scikit-learn's sake. The method is chosen from the data, and the optimum is the same.
    tol : float, default=1e-8
        The certificate's tolerance, on the relative duality gap and on the KKT residuals.
    C : float, default=1.0
        The cost of a margin error. A larger C fits the training rows more closely.
    multi_class : {"ovr", "crammer_singer"}, default="ovr"
        "crammer_singer" fits all planes in one program, and ignores `penalty` and `loss`.
    fit_intercept : bool, default=True
        Whether f(x) has a constant b. Unlike scikit-learn's, it is never penalised.
    intercept_scaling : float, default=1
        Accepted for scikit-learn's sake, where a large value weakens the penalty on b. Here there is none to weaken.
    class_weight : dict or "balanced", default=None
        A factor on the weights of each class's rows. In "ovr" with more than two classes it acts, as in
        scikit-learn, only on that class's own plane.
    verbose : int, default=0
        Whether to show progress on stderr.
    random_state : int, RandomState or None, default=None
        Accepted for scikit-learn's sake. A fit gives the same result every time.
    max_iter : int, default=-1
        The most passes over the rows, or -1 for no limit. A fit that is cut short warns, and is not `ok`.
    n_jobs : int or None, default=None
        Threads. None uses every core, within the BLAS thread limit.

    Attributes
    ----------
    certificate_ : Certificate
        The proof that the fit is optimal. `pairs` holds one for each plane.
    solved_by_ : str
        The solver that found the answer.
    report_ : SolverReport
        What it said of its own run: its status, objective and iterations.
    raw_certificate_ : None
        Nothing refines these answers, so `certificate_` is the verdict on the solver's own.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        w, with a row for each plane.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        b, or 0.0 if there is no intercept.
    n_iter_ : int
        The most steps that a plane took.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had names.

    Examples
    --------
    >>> import optml
    >>> X, y = [[3, 3], [4, 3], [1, 1]], ["yes", "yes", "no"]
    >>> model = optml.LinearSVC(loss="hinge").fit(X, y)
    >>> model.coef_.round(6), model.intercept_.round(6), model.certificate_.ok
    (array([[0.5, 0.5]]), array([-2.]), True)
    >>> optml.LinearSVC(penalty="l1").fit([[2, 1], [-2, -1]], [1, 0]).coef_.round(6)
    array([[0.4375, 0.    ]])
    """

    model = "linear-svc"

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: str | bool = "auto",
        tol: float = DEFAULT_TOL,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: ClassWeight = None,
        verbose: int = 0,
        random_state: int | RandomState | None = None,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def _fit(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> list[Fit]:
        one_of(self.penalty, "penalty", ("l2", "l1"))
        one_of(self.loss, "loss", LOSSES)
        one_of(self.multi_class, "multi_class", ("ovr", "crammer_singer"))
        settings = self._settings()
        X, classes, labels = inputs.training_data(self, X, y)
        weights = as_weights(sample_weight, X.shape[0])
        self.classes_, _, labels, weighted = weigh_classes(self.class_weight, classes, labels, weights)
        data = self._training_set(X, labels, weighted)
        if self.multi_class == "crammer_singer":
            joint, planes = fit_crammer_singer(data, positive(self.C, "C"), bool(self.fit_intercept), settings)
            self._keep(data, [joint], planes)
            return [joint]
        fits = self._one_against_rest(data, weights[data.kept], settings)
        self._keep(data, fits)
        return fits

    def _one_against_rest(self, data: TrainingSet, plain_weights: Floats, settings: Settings) -> list[Fit]:
        fit_plane = self._l1_fitter(data, settings) if self.penalty == "l1" else self._l2_fitter(data, settings)
        labels = [1] if data.n_classes == 2 else range(data.n_classes)
        with progress(counting="planes", total=len(labels), shown=bool(self.verbose), keep=True) as bar:

            def fit_one(label: int) -> Fit:
                own = data.labels == label
                result = fit_plane(own, np.where(own | (data.n_classes == 2), data.weights, plain_weights))
                bar.advance()
                return result

            return threads.each(fit_one, labels) if data.X.size >= _WORTH_THREADS else list(map(fit_one, labels))

    def _l2_fitter(self, data: TrainingSet, settings: Settings) -> Callable[[Bools, Floats], Fit]:
        formulation = formulate("svc", intercept=self.fit_intercept, C=self.C, loss=self.loss)

        def fit_plane(own: Bools, weights: Floats) -> Fit:
            two_classes = data if data.n_classes == 2 else data.regrouped(own.astype(np.int64), weights)
            return fit(two_classes.task(formulation), settings)

        return fit_plane

    def _l1_fitter(self, data: TrainingSet, settings: Settings) -> Callable[[Bools, Floats], Fit]:
        fitter, C = L1Fitter(data, self.loss == "squared_hinge", bool(self.fit_intercept)), positive(self.C, "C")
        return lambda own, weights: fitter.fit(np.where(own, 1.0, -1.0), C * weights, settings)

    def _joined(self, certificates: Sequence[Certificate]) -> Certificate:
        if self.multi_class == "crammer_singer":
            return certificates[0]
        return Certificate.over_pairs(dict(zip(planes_of(self.classes_.tolist()), certificates, strict=True)))

    def decision_function(self, X: ArrayLike | Matrix) -> Floats:
        """f(x) = w·x + b, for each plane.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            New rows.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            With two classes, a positive value means the second.

        Examples
        --------
        >>> import optml
        >>> optml.LinearSVC(loss="hinge").fit([[0], [2]], [0, 1]).decision_function([[4]]).round(6)
        array([3.])
        """
        values = self._values(X)
        return values[:, 0] if values.shape[1] == 1 else values

    def predict(self, X: ArrayLike | Matrix) -> np.ndarray:
        """The class whose plane gives the largest value.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            New rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            A label for each row.

        Examples
        --------
        >>> import optml
        >>> optml.LinearSVC().fit([[0], [2]], ["no", "yes"]).predict([[3]]).tolist()
        ['yes']
        """
        values = self.decision_function(X)
        return self.classes_[(values > 0).astype(np.intp) if values.ndim == 1 else values.argmax(axis=1)]

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix, which saves memory after a fit with the L1 penalty.

        Returns
        -------
        self
            It predicts as before.

        Examples
        --------
        >>> import optml
        >>> optml.LinearSVC(penalty="l1").fit([[2, 1], [-2, -1]], [1, 0]).sparsify().coef_.nnz
        1
        """
        check_is_fitted(self)
        self.coef_ = sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array again.

        Returns
        -------
        self
            It predicts as before.

        Examples
        --------
        >>> import optml
        >>> optml.LinearSVC().fit([[0], [2]], [0, 1]).sparsify().densify().coef_.shape
        (1, 1)
        """
        check_is_fitted(self)
        self.coef_ = self.coef_.toarray() if sparse.issparse(self.coef_) else self.coef_
        return self
