"""A whole search on a data set, as `optml tune` makes it."""

import time
from contextlib import suppress
from typing import Any

from sklearn.base import is_classifier
from sklearn.model_selection import KFold, StratifiedKFold

from optml.cli.jobs.inputs import pipeline_for
from optml.cli.jobs.training import Run
from optml.core.errors import InputError
from optml.core.rationals import to_float
from optml.io.tables.dataset import Dataset
from optml.tuning.search import SVMSearch
from optml.tuning.space import default_names
from optml.tuning.workers import cluster


def tune(
    train: Dataset,
    test: Dataset | None,
    scale: str,
    params: dict[str, Any],
    axes: list[str],
    shuffle: bool,
    scheduler: str | None,
    **options: Any,
) -> Run:
    """Search the typed `axes`, and whichever of C, nu, epsilon and gamma is left open. `options` are SVMSearch's."""
    model, started = pipeline_for(train, scale, params), time.perf_counter()
    space = {name: [params[name]] if name in params else None for name in default_names(model[-1])}
    for name, axis in map(_read_axis, axes):
        if name in params and name not in ("kernel", "indefinite"):  # those two are never left open
            raise InputError(f"{name} is both given and in --space. Keep one of the two.")
        space[name] = axis
    if shuffle:  # files are often sorted, and folds in row order would then be unlike each other
        splitter = StratifiedKFold if is_classifier(model) else KFold
        for name in {"cv", "nested"} & set(options):
            options[name] = splitter(options[name], shuffle=True, random_state=options["random_state"])
    with cluster(scheduler):
        search = SVMSearch(model, space, n_jobs=params.get("n_jobs"), **options).fit(train.X, train.y)
    return Run(search.best_estimator_, train, test, time.perf_counter() - started, search)


def _read_axis(typed: str) -> tuple[str, Any]:
    name, _, values = (part.strip() for part in typed.partition("="))
    if not (name and values) or values.count(":") > 1 or (":" in values and "," in values):
        raise InputError(f"--space {typed} cannot be read. Write a range as C=0.1:100, or a list as kernel=rbf,poly.")
    if ":" in values:
        return name, tuple(to_float(end, f"Each end of --space {name}") for end in values.split(":"))
    return name, [_read_value(value.strip()) for value in values.split(",")]


def _read_value(typed: str) -> Any:
    with suppress(ValueError):
        return int(typed)
    with suppress(InputError):
        return to_float(typed, "--space")
    return {"none": None, "true": True, "false": False}.get(typed.lower(), typed)
