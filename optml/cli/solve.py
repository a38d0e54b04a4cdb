"""`optml solve` and `optml check`: the exact optimum of a small SVM, and an answer graded against it."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

import optml
from optml.cli.options import given, grouped, text
from optml.cli.output import JsonOption, print_result
from optml.cli.output_files import Force, check_outputs, picture_at
from optml.cli.problem_options import ProblemOptions
from optml.cli.program_commands import ProgramOptions
from optml.cli.textbook_options import Data, Plot
from optml.core.errors import InputError, NotSeparableError


@grouped
def solve(
    data: Data,
    options: ProblemOptions,
    program: ProgramOptions,
    at: Annotated[str | None, text("--at", "POINTS", 'Also give f at these points, such as "2,2 0,1/2".')] = None,
    plot: Plot = None,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Solve a small SVM in exact fractions, or an LP or QP in a .mps, .qps or .mat file, with a proof."""
    if program.takes(data, has_svm_options=options != ProblemOptions() or bool(at or plot)):
        return program.solve(data[0], as_json)

    from optml.cli.statement import Stated
    from optml.io.tables.exact_points import read_points

    check_outputs([picture_at(plot)], [" ".join(data), at], force)
    problem, notes = options.pose(data)
    new_points = None if at is None else read_points(at, None).X
    try:
        result = solution = problem.solve_exact()
    except NotSeparableError as refusal:
        result, solution = refusal.witness, None
    stated = Stated.svm(problem.exact, notes, result, separable=solution is not None)
    if new_points is not None and solution is not None:
        stated = stated.with_values(new_points, solution.decision_function(new_points))
    if plot is not None:
        optml.plots.save(optml.plots.plot_svm(problem, solution), plot)
    print_result(stated, as_json)


@dataclass(frozen=True)
class AnswerOptions:
    """The parts of an answer, as `SVMProblem.check` names them."""

    w: Annotated[str | None, text("--w", "LIST", 'Your w, such as 1/2,-0.5 or "(1, sqrt(2))".')] = None
    b: Annotated[str | None, text("--b", "NUMBER", "Your b, in f = w·x + b.")] = None
    alpha: Annotated[str | None, text("--alpha", "LIST", "Your α, for each point or each support vector.")] = None
    rho: Annotated[str | None, text("--rho", "NUMBER", "Your ρ, for nu-svc and one-class.")] = None
    tube: Annotated[str | None, text("--tube", "NUMBER", "Your ε, for nu-svr.")] = None
    margin: Annotated[str | None, text("--margin", "NUMBER", "Your margin, 1/‖w‖.")] = None
    objective: Annotated[str | None, text("--objective", "NUMBER", "Your optimal value.")] = None
    support: Annotated[str | None, text("--support", "LIST", "Your support vectors, numbered from 1.")] = None
    boundary: Annotated[str | None, text("--boundary", "EQUATION", 'Your boundary: "x1 - 2 x2 + 2 = 0".')] = None
    f: Annotated[str | None, text("--f", "FORMULA", 'Your f(x), such as "x^2 - 1".')] = None
    unique: Annotated[str | None, text("--unique", "YES|NO", "Whether α and b are unique.")] = None
    separable: Annotated[str | None, text("--separable", "YES|NO", "Whether a hard margin exists.")] = None
    decimals: Annotated[int | None, text("--decimals", "N", "How you rounded.  [default: as typed]")] = None


@grouped
def check(
    data: Data,
    answer: AnswerOptions,
    options: ProblemOptions,
    solution: Annotated[bool, Option("--solution/--no-solution", help="Whether to show the right answer.")] = True,
    plot: Plot = None,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Grade any part of your answer, and name the mistake."""
    from optml.cli.statement import Stated

    check_outputs([picture_at(plot)], [" ".join(data)], force)
    if plot is not None and not solution:
        raise InputError("The picture shows the solution. Leave out --plot or --no-solution.")
    problem, notes = options.pose(data)
    parts = given(**vars(answer))
    result = problem.check(epsilon=parts.pop("tube", None), mean_loss=options.strength is not None, **parts)
    if plot is not None:
        line: Any = result.line if problem.model == "svc" else None
        optml.plots.save(optml.plots.plot_svm(problem, result.optimum, line), plot)
    if solution:
        stated = Stated.svm(problem.exact, notes, result, separable=result.witness is None)
    else:
        stated = Stated.svm(problem.exact, notes, result.without_solution(), separable=None)
    print_result(stated, as_json, passed=result.grade != "wrong")
