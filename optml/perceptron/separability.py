"""Can a plane separate the two classes? Either answer comes with a proof that is checked on the data."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optml.certificate.separating_plane import Plane, margins, proven_margin, rounding
from optml.certificate.witness import Witness, check_witness, polished_witness
from optml.core.arrays import Floats, Matrix
from optml.core.display import Report, Table
from optml.core.errors import PrecisionError, SizeLimitError
from optml.core.validation import as_matrix, as_signs, flag
from optml.perceptron.planes import exact_widest_plane, folded, mirrored
from optml.perceptron.units import Units, largest_exponents, power_of_two, require_program_fits, unit_choices
from optml.problems.perceptron import feasibility
from optml.solvers.backends import run

_MAX_CONFIRMED_POINTS = 40  # of a witness; exact arithmetic on more would outlast the linear program


@dataclass(frozen=True, repr=False)
class Separability(Report):
    """A plane with y (w·x + b) ≥ 1 on every point, or a witness that there is none.

    Attributes
    ----------
    separable : bool
        Whether there is such a plane. The result itself is true or false with it.
    classes : ndarray
        The two labels, of which the second is y = +1.
    w : ndarray or None
        The plane's normal.
    b : float or None
        Its intercept.
    witness : Witness or None
        Weights that give both classes the same mean.

    Examples
    --------
    >>> import optml
    >>> optml.separability([[0], [1], [2]], [1, -1, 1]).witness.weights.round(6).tolist()
    [0.5, 1.0, 0.5]
    """

    classes: np.ndarray
    w: Floats | None = None
    b: float | None = None
    witness: Witness | None = None

    @property
    def separable(self) -> bool:
        return self.witness is None

    def __bool__(self) -> bool:
        return self.separable

    def tables(self) -> list[Table]:
        if self.witness is not None:
            return self.witness.tables()
        rows = [("w", self.w), ("b", self.b), ("y = +1", self.classes[1]), ("y = −1", self.classes[0])]
        return [Table("Separable: every point has y (w·x + b) ≥ 1", (), rows)]

    def as_dict(self) -> dict[str, Any]:
        witness = None if self.witness is None else self.witness.as_dict()
        return {"separable": self.separable, "classes": self.classes, "w": self.w, "b": self.b, "witness": witness}


def separability(X: Matrix, y: ArrayLike, *, intercept: bool = True) -> Separability:
    """Solve the feasibility LP, and return a separating plane or a point in the convex hulls of both classes.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The points. Numbers may be text such as "1/3", and are read as float64.
    y : array-like of shape (n_samples,)
        Two labels, of which the larger is y = +1.
    intercept : bool, default=True
        False allows only planes through the origin.

    Returns
    -------
    Separability
        `separable`, and either the plane `w`, `b` or a `witness`. Both are checked on the data.

    Raises
    ------
    PrecisionError
        If the classes are so close, for their distance from the origin, that float64 holds neither proof.

    Examples
    --------
    >>> import optml
    >>> optml.separability([[1], [2]], [-1, 1]).separable
    True
    >>> optml.separability([[1], [2]], [-1, 1], intercept=False).separable
    False
    >>> xor = optml.separability([[0, 0], [1, 1], [0, 1], [1, 0]], [-1, -1, 1, 1])
    >>> xor.witness.point.round(6).tolist()
    [0.5, 0.5]
    """
    X = as_matrix(X)
    classes, signs = as_signs(y, X.shape[0])
    proof = plane_or_witness(X, signs, flag(intercept, "intercept"))
    return Separability(classes, witness=proof) if isinstance(proof, Witness) else Separability(classes, *proof)


def plane_or_witness(X: Matrix, y: Floats, intercept: bool = True) -> Plane | Witness:
    """`separability` for checked input."""
    require_program_fits(X)
    if intercept:
        return _any_plane_or_witness(X, y)
    proof = _any_plane_or_witness(*mirrored(X, y))
    if isinstance(proof, Plane):
        return Plane(proof.w, 0.0)
    return Witness(folded(proof.weights), y, np.zeros(X.shape[1]), proof.residual, through_origin=True)


def _any_plane_or_witness(X: Matrix, y: Floats) -> Plane | Witness:
    for units in unit_choices(X):
        for solver in ("HIGHS", "CLARABEL"):
            proof = _solve_feasibility(X, y, units, solver)
            if isinstance(proof, Witness):
                return _confirmed(X, y, proof)
            if proof is not None:
                return proof
    with suppress(SizeLimitError):
        plane, weights = _solve_exactly(X, y, np.array([y.argmin(), y.argmax()]))
        if (proof := _checked_plane(X, y, plane) if plane else check_witness(X, y, weights)) is not None:
            return proof
    raise PrecisionError(
        "float64 has too little precision to prove that these classes are separable, or that they are not: they nearly "
        "touch, for the size of their coordinates. Centre and scale the features."
    )


def _solve_feasibility(X: Matrix, y: Floats, units: Units, solver: str) -> Plane | Witness | None:
    """Whatever the solver leaves behind that passes its check. Its status is not read."""
    program = feasibility(units.X, y)
    pivots = 1000 + 50 * min(X.shape)  # several times the usual number: on a tiny margin, the simplex method stalls
    run(program.problem, solver, max_iter=pivots if solver == "HIGHS" else None)
    if program.w.value is not None:
        return _checked_plane(X, y, units.raw_plane(program.w.value, program.b.value))
    ray = program.constraints["margin"].dual_value
    return None if ray is None else polished_witness(X, y, ray)


def _checked_plane(X: Matrix, y: Floats, plane: Plane) -> Plane | None:
    """The plane, scaled without rounding so that its smallest margin is at least 1, if it separates."""
    smallest = proven_margin(X, y, plane)
    if smallest == 0:
        return None
    factor = 2.0 ** np.ceil(-np.log2(smallest))
    return Plane(plane.w * factor, float(plane.b * factor))


def _confirmed(X: Matrix, y: Floats, witness: Witness) -> Plane | Witness:
    """A witness holds to a tolerance. A small one yields to a plane that clears every point by more than rounding."""
    rows = np.flatnonzero(witness.weights)
    if len(rows) <= _MAX_CONFIRMED_POINTS:
        with suppress(SizeLimitError):
            plane, _ = _solve_exactly(X, y, rows)
            if plane and (margins(X, y, plane) > rounding(X, plane)).all():
                return _checked_plane(X, y, plane) or witness
    return witness


def _solve_exactly(X: Matrix, y: Floats, likely: np.ndarray) -> tuple[Plane | None, Floats]:
    """With each column's largest value near 1, the widest plane is also the one that rounding harms least."""
    scale = power_of_two(largest_exponents(X))
    scaled = X / scale if isinstance(X, np.ndarray) else X.multiply(1 / scale).tocsr()
    plane, weights = exact_widest_plane(scaled, y, likely)
    return plane and Plane(plane.w / scale, plane.b), weights
