"""What a search is about. Criteria and methods read it, and never change it."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, TypeAlias

from sklearn.base import clone

from optml.tuning.metadata_routing import Routes
from optml.tuning.parameter_names import SearchedParameter
from optml.tuning.pipelines import Estimator, can_be_split, last_step
from optml.tuning.sample import Sample
from optml.tuning.scorers import Scorer, Scoring
from optml.tuning.splits import Folding
from optml.tuning.workers import Workers

Params: TypeAlias = dict[str, Any]  # one candidate, under the names that the space uses


@dataclass(frozen=True)
class Study:
    """`parameters` says what each name in the space sets. `prune` allows giving up a hopeless candidate."""

    estimator: Estimator
    data: Sample
    parameters: dict[str, SearchedParameter]
    cv: Folding
    routes: Routes
    scoring: Scoring
    scorer: Scorer
    workers: Workers
    prune: bool
    train_scores: bool

    @property
    def fits_step_by_step(self) -> bool:
        """Whether the steps in front and the last step may be fitted apart."""
        return can_be_split(self.estimator) and self.routes.only_weights

    @property
    def shares_front(self) -> bool:
        """Whether one fit of the steps in front, if there are any, serves every candidate."""
        prefix = last_step(self.estimator)[0]
        return self.fits_step_by_step and all(own.full_name.startswith(prefix) for own in self.parameters.values())

    def candidate(self, params: Params, total_weight: float | None = None) -> Estimator:
        """The whole estimator, unfitted, for rows of this total weight: by default, for all the rows."""
        settings = settings_of(self.parameters, params, total_weight or self.data.total_weight)
        return clone(self.estimator).set_params(**deepcopy(settings))


def settings_of(parameters: dict[str, SearchedParameter], params: Params, total_weight: float) -> dict[str, Any]:
    """A candidate as `set_params` takes it."""
    return {parameters[name].full_name: parameters[name].value(value, total_weight) for name, value in params.items()}
