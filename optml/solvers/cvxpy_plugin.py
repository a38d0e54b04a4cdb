"""The native engine as a cvxpy solver: `problem.solve(solver=optml.NativeSolver())`."""

import time
from typing import Any

import numpy as np
from cvxpy import settings
from cvxpy.reductions.solution import Solution, failure_solution
from cvxpy.reductions.solvers import utilities
from cvxpy.reductions.solvers.qp_solvers.qp_solver import QpSolver

from optml.certificate import DEFAULT_TOL
from optml.core import threads
from optml.core.errors import InputError
from optml.core.validation import positive, whole
from optml.solvers.native import engine
from optml.solvers.native.run import Diverged, Run
from optml.solvers.recognition import Infeasible, RecognisedQP, refuse


class NativeSolver(QpSolver):
    """The native engine as a cvxpy solver, for an SVM dual that you wrote yourself. It fills in the multipliers too.

    `problem.solve` passes it the options `tol`, `max_iter` and `n_jobs`. The certificate is left in
    `problem.solver_stats.extra_stats`.

    Examples
    --------
    >>> import cvxpy as cp, numpy as np, optml
    >>> X, y, alpha = np.array([[3, 3], [4, 3], [1, 1]]), np.array([1, 1, -1]), cp.Variable(3)
    >>> objective = cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(y, alpha)) / 2
    >>> problem = cp.Problem(cp.Maximize(objective), [alpha >= 0, alpha <= 10, y @ alpha == 0])
    >>> print(round(problem.solve(solver=optml.NativeSolver()), 6), problem.solver_stats.extra_stats.ok)
    0.25 True
    """

    def name(self) -> str:
        return "OPTML_NATIVE"

    def import_solver(self) -> None:
        """There is nothing to import."""

    def cite(self, data: Any) -> str:
        return ""

    def solve_via_data(
        self, data: dict, warm_start: bool, verbose: bool, solver_opts: dict, solver_cache: Any = None
    ) -> dict[str, Any]:
        if unknown := set(solver_opts) - {"tol", "max_iter", "n_jobs"}:
            raise InputError(f"NativeSolver has no option {min(unknown)!r}. It takes tol, max_iter and n_jobs.")
        if data.get(settings.BOOL_IDX) or data.get(settings.INT_IDX):
            refuse("it has integer variables")
        max_iter = solver_opts.get("max_iter")
        run = Run(positive(solver_opts.get("tol", DEFAULT_TOL), "tol"), max_iter and whole(max_iter, "max_iter", 1))
        began = time.perf_counter()
        try:
            with threads.using(solver_opts.get("n_jobs")):
                qp = RecognisedQP(*(data[key] for key in ("P", "q", "A", "b", "F", "G")))
                answer, certificate = engine.solve(qp.form, run)
        except Infeasible:
            return {"status": settings.INFEASIBLE}
        except Diverged:
            return {"status": settings.UNBOUNDED}
        certificate.enforce(f"max_iter={max_iter}" if run.exhausted else None)
        x, equalities, inequalities = qp.restore(answer)
        seconds = time.perf_counter() - began
        return {
            "status": settings.OPTIMAL if certificate.ok else settings.OPTIMAL_INACCURATE,
            "value": float(x @ (qp.P @ x) / 2 + qp.q @ x),
            "x": x,
            "multipliers": {self.EQ_CONSTR: equalities, self.NEQ_CONSTR: inequalities},
            "stats": {settings.SOLVE_TIME: seconds, settings.NUM_ITERS: run.steps, settings.EXTRA_STATS: certificate},
        }

    def invert(self, result: dict[str, Any], inverse_data: Any) -> Solution:
        if "x" not in result:
            return failure_solution(result["status"])
        duals: dict[int, np.ndarray] = {}
        for kind, values in result["multipliers"].items():
            duals |= utilities.get_dual_values(values, utilities.extract_dual_value, inverse_data[kind])
        value = result["value"] + inverse_data[settings.OFFSET]
        return Solution(result["status"], value, {inverse_data[self.VAR_ID]: result["x"]}, duals, result["stats"])
