"""Takes candidates through the folds together, and drops those that can no longer catch the leader.

A fold's score is a sum over its rows. With dᵢ the leader's share of row i less a candidate's, over the share s of the
folds seen so far, the candidate's deficit at the end is expected to lie

    z = Σ dᵢ / √((1 − s) · φ · Σ dᵢ²)

standard deviations above 0. The dispersion φ ≥ 1 is how much more the folds disagree about finished candidates than
chance explains. It is large where rows are sorted or grouped, and then one fold says little about the next.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from optml.core.arrays import Floats
from optml.tuning.cross_validation import FoldScore

_HOPELESS = 2.5  # z
_HOPELESS_AT_ONCE = 3.5  # z, on the first fold alone

Scoring = Callable[[list[int], Sequence[int]], list[list[FoldScore]]]  # for each of these candidates, on these folds


class Race:
    def __init__(self, n_folds: int) -> None:
        self.n_folds = n_folds
        self.leader: list[Floats] = []  # its rows' shares of the score, fold by fold
        self.leader_scores = np.empty(0)
        self.disagreement = np.zeros(2)  # between folds: observed, and expected by chance

    def run(self, n_candidates: int, score: Scoring) -> tuple[list[list[FoldScore]], dict[int, float]]:
        """Each candidate's outcomes, and an estimate of the score of each that was dropped."""
        outcomes = score(list(range(n_candidates)), [0])
        alive = [at for at in range(n_candidates) if not outcomes[at][0].error]
        estimates: dict[int, float] = {}

        def advance(chosen: list[int], folds: range) -> list[int]:
            for at, more in zip(chosen, score(chosen, folds), strict=True):
                outcomes[at] += more
            chosen = [at for at in chosen if not any(outcome.error for outcome in outcomes[at][folds.start :])]
            for at in chosen if folds.stop == self.n_folds else []:
                self._finish(outcomes[at])
            return chosen

        pilots = self._pilots(alive, outcomes)
        advance(pilots, range(1, self.n_folds))
        alive = [at for at in alive if at not in pilots]
        for folds in self._stages():
            estimates |= {at: self._estimate(outcomes[at]) for at in alive if self._is_hopeless(outcomes[at])}
            alive = advance([at for at in alive if at not in estimates], folds)
        return outcomes, estimates

    def _stages(self) -> Iterator[range]:
        start = 1
        while start < self.n_folds:
            stop = min(max(start + 1, int(1.7 * start)), self.n_folds)
            yield range(start, stop)
            start = stop

    def _pilots(self, alive: list[int], outcomes: list[list[FoldScore]]) -> list[int]:
        """Those that run ahead: a likely new leader, and at first two lesser ones, to measure the dispersion."""
        ranked = sorted(alive, key=lambda at: -outcomes[at][0].score)
        if not self.disagreement[1]:
            return list(dict.fromkeys(ranked[quarter * len(ranked) // 4] for quarter in range(3))) if ranked else []
        return [at for at in ranked[:1] if self._z(outcomes[at]) < -1]

    def _finish(self, outcomes: list[FoldScore]) -> None:
        scores = np.array([outcome.score for outcome in outcomes])
        if self.leader:
            chance = sum(float(d @ d) for d in self._deficits(outcomes)) / self.n_folds
            self.disagreement += np.var(self.leader_scores - scores, ddof=1), chance
        if not self.leader or scores.sum() > self.leader_scores.sum():
            self.leader, self.leader_scores = [outcome.shares for outcome in outcomes], scores

    def _deficits(self, outcomes: list[FoldScore]) -> list[Floats]:
        return [ahead - outcome.shares for ahead, outcome in zip(self.leader, outcomes, strict=False)]

    def _z(self, outcomes: list[FoldScore]) -> float:
        d = np.concatenate(self._deficits(outcomes))
        squares = d * d
        variance = squares.sum() + 2 * squares.max()  # as if two more rows had differed: a few prove nothing
        dispersion = max(1.0, self.disagreement[0] / self.disagreement[1])
        return d.sum() / math.sqrt((1 - len(outcomes) / self.n_folds) * dispersion * variance) if variance else 0.0

    def _is_hopeless(self, outcomes: list[FoldScore]) -> bool:
        limit = _HOPELESS_AT_ONCE if len(outcomes) == 1 else _HOPELESS
        return bool(self.disagreement[1]) and self._z(outcomes) > limit

    def _estimate(self, outcomes: list[FoldScore]) -> float:
        """The leader's score, less the deficit so far. The plain mean would flatter a candidate that saw easy folds."""
        behind = self.leader_scores[: len(outcomes)] - [outcome.score for outcome in outcomes]
        return float(self.leader_scores.mean() - behind.mean())

    def state(self) -> dict[str, np.ndarray]:
        shares = {f"leader_{fold}": own for fold, own in enumerate(self.leader)}
        return {"leader_scores": self.leader_scores, "disagreement": self.disagreement, **shares}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.leader_scores, self.disagreement = state["leader_scores"], state["disagreement"]
        self.leader = [state[f"leader_{fold}"] for fold in range(len(self.leader_scores))]
