"""`optml tune`: search for a model's parameters, and certify the winner."""

from dataclasses import dataclass
from typing import Annotated, cast

from typer import Option

import optml
from optml.cli import options
from optml.cli.options import DataOptions, ModelOptions, TrainingOptions, given, grouped, importing, text
from optml.cli.output import JsonOption, print_result
from optml.cli.output_files import CHECKPOINT, MODEL, REPORT, Force, check_outputs, picture_at
from optml.core.errors import InputError

Particles = Annotated[int | None, text("--particles", "N", "The size of the swarm or population.", min=1)]
Prune = Annotated[bool | None, Option(help="Give up hopeless candidates early.  [default: in pso and ga, not in grid]")]
Axes = Annotated[
    list[str] | None,
    text("--space", "NAME=VALUES", "A range such as C=0.1:100 or sigma=0.5:8, or a list such as kernel=rbf,poly."),
]
Seed = Annotated[int, Option("--seed", metavar="N", min=0, help="The seed of the search and of the folds.")]


@dataclass(frozen=True)
class SearchOptions:
    """The parameters of SVMSearch, under their own names."""

    method: Annotated[str, Option("--method", metavar="NAME", help="pso, ga, grid or gradient.")] = "pso"
    criterion: Annotated[
        str, Option("--criterion", metavar="NAME", help="kfold, loo, sv_rate, radius_margin or span.")
    ] = "kfold"
    cv: Annotated[int, Option("--cv", metavar="N", help="Folds of the cross-validation.", min=2)] = 5
    scoring: Annotated[str | None, text("--scoring", "NAME", "A scikit-learn score, such as roc_auc or f1.")] = None
    nested: Annotated[int | None, text("--nested", "N", "Outer folds, for a score without optimism.", min=2)] = None
    n_particles: Particles = None
    n_iterations: Annotated[int | None, text("--iterations", "N", "The most steps of the method.", min=1)] = None
    patience: Annotated[int | None, text("--patience", "N", "Stop after N steps without a gain.", min=1)] = None
    max_evaluations: Annotated[int | None, text("--max-evaluations", "N", "A budget in candidates.", min=1)] = None
    max_seconds: Annotated[float | None, text("--max-seconds", "NUMBER", "A budget in time.")] = None
    checkpoint: Annotated[str | None, text("--checkpoint", "FILE", "Keep results here, and resume from them.")] = None
    prune: Prune = None
    per_feature: Annotated[bool, Option("--per-feature", help="With gradient: one RBF width for each feature.")] = False


@grouped
def tune(
    data: options.Data,
    reading: DataOptions,
    problem: ModelOptions,
    training: TrainingOptions,
    search: SearchOptions,
    axes: Axes = None,
    test: options.Test = None,
    seed: Seed = 0,
    shuffle: Annotated[bool, Option(help="Deal the rows into folds by --seed, and not in file order.")] = True,
    scheduler: Annotated[str | None, text("--scheduler", "ADDRESS", "Run on this Dask scheduler's workers.")] = None,
    progress: Annotated[bool | None, Option(help="Show a bar on stderr.  [default: in a terminal]")] = None,
    out: options.Out = None,
    report: options.ReportFile = None,
    plot: Annotated[str | None, text("--plot", "FILE", "Draw the search in a .png, .pdf or .svg file.")] = None,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Search for C and gamma, and certify the winner."""
    outputs = [MODEL.at(out), REPORT.at(report), picture_at(plot), CHECKPOINT.at(search.checkpoint)]
    check_outputs(outputs, [data, test], force)
    if problem.model == "perceptron":
        raise InputError("The perceptron has no C to search for. `optml fit --model perceptron` compares its forms.")
    with importing():
        from optml.cli.jobs import score_card, tune_job
    train, held_out = reading.read(data, test, problem.model, problem.kernel)
    params = problem.params() | training.params()
    plan = score_card.Plan(folds=search.cv, seed=seed, shuffle=shuffle, for_plots=report is not None)
    settings = given(**vars(search), verbose=progress)
    trained = tune_job.tune_model(train, held_out, training.scale, params, plan, axes or [], scheduler, settings)
    trained.write(out, report)
    if plot is not None:
        optml.plots.save(optml.plots.plot_search(cast("optml.SVMSearch", trained.selection)), plot)
    print_result(trained, as_json, passed=trained.ok)
