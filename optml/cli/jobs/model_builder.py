"""From a command's options to the unfitted model. Every estimator that a command trains is built here.

`params` holds the options that were given: the estimator's parameters under their own names, and also "model",
"lambda" and "sigma". "class_weight" is as it was typed.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sklearn.base import BaseEstimator, is_classifier, is_outlier_detector, is_regressor
from sklearn.pipeline import Pipeline

from optml.core.conventions import cost_from_lambda, gamma_from_sigma
from optml.core.display import show
from optml.core.errors import InputError
from optml.core.rationals import to_float
from optml.core.validation import one_of
from optml.estimators import ESTIMATORS
from optml.estimators.perceptron import Perceptron
from optml.io.tables.dataset import Dataset
from optml.io.tables.preprocessing import preprocessor
from optml.kernels.spec import is_formula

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
_LABELS_LISTED = 10


def estimator_named(model: str | None) -> BaseEstimator:
    """The estimator that --model names, with its defaults."""
    kinds = ESTIMATORS | {PERCEPTRON: Perceptron}
    return kinds[one_of(model or "svc", "model", kinds)]()


def target_kind_of(model: str | None) -> str:
    """What `read_data` is to take the target for. Without --model, one that looks like a quantity is refused."""
    if model is None:
        return "classes"
    estimator = estimator_named(model)
    if is_classifier(estimator):
        return "many-classes"
    return "quantity" if is_regressor(estimator) else "none"


def pipeline_for(train: Dataset, scale: str | None, params: dict[str, Any], n_rows: int | None = None) -> Pipeline:
    """The preprocessing and the estimator, for a fit on all of `train` or on `n_rows` of it."""
    model = params.get("model", "svc")
    estimator = estimator_named(model)
    own = {name: value for name, value in params.items() if name != "model"}
    _refuse_idle_options(estimator, model, own)
    if "lambda" in own:
        own["C"] = cost_from_lambda(own.pop("lambda"), n_rows or train.X.shape[0])
    if "sigma" in own:
        own["gamma"] = gamma_from_sigma(own.pop("sigma"))
    if "class_weight" in own:
        own["class_weight"] = _class_weights(own["class_weight"], train.schema.labels)
    estimator.set_params(**own)
    return Pipeline([*_preprocessing(train, scale, estimator), ("svm", estimator)])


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
    linear = estimator.kernel == "linear"
    if linear and is_outlier_detector(estimator) and scale in ("standard", "minmax", None):
        scale = "maxabs"  # this model parts the rows from the origin, so centred rows would give w = 0
    if linear and scale is None and not estimator.get_params().get("intercept", True):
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
