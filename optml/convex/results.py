"""What solving any convex program gives: a solution, an exact solution, or a witness that there is none."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import cvxpy as cp
import numpy as np

from optml.certificate.conic.exact_arrays import Rationals
from optml.certificate.program_certificate import ProgramCertificate
from optml.convex.lifting import Lifted, RowBlock
from optml.core.display import Report, Table, shortened_table, show
from optml.core.errors import InputError
from optml.solvers.backends import SolverReport

_LISTED = 20  # constraints that a message names


def _plain(numbers: Any) -> np.ndarray:
    if not isinstance(numbers, Rationals):
        return np.asarray(numbers, dtype=float) + 0.0
    return np.array([Fraction(int(value.p), int(value.q)) for value in numbers.values], dtype=object)


def _unwrapped(array: Any) -> Any:
    return array.item() if isinstance(array, np.ndarray | np.generic) and not array.ndim else array


@dataclass(frozen=True, repr=False)
class _Numbers(Report):
    """Values and multipliers, as floats or as Fractions, looked up by the user's own variables and constraints."""

    _lifted: Lifted
    _x: Any
    _z: Any

    def value(self, expression: cp.Expression | str) -> Any:
        """The value of a variable, or of an affine expression in the variables.

        Parameters
        ----------
        expression : cvxpy.Expression or str
            A variable may also be given by its name.

        Returns
        -------
        number or ndarray
            In the expression's shape. An exact answer has Fractions.
        """
        return self._affine_value(expression, self._x, constant=1)

    def _affine_value(self, expression: cp.Expression | str, x: Any, constant: int) -> Any:
        lifted = self._lifted
        known = {unknown.name: unknown.variable for unknown in lifted.unknowns if unknown.role == "stated"}
        if isinstance(expression, str):
            if expression not in known:
                raise InputError(f"The problem has no variable {expression!r}. It has {', '.join(known)}.")
            expression = known[expression]
        own = {variable.id for variable in lifted.problem.variables()}
        if not (isinstance(expression, cp.Expression) and expression.is_affine()):
            raise InputError("Give a variable of the problem, or an affine expression in its variables.")
        if strangers := [variable for variable in expression.variables() if variable.id not in own]:
            raise InputError(f"The variable {strangers[0].name()} is not part of this problem.")
        if x is None:
            raise InputError("This witness has no such part. One of infeasibility has only multipliers.")
        coefficients = lifted.lift(expression)
        if isinstance(x, Rationals):
            values = coefficients.times(Rationals.joined([lifted.form.numbers(constant), x]))
        else:
            values = coefficients.dot(np.append(constant, x))
        return _unwrapped(_plain(values).reshape(expression.shape))

    def multiplier(self, constraint: cp.Constraint | str) -> Any:
        """A constraint's multiplier, with cvxpy's signs and in the shape of its `dual_value`.

        Parameters
        ----------
        constraint : cvxpy.Constraint or str
            A constraint may also be given by its label.

        Returns
        -------
        number or ndarray
        """
        pieces = [piece for piece in self._lifted.pieces if piece.role == "stated"]
        for piece in pieces:
            if piece.name == constraint if isinstance(constraint, str) else piece.constraint is constraint:
                return self._multiplier_of(piece)
        raise InputError(
            f"That is no constraint of this problem. It has {', '.join(p.name for p in pieces[:_LISTED])}."
        )

    def _multiplier_of(self, piece: RowBlock) -> Any:
        if self._z is None:
            raise InputError("A witness of unboundedness has no multipliers. It has a point and a direction.")
        values = [_unwrapped(value) for value in piece.layout.to_dual_values(_plain(self._z[piece.rows]))]
        return values[0] if len(values) == 1 else values

    def _values(self, x: Any) -> dict[str, Any]:
        plain = np.append(_plain(x), _plain(x[:1]) * 0)  # the last entry is the 0 that the place −1 stands for
        stated = [unknown for unknown in self._lifted.unknowns if unknown.role == "stated"]
        stated.sort(key=lambda unknown: unknown.variable.id)  # as they were declared, not as the objective meets them
        return {unknown.name: _unwrapped(plain[unknown.places]) for unknown in stated}

    def _multipliers(self) -> dict[str, Any]:
        return {piece.name: self._multiplier_of(piece) for piece in self._lifted.pieces if piece.role == "stated"}


@dataclass(frozen=True, repr=False)
class ProgramSolution(_Numbers):
    """The optimum of a convex program, with its certificate. `value` and `multiplier` look numbers up.

    Attributes
    ----------
    objective : float or Fraction
        The optimal value. It is a Fraction from `solve_exact`.
    certificate : ProgramCertificate
        The verdict on these numbers.
    solved_by : str
        The solver that found the answer. It is "native" for optml's own exact method.
    report : SolverReport or None
        What the solver that was asked for said of its own run.
    raw_certificate : ProgramCertificate or None
        The verdict on that solver's own answer, if it left one.

    Examples
    --------
    >>> import cvxpy as cp, optml
    >>> x = cp.Variable(2, name="x")
    >>> budget = cp.sum(x) == 1
    >>> solution = optml.solve_exact(cp.Problem(cp.Minimize(x[0] ** 2 + 2 * x[1] ** 2), [budget]))
    >>> print(solution.objective, *solution.value(x), solution.multiplier(budget))
    2/3 2/3 1/3 -4/3
    """

    objective: Any
    certificate: ProgramCertificate
    solved_by: str
    report: SolverReport | None = None
    raw_certificate: ProgramCertificate | None = None

    def tables(self) -> list[Table]:
        title = (
            f"Solved by {self.solved_by}"
            if self.certificate.ok
            else f"NOT solved: the answer that {self.solved_by} left"
        )
        own = []
        if self.report is not None:
            facts: list[tuple[str, Any]] = [("status", self.report.status)]
            if (raw := self.raw_certificate) is not None:
                figures = raw.residuals | {"least gap": raw.least_gap}
                facts += [("objective", raw.objective)]
                facts += [(name.replace("_", " "), f"{size:.1e}") for name, size in figures.items()]
            own = [Table(f"{self.report.solver}'s own answer", (), facts)]
        return [
            Table(title if self.certificate.tol else "Exact optimum", (), [("objective", show(self.objective))]),
            *shortened_table("Values", self._values(self._x)),
            *shortened_table("Multipliers", self._multipliers()),
            *self.certificate.tables(),
            *own,
        ]

    def as_dict(self) -> dict[str, Any]:
        """The solution as plain data."""
        return {
            "objective": self.objective,
            "solved_by": self.solved_by,
            "values": self._values(self._x),
            "multipliers": self._multipliers(),
            "certificate": self.certificate.as_dict(),
            "report": self.report and vars(self.report).copy(),
            "raw_certificate": self.raw_certificate and self.raw_certificate.as_dict(),
        }


@dataclass(frozen=True, repr=False)
class ProgramWitness(_Numbers):
    """Why a convex program has no optimum.

    If it is infeasible, `multiplier` gives weights that add the constraints up to a contradiction. If it is unbounded,
    `value` gives a feasible point, and `direction` a ray from there along which the objective improves for ever.

    Attributes
    ----------
    kind : {"infeasible", "unbounded"}
    proved : bool
        Whether the check was exact or rigorous. Otherwise it was made in floats.
    residual : float
        What that check in floats left over, relative to the witness's own size. It is 0 for a proof.

    Examples
    --------
    >>> import cvxpy as cp, optml
    >>> x = cp.Variable()
    >>> low, high = x >= 2, x <= 1
    >>> try:
    ...     optml.solve_exact(cp.Problem(cp.Minimize(x), [low, high]))
    ... except optml.InfeasibleError as error:
    ...     print(error.witness.multiplier(low), error.witness.multiplier(high))
    1/2 1/2
    """

    kind: str
    proved: bool
    residual: float = 0.0
    _direction: Any = None

    def direction(self, expression: cp.Expression | str) -> Any:
        """How a variable or an affine expression changes along the ray of an unbounded problem.

        Parameters
        ----------
        expression : cvxpy.Expression or str

        Returns
        -------
        number or ndarray
        """
        return self._affine_value(expression, self._direction, constant=0)

    def involved(self) -> list[str]:
        """The names of the constraints that contradict each other."""
        weights = np.abs(_plain(self._z).astype(float))
        noise = 0.0 if isinstance(self._z, Rationals) else 1e-6 * weights.max()
        stated = [piece for piece in self._lifted.pieces if piece.role == "stated"]
        return [piece.name for piece in stated if (weights[piece.rows] > noise).any()]

    def tables(self) -> list[Table]:
        how = "proved" if self.proved else f"checked in floats to {self.residual:.0e}, which is not a proof"
        if self.kind == "infeasible":
            involved = set(self.involved())
            weights = {name: value for name, value in self._multipliers().items() if name in involved}
            return shortened_table(
                f"Infeasible ({how}): these multipliers add the constraints up to a contradiction", weights
            )
        return [
            *shortened_table(f"Unbounded ({how}): from this feasible point", self._values(self._x)),
            *shortened_table("the objective improves for ever along", self._values(self._direction)),
        ]

    def as_dict(self) -> dict[str, Any]:
        """The witness as plain data."""
        facts = {"kind": self.kind, "proved": self.proved, "residual": self.residual}
        if self.kind == "infeasible":
            return facts | {"multipliers": self._multipliers()}
        return facts | {"values": self._values(self._x), "direction": self._values(self._direction)}
