"""Program files on the command line: `optml solve FILE`, and `optml export-qp`."""

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import optml
from optml.cli.options import Data, DataOptions, ModelOptions, Scale, columns, given, grouped, text
from optml.cli.output import JsonOption, print_result
from optml.cli.output_files import PROGRAM, Force, check_outputs
from optml.core.errors import InputError, NoOptimumError
from optml.core.progress import progress
from optml.io.programs.suffixes import names_program, require_written_suffix

if TYPE_CHECKING:
    from optml.cli.jobs.problem_on_data import ProblemOnData


def is_program_file(path: str) -> bool:
    """A .mat file may hold a table of data instead."""
    if not path.lower().endswith(".mat"):
        return names_program(path)
    from optml.io.programs.mat_files import holds_program

    return holds_program(os.path.expanduser(path))


@dataclass(frozen=True)
class ProgramOptions:
    """How `optml solve` solves a program file."""

    solver: Annotated[str | None, text("--solver", "NAME", "For a program file.  [default: CLARABEL]")] = None
    tol: Annotated[float | None, text("--tol", "NUMBER", "Of a program file's certificate.  [default: 1e-6]")] = None
    exact: Annotated[bool, Option("--exact", help="Solve a program file in fractions, as points always are.")] = False

    def takes(self, data: list[str], has_svm_options: bool) -> bool:
        """Whether DATA is a program file. Options that would do nothing to it are refused."""
        if not any(map(is_program_file, data)):
            if given(solver=self.solver, tol=self.tol):
                raise InputError("--solver and --tol are for program files. Points are solved exactly.")
            return False
        if len(data) > 1:
            raise InputError("optml solve takes one program file. For several, use optml compare.")
        if has_svm_options:
            raise InputError(
                "A program file states its whole problem. It takes only --solver, --tol, --exact and --json."
            )
        if self.exact and given(solver=self.solver, tol=self.tol):
            raise InputError("--exact uses optml's own method, with no tolerance. Leave out --solver and --tol.")
        return True

    def solve(self, path: str, as_json: bool) -> None:
        """A proof that there is no optimum is an answer too."""
        with progress("Reading"):
            from optml.cli.jobs.named_answers import NamedSolution, NamedWitness

            problem = optml.read_program(path)
        try:
            found = (
                optml.solve_exact(problem) if self.exact else optml.solve(problem, self.solver, **given(tol=self.tol))
            )
        except NoOptimumError as refusal:
            print_result(NamedWitness(problem, refusal.witness, str(refusal)), as_json, passed=refusal.witness.proved)
        else:
            print_result(NamedSolution(problem, found), as_json, passed=found.certificate.ok)


@dataclass(frozen=True)
class PosingOptions:
    """What, beside the model, turns a data set into one program."""

    classes: Annotated[
        list[str] | None, text("--classes", "A,B", "The two classes to use.  [default: the two largest]")
    ] = None
    scale: Scale = None

    def pose(self, data: str, reading: DataOptions, model: ModelOptions) -> "ProblemOnData":
        with progress("Reading"):
            from optml.cli.jobs.problem_on_data import pose

            train, _ = reading.read(data, None, model.model)
        return pose(train, self.scale, model.params(), columns(self.classes))


@grouped
def export_qp(
    data: Data,
    out: Annotated[str, Argument(metavar="FILE", help="The program. It must end in .qps, .mps or .mat.")],
    reading: DataOptions,
    model: ModelOptions,
    posing: PosingOptions,
    form: Annotated[str, Option("--form", metavar="NAME", help="primal or dual.")] = "dual",
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Write the program that fit would solve, for other solvers."""
    check_outputs([PROGRAM.at(require_written_suffix(out))], [data], force)
    problem, notes = posing.pose(data, reading, model)
    with progress("Writing"):
        if isinstance(problem, optml.PerceptronLP):
            written = optml.write_program(problem.program(form), out)
        else:
            written = optml.write_program(problem, out, form)
    print_result(replace(written, notes=(f"The {form} of {problem!r}.", *notes)), as_json)
