"""Who gets the weights, the groups and any other metadata, with or without scikit-learn's metadata routing."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from sklearn import get_config
from sklearn.metrics import check_scoring
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import has_fit_parameter

from optml.core.errors import InputError
from optml.tuning.pipelines import Estimator, last_step
from optml.tuning.sample import Metadata
from optml.tuning.scorers import OWN_SCORE, score_name

_SPLITTERS = ("cv", "nested")


@dataclass(frozen=True)
class Routes:
    """The arguments of the whole estimator's `fit`, of the scorer, and of the inner and the outer splitter.

    `weights` are those that reach the last step. `only_weights` says that the fit gets nothing else.
    """

    fit: Metadata
    score: Metadata
    splits: dict[str, Metadata]
    weights: Any
    only_weights: bool


def router_of(search: Estimator) -> MetadataRouter:
    """The same consumers as GridSearchCV has. A number of folds takes groups, and then keeps each one whole."""
    router = MetadataRouter(owner=type(search).__name__)
    router.add(estimator=search.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
    to_score = MethodMapping().add(caller="fit", callee="score").add(caller="score", callee="score")
    router.add(scorer=check_scoring(search.estimator, search.scoring), method_mapping=to_score)
    for name in _SPLITTERS:
        splitter = getattr(search, name)
        if isinstance(splitter, Integral | None):
            splitter = GroupKFold()
        router.add(**{name: splitter}, method_mapping=MethodMapping().add(caller="fit", callee="split"))
    return router


def fit_routes(search: Estimator, metadata: Metadata) -> Routes:
    """Where the arguments of the search's `fit` go. None of them is None."""
    if not (metadata and _routing_is_on()):
        return _usual_routes(search.estimator, metadata)
    routed = process_routing(search, "fit", **metadata)
    fit = dict(routed.estimator.fit)
    at_last_step, any_in_front = _reaching_last_step(search.estimator, "fit", fit)
    only_weights = not any_in_front and at_last_step.keys() <= {"sample_weight"}
    splits = {name: dict(routed[name].split) for name in _SPLITTERS}
    score = _for_scorer(search, routed.scorer.score)
    return Routes(fit, score, splits, at_last_step.get("sample_weight"), only_weights)


def score_routes(search: Estimator, metadata: Metadata) -> Metadata:
    """What the scorer gets of the arguments of the search's `score`."""
    if not (metadata and _routing_is_on()):
        return metadata
    return _for_scorer(search, process_routing(search, "score", **metadata).scorer.score)


def _routing_is_on() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def _usual_routes(estimator: Estimator, metadata: Metadata) -> Routes:
    """Weights go to the last step and to the score, groups to the splitters, and the rest to the estimator's `fit`."""
    prefix, step = last_step(estimator)
    weights_name = f"{prefix}sample_weight"
    fit = {name: value for name, value in metadata.items() if name not in ("sample_weight", "groups")}
    score = {}
    if "sample_weight" in metadata:
        if not has_fit_parameter(step, "sample_weight"):
            raise InputError(f"{type(step).__name__} takes no sample_weight. Leave the weights out.")
        score["sample_weight"] = metadata["sample_weight"]
        fit.setdefault(weights_name, metadata["sample_weight"])
    split = {"groups": metadata["groups"]} if "groups" in metadata else {}
    return Routes(fit, score, dict.fromkeys(_SPLITTERS, split), fit.get(weights_name), fit.keys() <= {weights_name})


def _for_scorer(search: Estimator, routed: Metadata) -> Metadata:
    """A last step's accuracy or R² is computed without its Pipeline, so any alias of the weights is undone here."""
    if search.scoring is None and score_name(search.estimator, None) != OWN_SCORE:
        return _reaching_last_step(search.estimator, "score", routed)[0]
    return dict(routed)


def _reaching_last_step(estimator: Estimator, method: str, metadata: Metadata) -> tuple[Metadata, bool]:
    """What the last step's method gets, under its own names, and whether a step in front gets anything."""
    any_in_front = False
    while isinstance(estimator, Pipeline):
        routed = process_routing(estimator, method, **metadata)
        *front, (name, estimator) = estimator.steps
        for earlier, step in front:
            any_in_front |= step not in (None, "passthrough") and any(routed[earlier].values())
        metadata = routed[name][method]
    return dict(metadata), any_in_front
