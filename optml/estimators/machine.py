"""What the kernel estimators share: the way from parameters to a fit, the fitted attributes, and decision values."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import Tags

from optml.certificate import Certificate
from optml.core import threads
from optml.core.arrays import Floats, Matrix
from optml.core.validation import as_weights, positive
from optml.estimators import inputs, one_vs_one
from optml.estimators.base import CertifiedEstimator
from optml.kernels.grams import BLOCK_ENTRIES
from optml.kernels.items import Items, as_items, is_float_matrix
from optml.kernels.models import FeatureModel, Model
from optml.kernels.spec import Kernel, make_kernel
from optml.problems.family import formulate, parameter_names
from optml.problems.formulation import Formulation
from optml.svm.fitting import Fit, Settings, with_enough_digits
from optml.svm.pair_fits import PairFits
from optml.svm.sparsest import with_few_support_vectors
from optml.svm.training import TrainingSet

KernelChoice: TypeAlias = str | Callable[..., Any]
Gamma: TypeAlias = str | float | ArrayLike

_FEWEST_ROWS = 64  # in a block of predictions, however many pairs there are; fewer would leave the tiles part empty


class KernelMachine(CertifiedEstimator):
    """A subclass names its `model`, or overrides `formulation`. `_make_kernel` and `_settings` read the rest."""

    model: ClassVar[str]  # the formulation's name
    kernel: KernelChoice
    degree: int
    gamma: Gamma
    coef0: float
    shrinking: bool
    cache_size: float
    solver: str
    indefinite: str
    warm_start: bool

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def formulation(self) -> Formulation:
        """The problem that `fit` solves, with its parameters checked.

        Returns
        -------
        Formulation
            It builds the primal and the dual.

        Examples
        --------
        >>> import optml
        >>> optml.SVC(C=10).formulation().C
        10.0
        """
        parameters = {name: getattr(self, name) for name in parameter_names(self.model)}
        return formulate(self.model, getattr(self, "intercept", True), **parameters)

    def _make_kernel(self, X: Matrix, weights: Floats) -> Kernel:
        return make_kernel(self.kernel, X, weights, self.gamma, self.degree, self.coef0)

    def _settings(self) -> Settings:
        return Settings(self.solver, tol=self.tol, max_iter=self._step_limit, shrinking=bool(self.shrinking))

    def _fit(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> list[Fit]:
        return self._solve(X, y, sample_weight)[1].singles()

    def _solve(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> tuple[TrainingSet, PairFits]:
        """Set the fitted attributes. Returns the rows as they were solved on, and all the fits."""
        formulation, settings = self.formulation(), self._settings()
        positive(self.cache_size, "cache_size")
        earlier = getattr(self, "_answers", []) if self.warm_start else []
        data, fits = with_enough_digits(
            self._training_set(X, y, sample_weight, formulation),
            lambda data: self._fit_pairs(data, formulation, settings, earlier),
            PairFits.singles,
        )
        self._thin_out(data, formulation, fits)
        self._record(fits.singles(), self._over_pairs(fits), fits.reports())
        self._keep(data, formulation, fits)
        return data, fits

    def _fit_pairs(self, data: TrainingSet, formulation: Any, settings: Settings, earlier: list[Any]) -> PairFits:
        return one_vs_one.fit_pairs(data, formulation, settings, float(self.cache_size), earlier, bool(self.verbose))

    def _thin_out(self, data: TrainingSet, formulation: Formulation, fits: PairFits) -> None:
        """Where α is not unique, keep one with few support vectors."""
        pairs = one_vs_one.class_pairs(data.n_classes) if fits.alone else []
        for index, fit in list(fits.alone.items()):
            fits.add(index, with_few_support_vectors(data, formulation, pairs[index], fit))

    def _training_set(self, X: Any, y: Any, sample_weight: ArrayLike | None, formulation: Formulation) -> TrainingSet:
        as_given = callable(self.kernel) and not is_float_matrix(X)
        X, y = self._read_items(X, y) if as_given else self._read(X, y)
        weights = as_weights(sample_weight, X.shape[0])
        kernel = self._make_kernel(X, weights)
        return TrainingSet(X, *self._weigh(y, weights), kernel, self.indefinite, formulation.movable, narrow=True)

    def _read(self, X: Any, y: Any) -> tuple[Matrix, Any]:
        return inputs.training_values(self, X, y)

    def _read_items(self, X: Any, y: Any) -> tuple[Items, Any]:
        """As in scikit-learn, a kernel function gets X as it was given, so only y is checked."""
        items = as_items(X)
        _, y = self._read(np.zeros((items.shape[0], 1)), y)
        del self.n_features_in_
        return items, y

    def _weigh(self, y: Any, weights: Floats) -> tuple[Any, Floats]:
        return y, weights

    def _over_pairs(self, fits: PairFits) -> Certificate:
        return fits[0].certificate

    def _model_of(self, data: TrainingSet, formulation: Formulation, fits: PairFits) -> Model:
        if not formulation.needs_margin:
            return data.space.model(fits.expansions)
        return data.space.model([fit.expansion.times(_margin_factor(formulation, fit)) for fit in fits])

    def _keep(self, data: TrainingSet, formulation: Formulation, fits: PairFits) -> None:
        self._model, self._kernel = self._model_of(data, formulation, fits), data.kernel
        self._answers = [fit.answer for fit in fits] if self.warm_start else []
        factors = np.ones(len(fits))
        factors[list(fits.alone)] = [_margin_factor(formulation, fit) for fit in fits.alone.values()]
        support, coefficients = one_vs_one.support_layout(data, formulation, fits.expansions, factors)
        as_given = sparse.csr_matrix if sparse.issparse(data.X) else np.asarray
        self.support_ = data.kept[support].astype(np.int32)
        no_vectors = data.kernel.name == "precomputed" or isinstance(data.X, Items)
        self.support_vectors_ = np.empty((0, 0)) if no_vectors else as_given(data.X[self.support_])
        self.n_support_ = np.bincount(data.labels[support], minlength=data.n_classes).astype(np.int32)
        self.dual_coef_ = as_given(coefficients)
        self.intercept_ = self._model.intercepts.copy()
        steps = np.maximum(fits.steps, 1)
        self.n_iter_ = steps if formulation.target == "classes" else int(steps[0])
        self.fit_status_ = int(not self.certificate_.ok)
        self.shape_fit_ = data.X.shape

    @property
    def coef_(self) -> Matrix:
        """w, with a row for each pair of classes. Only the linear kernel has it, and it cannot be written to."""
        if not (hasattr(self, "_model") and self._kernel.name == "linear" and isinstance(self._model, FeatureModel)):
            raise AttributeError("coef_ is only available after a fit with the linear kernel.")
        is_sparse = sparse.issparse(self.dual_coef_)
        w: Matrix = sparse.csr_matrix(self._model.sparse_planes()) if is_sparse else self._model.dense_planes().copy()
        (w.data if is_sparse else w).setflags(write=False)  # a write would change no prediction
        return w

    @property
    def _gamma(self) -> float:
        """What "scale" or "auto" came to. scikit-learn has it only under this name, so users' code reads it."""
        return self._kernel.gamma

    def _new_rows(self, X: Any) -> Matrix | Items:
        takes_items = isinstance(getattr(vars(self).get("_model"), "vectors", None), Items)
        return as_items(X) if takes_items else inputs.new_data(self, X)

    def _decide(self, X: Any, reduce: Callable[[Floats], np.ndarray]) -> np.ndarray:
        """Reduce the decision values of new rows block by block, so that they are never all held."""
        X = self._new_rows(X)
        if X.shape[0] == 1:
            return reduce(self._model(X))
        step = max(_FEWEST_ROWS, BLOCK_ENTRIES // len(self.intercept_))
        with threads.using(self.n_jobs):
            if X.shape[0] <= step:
                return reduce(self._model(X))
            blocks = (X[start : start + step] for start in range(0, X.shape[0], step))
            return np.concatenate([reduce(self._model(block)) for block in blocks])


def _margin_factor(formulation: Formulation, fit: Fit) -> float:
    """scikit-learn divides the ν-SVM by ρ, so that its margin is at ±1."""
    return -1 / fit.answer.level if formulation.needs_margin and fit.answer.level < 0 else 1.0
