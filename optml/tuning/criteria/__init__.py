"""How a candidate is judged. A criterion is a subclass of `Criterion`, named in `CRITERIA`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Self

import numpy as np

from optml.core.arrays import Ints
from optml.core.validation import one_of
from optml.tuning.study import Params, Study

CRITERIA = {
    "kfold": "kfold:KFold",
    "loo": "leave_one_out:LeaveOneOut",
    "sv_rate": "one_fit_bounds:SupportVectorRate",
    "radius_margin": "one_fit_bounds:RadiusMargin",
    "span": "one_fit_bounds:Span",
}


@dataclass(frozen=True)
class Evaluation:
    """One candidate's score. Higher is better, and a failed candidate has NaN and its error.

    `certified`: every fit behind the score met its tolerance. `rough`: the score comes from fits that stopped early,
    and `confirm` must repeat it before it can win. `dropped`: it was given up as hopeless, and the score is an
    estimate.
    """

    score: float
    fold_scores: tuple[float, ...] = ()
    certified: bool = False
    error: Exception | None = None
    rough: bool = False
    dropped: bool = False

    @classmethod
    def failure(cls, error: Exception) -> Self:
        return cls(math.nan, error=error.with_traceback(None))


class Criterion(ABC):
    """The constructor refuses, with an InputError, a study that the criterion makes no sense for.

    Results must depend only on the candidates so far and their order. Parallel work goes through `study.workers.map`.
    """

    label: str  # what the score is, for reports, such as "cross-validated accuracy"
    n_splits = 0  # of the rows, if it splits them
    splits: Sequence[tuple[Ints, Ints]] = ()  # those splits, unless the data alone fixes them

    def __init__(self, study: Study) -> None:
        self.study = study

    @abstractmethod
    def evaluate(self, candidates: list[Params]) -> list[Evaluation]:
        """A result for each candidate, none of which was seen before. One of `folds.FIT_FAILURES` is a result too."""

    def confirm(self, params: Params) -> Evaluation:
        """The result at full accuracy, for a criterion whose results can be rough."""
        raise NotImplementedError

    def state(self) -> dict[str, np.ndarray]:
        """What later results depend on, such as warm starts, as numeric arrays for a checkpoint."""
        return {}

    def restore(self, state: dict[str, np.ndarray]) -> None:  # noqa: B027
        """The inverse of `state`."""


def make_criterion(name: str, study: Study) -> Criterion:
    return resolve_name(f"{__name__}.{CRITERIA[one_of(name, 'criterion', CRITERIA)]}")(study)
