"""Calls a student's function as its signature asks, and reads whatever it returns."""

import inspect
import io
import random
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from optml.core.arrays import Floats
from optml.core.errors import InputError
from optml.textbook.solver_check.time_limit import OutOfTime, time_limit
from optml.textbook.solver_check.trial_problems import TrialProblem

_ARGUMENTS = {
    "X": ("x", "x_train", "data"),
    "y": ("y", "y_train", "labels"),
    "C": ("c", "cost"),
    "K": ("k", "gram"),
    "kernel": ("kernel",),
}
_RESULTS = {"alpha": ("alpha", "alphas"), "b": ("b", "bias", "intercept"), "w": ("w", "weights")}
_HOW_TO_RETURN = "Return (alpha, b) with one α for each point, or (w, b), or a dict with these names."


@dataclass(frozen=True)
class Reply:
    """What one call gave. A part that the solver does not return is None."""

    alpha: Floats | None = None
    b: float | None = None
    w: Floats | None = None
    crash: str | None = None
    timed_out: bool = False


class StudentSolver:
    """The function, and what is known of its arguments and its results."""

    def __init__(self, function: Callable[..., Any], seconds: float) -> None:
        self.function, self.seconds = function, seconds
        self.positional, self.keywords = _arguments_of(function)
        takes = {*self.positional, *self.keywords.values()}
        self.takes_C, self.takes_kernels = "C" in takes, bool(takes & {"K", "kernel"})
        self._layout: dict[int, str] = {}  # the name at each place of a returned tuple, from the first answer

    def __call__(self, problem: TrialProblem, seed: int) -> Reply:
        given: dict[str, object] = {
            "X": problem.X.copy(),
            "y": problem.y.copy(),
            "C": problem.C,
            "K": problem.gram.copy(),
        }
        given["kernel"] = problem.kernel_values
        keywords = {name: given[role] for name, role in self.keywords.items()}
        try:
            with _quietly_seeded(seed), time_limit(self.seconds):
                result = self.function(*(given[role] for role in self.positional), **keywords)
        except OutOfTime:
            return Reply(timed_out=True)
        except Exception as error:
            return Reply(crash=_described(error))
        return self._read(result, *problem.X.shape)

    def _read(self, result: Any, n_points: int, width: int) -> Reply:
        sizes = {"alpha": n_points, "b": 1, "w": width}
        try:
            parts = _by_name(result) or self._by_size(result, sizes)
            arrays = {name: np.array(part, dtype=float).ravel() for name, part in parts.items() if part is not None}
        except (TypeError, ValueError):
            arrays = {}
        if not ("alpha" in arrays or {"w", "b"} <= arrays.keys()):
            return Reply(crash=f"It returned {' '.join(repr(result).split())[:80]}. {_HOW_TO_RETURN}")
        for name, values in arrays.items():
            if len(values) != sizes[name]:
                return Reply(crash=f"Its {name} has {len(values)} entries in place of {sizes[name]}. {_HOW_TO_RETURN}")
        return Reply(arrays.get("alpha"), float(arrays["b"][0]) if "b" in arrays else None, arrays.get("w"))

    def _by_size(self, result: Any, sizes: dict[str, int]) -> dict[str, Any]:
        """Parts in any order. Others, such as a count of passes after b, are ignored."""
        is_several = isinstance(result, tuple) or (isinstance(result, list) and any(map(np.ndim, result)))
        parts = list(result) if is_several else [result]
        layout = dict(self._layout)
        if not layout:
            for place, part in enumerate(parts):
                size = np.array(part, dtype=object).size
                fitting = [name for name in sizes if sizes[name] == size and name not in layout.values()]
                if fitting:
                    layout[place] = fitting[0]
            if len(set(sizes.values())) == len(sizes):  # otherwise w may have passed for α or b
                self._layout = layout
        return {name: parts[place] for place, name in layout.items() if place < len(parts)}


def _arguments_of(function: Callable[..., Any]) -> tuple[list[str], dict[str, str]]:
    """What to pass by position, and by keyword. A name that says nothing gets X, y or C, in that order."""
    if not callable(function) or inspect.isclass(function):
        raise InputError(f"check_solver needs a function of (X, y, C) that returns (alpha, b), not {function!r}.")
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # a built-in keeps its signature to itself
        return ["X", "y", "C"], {}
    roles = {p.name: role for p in parameters for role, names in _ARGUMENTS.items() if p.name.lower() in names}
    taken = {*roles.values(), *(["X"] if parameters and roles.get(parameters[0].name) == "K" else [])}
    unnamed = [role for role in ("X", "y", "C") if role not in taken]
    positional: list[str] = []
    keywords: dict[str, str] = {}
    for parameter in parameters:
        role, required = roles.get(parameter.name), parameter.default is parameter.empty
        if parameter.kind is parameter.VAR_POSITIONAL:
            positional += unnamed
        elif parameter.kind is parameter.VAR_KEYWORD:
            continue
        elif not required:
            is_setting = role == "kernel" and isinstance(parameter.default, str)
            keywords |= {parameter.name: role} if role and not is_setting else {}
        elif not (role or unnamed):
            raise InputError(
                f"check_solver has no value for the argument {parameter.name!r}. Give it a default, or wrap your "
                "function: lambda X, y, C: my_solver(X, y, C, ...)."
            )
        elif parameter.kind is parameter.KEYWORD_ONLY:
            keywords[parameter.name] = role or unnamed.pop(0)
        else:
            positional.append(role or unnamed.pop(0))
    return positional, keywords


def _by_name(result: Any) -> dict[str, Any]:
    """The parts of a dict, a named tuple or another object with attributes."""
    parts: dict[str, Any] = {}
    for part, names in _RESULTS.items():
        for name in names:
            value = result.get(name) if isinstance(result, Mapping) else getattr(result, name, None)
            if value is not None:
                parts.setdefault(part, value)
    return parts


def _described(error: Exception) -> str:
    """The error, with the last line of the student's own file that led to it."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    where = f" in line {own[-1].lineno} of {Path(own[-1].filename).name}" if own else ""
    return f"It raised {type(error).__name__}{where}: {error}"


@contextmanager
def _quietly_seeded(seed: int) -> Iterator[None]:
    """Hide what is printed, and seed the global generators, which are put back afterwards."""
    states = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
