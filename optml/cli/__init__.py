"""The `optml` command. Each command imports the library inside its body, so that `--help` answers at once."""

import atexit
import gc
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

import optml
from optml.cli import (
    audit,
    compare,
    derive,
    examples,
    export,
    fit,
    homework,
    predict,
    program_commands,
    solve,
    trace,
    tune,
    verify,
)
from optml.cli.output import exit_code_of
from optml.cli.textbook_options import PointsCommand
from optml.core.hand_sized import sparing_the_compiler

app = typer.Typer(
    help="The perceptron and the SVM as explicit convex programs, with a proof for every answer.",
    add_completion=False,
    epilog=examples.of_all_commands(),
    rich_markup_mode=None,  # brackets in help and in users' arguments are text
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(fit.fit)
app.command()(tune.tune)
app.command()(predict.predict)
app.command()(export.export)
app.command()(program_commands.export_qp)
app.command()(compare.compare)
app.command()(audit.audit)
for command in (solve.solve, solve.check, derive.derive, trace.trace, verify.verify, homework.exercise):
    app.command(cls=PointsCommand)(command)
app.command(cls=PointsCommand)(homework.sheet)
app.command()(homework.grade)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"optml {optml.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Options that come before a command."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command line. Returns 0 for success, 1 for a failed check and 2 for bad input."""
    if arguments is None:  # the process is ours, and sweeping the imported libraries' objects would only delay it
        arguments = sys.argv[1:]
        gc.set_threshold(*gc.get_threshold()[:2], 100)
        atexit.register(gc.freeze)
    return exit_code_of(lambda: _run(list(arguments) or ["--help"]))


def _run(arguments: list[str]) -> None:
    """Calling `app` would let typer print errors in its own way."""
    group: Any = typer.main.get_command(app)
    for name, command in group.commands.items():
        command.epilog, command.short_help = examples.of_command(name), command.help.partition("\n")[0]
    is_textbook = arguments[0] not in ("fit", "tune", "predict", "export", "export-qp", "compare", "audit")
    with sparing_the_compiler(is_textbook), group.make_context("optml", arguments) as context:
        group.invoke(context)
