"""Linear support vector regression."""

from dataclasses import asdict
from typing import Any

from numpy.random import RandomState
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from optml.certificate import DEFAULT_TOL
from optml.core.arrays import Floats, Matrix
from optml.core.progress import progress
from optml.core.validation import as_weights, one_of
from optml.estimators import inputs
from optml.estimators.linear import LinearMachine
from optml.problems.family import formulate
from optml.problems.squared_svr import SquaredSVR
from optml.svm.fitting import Fit, fit


class LinearSVR(RegressorMixin, LinearMachine):
    """Linear support vector regression, as in scikit-learn, with every fit certified.

    It minimises ½‖w‖² + C Σ ξᵢ, where ξᵢ is how far target i lies outside a tube around f(x) = w·x + b.

    Parameters
    ----------
    epsilon : float, default=0.0
        The tube's half-width, in the target's units.
    tol : float, default=1e-8
        The certificate's tolerance, on the relative duality gap and on the KKT residuals.
    C : float, default=1.0
        The cost of each unit outside the tube.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        Whether ξ or ξ² is charged.
    fit_intercept : bool, default=True
        Whether f(x) has a constant b. Unlike scikit-learn's, it is never penalised.
    intercept_scaling : float, default=1
        Accepted for scikit-learn's sake, where a large value weakens the penalty on b. Here there is none to weaken.
    dual : "auto" or bool, default="auto"
        Accepted for scikit-learn's sake. The method is chosen from the data, and the optimum is the same.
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
        The proof that the fit is optimal.
    solved_by_ : str
        The solver that found the answer.
    report_ : SolverReport
        What it said of its own run: its status, objective and iterations.
    raw_certificate_ : None
        Nothing refines these answers, so `certificate_` is the verdict on the solver's own.
    coef_ : ndarray of shape (n_features,)
        w
    intercept_ : ndarray of shape (1,)
        b, or 0.0 if there is no intercept.
    n_iter_ : int
        The solver's steps.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had names.

    Examples
    --------
    >>> import optml
    >>> model = optml.LinearSVR(C=10).fit([[0], [1], [2], [3], [4]], [1, 3, 50, 7, 9])
    >>> model.coef_.round(6), model.intercept_.round(6), model.certificate_.ok
    (array([2.]), array([1.]), True)
    """

    model = "linear-svr"

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = DEFAULT_TOL,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: str | bool = "auto",
        verbose: int = 0,
        random_state: int | RandomState | None = None,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.epsilon = epsilon
        self.tol = tol
        self.C = C
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.dual = dual
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def _fit(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> list[Fit]:
        one_of(self.loss, "loss", ("epsilon_insensitive", "squared_epsilon_insensitive"))
        formulation = formulate("svr", intercept=self.fit_intercept, C=self.C, epsilon=self.epsilon)
        if self.loss == "squared_epsilon_insensitive":
            formulation = SquaredSVR(**asdict(formulation))
        settings = self._settings()
        X, targets = inputs.training_values(self, X, y)
        data = self._training_set(X, targets, as_weights(sample_weight, X.shape[0]))
        with progress(counting="planes", total=1, shown=bool(self.verbose), keep=True) as bar:
            result = fit(data.task(formulation), settings)
            bar.advance()
        self._keep(data, [result])
        self.coef_ = self.coef_[0]
        return [result]

    def predict(self, X: ArrayLike | Matrix) -> Floats:
        """f(x) = w·x + b

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            New rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            A value for each row.

        Examples
        --------
        >>> import optml
        >>> optml.LinearSVR(C=10).fit([[0], [1]], [1, 3]).predict([[2]]).round(6)
        array([5.])
        """
        return self._values(X)
