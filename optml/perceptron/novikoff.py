"""Novikoff's theorem: on separable data the perceptron makes at most (R/γ)² updates, in any order.

R is the largest norm of an augmented point (xᵢ, 1), and γ their widest margin about a plane through the origin.
Without an intercept, the points are the xᵢ themselves.
"""

import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from optml.certificate.separating_plane import Plane, margin_ceiling, margins, proven_margin
from optml.certificate.witness import Witness
from optml.core.alerts import CertificateWarning
from optml.core.arrays import EPS, Floats, Matrix
from optml.core.display import Report, Table
from optml.core.errors import PrecisionError, SizeLimitError
from optml.core.validation import as_matrix, as_signs, flag
from optml.perceptron.planes import exact_widest_plane, mirrored
from optml.perceptron.separability import plane_or_witness
from optml.problems.perceptron import novikoff_margin
from optml.solvers.backends import run

_TIGHT = 1e-8  # a margin this close to the widest ends the search
_LOOSE = 1e-3  # and one further off than this gives a warning
_LARGEST_RATIO = 1e150  # of R to γ; its square must fit in a float64


@dataclass(frozen=True, repr=False)
class NovikoffBound(Report):
    """Novikoff's bound, with the plane that proves it whatever a solver did.

    Attributes
    ----------
    radius, margin : float
        R and γ.
    bound : float
        (R/γ)², rounded up. It is infinite if no plane separates the classes.
    gap : float
        No plane has a margin that is wider by more than this share.
    w, b : ndarray and float, or None
        A plane that has y (w·x + b) ≥ 1 on every point, and attains `margin`.
    witness : Witness or None
        Why no plane separates the classes.

    Examples
    --------
    >>> import optml
    >>> optml.novikoff_bound([[0], [1], [2]], [1, -1, 1]).bound
    inf
    """

    radius: float
    margin: float
    bound: float
    gap: float = 0.0
    w: Floats | None = None
    b: float | None = None
    witness: Witness | None = None

    def tables(self) -> list[Table]:
        if self.witness is not None:
            return [Table("Novikoff's bound is infinite: the updates never end", (), []), *self.witness.tables()]
        rows = [("radius R", self.radius), ("margin γ", self.margin), ("(R/γ)²", self.bound)]
        return [Table("Novikoff's bound on the updates from a start at zero", (), rows)]

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"witness": None if self.witness is None else self.witness.as_dict()}


def novikoff_bound(X: Matrix, y: ArrayLike, *, intercept: bool = True) -> NovikoffBound:
    """The most updates that the perceptron can make on these points from w = 0, b = 0, at any step size.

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
    NovikoffBound
        `radius` R, `margin` γ and `bound` = (R/γ)², which is infinite if no plane separates the classes.

    Examples
    --------
    >>> import optml
    >>> round(optml.novikoff_bound([[3, 3], [4, 3], [1, 1]], [1, 1, -1]).bound)
    117
    """
    X, intercept = as_matrix(X), flag(intercept, "intercept")
    _, signs = as_signs(y, X.shape[0])
    with np.errstate(over="ignore"):
        radius = math.sqrt((X * X).sum(axis=1).max() + intercept)
    proof = plane_or_witness(X, signs, intercept)
    if isinstance(proof, Witness):
        return NovikoffBound(radius, 0.0, math.inf, witness=proof)
    points, labels = (X, signs) if intercept else mirrored(X, signs)
    plane, margin, gap = _widest_plane(points, labels, proof)
    if margin == 0 or radius / margin > _LARGEST_RATIO:
        raise PrecisionError("Novikoff's bound for these data is beyond float64's precision. Scale the features.")
    if gap > _LOOSE:
        message = f"The bound holds, but is not the tightest: γ is known only to {gap:.1%}. Standardise the features."
        warnings.warn(message, CertificateWarning, stacklevel=2)
    bound = (radius / margin) ** 2 * (1 + 2 * (X.shape[1] + 4) * EPS)
    return NovikoffBound(radius, margin, bound, gap, plane.w, plane.b if intercept else 0.0)


def _widest_plane(X: Matrix, y: Floats, separating: Plane) -> tuple[Plane, float, float]:
    """The best plane found, its proven margin, and the relative gap to the best upper bound."""
    best, lower, upper = separating, 0.0, math.inf
    for plane, ceiling in _candidates(X, y, separating):
        smallest = proven_margin(X, y, plane)
        margin = smallest / math.hypot(*plane.w, plane.b) if smallest else 0.0
        if margin > lower:
            best, lower = Plane(plane.w / smallest, plane.b / smallest), margin
        upper = min(upper, ceiling)
        if lower >= (1 - _TIGHT) * upper:
            break
    return best, lower, max(1 - lower / upper, 0.0)


def _candidates(X: Matrix, y: Floats, separating: Plane) -> Iterator[tuple[Plane, float]]:
    """Planes, each with a ceiling on γ: the LP's, the margin program's, and the exact optimum if it is needed."""
    plane = separating
    yield plane, margin_ceiling(X, y, np.ones(len(y)))
    program = novikoff_margin(X, y)
    with np.errstate(all="ignore"):  # cvxpy evaluates the objective even at a diverged point
        run(program.problem, "CLARABEL")
    multipliers = program.constraints["margin"].dual_value
    if program.w.value is not None and multipliers is not None and multipliers.max() > 0:
        plane = Plane(program.w.value, float(program.b.value))
        yield plane, margin_ceiling(X, y, np.maximum(multipliers, 0.0))
    with suppress(SizeLimitError):
        exact, _ = exact_widest_plane(X, y, np.argsort(margins(X, y, plane))[: min(2 * X.shape[1] + 2, 100)])
        if exact is not None:
            yield exact, 1 / math.hypot(*exact.w, exact.b)
