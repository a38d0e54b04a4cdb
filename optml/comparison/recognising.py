"""From what the user hands to `compare`, to cases."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from optml.comparison.case import FORMS, Case
from optml.comparison.program_case import ProgramCase
from optml.comparison.stated_case import StatedCase
from optml.comparison.svm_case import SVMCase
from optml.convex.accepting import as_problem
from optml.convex.dualising import dual
from optml.core.errors import InputError
from optml.io.programs.file_problem import FileProblem
from optml.io.programs.program_files import read_program
from optml.io.programs.suffixes import names_program
from optml.problems.formulation import Formulation
from optml.problems.program import Program
from optml.svm.problem import SVMProblem


def is_collection(given: object) -> bool:
    """Whether these are several problems. An array is data that was given by mistake."""
    return isinstance(given, Iterable) and not isinstance(given, str | np.ndarray)


def by_name(problems: Iterable[Any]) -> dict[str, Any]:
    """A problem has the name that a dict gives it, or that of its file, or else its number."""
    if isinstance(problems, Mapping):
        named = {str(name): problem for name, problem in problems.items()}
    else:
        named = {}
        for number, problem in enumerate(problems, 1):
            source = problem.source if isinstance(problem, FileProblem) else problem
            name = os.fspath(source) if _is_file(source) else f"problem {number}"
            named[f"{name} ({number})" if name in named else name] = problem
    if not named:
        raise InputError("The list of problems is empty. Give at least one.")
    return named


def usual_forms(problem: object) -> tuple[str, ...]:
    """An SVM has two programs of its own. Any other problem is solved as it is written."""
    return FORMS if isinstance(problem, SVMProblem | Case) else ("primal",)


def case_of(problem: Any, forms: Sequence[str]) -> Case:
    """The problem, ready to be solved in these forms."""
    if isinstance(problem, Case):
        return problem
    if isinstance(problem, SVMProblem):
        is_classic = isinstance(problem.formulation, Formulation)
        return SVMCase(problem) if is_classic else StatedCase(problem, forms)
    if _is_file(problem):
        problem = read_program(problem)
    if not isinstance(problem, cp.Problem | Program | str):
        raise InputError(
            "compare takes an optml.SVMProblem, an optml.PerceptronLP, a cvxpy problem, a statement, a program file "
            f"or a list of them, not {type(problem).__name__}."
        )
    primal = as_problem(problem)
    derived = {"dual": dual(primal)} if "dual" in forms else {}
    return ProgramCase(_title(primal), {"primal": primal, **derived})


def _is_file(problem: object) -> bool:
    return isinstance(problem, os.PathLike) or names_program(problem)


def _title(problem: cp.Problem) -> str:
    if isinstance(problem, FileProblem):
        return problem.source
    n_variables = sum(variable.size for variable in problem.variables())
    n_rows = sum(constraint.size for constraint in problem.constraints)
    return f"Convex program (variables: {n_variables:,}, rows of constraints: {n_rows:,})"
