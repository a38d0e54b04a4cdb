"""Runs a cvxpy problem on a solver chosen by name, with one meaning for tolerance and limits."""

import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from optml.core.errors import InputError
from optml.core.validation import positive, whole


@dataclass(frozen=True)
class Backend:
    """What one solver calls its options, and the package that provides it."""

    package: str
    tolerances: tuple[str, ...]
    iterations: tuple[str, ...] = ()
    seconds: str | None = None
    tightest: float = 0.0  # some solvers fail outright when asked for more
    default_iterations: int | None = None


BACKENDS = {
    "CLARABEL": Backend("clarabel", ("tol_gap_abs", "tol_gap_rel", "tol_feas"), ("max_iter",), "time_limit"),
    "OSQP": Backend("osqp", ("eps_abs", "eps_rel"), ("max_iter",), "time_limit", default_iterations=50_000),
    "SCS": Backend("scs", ("eps_abs", "eps_rel"), ("max_iters",), "time_limit_secs", default_iterations=50_000),
    "HIGHS": Backend(
        "highspy",
        ("primal_feasibility_tolerance", "dual_feasibility_tolerance"),
        ("qp_iteration_limit", "simplex_iteration_limit"),
        "time_limit",
        tightest=1e-9,
        default_iterations=200_000,  # its QP method can cycle, and has no limit of its own
    ),
    "PIQP": Backend("piqp", ("eps_abs", "eps_rel", "eps_duality_gap_abs", "eps_duality_gap_rel"), ("max_iter",)),
    "DAQP": Backend("daqp", ("primal_tol", "dual_tol"), ("iter_limit",)),
    "PROXQP": Backend("proxsuite", ("eps_abs", "eps_rel"), ("max_iter",), tightest=1e-9, default_iterations=200),
    "CVXOPT": Backend("cvxopt", ("abstol", "reltol", "feastol"), ("max_iters",), tightest=1e-6),
}
_BUNDLED = ("CLARABEL", "OSQP", "SCS", "HIGHS")
_UNLISTED = Backend("", ())  # any other installed solver runs at its own defaults


@dataclass(frozen=True)
class SolverReport:
    """What a solver said of its own run. It is recorded, never believed."""

    solver: str
    status: str
    objective: float | None = None
    iterations: int | None = None
    seconds: float = field(default=0.0, compare=False)


@cache
def installed_solvers() -> tuple[str, ...]:
    """The names of the installed cvxpy solvers that can solve a quadratic program.

    Examples
    --------
    >>> import optml
    >>> "CLARABEL" in optml.installed_solvers()
    True
    """
    import cvxpy as cp
    from cvxpy.reductions.solvers.defines import QP_SOLVERS, SOLVER_MAP_CONIC

    def has_cones(name: str) -> bool:
        return name in SOLVER_MAP_CONIC and cp.SOC in SOLVER_MAP_CONIC[name].SUPPORTED_CONSTRAINTS

    return tuple(name for name in cp.installed_solvers() if name in QP_SOLVERS or has_cones(name))


def solver_name(solver: Any) -> str:
    """cvxpy's spelling of an installed QP solver's name."""
    name = any_solver(str(solver), "native, ")
    if name not in _BUNDLED and name not in installed_solvers():
        choices = ", ".join(installed_solvers())
        raise InputError(f"The solver {name} cannot solve a quadratic program. Choose from native, {choices}.")
    return name


def any_solver(solver: Any, other_choices: str = "") -> Any:
    """cvxpy's spelling of any installed solver's name, or the solver object that was given."""
    import cvxpy as cp

    if is_solver_object(solver):
        return solver
    if callable(solver):
        raise InputError(
            "A solver here is a name or a cvxpy solver object. Give your own function to optml.compare, or put its "
            "answer in the variables and call optml.certify."
        )
    name = str(solver).upper()
    if name in _BUNDLED or name in cp.installed_solvers():  # listing imports every solver
        return name
    choices = f"Choose from {other_choices}{', '.join(installed_solvers())}"
    if name in BACKENDS:
        raise InputError(f"The solver {name} is not installed. Run `pip install {BACKENDS[name].package}`. {choices}.")
    if name in cp.settings.SOLVERS:
        raise InputError(f"The solver {name} is not installed. cvxpy's install guide says how to add it. {choices}.")
    raise InputError(f"The solver {solver!r} is unknown. {choices}.")


def is_solver_object(solver: Any) -> bool:
    """Whether this is an instance of a cvxpy solver class, as a solver of one's own is given."""
    from cvxpy.reductions.solvers.solver import Solver

    return isinstance(solver, Solver)


def backend_of(solver: Any) -> Backend:
    """The options of a solver named in cvxpy's spelling. A solver object has none that optml knows."""
    return BACKENDS.get(solver, _UNLISTED) if isinstance(solver, str) else _UNLISTED


def solver_options(
    solver: Any, tol: float, max_iter: int | None = None, time_limit: float | None = None
) -> dict[str, Any]:
    """The keyword arguments of `cvxpy.Problem.solve` that give this solver the tolerance and limits."""
    name = any_solver(solver)
    backend = backend_of(name)
    # Without warm_start=False, the options of an earlier solve stick to the problem.
    options: dict[str, Any] = {"solver": name, "warm_start": False}
    options |= dict.fromkeys(backend.tolerances, max(tol, backend.tightest))
    if backend.default_iterations is not None:
        options |= dict.fromkeys(backend.iterations, backend.default_iterations)
    return options | limit_options(name, max_iter, time_limit)


def limit_options(name: Any, max_iter: int | None, time_limit: float | None) -> dict[str, Any]:
    """The limits in this solver's own words. One that it lacks is refused."""
    backend = backend_of(name)
    options: dict[str, Any] = {}
    if max_iter is not None:
        if not backend.iterations:
            raise InputError(f"optml knows no iteration limit for {name}. Leave max_iter out, or use CLARABEL.")
        options |= dict.fromkeys(backend.iterations, whole(max_iter, "max_iter", 1))
    if time_limit is not None:
        if backend.seconds is None:
            raise InputError(f"{name} has no time limit. Leave time_limit out, or use CLARABEL, OSQP, SCS or HIGHS.")
        options[backend.seconds] = positive(time_limit, "time_limit")
    return options


def run(
    problem: Any,
    solver: Any = "CLARABEL",
    tol: float = 1e-10,
    max_iter: int | None = None,
    time_limit: float | None = None,
    own_options: Mapping[str, Any] | None = None,
) -> SolverReport:
    """Solve a cvxpy problem in place. A solver that breaks down gives the status "solver_error".

    `own_options` are in the solver's own words, and override the others.
    """
    import cvxpy as cp

    options = solver_options(solver, tol, max_iter, time_limit) | dict(own_options or {})
    name, start = solver.name() if is_solver_object(solver) else options["solver"], time.perf_counter()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # cvxpy's guess at accuracy; the caller measures it
            problem.solve(**options)
    except (cp.SolverError, ArithmeticError, ValueError, TypeError) as error:  # CVXOPT breaks down with the middle two
        if own_options and (isinstance(error, TypeError) or any(option in str(error) for option in own_options)):
            raise InputError(f"{name} refused the options {dict(own_options)}: {error}") from None
        if isinstance(error, TypeError):
            raise
        return SolverReport(name, "solver_error", seconds=time.perf_counter() - start)
    objective = None if problem.value is None else float(problem.value)
    seconds = time.perf_counter() - start
    return SolverReport(name, problem.status, objective, problem.solver_stats.num_iters, seconds)
