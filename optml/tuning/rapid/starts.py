"""The answers so far, from which a new candidate starts. What is kept and chosen depends only on their order."""

import math
from collections import deque
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from optml.certificate.standard_form import StandardForm
from optml.core.arrays import Floats
from optml.kernels.spec import KERNELS

KEPT_VALUES = 2**24  # multipliers over all folds: 64 MiB
_KEPT_ANSWERS = 200  # for each fold
_TOO_FAR = 5.0  # past this distance a cold start is as good


class Start(NamedTuple):
    """The multipliers of all pairs of classes in a row, and the bound that they had on a row of weight 1."""

    beta: np.ndarray
    cap: float


def carried_over(beta: np.ndarray, old_cap: float, form: StandardForm, cap: float) -> Floats:
    """Multipliers at their bound follow it. The free ones follow too, unless so few are bound that C hardly matters."""
    beta = beta.astype(np.float64)
    if math.isinf(old_cap) or math.isinf(cap):
        return beta
    scaled, ends = beta * (cap / old_cap), form.lo + form.hi
    capped = np.abs(scaled) > (1 - 1e-6) * np.abs(ends)
    follows = cap < old_cap or form.sums.any() or 8 * np.count_nonzero(capped) > np.count_nonzero(beta)
    if not (follows or capped.any()) or (cap < old_cap and (np.abs(beta) < np.abs(ends)).all()):
        return beta
    return np.where(capped, ends, scaled if follows else beta)


def place_of(model: Any) -> Floats:
    """A point such that near ones have like answers. Ten times the C at a tenth of the gamma is nearly the same SVM."""
    C, gamma, nu, epsilon = (_log(getattr(model, name, None)) for name in ("C", "gamma", "nu", "epsilon"))
    kernel = KERNELS.index(model.kernel) if model.kernel in KERNELS else -1
    kinds = kernel, _log(model.degree), getattr(model, "loss", None) == "squared_hinge"
    return np.array([0.6 * (C + gamma), gamma, 2 * nu, epsilon, *(100.0 * kind for kind in kinds)])


def _log(value: Any) -> float:
    return math.log(value) if isinstance(value, Real) and 0 < float(value) < math.inf else 0.0


class Starts:
    def __init__(self, n_folds: int) -> None:
        self.kept: list[deque[tuple[Floats, Start]]] = [deque() for _ in range(n_folds)]

    def add(self, fold: int, place: Floats, start: Start) -> None:
        kept = self.kept[fold]
        kept.append((place, start))
        while len(kept) > min(_KEPT_ANSWERS, KEPT_VALUES // (len(self.kept) * len(start.beta))):
            kept.popleft()

    def nearest(self, fold: int, places: list[Floats]) -> list[Start | None]:
        if not (kept := self.kept[fold]):
            return [None] * len(places)
        distances = np.linalg.norm(np.array(places)[:, None] - np.array([place for place, _ in kept]), axis=2)
        return [
            kept[at][1] if own[at] < _TOO_FAR else None for own, at in zip(distances, distances.argmin(1), strict=True)
        ]

    def state(self) -> dict[str, np.ndarray]:
        entries = [(fold, place, start) for fold, kept in enumerate(self.kept) for place, start in kept]
        return {
            "start_index": np.array([[fold, len(start.beta), start.cap, *place] for fold, place, start in entries]),
            "start_values": np.concatenate([np.empty(0, np.float32), *(start.beta for _, _, start in entries)]),
        }

    def restore(self, state: dict[str, np.ndarray]) -> None:
        values = state["start_values"]
        for fold, length, cap, *place in state["start_index"]:
            self.kept[int(fold)].append((np.array(place), Start(values[: int(length)], cap)))
            values = values[int(length) :]
