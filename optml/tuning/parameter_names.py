"""From a name in the space to the parameter that it sets."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from optml.core.conventions import cost_from_lambda, gamma_from_sigma
from optml.core.errors import InputError
from optml.tuning.pipelines import Estimator, last_step

_GREEK = {"λ": "lambda", "σ": "sigma"}
_STANDS_FOR = {"lambda": "C", "sigma": "gamma"}  # other books' parameters, and ours


@dataclass(frozen=True)
class SearchedParameter:
    """`full_name` is for the estimator's `set_params`. `convention` is "lambda" or "sigma" if values are in those."""

    full_name: str
    convention: str | None = None

    def value(self, given: Any, total_weight: float) -> Any:
        """What to set, for a fit on rows with this total weight."""
        if self.convention == "lambda":
            return cost_from_lambda(given, total_weight)
        return gamma_from_sigma(given) if self.convention == "sigma" else given


def short_name(name: str) -> str:
    """The name without its steps, and in Latin letters: "svc__λ" gives "lambda"."""
    short = name.rpartition("__")[2]
    return _GREEK.get(short, short)


def own_name(model: Estimator, name: str) -> str | None:
    """What the model calls this parameter, if it has it. A model from a statement keeps its own in `parameters`."""
    return _first_known(model.get_params(), name, f"parameters__{name}")


def find_parameter(estimator: Estimator, name: str) -> SearchedParameter:
    """A bare name such as "C" addresses the last step. A real parameter goes before "lambda" and "sigma"."""
    prefix, step = last_step(estimator)
    known = estimator.get_params()

    def full_name(name: str) -> str | None:
        return _first_known(known, f"{prefix}{name}", f"{prefix}parameters__{name}", name)

    if isinstance(name, str):
        short, path = short_name(name), name.removesuffix(name.rpartition("__")[2])
        if found := full_name(name) or full_name(path + short):
            return SearchedParameter(found)
        if short in _STANDS_FOR and (found := full_name(path + _STANDS_FOR[short])):
            return SearchedParameter(found, short)
    choices = [own.removeprefix("parameters__") for own in step.get_params()]
    raise InputError(
        f"The space names {name!r}, which is not a parameter of {type(step).__name__}. "
        f"Choose from {', '.join(choices)}, or write step__parameter for another step."
    )


def _first_known(known: Collection[str], *names: str) -> str | None:
    return next((name for name in names if name in known), None)
