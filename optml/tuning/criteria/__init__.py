"""How a candidate is judged. A criterion is a subclass of `Criterion`, named in `CRITERIA`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Self

import numpy as np

from optml.core.validation import one_of
from optml.tuning.splits import Split
from optml.tuning.study import Params, Study

CRITERIA = {
    "kfold": "kfold:KFoldScore",
    "loo": "leave_one_out:LeaveOneOutScore",
    "sv_rate": "one_fit_bounds:SupportVectorRate",
    "radius_margin": "one_fit_bounds:RadiusMargin",
    "span": "one_fit_bounds:Span",
}


@dataclass(frozen=True)
class Evaluation:
    """One candidate's score. Higher is better, and a failed candidate has NaN and its error.

    `certified`: every fit behind the score met its tolerance. `rough`: the score comes from fits that stopped early,
    and `confirm` must repeat it before it can win. `dropped`: it was given up as hopeless, and `score` is only an
    estimate for the method to steer by. The tuples have an entry for each fold that was run.
    """

    score: float
    fold_scores: tuple[float, ...] = ()
    certified: bool = False
    error: Exception | None = None
    rough: bool = False
    dropped: bool = False
    fit_times: tuple[float, ...] = ()
    score_times: tuple[float, ...] = ()
    train_scores: tuple[float, ...] = ()

    @property
    def measured_score(self) -> float:
        return math.nan if self.dropped else self.score

    @classmethod
    def failure(cls, error: Exception) -> Self:
        return cls(math.nan, error=error.with_traceback(None))


class Criterion(ABC):
    """The constructor refuses, with an InputError, a study that the criterion makes no sense for.

    Results must depend only on the candidates so far and their order. Parallel work goes through `study.workers.map`.
    """

    label: str  # what the score is, for reports, such as "cross-validated accuracy"
    n_splits = 0  # of the rows, if it splits them
    splits: Sequence[Split] = ()  # those splits, unless the data alone fixes them
    rows_dealt = False  # whether sorted rows were dealt among the splits

    def __init__(self, study: Study) -> None:
        self.study = study

    @abstractmethod
    def evaluate(self, candidates: list[Params]) -> list[Evaluation]:
        """A result for each candidate, none of which was seen before. One of `FIT_FAILURES` is a result too."""

    def confirm(self, params: Params) -> Evaluation:
        """The result at full accuracy, whether or not the candidate was seen before."""
        return self.evaluate([params])[0]

    def state(self) -> dict[str, np.ndarray]:
        """What later results depend on, such as warm starts, as numeric arrays for a checkpoint."""
        return {}

    def restore(self, state: dict[str, np.ndarray]) -> None:  # noqa: B027
        """The inverse of `state`."""


def make_criterion(name: str, study: Study) -> Criterion:
    return resolve_name(f"{__name__}.{CRITERIA[one_of(name, 'criterion', CRITERIA)]}")(study)
