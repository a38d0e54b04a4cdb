"""`optml fit`: train a model, score it and certify it."""

import sys
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from optml.cli import options
from optml.cli.options import DataOptions, ModelOptions, TrainingOptions, given, grouped, importing, text
from optml.cli.output import JsonOption, print_result
from optml.cli.output_files import MODEL, REPORT, Force, check_outputs
from optml.core.errors import InputError
from optml.core.progress import progress

Folds = Annotated[
    int | None,
    text("--cv", "N", "Cross-validate in N folds; 0 for none.  [default: 5, if that is cheap and there is no --test]"),
]
Seed = Annotated[int, Option("--seed", metavar="N", min=0, help="Seeds the folds, and the perceptron's order of rows.")]
Form = Annotated[
    str | None, text("--form", "NAME", "Of the perceptron: sgd, batch, dual, pocket, averaged or lp.  [default: all]")
]
Order = Annotated[str | None, text("--order", "RULE", "Of the perceptron: random, cyclic or first.  [default: random]")]


@dataclass(frozen=True)
class PerceptronOptions:
    """The options of --model perceptron."""

    form: Form = None
    order: Order = None
    eta: Annotated[float | None, text("--eta", "NUMBER", "The perceptron's step size.  [default: 1]")] = None
    max_passes: Annotated[int | None, text("--max-passes", "N", "Stop the perceptron after N passes.", min=1)] = None
    max_updates: Annotated[int | None, text("--max-updates", "N", "Stop the perceptron after N updates.", min=1)] = None
    repeats: Annotated[int | None, text("--repeats", "N", "Average the perceptron's errors over N seeds.", min=1)] = (
        None
    )

    def params(self) -> dict[str, Any]:
        """The parameters of Perceptron that were given."""
        limits = given(max_iter=self.max_passes, max_updates=self.max_updates)
        return given(method=self.form, order=self.order, eta0=self.eta) | limits

    def refuse(self) -> None:
        """For another model, any of these options is a mistake."""
        for name in given(**vars(self)):
            raise InputError(f"--{name.replace('_', '-')} needs --model perceptron. Add that, or leave it out.")


@grouped
def fit(
    data: options.Data,
    reading: DataOptions,
    problem: ModelOptions,
    training: TrainingOptions,
    perceptron: PerceptronOptions,
    test: options.Test = None,
    folds: Folds = None,
    seed: Seed = 0,
    out: options.Out = None,
    report: options.ReportFile = None,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Fit an SVM or a perceptron, and print its scores and its certificate."""
    check_outputs([MODEL.at(out), REPORT.at(report)], [data, test], force)
    is_perceptron = problem.model == "perceptron"
    if not is_perceptron:
        perceptron.refuse()
    if folds is not None and folds != 0 and folds < 2:
        raise InputError("--cv takes at least 2 folds, or 0 for no cross-validation.")
    params = problem.params() | training.params() | perceptron.params()
    with progress("Reading"):
        with importing():
            from optml.cli.jobs import fit_job, perceptron_study, score_card
        train, held_out = reading.read(data, test, problem.model, problem.kernel)
    cross_validate = None if folds is None else folds > 0
    plan = score_card.Plan(cross_validate, folds or score_card.DEFAULT_FOLDS, seed, for_plots=report is not None)
    if is_perceptron:
        params.pop("n_jobs", None)  # it runs on one thread, which is within any limit
        trained = perceptron_study.fit_perceptrons(
            train, held_out, training.scale, params, plan, perceptron.repeats or 1
        )
    else:
        trained = fit_job.fit_model(train, held_out, training.scale, params, plan, verbose=sys.stderr.isatty())
    trained.write(out, report)
    print_result(trained, as_json, passed=trained.ok)
