"""What all the tasks of one search share: each fold's rows and problems, read and posed once, and spare memory."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from optml.core.arrays import Floats, Ints, Matrix
from optml.core.validation import as_matrix
from optml.estimators.machine import KernelMachine
from optml.estimators.one_vs_one import class_pairs
from optml.kernels.points import Points
from optml.svm.training import TrainingSet
from optml.tuning.cross_validation import CrossValidation, Fold
from optml.tuning.warm import distances
from optml.tuning.warm.unit_problems import UnitProblems

_ANY_KERNEL = {"kernel": "rbf", "gamma": 1e-12}  # to read rows with: every formula poses the same problems on them
_MEASURING = threading.Lock()  # so that two tasks do not both compute one matrix of distances


class Pool:
    """Training and test rows together, so that one kernel matrix holds both. All folds share one pool, unless steps in
    front of the model give each its own rows."""

    def __init__(self, X: Matrix, may_keep_distances: bool) -> None:
        self.X, self.count = X, X.shape[0]
        self.keeps_distances = may_keep_distances and distances.are_worth_keeping(Points(X).compacted())
        self._distances: Floats | None = None

    def distances(self) -> Floats | None:
        if self.keeps_distances and self._distances is None:
            with _MEASURING:
                if self._distances is None:
                    self._distances = distances.squared_distances(self.X)
        return self._distances


@dataclass
class PosedFold:
    """`reader` is a model that has read the training rows into `data`, and so knows their classes."""

    reader: KernelMachine
    data: TrainingSet
    last_posed: tuple[object, UnitProblems] | None = None

    def problems(self, model: KernelMachine) -> UnitProblems:
        """This model's. They are posed again only if more than C has changed."""
        at_unit_cost = copy(model)
        at_unit_cost.C = 1.0
        formulation, posed = at_unit_cost.formulation(), self.last_posed
        if posed is None or posed[0] != formulation:
            tasks = [self.data.task(formulation, pair) for pair in class_pairs(self.data.n_classes)]
            posed = self.last_posed = formulation, UnitProblems(tasks)
        return posed[1]


def pose(model: KernelMachine, fold: Fold) -> PosedFold:
    reader, train = copy(model), fold.train
    return PosedFold(reader, reader._training_set(train.X, train.y, train.weights, model.formulation()))


class Workbench:
    """Everything is made when a task first asks. Two threads may both make a thing, but they make the same."""

    def __init__(self, folds: CrossValidation) -> None:
        self.folds = folds
        self._pools: dict[int, Pool] = {}
        self._posed: dict[int, PosedFold] = {}
        self._spare: list[Floats] = []

    @property
    def shares_pool(self) -> bool:
        return self.folds.front is None

    def pool(self, index: int, fold: Fold) -> tuple[Pool, Ints, Ints]:
        """The fold's pool, and the places in it of its training rows and of its test rows."""
        folds, n_train = self.folds, len(fold.train.y)
        key, n_pools = (0, 1) if self.shares_pool else (index, len(folds.splits))
        pool = self._pools.get(key)
        if pool is None:
            X = as_matrix(folds.data.X) if self.shares_pool else _stacked(fold.train.X, fold.test.X)
            is_kept = self.shares_pool or folds.kept is not None
            pool = Pool(X, is_kept and n_pools * X.shape[0] ** 2 <= distances.KEPT_DISTANCES)
            if is_kept:
                pool = self._pools.setdefault(key, pool)
        if self.shares_pool:
            return pool, *folds.splits[index]
        return pool, np.arange(n_train), np.arange(n_train, pool.count)

    def posed(self, index: int, fold: Fold, model: KernelMachine) -> PosedFold:
        """The fold, ready for any kernel that is a formula."""
        posed = self._posed.get(index)
        if posed is None or _class_weight(posed.reader) is not _class_weight(model):
            plain = copy(model)
            plain.__dict__.update(_ANY_KERNEL)
            posed = pose(plain, fold)
            if self.folds.kept is not None:
                self._posed[index] = posed
        return posed

    @contextmanager
    def memory(self, size: int) -> Iterator[Floats]:
        """Room for this many numbers. It is lent again and again, since fresh memory is slow to write to."""
        try:
            space = self._spare.pop()
        except IndexError:
            space = np.empty(0)
        if len(space) < size:
            space = np.empty(size)
        try:
            yield space
        finally:
            self._spare.append(space)


def _class_weight(model: KernelMachine) -> object:
    return getattr(model, "class_weight", None)


def _stacked(train: Any, test: Any) -> Matrix:
    train, test = as_matrix(train), as_matrix(test)
    return as_matrix(sparse.vstack([train, test])) if sparse.issparse(train) else np.concatenate([train, test])
