"""Raises the error for a problem that has no optimum, with its checked witness."""

import numpy as np

from optml.certificate.conic.conic_form import Point
from optml.certificate.conic.rays import RAY_TOL, infeasibility_residual, unboundedness_residual
from optml.convex.proving import Prover
from optml.convex.results import ProgramWitness
from optml.core.errors import InfeasibleError, UnboundedError
from optml.solvers.exact_qp import FallsForEver, NoFeasiblePoint
from optml.solvers.interior_point import Proposal, solve_conic

_DATA_ROUNDING = 1e-13  # of the largest bound or cost; a contradiction that is no larger may be an accident of the data
_NAMED = 6


def rounding_note(prover: Prover) -> str | None:
    """What to say if there is no optimum, but so narrowly that an answer in floats is still of use."""
    found, cause = prover.no_optimum, "Its data were probably rounded."
    if isinstance(found, NoFeasiblePoint):
        b = prover.exact.form.b
        shortfall = -(found.z * b).total().floats()[0] / np.abs(found.z.floats()).sum()
        if shortfall <= _DATA_ROUNDING * np.abs(b.floats()).max():
            return f"Exactly as given, the problem is infeasible, but only by {shortfall:.0e}. {cause}"
    if isinstance(found, FallsForEver):
        q, direction = prover.exact.form.q, found.direction
        slope = -(q * direction).total().floats()[0] / np.abs(direction.floats()).sum()
        if slope <= _DATA_ROUNDING * np.abs(q.floats()[direction.signs() != 0]).max():
            return f"Exactly as given, the problem is unbounded, but only with a slope of {slope:.0e}. {cause}"
    return None


def raise_if_there_is_none(prover: Prover) -> None:
    witness = _witness(prover)
    if witness is None:
        return
    how = "proves it" if witness.proved else "shows it, though checked only in floats"
    if witness.kind == "unbounded":
        message = f"The problem is unbounded: its objective improves for ever along a ray. The witness {how}."
        raise UnboundedError(" ".join(filter(None, [message, rounding_note(prover)])), witness)
    names = witness.involved()
    listed = ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
    message = f"The problem is infeasible: no point meets {listed or 'the domains of its atoms'}. The witness {how}."
    raise InfeasibleError(" ".join(filter(None, [message, rounding_note(prover)])), witness)


def _witness(prover: Prover) -> ProgramWitness | None:
    found, form, lifted = prover.no_optimum, prover.form, prover.lifted
    if isinstance(found, NoFeasiblePoint):
        return ProgramWitness(prover.exact, None, found.z, "infeasible", proved=True)
    if isinstance(found, FallsForEver):
        return ProgramWitness(prover.exact, found.x, None, "unbounded", proved=True, _direction=found.direction)
    if not isinstance(found, Proposal):
        return None

    # A ray means "unbounded" only if some point is feasible, so that is asked first.
    origin = Point(np.zeros(len(form.q)), np.zeros(len(form.b)))
    start = solve_conic(form.without_objective(), prover.units(prover.scales_at(origin))._replace(cost=1.0), 1e-10)
    for proposal in (start, found):
        if proposal.infeasible and (residual := infeasibility_residual(form, proposal.point.z)) <= RAY_TOL:
            z, proved = (
                proposal.point.z / np.abs(proposal.point.z).max(),
                not (residual or lifted.doubts or lifted.is_restricted),
            )
            return ProgramWitness(lifted, None, z, "infeasible", proved, residual)
    if found.unbounded and start.has_answer:
        direction = found.point.x / np.abs(found.point.x).max()
        if (residual := unboundedness_residual(form, start.point.x, direction)) <= RAY_TOL:
            return ProgramWitness(lifted, start.point.x, None, "unbounded", False, residual, direction)
    return None
