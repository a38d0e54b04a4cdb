"""`optml trace`: the perceptron's table of updates, or SMO's."""

import re
from typing import Annotated

from typer import Option

import optml
from optml.cli.options import Encoding, Header, Ignore, Target, given, text
from optml.cli.output import JsonOption, print_result
from optml.cli.output_files import Force, check_outputs, picture_at
from optml.cli.textbook_options import Coef0, Data, Degree, Gamma, Plot, Sigma, kernel_options, numbers, points_of
from optml.core.errors import InputError

_STEP_HELP = (
    "Your w (or α) and b after a step, such as 3,3:1. Repeat it for each. "
    'In SMO it may hold any of your working, such as "pair=1,3; E=-1,1; eta=8; L=0; H=1; alpha=1/4,0,1/4; b=-2".'
)
_PAIRS_HELP = 'SMO\'s: max-violation, platt, or points such as "1,3 2,3".  [default: max-violation, or as your steps]'
_NAMED_STEP = re.compile(r"\s*(?:w|α|alpha)\s*=(?P<weights>[^=]*?)(?:[,; ]\s*b\s*=(?P<b>[^=]*))?")  # as it is printed
_GREEK = {"η": "eta", "α": "alpha"}
_KERNEL_HELP = 'linear; in the dual form and SMO also poly, rbf, precomputed, or a formula such as "(x.z + 1)^2".'


def trace(
    data: Data,
    form: Annotated[str, Option("--form", metavar="NAME", help="The perceptron's primal or dual, or smo.")] = "primal",
    order: Annotated[
        str | None,
        text("--order", "RULE", "first, cyclic, or points such as 1,3,3.  [default: first, or that of your steps]"),
    ] = None,
    steps: Annotated[list[str] | None, text("--step", "W:B", _STEP_HELP)] = None,
    no_intercept: Annotated[bool, Option("--no-intercept", help="The perceptron through the origin: b = 0.")] = False,
    cost: Annotated[str | None, text("-C", "NUMBER", "SMO's bound on α. Without it, the margin is hard.")] = None,
    pairs: Annotated[list[str] | None, text("--pairs", "RULE", _PAIRS_HELP)] = None,
    tol: Annotated[str | None, text("--tol", "NUMBER", "The KKT violation that stops SMO.  [default: 1/1000]")] = None,
    eta: Annotated[str, Option("--eta", metavar="NUMBER", help="The step size.")] = "1",
    w0: Annotated[str | None, text("--w0", "LIST", "The first w.  [default: 0]")] = None,
    b0: Annotated[str, Option("--b0", metavar="NUMBER", help="The first b.")] = "0",
    alpha0: Annotated[str | None, text("--alpha0", "LIST", "The first α: dual form or SMO.  [default: 0]")] = None,
    kernel: Annotated[str, Option("--kernel", metavar="NAME", help=_KERNEL_HELP)] = "linear",
    gamma: Gamma = None,
    sigma: Sigma = None,
    degree: Degree = None,
    coef0: Coef0 = None,
    max_updates: Annotated[int | None, text("--max-updates", "N", "Stop after this many.  [default: 2000]")] = None,
    target: Target = None,
    ignore: Ignore = None,
    header: Header = None,
    encoding: Encoding = None,
    plot: Plot = None,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Print the steps of the perceptron or of SMO in fractions, or find the first bad step in yours."""
    from optml.cli.posed_result import Stated
    from optml.io.tables.exact_points import read_order

    check_outputs([picture_at(plot)], [" ".join(data)], force)
    points = points_of(data, target, ignore, header, encoding)
    options = kernel_options(kernel, sigma, gamma=gamma, degree=degree, coef0=coef0)
    options |= given(w0=numbers(w0, "--w0"), b0=b0, alpha0=numbers(alpha0, "--alpha0"), max_updates=max_updates)
    n_points = len(points.y)
    options |= given(order=order and read_order(order, n_points), tol=tol)
    if pairs:
        options["pairs"] = _read_pairs(" ".join(pairs), n_points)
    if steps:
        options["claimed"] = [_read_claim(step, form, no_intercept, n_points) for step in steps]
    if form == "smo" or cost is not None:
        options["C"] = cost
    options |= {"form": form, "eta": eta, "intercept": not no_intercept}
    result = optml.trace(points.X, points.y, **options)
    if plot is not None:
        optml.plots.save(optml.plots.plot_trace(result), plot)
    print_result(Stated(result, points.notes, {}), as_json, passed=result.ok)


def _read_pairs(typed: str, n_points: int) -> str | list[list[int]]:
    """A rule's name as it is, or point numbers from 1 as pairs of indices from 0."""
    if typed[:1].isalpha():
        return typed
    points = [number for number in re.split(r"[\s,;:()\[\]]+", typed) if number]
    indices = {str(index + 1): index for index in range(n_points)}
    if not points or len(points) % 2 or not set(points) <= indices.keys():
        raise InputError(f'{typed[:60]!r} is not pairs of points from 1 to {n_points}. Write them like "1,3 2,3".')
    return [[indices[i], indices[j]] for i, j in zip(points[::2], points[1::2], strict=True)]


def _read_claim(typed: str, form: str, no_intercept: bool, n_points: int) -> object:
    from optml.io.tables.exact_points import read_step

    if form != "smo" and (named := _NAMED_STEP.fullmatch(typed)):
        typed = named["weights"] + (f":{named['b']}" if named["b"] else "")
    if form != "smo" or "=" not in typed:
        return read_step(f"{typed}:0" if no_intercept and ":" not in typed else typed)
    working: dict[str, object] = {}
    for entry in filter(str.strip, typed.split(";")):
        name, _, value = (part.strip() for part in entry.partition("="))
        if name == "pair":
            pairs = _read_pairs(value, n_points)
            working[name] = pairs[0] if len(pairs) == 1 else value
        else:
            working[_GREEK.get(name, name)] = numbers(value, name) if "," in value else value
    return working
