"""An estimator that may be a Pipeline: its last step, and the steps in front of it."""

from typing import TypeAlias

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

Estimator: TypeAlias = BaseEstimator  # or anything that behaves as one


def last_step(estimator: Estimator) -> tuple[str, Estimator]:
    """The prefix that addresses the last step, such as "svc__", and that step. A bare estimator has the prefix ""."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def can_be_split(estimator: Estimator) -> bool:
    """Whether fitting it means fitting the steps in front, if any, and then a last step that is no Pipeline."""
    if not isinstance(estimator, Pipeline):
        return True
    return type(estimator) is Pipeline and not isinstance(estimator[-1], Pipeline)  # a subclass may resample


def front_of(estimator: Estimator) -> Pipeline | None:
    """The steps in front of the last one, if there are any."""
    return estimator[:-1] if isinstance(estimator, Pipeline) and len(estimator) > 1 else None


def on_one_thread(estimator: Estimator) -> Estimator:
    """Hold the last step to one thread, since the cores go to whole fits."""
    step = last_step(estimator)[1]
    if "n_jobs" in step.get_params(deep=False):
        step.set_params(n_jobs=1)
    return estimator


def is_certified(estimator: Estimator) -> bool:
    """Whether the fitted last step has a certificate that holds."""
    certificate = getattr(last_step(estimator)[1], "certificate_", None)
    return certificate is not None and bool(certificate.ok)
