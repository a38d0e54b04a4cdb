"""`certify`: the verdict on the values that are now in a cvxpy problem."""

import math
from dataclasses import replace

import cvxpy as cp
import numpy as np

from optml.certificate.conic.conic_form import Point
from optml.certificate.program_certificate import PROGRAM_TOL, ProgramCertificate
from optml.convex.accepting import as_problem, proving
from optml.convex.evaluation import multipliers_in, values_in
from optml.convex.judging_values import ProposedValues
from optml.convex.no_optimum import raise_if_there_is_none, rounding_note
from optml.convex.proving import Prover
from optml.core.errors import InfeasibleError, InputError, NoOptimumError
from optml.core.validation import positive
from optml.problems.program import Program


def certify(problem: cp.Problem | Program, tol: float = PROGRAM_TOL) -> ProgramCertificate:
    """Judge the values and multipliers that are now in a convex problem, whoever put them there.

    Parameters
    ----------
    problem : cvxpy.Problem or Program
        Any DCP problem whose variables have values. Multipliers that are missing are found. It is left as it is.
    tol : float
        The tolerance on the relative KKT residuals, and on the distance of the proved bounds.

    Returns
    -------
    ProgramCertificate

    Raises
    ------
    NotConvexError
        If the problem is not convex.
    InfeasibleError, UnboundedError
        If it has no optimum. The error has a checked `witness`.

    Examples
    --------
    >>> import cvxpy as cp, optml
    >>> x = cp.Variable(2)
    >>> problem = cp.Problem(cp.Minimize(cp.norm1(x - 3) + cp.sum_squares(x)), [cp.sum(x) <= 0.5])
    >>> x.value = [0.25, 0.25]
    >>> certificate = optml.certify(problem)
    >>> certificate.proved, certificate.bounds[0] <= 5.625 <= certificate.bounds[1]
    (True, True)
    >>> x.value = [0.3, 0.2]
    >>> optml.certify(problem).ok
    False
    """
    with proving(as_problem(problem), positive(tol, "tol")) as prover:
        if (x := values_in(prover.lifted)) is None:
            search_from_nothing(prover)
            raise InputError("The problem's variables have no values. Solve it first, or use optml.solve.")
        return verdict_on(ProposedValues(prover, x, multipliers_in(prover.lifted)))


def check_conditions(problem: cp.Problem | Program, tol: float) -> ProgramCertificate:
    """The quick part of `certify`, for a problem that holds all its values and multipliers."""
    with proving(as_problem(problem), tol) as prover:
        x = values_in(prover.lifted)
        assert x is not None
        return ProposedValues(prover, x, multipliers_in(prover.lifted)).checked()


def verdict_on(answer: ProposedValues) -> ProgramCertificate:
    """Raises if the problem turns out to have no optimum."""
    certificate = answer.judged()
    if (note := rounding_note(answer.prover)) is not None:
        return replace(certificate, notes=(note,))
    raise_if_there_is_none(answer.prover)
    return certificate


def bounds_of(problem: cp.Problem) -> tuple[float, float]:
    """Bounds on the optimum from one solve. Both are infinite, with one sign, if there is proved to be no optimum."""
    with proving(problem, PROGRAM_TOL) as prover:
        prover.search(Point(np.zeros(len(prover.form.q)), np.zeros(len(prover.form.b))), thorough=False)
        try:
            raise_if_there_is_none(prover)
        except NoOptimumError as error:
            value = prover.lifted.sign * (math.inf if isinstance(error, InfeasibleError) else -math.inf)
            return (value, value) if error.witness.proved and not rounding_note(prover) else (-math.inf, math.inf)
        return prover.users_bounds()


def search_from_nothing(prover: Prover) -> None:
    """For a problem with no answer yet. Raises if it has no optimum."""
    prover.search(Point(np.zeros(len(prover.form.q)), np.zeros(len(prover.form.b))))
    if rounding_note(prover) is None:
        raise_if_there_is_none(prover)
