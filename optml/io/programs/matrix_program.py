"""An LP or QP as files hold it: matrices, bounds and names."""

from dataclasses import dataclass
from decimal import Context, Decimal

import numpy as np
from scipy import sparse

from optml.core.arrays import Floats
from optml.core.errors import InputError

INFINITE_FROM = 1e19  # files write infinity as 1e20 or 1e30, and rounding has left some just below 1e20
_EVERY_DIGIT = Context(prec=700, traps=[])  # from the largest float down to the smallest
_ASYMMETRY = 1e-12  # of P's largest entry; a product such as MᵀDM can round this unevenly


@dataclass(frozen=True)
class MatrixProgram:
    """Minimise or maximise ½ xᵀPx + qᵀx + r subject to row_low ≤ Ax ≤ row_high and low ≤ x ≤ high."""

    P: sparse.csc_array
    q: Floats
    r: float
    A: sparse.csr_array
    row_low: Floats
    row_high: Floats
    low: Floats
    high: Floats
    maximise: bool
    column_names: list[str]
    row_names: list[str]

    def check(self) -> None:
        """Refuse numbers that state no program."""
        if not len(self.q):
            raise InputError("The program has no variables.")
        if not all(np.isfinite(part).all() for part in (self.P.data, self.q, self.r, self.A.data)):
            raise InputError("A coefficient is NaN or infinite. Only a bound may be infinite.")
        sides = (self.row_names, self.row_low, self.row_high), (self.column_names, self.low, self.high)
        for names, low, high in sides:
            is_usable = (low < np.inf) & (high > -np.inf)
            if not is_usable.all():
                at = int(is_usable.argmin())
                raise InputError(f"{names[at]} must lie between {low[at]:g} and {high[at]:g}, which no number does.")
        if abs(self.P - self.P.T).max() > _ASYMMETRY * abs(self.P).max():
            raise InputError("The matrix of the objective is not symmetric. Store both of its triangles.")


def as_bounds(numbers: Floats) -> Floats:
    """The bounds that these numbers stand for in a file."""
    return np.where(np.abs(numbers) >= INFINITE_FROM, np.copysign(np.inf, numbers), numbers)


def exact_sum(first: str, second: str) -> Decimal:
    """The sum of two decimals, for the ranges of MPS. In floats, 0.3 − 0.1 is not 0.2."""
    return _EVERY_DIGIT.add(Decimal(first), Decimal(second))
