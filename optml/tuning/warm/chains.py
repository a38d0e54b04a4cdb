"""One task: candidates that share a kernel, solved in turn on some folds, each from the answer before."""

import math
import time
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.base import is_classifier

from optml.core.arrays import Floats
from optml.core.validation import as_matrix, as_weights, positive
from optml.estimators.machine import KernelMachine
from optml.kernels.grams import FeatureGram, TiledGram
from optml.kernels.spaces import embed
from optml.kernels.spec import Kernel
from optml.tuning.cross_validation import FIT_FAILURES, FoldScore
from optml.tuning.pipelines import is_certified
from optml.tuning.study import Params
from optml.tuning.warm.kept_rows import KeptRows, NoRoom
from optml.tuning.warm.race import Race
from optml.tuning.warm.rough_solvers import EngineSolver, KeptSolver, RoughSolver
from optml.tuning.warm.unit_problems import Start
from optml.tuning.warm.warm_scores import precision_needed, score_of
from optml.tuning.warm.workbench import Pool, PosedFold, Workbench, pose

_FIRST_GOAL = {"classes": 1e-2, "values": 2e-3}  # KKT violation, in the problem's unit
_FINEST_GOAL = 1e-8  # the same; a whole fit is no more exact
_OVERSHOOT = 3  # a finer answer may need yet more precision, so the next goal goes this much further
_ENTRIES_A_MEGABYTE = 2**17
_COST_OF_KEEPING = 0.6  # nanoseconds to write an entry to memory and to read it back
_CACHED_ROWS = 2500  # up to here, the rows of the support vectors mostly stay in the processor's cache
_FEW_CANDIDATES = 3  # with fewer on one kernel, cheap entries are computed again sooner than they come from memory
_LEAST_KEPT = 1 / 4  # of the matrix; with less room, few candidates' support vectors would fit


class Chain(NamedTuple):
    """`starts` has an answer to begin from for each of the `folds`.

    In a `race`, `so_far` has each candidate's scores on the earlier folds, and one that is hopeless goes no further.
    """

    candidates: list[Params]
    folds: range
    starts: list[Start | None]
    race: Race | None
    so_far: list[list[FoldScore]]


class Solved(NamedTuple):
    fold_score: FoldScore
    start: Start | None  # its answer, if that can serve others


def solve_chain(bench: Workbench, chain: Chain) -> list[list[Solved]]:
    """For each candidate, what came of each fold that it ran."""
    results: list[list[Solved]] = [[] for _ in chain.candidates]

    def goes_on(at: int) -> bool:
        if chain.race is None:
            return True
        scores = chain.so_far[at] + [solved.fold_score for solved in results[at]]
        return not (any(score.error for score in scores) or chain.race.is_hopeless(scores))

    alive = list(range(len(chain.candidates)))
    with bench.memory(_room_for_kernel(bench)) as space, np.errstate(all="ignore"):
        kernels = _Kernels(space, n_candidates=len(alive))
        for index, start in zip(chain.folds, chain.starts, strict=True):
            alive = [at for at in alive if goes_on(at)]
            if not alive:
                break
            on_fold = _OnFold(bench, index, kernels, start)
            for at in alive:
                results[at].append(on_fold.solve(chain.candidates[at]))
    return results


def _room_for_kernel(bench: Workbench) -> int:
    """How many entries of the kernel matrix to keep: as many as the model's `cache_size` allows, or none."""
    entries = len(bench.folds.data.y) ** 2
    try:
        allowed = positive(bench.folds.model.cache_size, "cache_size") * _ENTRIES_A_MEGABYTE
    except FIT_FAILURES:  # each fit will say so
        return 0
    return int(min(entries, allowed)) if allowed >= _LEAST_KEPT * entries else 0


class _Kernels:
    """Keeps one matrix, which serves the next fold too if that has the same pool and kernel."""

    def __init__(self, space: Floats, n_candidates: int) -> None:
        self.space, self.n_candidates = space, n_candidates
        self._last: tuple[Pool, Kernel, KeptRows | None] | None = None

    def rows(self, pool: Pool, kernel: Kernel) -> KeptRows | None:
        """None if the kernel is better solved through its explicit features, or computed as it is needed."""
        if self._last is None or self._last[0] is not pool or self._last[1] != kernel:
            self._last = pool, kernel, self._new_rows(pool, kernel)
        return self._last[2]

    def give_up(self) -> None:
        """Keep nothing from now on, since this kernel's support vectors do not fit."""
        self.space, self._last = self.space[:0], None

    def _new_rows(self, pool: Pool, kernel: Kernel) -> KeptRows | None:
        gram = embed(kernel, pool.X, np.arange(pool.count), np.ones(pool.count), "raise", True, finest=False).gram
        if not isinstance(gram, TiledGram) or isinstance(gram, FeatureGram):
            return None
        is_cheap = gram.cost < _COST_OF_KEEPING and pool.count > _CACHED_ROWS
        if is_cheap and self.n_candidates < _FEW_CANDIDATES:
            return None
        has_one_width = kernel.name == "rbf" and kernel.scales is None
        return KeptRows(gram, pool.distances() if has_one_width else None, self.space)


class _Decided(NamedTuple):
    """The test rows' decision values, whether a certified fit gave them, and the answer if it can serve as a start."""

    values: Floats
    certified: bool = False
    start: Start | None = None


class _OnFold:
    """The chain on one fold. `model` takes each candidate's parameters in turn."""

    def __init__(self, bench: Workbench, index: int, kernels: _Kernels, start: Start | None) -> None:
        self.bench, self.index, self.kernels, self.first_start = bench, index, kernels, start
        self.fold, self.scorer = bench.folds.fold(index), bench.folds.scorer
        self.total_weight = self.fold.train.total_weight
        self.model: KernelMachine = copy(bench.folds.model)
        self.model.verbose = False
        self.last_tie: tuple[Floats, Floats] | None = None  # β, and the values that a whole fit gave for it

    def solve(self, params: Params) -> Solved:
        started = time.perf_counter()
        try:
            self.model.__dict__.update(self.bench.folds.settings(params, self.total_weight))
            decided = self._decide()
            fitted = time.perf_counter()
            score, shares = score_of(self.model, decided.values, self.fold.test, self.scorer)
        except FIT_FAILURES as error:
            return Solved(FoldScore.failure(error, started), None)
        times = fitted - started, time.perf_counter() - fitted
        return Solved(FoldScore(score, decided.certified, None, shares, *times), decided.start)

    def _decide(self) -> _Decided:
        """Newton's method on explicit features is no faster for stopping early, and it takes a certificate to tell that
        there is no margin. So those get whole fits."""
        formulation = self.model.formulation()
        cost = getattr(formulation, "C", math.inf)
        if cost == math.inf or self.model.kernel == "linear" or self.rough is None:
            return self._whole_fit(warm_start=True)
        try:
            return self._roughly(*self.rough, cost, _FIRST_GOAL[str(formulation.target)])
        except NoRoom:
            self.kernels.give_up()
            del self.rough
            return self._decide()

    def _whole_fit(self, warm_start: bool) -> _Decided:
        self.model.warm_start = warm_start
        model = self.fold.train.fit(self.model)
        return _Decided(model._model(as_matrix(self.fold.test.X)), is_certified(model))

    def _roughly(self, solver: RoughSolver, posed: PosedFold, cost: float, first_goal: float) -> _Decided:
        """Solve until the test rows' values are exact enough for their score."""
        model = self.model
        if is_classifier(model):
            model.classes_ = posed.reader.classes_
        problems = posed.problems(model)
        start, self.first_start = self.first_start, None
        solver.begin(problems, cost, start)
        goal, finest = first_goal * problems.unit, _FINEST_GOAL * problems.unit
        while (violation := solver.solve(goal)) <= goal:
            values = solver.values()
            needed = precision_needed(model, values, self.fold.test, self.scorer.name)
            if max(violation, finest) <= needed:
                return _Decided(values, start=solver.start)
            if violation <= finest:
                return self._as_a_tie(solver)
            goal = max(needed / _OVERSHOOT, finest)
        solver.start = None  # rounding bars the way, and a whole fit can take more digits
        return self._whole_fit(warm_start=False)

    def _as_a_tie(self, solver: RoughSolver) -> _Decided:
        """Rounding decides some row, as where K is nearly I. Only a fit from scratch rounds as any other would, but
        once C no longer matters, one such fit serves."""
        assert solver.start is not None
        beta = solver.start.cost * solver.start.u
        if self.last_tie is None or np.abs(beta - self.last_tie[0]).max() > _FINEST_GOAL * np.abs(beta).max():
            self.last_tie = beta, self._whole_fit(warm_start=False).values
        return _Decided(self.last_tie[1], start=solver.start)

    @cached_property
    def rough(self) -> tuple[RoughSolver, PosedFold] | None:
        """The solver for this chain's kernel, and the fold as it sees it. None for explicit features."""
        model, fold = self.model, self.fold
        if model.kernel in ("rbf", "poly") and getattr(model, "intercept", True) and len(self.kernels.space):
            posed = self.bench.posed(self.index, fold, model)
            kernel = model._make_kernel(posed.data.X, as_weights(fold.train.weights, len(fold.train.y)))
            pool, train_places, test_places = self.bench.pool(self.index, fold)
            if kernel.is_mercer and (rows := self.kernels.rows(pool, kernel)):
                return KeptSolver(rows, train_places[posed.data.kept], test_places), posed
        posed = pose(model, fold)
        if isinstance(posed.data.gram, FeatureGram):
            return None
        data, points = posed.data, as_matrix(fold.test.X)
        posed.data = data.cached(model.cache_size)
        return EngineSolver(lambda answers: data.space.model(answers)(points)), posed
