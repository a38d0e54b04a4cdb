"""The explicit feature map of a polynomial kernel."""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from optml.core.arrays import Floats, Matrix
from optml.kernels.spec import Kernel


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
        orderings = [
            math.factorial(kernel.degree) / math.prod(math.factorial(term.count(column)) for column in set(term))
            for term in terms
        ]
        return cls(kernel, np.array(terms, dtype=np.int64).reshape(len(terms), kernel.degree), np.sqrt(orderings))

    def __call__(self, X: Matrix) -> Floats:
        dense = X if isinstance(X, np.ndarray) else X.toarray()
        base = np.column_stack(
            [math.sqrt(self.kernel.gamma) * dense, np.full(len(dense), math.sqrt(self.kernel.coef0))]
        )
        features = np.tile(self.weights, (len(dense), 1))
        for columns in self.factors.T:
            features *= base.take(columns, axis=1)
        return features
