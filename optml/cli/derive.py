"""`optml derive`: the dual of a formulation, step by step."""

from typing import Annotated

from typer import Argument, Option

import optml
from optml.cli.options import Encoding, Header, Ignore, Target, text
from optml.cli.output import JsonOption, print_result
from optml.cli.textbook_options import Epsilon, Nu, OptionalData, points_of, require_one_format
from optml.core.errors import InputError

_FORMULATIONS = "hard, soft, squared-hinge, perceptron, nu-svc, svr, nu-svr or one-class."


def derive(
    formulation: Annotated[str | None, Argument(metavar="[FORMULATION]", help=_FORMULATIONS)] = None,
    data: OptionalData = None,
    model: Annotated[str | None, text("--model", "NAME", "In place of FORMULATION; svc is soft.")] = None,
    cost: Annotated[str | None, text("-C", "NUMBER", "The cost of slack.  [default: the letter C]")] = None,
    nu: Nu = None,
    epsilon: Epsilon = None,
    target: Target = None,
    ignore: Ignore = None,
    header: Header = None,
    encoding: Encoding = None,
    latex: Annotated[bool, Option("--latex", help="Print a LaTeX document.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Derive the dual and the KKT conditions from a primal, in general or on your points."""
    from optml.cli.statement import Stated
    from optml.textbook.derivations.primals import PRIMALS

    require_one_format(as_json, latex, "--latex")
    formulation, data = _formulation(
        model, [formulation.replace("_hinge", "-hinge"), *(data or [])] if formulation else []
    )
    points = points_of(data, target, ignore, header, encoding, PRIMALS[formulation].target) if data else None
    result = optml.derive(formulation, points and points.X, points and points.y, cost, nu=nu, epsilon=epsilon)
    print_result(
        result.latex() if latex else Stated(result, points.notes if points else [], {}), as_json, passed=result.ok
    )


def _formulation(model: str | None, words: list[str]) -> tuple[str, list[str]]:
    """The formulation that the first word or --model names, and the words that are data."""
    from optml.core.validation import one_of
    from optml.problems.family import FAMILY
    from optml.textbook.derivations.primals import PRIMALS

    if model is not None and not (words and words[0] in PRIMALS):
        return "soft" if one_of(model, "--model", FAMILY) == "svc" else model, words
    if not words:
        raise InputError(f"Name a formulation: {_FORMULATIONS}")
    if model not in (None, PRIMALS[one_of(words[0], "formulation", PRIMALS)].model):
        raise InputError(f"The formulation {words[0]} is not of --model {model}. Give only one of them.")
    return words[0], words[1:]
