"""`optml solve` and `optml check`: the exact optimum of a small SVM, and an answer graded against it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

from typer import Option

import optml
from optml.cli.options import given, grouped, text
from optml.cli.output import JsonOption, print_result
from optml.cli.output_files import Force, check_outputs, picture_at
from optml.cli.problem_options import ProblemOptions
from optml.cli.program_commands import ProgramOptions
from optml.cli.textbook_options import Data, Plot
from optml.cli.typed_text import is_stated, named_values, statement_in
from optml.core.errors import InputError, NoOptimumError, NotExactError, NotSeparableError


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
    """Solve a small SVM in exact fractions, or a statement, or an LP or QP file, with a proof.

    In place of points, DATA may be a statement without data letters, such as "min x^2 s.t. x >= 1", a text file that
    holds one, or a .mps, .qps or .mat file.
    """
    if (statement := statement_in(data)) is not None:
        return _solve_statement(statement, options, program, bool(at or plot), as_json)
    if program.takes(data, has_svm_options=options != ProblemOptions() or bool(at or plot)):
        return program.solve(data[0], as_json)

    from optml.cli.posed_result import Stated
    from optml.io.tables.exact_points import read_points

    check_outputs([picture_at(plot)], [" ".join(data), at], force)
    problem, notes = options.pose(data)
    new_points = None if at is None else read_points(at, None).X
    result, solution = _optimum(problem.solve_exact, lambda: problem.solve(solver="native"), notes)
    stated = Stated.svm(problem, notes, result, separable=solution is not None)
    if new_points is not None and solution is not None:
        stated = stated.with_values(new_points, solution.decision_function(new_points))
    if plot is not None:
        data_only = solution is None and not isinstance(result, optml.Witness)
        optml.plots.save(optml.plots.plot_svm(problem, solution, data_only=data_only), plot)
    print_result(stated, as_json, passed=_is_sound(solution))


def _optimum(exactly: Callable[[], Any], in_floats: Callable[[], Any], notes: list[str]) -> tuple[Any, Any]:
    """What to print, and the solution if there is one. A proof that there is no optimum is an answer too."""
    try:
        try:
            solution = exactly()
        except NotExactError:
            notes.append("The optimum cannot be found in fractions, so it is in floating point, with a certificate.")
            solution = in_floats()
    except NoOptimumError as refusal:
        if refusal.witness is None:
            raise
        if not isinstance(refusal, NotSeparableError):
            notes.append(str(refusal))
        return refusal.witness, None
    return solution, solution


def _is_sound(solution: Any) -> bool:
    certificate = getattr(solution, "certificate", None)
    return certificate is None or certificate.ok


def _solve_statement(text: str, options: ProblemOptions, program: ProgramOptions, draws: bool, as_json: bool) -> None:
    from optml.cli.posed_result import Stated
    from optml.symbolic.reading import read_statement

    statement, values = read_statement(text), options.values()
    if statement.has_data:
        raise InputError("This statement has data points x_i. Give those as DATA, and the statement as --model.")
    if draws or replace(options, cost=None, strength=None, nu=None, epsilon=None, letters=None) != ProblemOptions():
        raise InputError("This statement has no data points. Leave out the options for points, kernels and models.")
    in_floats = partial(optml.solve, text, program.solver, parameters=values, **given(tol=program.tol))
    exactly = partial(optml.solve_exact, text, parameters=values)
    if given(solver=program.solver, tol=program.tol):
        if program.exact:
            raise InputError("--exact uses optml's own method, with no tolerance. Leave out --solver and --tol.")
        exactly = in_floats
    notes = str(statement).splitlines()
    result, solution = _optimum(exactly, exactly if program.exact else in_floats, notes)
    print_result(Stated(result, notes, {}), as_json, passed=_is_sound(solution))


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
    others: Annotated[
        list[str] | None, text("--value", "NAME=LIST", "Your value for another letter of a statement, such as R=2.")
    ] = None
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
    from optml.cli.posed_result import Stated

    check_outputs([picture_at(plot)], [" ".join(data)], force)
    if plot is not None and not solution:
        raise InputError("The picture shows the solution. Leave out --plot or --no-solution.")
    problem, notes = options.pose(data)
    parts = given(**vars(answer))
    parts = named_values(parts.pop("others", None), "--value") | parts
    parts |= given(epsilon=parts.pop("tube", None))
    if options.strength is not None and not is_stated(problem.model):
        parts["mean_loss"] = True
    result = problem.check(**parts)
    if plot is not None:
        has_line = problem.classes is not None and problem.model != "nu-svc"
        line: Any = result.line if has_line else None
        optml.plots.save(optml.plots.plot_svm(problem, result.optimum, line), plot)
    if solution:
        stated = Stated.svm(problem, notes, result, separable=result.witness is None)
    else:
        stated = Stated.svm(problem, notes, result.without_solution(), separable=None)
    print_result(stated, as_json, passed=result.grade != "wrong")
