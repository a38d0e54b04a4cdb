"""The text of LIBSVM's model files and of svm-scale's range files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from optml.core.arrays import Floats, Matrix
from optml.kernels.spec import Kernel

SVM_TYPES = {"svc": "c_svc", "nu-svc": "nu_svc", "svr": "epsilon_svr", "nu-svr": "nu_svr", "one-class": "one_class"}


@dataclass(frozen=True)
class LibsvmModel:
    """Each pair of classes has f(x) = Σ coefficient × K(vector, x) − rho, a vote for the earlier label if > 0.

    The vectors lie class by class, `counts` of each, and have a coefficient for each other class.
    For a precomputed kernel, a vector is the number of its training row, from 1.
    """

    model: str
    kernel: Kernel
    labels: list[int]
    counts: list[int]
    rho: Floats
    coefficients: Matrix
    vectors: Matrix

    def lines(self, first_index: int) -> Iterator[bytes]:
        """Numbers keep every digit."""
        name, vectors = self.kernel.name, sparse.csr_array(self.vectors)
        yield _line("svm_type", SVM_TYPES[self.model])
        yield _line("kernel_type", "polynomial" if name == "poly" else name)
        if name not in ("linear", "precomputed"):
            yield from (_line(field, getattr(self.kernel, field)) for field in ("degree", "gamma", "coef0"))
        yield _line("nr_class", max(2, len(self.labels)))
        yield _line("total_sv", vectors.shape[0])
        yield _line("rho", *self.rho.tolist())
        if self.labels:
            yield _line("label", *self.labels)
            yield _line("nr_sv", *self.counts)
        yield _line("SV")
        vectors = vectors.sorted_indices()
        indices = vectors.indices + (0 if name == "precomputed" else first_index)
        for row, (start, stop) in enumerate(pairwise(vectors.indptr)):
            own = self.coefficients[row]
            entries = map("{}:{!r}".format, indices[start:stop].tolist(), vectors.data[start:stop].tolist())
            yield _line(*(own if isinstance(own, np.ndarray) else own.toarray()).tolist(), *entries)


def range_lines(factor: Floats, offset: Floats) -> Iterable[bytes]:
    """The map x·factor + offset, written as the values of each feature that it takes to −1 and to 1."""
    low, high = (np.divide(end - offset, factor, out=np.zeros(len(factor)), where=factor != 0) for end in (-1, 1))
    return [_line("x"), _line(-1, 1), *map(_line, range(1, len(factor) + 1), low.tolist(), high.tolist())]


def _line(*words: Any) -> bytes:
    return f"{' '.join(map(str, words))}\n".encode()
