"""A cvxpy problem with its variables and constraints by name."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import cvxpy as cp

    from optml.problems.changed_program import ChangedProgram


@dataclass(frozen=True, repr=False)
class Program:
    """A cvxpy problem with its parts by name. A part that this form does not have is None.

    Attributes
    ----------
    problem : cvxpy.Problem
        The program itself.
    constraints : dict
        Its constraints, by name. In a dual, the multiplier of "balance" is the intercept.
    w, b, slack, alpha, rho, epsilon : cvxpy.Expression or None
        The textbook's variables.
    priced : tuple of str
        In a primal, the constraints whose multipliers are α.

    Examples
    --------
    >>> import optml
    >>> optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]).dual()
    Program(maximize over alpha[3]; constraints: nonnegative, balance, cap)
    """

    problem: "cp.Problem"
    constraints: dict[str, "cp.Constraint"]
    w: Any = None
    b: Any = None
    slack: Any = None
    alpha: Any = None
    rho: Any = None
    epsilon: Any = None
    priced: tuple[str, ...] = field(default=("margin",), kw_only=True)

    @classmethod
    def of(cls, objective: "cp.Objective", constraints: dict[str, "cp.Constraint"], **parts: Any) -> "Program":
        """The program with this objective. Each constraint takes its name as its cvxpy label."""
        import cvxpy as cp

        labelled = [constraint.set_label(name) for name, constraint in constraints.items()]
        return cls(cp.Problem(objective, labelled), constraints, **parts)

    def __repr__(self) -> str:
        variables = ", ".join(f"{each.name()}{list(each.shape) or ''}" for each in self.problem.variables())
        return f"Program({self.problem.objective.NAME} over {variables}; constraints: {', '.join(self.constraints)})"

    def subject_to(self, *constraints: "cp.Constraint", **named: "cp.Constraint") -> "ChangedProgram":
        """A new cvxpy problem with more constraints. `optml.solve` and `optml.certify` judge it as it now is.

        Parameters
        ----------
        *constraints : cvxpy.Constraint
            Constraints on this program's variables.
        **named : cvxpy.Constraint
            The same, each with the name that a certificate shows for it.

        Returns
        -------
        cvxpy.Problem
            It also has this program's variables by name, and a `subject_to` of its own.

        Examples
        --------
        >>> import optml
        >>> program = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=None).primal()
        >>> changed = program.subject_to(upright=program.w[0] == 0).subject_to(program.b <= 0)
        >>> print(round(changed.solve(solver="CLARABEL"), 6))
        0.5
        """
        from optml.problems.changed_program import ChangedProgram

        return ChangedProgram.of(self, self.problem).subject_to(*constraints, **named)
