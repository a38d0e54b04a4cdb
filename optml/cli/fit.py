"""The command fit."""

import sys
from typing import Annotated

from optml.cli import options
from optml.cli.options import DataOptions, ModelOptions, given, grouped, importing, text
from optml.cli.output import JsonOption, print_result
from optml.cli.output_files import MODEL, Force, check_outputs
from optml.core.progress import progress


@grouped
def fit(
    data: options.Data,
    reading: DataOptions,
    problem: ModelOptions,
    test: options.Test = None,
    out: options.Out = None,
    scale: options.Scale = "standard",
    solver: options.Solver = "native",
    jobs: options.Jobs = None,
    seed: Annotated[int | None, text("--seed", "N", "Has no effect: a fit has no random step.")] = None,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Fit an SVM and print its certificate."""
    check_outputs([MODEL.at(out)], [data, test], force)
    with progress("Reading"):
        with importing():
            from optml.cli.jobs import training
        train, held_out = reading.read(data, test, problem.model)
    params = problem.params() | given(solver=solver, n_jobs=jobs)
    run = training.fit(train, held_out, scale, params, progress=sys.stderr.isatty())
    run.save(out)
    print_result(run, as_json, passed=run.certificate.ok)
