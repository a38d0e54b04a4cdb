"""A program to which the user has added constraints."""

import cvxpy as cp

from optml.core.errors import InputError
from optml.problems.program import Program

_VARIABLES = ("w", "b", "slack", "alpha", "rho", "epsilon")


class ChangedProgram(cp.Problem):
    """An ordinary cvxpy problem that keeps the variables of the program that it came from, by name."""

    origin: Program

    @classmethod
    def of(cls, origin: Program, problem: cp.Problem) -> "ChangedProgram":
        changed = cls(problem.objective, problem.constraints)
        changed.__dict__.update({name: getattr(origin, name) for name in _VARIABLES}, origin=origin)
        return changed

    def subject_to(self, *constraints: cp.Constraint, **named: cp.Constraint) -> "ChangedProgram":
        """As `Program.subject_to`."""
        for constraint in (*constraints, *named.values()):
            if not isinstance(constraint, cp.Constraint):
                kind = type(constraint).__name__
                raise InputError(f"subject_to takes cvxpy constraints, such as program.w >= 0, not a {kind}.")
        labelled = [constraint.set_label(name) for name, constraint in named.items()]
        return self.of(self.origin, cp.Problem(self.objective, [*self.constraints, *constraints, *labelled]))
