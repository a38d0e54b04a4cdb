"""The sizes against which a convex program's residuals are measured, so that units do not decide the verdict.

Each residual is divided by the size of its own terms. A term that is 0 at the optimum has no size, so it counts as a
small share of the largest in its variable, and as at least the problem's own scale, though that is never put above 1.
"""

from dataclasses import dataclass

import numpy as np

from optml.certificate.conic.conic_form import ConicForm, Point
from optml.core.arrays import Floats, Ints

_SHARE = 1e-3  # of a variable's largest entry; solvers' errors in its other entries are about 1e-9 of that


@dataclass(frozen=True)
class Scales:
    least_x: float  # the problem's own scale for x
    least_objective: float
    x: Floats
    rows: Floats  # of s, and the same throughout a cone
    feasibility: Floats  # the same, but one large coefficient whose variable is 0 cannot hide the rest of its row
    gradient: Floats
    z: Floats  # the change in each multiplier that would change a gradient by its own size

    @classmethod
    def at(cls, form: ConicForm, point: Point, variable_starts: Ints) -> "Scales":
        """`variable_starts` has the first column of each variable."""

        def share_of_variable(sizes: Floats) -> Floats:
            lengths = np.diff(variable_starts, append=len(sizes))
            return _SHARE * np.repeat(np.maximum.reduceat(sizes, variable_starts), lengths)

        A, x, b, q = form.A, np.abs(point.x), np.abs(form.b.floats()), np.abs(form.q.floats())
        in_A, largest_in_P = np.abs(A.values.floats()), float(np.abs(form.P.values.floats()).max(initial=0.0))
        by_row = A.largest_in_rows(in_A)
        from_data = (b / by_row).max(where=by_row > 0, initial=0.0) or (q.max() / largest_in_P if largest_in_P else 0.0)
        least_x = min(1.0, max(float(x.max()), from_data) if from_data else 1.0)
        floors = np.maximum(share_of_variable(x), least_x)
        present, possible = b + A.sizes_dot(x), in_A * floors[A.columns]
        largest, smallest = A.largest_in_rows(possible), 1 / A.largest_in_rows(1 / possible)

        def by_cone(sizes: Floats) -> Floats:
            return form.largest_in_cone(np.where(sizes > 0, sizes, np.finfo(float).tiny))

        slope = max(float(q.max()), largest_in_P * least_x) or 1.0
        terms = q + form.P.sizes_dot(x) + A.T.sizes_dot(np.abs(point.z))
        gradient = terms + np.maximum(share_of_variable(terms), min(1.0, slope))
        effect = form.largest_in_cone(A.largest_in_rows(in_A / gradient[A.columns]))
        return cls(
            least_x=least_x,
            least_objective=min(1.0, slope * least_x),
            x=x + floors,
            rows=by_cone(present + largest),
            feasibility=by_cone(present + np.minimum(largest, np.maximum(smallest, 1.0))),
            gradient=gradient,
            z=1 / np.where(effect > 0, effect, 1.0),
        )

    def of_objective(self, value: float) -> float:
        return max(abs(value), self.least_objective)
