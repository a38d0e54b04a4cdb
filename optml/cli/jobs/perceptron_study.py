"""The perceptron's forms side by side, as `optml fit --model perceptron` trains them."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from optml.cli.jobs.fit_job import fit_model
from optml.cli.jobs.score_card import TITLES, Plan
from optml.cli.jobs.trained_model import TrainedModel
from optml.core.display import Report, Table
from optml.core.errors import InputError, SizeLimitError
from optml.core.validation import one_of
from optml.estimators.perceptron_estimator import METHODS
from optml.io.tables.dataset import Dataset

_WITHOUT_ORDER = ("batch", "lp")  # they take all rows at once, so a seed changes nothing


@dataclass(frozen=True)
class FormResult:
    """A form's error rates, for each part of the data and each seed, and its fit with the first seed."""

    first: TrainedModel
    errors: dict[str, list[float]]

    @property
    def n_seeds(self) -> int:
        return len(self.errors["train"])

    def as_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = {"n_seeds": self.n_seeds}
        for part, errors in self.errors.items():
            figures |= {f"{part}_error": np.mean(errors), f"{part}_error_std": np.std(errors)}
        return figures

    def cell(self, part: str) -> str:
        if part not in self.errors:
            return ""
        percents = 100 * np.array(self.errors[part])
        return f"{percents.mean():.1f}%" + (f" ± {percents.std():.1f}" if len(percents) > 1 else "")


@dataclass(frozen=True, repr=False)
class PerceptronStudy(Report):
    """`skipped` gives the reason for each form that could not be trained."""

    forms: dict[str, FormResult]
    skipped: dict[str, str]

    @property
    def chosen(self) -> str:
        """The form with the fewest training errors, since choosing by held-out rows would flatter their scores.

        A tie goes to the later form, and so to the linear program, which has a proof.
        """
        return min(reversed(self.forms), key=lambda form: self.forms[form].errors["train"][0])

    def as_dict(self) -> dict[str, Any]:
        return {"forms": {form: result.as_dict() for form, result in self.forms.items()}, "skipped_forms": self.skipped}

    def tables(self) -> list[Table]:
        parts = [part for part in TITLES if any(part in result.errors for result in self.forms.values())]
        rows = [[form, *map(result.cell, parts)] for form, result in self.forms.items()]
        notes = [f"The form {form} was not trained. {reason}" for form, reason in self.skipped.items()]
        if (n_seeds := max(result.n_seeds for result in self.forms.values())) > 1:
            notes.append(f"± is the standard deviation over {n_seeds} seeds. The model below has the first of them.")
        if len(self.forms) > 1:
            notes.append(f"Below is {self.chosen}, which has the fewest training errors. --form chooses another.")
        return [Table("Forms of the perceptron", ["form", *(f"{TITLES[part]} error" for part in parts)], rows, notes)]


def fit_perceptrons(
    train: Dataset, test: Dataset | None, scale: str | None, params: dict[str, Any], plan: Plan, n_seeds: int
) -> TrainedModel:
    """Train the form that `params` names as "method", or else every form that takes its kernel."""
    forms = _forms(params)
    results, skipped = {}, {}
    for form in forms:
        try:
            results[form] = _train_form(train, test, scale, params | {"method": form}, plan, n_seeds)
        except SizeLimitError as error:
            if len(forms) == 1:
                raise
            skipped[form] = str(error)
    if not results:
        raise SizeLimitError(skipped[forms[0]])
    study = PerceptronStudy(results, skipped)
    return replace(results[study.chosen].first, selection=study if len(forms) > 1 or n_seeds > 1 else None)


def _forms(params: dict[str, Any]) -> list[str]:
    has_kernel = params.get("kernel", "linear") != "linear"
    if "method" not in params:
        return ["dual"] if has_kernel else list(METHODS)
    if one_of(params["method"], "--form", METHODS) != "dual" and has_kernel:
        raise InputError(f"The form {params['method']} learns a plane and takes no kernel. Use --form dual.")
    return [params["method"]]


def _train_form(
    train: Dataset, test: Dataset | None, scale: str | None, params: dict[str, Any], plan: Plan, n_seeds: int
) -> FormResult:
    is_random = params["method"] not in _WITHOUT_ORDER and params.get("order", "random") == "random"
    first, errors = None, dict[str, list[float]]()
    for seed in range(plan.seed, plan.seed + (n_seeds if is_random else 1)):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the result says so itself
            trained = fit_model(train, test, scale, params | {"random_state": seed}, plan)
        first = first or trained
        for part, scores in trained.score_card.scores.items():
            errors.setdefault(part, []).append(1 - scores.figures()["accuracy"])
    assert first is not None
    return FormResult(first, errors)
