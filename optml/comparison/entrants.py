"""The solvers that take part, each with its name and options, from any of the ways in which users list them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from optml.comparison.function_solver import FunctionSolver
from optml.core.errors import InputError
from optml.solvers.backends import BACKENDS, any_solver, backend_of, installed_solvers, is_solver_object

NATIVE, LIBSVM = "native", "LIBSVM"  # these two take the data, not a program
_OWN_OPTIONS = {NATIVE: ("tol", "max_iter", "shrinking"), LIBSVM: ("tol", "max_iter", "shrinking", "cache_size")}


@dataclass(frozen=True)
class Entrant:
    """`solver` is a name or a cvxpy solver object. `options` are in its own words."""

    name: str
    solver: Any
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def takes_data(self) -> bool:
        return self.solver in (NATIVE, LIBSVM)

    def asked(self, tol: float) -> float | None:
        """The tolerance that it gets where `tol` is wanted, or None if optml knows no way to give it one."""
        backend = backend_of(self.solver)
        takes_tol = self.takes_data or (isinstance(self.solver, FunctionSolver) and self.solver.takes_tol)
        given = [
            self.options.get(name, max(tol, backend.tightest)) for name in ["tol"] * takes_tol or backend.tolerances
        ]
        return max((float(value) for value in given if isinstance(value, int | float)), default=None)


def default_entrants(own_solvers: Iterable[str]) -> list[Entrant]:
    """A solver that optml has no options for may need a licence or a server, so it runs only when it is named."""
    names = [*own_solvers, *(name for name in BACKENDS if name in installed_solvers())]
    return [Entrant(name, name) for name in names]


def entrants_from(given: Any) -> list[Entrant]:
    """From one solver, a list, or a dict by name. A solver may be paired with its options."""
    if isinstance(given, Mapping):
        listed = [
            _entrant((name, entry)) if _is_options(entry) else _entrant(entry, name) for name, entry in given.items()
        ]
    elif isinstance(given, Iterable) and not isinstance(given, str) and not _is_pair(given):
        listed = [_entrant(entry) for entry in given]
    else:
        listed = [_entrant(given)]
    if not listed:
        raise InputError("solvers is empty. Give at least one, or leave it out.")
    by_name = {entrant.name: entrant for entrant in listed}
    for entrant in listed:
        if entrant.solver != by_name[entrant.name].solver:
            raise InputError(f"Two of the solvers have the same name, {entrant.name}. Give a dict of solvers by name.")
    return list(by_name.values())


def _is_options(entry: object) -> bool:
    return isinstance(entry, Mapping)


def _is_pair(entry: object) -> bool:
    return isinstance(entry, Sequence) and len(entry) == 2 and _is_options(entry[1])


def _entrant(entry: Any, label: object = None) -> Entrant:
    solver, options = (entry[0], dict(entry[1])) if _is_pair(entry) else (entry, {})
    if is_solver_object(solver):
        name = str(solver.name())
    elif isinstance(solver, type):
        raise InputError(f"{solver.__name__} is a class. Give an instance of it, or a function.")
    elif callable(solver):
        name = getattr(solver, "__name__", type(solver).__name__)
        solver = FunctionSolver(solver, name, options)
    else:
        own = {name.lower(): name for name in _OWN_OPTIONS}
        name = solver = own.get(str(solver).lower()) or any_solver(solver, f"{NATIVE}, {LIBSVM}, ")
        if solver in _OWN_OPTIONS and (unknown := options.keys() - _OWN_OPTIONS[solver]):
            raise InputError(f"{name} has no option {min(unknown)!r}. It takes {', '.join(_OWN_OPTIONS[solver])}.")
    if options:
        name += f"({', '.join(f'{option}={value}' for option, value in options.items())})"
    return Entrant(name if label is None else str(label), solver, options)
