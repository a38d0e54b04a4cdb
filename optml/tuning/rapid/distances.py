"""A fold's squared distances, kept so that each gamma costs one `exp` an entry, however many features there are."""

from copy import copy
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from optml.core.arrays import Floats, Matrix
from optml.kernels.cache import WORTH_CACHING
from optml.kernels.grams import MatrixGram
from optml.kernels.points import Points
from optml.kernels.spaces import Expansion
from optml.kernels.tiles import entry_cost
from optml.svm.training import TrainingSet

KEPT_DISTANCES = 2**26  # over all folds: 512 MiB


def are_worth_keeping(X: Matrix) -> bool:
    """With few features, the engine's tiles make an entry faster than it is read from memory."""
    return entry_cost(Points(X).compacted()) > WORTH_CACHING


class Distances:
    """`model` has read the training rows into `data`."""

    def __init__(self, model: Any, data: TrainingSet, test: Matrix) -> None:
        self.model, self.data, train = copy(model), data, data.X[data.kept]
        if isinstance(train, np.ndarray):  # distances come from norms, which cancel far from the origin
            centre = train.mean(axis=0)
            train, test = train - centre, test - centre
        self.within, self.across = (
            euclidean_distances(train, squared=True),
            euclidean_distances(test, train, squared=True),
        )

    def training_set(self, gamma: float) -> TrainingSet:
        data = copy(self.data)
        data.gram = MatrixGram(_rbf(self.within, gamma), np.ones(len(self.within)))
        return data

    def values(self, gamma: float, answers: list[Expansion]) -> Floats:
        """The test rows' decision values."""
        coefficients = np.zeros((len(self.within), len(answers)))
        for column, answer in enumerate(answers):
            coefficients[answer.rows, column] = answer.beta
        return _rbf(self.across, gamma) @ coefficients + [answer.offset for answer in answers]


def _rbf(distances: Floats, gamma: float) -> Floats:
    values = np.minimum(distances, 140 / gamma)  # keeps slow subnormals out
    values *= -gamma
    return np.exp(values, out=values)
