"""The kernel classifiers."""

from numpy.random import RandomState

from optml.certificate import DEFAULT_TOL
from optml.estimators.class_weights import ClassWeight
from optml.estimators.classifier import KernelClassifier
from optml.estimators.machine import Gamma, KernelChoice


class SVC(KernelClassifier):
    """The support vector classifier, as in scikit-learn, with every fit certified.

    It minimises ½‖w‖² + C Σ ξᵢ, where ξᵢ is how far row i falls short of the margin. More than two classes are taken
    one against one.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin error. A larger C fits the training rows more closely, and `inf` is the hard margin.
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
    class_weight : dict or "balanced", default=None
        A factor on the weights of each class's rows. "balanced" gives every class the same total.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        With more than two classes, whether `decision_function` has a column for each class or for each pair.
    break_ties : bool, default=False
        Whether a tied vote goes to the class with the larger decision values, and not to the first.
    probability : bool, default=False
        Whether to calibrate for `predict_proba`, which takes five more fits.
    random_state : int, RandomState or None, default=None
        Accepted for scikit-learn's sake. A fit gives the same result every time.
    loss : {"hinge", "squared_hinge"}, default="hinge"
        Whether ξ or ξ² is charged.
    intercept : bool, default=True
        Whether f(x) has a constant b. Without it, the plane goes through the origin.

    Attributes
    ----------
    certificate_ : Certificate
        The proof that the fit is optimal. `pairs` holds one for each pair of classes.
    solved_by_ : str
        The solver that found the answer. It is "native" if the one that was named failed.
    report_ : SolverReport
        What the solver that was asked said of its own run: its status, objective and iterations.
    raw_certificate_ : Certificate or None
        The verdict on a cvxpy solver's own answer, before it was refined.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    class_weight_ : ndarray of shape (n_classes,)
        The factor on each class.
    support_ : ndarray of shape (n_support,)
        The support vectors' indices among the training rows.
    support_vectors_ : ndarray or sparse matrix of shape (n_support, n_features)
        Those rows. It is empty for a precomputed kernel.
    n_support_ : ndarray of shape (n_classes,)
        Their number in each class.
    dual_coef_ : ndarray or sparse matrix of shape (n_classes - 1, n_support)
        Their coefficients in f(x), in LIBSVM's layout.
    coef_ : ndarray or sparse matrix of shape (n_pairs, n_features)
        w, for the linear kernel only. It is read-only.
    intercept_ : ndarray of shape (n_pairs,)
        The constant in f(x).
    n_iter_ : ndarray of shape (n_pairs,)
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
    >>> model = optml.SVC(kernel="linear").fit([[3, 3], [4, 3], [1, 1]], ["yes", "yes", "no"])
    >>> model.coef_.round(6), model.intercept_.round(6)
    (array([[0.5, 0.5]]), array([-2.]))
    >>> model.predict([[0, 0]]).tolist(), model.certificate_.ok
    (['no'], True)
    """

    model = "svc"

    def __init__(
        self,
        C: float = 1.0,
        *,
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
        class_weight: ClassWeight = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        probability: bool = False,
        random_state: int | RandomState | None = None,
        loss: str = "hinge",
        intercept: bool = True,
    ) -> None:
        self._remember(locals())


class NuSVC(KernelClassifier):
    """The ν-SVM classifier, as in scikit-learn, with every fit certified.

    A `nu` that is infeasible, or so small that the margin is zero, raises `NuError` with the nearest useful value.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the rows are margin errors, and at least this share are support vectors.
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
    class_weight : dict or "balanced", default=None
        A factor on the weights of each class's rows. "balanced" gives every class the same total.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        With more than two classes, whether `decision_function` has a column for each class or for each pair.
    break_ties : bool, default=False
        Whether a tied vote goes to the class with the larger decision values, and not to the first.
    probability : bool, default=False
        Whether to calibrate for `predict_proba`, which takes five more fits.
    random_state : int, RandomState or None, default=None
        Accepted for scikit-learn's sake. A fit gives the same result every time.

    Attributes
    ----------
    certificate_ : Certificate
        The proof that the fit is optimal. `pairs` holds one for each pair of classes.
    solved_by_ : str
        The solver that found the answer. It is "native" if the one that was named failed.
    report_ : SolverReport
        What the solver that was asked said of its own run: its status, objective and iterations.
    raw_certificate_ : Certificate or None
        The verdict on a cvxpy solver's own answer, before it was refined.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    class_weight_ : ndarray of shape (n_classes,)
        The factor on each class.
    support_ : ndarray of shape (n_support,)
        The support vectors' indices among the training rows.
    support_vectors_ : ndarray or sparse matrix of shape (n_support, n_features)
        Those rows. It is empty for a precomputed kernel.
    n_support_ : ndarray of shape (n_classes,)
        Their number in each class.
    dual_coef_ : ndarray or sparse matrix of shape (n_classes - 1, n_support)
        Their coefficients in f(x), in LIBSVM's layout.
    coef_ : ndarray or sparse matrix of shape (n_pairs, n_features)
        w, for the linear kernel only. It is read-only.
    intercept_ : ndarray of shape (n_pairs,)
        The constant in f(x).
    n_iter_ : ndarray of shape (n_pairs,)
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
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = optml.NuSVC(nu=0.3).fit(X, y)
    >>> len(model.support_) >= 0.3 * len(X), model.certificate_.ok
    (True, True)
    """

    model = "nu-svc"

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
        class_weight: ClassWeight = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        probability: bool = False,
        random_state: int | RandomState | None = None,
    ) -> None:
        self._remember(locals())
