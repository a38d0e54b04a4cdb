"""`optml compare`: every solver on data sets or on program files."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, Option

import optml
from optml.cli.options import DataOptions, ModelOptions, columns, given, grouped, text
from optml.cli.output import JsonOption, print_result
from optml.cli.output_files import COMPARISON, Force, check_outputs, picture_at
from optml.cli.program_commands import PosingOptions, is_program_file
from optml.cli.textbook_options import Plot
from optml.core.errors import InputError

_FILES_HELP = "Data as for fit, or programs as .mps, .qps or .mat. Several give success rates and a profile."
_SOLVERS_HELP = "Such as native,LIBSVM,OSQP, or with options OSQP:rho=1:polishing=true.  [default: all installed]"

Files = Annotated[list[str], Argument(metavar="FILES...", help=_FILES_HELP)]
Solvers = Annotated[list[str] | None, text("--solver", "NAMES", _SOLVERS_HELP)]
Forms = Annotated[list[str] | None, text("--form", "NAME", "primal or dual.  [default: both; for programs, primal]")]
Accuracy = Annotated[
    list[str] | None, text("--accuracy", "NUMBERS", "One or several, such as 1e-3,1e-6,1e-9.  [default: 1e-6]")
]
TimeLimit = Annotated[float, Option("--time-limit", metavar="SECONDS", help="For each row.")]
MemoryLimit = Annotated[float | None, text("--memory-limit", "GB", "For each row.  [default: half of what is free]")]
Conditioned = Annotated[bool, Option("--conditioned", help="Give the solvers optml's centred and rescaled program.")]
Csv = Annotated[str | None, text("--csv", "FILE", "Also write the rows as CSV.")]


@grouped
def compare(
    files: Files,
    reading: DataOptions,
    model: ModelOptions,
    posing: PosingOptions,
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
    """Solve problems with every solver, and judge each raw answer."""
    check_outputs([COMPARISON.at(csv), picture_at(plot)], files, force)
    on_data = {name: posing.pose(name, reading, model) for name in dict.fromkeys(files) if not is_program_file(name)}
    if not on_data and (reading, model, posing) != (DataOptions(), ModelOptions(), PosingOptions()):
        raise InputError("A program file states its whole problem. Leave out the options for data and models.")
    problems = {name: on_data[name].problem if name in on_data else name for name in files}

    lists = given(forms=forms, accuracy=accuracy)
    settings: dict[str, Any] = {name: columns(values) for name, values in lists.items()}
    entrants = None if solvers is None else [_with_options(solver) for solver in columns(solvers)]
    limits: dict[str, Any] = {"time_limit": time_limit, "memory_limit": memory_limit, "conditioned": conditioned}
    result = optml.compare(problems if len(files) > 1 else problems[files[0]], entrants, **settings, **limits)
    if len(files) == 1 and on_data:
        result = replace(result, notes=(*on_data[files[0]].notes, *result.notes))
    elif on_data:
        notes = {name: posed.notes for name, posed in on_data.items()}
        noted = [replace(each, notes=(*notes.get(each.problem, ()), *each.notes)) for each in result]
        result = replace(result, comparisons=noted)

    if csv is not None:
        result.to_csv(csv)
    if plot is not None:
        draw = optml.plots.plot_profile if len(files) > 1 else optml.plots.plot_comparison
        optml.plots.save(draw(result), plot)
    print_result(result, as_json, passed=any(row.solved for row in result.rows))


def _with_options(typed: str) -> tuple[str, dict[str, Any]]:
    """From NAME:option=value:option=value."""
    name, *entries = typed.split(":")
    options = {}
    for entry in entries:
        option, equals, value = entry.partition("=")
        if not equals:
            raise InputError(f"--solver {typed} cannot be read. Write each option as in OSQP:rho=1.")
        options[option] = _typed_value(value)
    return name, options


def _typed_value(typed: str) -> float | bool | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(typed)
    return {"true": True, "false": False}.get(typed.lower(), typed)
