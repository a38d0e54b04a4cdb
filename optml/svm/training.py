"""Training rows made ready once, and the problems that are posed on them."""

import copy
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from optml.certificate import Certificate
from optml.certificate.standard_form import Answer, StandardForm
from optml.core.arrays import Floats, Ints, Matrix
from optml.kernels.cache import WORTH_CACHING, CachedGram
from optml.kernels.duplicates import first_copies
from optml.kernels.grams import FeatureGram, TiledGram, non_zero_terms
from optml.kernels.spaces import Expansion, Space, can_be_finer, embed
from optml.kernels.spec import Kernel
from optml.problems.formulation import Formulation, Terms


class TrainingSet:
    """Rows of weight 0 are dropped, the rest are placed in the kernel's space, and equal rows become one.

    `y` holds class numbers from 0, or float targets, or is None. Indices here count the kept rows; `kept` turns them
    into the caller's. `movable` is the formulation's: whether the points may be centred. `narrow` is as in `embed`.
    """

    def __init__(
        self,
        X: Matrix,
        y: np.ndarray | None,
        weights: Floats,
        kernel: Kernel,
        indefinite: str = "raise",
        movable: bool = True,
        narrow: bool = False,
    ) -> None:
        self.X, self.kernel, self.movable, self._indefinite, self._narrow = X, kernel, movable, indefinite, narrow
        self.kept = weights.nonzero()[0]
        y = np.zeros(len(weights)) if y is None else y
        y, self.weights = (y, weights) if len(self.kept) == len(weights) else (y[self.kept], weights[self.kept])
        self.targets = y + 0.0 if y.dtype.kind == "f" else None
        self.labels: Any = y if self.targets is None else np.zeros(len(y), dtype=np.int64)
        self.n_classes = int(self.labels.max()) + 1
        self._place(embed(kernel, X, self.kept, self.weights, indefinite, movable, finest=False, narrow=narrow))

    def _place(self, space: Space) -> None:
        self.space, self.gram = space, space.gram
        self.first_copy = self.first_copies(self.labels if self.targets is None else self.targets.view(np.int64))
        self.merged_weights = np.bincount(self.first_copy, self.weights, len(self.kept))
        self.class_rows = []  # needed only where a pair of classes is not all the rows
        if self.n_classes > 2:
            rows = self.merged_weights.nonzero()[0]
            rows = rows[np.argsort(self.labels[rows].astype(np.uint16), kind="stable")]
            ends = np.bincount(self.labels[rows]).cumsum().tolist()
            self.class_rows = [rows[start:stop] for start, stop in pairwise([0, *ends])]

    def finer(self) -> "TrainingSet | None":
        """The same rows in a slower space that keeps more digits, if there is one."""
        if not can_be_finer(self.space, self.kernel, self.X):
            return None
        twin = copy.copy(self)
        twin._place(embed(self.kernel, self.X, self.kept, self.weights, "raise", self.movable, finest=True))
        return twin

    def uncentred(self) -> "TrainingSet":
        """The same rows where the user put them."""
        if not self.movable:
            return self
        twin = copy.copy(self)
        twin.movable = False
        twin._place(embed(self.kernel, self.X, self.kept, self.weights, self._indefinite, False, False, self._narrow))
        return twin

    def regrouped(self, labels: Ints, weights: Floats) -> "TrainingSet":
        """The kept rows in the same space, with other class numbers and weights. A weight may be 0."""
        twin = copy.copy(self)
        twin.labels, twin.weights, twin.n_classes = labels, weights, int(labels.max()) + 1
        twin._place(self.space)
        return twin

    def cached(self, megabytes: float) -> "TrainingSet":
        """A twin for one thread that keeps kernel values, or this set itself if they are cheaper to compute again."""
        if self.gram.cost <= WORTH_CACHING or isinstance(self.gram, FeatureGram):
            return self
        twin = copy.copy(self)
        twin.gram = CachedGram(self.gram, self.labels * (self.n_classes > 2), megabytes)
        return twin

    def first_copies(self, labels: Ints) -> Ints:
        """For each row, the first that is the same point with the same one of these labels."""
        gram = self.space.gram
        return first_copies(gram.points.matrix, labels) if isinstance(gram, TiledGram) else np.arange(len(labels))

    def task(self, formulation: Formulation, classes: tuple[int, int] = (0, 1), merged: bool = True) -> "Task":
        """One problem on these rows. A classifier's is between the `classes` (negative, positive)."""
        return self.task_on(formulation, *self.chosen(classes, merged))

    def chosen(self, classes: tuple[int, int], merged: bool) -> tuple[Ints, Floats, Floats]:
        """The rows of that problem, their labels as ±1 or their targets, and their weights."""
        weights: Any = self.merged_weights if merged else self.weights
        if not self.class_rows:
            rows = weights.nonzero()[0]
        else:
            rows = np.concatenate([self.class_rows[c] if merged else np.flatnonzero(self.labels == c) for c in classes])
        y = np.where(self.labels[rows] == classes[1], 1.0, -1.0) if self.targets is None else self.targets[rows]
        return rows, y, weights[rows]

    def task_on(self, formulation: Formulation, rows: Ints, y: Floats, weights: Floats) -> "Task":
        shift = 0.0
        if self.targets is not None and formulation.intercept:  # centred targets keep their digits, and move only b
            shift = float(np.partition(y, len(y) // 2)[len(y) // 2])
        formulation.check(y, weights)
        terms = formulation.terms(y - shift if shift else y)
        each_variable = np.tile(rows, 2) if len(terms.p) > len(rows) else rows
        form = StandardForm(self.gram, each_variable, *terms.for_weights(weights))
        return Task(self, formulation, rows, y, weights, shift, terms, form)

    def shared_out(self, values: Floats, rows: Ints, cap: float) -> Floats:
        """The rows' parts of their first copies' multipliers, which `values` lists along its last axis, by weight."""
        weights, total = self.weights[rows], self.merged_weights[self.first_copy[rows]]
        return np.where(np.abs(values) == cap * total, np.copysign(cap * weights, values), values * (weights / total))


@dataclass(frozen=True)
class Task:
    """One formulation on some rows. `terms` and `form` are for the targets y − shift."""

    data: TrainingSet
    formulation: Formulation
    rows: Ints
    y: Floats
    weights: Floats
    shift: float
    terms: Terms
    form: StandardForm

    def by_row(self, values: Floats) -> Floats:
        """A value for each variable, as one line for each time that the variables run through the rows."""
        return values.reshape(-1, len(self.rows))

    def offsets(self, intercept: float, level: float) -> Floats:
        """Each group's multiplier."""
        return intercept + (np.array([-level, level]) if len(self.form.sums) == 2 else np.zeros(len(self.form.sums)))

    def described(self, certificate: Certificate) -> Certificate:
        """A certificate of `form`, in the formulation's words and with the caller's row numbers."""
        notes = self.data.space.notes + certificate.notes
        certificate = certificate if self.data.space.convex else replace(certificate, convex=False)
        return certificate.for_rows(self.data.kept[self.rows], notes, self.formulation.conditions)

    def expansion(self, answer: Answer) -> Expansion:
        """The answer's decision function, in the coordinates of the data's space."""
        beta = answer.beta if len(answer.beta) == len(self.rows) else self.by_row(answer.beta).sum(axis=0)
        support, beta = non_zero_terms(self.rows, beta)
        return Expansion(support, beta, answer.w, answer.intercept + self.shift)
