"""`optml derive`: the dual of a statement, step by step, or the marking of your own."""

from typing import Annotated

from typer import Argument, Option

import optml
from optml.cli.options import Encoding, Header, Ignore, Target, given, text
from optml.cli.output import JsonOption, print_result
from optml.cli.textbook_options import Epsilon, Nu, OptionalData, points_of, require_one_format
from optml.cli.typed_text import typed_or_read
from optml.core.errors import InputError

_PROBLEM = 'A name such as hard, soft or svr; a statement such as "min x^2 s.t. x >= 1"; or a file that holds one.'


def derive(
    formulation: Annotated[str | None, Argument(metavar="[PROBLEM]", help=_PROBLEM)] = None,
    data: OptionalData = None,
    model: Annotated[str | None, text("--model", "NAME", "In place of PROBLEM; svc is soft.")] = None,
    dual: Annotated[str | None, text("--dual", "TEXT", "Mark this dual, or the one in this file.")] = None,
    steps: Annotated[str | None, text("--steps", "FILE", "Mark the derivation in this file, a step a line.")] = None,
    point: Annotated[str | None, text("--point", "LIST", "Check the KKT conditions at this point, exactly.")] = None,
    multipliers: Annotated[str | None, text("--multipliers", "LIST", "With --point: one for each constraint.")] = None,
    cost: Annotated[str | None, text("-C", "NUMBER", "The cost of slack.  [default: the letter C]")] = None,
    nu: Nu = None,
    epsilon: Epsilon = None,
    settings: Annotated[list[str] | None, Option("--set", metavar="LETTER=NUMBER", help="Any other letter.")] = None,
    target: Target = None,
    ignore: Ignore = None,
    header: Header = None,
    encoding: Encoding = None,
    latex: Annotated[bool, Option("--latex", help="Print a LaTeX document.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Derive the dual and the KKT conditions of a problem, in general or on your points. Or mark your own."""
    from optml.cli.posed_result import Stated
    from optml.textbook.derivations.named import statement_of

    require_one_format(as_json, latex, "--latex")
    problem, data = _problem(model, [formulation, *(data or [])] if formulation else [], encoding)
    parameters = given(C=cost, nu=nu, epsilon=epsilon) | dict(map(_setting, settings or []))
    marked = list(given(dual=dual, steps=steps, point=point))
    if multipliers is not None and point is None:
        raise InputError("--multipliers needs --point.")
    if len(marked) > 1:
        raise InputError(f"Give only one of --{marked[0]} and --{marked[1]}.")
    if marked and (data or latex or (parameters and point is None)):
        raise InputError(f"--{marked[0]} marks the problem as it is stated. Leave out data, values and --latex.")

    if dual is not None:
        check = optml.check_dual(problem, typed_or_read(dual, encoding))
        return print_result(check, as_json, passed=check.ok)
    if steps is not None:
        marks = optml.check_derivation(problem, typed_or_read(steps, encoding))
        return print_result(marks, as_json, passed=marks.ok)
    if point is not None:
        conditions = optml.check_kkt(problem, point, multipliers, parameters=parameters)
        return print_result(conditions, as_json, passed=conditions.ok)
    points = points_of(data, target, ignore, header, encoding, statement_of(problem).target) if data else None
    result = optml.derive(problem, points and points.X, points and points.y, parameters=parameters)
    page = result.latex() if latex else Stated(result, points.notes if points else [], {})
    print_result(page, as_json, passed=result.ok)


def _setting(typed: str) -> tuple[str, str]:
    letter, sign, value = typed.partition("=")
    if not sign:
        raise InputError(f"--set takes a letter and its value, such as tau=0.3, and not {typed}.")
    return letter, value


def _problem(model: str | None, words: list[str], encoding: str | None) -> tuple[str, list[str]]:
    """The name or statement that the first word or --model gives, and the words that are data."""
    from optml.textbook.derivations.named import HAND_WRITTEN, known_names

    names = known_names()
    first = words[0].replace("_hinge", "-hinge") if words else None
    if first in names and model not in (None, HAND_WRITTEN.get(first, {}).get("model", first)):
        raise InputError(f"The formulation {first} is not of --model {model}. Give only one of them.")
    if first in names:
        return first, words[1:]
    if model is not None:
        return "soft" if model == "svc" else model if model in names else typed_or_read(model, encoding), words
    if not words:
        raise InputError(f"Name a formulation ({', '.join(names)}), or give a statement or a file.")
    return typed_or_read(words[0], encoding), words[1:]
