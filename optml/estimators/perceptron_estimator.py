"""The perceptron as a scikit-learn classifier."""

import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from optml.certificate.separating_plane import Plane, dense
from optml.core.arrays import Floats, Ints, Matrix
from optml.core.errors import InputError
from optml.core.threads import interruptible
from optml.core.validation import as_classes, as_floats, flag, one_of, positive, require_gram_fits, whole
from optml.estimators.inputs import new_data, training_data
from optml.kernels.points import Points
from optml.kernels.spec import make_kernel
from optml.perceptron.loops import ORDERS
from optml.perceptron.update_rules import RULES, PlaneRun, Schedule

if TYPE_CHECKING:
    from optml.perceptron.training_report import TrainingReport

METHODS = (*RULES, "lp")
MAX_DUAL_ROWS = 20_000
_BLOCK_ENTRIES = 2_000_000  # kernel values computed at a time


class Perceptron(ClassifierMixin, BaseEstimator):
    """A perceptron that says whether it separated the data. More than two classes are taken one against the rest.

    Parameters
    ----------
    method : {"sgd", "batch", "dual", "pocket", "averaged", "lp"}, default="sgd"
        "sgd" updates on each mistake, and "batch" on the sum of a pass's mistakes. "dual" makes the updates of "sgd" in
        terms of α, and so takes a kernel. "pocket" keeps the plane with the fewest mistakes, and "averaged" the mean
        plane. "lp" solves for the least total slack, and so separates whatever can be separated.
    order : {"random", "cyclic", "first"}, default="random"
        Shuffled for each pass, in the order of the rows, or back to the first row after each update.
    eta0 : float, default=1.0
        The step size.
    intercept : bool, default=True
        False keeps b at 0, so that the plane goes through the origin.
    max_iter : int, optional
        The most passes. None allows 1,000, and many more on small data, where passes cost nothing.
    max_updates : int, optional
        The most updates for each plane.
    kernel : str or callable, default="linear"
        As in `SVC`. Only "dual" takes another kernel.
    gamma : float, "scale" or "auto", default="scale"
        The factor of x·z, or of ‖x − z‖² in the RBF kernel.
    degree : int, default=3
        The power of the polynomial kernel.
    coef0 : float, default=0.0
        The constant in the polynomial and sigmoid kernels.
    random_state : int, RandomState or None, default=0
        Seeds the random order.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels. Of two, the second is y = +1.
    coef_ : ndarray of shape (n_planes, n_features)
        Each plane's w. It exists for the linear kernel only.
    intercept_ : ndarray of shape (n_planes,)
        Each plane's b.
    alpha_ : ndarray of shape (n_samples,) or (n_classes, n_samples)
        For each point, eta0 × its updates; for "lp", its multiplier.
    support_ : ndarray of int
        With a kernel, the rows that were ever updated on.
    support_vectors_ : ndarray of shape (n_support, n_features)
        With a kernel, those rows themselves.
    dual_coef_ : ndarray of shape (n_planes, n_support)
        With a kernel, their α y.
    separated_ : bool
        Whether every plane has y f(x) > 0 on every training point. If not, `fit` warns.
    converged_ : bool
        Whether the method ended by itself, not at a limit.
    n_updates_ : int
        The updates over all planes.
    n_iter_ : int
        The most passes that one plane took.
    solutions_ : list of LeastSlack
        For "lp", each plane's least total slack with its proof.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from optml import Perceptron
    >>> model = Perceptron(order="first").fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> model.coef_.tolist(), model.intercept_.tolist(), model.n_updates_
    ([[1.0, 1.0]], [-3.0], 7)
    """

    def __init__(
        self,
        method: str = "sgd",
        *,
        order: str = "random",
        eta0: float = 1.0,
        intercept: bool = True,
        max_iter: int | None = None,
        max_updates: int | None = None,
        kernel: str | Callable[..., ArrayLike] = "linear",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.method = method
        self.order = order
        self.eta0 = eta0
        self.intercept = intercept
        self.max_iter = max_iter
        self.max_updates = max_updates
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def fit(
        self, X: Matrix, y: ArrayLike, coef_init: ArrayLike | None = None, intercept_init: ArrayLike | None = None
    ) -> Self:
        """Train on the rows of X.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The points, or their Gram matrix if the kernel is "precomputed".
        y : array-like of shape (n_samples,)
            Their labels.
        coef_init : array-like of shape (n_planes, n_features), optional
            The first w. It is 0 by default.
        intercept_init : array-like of shape (n_planes,), optional
            The first b. It is 0 by default.

        Returns
        -------
        Perceptron
            This estimator, fitted.

        Examples
        --------
        >>> from optml import Perceptron
        >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
        >>> Perceptron().fit(X, y, coef_init=[1, 1], intercept_init=-3).n_updates_
        0
        """
        schedule = self._schedule()
        for name in [name for name in vars(self) if name.endswith("_")]:  # another method may have left its own
            delattr(self, name)
        X, self.classes_, codes = training_data(self, X, y)
        signs = self._signs(codes)
        self._starts = self._starting_planes(coef_init, intercept_init, len(signs))
        if self.method == "lp":
            self._runs = self._solve_programs(X, signs)
        elif self.method == "dual" and (self.kernel != "linear" or _gram_is_smaller(X)):
            self._runs = self._run_dual(X, signs, schedule)
        else:  # "sgd" makes the dual form's updates too, and sums w = Σαyx in place of reading the Gram matrix
            rule = RULES["sgd" if self.method == "dual" else self.method]
            self._runs = [rule(X, y, start, schedule).run() for y, start in zip(signs, self._starts, strict=True)]
        self._keep_results(X, signs)
        return self

    def decision_function(self, X: Matrix) -> Floats:
        """f(x) for each row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The points.

        Returns
        -------
        ndarray
            For two classes a vector, positive for `classes_[1]`. Otherwise a column for each class.

        Examples
        --------
        >>> from optml import Perceptron
        >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
        >>> Perceptron(order="first").fit(X, y).decision_function(X).tolist()
        [3.0, 4.0, -1.0]
        """
        check_is_fitted(self, "intercept_")
        scores = self._scores(new_data(self, X))
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Matrix) -> np.ndarray:
        """The label of each row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The points.

        Returns
        -------
        ndarray of shape (n_samples,)
            Entries of `classes_`. A point on the plane gets the first.

        Examples
        --------
        >>> from optml import Perceptron
        >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
        >>> Perceptron(order="first").fit(X, y).predict([[0, 0], [5, 5]]).tolist()
        [-1, 1]
        """
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    def report(self, X: Matrix, y: ArrayLike) -> "TrainingReport":
        """Each plane's updates beside Novikoff's bound for its start and step.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The points that were given to `fit`.
        y : array-like of shape (n_samples,)
            Their labels.

        Returns
        -------
        TrainingReport
            Its `planes` each hold `label`, `mistakes`, `updates`, `bound`, `radius` and `margin`.

        Examples
        --------
        >>> from optml import Perceptron
        >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
        >>> (plane,) = Perceptron(order="first").fit(X, y).report(X, y).planes
        >>> plane.updates, round(plane.bound)
        (7, 117)
        """
        from optml.perceptron import training_report as report  # fitting and predicting need no cvxpy

        check_is_fitted(self, "intercept_")
        X = new_data(self, X)
        classes, codes = as_classes(y, X.shape[0])
        if len(codes) != self.alpha_.shape[-1] or not np.array_equal(classes, self.classes_):
            raise InputError("Novikoff's bound belongs to the training data. Pass the X and y that were given to fit.")
        signs = self._signs(codes)
        labels, mistakes = self.classes_[-len(signs) :].tolist(), self._mistakes(X, signs).tolist()
        if self.kernel != "linear":
            require_gram_fits(len(codes), report.MAX_KERNEL_ROWS, "a kernel's Novikoff bound", "Train on fewer rows.")
            X = report.feature_vectors(self._gram(X))
        summed = len(codes) if self.method == "batch" else 1
        planes = []
        for k, (start, run) in enumerate(zip(self._starts, self._runs, strict=True)):
            bound, radius, margin = report.limit(X, signs[k], start, self._schedule(), summed)
            planes.append(report.PlaneRecord(labels[k], mistakes[k], run.updates, bound, radius, margin))
        return report.TrainingReport(self.method, planes)

    def _schedule(self) -> Schedule:
        if one_of(self.method, "method", METHODS) != "dual" and self.kernel != "linear":
            raise InputError(f'method={self.method!r} learns a plane and takes no kernel. Use method="dual".')
        return Schedule(
            positive(self.eta0, "eta0"),
            one_of(self.order, "order", ORDERS),
            _seed(self.random_state),
            None if self.max_iter is None else whole(self.max_iter, "max_iter", 1),
            None if self.max_updates is None else whole(self.max_updates, "max_updates", 1),
            flag(self.intercept, "intercept"),
        )

    def _signs(self, codes: Ints) -> Floats:
        """One row of ±1 for each plane."""
        positives = np.arange(len(self.classes_)) if len(self.classes_) > 2 else np.array([1])
        return np.where(codes == positives[:, None], 1.0, -1.0)

    def _starting_planes(self, coef: ArrayLike | None, intercept: ArrayLike | None, count: int) -> list[Plane]:
        if self.method == "lp" and not (coef is None and intercept is None):
            raise InputError('method="lp" has no starting point. Leave coef_init and intercept_init out.')
        if coef is not None and self.kernel != "linear":
            raise InputError("coef_init is a plane's normal, which only the linear kernel has. Leave it out.")
        w = _start(coef, "coef_init", (count, self.n_features_in_))
        b = _start(intercept, "intercept_init", (count,))
        if b.any() and not self.intercept:
            raise InputError("intercept=False keeps b at 0. Leave intercept_init out.")
        return list(map(Plane, w, b))

    def _solve_programs(self, X: Matrix, signs: Floats) -> list[PlaneRun]:
        from optml.perceptron.least_slack import least_slack  # the other methods never need cvxpy

        self.solutions_ = interruptible(lambda: [least_slack(X, y, intercept=self.intercept) for y in signs])
        return [PlaneRun(answer.w, answer.b, answer.alpha, 0, 1, answer.ok) for answer in self.solutions_]

    def _run_dual(self, X: Matrix, signs: Floats, schedule: Schedule) -> list[PlaneRun]:
        require_gram_fits(X.shape[0], MAX_DUAL_ROWS, "the kernel perceptron", "Use fewer rows, or the linear kernel.")
        self._kernel = make_kernel(self.kernel, X, np.ones(X.shape[0]), self.gamma, self.degree, self.coef0)
        gram, runs = self._gram(X), []
        for y, start in zip(signs, self._starts, strict=True):
            run = RULES["dual"](gram, y, Plane(X @ start.w, start.b), schedule).run()
            runs.append(run._replace(w=start.w + (run.alpha * y) @ X) if self.kernel == "linear" else run)
        return runs

    def _gram(self, X: Matrix) -> Floats:
        if self.kernel == "precomputed":
            return dense(X)
        gram = np.empty((X.shape[0], X.shape[0]))
        for block in _blocks(X.shape[0], X.shape[0]):
            gram[block] = self._kernel.matrix(X[block], X)
        return gram

    def _keep_results(self, X: Matrix, signs: Floats) -> None:
        runs = self._runs
        alpha = np.array([run.alpha for run in runs])
        self.alpha_ = alpha[0] if len(runs) == 1 else alpha
        self.intercept_ = np.array([run.b for run in runs])
        if self.kernel == "linear":
            self.coef_ = np.array([run.w for run in runs])
        else:
            self.support_ = np.flatnonzero(alpha.any(axis=0))
            self.dual_coef_ = (alpha * signs)[:, self.support_]
            if self.kernel != "precomputed":
                self.support_vectors_ = X[self.support_]
        self.n_updates_ = sum(run.updates for run in runs)
        self.n_iter_ = max(run.passes for run in runs)
        self.converged_ = all(run.converged for run in runs)
        mistakes = self._mistakes(X, signs)
        self.separated_ = not mistakes.any()
        if not self.separated_:
            warnings.warn(self._not_separated(mistakes, X.shape[0]), ConvergenceWarning, stacklevel=3)

    def _scores(self, X: Matrix) -> Floats:
        if self.kernel == "linear":
            points, rows = Points(X), np.arange(X.shape[0])  # unlike BLAS, it rounds a row alike in any batch
            return np.column_stack([points.dot(rows, w) for w in self.coef_]) + self.intercept_
        if self.kernel == "precomputed":
            return X[:, self.support_] @ self.dual_coef_.T + self.intercept_
        blocks = _blocks(X.shape[0], len(self.support_))
        parts = [self._kernel.matrix(X[block], self.support_vectors_) @ self.dual_coef_.T for block in blocks]
        return np.vstack(parts) + self.intercept_

    def _mistakes(self, X: Matrix, signs: Floats) -> Ints:
        return np.count_nonzero(~(signs * self._scores(X).T > 0), axis=1)

    def _not_separated(self, mistakes: Ints, n_rows: int) -> str:
        worst = int(mistakes.argmax())
        which = "" if len(mistakes) == 1 else f" for class {self.classes_.tolist()[worst]!r} against the rest"
        outcome = f"The perceptron did not separate the data: {mistakes[worst]:,} of {n_rows:,} points are wrong{which}"
        plane = "plane" if self.intercept else "plane through the origin"
        if self.method == "lp":
            return f"{outcome}. No {plane} separates them; this one has the least total slack."
        run = self._runs[worst]
        return (
            f"{outcome} after {run.updates:,} updates in {run.passes:,} passes. optml.separability tells whether a "
            f'{plane} can. If so, standardise the features, raise max_iter or use method="lp".'
        )


def _gram_is_smaller(X: Matrix) -> bool:
    """Whether X stores more numbers than its Gram matrix would, as it does when there are few, wide rows."""
    n_rows = X.shape[0]
    return n_rows**2 <= X.size and n_rows <= MAX_DUAL_ROWS


def _seed(random_state: int | np.random.RandomState | None) -> int:
    """Building a generator takes longer than a small fit, so a whole number is used as it is."""
    if isinstance(random_state, int):
        return random_state % 2**63
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError:
        raise InputError(f"random_state must be a whole number, a RandomState or None, not {random_state!r}.") from None


def _start(values: ArrayLike | None, name: str, shape: tuple[int, ...]) -> Floats:
    start = np.zeros(shape) if values is None else as_floats(values, name, np.ndim(values))
    if start.size != np.prod(shape) or not np.isfinite(start).all():
        raise InputError(f"{name} must hold finite numbers in the shape {shape}, but its shape is {start.shape}.")
    return start.reshape(shape).copy()


def _blocks(n_rows: int, width: int) -> Iterator[slice]:
    size = max(1, _BLOCK_ENTRIES // max(width, 1))
    return (slice(first, first + size) for first in range(0, n_rows, size))
