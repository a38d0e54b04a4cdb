"""From a command's options to the data and the unfitted model."""

from typing import Any

from sklearn.pipeline import Pipeline

from optml.core.errors import InputError
from optml.core.validation import one_of
from optml.estimators import ESTIMATORS
from optml.io.tables.dataset import Dataset
from optml.io.tables.preprocessing import preprocessor
from optml.io.tables.reader import read_data
from optml.problems.family import DEFAULTS, FAMILY, parameter_names

KERNEL_PARAMETERS = {
    "linear": (),
    "rbf": ("gamma",),
    "poly": ("gamma", "degree", "coef0"),
    "sigmoid": ("gamma", "coef0"),
}
_TARGET_KINDS = {"classes": "many-classes", "values": "quantity", None: "none"}


def read_for(
    model: str | None, data: str, test: str | None, roles: dict[str, Any], layout: dict[str, Any]
) -> tuple[Dataset, Dataset | None]:
    """The training and test data, with the target that this model needs. Both dicts hold options of `read_data`."""
    kind = "classes" if model is None else _TARGET_KINDS[FAMILY[one_of(model, "model", FAMILY)].target]
    if data == test == "-":
        raise InputError("Standard input can be read only once. Give DATA or --test as a file.")
    train = read_data(data, target_kind=kind, **roles, **layout)
    if test is None:
        return train, None
    held_out = read_data(test, like=train, **layout)
    if held_out.y is None and kind != "none":
        raise InputError(f"{test} has no labels to test with. Add them, or save the model with --out and use predict.")
    return train, held_out


def pipeline_for(train: Dataset, scale: str, params: dict[str, Any]) -> Pipeline:
    """The preprocessing and the SVM that `params` names as "model". A parameter that would do nothing is refused."""
    params = dict(params)
    model = one_of(params.pop("model", "svc"), "model", ESTIMATORS)
    kernel = one_of(params.get("kernel", "rbf"), "kernel", KERNEL_PARAMETERS)
    for name in params:
        option = "-C" if name == "C" else f"--{name}"
        if name in DEFAULTS and name not in parameter_names(model):
            raise InputError(f"The model {model} has no {name}. Leave out {option}, or choose another --model.")
        if name in KERNEL_PARAMETERS["poly"] and name not in KERNEL_PARAMETERS[kernel]:
            raise InputError(f"The {kernel} kernel has no {name}. Leave out {option}, or choose another --kernel.")
    return Pipeline([*preprocessor(train, scale), ("svm", ESTIMATORS[model](**params))])
