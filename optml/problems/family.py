"""The five formulations that are written by hand, and the checks on their parameters."""

import math
from dataclasses import fields
from functools import cache
from typing import Any

from optml.core.errors import InputError
from optml.core.rationals import to_float
from optml.core.validation import one_of, positive
from optml.problems.formulation import Formulation
from optml.problems.registry import MODELS
from optml.problems.svm import LOSSES, SVM
from optml.problems.svr import EpsilonSVR

FAMILY: dict[str, Any] = {name: model.by_hand for name, model in MODELS.items() if model.by_hand}
DEFAULTS: dict[str, Any] = {"C": 1.0, "loss": "hinge", "nu": 0.5, "epsilon": 0.1}


@cache
def parameter_names(model: str) -> tuple[str, ...]:
    return tuple(field.name for field in fields(FAMILY[model]) if not field.kw_only)


def formulate(model: str, intercept: bool = True, **given: Any) -> Formulation:
    """The formulation with these parameters, checked. One that it does not have must be left at its default."""
    names = parameter_names(one_of(model, "model", FAMILY))
    for name, value in given.items():
        if name not in names and value != DEFAULTS[name]:
            raise InputError(f"The model {model} has no {name}. Its parameters are {' and '.join(names)}.")
    if not intercept and model not in (SVM.name, EpsilonSVR.name):
        raise InputError(f"intercept=False is for the models svc and svr. For {model}, write a statement without b.")
    values = [_checked(name, given.get(name, DEFAULTS[name]), model) for name in names]
    return FAMILY[model](*values, intercept=bool(intercept))


def _checked(name: str, value: Any, model: str) -> Any:
    if name == "loss":
        return one_of(value, name, LOSSES)
    if name == "C":
        may_be_hard = model in (SVM.name, EpsilonSVR.name)
        return math.inf if value is None and may_be_hard else positive(value, name, infinite=may_be_hard)
    number = to_float(value, name)
    if name == "nu" and not 0 < number <= 1:
        raise InputError(f"nu must be above 0 and at most 1, not {value!r}. It is a share of the rows.")
    if not 0 <= number < math.inf:
        raise InputError(f"{name} must be a finite number of at least 0, not {value!r}.")
    return number
