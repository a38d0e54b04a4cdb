"""Fits the soft-margin SVM of many small pairs of classes together, which saves each pair's fixed costs."""

import time

import numpy as np

from optml.certificate import Certificate
from optml.certificate.certificate_table import SLACKNESS
from optml.certificate.soft_margins import SoftMargins, judge_each
from optml.core.arrays import Ints
from optml.kernels.grams import FeatureGram, TiledGram
from optml.problems.formulation import Formulation
from optml.problems.svm import SVM
from optml.solvers.native import small_problems
from optml.solvers.native.run import Run
from optml.svm.fitting import Settings
from optml.svm.pair_fits import Batch, PairFits
from optml.svm.training import TrainingSet

# Variables in a batch: enough to outweigh its Python, and few enough to stay in the processor's cache. Between
# those, there are some batches for each thread.
_SMALLEST_BATCH, _LARGEST_BATCH, _BATCHES = 4_000, 30_000, 16


class SmallPairs:
    """`pairs` has a line (negative, positive) for each pair of classes."""

    def __init__(self, data: TrainingSet, formulation: Formulation, settings: Settings, pairs: Ints) -> None:
        self.data, self.formulation, self.settings, self.pairs = data, formulation, settings, pairs
        rows = data.merged_weights.nonzero()[0]
        self.counts = np.bincount(data.labels[rows], minlength=data.n_classes)
        self.rows = np.concatenate(data.class_rows) if data.class_rows else rows

    def batches(self) -> list[Ints]:
        """The pairs that suit this method, in batches."""
        formulation, settings = self.formulation, self.settings
        if not (isinstance(formulation, SVM) and formulation.loss == "hinge" and formulation.intercept):
            return []
        if settings.solver != "native" or settings.max_iter is not None or np.inf == formulation.C:
            return []
        sizes, cap = self.counts[self.pairs].sum(axis=1), formulation.C * float(self.data.weights.max())
        taken = [size for size in set(sizes.tolist()) if small_problems.can_take(self.data.gram, size, cap)]
        chosen = (sizes <= max(taken, default=0)).nonzero()[0]
        ends = sizes[chosen].cumsum()
        if not len(chosen) or ends[-1] <= _SMALLEST_BATCH:
            return [chosen] if len(chosen) else []
        batch_of = ends // min(max(ends[-1] // _BATCHES, _SMALLEST_BATCH), _LARGEST_BATCH)
        return np.split(chosen, np.diff(batch_of).nonzero()[0] + 1)

    def no_fits(self) -> PairFits:
        """An empty record of these pairs' fits."""
        space, gram = self.data.space, self.data.gram
        blank = Certificate(0, 0, 0, {}, {}, "Σβ", tol=self.settings.tol, convex=space.convex)
        like = blank.for_rows(self.rows, space.notes, self.formulation.conditions)
        return PairFits(len(self.pairs), like, gram.points if isinstance(gram, FeatureGram) else None)

    def fit(self, batch: Ints) -> Batch:
        began, problems, tol = time.perf_counter(), self._posed(self.pairs[batch]), self.settings.tol
        beta, b, steps, tidy = small_problems.solve(problems, tol, len(self.pairs))
        passed, figures = judge_each(problems, beta, b, self.data.kept, tol)
        Run(progress=self.settings.progress, steps=int(steps.sum())).report(float(figures[:, SLACKNESS].max()))
        answers = problems.starts, problems.rows, beta, b, steps
        return Batch(batch, *answers, figures, passed & tidy, time.perf_counter() - began)

    def _posed(self, pairs: Ints) -> SoftMargins:
        """Each pair has its variables in the order that `TrainingSet.task` gives them."""
        data, rows, lengths = self.data, self.rows, self.counts[pairs.ravel()]
        ends = np.concatenate([[0], lengths.cumsum()])
        if data.class_rows:
            class_starts = self.counts.cumsum() - self.counts
            rows = rows[np.arange(ends[-1]) + (class_starts[pairs.ravel()] - ends[:-1]).repeat(lengths)]
        positive = pairs[:, 1].repeat(lengths[::2] + lengths[1::2])
        y = np.where(data.labels[rows] == positive, 1.0, -1.0)
        assert isinstance(data.gram, TiledGram) and isinstance(self.formulation, SVM)
        return SoftMargins(data.gram, rows, y, self.formulation.C * data.merged_weights[rows], ends[::2].copy())
