"""What every command shares: results on stdout, one-line messages on stderr, and the exit code."""

import io
import json
import math
import os
import re
import sys
import warnings
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any

import typer

from optml.core.errors import InputError, OptmlError

SUCCESS, FAILED_CHECK, BAD_INPUT, OWN_FAULT = 0, 1, 2, 3
INTERRUPTED, CLOSED_PIPE = 130, 141  # as a shell reports these signals

JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

_AS_A_KEYWORD = re.compile(r"parameters=\{'(\w+)': 1\}")  # how the library asks for a letter's value


def print_result(report: object, as_json: bool, *, passed: bool = True) -> None:
    """Print a Report, as tables or as its `as_dict()`. A check that has not `passed` then ends the command with 1."""
    print(json.dumps(jsonable(report), indent=2, allow_nan=False) if as_json else report)
    if not passed:
        raise typer.Exit(FAILED_CHECK)


def jsonable(value: Any) -> Any:
    """The value in strict JSON's types: a Fraction becomes "1/3", infinity "inf" or "-inf", and NaN null."""
    if hasattr(value, "as_dict"):
        return jsonable(value.as_dict())
    if hasattr(value, "tolist"):
        return jsonable(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): jsonable(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [jsonable(entry) for entry in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, Fraction):  # str refuses a whole number of over 4,300 digits, and Decimal does not
        return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}".removesuffix("/1")
    is_formula = hasattr(value, "free_symbols")  # as sympy's sqrt(2) is
    return str(value) if is_formula else value


def exit_code_of(command: Callable[[], object]) -> int:
    """Run a command. Its warnings and its error become one line each on stderr."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal keeps its own encoding, which may lack α
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _tell("warning", message)
        try:
            try:
                command()
            finally:
                sys.stdout.flush()
        except typer.Exit as stop:
            return stop.exit_code
        except BrokenPipeError:  # the reader has all that it wants, as with `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return CLOSED_PIPE
        except (Exception, KeyboardInterrupt) as error:
            code, message = _explained(error)
            if code == OWN_FAULT and sys.flags.dev_mode:
                raise
            _tell("error", message)
            return code
    return SUCCESS


def _explained(error: BaseException) -> tuple[int, object]:
    """The exit code and the message."""
    match error:
        case KeyboardInterrupt():
            return INTERRUPTED, "Interrupted."
        case _ if usage_error := getattr(error, "format_message", None):  # its class depends on typer's version
            context = getattr(error, "ctx", None)
            command = context.command_path if context else "optml"
            return BAD_INPUT, f"{usage_error().removesuffix('.')}. See {command} --help."
        case MemoryError():
            return BAD_INPUT, "There is not enough memory. Use fewer rows or columns."
        case InputError() if _AS_A_KEYWORD.search(str(error)):
            return BAD_INPUT, _AS_A_KEYWORD.sub(r"--set \1=1", str(error))
        case InputError() | OSError():
            return BAD_INPUT, error
        case OptmlError():
            return FAILED_CHECK, error
    return OWN_FAULT, f"A fault in optml: {error!r}. `python -X dev -m optml ...` shows where."


def _tell(kind: str, message: object) -> None:
    from optml.core.display import show

    points_at_character = getattr(message, "position", None) is not None  # its caret has a line of its own
    lines = map(show, str(message).splitlines())
    print(f"{kind}: " + ("\n" if points_at_character else " ").join(lines), file=sys.stderr)
