"""The errors of the package."""

from typing import Any


class OptmlError(Exception):
    """Base of every error that optml raises.

    Examples
    --------
    >>> import optml
    >>> try:
    ...     optml.SVMProblem([[0], [1]], [1, 1])
    ... except optml.OptmlError as error:
    ...     print(error)
    y has only one class, 1. A classifier needs rows of two classes.
    """


class InputError(OptmlError, ValueError):
    """The data or a parameter cannot be used. The message names the cause and the fix.

    Examples
    --------
    >>> import optml
    >>> try:
    ...     optml.SVMProblem([[0], [1]], [-1, 1], C=-1)
    ... except optml.InputError as error:
    ...     print(error)
    C must be a positive number, not -1.
    """


class SizeLimitError(InputError):
    """The input is past a stated limit, or needs more memory than is free.

    Examples
    --------
    >>> import optml
    >>> try:
    ...     optml.SVMProblem([[0], [1]], [-1, 1]).path(n_points=5000)
    ... except optml.SizeLimitError as error:
    ...     print(error)
    A path keeps at most 1,000 solutions, not 5,000. Give fewer values of C.
    """


class NotExactError(InputError):
    """An answer in fractions was asked of a problem whose optimum is seldom one."""


class NotConvexError(InputError):
    """The problem is not convex, so no duality gap can prove an answer.

    Examples
    --------
    >>> import cvxpy as cp, optml
    >>> try:
    ...     optml.solve(cp.Problem(cp.Maximize(cp.square(cp.Variable()))))
    ... except optml.NotConvexError:
    ...     print("refused")
    refused
    """


class NoOptimumError(InputError):
    """The problem has no optimum, and `witness` shows why."""

    def __init__(self, message: str, witness: Any = None) -> None:
        super().__init__(message)
        self.witness = witness


class InfeasibleError(NoOptimumError):
    """No point meets all the constraints.

    Attributes
    ----------
    witness : ProgramWitness
        Multipliers that add the constraints up to a contradiction. They have been checked.

    Examples
    --------
    >>> import cvxpy as cp, optml
    >>> x = cp.Variable()
    >>> try:
    ...     optml.solve_exact(cp.Problem(cp.Minimize(x), [x >= 2, x <= 1]))
    ... except optml.InfeasibleError as error:
    ...     print(error.witness.proved)
    True
    """


class UnboundedError(NoOptimumError):
    """The objective improves without limit.

    Attributes
    ----------
    witness : ProgramWitness
        A feasible point, and a direction from it along which the objective improves for ever. They have been checked.

    Examples
    --------
    >>> import cvxpy as cp, optml
    >>> x = cp.Variable()
    >>> try:
    ...     optml.solve_exact(cp.Problem(cp.Minimize(x), [x <= 1]))
    ... except optml.UnboundedError as error:
    ...     print(error.witness.direction(x) < 0)
    True
    """


class NotSeparableError(InfeasibleError):
    """A hard margin was asked of classes whose convex hulls meet.

    Attributes
    ----------
    witness : Witness
        A point in both hulls.

    Examples
    --------
    >>> import optml
    >>> try:
    ...     optml.SVMProblem([[0], [1], [2]], [1, -1, 1], C=None).solve_exact()
    ... except optml.NotSeparableError as error:
    ...     print(*error.witness.point)
    1
    """


class NuError(InputError):
    """ν is too large to be feasible, or too small to leave a margin.

    Attributes
    ----------
    nu_min, nu_max : float or None
        The limit that was passed.

    Examples
    --------
    >>> import optml
    >>> try:
    ...     optml.SVMProblem([[0], [1], [2], [3]], [-1, 1, 1, 1], model="nu-svc", nu=0.9)
    ... except optml.NuError as error:
    ...     print(error.nu_max)
    0.5
    """

    def __init__(self, message: str, nu_min: float | None = None, nu_max: float | None = None) -> None:
        super().__init__(message)
        self.nu_min, self.nu_max = nu_min, nu_max


class IndefiniteKernelError(NotConvexError):
    """The kernel matrix has a negative eigenvalue on Σβ = 0, so the dual is not concave.

    Attributes
    ----------
    min_eigenvalue : float or None
        The smallest eigenvalue that was found.

    Examples
    --------
    >>> import optml
    >>> try:
    ...     optml.SVMProblem([[0, 1], [1, 0]], [-1, 1], kernel="precomputed").solve()
    ... except optml.IndefiniteKernelError as error:
    ...     print(round(error.min_eigenvalue, 6))
    -1.0
    """

    def __init__(self, message: str, min_eigenvalue: float | None = None) -> None:
        super().__init__(message)
        self.min_eigenvalue = min_eigenvalue


class FormulationError(OptmlError):
    """A formulation's cvxpy program and its standard form are proved to have different optima, so one is miswritten.

    Examples
    --------
    >>> import optml
    >>> issubclass(optml.FormulationError, optml.OptmlError)
    True
    """


class SolverError(OptmlError):
    """A solver gave no usable answer.

    Examples
    --------
    >>> import optml
    >>> try:
    ...     optml.SVMProblem([[0], [1], [2], [3]], [1, -1, 1, -1], kernel="rbf").solve(max_iter=1)
    ... except optml.SolverError:
    ...     print("stopped too early")
    stopped too early
    """


class CertificationError(SolverError):
    """The best answer found is too far from optimal to return.

    Attributes
    ----------
    certificate : Certificate
        It says how far.

    Examples
    --------
    >>> import optml
    >>> try:
    ...     optml.SVMProblem([[0], [2]], [-1, 1]).certify([0.1, 0.1]).enforce()
    ... except optml.CertificationError as error:
    ...     print(error.certificate.failed)
    ['complementary_slackness']
    """

    def __init__(self, message: str, certificate: Any = None) -> None:
        super().__init__(message)
        self.certificate = certificate


class PrecisionError(CertificationError, ValueError):
    """The problem, in these units, needs more digits than float64 has.

    Examples
    --------
    >>> import optml
    >>> try:
    ...     optml.SVMProblem([[0], [1e200]], [-1, 1]).solve()
    ... except optml.PrecisionError as error:
    ...     print(error)
    The kernel's values are too large for float64 precision. Scale the features.
    """
