"""What the five SVM estimators share: fitting with a certificate, the fitted attributes, and the decision values."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from optml.certificate import Certificate
from optml.core import threads
from optml.core.arrays import Floats, Matrix
from optml.core.validation import as_weights, positive
from optml.estimators import inputs, one_vs_one
from optml.kernels.grams import BLOCK_ENTRIES
from optml.kernels.items import Items, as_items, is_float_matrix
from optml.kernels.models import FeatureModel
from optml.kernels.spec import make_kernel
from optml.problems.family import formulate, parameter_names
from optml.problems.formulation import Formulation
from optml.svm.fitting import Fit, Settings, with_enough_digits
from optml.svm.training import TrainingSet


class KernelMachine(BaseEstimator):
    """Parameters and fitted attributes are those of scikit-learn's class of the same name, except:

    tol : the certificate's tolerance, on the relative duality gap and on the KKT residuals.
    gamma : for the RBF kernel, may be one value for each feature.
    solver : "native", or the name of any installed cvxpy QP solver.
    indefinite : "raise" or "clip", for a kernel matrix that is not positive semidefinite.
    n_jobs : threads; None uses every core, within the BLAS thread limit.
    warm_start : start each fit from the previous one.
    certificate_ : the proof of optimality.
    """

    model: ClassVar[str]  # the formulation's name
    kernel: Any
    degree: int
    gamma: Any
    coef0: float
    shrinking: bool
    tol: float
    cache_size: float
    verbose: bool
    max_iter: int
    solver: str
    indefinite: str
    n_jobs: int | None
    warm_start: bool

    def _remember(self, arguments: dict[str, Any]) -> None:
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def formulation(self) -> Formulation:
        """The problem that `fit` solves, with its parameters checked."""
        return formulate(self.model, **{name: getattr(self, name) for name in parameter_names(self.model)})

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify. A fit that fails or is interrupted leaves the estimator as it was."""
        before = dict(vars(self))
        try:
            with threads.using(self.n_jobs):
                self._fit(X, y, sample_weight)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        formulation, max_iter = self.formulation(), None if self.max_iter == -1 else self.max_iter
        settings = Settings(self.solver, tol=self.tol, max_iter=max_iter, shrinking=bool(self.shrinking))
        earlier = getattr(self, "_answers", []) if self.warm_start else []
        options = settings, positive(self.cache_size, "cache_size"), earlier, self.verbose
        data, fits = with_enough_digits(
            self._training_set(X, y, sample_weight, formulation),
            lambda data: one_vs_one.fit_pairs(data, formulation, *options),
        )
        self.certificate_ = self._certificate(fits)
        self.certificate_.enforce(next((fit.limit for fit in fits if fit.limit), None))
        self._keep(data, formulation, fits)

    def _training_set(self, X: Any, y: Any, sample_weight: Any, formulation: Formulation) -> TrainingSet:
        as_given = callable(self.kernel) and not is_float_matrix(X)
        X, y = self._read_items(X, y) if as_given else self._read(X, y)
        weights = as_weights(sample_weight, X.shape[0])
        kernel = make_kernel(self.kernel, X, weights, self.gamma, self.degree, self.coef0)
        return TrainingSet(X, *self._weigh(y, weights), kernel, self.indefinite, formulation.movable)

    def _read(self, X: Any, y: Any) -> tuple[Matrix, Any]:
        return inputs.training_values(self, X, y)

    def _read_items(self, X: Any, y: Any) -> tuple[Any, Any]:
        """As in scikit-learn, a kernel function gets X as it was given, so only y is checked."""
        items = as_items(X)
        _, y = self._read(np.zeros((items.shape[0], 1)), y)
        del self.n_features_in_
        return items, y

    def _weigh(self, y: Any, weights: Floats) -> tuple[Any, Floats]:
        return y, weights

    def _certificate(self, fits: list[Fit]) -> Certificate:
        return fits[0].certificate

    def _keep(self, data: TrainingSet, formulation: Formulation, fits: list[Fit]) -> None:
        # scikit-learn divides the ν-SVM by ρ, so that its margin is at ±1.
        factors = [-1 / fit.answer.level if formulation.needs_margin and fit.answer.level < 0 else 1.0 for fit in fits]
        support, coefficients = one_vs_one.support_layout(data, fits, getattr(formulation, "C", 1.0), factors)
        self._model = data.space.model([fit.expansion.times(factor) for fit, factor in zip(fits, factors, strict=True)])
        self._kernel = data.kernel
        self._answers = [fit.answer for fit in fits] if self.warm_start else []
        as_given = sparse.csr_matrix if sparse.issparse(data.X) else np.asarray
        self.support_ = data.kept[support].astype(np.int32)
        no_vectors = data.kernel.name == "precomputed" or isinstance(data.X, Items)
        self.support_vectors_ = np.empty((0, 0)) if no_vectors else as_given(data.X[self.support_])
        self.n_support_ = np.bincount(data.labels[support], minlength=data.n_classes).astype(np.int32)
        self.dual_coef_ = as_given(coefficients)
        self.intercept_ = self._model.intercepts.copy()
        steps = [max(fit.report.iterations or 0, 1) for fit in fits]
        self.n_iter_ = np.array(steps) if formulation.target == "classes" else steps[0]
        self.fit_status_ = int(not self.certificate_.ok)
        self.shape_fit_ = data.X.shape

    @property
    def coef_(self) -> Any:
        """w, with a row for each pair of classes. Only the linear kernel has it."""
        if not (hasattr(self, "_model") and self._kernel.name == "linear" and isinstance(self._model, FeatureModel)):
            raise AttributeError("coef_ is only available after a fit with the linear kernel.")
        return (sparse.csr_matrix if sparse.issparse(self.dual_coef_) else np.array)(self._model.weights)

    @property
    def _gamma(self) -> float:
        """What "scale" or "auto" came to. scikit-learn has it only under this name, so users' code reads it."""
        return self._kernel.gamma

    def _new_rows(self, X: Any) -> Any:
        takes_items = isinstance(getattr(vars(self).get("_model"), "vectors", None), Items)
        return as_items(X) if takes_items else inputs.new_data(self, X)

    def _decide(self, X: Any, reduce: Callable[[Floats], Any]) -> Any:
        """Reduce the decision values of new rows block by block, so that they are never all held."""
        X = self._new_rows(X)
        if X.shape[0] == 1:
            return reduce(self._model(X))
        step = max(64, BLOCK_ENTRIES // len(self.intercept_))
        with threads.using(self.n_jobs):
            if X.shape[0] <= step:
                return reduce(self._model(X))
            blocks = (X[start : start + step] for start in range(0, X.shape[0], step))
            return np.concatenate([reduce(self._model(block)) for block in blocks])
