"""Proves that a quadratic ½ xᵀPx is convex: in floats where P is definite, and exactly where it is singular."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from flint import fmpq_mat
from scipy.linalg import lapack
from scipy.sparse.csgraph import connected_components

from optml.certificate.conic.balls import Balls
from optml.certificate.conic.definite import balancing_powers, factorise, in_best_storage, least_eigenvalue
from optml.certificate.conic.elimination import ExactBudget
from optml.certificate.conic.entries import Entries
from optml.certificate.conic.exact_arrays import Rationals
from optml.core.arrays import Bools, Floats, Matrix
from optml.core.errors import NotConvexError, SizeLimitError

# For a diagonal of about 1. A matrix that needs more than the last is not convex, and not just rounded.
_LIFTS = (1e-13, 1e-11, 1e-9)
_SOLID_PIVOT = 1e-7  # of the diagonal; a smaller pivot is left to exact arithmetic
_LARGEST_EXACT = 3_000  # rows of one singular block


@dataclass(frozen=True)
class Curvature:
    """P − diag(least) is proved positive semidefinite. `least` is negative where rounding leaves convexity open."""

    least: Floats
    singular: Bools  # in a block that has curvature, though not in every direction

    @classmethod
    def of(cls, P: Entries) -> "Curvature":
        """In floats. Raises `NotConvexError` if P is indefinite by more than rounding."""
        least, on_diagonal = np.zeros(P.shape[0]), P.rows == P.columns
        least[P.rows[on_diagonal]] = P.values[on_diagonal].lower()
        coupled = np.bincount(P.rows[~on_diagonal], minlength=P.shape[0]) > 0
        if ((P.values.upper() < 0) & ~coupled[P.rows]).any():
            raise _not_convex()
        if coupled.any():
            least[coupled] = _definite(P.part(coupled, coupled))
            if not least[coupled].all():
                for block in blocks_of(P, coupled):
                    part = P.part(block, block)
                    least[block] = definite if (definite := _definite(part)).all() else _nearly_definite(part)
        return cls(least, least < 0)

    def settled_exactly(self, exact_P: Callable[[], Entries], budget: ExactBudget, among: Bools) -> "Curvature":
        """The doubtful blocks that touch `among` get a least of 0, if exact arithmetic proves them semidefinite."""
        least = self.least.copy()
        if (among & (least < 0)).any():
            P = exact_P()
            for block in blocks_of(P, least < 0):
                if (among & block).any() and is_semidefinite(P.part(block, block), budget):
                    least[block] = 0.0
        return Curvature(least, self.singular)


def blocks_of(P: Entries, among: Bools) -> Iterator[Bools]:
    """The sets of variables that P couples."""
    labels = connected_components(P.matrix(np.ones(len(P.rows))), directed=False)[1]
    return (labels == label for label in np.unique(labels[among]))


def _balanced(P: Entries) -> tuple[Matrix, float, Floats]:
    """P scaled to a diagonal of about 1, the norm of its radii, and the squares of the scales."""
    sizes = np.abs(P.values.middle)
    diagonal = P.largest_in_rows(np.where(P.rows == P.columns, sizes, _LIFTS[-1] * sizes))
    scales = balancing_powers(diagonal)
    values = P.values * Balls(scales[P.rows] * scales[P.columns])
    return in_best_storage(P.matrix(values.middle)), 1.01 * float(np.bincount(P.rows, values.radius).max()), scales**2


def _definite(P: Entries) -> Floats:
    G, doubt, squares = _balanced(P)
    return least_eigenvalue(G, doubt) / squares


def _nearly_definite(P: Entries) -> Floats:
    G, doubt, squares = _balanced(P)
    for lift in (*_LIFTS, 2 * doubt + _LIFTS[-1]):
        if (factor := factorise(G, -lift)) is not None:
            return -1.01 * (lift + factor.error + doubt) / squares
    raise _not_convex()


def _not_convex() -> NotConvexError:
    return NotConvexError(
        "The problem is not convex: the matrix of a quadratic form has a negative eigenvalue, larger than rounding "
        "explains. No gap can prove an answer. Correct the matrix, or write the form as sum_squares(F @ x)."
    )


def is_semidefinite(P: Entries, budget: ExactBudget) -> bool:
    """Exactly. A block that floats prove definite is eliminated, and the question passes to its Schur complement."""
    if P.shape[0] > _LARGEST_EXACT:
        raise SizeLimitError(
            f"A singular quadratic form of {P.shape[0]:,} coupled variables is past the limit of {_LARGEST_EXACT:,} "
            "for an exact proof of convexity. Write it as sum_squares(F @ x)."
        )
    budget.spend(P.shape[0] ** 2 / 4)
    matrix = P.values.summed(P.rows * P.shape[0] + P.columns, P.shape[0] ** 2).values.reshape(P.shape)
    while True:
        signs = Rationals(matrix.diagonal()).signs()
        if (signs < 0).any() or any(matrix[signs == 0].ravel()):
            return False
        matrix = matrix[np.ix_(signs > 0, signs > 0)]
        solid = _solid_part(matrix)
        if solid.all():
            return True
        corner, side, rest = (matrix[np.ix_(a, b)] for a, b in ((solid, solid), (solid, ~solid), (~solid, ~solid)))
        bits = max(value.height_bits() for value in corner.diagonal())
        budget.spend_on_dense(len(corner), bits, n_sides=len(rest))
        budget.spend(len(rest) ** 2 * len(corner) * (1 + len(corner) * bits / 500) / 20)
        sides = fmpq_mat(side.tolist())
        complement = fmpq_mat(rest.tolist()) - sides.transpose() * fmpq_mat(corner.tolist()).solve(sides)
        matrix = Rationals.listed(complement.entries()).values.reshape(rest.shape)


def _solid_part(matrix: np.ndarray) -> Bools:
    """Rows that are proved positive definite among themselves. The first one alone always is."""
    solid = np.arange(len(matrix)) == 0
    if len(matrix) > 1:
        listed = np.flatnonzero(matrix.astype(bool))
        floats = np.zeros(matrix.shape)
        floats.flat[listed] = Rationals(matrix.flat[listed] / max(map(abs, matrix.flat[listed]))).floats()
        scales = balancing_powers(floats.diagonal())
        floats *= np.outer(scales, scales)
        _, order, rank, _ = lapack.dpstrf(floats, tol=_SOLID_PIVOT)
        chosen = order[:rank] - 1
        corner = floats[np.ix_(chosen, chosen)]
        if rank and least_eigenvalue(corner, float(Balls.of(corner).radius.sum(axis=1).max()) * 2):
            solid = np.isin(np.arange(len(matrix)), chosen)
    return solid
