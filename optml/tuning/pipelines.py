"""An estimator that may be a Pipeline: its last step, and the full names of its parameters."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from optml.core.arrays import Floats
from optml.core.errors import InputError


def last_step(estimator: Any) -> tuple[str, Any]:
    """The prefix that addresses the last step, such as "svc__", and that step. A bare estimator has the prefix ""."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def full_name(estimator: Any, name: str) -> str:
    """The name for `set_params`. A bare name such as "C" addresses the last step."""
    prefix, step = last_step(estimator)
    known = estimator.get_params()
    for candidate in (f"{prefix}{name}", name):
        if candidate in known:
            return candidate
    raise InputError(
        f"The space names {name!r}, which is not a parameter of {type(step).__name__}. "
        f"Choose from {', '.join(step.get_params(deep=False))}, or write step__parameter for another step."
    )


def weight_arguments(estimator: Any, weights: Floats | None) -> dict[str, Floats]:
    """The arguments of `fit` that pass sample weights to the last step."""
    if weights is None:
        return {}
    prefix, step = last_step(estimator)
    if not has_fit_parameter(step, "sample_weight"):
        raise InputError(f"{type(step).__name__} takes no sample_weight. Leave the weights out.")
    return {f"{prefix}sample_weight": weights}
