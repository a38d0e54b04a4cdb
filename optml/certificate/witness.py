"""The proof that two classes cannot be separated: a point in both convex hulls."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from optml.core.arrays import Floats, Matrix
from optml.core.display import Report, Table, show

HULL_TOLERANCE = 1e-12  # as a share of each feature's weighted spread over the witness's own points
_NEGLIGIBLE = 1e-14  # a multiplier this far below the largest is a solver's noise
_MAX_POLISHED_ENTRIES = 20_000_000


@dataclass(frozen=True, repr=False)
class Witness(Report):
    """Convex weights, summing to 1 over each class, that give both classes the same mean.

    `point` is that mean, or None when it lies in a kernel's feature space. `residual` is the relative distance that
    remains between the two means; it is exactly 0 when the weights are Fractions.

    Attributes
    ----------
    weights : ndarray
        One weight for each point.
    y : ndarray
        The labels, as ±1.
    point : ndarray or None
        The point that lies in both convex hulls.
    residual : float or Fraction
        What is left of the distance between the two means.
    through_origin : bool
        Whether it only rules out planes through the origin. The weights then sum to 1 in all, and Σ weight·y·x = 0.

    Examples
    --------
    >>> import optml
    >>> try:
    ...     optml.SVMProblem([[0], [1], [2]], [1, -1, 1], C=None).solve_exact()
    ... except optml.NotSeparableError as error:
    ...     print(*error.witness.weights)
    1/2 1 1/2
    """

    weights: np.ndarray
    y: np.ndarray
    point: np.ndarray | None
    residual: Any
    through_origin: bool = False

    def tables(self) -> list[Table]:
        where = "a point of the feature space" if self.point is None else f"the point {show(self.point)}"
        rows = [(i + 1, f"{int(self.y[i]):+d}", self.weights[i]) for i in np.flatnonzero(self.weights)]
        title = f"Not separable: {where} lies in the convex hulls of both classes"
        if self.through_origin:
            title = "Not separable through the origin: these weights give Σ weight·y·x = 0"
        return [Table(title, ("point", "y", "weight"), rows)]

    def as_dict(self) -> dict[str, Any]:
        return {"weights": self.weights, "point": self.point, "residual": self.residual}


def convex_weights(multipliers: Floats, y: Floats) -> Floats | None:
    """Non-negative multipliers scaled to sum to 1 over each class, or None if a class has none."""
    weights = np.maximum(multipliers, 0.0)
    positive, negative = weights[y > 0].sum(), weights[y < 0].sum()
    if not (0 < positive < np.inf and 0 < negative < np.inf):
        return None
    return weights / np.where(y > 0, positive, negative)


def check_witness(X: Matrix, y: Floats, multipliers: Floats) -> Witness | None:
    """The witness that the multipliers give, or None if the two weighted means differ by more than rounding."""
    weights = convex_weights(multipliers, y)
    if weights is None:
        return None
    used = np.flatnonzero(weights)
    points, signed = X[used], (weights * y)[used]
    # Measured from one of its own points, so that neither an offset nor a far point of tiny weight hides a distance.
    anchor = points[[np.argmax(weights[used])]]
    centred = points - (sparse.csr_array(np.ones((len(used), 1))) @ anchor if sparse.issparse(points) else anchor)
    difference, spread = signed @ centred, weights[used] @ abs(centred)
    residual = float(np.max(np.abs(difference) / np.where(spread > 0, spread, 1.0)))
    return Witness(weights, y, np.maximum(signed, 0.0) @ points, residual) if residual <= HULL_TOLERANCE else None


def polished_witness(X: Matrix, y: Floats, ray: Floats) -> Witness | None:
    """Solve Farkas' equations again, to full precision and with few points, among the points of the solver's ray."""
    from scipy.optimize import nnls

    rows = _significant(ray)
    columns = np.flatnonzero(abs(X[rows]).sum(axis=0))
    if len(rows) * len(columns) > _MAX_POLISHED_ENTRIES:
        return check_witness(X, y, ray)
    if len(rows) < 2:
        return None
    points = X[rows][:, columns]
    points = points.toarray() if sparse.issparse(points) else points
    points = points - points[np.argmax(ray[rows])]
    spread = np.abs(points).max(axis=0)
    points /= np.where(spread > 0, spread, 1.0)
    equations = np.vstack([points.T * y[rows], y[rows] > 0, y[rows] < 0])
    try:
        solved = nnls(equations, np.append(np.zeros(len(columns)), [1.0, 1.0]))[0]
    except RuntimeError:  # its iteration limit
        return None
    weights, kept = np.zeros(len(y)), _significant(solved)
    weights[rows[kept]] = solved[kept]
    return check_witness(X, y, weights)


def _significant(multipliers: Floats) -> np.ndarray:
    return np.flatnonzero(multipliers > _NEGLIGIBLE * abs(multipliers.max()))
