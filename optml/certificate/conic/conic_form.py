"""The one form that every convex program is written in before it is judged.

    primal   minimise  f(x) = ½ xᵀPx + qᵀx + r      subject to  s = Ax + b in K
    dual     maximise  r − ½ xᵀPx − bᵀz             subject to  Px + q − Aᵀz = 0,  z in the dual cone of K

K is a product of cones. A row that is `equal` has s = 0 and a free z, and a `linear` one has s ≥ 0 and z ≥ 0.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from optml.certificate.conic.balls import Balls
from optml.certificate.conic.cones import Cones
from optml.certificate.conic.entries import Entries, Numbers
from optml.core.arrays import Bools, Floats, Ints, sums_by


class Point(NamedTuple):
    """Values x and multipliers z, in floats or in `Rationals`."""

    x: Numbers
    z: Numbers


@dataclass(frozen=True)
class ConicForm:
    """The numbers are all `Balls` or all `Rationals`. P is symmetric."""

    P: Entries
    q: Numbers
    r: Numbers
    A: Entries
    b: Numbers
    equal: Bools
    cones: tuple[Cones, ...] = ()

    @cached_property
    def linear(self) -> Bools:
        linear = ~self.equal
        for cones in self.cones:
            linear[cones.rows] = False
        return linear

    @cached_property
    def cone_of(self) -> Ints:
        """For each row, the first row of its cone. A row that is equal or linear is a cone by itself."""
        first = np.arange(len(self.equal))
        for cones in self.cones:
            first[cones.rows] = cones.rows[:, :1]
        return first

    @cached_property
    def centre(self) -> Floats:
        """A direction that leads into K and into its dual cone. It is 0 on equalities."""
        centre = self.linear.astype(float)
        for cones in self.cones:
            centre[cones.rows] = cones.centre()
        return centre

    def numbers(self, values: ArrayLike) -> Numbers:
        """Floats in this form's own arithmetic."""
        return type(self.q).of(np.atleast_1d(np.asarray(values, dtype=float)))

    def rounded(self) -> "ConicForm":
        """The same form in the nearest floats."""
        P, A = (replace(matrix, values=Balls.of(matrix.values.floats())) for matrix in (self.P, self.A))
        q, r, b = (Balls.of(vector.floats()) for vector in (self.q, self.r, self.b))
        return replace(self, P=P, q=q, r=r, A=A, b=b)

    def slack(self, x: Numbers) -> Numbers:
        return self.A.times(x) + self.b

    def objective(self, x: Numbers) -> Numbers:
        return ((self.numbers(0.5) * self.P.times(x) + self.q) * x).total() + self.r

    def gradient(self, point: Point) -> Numbers:
        """Px + q − Aᵀz, the Lagrangian's gradient in x."""
        return self.P.times(point.x) + self.q - self.A.T.times(point.z)

    def without_objective(self) -> "ConicForm":
        nothing = np.zeros(len(self.P.rows), dtype=bool)
        return replace(self, P=self.P.where(nothing), q=self.numbers(np.zeros(len(self.q))), r=self.numbers(0))

    def only(self, rows: Bools) -> "ConicForm":
        """The same objective under these rows, which hold whole cones."""
        new_rows, kept = np.cumsum(rows) - 1, []
        for cones in self.cones:
            own = rows[cones.rows[:, 0]]
            if own.any():
                parts = {name: value[own] for name, value in vars(cones).items()}
                kept.append(replace(cones, **parts | {"rows": new_rows[cones.rows[own]]}))
        A = self.A.part(rows, np.ones(len(self.q), dtype=bool))
        return replace(self, A=A, b=self.b[rows], equal=self.equal[rows], cones=tuple(kept))

    def largest_in_cone(self, sizes: Floats) -> Floats:
        """For each row, the largest of the sizes in its cone."""
        if not self.cones:
            return sizes
        largest = np.zeros(len(sizes))
        np.maximum.at(largest, self.cone_of, sizes)
        return largest[self.cone_of]

    def products(self, s: Floats, z: Floats) -> Floats:
        """For each row, s·z over its cone."""
        return sums_by(self.cone_of, s * z, len(s))[self.cone_of] if self.cones else s * z

    def distances(self, values: Floats, dual: bool) -> Floats:
        """For each row, how far its cone's part of the values is outside K, or outside the dual cone."""
        outside = np.where(self.equal, 0.0 if dual else np.abs(values), np.maximum(-values, 0.0))
        for cones in self.cones:
            points = cones.from_dual(Balls(values[cones.rows])).middle if dual else values[cones.rows]
            outside[cones.rows] = cones.distance(points)[:, None]
        return outside

    def holds(self, values: Balls, dual: bool) -> bool:
        """Whether the balls are proved to be in K or in the dual cone, equalities aside."""
        if not values[self.linear].is_nonnegative().all():
            return False
        return all(
            cones.holds(cones.from_dual(values[cones.rows]) if dual else values[cones.rows]).all()
            for cones in self.cones
        )
