"""Cuts the work into chains, gives each its start, and keeps their answers."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from optml.estimators import SVC, SVR, NuSVC, NuSVR
from optml.tuning.cross_validation import CrossValidation, FoldScore
from optml.tuning.rapid.chains import ON_ONE_KERNEL, Chain, solve_chain
from optml.tuning.rapid.scoring import SUMS_OVER_ROWS
from optml.tuning.rapid.starts import Starts, place_of
from optml.tuning.study import Params, Study

_SEARCHABLE = {*ON_ONE_KERNEL, "gamma", "kernel", "degree", "coef0", "loss", "class_weight", "indefinite"}
_LONGEST_CHAIN = 6  # longer ones would leave workers idle


def can_be_rapid(folds: CrossValidation, study: Study) -> bool:
    """A subclass, a scoring function, another solver or a limit on the steps may need the real fit."""
    model = folds.model
    return (
        type(model) in (SVC, NuSVC, SVR, NuSVR)
        and getattr(model, "intercept", True)
        and not callable(study.scoring)
        and (model.solver, model.max_iter, getattr(model, "probability", False)) == ("native", -1, False)
        and all(name.removeprefix(folds.prefix) in _SEARCHABLE for name in study.full_names.values())
    )


class RapidFolds:
    def __init__(self, folds: CrossValidation, study: Study) -> None:
        self.folds, self.workers, self.starts = folds, study.workers, Starts(len(folds.splits))
        self.own_names = {name: full.removeprefix(folds.prefix) for name, full in study.full_names.items()}
        self.has_shares = folds.score_name in SUMS_OVER_ROWS

    def outcomes(self, candidates: list[Params], folds: Sequence[int]) -> list[list[FoldScore]]:
        """For each candidate, on each of these folds. Starts are chosen before any task runs."""
        if not candidates:
            return []
        candidates = [{self.own_names[name]: value for name, value in params.items()} for params in candidates]
        places = [self._place(params) for params in candidates]
        chains = _chains(candidates, places)
        tasks = [
            (members, Chain(fold, [candidates[at] for at in members], start))
            for fold in folds
            for members, start in zip(chains, self.starts.nearest(fold, [places[c[0]] for c in chains]), strict=True)
        ]
        solved = self.workers.map(solve_chain, self.folds, [chain for _, chain in tasks])
        outcomes: list[list[FoldScore]] = [[] for _ in candidates]
        for (members, chain), results in zip(tasks, solved, strict=True):
            for at, (outcome, end) in zip(members, results, strict=True):
                outcomes[at].append(outcome)
                if end is not None:
                    self.starts.add(chain.fold, places[at], end)
        return outcomes

    def _place(self, params: Params) -> np.ndarray:
        model = copy(self.folds.model)
        vars(model).update(params)
        return place_of(model)


def _chains(candidates: list[Params], places: list[np.ndarray]) -> list[list[int]]:
    """Candidates with one kernel, by rising C. The chains likely to take longest come first."""
    groups: dict[Any, list[int]] = {}
    for at in sorted(range(len(candidates)), key=lambda at: places[at].tolist()):
        kernel = [value for name, value in candidates[at].items() if name not in ON_ONE_KERNEL]
        groups.setdefault(tuple(value if np.isscalar(value) else id(value) for value in kernel), []).append(at)
    chains = [own[at : at + _LONGEST_CHAIN] for own in groups.values() for at in range(0, len(own), _LONGEST_CHAIN)]
    return sorted(chains, key=lambda chain: (-len(chain), -places[chain[-1]][0]))
