"""What `certify`, `solve`, `solve_exact` and `dual` take as a problem."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import cvxpy as cp
import numpy as np

from optml.convex.lifting import Lifted
from optml.convex.proving import Prover
from optml.core.display import show
from optml.core.errors import InputError, NotConvexError, SizeLimitError
from optml.core.progress import progress

MAX_VARIABLES = 5_000_000
_WORTH_A_DISPLAY = 300  # variables; a smaller problem is done before a spinner could be drawn
_QUOTED = 100  # characters of an expression in a message


def as_problem(problem: Any, parameters: Mapping[str, Any] | None = None) -> cp.Problem:
    """A cvxpy problem that follows the rules of disciplined convex programming."""
    if isinstance(problem, str):
        from optml.problems.stated import plain_program

        problem = plain_program(problem, parameters or {})
    elif parameters:
        raise InputError("parameters are for a statement. In cvxpy, set each Parameter's .value.")
    problem = getattr(problem, "problem", problem)
    if not isinstance(problem, cp.Problem):
        way_on = " Give its .primal() or .dual(), or use its own methods." if hasattr(problem, "primal") else ""
        raise InputError(f"Give a cvxpy.Problem or a statement, not a {type(problem).__name__}.{way_on}")
    size = sum(variable.size for variable in problem.variables())
    if not size:
        raise InputError("The problem has no variables.")
    if size > MAX_VARIABLES:
        raise SizeLimitError(f"The problem has {size:,} variables, and optml's limit is {MAX_VARIABLES:,}.")
    parts = [("its objective", problem.objective)]
    parts += [(each.label or f"constraint {k}", each) for k, each in enumerate(problem.constraints, 1)]
    for name, part in parts:
        if not part.is_dcp():
            raise NotConvexError(
                f"The problem is not convex, as far as cvxpy's rules (DCP) can show: see {name}, "
                f"{show(' '.join(str(part).split())[:_QUOTED])}. No gap can prove an answer to it."
            )
    return problem


@contextmanager
def proving(problem: cp.Problem, tol: float) -> Iterator[Prover]:
    """A prover for the problem, which shows long work on a terminal."""
    is_small = sum(variable.size for variable in problem.variables()) < _WORTH_A_DISPLAY
    with np.errstate(all="ignore"), progress("reading the problem", shown=False if is_small else None) as display:
        yield Prover(Lifted(problem), tol, display)  # whatever overflows fails its check
