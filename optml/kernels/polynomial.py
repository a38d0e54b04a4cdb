"""The explicit feature map of a polynomial kernel."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from optml.core.arrays import Floats, Matrix
from optml.kernels.spec import Kernel

_CACHED_ENTRIES = 2**16  # features that are made at a time


def feature_count(kernel: Kernel, n_features: int) -> int:
    return math.comb(n_features + (kernel.coef0 > 0) + kernel.degree - 1, kernel.degree)


@dataclass(frozen=True)
class Monomials:
    """φ with φ(x)·φ(z) = (gamma x·z + coef0)^degree: by the multinomial theorem, weighted products of features."""

    kernel: Kernel
    factors: np.ndarray  # for each monomial, the columns that it multiplies
    weights: Floats

    @classmethod
    def of(cls, kernel: Kernel, n_features: int) -> "Monomials":
        terms = list(combinations_with_replacement(range(n_features + (kernel.coef0 > 0)), kernel.degree))
        factors = np.array(terms, dtype=np.int64).reshape(len(terms), kernel.degree)
        # A monomial has degree!/Πk! orderings, where k is how often it repeats each column.
        orderings, repeats = np.ones(len(terms)), np.zeros(len(terms))
        for place in range(kernel.degree):
            repeats = 1 + repeats * (factors[:, place] == factors[:, place - 1])
            orderings *= (place + 1) / repeats
        return cls(kernel, factors, np.sqrt(orderings))

    def __call__(self, X: Matrix) -> Floats:
        dense = X if isinstance(X, np.ndarray) else X.toarray()
        base = np.column_stack(
            [math.sqrt(self.kernel.gamma) * dense, np.full(len(dense), math.sqrt(self.kernel.coef0))]
        )
        features, step = np.empty((len(dense), len(self.weights))), max(1, _CACHED_ENTRIES // len(self.weights))
        for start in range(0, len(dense), step):
            part = features[start : start + step]
            part[:] = self.weights
            for columns in self._columns:
                part *= base[start : start + step].take(columns, axis=1)
        return features

    @cached_property
    def _columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.factors.T)
