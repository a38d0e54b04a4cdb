"""What a search is about. Criteria and methods read it, and never change it."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, TypeAlias

from sklearn.base import clone

from optml.tuning.cross_validation import Sample
from optml.tuning.workers import Workers

Params: TypeAlias = dict[str, Any]  # one candidate, under the names that the space uses


@dataclass(frozen=True)
class Study:
    """`full_names` maps each name in the space to the name that `set_params` knows, such as "C" to "svc__C"."""

    estimator: Any
    data: Sample
    full_names: dict[str, str]
    cv: Any
    groups: Any
    scoring: Any
    workers: Workers
    prune: bool = True

    def in_full(self, params: Params) -> Params:
        return {self.full_names[name]: value for name, value in params.items()}

    def candidate(self, params: Params) -> Any:
        """The whole estimator, unfitted, with these parameters."""
        return clone(self.estimator).set_params(**deepcopy(self.in_full(params)))
