"""What every feature space provides: a Gram matrix to train on, and the way from answers back to a model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from optml.core.arrays import Floats, Ints, Matrix
from optml.core.errors import PrecisionError
from optml.kernels import mercer
from optml.kernels.grams import Gram
from optml.kernels.models import Model

LARGEST_VALUE = 1e100  # of a kernel; sums of its squares must not overflow


class Expansion(NamedTuple):
    """One answer in a space's own coordinates: w = Σ βⱼ φ(rowsⱼ), w itself if features are explicit, and b."""

    rows: Ints
    beta: Floats
    w: Floats | None
    offset: float

    def times(self, factor: float) -> "Expansion":
        if factor == 1:
            return self
        return Expansion(
            self.rows, factor * self.beta, None if self.w is None else factor * self.w, factor * self.offset
        )


class Space(ABC):
    gram: Gram
    notes: tuple[str, ...] = ()  # what a certificate must say about this Gram matrix
    convex: bool = True  # whether that matrix is known to make the dual concave, so that a gap proves something

    @abstractmethod
    def model(self, answers: Sequence[Expansion]) -> Model:
        """The decision function of these answers, for rows in the user's coordinates."""

    def features(self, rows: Ints) -> tuple[Matrix, Floats]:
        """A factor Φ of these rows' Gram matrix, K = ΦΦᵀ, and the point that was subtracted from each of its rows."""
        values, vectors = mercer.positive_part(self.gram.block(rows, rows))
        factor = vectors * np.sqrt(values) if len(values) else np.zeros((len(rows), 1))
        return factor, np.zeros(factor.shape[1])


def require_in_range(largest_value: float) -> None:
    if not largest_value < LARGEST_VALUE:
        raise PrecisionError("The kernel's values are too large for float64 precision. Scale the features.")


def stacked(answers: Sequence[Expansion]) -> tuple[Ints, Matrix]:
    """The rows that any answer uses, and their coefficients with one column for each answer."""
    if len(answers) == 1:
        return answers[0].rows, answers[0].beta[:, None]
    used = np.concatenate([a.rows for a in answers])
    rows = np.bincount(used).nonzero()[0]
    places = np.searchsorted(rows, used), np.arange(len(answers)).repeat([len(a.rows) for a in answers])
    values, shape = np.concatenate([a.beta for a in answers]), (len(rows), len(answers))
    if len(answers) > 6:  # most pairs then have no use for any one row
        return rows, sparse.csr_array((values, places), shape=shape)
    coefficients = np.zeros(shape)
    coefficients[places] = values
    return rows, coefficients
