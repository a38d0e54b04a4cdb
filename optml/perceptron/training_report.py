"""What each plane's training took, beside what Novikoff's theorem allows."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from optml.certificate.separating_plane import Plane
from optml.core.arrays import Floats, Matrix
from optml.core.display import Report, Table
from optml.core.errors import IndefiniteKernelError
from optml.kernels.mercer import input_rounding, positive_part, require_symmetric, smallest_eigenvalue
from optml.perceptron.nearest_point import bound_from_start
from optml.perceptron.novikoff import novikoff_bound
from optml.perceptron.update_rules import Schedule

MAX_KERNEL_ROWS = 1_000  # a kernel's margin program has a dense n × n matrix


@dataclass(frozen=True)
class PlaneRecord:
    """One class against the rest. `bound` is infinite if no plane separates them."""

    label: object
    mistakes: int
    updates: int
    bound: float
    radius: float
    margin: float


@dataclass(frozen=True, repr=False)
class TrainingReport(Report):
    """The result of `Perceptron.report`.

    Attributes
    ----------
    method : str
        The perceptron's method.
    planes : list of PlaneRecord
        Each plane's `label`, `mistakes` and `updates`, with Novikoff's `bound`, `radius` and `margin`.

    Examples
    --------
    >>> import optml
    >>> X, y = [[0], [1]], ["no", "yes"]
    >>> optml.Perceptron().fit(X, y).report(X, y).planes[0].label
    'yes'
    """

    method: str
    planes: list[PlaneRecord]

    def tables(self) -> list[Table]:
        header = ("class", "mistakes", "updates", "Novikoff's bound", "R", "γ")
        rows = [
            (p.label, p.mistakes, p.updates, f"{p.bound:.6g}", f"{p.radius:.6g}", f"{p.margin:.6g}")
            for p in self.planes
        ]
        endless = any(math.isinf(plane.bound) for plane in self.planes)
        notes = ["An infinite bound means that no plane separates that class from the rest."] if endless else []
        return [Table(f"Perceptron ({self.method})", header, rows, notes)]

    def as_dict(self) -> dict[str, Any]:
        return {"method": self.method, "planes": [asdict(plane) for plane in self.planes]}


def limit(X: Matrix, y: Floats, start: Plane, schedule: Schedule, summed: int) -> tuple[float, float, float]:
    """The bound, R and γ. An update that sums over up to `summed` points acts as if R² were that many times larger."""
    theorem = novikoff_bound(X, y, intercept=schedule.intercept)
    if theorem.w is None or theorem.b is None:
        return theorem.bound, theorem.radius, theorem.margin
    w, b = start.w / schedule.eta, start.b / schedule.eta
    alignment = b * theorem.b + (w @ theorem.w if w.any() else 0.0)  # a kernel's start has no w
    bound = bound_from_start(summed * theorem.bound, summed * theorem.radius**2, float(w @ w + b * b), float(alignment))
    return float(bound), theorem.radius, theorem.margin


def feature_vectors(gram: Floats) -> Matrix:
    """Points whose inner products are the Gram matrix, up to rounding."""
    require_symmetric(gram)
    smallest = smallest_eigenvalue(gram)
    if smallest < -input_rounding(gram):
        raise IndefiniteKernelError(
            f"Novikoff's theorem needs inner products, but this kernel matrix has the eigenvalue {smallest:.3g}. "
            "Use a kernel that meets Mercer's condition, such as RBF.",
            smallest,
        )
    values, vectors = positive_part(gram)
    return vectors * values**0.5 if len(values) else gram[:, :1]
