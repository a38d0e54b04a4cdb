"""Squared distances, kept so that each gamma costs one `exp` an entry, however many features there are."""

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from optml.core.arrays import Floats, Ints, Matrix
from optml.core.compiled import compiled_in_place
from optml.core.simd import WIDTH, exp2, lanes, load, store
from optml.kernels.points import Points
from optml.kernels.tiles import entry_cost

KEPT_DISTANCES = 2**26  # over all folds: 512 MiB
ENTRY_COST = 0.5  # nanoseconds to read a distance and turn it into a kernel value
_WORTH_KEEPING = 2 * ENTRY_COST  # with few features, the engine's tiles make an entry as fast as it is read
_LOG2_E = float(np.log2(np.e))


def are_worth_keeping(points: Points) -> bool:
    return points.count >= WIDTH and entry_cost(points) > _WORTH_KEEPING


def squared_distances(X: Matrix) -> Floats:
    """They come from norms, which cancel far from the origin, so dense rows are centred first."""
    return euclidean_distances(X - np.median(X, axis=0) if isinstance(X, np.ndarray) else X, squared=True)


def write_rbf_rows(distances: Floats, gamma: float, rows: Ints, out: Floats) -> None:
    """out = exp(−gamma × distances[rows])"""
    _write_powers(distances, -gamma * _LOG2_E, rows, out)


@compiled_in_place
def _write_powers(distances: Floats, factor: float, rows: Ints, out: Floats) -> None:
    width, step = distances.shape[1], lanes(distances)
    for k, row in enumerate(rows):
        for start in range(0, width, step):
            at = min(start, width - step)  # the last vector overlaps the one before
            store(out, k * width + at, exp2(factor * load(distances, row * width + at)))
