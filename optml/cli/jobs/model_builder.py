"""From a command's options to the unfitted model. Every estimator that a command trains is built here.

`params` holds the options that were given: the estimator's parameters under their own names, and also "model",
"lambda" and "sigma". "class_weight" is as it was typed.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier, is_outlier_detector, is_regressor
from sklearn.pipeline import Pipeline

from optml.cli.typed_text import is_stated
from optml.core.conventions import cost_from_lambda, gamma_from_sigma
from optml.core.display import show
from optml.core.errors import InputError
from optml.core.rationals import to_float
from optml.core.validation import one_of
from optml.estimators import ESTIMATORS
from optml.estimators.from_statement import Classifier, Regressor
from optml.estimators.perceptron_estimator import Perceptron
from optml.io.tables.dataset import Dataset
from optml.io.tables.preprocessing import preprocessor
from optml.kernels.spec import is_formula
from optml.problems.family import DEFAULTS
from optml.problems.registry import is_statement

if TYPE_CHECKING:
    from optml.problems.stated import StatedFormulation

PERCEPTRON = "perceptron"
KERNEL_PARAMETERS = {
    "linear": (),
    "rbf": ("gamma",),
    "poly": ("gamma", "degree", "coef0"),
    "sigmoid": ("gamma", "coef0"),
    "precomputed": (),
}
STANDS_FOR = {"lambda": "C", "sigma": "gamma"}

_OPTIONS = {"C": "-C", "intercept": "--no-intercept", "class_weight": "--class-weight"}  # the rest are --NAME
_LETTER = "parameters__"
_LABELS_LISTED = 10


def estimator_named(model: str | None) -> BaseEstimator:
    """The estimator that --model names, with its defaults."""
    if model is not None and is_stated(model):
        if (target := _target_of(model)) is None:
            raise InputError(
                "fit and tune need a statement with labels y_i or targets t_i, and this one has neither. Use "
                "optml solve, or --model one-class, which with the rbf kernel finds the same boundary as svdd."
            )
        return Classifier(model) if target == "classes" else Regressor(model)
    kinds = ESTIMATORS | {PERCEPTRON: Perceptron}
    return kinds[one_of(model or "svc", "model", kinds)]()


def _unset(model: str) -> "StatedFormulation":
    from optml.problems.stated import StatedFormulation  # it loads sympy

    return StatedFormulation.unset(model)


def _target_of(model: str) -> str | None:
    formulation = _unset(model)
    if not formulation.statement.has_data:
        raise InputError("This statement has no data points x_i. Give it to optml solve by itself.")
    return formulation.target


def letters_of(estimator: BaseEstimator) -> dict[str, Any]:
    """A statement's letters with their values. Other models have none."""
    own = estimator.get_params()
    return {name.removeprefix(_LETTER): value for name, value in own.items() if name.startswith(_LETTER)}


def target_kind_of(model: str | None) -> str:
    """What `read_data` is to take the target for. Without --model, one that looks like a quantity is refused."""
    if model is None:
        return "classes"
    if is_stated(model) and _target_of(model) is None:
        return "none"
    estimator = estimator_named(model)
    if is_classifier(estimator):
        return "many-classes"
    return "quantity" if is_regressor(estimator) else "none"


def pipeline_for(train: Dataset, scale: str | None, params: dict[str, Any], n_rows: int | None = None) -> Pipeline:
    """The preprocessing and the estimator, for a fit on all of `train` or on `n_rows` of it."""
    model = params.get("model", "svc")
    estimator = estimator_named(model)
    own = {name: value for name, value in params.items() if name != "model"}
    if is_stated(model):
        estimator.set_params(parameters=take_letters(model, own))
    elif "parameters" in own:
        raise InputError(f"The model {model} has no {min(own['parameters'])}. --set is for the letters of a statement.")
    _refuse_idle_options(estimator, label_of(model), own)
    if "lambda" in own:
        own["C"] = cost_from_lambda(own.pop("lambda"), n_rows or train.X.shape[0])
    if "sigma" in own:
        own["gamma"] = gamma_from_sigma(own.pop("sigma"))
    if "class_weight" in own:
        own["class_weight"] = _class_weights(own["class_weight"], train.schema.labels)
    estimator.set_params(**own)
    return Pipeline([*_preprocessing(train, scale, estimator), ("svm", estimator)])


def take_letters(model: str, options: dict[str, Any]) -> dict[str, Any]:
    """Takes the values of a statement's letters out of the options. ν and ε have the classic models' defaults."""
    from optml.symbolic.binding import named_parameters

    formulation = _unset(model)
    letters = {name: options.pop(name) for name in ("C", "lambda", "nu", "epsilon") if name in options}
    if twice := letters.keys() & options.get("parameters", {}).keys():
        raise InputError(f"{min(twice)} is given twice, by its own option and by --set. Give it once.")
    usual = {name: DEFAULTS[name] for name in ("nu", "epsilon") if name in formulation.statement.parameter_names}
    values = named_parameters(formulation.statement, letters | options.pop("parameters", {}))
    values = usual | dict(formulation.parameters) | values
    return {name: np.array(value, dtype=float).tolist() for name, value in values.items()}


def label_of(model: str) -> str:
    """What a message calls a model."""
    return "of your statement" if is_statement(model) else model


def parameters_of(kernel: str) -> Sequence[str]:
    """Those that this kernel uses. A formula may hold gamma."""
    if is_formula(kernel):
        return ("gamma",) if "gamma" in kernel or "γ" in kernel else ()
    return KERNEL_PARAMETERS[one_of(kernel, "kernel", KERNEL_PARAMETERS)]


def _refuse_idle_options(estimator: BaseEstimator, model: str, own: dict[str, Any]) -> None:
    """An option that would do nothing is a misunderstanding, so it is not passed over."""
    known = estimator.get_params()
    kernel = own.get("kernel", known["kernel"])
    used = parameters_of(kernel)
    for name in own:
        option, parameter = _option(name), STANDS_FOR.get(name, name)
        if parameter not in known:
            raise InputError(f"The model {model} has no {name}. Leave out {option}, or choose another --model.")
        of_another_kernel = parameter in KERNEL_PARAMETERS["poly"] and parameter not in used
        if of_another_kernel or (name == "sigma" and kernel != "rbf"):
            raise InputError(f"The {kernel} kernel has no {name}. Leave out {option}, or choose another --kernel.")
        if parameter != name and parameter in own:
            raise InputError(f"{option} stands in place of {_option(parameter)}. Give only one of them.")


def _option(name: str) -> str:
    return _OPTIONS.get(name, f"--{name}")


def _preprocessing(train: Dataset, scale: str | None, estimator: BaseEstimator) -> list[tuple[str, Any]]:
    if estimator.kernel == "precomputed":
        if scale not in (None, "none"):
            raise InputError("A precomputed kernel is used as it is. Leave out --scale.")
        return []
    linear, own = estimator.kernel == "linear", estimator.get_params()
    if linear and is_outlier_detector(estimator) and scale in ("standard", "minmax", None):
        scale = "maxabs"  # this model parts the rows from the origin, so centred rows would give w = 0
    has_intercept = _unset(own["statement"]).intercept if "statement" in own else own.get("intercept", True)
    if linear and scale is None and not has_intercept:
        scale = "maxabs"  # centring would put an intercept back
    return preprocessor(train, scale or "standard")


def _class_weights(typed: list[str], labels: tuple[Any, ...]) -> str | dict[Any, float]:
    """Read "balanced", or entries such as yes=5 or 1=10,-1=2."""
    if typed == ["balanced"]:
        return "balanced"
    weights = {}
    for option in typed:
        for entry in option.split(",") if option.count("=") > 1 else [option]:  # a lone label may hold a comma
            label, equals, weight = entry.rpartition("=")
            if not equals:
                raise InputError(f"--class-weight {entry} cannot be read. Write balanced, or LABEL=NUMBER as in yes=5.")
            weights[class_named(label, labels, "--class-weight")] = to_float(weight, f"The weight of {label}")
    return weights


def class_named(typed: str, labels: Any, option: str) -> Any:
    """The label that was typed for this option. A number may be written in any way, such as +1."""
    by_name = {str(label): label for label in labels}
    if typed.strip() in by_name:
        return by_name[typed.strip()]
    with suppress(ValueError):
        return labels[list(labels).index(float(typed))]
    choices = ", ".join(show(label) for label in labels[:_LABELS_LISTED])
    more = ", ..." if len(labels) > _LABELS_LISTED else ""
    raise InputError(f"{option} names the class {typed!r}, but the classes are {choices}{more}.")
