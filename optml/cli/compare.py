"""The command compare."""

from typing import Annotated

from typer import Option

import optml
from optml.cli import options
from optml.cli.options import DataOptions, ModelOptions, columns, given, grouped, text
from optml.cli.output import JsonOption, print_result
from optml.cli.output_files import COMPARISON, Force, check_outputs, picture_at
from optml.cli.textbook_options import Plot
from optml.core.progress import progress

Solvers = Annotated[
    list[str] | None, text("--solver", "NAMES", "Such as native,LIBSVM,OSQP.  [default: all that are installed]")
]
Forms = Annotated[list[str] | None, text("--form", "NAME", "primal or dual.  [default: both]")]
Accuracy = Annotated[
    list[str] | None, text("--accuracy", "NUMBERS", "One or several, such as 1e-3,1e-6,1e-9.  [default: 1e-6]")
]
TimeLimit = Annotated[float, Option("--time-limit", metavar="SECONDS", help="For each row.")]
MemoryLimit = Annotated[float | None, text("--memory-limit", "GB", "For each row.  [default: half of what is free]")]
Conditioned = Annotated[bool, Option("--conditioned", help="Give the solvers optml's centred and rescaled program.")]
Classes = Annotated[list[str] | None, text("--classes", "A,B", "The two classes to use.  [default: the two largest]")]
Csv = Annotated[str | None, text("--csv", "FILE", "Also write the rows as CSV.")]


@grouped
def compare(
    data: options.Data,
    reading: DataOptions,
    problem: ModelOptions,
    classes: Classes = None,
    scale: options.Scale = None,
    solvers: Solvers = None,
    forms: Forms = None,
    accuracy: Accuracy = None,
    time_limit: TimeLimit = 10.0,
    memory_limit: MemoryLimit = None,
    conditioned: Conditioned = False,
    csv: Csv = None,
    plot: Plot = None,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Solve one problem with every solver, and judge each raw answer."""
    check_outputs([COMPARISON.at(csv), picture_at(plot)], [data], force)
    with progress("Reading"):
        from optml.cli.jobs import comparing

        train, _ = reading.read(data, None, problem.model)
    lists = {"solvers": solvers, "forms": forms, "accuracy": accuracy}
    settings = {name: columns(values) for name, values in given(**lists).items()}
    limits = {"time_limit": time_limit, "memory_limit": memory_limit, "conditioned": conditioned}
    result = comparing.compare_on(train, scale, problem.params(), columns(classes), **settings, **limits)
    if csv is not None:
        result.to_csv(csv)
    if plot is not None:
        optml.plots.save(optml.plots.plot_comparison(result), plot)
    print_result(result, as_json, passed=any(row.checked or row.verdict == "true" for row in result))
