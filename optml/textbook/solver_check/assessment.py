"""What the certificate makes of one reply, and whether a miss is the solver's own or one of the textbook's method."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from optml.certificate import Certificate
from optml.core.arrays import Floats
from optml.textbook.solver_check.student_solver import Reply, StudentSolver
from optml.textbook.solver_check.trial_problems import TrialProblem

# A randomised solver may stop early by bad luck, so only a miss in each of so many runs counts against it.
RUNS = 24
_STEADY_RUNS = 4  # so many equal results show that luck plays no part
CERTAIN_FAULTS = ("no end", "error", "not finite", "bounds", "balance")  # which bad luck cannot explain
LIMITS_OF_SMO = ("midpoint b", "equal points", "early stop")  # which the simplified SMO of lecture notes has too
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Assessment:
    """One reply to one problem, which was run with this `seed`. `unlucky` puts a miss down to chance."""

    problem: TrialProblem
    reply: Reply
    seed: int
    tol: float
    varies: bool = False  # whether other runs gave other answers
    unlucky: bool = False

    @cached_property
    def certificate(self) -> Certificate | None:
        """None if there is nothing to judge. A reply without α is judged against the optimal α."""
        reply, problem = self.reply, self.problem
        parts = [part for part in (reply.alpha, reply.b, reply.w) if part is not None]
        if not parts or not all(np.isfinite(part).all() for part in parts):
            return None
        alpha = problem.optimum.alpha if reply.alpha is None else reply.alpha
        return problem.svm.certify(alpha, reply.b, reply.w if problem.kernel == "linear" else None)

    @cached_property
    def accuracy(self) -> float:
        """The certificate's relative gap, or its largest KKT residual if that is less: solvers stop on either."""
        certificate = self.certificate
        if certificate is None:
            return math.inf
        return float(certificate.gap) if self.reply.alpha is None else _accuracy(certificate)

    @cached_property
    def fault(self) -> str | None:
        """The kind of the first thing that is wrong, or None."""
        if self.reply.timed_out or self.reply.crash:
            return "no end" if self.reply.timed_out else "error"
        if self.certificate is None:
            return "not finite"
        if self.accuracy <= self.tol:
            return None
        alpha = self.reply.alpha
        if alpha is None:
            return "plane"
        if self.unlucky:
            return "early stop"
        if abs(alpha @ self.problem.y) > self.tol * np.abs(alpha).sum():
            return "balance"
        if self.certificate.residuals["dual_feasibility"] > self.tol:
            return "bounds"
        if _accuracy(self.problem.svm.certify(alpha)) > self.tol:
            return "equal points" if self._only_equal_points_can_improve(alpha) else "not optimal"
        if _accuracy(self.problem.svm.certify(alpha, self.reply.b)) > self.tol:
            return "midpoint b" if self._b_is_the_last_pairs(alpha) else "b"
        return "w"

    @cached_property
    def margin_intercepts(self) -> Floats:
        """For each point, the b that would put it on its margin under the reply's α."""
        problem = self.problem
        return problem.y - problem.gram @ (np.asarray(self.reply.alpha) * problem.y)

    def violations(self, alpha: Floats) -> Floats:
        """For each pair (i, j), the dual's slope as αᵢyᵢ rises and αⱼyⱼ falls, or 0 if the box forbids that."""
        cap, positive = self.problem.C or math.inf, self.problem.y > 0
        room = self.tol * alpha.max()
        can_grow, can_shrink = alpha < cap - room, alpha > room
        allowed = np.outer(np.where(positive, can_grow, can_shrink), np.where(positive, can_shrink, can_grow))
        return allowed * np.subtract.outer(self.margin_intercepts, self.margin_intercepts)

    def _only_equal_points_can_improve(self, alpha: Floats) -> bool:
        """Simplified SMO skips a pair with η = 0."""
        X, violations = self.problem.X, self.violations(alpha)
        equal = (X[:, None] == X).all(axis=2)
        return bool(violations[~equal].max(initial=0) <= 2 * self.tol < violations[equal].max())

    def _b_is_the_last_pairs(self, alpha: Floats) -> bool:
        """SMO takes b midway between the values of its last pair if both are at a bound, whatever the others need.

        It takes one point's own value if rounding has left that α a hair off its bound.
        """
        distance = np.minimum(np.abs(alpha), np.abs((self.problem.C or math.inf) - alpha))
        at_bound = distance <= _ROUNDING * alpha.max()
        values = self.margin_intercepts[at_bound]
        first, second = np.triu_indices(len(values), 1)
        candidates = np.append((values[first] + values[second]) / 2, values[distance[at_bound] > 0])
        return bool(np.isclose(candidates, self.reply.b or 0.0, rtol=_ROUNDING, atol=_ROUNDING).any())


def assess(solver: StudentSolver, problem: TrialProblem, tol: float) -> Assessment:
    """The first run that passes or has a certain fault; else the best one. Later runs shuffle the rows."""
    runs, varies = [], False
    for seed in range(RUNS):
        posed = problem.on_rows(np.random.default_rng(seed).permutation(len(problem.y))) if seed else problem
        run = Assessment(posed, solver(posed, seed), seed, tol)
        if run.fault is None or run.fault in CERTAIN_FAULTS:
            return run
        runs.append(run)
        varies = not math.isclose(run.accuracy, runs[0].accuracy, rel_tol=tol) or varies
        if len(runs) == _STEADY_RUNS and not varies:
            break
    best = min(runs, key=lambda run: (run.fault not in LIMITS_OF_SMO, run.accuracy))
    return replace(best, varies=varies)


def _accuracy(certificate: Certificate) -> float:
    residuals = certificate.residuals
    feasibility = max(residuals["dual_feasibility"], residuals["stationarity"])
    return float(max(feasibility, min(certificate.gap, max(residuals.values()))))
