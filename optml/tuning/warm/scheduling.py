"""Cuts a batch of candidates into tasks, gives each its starts, and keeps their answers.

The cuts and the starts depend on the candidates alone, so the scores are the same for any number of workers.
"""

import math
from copy import copy
from itertools import pairwise

import numpy as np

from optml.core.arrays import Floats
from optml.estimators import SVC, SVR, NuSVC, NuSVR
from optml.kernels.items import is_float_matrix
from optml.tuning.cross_validation import FIT_FAILURES, CrossValidation, FoldScore
from optml.tuning.study import Params, Study
from optml.tuning.warm.chains import Chain, solve_chain
from optml.tuning.warm.race import Race
from optml.tuning.warm.starts import Starts, place_of
from optml.tuning.warm.warm_scores import SUMS_OVER_ROWS
from optml.tuning.warm.workbench import Workbench

FEWEST_ROWS_TO_PRUNE = 500  # below it, every fold is scored in a moment

_ON_ONE_KERNEL = ("C", "nu", "epsilon")  # what may differ within a chain
_SEARCHABLE = {*_ON_ONE_KERNEL, "gamma", "kernel", "degree", "coef0", "loss", "class_weight", "indefinite"}
_LONGEST_CHAIN, _LONGEST_IN_A_RACE = 16, 6  # longer ones would leave workers idle; a race is not cut by folds
_ENOUGH_TASKS = 8  # each makes its kernel anew, so a chain's folds are parted only to keep workers busy


def can_be_warm(folds: CrossValidation, study: Study) -> bool:
    """A subclass, a scoring function, another solver or a limit on the steps may need the real fit."""
    model = folds.model
    if not folds.is_split or type(model) not in (SVC, NuSVC, SVR, NuSVR):
        return False
    if callable(model.kernel) and not is_float_matrix(folds.fold(0).train.X):
        return False
    is_plain = model.solver == "native" and model.max_iter == -1 and not getattr(model, "probability", False)
    searched = {own.full_name.removeprefix(folds.prefix) for own in study.parameters.values()}
    return is_plain and folds.scorer.is_named and not study.train_scores and searched <= _SEARCHABLE


class WarmFolds:
    def __init__(self, bench: Workbench, study: Study) -> None:
        folds = bench.folds
        self.folds, self.workers, self.bench = folds, study.workers, bench
        self.n_folds = len(folds.splits)
        self.starts, self.race = Starts(self.n_folds), Race(self.n_folds)
        is_large = self.n_folds > 1 and len(study.data.y) >= FEWEST_ROWS_TO_PRUNE
        self.prunes = study.prune and is_large and folds.scorer.name in SUMS_OVER_ROWS
        own_names = {name: own.full_name.removeprefix(folds.prefix) for name, own in study.parameters.items()}
        self.kernel_names = [name for name, own in own_names.items() if own not in _ON_ONE_KERNEL]

    def scores(self, candidates: list[Params]) -> list[list[FoldScore]]:
        """Each candidate's scores, fold by fold. With pruning, they end at a failure or where it became hopeless."""
        batch = _Batch(candidates, [self._place(params) for params in candidates])
        everyone, all_folds = list(range(len(candidates))), range(self.n_folds)
        if not self.prunes:
            self._run(batch, everyone, all_folds, None)
        elif self.race.is_ready:
            self._race(batch, everyone, all_folds)
        else:
            self._run(batch, everyone, all_folds[:1], None)
            pilots = self.race.pilots([scores[0] for scores in batch.scores])
            self._run(batch, pilots, all_folds[1:], None)
            for at in pilots:
                self.race.finish(batch.scores[at])
            self._race(batch, [at for at in everyone if at not in pilots], all_folds[1:])
        return batch.scores

    def _race(self, batch: "_Batch", members: list[int], folds: range) -> None:
        self._run(batch, members, folds, self.race)
        for at in members:
            self.race.finish(batch.scores[at])

    def _run(self, batch: "_Batch", members: list[int], folds: range, race: Race | None) -> None:
        """Add these folds to these candidates' scores."""
        chains = self._chains(batch, members, _LONGEST_CHAIN if race is None else _LONGEST_IN_A_RACE)
        if not chains:
            return
        first_places = [batch.places[chain[0]] for chain in chains]
        starts = {fold: self.starts.nearest(fold, first_places) for fold in folds}
        tasks = []
        for number, chain in enumerate(chains):
            candidates, so_far = [batch.candidates[at] for at in chain], [batch.scores[at] for at in chain]
            for part in [folds] if race else self._parts(folds, len(chains)):
                tasks.append((chain, Chain(candidates, part, [starts[fold][number] for fold in part], race, so_far)))
        results = self.workers.map(solve_chain, self.bench, [task for _, task in tasks])
        for (chain, task), result in zip(tasks, results, strict=True):
            for at, own in zip(chain, result, strict=True):
                for fold, solved in zip(task.folds, own, strict=False):
                    batch.scores[at].append(solved.fold_score)
                    if solved.start is not None:
                        self.starts.add(fold, batch.places[at], solved.start)

    def _parts(self, folds: range, n_chains: int) -> list[range]:
        """The folds that one task takes. Only folds with the same rows can share a kernel."""
        count = min(len(folds), math.ceil(_ENOUGH_TASKS / n_chains)) if self.bench.shares_pool else len(folds)
        cuts = [math.ceil(len(folds) * part / count) for part in range(count + 1)]
        return [folds[start:stop] for start, stop in pairwise(cuts)]

    def _chains(self, batch: "_Batch", members: list[int], longest: int) -> list[list[int]]:
        """Candidates with one kernel, by rising C. The chains that are likely to take longest come first."""
        by_kernel: dict[tuple[object, ...], list[int]] = {}
        for at in sorted(members, key=lambda at: batch.places[at].tolist()):
            values = (batch.candidates[at][name] for name in self.kernel_names)
            key = tuple(value if np.isscalar(value) else id(value) for value in values)
            by_kernel.setdefault(key, []).append(at)
        chains = [own[at : at + longest] for own in by_kernel.values() for at in range(0, len(own), longest)]
        return sorted(chains, key=lambda chain: (-len(chain), -batch.places[chain[-1]][0]))

    def _place(self, params: Params) -> Floats:
        model = copy(self.folds.model)
        try:
            vars(model).update(self.folds.settings(params, self.folds.data.total_weight))
        except FIT_FAILURES:  # its fits will say why
            return place_of(self.folds.model)
        return place_of(model)

    def state(self) -> dict[str, np.ndarray]:
        return self.starts.state() | self.race.state()

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.starts.restore(state)
        self.race.restore(state)


class _Batch:
    def __init__(self, candidates: list[Params], places: list[Floats]) -> None:
        self.candidates, self.places = candidates, places
        self.scores: list[list[FoldScore]] = [[] for _ in candidates]
