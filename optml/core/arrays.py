"""Type aliases for arrays."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any  # a float64 ndarray or a scipy CSR matrix, one point a row

EPS = float(np.finfo(np.float64).eps)


def sums_by(groups: Ints, values: Floats, count: int = 0) -> Floats:
    """The sum of the values in each of at least `count` groups."""
    return np.asarray(np.bincount(groups, values, count), dtype=np.float64)
