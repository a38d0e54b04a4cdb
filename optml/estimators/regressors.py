"""Support vector regression with a kernel."""

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from optml.certificate import DEFAULT_TOL
from optml.core.arrays import Floats, Matrix
from optml.estimators.machine import Gamma, KernelChoice, KernelMachine


class KernelRegressor(RegressorMixin, KernelMachine):
    def predict(self, X: ArrayLike | Matrix) -> Floats:
        """f(x) = w·φ(x) + b

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            New rows. With a precomputed kernel, their kernel values with the training rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            A value for each row.

        Examples
        --------
        >>> import optml
        >>> optml.SVR(kernel="linear", C=10, epsilon=0).fit([[0], [1]], [1, 3]).predict([[2]]).round(6)
        array([5.])
        """
        return self._decide(X, lambda values: values[:, 0])


class SVR(KernelRegressor):
    """Support vector regression, as in scikit-learn, with every fit certified.

    It minimises ½‖w‖² + C Σ ξᵢ, where ξᵢ is how far target i lies outside a tube around f(x).

    Parameters
    ----------
    C : float, default=1.0
        The cost of each unit outside the tube. With `inf`, every target must lie inside it.
    epsilon : float, default=0.1
        The tube's half-width, in the target's units.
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
    intercept : bool, default=True
        Whether f(x) has a constant b. Without it, the plane goes through the origin.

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
    >>> model = optml.SVR(kernel="linear", C=10, epsilon=0.5).fit([[0], [1], [2]], [0, 2, 4])
    >>> model.predict([[0], [2]]).round(6), model.certificate_.ok
    (array([0.5, 3.5]), True)
    """

    model = "svr"

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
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
        intercept: bool = True,
    ) -> None:
        self._remember(locals())


class NuSVR(KernelRegressor):
    """ν-regression, as in scikit-learn, with every fit certified. It finds the width of its own tube.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the rows lie outside the tube, and at least this share are support vectors.
    C : float, default=1.0
        The cost of each unit outside the tube.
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
    >>> model = optml.NuSVR(kernel="linear", C=100).fit([[0], [1], [2]], [0, 2, 4])
    >>> model.predict([[3]]).round(6), model.certificate_.ok
    (array([6.]), True)
    """

    model = "nu-svr"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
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
