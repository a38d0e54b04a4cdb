"""Solves the standard form through its kernel only as far as asked, and proves nothing. It ranks candidates."""

import numpy as np

from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import Floats
from optml.solvers.native import dust
from optml.solvers.native.decomposition import State
from optml.solvers.native.run import Run


class _Hasty(State):
    def _exact_cost(self, violation: float) -> float:
        """A near goal makes SMO look closer to done than it is, at large C. A quarter was the fastest tried."""
        return super()._exact_cost(violation) / 4


class RoughSolve:
    """One problem from this β, to be taken further with each call of `reach`."""

    def __init__(self, form: StandardForm, beta: Floats) -> None:
        self.form, self.state = form, _Hasty(form, Run(), Answer(beta, form.sums))

    def reach(self, enough: float) -> tuple[Answer, float]:
        """Returns the KKT violation too. It is above `enough` where rounding bars the way."""
        form, state = self.form, self.state
        state.run.enough = enough
        state.optimise()
        # A multiplier that rounding left a hair from its bound would fix b at one end of its interval.
        suspects = dust.suspects(state.beta, form.lo, form.hi, np.abs(state.beta).max())
        beta = np.where(suspects, dust.nearest_bounds(state.beta, form.lo, form.hi), state.beta)
        return Answer(beta, form.intercepts(beta, state.gradient)), max(state.violation, state.noise)
