"""`optml trace`: the perceptron's table of updates."""

from typing import Annotated

from typer import Option

import optml
from optml.cli.options import Encoding, Header, Ignore, Target, given, text
from optml.cli.output import JsonOption, print_result
from optml.cli.output_files import Force, check_outputs, picture_at
from optml.cli.textbook_options import Coef0, Data, Degree, Gamma, Plot, kernel_options, numbers, points_of


def trace(
    data: Data,
    form: Annotated[str, Option("--form", metavar="NAME", help="primal or dual.")] = "primal",
    order: Annotated[
        str | None,
        text("--order", "RULE", "first, cyclic, or points such as 1,3,3.  [default: first, or that of your steps]"),
    ] = None,
    steps: Annotated[
        list[str] | None, text("--step", "W:B", "Your w (or α) and b after a step, such as 3,3:1. Repeat it for each.")
    ] = None,
    eta: Annotated[str, Option("--eta", metavar="NUMBER", help="The step size.")] = "1",
    w0: Annotated[str | None, text("--w0", "LIST", "The first w.  [default: 0]")] = None,
    b0: Annotated[str, Option("--b0", metavar="NUMBER", help="The first b.")] = "0",
    alpha0: Annotated[str | None, text("--alpha0", "LIST", "The first α, in the dual form.  [default: 0]")] = None,
    kernel: Annotated[str, Option("--kernel", metavar="NAME", help="linear, or poly in the dual form.")] = "linear",
    gamma: Gamma = None,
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
    """Print the perceptron's updates in exact arithmetic, or find the first bad step in yours."""
    from optml.cli.statement import Stated
    from optml.io.tables.points import read_order, read_step

    check_outputs([picture_at(plot)], [" ".join(data)], force)
    points = points_of(data, target, ignore, header, encoding)
    options = kernel_options(kernel, gamma=gamma, degree=degree, coef0=coef0)
    options |= given(w0=numbers(w0, "--w0"), b0=b0, alpha0=numbers(alpha0, "--alpha0"), max_updates=max_updates)
    options |= given(
        order=order and read_order(order, len(points.y)), claimed=list(map(read_step, steps)) if steps else None
    )
    result = optml.trace(points.X, points.y, form=form, eta=eta, **options)
    if plot is not None:
        optml.plots.save(optml.plots.plot_trace(result), plot)
    print_result(Stated(result, points.notes, {}), as_json, passed=result.ok)
