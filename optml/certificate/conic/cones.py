"""The cones beyond s = 0 and s ≥ 0. One object holds several cones of one size, with a line of `rows` for each."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from optml.certificate.conic.balls import Balls, norm_above
from optml.certificate.conic.definite import balancing_powers, least_eigenvalue
from optml.core.arrays import EPS, Bools, Floats, Ints

_LOG_ERROR = 16 * EPS  # relative; numpy's log is right to a few units in the last place
_HALVINGS = 12  # of an exponent, in the search for a distance; that gives it to a few percent


@dataclass(frozen=True)
class Cones(ABC):
    rows: Ints
    name: ClassVar[str]

    @abstractmethod
    def centre(self) -> Floats:
        """A direction that is well inside both the cone and its dual."""

    @abstractmethod
    def holds(self, points: Balls) -> Bools:
        """For each cone, whether every point of its balls is proved to be inside."""

    def from_dual(self, points: Balls) -> Balls:
        """A linear map that takes the dual cone onto this one."""
        return points

    def distance(self, points: Floats) -> Floats:
        """About how far along `centre` each point has to go to get inside."""
        size = np.abs(points).max(axis=1)
        low, high = np.full(len(points), -52.0), np.full(len(points), 4.0)

        def inside(exponent: Floats) -> Bools:
            return self.holds(Balls(points + (size * np.exp2(exponent))[:, None] * self.centre()))

        outside = ~inside(np.full(len(points), -40.0)) & (size != 0)
        for _ in range(_HALVINGS if outside.any() else 0):
            middle = (low + high) / 2
            reached = inside(middle)
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return np.where(outside, size * np.exp2(high), 0.0)


class SecondOrder(Cones):
    """(t, x) with ‖x‖ ≤ t"""

    name = "second-order"

    def centre(self) -> Floats:
        return np.eye(1, self.rows.shape[1])[0]

    def holds(self, points: Balls) -> Bools:
        return points[:, 0].lower() >= norm_above(points[:, 1:].magnitude(), axis=1)

    def distance(self, points: Floats) -> Floats:
        return np.maximum(np.linalg.norm(points[:, 1:], axis=1) - points[:, 0], 0.0)


class Exponential(Cones):
    """(x, y, z) with y·exp(x/y) ≤ z and y > 0"""

    name = "exponential"

    def centre(self) -> Floats:
        return np.array([-1.05, 0.556, 1.26])

    def holds(self, points: Balls) -> Bools:
        x, y, z = (points[:, k] for k in range(3))
        positive = (y.lower() > 0) & (z.lower() > 0)
        return positive & (y * (_log(z) - _log(y)) - x).is_nonnegative()

    def from_dual(self, points: Balls) -> Balls:
        """The dual cone is −u·exp(v/u − 1) ≤ w."""
        mapped = Balls(points.middle.copy(), points.radius.copy())
        mapped[:, 0], mapped[:, 1] = points[:, 0] - points[:, 1], -points[:, 0]
        return mapped


@dataclass(frozen=True)
class Power(Cones):
    """(x, z) with Π xₖ^αₖ ≥ |z| and x ≥ 0. `exponents` has each cone's α, which sum to 1."""

    exponents: Floats
    name = "power"

    def centre(self) -> Floats:
        return np.append(np.ones(self.rows.shape[1] - 1), 0.0)

    def _alpha(self) -> Balls:
        return Balls(self.exponents, np.full(self.exponents.shape, 2 * EPS))  # 1/3 or 1 − α was rounded

    def holds(self, points: Balls) -> Bools:
        x, z = points[:, :-1], Balls(np.maximum(points[:, -1].magnitude(), 1e-300))
        terms, excess = self._alpha() * _log(x), -_log(z)
        for k in range(terms.middle.shape[1]):
            excess = excess + terms[:, k]
        return (x.lower() > 0).all(axis=1) & excess.is_nonnegative()

    def from_dual(self, points: Balls) -> Balls:
        """The dual cone is Π (uₖ/αₖ)^αₖ ≥ |w|."""
        mapped = Balls(points.middle.copy(), points.radius.copy())
        mapped[:, :-1] = points[:, :-1] * self._alpha().reciprocal()
        return mapped


class Semidefinite(Cones):
    """The lower triangle, row by row, of a positive semidefinite matrix."""

    name = "semidefinite"

    @staticmethod
    def places(order: int) -> Ints:
        """Where each entry of the matrix is in the triangle."""
        i, j = np.indices((order, order))
        return np.maximum(i, j) * (np.maximum(i, j) + 1) // 2 + np.minimum(i, j)

    @property
    def order(self) -> int:
        return int(np.sqrt(2 * self.rows.shape[1]))

    def centre(self) -> Floats:
        return np.eye(self.order)[np.tril_indices(self.order)]

    def holds(self, points: Balls) -> Bools:
        def is_definite(matrix: Balls) -> bool:
            scales = balancing_powers(matrix.middle.diagonal())
            scaled = matrix * Balls(np.outer(scales, scales))
            return least_eigenvalue(scaled.middle, 1.01 * float(scaled.radius.sum(axis=1).max())) > 0

        return np.array([is_definite(points[k][self.places(self.order)]) for k in range(len(points))])

    def from_dual(self, points: Balls) -> Balls:
        """The multiplier of an entry off the diagonal stands for two entries of the dual matrix."""
        return points * Balls((1 + self.centre()) / 2)

    def distance(self, points: Floats) -> Floats:
        if not np.isfinite(points).all():
            return np.full(len(points), np.inf)
        return np.maximum(-np.linalg.eigvalsh(points[:, self.places(self.order)])[:, 0], 0.0)


def _log(x: Balls) -> Balls:
    """The slope of log is at most 1/lower. The result means nothing where x is not positive."""
    middle = np.log(x.middle)
    return Balls(middle, 1.01 * x.radius / x.lower() + _LOG_ERROR * np.abs(middle))
