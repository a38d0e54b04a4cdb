"""Solves the standard form through its kernel only as far as asked, and proves nothing. It ranks candidates."""

import numpy as np

from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import Floats
from optml.solvers.native import near_bounds
from optml.solvers.native.decomposition import State
from optml.solvers.native.run import Run


class _Hasty(State):
    def _exact_cost(self, violation: float) -> float:
        """A near goal makes SMO look closer to done than it is, at large C. A quarter was the fastest tried."""
        return super()._exact_cost(violation) / 4


class RoughSolve:
    """One problem from this β, to be taken further with each call of `reach`."""

    def __init__(self, form: StandardForm, beta: Floats) -> None:
        self.form, self.beta = form, beta
        self.state: State | None = None

    def reach(self, enough: float) -> tuple[Answer, float]:
        """Returns the KKT violation too. It is above `enough` where rounding bars the way."""
        form = self.form
        state = self.state = self.state or _Hasty(form, Run(enough=enough), Answer(self.beta, form.sums))
        state.run.enough = enough
        state.optimise()
        # A multiplier that rounding left a hair from its bound would fix b at one end of its interval.
        largest = max(np.abs(state.beta).max(), np.abs(self.beta).max())
        suspects = near_bounds.suspects(state.beta, form.lo, form.hi, largest)
        beta = np.where(suspects, near_bounds.nearest_bounds(state.beta, form.lo, form.hi), state.beta)
        return Answer(beta, form.intercepts(beta, state.gradient)), max(state.violation, state.noise)
