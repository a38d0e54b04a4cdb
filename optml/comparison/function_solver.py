"""A plain function of a QP's matrices, as a cvxpy solver."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from cvxpy import settings
from cvxpy.reductions.solution import Solution, failure_solution
from cvxpy.reductions.solvers import utilities
from cvxpy.reductions.solvers.qp_solvers.qp_solver import QpSolver
from scipy import sparse

from optml.core.arrays import Floats
from optml.core.errors import InputError, SolverError

_MATRICES = ("P", "q", "F", "G", "A", "b")  # cvxpy's names for P, q, G, h, A and b


class FunctionSolver(QpSolver):
    """`function(P, q, G, h, A, b)` minimises ½ xᵀPx + qᵀx subject to Gx ≤ h and Ax = b.

    It returns x, or (x, z, y) with Px + q + Gᵀz + Aᵀy = 0, or None if it has no answer.
    """

    def __init__(self, function: Callable[..., Any], label: str, options: Mapping[str, Any]) -> None:
        super().__init__()
        self.function, self.options = function, dict(options)
        try:
            signature = inspect.signature(function)
            self.takes_tol = "tol" in signature.parameters
            signature.bind(*_MATRICES, **({"tol": 0.0} if self.takes_tol else {}) | self.options)
        except (TypeError, ValueError) as error:
            raise InputError(f"{label} must take (P, q, G, h, A, b), and then its options: {error}.") from None

    def name(self) -> str:
        return "FUNCTION"

    def import_solver(self) -> None:
        """There is nothing to import."""

    def cite(self, data: dict) -> str:
        return ""

    def solve_via_data(
        self, data: dict, warm_start: bool, verbose: bool, solver_opts: dict, solver_cache: object = None
    ) -> list[Floats]:
        """x, then any multipliers. It is empty if there is no answer."""
        P, q, G, h, A, b = (
            sparse.csc_matrix(data[key]) if sparse.issparse(data[key]) else data[key] for key in _MATRICES
        )
        keywords = ({"tol": solver_opts["tol"]} if self.takes_tol else {}) | self.options
        try:
            returned = self.function(P, q, G, h, A, b, **keywords)
        except MemoryError:
            raise
        except Exception as error:  # cvxpy's caller would take some kinds for a breakdown, and lose the message
            raise SolverError(f"{type(error).__name__}: {error}") from None
        return [] if returned is None else _as_vectors(returned, [len(q), len(h), len(b)])

    def invert(self, found: list[Floats], inverse_data: Any) -> Solution:
        if not found:
            return failure_solution(settings.SOLVER_ERROR)
        x, *multipliers = found
        duals: dict[int, Floats] = {}
        for values, kind in zip(multipliers, (self.NEQ_CONSTR, self.EQ_CONSTR), strict=False):
            duals |= utilities.get_dual_values(values, utilities.extract_dual_value, inverse_data[kind])
        return Solution(settings.OPTIMAL, 0.0, {inverse_data[self.VAR_ID]: x}, duals, {})  # cvxpy finds the value


def _as_vectors(returned: Any, sizes: list[int]) -> list[Floats]:
    parts = returned if isinstance(returned, tuple) else (returned,)
    try:
        vectors = [np.asarray([] if part is None else part, dtype=float).ravel() for part in parts]
    except (TypeError, ValueError):
        vectors = []
    if [len(vector) for vector in vectors] not in (sizes, sizes[:1]):
        n, n_inequalities, n_equalities = sizes
        raise SolverError(
            f"It must return x with {n:,} numbers, or (x, z, y) with {n_inequalities:,} in z and {n_equalities:,} in y."
        )
    return vectors
