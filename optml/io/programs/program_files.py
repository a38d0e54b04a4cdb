"""`optml.read_program` and `optml.write_program`."""

import gzip
import os
import zlib
from dataclasses import asdict, dataclass
from typing import Any

import cvxpy as cp

from optml.convex.accepting import as_problem
from optml.core.display import Report, Table
from optml.core.errors import InputError
from optml.core.validation import one_of
from optml.io.models.atomic import FilePath, replacing
from optml.io.programs.file_problem import FileProblem
from optml.io.programs.flattening import Flattened, flatten
from optml.io.programs.mat_files import read_mat, write_mat
from optml.io.programs.matrix_program import MatrixProgram
from optml.io.programs.mps_reader import read_mps
from optml.io.programs.mps_writer import mps_lines
from optml.io.programs.suffixes import require_written_suffix
from optml.problems.formulation import Formulation
from optml.problems.program import Program
from optml.svm import programs
from optml.svm.problem import SVMProblem


def read_program(path: FilePath) -> FileProblem:
    """Read a linear or quadratic program, with every number as the file has it.

    Parameters
    ----------
    path : str or path
        An MPS or QPS file, which may end in .gz, or a .mat file as qpbenchmark stores them.

    Returns
    -------
    cvxpy.Problem
        Its variable is the vector "x". Its constraints are those of "equal rows", "rows at least", "rows at most",
        "fixed values", "lower bounds" and "upper bounds" that the file has. By each of these labels, its `names` lists
        the file's name for every entry.

    Raises
    ------
    InputError
        If the file is damaged, or has integer variables. The message gives the line.

    Examples
    --------
    >>> import pathlib, tempfile, optml
    >>> lines = ["ROWS", " N cost", " G need", "COLUMNS", " oats cost 0.1 need 3", "RHS", " b need 1", "ENDATA"]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "diet.mps").write_text("\\n".join(lines))
    ...     problem = optml.read_program(f"{folder}/diet.mps")
    >>> print(optml.solve_exact(problem).objective, problem.names["x"], problem.names["rows at least"])
    1/30 ['oats'] ['need']
    """
    source = _as_text(path)
    try:
        program = _read(os.path.expanduser(source))
        program.check()
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{source}: The file cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    return FileProblem.of(program, source)


def _as_text(path: FilePath) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must name a file, but it is a {type(path).__name__}.")
    return os.fspath(path)


def _read(path: str) -> MatrixProgram:
    if path.lower().endswith(".mat"):
        with open(path, "rb") as file:
            return read_mat(file)
    opener = gzip.open if path.lower().endswith(".gz") else open
    with opener(path, "rt", encoding="utf-8-sig", errors="backslashreplace") as text:  # only names can be affected
        return read_mps(text)


@dataclass(frozen=True, repr=False)
class WrittenProgram(Report):
    """What `write_program` wrote. `n_rounded` is None for a problem too large to be checked for rounding."""

    path: str
    maximise: bool
    n_variables: int
    n_rows: int
    n_rounded: int | None
    notes: tuple[str, ...] = ()

    def tables(self) -> list[Table]:
        facts = [("variables", f"{self.n_variables:,}"), ("rows", f"{self.n_rows:,}")]
        notes = list(self.notes)
        if self.n_rounded:
            notes.append(f"Coefficients that had to be rounded to the nearest float, as 1/3 is: {self.n_rounded:,}.")
        if self.maximise and self.path.lower().endswith(".mat"):
            notes.append("This format only minimises, so other tools will see the objective negated.")
        return [Table(f"Wrote {self.path}", (), facts, notes)]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def write_program(
    problem: cp.Problem | Program | SVMProblem | str, path: FilePath, form: str | None = None
) -> WrittenProgram:
    """Write an LP or a convex QP for other tools. It reads back to the same exact optimum, unless `n_rounded` says not.

    Parameters
    ----------
    problem : cvxpy.Problem, Program, SVMProblem or str
        It may use piecewise linear atoms anywhere, and squares in its objective.
    path : str or path
        Its suffix, .mps, .qps or .mat, chooses the format. A file that is there is replaced.
    form : {"dual", "primal"}, optional
        For an SVMProblem, which is written on its own numbers, with nothing centred. The dual by default.

    Returns
    -------
    WrittenProgram
        It has `n_variables` and `n_rows`. `n_rounded` counts the coefficients, such as 1/3, that no float prints as.

    Examples
    --------
    >>> import tempfile, optml
    >>> svm = optml.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     written = optml.write_program(svm, f"{folder}/dual.qps")
    ...     print(optml.solve_exact(optml.read_program(written.path)).objective)
    1/4
    """
    target = require_written_suffix(_as_text(path))
    program, n_rounded = _flattened(problem, form)
    with replacing(path) as file:
        if target.lower().endswith(".mat"):
            write_mat(program, file)
        else:
            file.writelines(f"{line}\n".encode() for line in mps_lines(program))
    return WrittenProgram(target, program.maximise, len(program.q), len(program.row_names), n_rounded)


def _flattened(problem: cp.Problem | Program | SVMProblem | str, form: str | None) -> Flattened:
    if isinstance(problem, SVMProblem):
        form = one_of(form or "dual", "form", ("primal", "dual"))
        if isinstance(problem.formulation, Formulation):
            problem = programs.as_written(problem.task(merged=False), form).program
        else:
            problem = problem.primal() if form == "primal" else problem.dual()
    elif form is not None:
        raise InputError("form is for an SVMProblem. For the dual of another problem, write optml.dual(problem).")
    if isinstance(problem, FileProblem):
        return Flattened(problem.matrices, 0)
    return flatten(as_problem(problem))
