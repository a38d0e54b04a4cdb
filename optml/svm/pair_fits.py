"""The fits of all pairs of classes. Those that were solved in a batch are kept as arrays, not as objects."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from optml.certificate import Certificate
from optml.certificate.certificate_table import DUAL, N_FIGURES, CertificateTable
from optml.certificate.standard_form import Answer
from optml.core.arrays import Bools, Floats, Ints
from optml.kernels.base_space import Expansion
from optml.kernels.points import Points
from optml.solvers.backends import SolverReport
from optml.svm.fitting import Fit


class Batch(NamedTuple):
    """The answers of some pairs, whose variables lie end to end. `passed` says which of them are certified."""

    pairs: Ints
    starts: Ints
    rows: Ints
    beta: Floats
    b: Floats
    steps: Ints
    figures: Floats
    passed: Bools
    seconds: float


class PairFits:
    """Indexed by pair, it gives a `Fit`. `alone` holds those that were fitted one by one.

    `like` has the words of a batch's certificates. `features` are the points, where an answer is to hold its w.
    """

    def __init__(self, count: int, like: Certificate, features: Points | None) -> None:
        self.like, self.features = like, features
        self.alone: dict[int, Fit] = {}
        self.expansions: list[Any] = [None] * count  # of Expansion, once every pair has one
        self.steps, self.certified = np.zeros(count, dtype=np.int64), np.zeros(count, dtype=bool)
        self._batches: list[Any] = [None] * count
        self._figures, self._seconds = np.zeros((count, N_FIGURES)), np.zeros(count)

    def add_batch(self, batch: Batch) -> None:
        """Any thread may call this, and the next."""
        pairs, support = batch.pairs, (batch.beta != 0).nonzero()[0]
        self.steps[pairs], self.certified[pairs] = batch.steps, batch.passed
        self._figures[pairs], self._seconds[pairs] = batch.figures, batch.seconds / len(pairs)
        rows, beta, stretches = batch.rows[support], batch.beta[support], support.searchsorted(batch.starts).tolist()
        for index, (start, stop), b in zip(pairs.tolist(), pairwise(stretches), batch.b.tolist(), strict=True):
            terms = rows[start:stop], beta[start:stop]
            w = None if self.features is None else self.features.combine(*terms)
            self.expansions[index], self._batches[index] = Expansion(*terms, w, b), batch

    def add(self, index: int, fit: Fit) -> None:
        self.alone[index], self.expansions[index], self.certified[index] = fit, fit.expansion, False
        self.steps[index] = fit.report.iterations or 0

    def answer_from_batch(self, index: int) -> Answer | None:
        if (batch := self._batches[index]) is None:
            return None
        k = int(batch.pairs.searchsorted(index))
        return Answer(batch.beta[batch.starts[k] : batch.starts[k + 1]], batch.b[k : k + 1], self.expansions[index].w)

    def __len__(self) -> int:
        return len(self.expansions)

    def __getitem__(self, index: int) -> Fit:
        if index in self.alone:
            return self.alone[index]
        answer, certificate = self.answer_from_batch(index), CertificateTable(self.like, self._figures, {})[index]
        assert answer is not None
        return Fit(answer, self.expansions[index], certificate, self._report(np.array([index])), None, None)

    def __iter__(self) -> Iterator[Fit]:
        return map(self.__getitem__, range(len(self)))

    def singles(self) -> list[Fit]:
        """Those that were fitted one by one, in order. Only they can have failed, or met a limit."""
        return [self.alone[index] for index in sorted(self.alone)]

    def certificates(self) -> CertificateTable:
        others = {index: self.alone[index].certificate for index in sorted(self.alone)}
        return CertificateTable(self.like, self._figures, others)

    def reports(self) -> list[SolverReport]:
        """One for each single, and one for all the others."""
        batched = [self._report(self.certified)] if len(self.alone) < len(self) else []
        return [fit.report for fit in self.singles()] + batched

    def _report(self, pairs: Ints | Bools) -> SolverReport:
        objective, steps = float(self._figures[pairs, DUAL].sum()), int(self.steps[pairs].sum())
        return SolverReport("native", "finished", objective, steps, float(self._seconds[pairs].sum()))
