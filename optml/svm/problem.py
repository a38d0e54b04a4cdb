"""One problem of the SVM family, stated once and then solved, written out as a program, or used to judge an answer."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from optml.certificate import DEFAULT_TOL, Certificate, certify
from optml.certificate.standard_form import Answer
from optml.core import threads
from optml.core.arrays import Floats, Matrix
from optml.core.errors import InputError
from optml.core.hand_sized import is_hand_sized, sparing_the_compiler
from optml.core.rationals import to_float
from optml.core.validation import as_floats, as_signs, as_targets, as_weights, one_of
from optml.kernels.grams import FeatureGram
from optml.kernels.spec import make_kernel
from optml.problems.family import formulate
from optml.problems.formulation import Formulation
from optml.problems.program import Program
from optml.problems.registry import model_for
from optml.solvers.native.engine import gradient_at
from optml.svm import irrationals, programs
from optml.svm.fitting import Fit, Settings, fit, with_enough_digits
from optml.svm.path import CostPath, follow
from optml.svm.solution import Solution
from optml.svm.training import Task, TrainingSet

if TYPE_CHECKING:
    from optml.svm.exact_problem import ExactProblem
    from optml.svm.exact_solution import Enclosure, ExactSolution
    from optml.textbook.grading.check_result import Check

Number: TypeAlias = float | Fraction | str  # as in 0.5, Fraction(1, 2) or "1/2"
Rows: TypeAlias = ArrayLike | Sequence[Sequence[Number]] | sparse.sparray | sparse.spmatrix
Method = TypeVar("Method", bound=Callable[..., Any])


def _uncompiled_if_hand_sized(method: Method) -> Method:
    @wraps(method)
    def run(problem: "SVMProblem", *arguments: Any, **keywords: Any) -> Any:
        with sparing_the_compiler(is_hand_sized(problem.X.shape)):
            return method(problem, *arguments, **keywords)

    return cast(Method, run)


class SVMProblem:
    """minimise ½‖w‖² + C Σ weightᵢ ξᵢ subject to yᵢ (w·φ(xᵢ) + b) ≥ 1 − ξᵢ and ξ ≥ 0, or another model.

    A problem keeps its own copy of the data, and cannot be changed. Numbers may be Fractions or text such as "1/3".

    Parameters
    ----------
    X : array or sparse matrix of shape (n, d)
        The points, one a row, or their Gram matrix if the kernel is "precomputed".
    y : array of shape (n,), optional
        Two labels, of which the larger is +1; or real targets. A one-class model needs none.
    C : number
        The price of slack. `inf` or None is the hard margin.
    kernel : str or callable
        "linear", "poly", "rbf", "sigmoid", "precomputed", or a function.
    gamma, degree, coef0 : number
        The kernel's parameters, as in scikit-learn.
    loss : {"hinge", "squared_hinge"}
        Whether slack costs ξ or ξ².
    sample_weight : array of shape (n,), optional
        A weight of k equals k copies of the row.
    indefinite : {"raise", "clip"}
        What to do with a kernel matrix that is not positive semidefinite.
    model : str
        "svc", "nu-svc", "svr", "nu-svr" or "one-class"; a name from the catalogue, which has "no-intercept", "ls-svm",
        "svdd", "l1-svm", "quantile", "ridge" and "logistic"; or a statement of your own.
    parameters : dict, optional
        Values for a statement's letters, such as {"C": 1, "tau": 0.3}.
    nu, epsilon : number
        The parameters of that name, in the models that have them.
    intercept : bool
        False holds b at 0, so that the plane goes through the origin.

    Attributes
    ----------
    X, y, sample_weight : ndarray
        The data as floats, read-only. Labels are ±1.
    classes : ndarray or None
        The labels that −1 and +1 stand for.
    formulation : Formulation
        The model with its parameters.
    kernel : Kernel
        The kernel, with gamma as a number.

    Examples
    --------
    >>> import optml
    >>> problem = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=None)
    >>> solution = problem.solve(form="dual", solver="CLARABEL")
    >>> print(solution.alpha.round(6), solution.certificate.ok)
    [0.25 0.   0.25] True
    """

    def __new__(cls, *arguments: Any, **named: Any) -> "SVMProblem":
        if cls is not SVMProblem or model_for(named.get("model", "svc")).by_hand:
            return super().__new__(cls)
        from optml.svm.stated.stated_problem import StatedProblem

        return super().__new__(StatedProblem)

    def __init__(
        self,
        X: Rows,
        y: ArrayLike | None = None,
        C: Number | None = 1.0,
        kernel: str | Callable[..., Any] = "linear",
        gamma: Number | ArrayLike = "scale",
        degree: int = 3,
        coef0: Number = 0.0,
        loss: str = "hinge",
        sample_weight: ArrayLike | None = None,
        indefinite: str = "raise",
        *,
        model: str = "svc",
        parameters: Mapping[str, Any] | None = None,
        nu: Number = 0.5,
        epsilon: Number = 0.1,
        intercept: bool = True,
    ) -> None:
        usual = {"C": C, "loss": loss, "nu": nu, "epsilon": epsilon}
        self.formulation = self._formulate(model, copy.deepcopy(parameters), intercept, **usual)
        usual |= {name: value for name, value in (parameters or {}).items() if name in usual}
        self.model, self.loss, self.intercept = self.formulation.name, usual["loss"], self.formulation.intercept
        self.C = getattr(self.formulation, "C", 1.0)
        self.X = _frozen_copy(irrationals.in_floats(X))
        weights = as_weights(sample_weight, self.X.shape[0])
        self.classes, targets = _read_y(self.formulation.target, y, weights)
        self.y, self.sample_weight = _frozen_copy(targets), _frozen_copy(weights)
        self.classes = None if self.classes is None else _frozen_copy(self.classes)
        self.formulation.check(targets, weights)
        with sparing_the_compiler(is_hand_sized(self.X.shape)):
            self.kernel = make_kernel(kernel, self.X, weights, gamma, degree, coef0)
        self.indefinite = one_of(indefinite, "indefinite", ("raise", "clip"))
        # Exact arithmetic starts from the numbers as they were typed, not from their nearest floats.
        typed = {"y": y, "gamma": gamma, "coef0": coef0, "sample_weight": sample_weight}
        typed |= usual
        in_floats = getattr(X, "dtype", None) == np.float64
        self._typed = copy.deepcopy(typed) | {"X": self.X if in_floats else copy.deepcopy(X)}

    @staticmethod
    def _formulate(model: str, parameters: Mapping[str, Any] | None, intercept: bool, **usual: Any) -> Formulation:
        if unknown := (parameters or {}).keys() - usual.keys():
            raise InputError(f"The model {model} has no {min(unknown)}. Leave it out of parameters.")
        return formulate(model_for(model).name, intercept, **usual | dict(parameters or {}))

    def _repr_latex_(self) -> str:
        """The problem's mathematics, for a notebook."""
        from optml.svm.mathematics import as_latex

        return as_latex(self.formulation, self.X.shape, self.kernel.name)

    __new__.__wrapped__ = __init__  # type: ignore[attr-defined]  # so that help() shows the real arguments

    def __setattr__(self, name: str, value: Any) -> None:
        if "_typed" in vars(self):  # the last thing that __init__ sets
            self.__delattr__(name)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        """What was worked out from the data is worked out again."""
        return {name: value for name, value in vars(self).items() if name not in ("data", "exact")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for array in (self.X, self.y, self.sample_weight, self.classes):
            _freeze(array)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"An SVMProblem cannot be changed. For another {name}, make a new SVMProblem.")

    def __repr__(self) -> str:
        n_rows, width = self.X.shape
        settings = {"model": self.model, **self.formulation.parameters, "kernel": self.kernel.name}
        return f"SVMProblem({n_rows} × {width}, {', '.join(f'{name}={value!r}' for name, value in settings.items())})"

    @cached_property
    @_uncompiled_if_hand_sized
    def data(self) -> TrainingSet:
        """The rows, made ready for any solver."""
        y = self.y.copy() if self.classes is None else (self.y > 0).astype(np.int64)
        return TrainingSet(self.X, y, self.sample_weight.copy(), self.kernel, self.indefinite, self.formulation.movable)

    @_uncompiled_if_hand_sized
    def task(self, merged: bool = True) -> Task:
        """The problem on the rows of positive weight, with equal rows as one unless `merged` is False."""
        return self.data.task(self.formulation, merged=merged)

    def primal(self) -> Program:
        """The primal in cvxpy, over the rows of positive weight. A kernel's is on a factor of its Gram matrix.

        Returns
        -------
        Program

        Examples
        --------
        >>> import optml
        >>> problem = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
        >>> problem.primal()
        Program(minimize over w[2], slack[3], b; constraints: margin, nonnegative)
        """
        return programs.in_users_units(self.task(merged=False), "primal")

    def dual(self) -> Program:
        """The dual in cvxpy, over the rows of positive weight.

        Returns
        -------
        Program

        Examples
        --------
        >>> import optml
        >>> problem = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
        >>> print(round(problem.dual().problem.solve(solver="CLARABEL"), 6))
        0.25
        """
        return programs.in_users_units(self.task(merged=False), "dual")

    @_uncompiled_if_hand_sized
    def solve(
        self,
        form: str | None = None,
        solver: Any = "CLARABEL",
        *,
        tol: float = DEFAULT_TOL,
        max_iter: int | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        polish: bool = True,
        options: Mapping[str, Any] | None = None,
    ) -> Solution:
        """Solve the problem, and certify the answer.

        Parameters
        ----------
        form : {"dual", "primal"}
            The cvxpy program that the solver gets. By default that is the dual, unless a statement's is not a box.
        solver : str or cvxpy solver object
            "native", or any of `optml.installed_solvers()`.
        tol : float
            The certificate's tolerance.
        max_iter, time_limit : optional
            Limits on the solver's iterations and seconds.
        n_jobs : int, optional
            The native engine's threads. None uses every core.
        polish : bool
            Whether to solve again on the active set of a cvxpy solver's answer, which makes its zeros exact.
            False returns the solver's own numbers, with a warning if they miss `tol`.
        options : dict, optional
            Passed to the solver, in its own words.

        Returns
        -------
        Solution

        Examples
        --------
        >>> import optml
        >>> problem = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
        >>> problem.solve("primal", "OSQP", options={"polishing": True}).solved_by
        'OSQP'
        """
        form = form or ("dual" if self.formulation.has_standard_form else "primal")
        with threads.using(n_jobs):
            return self._solve(Settings(solver, form, tol, max_iter, time_limit, polish=polish, options=options))

    def _solve(self, settings: Settings) -> Solution:
        def fit_on(data: TrainingSet) -> list[Fit]:
            return [fit(data.task(self.formulation), settings)]

        data, (result,) = with_enough_digits(self.data, fit_on) if settings.polish else (self.data, fit_on(self.data))
        result.certificate.enforce(result.limit, keep=not settings.polish)
        return Solution.of(data.task(self.formulation), result, self.y)

    @_uncompiled_if_hand_sized
    def path(
        self,
        C: Any = None,
        *,
        n_points: int | None = None,
        tol: float = DEFAULT_TOL,
        max_iter: int | None = None,
        n_jobs: int | None = None,
    ) -> CostPath:
        """A certified solution at each of the values `C`, or at `n_points` (20) over a range that suits the data.

        Parameters
        ----------
        C : list of numbers, optional
            Up to 1,000 finite values. They are sorted, and repeats are dropped. The problem's own C is not used.
        n_points : int, optional
            Without `C`, the number of values, evenly spaced in log C.
        tol, max_iter, n_jobs
            As for `solve`, at each value. The solver is the native one.

        Returns
        -------
        CostPath

        Examples
        --------
        >>> import optml
        >>> problem = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
        >>> len(problem.path(n_points=5))
        5
        """
        with threads.using(n_jobs):
            return follow(self.task(), self.y, C, n_points, Settings(tol=tol, max_iter=max_iter))

    @_uncompiled_if_hand_sized
    def certify(
        self,
        alpha: ArrayLike,
        b: Number | None = None,
        w: ArrayLike | None = None,
        slack: ArrayLike | None = None,
        tol: float = DEFAULT_TOL,
        *,
        rho: Number | None = None,
        epsilon: Number | None = None,
    ) -> Certificate:
        """Judge an answer from elsewhere, in floating point. What is left out is worked out from α.

        Parameters
        ----------
        alpha : array
            The multipliers. In regression: α for all points, then α*.
        b, w, slack, rho, epsilon : optional
            The primal's variables. A missing b is the one that is best for this α.
        tol : float
            The tolerance on the gap and the residuals.

        Returns
        -------
        Certificate

        Examples
        --------
        >>> import optml
        >>> problem = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
        >>> problem.certify([0.25, 1e-15, 0.25]).ok, problem.certify([0.3, 0, 0.3]).ok
        (True, False)
        """
        data, task = self.data, self.task(merged=False)
        copies = len(task.form.p) // len(task.rows)
        alpha = _vector(alpha, "alpha", copies * len(self.y)).reshape(copies, -1)
        if alpha[:, self.sample_weight == 0].any():
            raise InputError("alpha is not 0 on a row whose weight is 0. Such rows are not part of the problem.")
        if w is not None and self.kernel.name != "linear":
            raise InputError("Only the linear kernel has an explicit w. Give alpha and b.")
        beta = alpha[:, data.kept].ravel() * task.terms.signs
        if w is not None:
            w = _vector(w, "w", self.X.shape[1])
        elif isinstance(data.gram, FeatureGram):
            w = data.gram.points.combine(task.form.rows, beta)
        if slack is not None:
            slack = _vector(slack, "slack", alpha.size).reshape(copies, -1)[:, data.kept].ravel()
        with np.errstate(all="ignore"):  # a wild answer must fail, not warn
            offsets = offsets_for(task, beta, w, {"b": b, "rho": rho, "epsilon": epsilon})
        return task.described(certify(task.form, Answer(beta, offsets, w, slack), tol))

    @_uncompiled_if_hand_sized
    def solve_exact(self) -> "ExactSolution | Enclosure":
        """The optimum in fractions, with a gap of exactly 0. For RBF, a proved enclosure of the objective."""
        from optml.svm.exact_solution import solve_exactly

        with threads.using(None):
            return solve_exactly(self.exact, lambda: self.task(merged=False))

    @_uncompiled_if_hand_sized
    def check(
        self,
        w: Any = None,
        b: Any = None,
        alpha: Any = None,
        decimals: int | None = None,
        *,
        rho: Any = None,
        epsilon: Any = None,
        margin: Any = None,
        objective: Any = None,
        support: Iterable[Any] | str | None = None,
        boundary: str | None = None,
        f: str | None = None,
        unique: bool | str | None = None,
        separable: bool | str | None = None,
        point: Any = None,
        mean_loss: bool = False,
        **letters: Any,
    ) -> "Check":
        """Grade any parts of an answer against every optimum, and name the mistake.

        Numbers and lists may be text as students type it, such as "(-1, 2)", "1/√5" or LaTeX.

        Parameters
        ----------
        w : list or str, optional
            For the linear kernel.
        b : number or str, optional
            In f = w·x + b.
        alpha : list, dict or str, optional
            One for each point, or for the support vectors only, or named as in "α1 = 1/4". In regression, α − α*.
        decimals : int, optional
            How the numbers were rounded. By default that is read from how they were typed.
        rho, epsilon : number or str, optional
            In the models that have them as variables.
        margin : number or str, optional
            1/‖w‖, or ρ/‖w‖.
        objective : number or str, optional
            The optimal value.
        support : list or str, optional
            The support vectors: indices from 0, coordinates, or text such as "1, 3" that counts from 1.
        boundary : str, optional
            An equation in x1, x2, …, at any scale.
        f : str, optional
            The function, such as "2/3 x^2 - 16/3 x + 9".
        unique, separable : bool or str, optional
            Whether α and b are unique, and whether a hard margin exists.
        point : list or str, optional
            A point in both convex hulls, where no hard margin exists.
        mean_loss : bool, default=False
            Whether the question minimises λ/2 ‖w‖² plus the mean loss, with λ = 1/(Cn). Its α and its objective, which
            are λ times ours, then count too.
        **letters
            A statement's other unknowns and multipliers, such as R or xi.

        Returns
        -------
        Check

        Examples
        --------
        >>> import optml
        >>> problem = optml.SVMProblem([[1, 2], [2, 3], [3, 3], [2, 1], [3, 2]], [1, 1, 1, -1, -1], C=None)
        >>> problem.check(margin="1/sqrt(5)", support=[0, 2, 4], boundary="x1 - 2 x2 + 2 = 0").grade
        'exact'
        >>> problem.check(alpha=[0.50000456, 0, 2.00003325, 0, 2.50003781]).grade
        'converged'
        """
        from optml.textbook.grading.grader import check

        if letters:
            raise InputError(f"The model {self.model} has no {min(letters)} to grade. Leave it out.")
        given = {"w": w, "b": b, "rho": rho, "epsilon": epsilon, "alpha": alpha, "margin": margin}
        given |= {"objective": objective, "support": support, "boundary": boundary, "f": f}
        given |= {"unique": unique, "separable": separable, "point": point}
        with threads.using(None):
            return check(self.exact, self.solve_exact, given, decimals, mean_loss)

    @cached_property
    def exact(self) -> "ExactProblem":
        """This problem in Fractions."""
        from optml.svm.exact_problem import ExactProblem

        return ExactProblem.read(self._typed, self.y, self.kernel, self.formulation)


def _frozen_copy(array: Matrix) -> Matrix:
    return _freeze(array.copy())


def _freeze(array: Matrix) -> Matrix:
    if array is not None:
        for part in [array] if isinstance(array, np.ndarray) else [array.data, array.indices, array.indptr]:
            part.setflags(write=False)
    return array


def _vector(values: Any, name: str, length: int) -> Floats:
    vector = as_floats(values, name, 1)
    if vector.shape != (length,):
        raise InputError(f"{name} must hold {length} numbers, but its shape is {vector.shape}.")
    return vector


def _read_y(target: str | None, y: Any, weights: Floats) -> tuple[Any, Floats]:
    """The two classes, if there are classes, and y as the formulation takes it."""
    if target is None:
        return None, np.zeros(len(weights))
    if y is None:
        raise InputError('y is missing. Give one for each row; only model="one-class" needs none.')
    if target == "values":
        return None, as_targets(y, len(weights))
    classes, signs = as_signs(y, len(weights))
    for label, sign in zip(classes.tolist(), (-1, 1), strict=True):
        if not weights[signs == sign].any():
            raise InputError(f"The class {label!r} has zero total weight. Give one of its rows a positive weight.")
    return classes, signs


def offsets_for(task: Task, beta: Floats, w: Floats | None, given: dict[str, Any]) -> Floats:
    """Each group's multiplier in the coordinates of the task's space. What is not given is the best for this β."""
    best = Answer(beta, np.zeros(len(task.form.sums)), w)
    origin = float(task.data.space.model([task.expansion(best)]).intercepts[0])
    best = Answer(beta, task.form.best_intercepts(task.form.p - gradient_at(task.form, best) - task.form.ridge * beta))
    given = {name: to_float(value, name) for name, value in given.items() if value is not None}
    named = task.formulation.named(origin + best.intercept, best.level)
    if unknown := given.keys() - named.keys():
        raise InputError(f"The model {task.formulation.name} has no variable {min(unknown)}. Leave it out.")
    if not given:
        return best.b
    if not task.formulation.intercept and given["b"]:
        raise InputError(f"This problem has no intercept, so b must be 0, not {given['b']:g}.")
    intercept, level = task.formulation.unnamed(named | given)
    return task.offsets(intercept - origin, level)
