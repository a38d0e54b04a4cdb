"""Tells from its first folds whether a candidate can still catch the leader.

A fold's score is a sum over its rows. With dᵢ the leader's share of row i less a candidate's, over the share s of the
folds seen so far, the candidate's deficit at the end is expected to lie

    z = Σ dᵢ / √((1 − s) · φ · Σ dᵢ²)

standard deviations above 0. The dispersion φ ≥ 1 is how much more the folds disagree about finished candidates than
chance explains. It is large where rows are sorted or grouped, and then one fold says little about the next.
"""

import math

import numpy as np

from optml.core.arrays import Floats
from optml.tuning.cross_validation import FoldScore

_HOPELESS = 2.5  # z
_HOPELESS_AT_ONCE = 3.5  # z, on the first fold alone
_LOOKS = (1, 2, 3, 4, 6, 8, 13, 22, 37, 62)  # folds seen; a look after every one of many would add up the risks
_UNSEEN_ROWS = 2  # the variance is taken as if so many more rows had differed, since a few prove nothing


class Race:
    """It changes only in `finish`, so tasks that run at once may all ask it."""

    def __init__(self, n_folds: int) -> None:
        self.n_folds = n_folds
        self.leader: list[Floats] = []  # its rows' shares of the score, fold by fold
        self.leader_scores = np.empty(0)
        self.disagreement = np.zeros(2)  # between folds: observed, and expected by chance

    @property
    def is_ready(self) -> bool:
        """Whether enough candidates have finished to measure the dispersion."""
        return bool(self.disagreement[1])

    @staticmethod
    def pilots(first_scores: list[FoldScore]) -> list[int]:
        """Who should run ahead, by their first fold: a likely leader, and two lesser ones to compare it with."""
        alive = [at for at, first in enumerate(first_scores) if not first.error]
        ranked = sorted(alive, key=lambda at: -first_scores[at].score)
        return list(dict.fromkeys(ranked[quarter * len(ranked) // 4] for quarter in range(3) if ranked))

    def finish(self, folds: list[FoldScore]) -> None:
        """Take note of a candidate that has run every fold."""
        shares = [fold.shares for fold in folds if fold.shares is not None]
        if len(shares) < self.n_folds:
            return
        scores = np.array([fold.score for fold in folds])
        if self.leader:
            chance = sum(float(d @ d) for d in self._deficits(folds)) / self.n_folds
            self.disagreement = self.disagreement + np.array([np.var(self.leader_scores - scores, ddof=1), chance])
        if not self.leader or scores.sum() > self.leader_scores.sum():
            self.leader, self.leader_scores = shares, scores

    def is_hopeless(self, folds: list[FoldScore]) -> bool:
        """Given a candidate's first folds."""
        if not self.is_ready or len(folds) not in _LOOKS or any(fold.shares is None for fold in folds):
            return False
        return self._z(folds) > (_HOPELESS_AT_ONCE if len(folds) == 1 else _HOPELESS)

    def _deficits(self, folds: list[FoldScore]) -> list[Floats]:
        return [ahead - fold.shares for ahead, fold in zip(self.leader, folds, strict=False) if fold.shares is not None]

    def _z(self, folds: list[FoldScore]) -> float:
        d = np.concatenate(self._deficits(folds))
        squares = d * d
        variance = squares.sum() + _UNSEEN_ROWS * squares.max()
        dispersion = max(1.0, self.disagreement[0] / self.disagreement[1])
        unseen = 1 - len(folds) / self.n_folds
        return d.sum() / math.sqrt(unseen * dispersion * variance) if variance else 0.0

    def estimate(self, folds: list[FoldScore]) -> float:
        """The leader's score, less the deficit so far. The plain mean would flatter a candidate that saw easy folds."""
        behind = self.leader_scores[: len(folds)] - [fold.score for fold in folds]
        return float(self.leader_scores.mean() - behind.mean())

    def state(self) -> dict[str, np.ndarray]:
        shares = {f"leader_{fold}": own for fold, own in enumerate(self.leader)}
        return {"leader_scores": self.leader_scores, "disagreement": self.disagreement, **shares}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        if "leader_scores" in state:
            self.leader_scores, self.disagreement = state["leader_scores"], state["disagreement"]
            self.leader = [state[f"leader_{fold}"] for fold in range(len(self.leader_scores))]
