"""The probabilities of a model file in format version 1: a sigmoid for each class against the rest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from optml.core.arrays import Floats, Matrix
from optml.estimators.classifier import KernelClassifier


@dataclass(frozen=True, eq=False)
class OneVsRestCalibration:
    """`sigmoids` has a row (a, b) of 1 / (1 + exp(a·f + b)) for each decision value f of `estimator`.

    `labels` may hold more than the estimator's classes: those whose rows all had the weight 0.
    """

    estimator: KernelClassifier
    labels: np.ndarray
    sigmoids: Floats

    def predict_proba(self, X: ArrayLike | Matrix) -> Floats:
        slopes, offsets = self.sigmoids.T
        values = self.estimator.decision_function(X).reshape(-1, len(slopes))
        shares = expit(-(slopes * values + offsets))
        if len(slopes) == 1:
            shares = np.hstack([1 - shares, shares])
        shares[~shares.any(axis=1)] = 1  # where every sigmoid gives 0, no class is likelier than another
        probabilities = np.zeros((len(shares), len(self.labels)))
        probabilities[:, np.isin(self.labels, self.estimator.classes_)] = shares / shares.sum(axis=1, keepdims=True)
        return probabilities
