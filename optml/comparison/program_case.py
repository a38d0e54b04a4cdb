"""Any convex program, as a case to compare solvers on. Its bounds are found once, outside the worker."""

import math
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import cloudpickle
import cvxpy as cp
import numpy as np
from cvxpy.lin_ops import lin_utils

from optml.certificate.conic.conic_form import Point
from optml.certificate.raw_answers import judge_program
from optml.comparison.case import Attempt, Case, InWorker, JudgedAnswer, SolverTrial, Truth
from optml.comparison.clock import Clock
from optml.comparison.cvxpy_attempts import attempt_on
from optml.convex.accepting import as_problem
from optml.convex.evaluation import multipliers_in, values_in
from optml.convex.judging_values import ProposedValues
from optml.convex.lifting import Lifted
from optml.convex.no_optimum import raise_if_there_is_none, rounding_note
from optml.convex.proving import Prover
from optml.core.errors import NoOptimumError
from optml.core.progress import Display
from optml.solvers.interior_point import solve_conic

_HINT_TOL = 1e-8  # of the solve that only tells the prover how large things are


class _Frozen:
    """A problem that can cross to another process, and gives each user a copy with nothing solved or cached."""

    def __init__(self, problem: cp.Problem) -> None:
        self._pickled = cloudpickle.dumps((problem.objective, problem.constraints))
        self._next_id = lin_utils.get_id()

    def copy(self) -> cp.Problem:
        # cvxpy numbers its objects in each process from 1, and would take a new variable for one of these.
        lin_utils.ID_COUNTER.count = max(lin_utils.ID_COUNTER.count, self._next_id)
        problem = cp.Problem(*pickle.loads(self._pickled))
        duals = [dual for constraint in problem.constraints for dual in constraint.dual_variables]
        for variable in (*problem.variables(), *duals):
            variable.save_value(None)
        return problem


class ProgramCase(Case):
    """Each form is a program of its own, with bounds of its own. The user's problem is left as it is."""

    def __init__(self, title: str, programs: dict[str, cp.Problem]) -> None:
        """`programs` has the "primal", and the "dual" if that is to be compared."""
        self.title = title
        self._programs = {form: _Frozen(as_problem(program)) for form, program in programs.items()}
        self._provers: dict[str, Prover] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_provers": {}}

    def truth(self, in_worker: InWorker, accuracy: float) -> Truth:
        with np.errstate(all="ignore"):  # whatever overflows fails its check
            self._provers = {form: _searched(program.copy(), accuracy) for form, program in self._programs.items()}
            prover = self._provers["primal"]
            if (note := rounding_note(prover)) is not None:
                self.notes = (*self.notes, note)
                return Truth(None, bounded=None)
            return _truth_from(prover)

    def attempt(self, clock: Clock, trial: SolverTrial) -> Callable[[], Attempt]:
        problem = self._programs[trial.form].copy()
        return partial(attempt_on, problem, clock, trial, partial(_point_in, problem))

    def judge(self, answer: Point, trial: SolverTrial, truth: Truth) -> JudgedAnswer:
        prover = self._provers[trial.form]
        with np.errstate(all="ignore"):
            certificate = ProposedValues(prover, *answer).judged()
        judgement = judge_program(certificate, trial.accuracy, maximises=prover.lifted.sign < 0)
        if trial.form == "dual":
            judgement = judgement._replace(primal=judgement.dual, dual=judgement.primal)
        return JudgedAnswer(judgement)


def _point_in(problem: cp.Problem) -> Point:
    lifted = Lifted(problem)
    return Point(values_in(lifted), multipliers_in(lifted))


def _searched(problem: cp.Problem, tol: float) -> Prover:
    """The bounds owe nothing to any entrant's answer, so the order of the rows changes no verdict."""
    prover = Prover(Lifted(problem), tol, Display())
    origin = Point(np.zeros(len(prover.form.q)), np.zeros(len(prover.form.b)))
    proposal = solve_conic(prover.form, prover.units(prover.scales_at(origin)), _HINT_TOL)
    prover.search(proposal.point if proposal.has_answer else origin)
    return prover


def _truth_from(prover: Prover) -> Truth:
    try:
        raise_if_there_is_none(prover)
    except NoOptimumError as refusal:
        witness = refusal.witness
        if not witness.proved:
            return Truth(None, witness=witness, bounded=None)
        if witness.kind == "infeasible":
            return Truth(False, witness=witness, bounded=None)
        return Truth(True, witness=witness, bounded=False)
    low, high = prover.users_bounds()
    attained, unbeaten = (high, low) if prover.lifted.sign > 0 else (low, high)
    feasible, bounded = math.isfinite(attained) or None, math.isfinite(unbeaten) or None
    if prover.nearest is None or not (feasible and bounded):
        return Truth(feasible, bounded=bounded, bounds=(low, high))
    gap = (high - low) / prover.scales_at(prover.nearest).of_objective(attained)
    return Truth(True, (low + high) / 2 if gap <= prover.tol else None, gap, bounds=(low, high))
