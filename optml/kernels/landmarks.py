"""The positive part of a kernel that is too large to decompose, taken on a sample of its rows."""

from collections.abc import Sequence

import numpy as np

from optml.core.arrays import Floats, Ints, Matrix
from optml.core.threads import checkpoint
from optml.kernels import mercer
from optml.kernels.base_space import Expansion, Space, require_in_range
from optml.kernels.grams import BLOCK_ENTRIES, FeatureGram
from optml.kernels.models import MatrixModel, Model
from optml.kernels.points import Points
from optml.kernels.spec import Kernel

LANDMARKS = 1_500  # their eigenvectors take about a second
_FAINTEST = 1e-9  # times the largest eigenvalue; a weaker feature is mostly the rounding of the stronger ones
_MOST_ENTRIES = 1e8  # of the features, which are held; past it the weakest are left out
_FEWEST_FEATURES = 50


class LandmarkSpace(Space):
    """Nyström's features φ(x) = K(x, landmarks) · `mixing`, one for each positive eigenvalue on the landmarks."""

    gram: FeatureGram

    def __init__(self, kernel: Kernel, X: Matrix, kept: Ints, weights: Floats) -> None:
        n_rows, shares = len(kept), weights / weights.sum()
        chosen = np.sort(np.random.default_rng(0).choice(n_rows, min(LANDMARKS, n_rows), replace=False, p=shares))
        self.kernel, self.columns = kernel, kept[chosen]
        self.vectors = None if kernel.name == "precomputed" else X[chosen]

        def with_landmarks(rows: Ints) -> Floats:
            checkpoint()
            return mercer.kernel_values(kernel, X, rows, chosen)

        among_landmarks = with_landmarks(chosen)
        mercer.require_symmetric(among_landmarks)
        require_in_range(np.abs(among_landmarks).max())
        values, vectors = _strongest(*mercer.positive_part(among_landmarks), n_rows)
        self.mixing = vectors / np.sqrt(values) if len(values) else np.zeros((len(chosen), 1))
        features = np.empty((n_rows, self.mixing.shape[1]))
        for rows in np.array_split(np.arange(n_rows), 1 + n_rows * len(chosen) // BLOCK_ENTRIES):
            features[rows] = with_landmarks(rows) @ self.mixing

        # An eigenvalue can be small because positive and negative parts cancel on the landmarks, and its feature is
        # then huge on other rows. Each feature is held to the mean square that it has on the landmarks.
        if len(values):
            mean_squares = np.einsum("i,ij,ij->j", shares, features, features)
            damping = np.sqrt(np.minimum(1.0, values / len(chosen) / mean_squares))
            features *= damping
            self.mixing *= damping
        self.gram = FeatureGram(Points(features), np.maximum(features.max(axis=0), -features.min(axis=0)))
        self.notes = (f"K was clipped to its positive part, taken on {len(chosen):,} landmark rows.",)

    def features(self, rows: Ints) -> tuple[Matrix, Floats]:
        return self.gram.points.matrix[rows], np.zeros(self.gram.points.width)

    def model(self, answers: Sequence[Expansion]) -> Model:
        coefficients = self.mixing @ np.array([answer.w for answer in answers]).T
        intercepts = np.array([answer.offset for answer in answers])
        return MatrixModel(self.kernel, self.vectors, self.columns, coefficients, intercepts)


def _strongest(values: Floats, vectors: Floats, n_rows: int) -> tuple[Floats, Floats]:
    """Of rising eigenvalues and their vectors, those that are worth a feature."""
    affordable = max(_FEWEST_FEATURES, int(_MOST_ENTRIES / n_rows))
    keep = np.flatnonzero(values > _FAINTEST * values.max(initial=0.0))[-affordable:]
    return values[keep], vectors[:, keep]
