"""One fit on a data set, as `optml fit` makes it."""

import time
import warnings
from functools import partial
from typing import Any

from optml.cli.jobs.model_builder import pipeline_for
from optml.cli.jobs.score_card import Plan, assess
from optml.cli.jobs.trained_model import TrainedModel
from optml.core.progress import progress
from optml.estimators.regressors import SVR, NuSVR
from optml.io.tables.dataset import Dataset

_WIDE_TARGET = 50  # a support vector of an RBF model moves a prediction by at most C


def fit_model(
    train: Dataset, test: Dataset | None, scale: str | None, params: dict[str, Any], plan: Plan, verbose: bool = False
) -> TrainedModel:
    """Fit the model with these options, and judge it. The preprocessing sees the training data only."""
    build = partial(pipeline_for, train, scale, params)
    model = build()
    if isinstance(model[-1], SVR | NuSVR) and not params.keys() & {"C", "lambda"}:
        _warn_of_a_wide_target(train.y.std())
    started = time.perf_counter()
    verbose = verbose and "verbose" in model[-1].get_params()
    if verbose:
        model[-1].set_params(verbose=True)
    model.fit(train.X, train.y)
    if verbose:
        model[-1].set_params(verbose=False)  # it would be saved with the model
    seconds = time.perf_counter() - started
    with progress("Scoring"):
        score_card = assess(model, train, test, plan, seconds, build)
    return TrainedModel(model, params, train, test, seconds, score_card)


def _warn_of_a_wide_target(spread: float) -> None:
    if spread > _WIDE_TARGET:
        warnings.warn(
            f"C = 1 is likely too small for a target with the standard deviation {spread:.3g}, so that the predictions "
            f"barely vary. Pass -C {spread:.0f}, or let optml tune choose it.",
            stacklevel=2,
        )
