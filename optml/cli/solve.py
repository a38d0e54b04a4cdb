"""`optml solve` and `optml check`: the exact optimum of a small SVM, and an answer graded against it."""

from typing import Annotated, Any

from typer import Option

import optml
from optml.cli.options import Encoding, Header, Ignore, Target, given, text
from optml.cli.output import JsonOption, print_result
from optml.cli.output_files import Force, check_outputs, picture_at
from optml.cli.textbook_options import (
    Coef0,
    Cost,
    Data,
    Degree,
    Epsilon,
    Gamma,
    Kernel,
    Loss,
    Model,
    Nu,
    Plot,
    Weights,
    family_refusal,
    kernel_options,
    numbers,
    points_of,
)
from optml.core.errors import InputError, NotSeparableError


def solve(
    data: Data,
    model: Model = None,
    cost: Cost = None,
    nu: Nu = None,
    epsilon: Epsilon = None,
    loss: Loss = None,
    weights: Weights = None,
    kernel: Kernel = "linear",
    gamma: Gamma = None,
    degree: Degree = None,
    coef0: Coef0 = None,
    target: Target = None,
    ignore: Ignore = None,
    header: Header = None,
    encoding: Encoding = None,
    plot: Plot = None,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Solve a small SVM of any model in exact fractions, or prove that it has no hard margin."""
    from optml.cli.statement import Stated
    from optml.core.validation import one_of
    from optml.problems.family import FAMILY

    check_outputs([picture_at(plot)], [" ".join(data)], force)
    model = one_of(model or "svc", "--model", FAMILY)
    points = points_of(data, target, ignore, header, encoding, FAMILY[model].target)
    options = kernel_options(kernel, gamma=gamma, degree=degree, coef0=coef0)
    problem = _problem(points, model, given(C=cost, nu=nu, epsilon=epsilon, loss=loss), weights, options)
    try:
        result = solution = problem.solve_exact()
    except NotSeparableError as refusal:
        result, solution = refusal.witness, None
    if plot is not None:
        optml.plots.save(optml.plots.plot_svm(problem, solution), plot)
    print_result(Stated.svm(problem.exact, points.notes, result, separable=solution is not None), as_json)


def check(
    data: Data,
    w: Annotated[str | None, text("--w", "LIST", "Your w, such as 1/2,-0.5.")] = None,
    b: Annotated[str | None, text("--b", "NUMBER", "Your b, in f = w·x + b.")] = None,
    alpha: Annotated[str | None, text("--alpha", "LIST", "Your α, one for each point.")] = None,
    decimals: Annotated[int | None, text("--decimals", "N", "How you rounded.  [default: as typed]")] = None,
    model: Annotated[str, Option("--model", hidden=True)] = "svc",
    cost: Cost = None,
    loss: Loss = None,
    weights: Weights = None,
    kernel: Kernel = "linear",
    gamma: Gamma = None,
    degree: Degree = None,
    coef0: Coef0 = None,
    target: Target = None,
    ignore: Ignore = None,
    header: Header = None,
    encoding: Encoding = None,
    plot: Plot = None,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Grade any part of your w, b and α, and name the mistake."""
    from optml.cli.statement import Stated

    check_outputs([picture_at(plot)], [" ".join(data)], force)
    if model != "svc":
        raise family_refusal("check", f"--model {model}")
    points = points_of(data, target, ignore, header, encoding)
    options = kernel_options(kernel, gamma=gamma, degree=degree, coef0=coef0)
    problem = _problem(points, model, given(C=cost, loss=loss), weights, options)
    result = problem.check(numbers(w, "--w"), b, numbers(alpha, "--alpha"), decimals)
    if plot is not None:
        optml.plots.save(optml.plots.plot_svm(problem, result.optimum, result.line), plot)
    stated = Stated.svm(problem.exact, points.notes, result, separable=result.witness is None)
    print_result(stated, as_json, passed=result.grade != "wrong")


def _problem(points: Any, model: str, parameters: dict[str, Any], weights: str | None, kernel: dict[str, Any]) -> Any:
    if model == "svc" and parameters.setdefault("C", None) is None and "loss" in parameters:
        raise InputError("A hard margin has no loss. Give -C as well, or leave out --loss.")
    if "loss" in parameters:
        parameters["loss"] = parameters["loss"].replace("-", "_")
    sample_weight = numbers(weights, "--weights")
    return optml.SVMProblem(points.X, points.y, model=model, sample_weight=sample_weight, **parameters, **kernel)
