"""The optimum of a statement in fractions, or proved bounds on it where the kernel is irrational."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from optml.certificate import Certificate
from optml.core.display import Report, Table
from optml.core.errors import InputError
from optml.core.handwriting import with_decimal
from optml.core.rationals import rounded
from optml.solvers.optimal_set import OptimalSet
from optml.svm.exact_problem import ExactProblem
from optml.svm.irrationals import Exact, read_exact_table, simplified
from optml.svm.stated.stated_solution import letters_fields, letters_tables

if TYPE_CHECKING:
    from optml.problems.stated import StatedFormulation
    from optml.symbolic.box import Box

_DIGITS = 30  # of an enclosure's ends


@dataclass(frozen=True, repr=False)
class StatedExactSolution(Report):
    """One optimum of a statement, in fractions. f(x) = w·φ(x) + square·K(x, x) + b, where the statement has such an f.

    Attributes
    ----------
    objective : Fraction
    values, multipliers : dict
        The primal's and the dual's unknowns by name, as Fractions or lists of them.
    w, b, square
        Those of f, or None. Only the linear kernel has a w.
    b_interval : pair of Fraction, or None
        Every optimal b, where the dual is a box.
    coefficients : list of Fraction or None
        Each point's factor in w, where the dual is a box.
    squared_norm : Fraction or None
        ‖w‖².
    certificate : Certificate
        Its tolerance is 0.

    Examples
    --------
    >>> import optml
    >>> line = optml.SVMProblem([[0], [1], [2]], [0, 1, 3], model="ridge").solve_exact()
    >>> print(*line.w, line.b, line.objective, *line.decision_function([[5]]))
    1 1/3 5/6 16/3
    """

    objective: Any
    values: dict[str, Any]
    multipliers: dict[str, Any]
    certificate: Certificate | None
    formulation: "StatedFormulation"
    problem: ExactProblem
    w: Any = None
    b: Any = None
    square: Any = 0
    squared_norm: Any = None
    b_interval: tuple[Any, Any] | None = None
    coefficients: list[Any] | None = None
    optimal_betas: "tuple[Box, OptimalSet] | None" = None  # all optimal multipliers, where a box lists them

    @property
    def families(self) -> list[str]:
        """The multipliers that have an entry for each point."""
        return [name for name in self.multipliers if name in self.formulation.letters_of_points]

    @property
    def alpha(self) -> list[Any]:
        """Those multipliers, end to end."""
        return [value for name in self.families for value in self.multipliers[name]]

    @property
    def support(self) -> list[int]:
        """The points at which one of them is not 0."""
        return sorted({i % len(self.problem.y) for i, value in enumerate(self.alpha) if value})

    def decision_function(self, X: ArrayLike) -> list[Exact | float]:
        """f at new points: exactly, unless the kernel is irrational.

        Parameters
        ----------
        X : array of shape (m, d)
            The points.
        """
        if self.b is None:
            raise InputError("This statement has no exact f(x) of the form w.x + b. Read its unknowns from `values`.")
        if self.square and self.problem.kernel == "precomputed":
            raise InputError("A ball's f(x) needs K(x, x), which a precomputed kernel does not give for new points.")
        rows, points = self.problem.kernel_rows(X), read_exact_table(X, "X")
        if self.coefficients is None:
            linear = points @ np.array(self.w)
        else:
            linear = np.array(rows, dtype=object) @ np.array(self.coefficients)
        squares = [self.square and self.square * self.problem.kernel_value(z, z) for z in points]
        return [simplified(first + second + self.b) for first, second in zip(linear, squares, strict=True)]

    def tables(self) -> list[Table]:
        proof = self.certificate.tables() if self.certificate else []
        return [*letters_tables(self, f"{self.formulation.title}: an exact optimum", with_decimal), *proof]

    def as_dict(self) -> dict[str, Any]:
        """The solution as plain data."""
        return letters_fields(self)


@dataclass(frozen=True, repr=False)
class StatedEnclosure(StatedExactSolution):
    """Proved bounds on the optimal objective. The other numbers are floats, and `objective` is the bounds' middle.

    Attributes
    ----------
    lower, upper : Fraction
        The optimal objective lies between them.

    Examples
    --------
    >>> import optml
    >>> best = optml.SVMProblem([[0], [1]], model="svdd", kernel="rbf", gamma=1).solve_exact()
    >>> print(round(float(best.lower), 6), best.upper - best.lower < 1e-25)
    0.31606 True
    """

    lower: Fraction | float = field(kw_only=True)
    upper: Fraction | float = field(kw_only=True)

    def tables(self) -> list[Table]:
        ends = [("at least", rounded(self.lower, "down", _DIGITS)), ("at most", rounded(self.upper, "up", _DIGITS))]
        note = "The Gram matrix is irrational, so the optimum is enclosed by ball arithmetic."
        title = f"{self.formulation.title}: the answer, to floating point"
        return [Table("Optimal objective", (), ends, [note]), *letters_tables(self, title, float)]

    def as_dict(self) -> dict[str, Any]:
        """The bounds and the answer as plain data."""
        return {"lower": self.lower, "upper": self.upper} | letters_fields(self)
