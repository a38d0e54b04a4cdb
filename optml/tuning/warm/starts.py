"""The answers so far, from which a new candidate starts. What is kept and chosen depends only on their order."""

import math
from collections import deque
from numbers import Real

import numpy as np

from optml.core.arrays import Floats
from optml.estimators.machine import KernelMachine
from optml.kernels.spec import KERNELS
from optml.tuning.warm.unit_problems import Start

KEPT_VALUES = 2**23  # multipliers over all folds: 64 MiB
_KEPT_ANSWERS = 200  # for each fold
_TOO_FAR = 5.0  # past this distance a cold start is as good

# How much a step in the logarithm of a parameter changes the answer, with gamma's as the unit.
_ALONG_C, _ALONG_NU, _OTHER_KIND = 0.6, 2.0, 100.0


def place_of(model: KernelMachine) -> Floats:
    """A point such that near ones have like answers. Ten times the C at a tenth of the gamma is nearly the same SVM."""
    C, gamma, nu, epsilon = (_log(getattr(model, name, None)) for name in ("C", "gamma", "nu", "epsilon"))
    kernel = KERNELS.index(model.kernel) if model.kernel in KERNELS else -1
    kinds = kernel, _log(model.degree), getattr(model, "loss", None) == "squared_hinge"
    return np.array([_ALONG_C * (C + gamma), gamma, _ALONG_NU * nu, epsilon, *(_OTHER_KIND * kind for kind in kinds)])


def _log(value: object) -> float:
    return math.log(value) if isinstance(value, Real) and 0 < float(value) < math.inf else 0.0


class Starts:
    def __init__(self, n_folds: int) -> None:
        self.kept: list[deque[tuple[Floats, Start]]] = [deque() for _ in range(n_folds)]

    def add(self, fold: int, place: Floats, start: Start) -> None:
        kept = self.kept[fold]
        kept.append((place, start))
        room = min(_KEPT_ANSWERS, KEPT_VALUES // (len(self.kept) * len(start.u)))
        while len(kept) > room:
            kept.popleft()

    def nearest(self, fold: int, places: list[Floats]) -> list[Start | None]:
        """For each place, the nearest answer on this fold, if one is near enough."""
        kept = self.kept[fold]
        if not kept:
            return [None] * len(places)
        known = np.array([place for place, _ in kept])
        distances = np.linalg.norm(np.array(places)[:, None] - known, axis=2)
        return [kept[own.argmin()][1] if own.min() < _TOO_FAR else None for own in distances]

    def state(self) -> dict[str, np.ndarray]:
        entries = [(fold, place, start) for fold, kept in enumerate(self.kept) for place, start in kept]
        return {
            "start_places": np.array([[fold, len(start.u), start.cost, *place] for fold, place, start in entries]),
            "start_multipliers": np.concatenate([np.empty(0), *(start.u for _, _, start in entries)]),
        }

    def restore(self, state: dict[str, np.ndarray]) -> None:
        """Starts only save time, so a state without them will do."""
        offset = 0
        for fold, length, cost, *place in state.get("start_places", ()):
            u = state["start_multipliers"][offset : offset + int(length)]
            self.kept[int(fold)].append((np.array(place), Start(u, float(cost))))
            offset += int(length)
