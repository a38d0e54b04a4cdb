"""A primal's and a dual's optimal values on one instance."""

import math
from dataclasses import dataclass

from optml.core.errors import InputError
from optml.textbook.derivations.instances import Instance
from optml.textbook.derivations.optima import HORIZON, CheckedValue, same


class UnusableProgram(InputError):
    """A user's program raised an error on an instance, or cannot be solved."""


@dataclass(frozen=True)
class Trial:
    """Both values, signed for a primal that minimises and a dual that maximises."""

    instance: Instance
    primal: CheckedValue
    dual: CheckedValue

    @property
    def is_void(self) -> bool:
        """Whether both programs are infeasible, as a linear program and its true dual can be."""
        return (self.primal.number, self.dual.number) == (math.inf, -math.inf)

    @property
    def agrees(self) -> bool | None:
        """None if the values cannot settle it."""
        return None if self.is_void else same(self.primal, self.dual)

    @property
    def obstacle(self) -> str:
        """Why the values cannot settle it."""
        numbers = [abs(self.primal.number), abs(self.dual.number)]
        if self.primal.reach or self.dual.reach:
            return "a program is not convex as written, or does not attain its optimum, and the search fell short"
        if any(map(math.isnan, numbers)):
            return "the solver gave no answer that passed the check"
        if self.is_void:
            return "both programs are infeasible"
        if math.isinf(max(numbers)):
            return (
                f"one value is infinite and the other is past {HORIZON:.0e}, as when a small ridge is added to the "
                "Gram matrix; quad_form needs none here"
            )
        return "the values differ by about the tolerance"

    @property
    def direction(self) -> str:
        """What the side on which the dual errs says about it."""
        if self.dual.number == -math.inf:
            return "The dual is infeasible where the primal is not unbounded. Check its constraints."
        if self.dual.number > self.primal.number:
            return "The dual passes the primal, against weak duality: it lacks a constraint, or its objective is wrong."
        return "The dual falls short of the primal: a constraint is too tight, or its objective is wrong."
