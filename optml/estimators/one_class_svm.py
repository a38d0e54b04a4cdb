"""Outlier detection with the one-class SVM."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

from optml.certificate import DEFAULT_TOL
from optml.core.arrays import Floats, Ints, Matrix
from optml.estimators import inputs
from optml.estimators.machine import Gamma, KernelChoice, KernelMachine

_OTHER_ORDERS = 64  # times the certificate's rounding, since a prediction sums the same terms in another way


class OneClassSVM(OutlierMixin, KernelMachine):
    """Outlier detection, as in scikit-learn, with every fit certified.

    A point on the boundary, within the certificate's accuracy, has a decision value of 0 and is an inlier.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the training rows are outliers, and at least this share are support vectors.
    kernel : {"linear", "poly", "rbf", "sigmoid", "precomputed"} or callable, default="rbf"
        A callable takes two sets of rows, of any type, and returns their kernel matrix.
    degree : int, default=3
        The degree of "poly", which is (gamma x·z + coef0)^degree.
    gamma : {"scale", "auto"}, float or array-like, default="scale"
        The coefficient in "rbf", which is exp(−gamma ‖x − z‖²), and in "poly" and "sigmoid". "scale" is
        1 / (n_features × the variance of X), and "auto" is 1 / n_features. "rbf" also takes one value for each feature.
    coef0 : float, default=0.0
        The constant in "poly", and in "sigmoid", which is tanh(gamma x·z + coef0).
    shrinking : bool, default=True
        Whether to set aside rows that are unlikely to matter. It changes only the speed.
    tol : float, default=1e-8
        The certificate's tolerance, on the relative duality gap and on the KKT residuals.
    cache_size : float, default=500
        Megabytes for kernel values, used only where they cost more than a look-up.
    verbose : bool, default=False
        Whether to show progress on stderr.
    max_iter : int, default=-1
        The most solver steps, or -1 for no limit. A fit that is cut short warns, and its certificate is not `ok`.
    solver : str, default="native"
        "native", or the name of any installed cvxpy QP solver.
    indefinite : {"auto", "raise", "clip"}, default="auto"
        For a kernel matrix with negative eigenvalues: refuse it, or solve on its positive part. "auto" clips
        "sigmoid" and "poly", and refuses a precomputed or callable kernel unless rounding explains them.
    n_jobs : int or None, default=None
        Threads for fitting and predicting. None uses every core, within the BLAS thread limit.
    warm_start : bool, default=False
        Whether to start each fit from the previous one.

    Attributes
    ----------
    certificate_ : Certificate
        The proof that the fit is optimal.
    solved_by_ : str
        The solver that found the answer. It is "native" if the one that was named failed.
    report_ : SolverReport
        What the solver that was asked said of its own run: its status, objective and iterations.
    raw_certificate_ : Certificate or None
        The verdict on a cvxpy solver's own answer, before it was refined.
    support_ : ndarray of shape (n_support,)
        The support vectors' indices among the training rows.
    support_vectors_ : ndarray or sparse matrix of shape (n_support, n_features)
        Those rows. It is empty for a precomputed kernel.
    n_support_ : ndarray of shape (1,)
        Their number.
    dual_coef_ : ndarray or sparse matrix of shape (1, n_support)
        Their coefficients in f(x).
    coef_ : ndarray or sparse matrix of shape (1, n_features)
        w, for the linear kernel only. It is read-only.
    intercept_ : ndarray of shape (1,)
        The constant in f(x).
    offset_ : ndarray of shape (1,)
        ρ, which is `score_samples` less `decision_function`.
    boundary_width_ : float
        How near to 0 a decision value counts as 0.
    n_iter_ : int
        The solver's steps.
    fit_status_ : int
        0 if the certificate is `ok`, and otherwise 1.
    shape_fit_ : tuple of int
        The shape of the training data.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had names.

    Examples
    --------
    >>> import optml
    >>> model = optml.OneClassSVM(nu=0.2, gamma=0.1).fit([[0], [1], [2], [3], [4]])
    >>> model.predict([[2], [9]]), model.certificate_.ok
    (array([ 1, -1]), True)
    """

    model = "one-class"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = DEFAULT_TOL,
        cache_size: float = 500,
        verbose: bool = False,
        max_iter: int = -1,
        solver: str = "native",
        indefinite: str = "auto",
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._remember(locals())

    def fit(self, X: ArrayLike | Matrix, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Solve and certify. A fit that fails or is interrupted leaves the estimator as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows. With a precomputed kernel, their Gram matrix.
        y : None
            Not used.
        sample_weight : array-like of shape (n_rows,), optional
            Weights of at least 0. A weight of 2 counts as two copies of the row.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> import optml
        >>> optml.OneClassSVM().fit([[0], [1], [3]]).certificate_.ok
        True
        """
        return super().fit(X, None, sample_weight)

    def _read(self, X: Any, y: Any) -> tuple[Matrix, Any]:
        return inputs.training_rows(self, X), None

    @property
    def offset_(self) -> Floats:
        """ρ"""
        return -self.intercept_

    @property
    def boundary_width_(self) -> float:
        """How far from 0 the fit's inaccuracy can put the decision value of a point on the boundary."""
        certificate = self.certificate_
        rounding = min(_OTHER_ORDERS * certificate.rounding, 2 * DEFAULT_TOL)  # a far row's own does not count
        measured = 2 * certificate.residuals["complementary_slackness"] + rounding
        # The unit is f's mean over the support vectors, before ρ. Far from the origin it dwarfs all differences in f.
        mean_slack = abs(float(self.offset_[0]) - certificate.unit)
        return measured * certificate.unit + 2 * DEFAULT_TOL * min(mean_slack, certificate.unit)

    def decision_function(self, X: ArrayLike | Matrix) -> Floats:
        """f(x) = w·φ(x) − ρ

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            New rows. With a precomputed kernel, their kernel values with the training rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            Negative for an outlier.

        Examples
        --------
        >>> import optml
        >>> model = optml.OneClassSVM(kernel="linear", nu=0.5).fit([[1], [2]])
        >>> model.decision_function([[0], [3]]).round(6)
        array([-1.5,  1.5])
        """
        values = self._decide(X, lambda values: values[:, 0])
        return np.where(np.abs(values) <= self.boundary_width_, 0.0, values)

    def score_samples(self, X: ArrayLike | Matrix) -> Floats:
        """w·φ(x), the decision value before ρ is taken off.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            New rows. With a precomputed kernel, their kernel values with the training rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            Larger for a more typical row.

        Examples
        --------
        >>> import optml
        >>> model = optml.OneClassSVM(kernel="linear", nu=0.5).fit([[1], [2]])
        >>> model.score_samples([[3]]).round(6)
        array([3.])
        """
        return self.decision_function(X) + self.offset_

    def predict(self, X: ArrayLike | Matrix) -> Ints:
        """Whether each row is like the training rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            New rows. With a precomputed kernel, their kernel values with the training rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            +1 for an inlier, and −1 for an outlier.

        Examples
        --------
        >>> import optml
        >>> model = optml.OneClassSVM(kernel="linear", nu=0.5).fit([[1], [2]])
        >>> model.predict([[0], [3]])
        array([-1,  1])
        """
        return np.where(self.decision_function(X) >= 0, 1, -1)
