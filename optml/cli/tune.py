"""The command tune."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

import optml
from optml.cli.options import (
    Data,
    DataOptions,
    Jobs,
    ModelOptions,
    Out,
    Scale,
    Seed,
    Solver,
    Test,
    given,
    grouped,
)
from optml.cli.output import JsonOption, print_result
from optml.cli.output_files import CHECKPOINT, MODEL, Force, check_outputs, picture_at


def _option(name: str, metavar: str, help: str, **checks: Any) -> Any:
    return Option(name, metavar=metavar, help=help, **checks)


@dataclass(frozen=True)
class SearchOptions:
    """The parameters of SVMSearch, under their own names."""

    method: Annotated[str, _option("--method", "NAME", "pso, ga, grid or gradient.")] = "pso"
    criterion: Annotated[str, _option("--criterion", "NAME", "kfold, loo, sv_rate, radius_margin or span.")] = "kfold"
    cv: Annotated[int, _option("--cv", "N", "Folds of the cross-validation.", min=2)] = 5
    scoring: Annotated[str | None, _option("--scoring", "NAME", "A scikit-learn score, such as roc_auc.")] = None
    nested: Annotated[int | None, _option("--nested", "N", "Outer folds, for a score without optimism.", min=2)] = None
    n_particles: Annotated[int | None, _option("--particles", "N", "The size of the swarm or population.", min=1)] = (
        None
    )
    n_iterations: Annotated[int | None, _option("--iterations", "N", "The most steps of the method.", min=1)] = None
    patience: Annotated[int | None, _option("--patience", "N", "Stop after N steps without a gain.", min=1)] = None
    max_evaluations: Annotated[int | None, _option("--max-evaluations", "N", "A budget in candidates.", min=1)] = None
    max_seconds: Annotated[float | None, _option("--max-seconds", "NUMBER", "A budget in time.")] = None
    checkpoint: Annotated[str | None, _option("--checkpoint", "FILE", "Keep results here, and resume from them.")] = (
        None
    )
    prune: Annotated[bool, Option(help="Give up hopeless candidates early.")] = True
    per_feature: Annotated[bool, _option("--per-feature", "", "With gradient: one RBF width for each feature.")] = False


@grouped
def tune(
    data: Data,
    reading: DataOptions,
    problem: ModelOptions,
    search: SearchOptions,
    test: Test = None,
    out: Out = None,
    scale: Scale = "standard",
    solver: Solver = "native",
    jobs: Jobs = None,
    seed: Seed = 0,
    space: Annotated[
        list[str] | None, _option("--space", "NAME=VALUES", "A range, C=0.1:100, or a list, kernel=rbf,poly.")
    ] = None,
    shuffle: Annotated[bool, Option(help="Deal the rows into folds by --seed, and not in file order.")] = True,
    scheduler: Annotated[str | None, _option("--scheduler", "ADDRESS", "Run on this Dask scheduler's workers.")] = None,
    plot: Annotated[str | None, _option("--plot", "FILE", "Draw the search in a .png, .pdf or .svg file.")] = None,
    progress: Annotated[bool | None, Option(help="Show a bar on stderr.  [default: in a terminal]")] = None,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Search for C and gamma, and certify the winner."""
    check_outputs([MODEL.at(out), picture_at(plot), CHECKPOINT.at(search.checkpoint)], [data, test], force)
    train, held_out = reading.read(data, test, problem.model)
    from optml.cli.jobs import tuning

    params = problem.params() | given(solver=solver, n_jobs=jobs)
    options = given(**vars(search), random_state=seed, verbose=progress)
    run = tuning.tune(train, held_out, scale, params, space or [], shuffle, scheduler, **options)
    run.save(out)
    if plot is not None:
        optml.plots.save(optml.plots.plot_search(run.search), plot)
    print_result(run, as_json, passed=run.certificate.ok)
