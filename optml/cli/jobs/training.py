"""Whole runs on a data set, as `optml fit` and `optml tune` make them: prepare, fit or search, test, report."""

import time
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sklearn.base import is_regressor
from sklearn.pipeline import Pipeline

from optml.cli.jobs.inputs import KERNEL_PARAMETERS, pipeline_for
from optml.cli.jobs.scores import Scores, scores_for
from optml.core.display import Report, Table
from optml.io.tables.dataset import Dataset
from optml.problems.family import parameter_names

_WIDE_TARGET = 50  # a support vector of an RBF model moves a prediction by at most C


@dataclass(repr=False)
class Run(Report):
    """A fitted Pipeline of the preprocessing and an SVM, with the SVMSearch that chose it, if there was one."""

    model: Pipeline
    train: Dataset
    test: Dataset | None
    seconds: float
    search: Any = None
    out: str | None = field(default=None, init=False)

    @property
    def certificate(self) -> Any:
        return self.model[-1].certificate_

    def save(self, path: str | None) -> None:
        """Write the model, with how its data was read. Without a path, do nothing."""
        if path is not None:
            from optml.io.models.files import save

            save(self.model, path, like=self.train)
            self.out = path

    def as_dict(self) -> dict[str, Any]:
        figures = {
            f"{part}_{name}": value for part, scores in self._scores.items() for name, value in scores.figures().items()
        }
        return {
            "model": self.model[-1].model,
            "n_samples": self.train.X.shape[0],
            "n_features": self.train.X.shape[1],
            "params": self._params(),
            "scaling": self.model[0].scaling,
            "n_support": len(self.model[-1].support_),
            "objective": self.certificate.primal,
            "gap": self.certificate.gap,
            "certified": bool(self.certificate.ok),
            **figures,
            "seconds": self.seconds,
            "out": self.out,
            **(self.search.as_dict() if self.search else {}),
            "data": self.train.as_dict(),
            **({"test_data": self.test.as_dict()} if self.test else {}),
            "certificate": self.certificate.as_dict(),
        }

    def tables(self) -> list[Table]:
        scores = {"training" if part == "train" else part: scores.row() for part, scores in self._scores.items()}
        rows = [
            *self._params().items(),
            ("scaling", self.model[0].scaling),
            ("support vectors", f"{len(self.model[-1].support_):,}"),
            *((f"{part} {name}", figures) for part, (name, figures) in scores.items()),
            ("time", f"{self.seconds:.2f} s"),
            *([("saved in", self.out)] if self.out else []),
        ]
        return [
            *self.train.tables(),
            *(self.test.tables() if self.test else []),
            *(self.search.tables() if self.search else []),
            Table(f"Model: {self.model[-1].model}", [], rows),
            *self.certificate.tables(),
        ]

    def _params(self) -> dict[str, Any]:
        svm = self.model[-1]
        names = "kernel", *KERNEL_PARAMETERS[svm.kernel], *parameter_names(svm.model), "solver"
        return {name: getattr(svm, name) for name in names}

    @cached_property
    def _scores(self) -> dict[str, Scores]:
        found = {}
        for part, data in (("train", self.train), ("test", self.test)):
            if data is not None:
                found[part] = scores_for(self.model[-1])
                found[part].add(self.model.predict(data.X), data)
        return found


def fit(train: Dataset, test: Dataset | None, scale: str, params: dict[str, Any], progress: bool = False) -> Run:
    """Fit the SVM with these parameters. The preprocessing sees the training data only."""
    model, started = pipeline_for(train, scale, params), time.perf_counter()
    if is_regressor(model) and "C" not in params and (spread := train.y.std()) > _WIDE_TARGET:
        warnings.warn(
            f"C = 1 is likely too small for a target with the standard deviation {spread:.3g}, so that the predictions "
            f"barely vary. Pass -C {spread:.0f}, or let optml tune choose it.",
            stacklevel=2,
        )
    model.set_params(svm__verbose=progress).fit(train.X, train.y).set_params(svm__verbose=False)
    return Run(model, train, test, time.perf_counter() - started)
