"""The one list of the formulations that have a name."""

import pkgutil
import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from optml import problems
from optml.core.errors import InputError
from optml.problems.named_model import NamedModel

_NOT_FORMULATIONS = ("changed_program", "family", "registry", "stated")  # these load cvxpy, sympy or this file
_STATEMENT = re.compile(r"(min|max)\w*\W", re.IGNORECASE)


def _found() -> dict[str, NamedModel]:
    names = [module.name for module in pkgutil.iter_modules(problems.__path__) if module.name not in _NOT_FORMULATIONS]
    modules = [import_module(f"{problems.__name__}.{name}") for name in names]
    return {model.name: model for module in modules for model in getattr(module, "MODELS", ())}


MODELS = _found()
CATALOGUE = frozenset(MODELS)  # the names that every process knows


def register(name: str, statement: str, *, title: str | None = None, defaults: Mapping[str, Any] | None = None) -> None:
    """Give a statement a name, which `derive`, `SVMProblem`, `Classifier` and `Regressor` then know.

    Parameters
    ----------
    name : str
        Small letters, digits and hyphens.
    statement : str
        The primal.
    title : str, optional
        What printed results call it.
    defaults : dict, optional
        Values for its parameters.

    Examples
    --------
    >>> import optml
    >>> optml.register("mean-hinge", "min lambda/2 ||w||^2 + 1/n sum_i max(0, 1 - y_i w.x_i) over w")
    >>> problem = optml.SVMProblem([[1], [-1]], [1, -1], model="mean-hinge", parameters={"lambda": 2})
    >>> print(problem.solve_exact().objective)
    3/4
    """
    from optml.symbolic.binding import named_parameters
    from optml.symbolic.reading import read_statement

    if not (isinstance(name, str) and re.fullmatch(r"[a-z][a-z0-9-]*", name)) or is_statement(name):
        raise InputError(f"{name!r} cannot name a model. Use small letters, digits and hyphens.")
    model = NamedModel(name, title or name, statement, named_parameters(read_statement(statement), defaults))
    if MODELS.setdefault(name, model) != model:
        raise InputError(f"Another model has the name {name}. Choose a new one.")


def is_statement(text: str) -> bool:
    """Whether a text is meant as a statement, not as a name."""
    return bool(_STATEMENT.search(text)) and not re.fullmatch(r"[\w-]+", text)


def model_for(text: str) -> NamedModel:
    """The model with this name or title, or else an unnamed one that has the text as its statement."""
    if not isinstance(text, str):
        raise InputError(f"A model is a name or a statement, given as text, not a {type(text).__name__}.")
    if is_statement(text):
        return NamedModel(text, "Stated problem", text)
    wanted = _plain(text)
    named = [model for model in MODELS.values() if model.name == wanted]
    found = named or [model for model in MODELS.values() if f"{_plain(model.title)}-".startswith(f"{wanted}-")]
    if len(found) != 1:
        raise InputError(
            f"model={text[:60]!r} is unknown. Choose from {', '.join(sorted(MODELS))}, or give a statement."
        )
    return found[0]


def _plain(name: str) -> str:
    return re.sub(r"[\s_]+", "-", name.strip().lower())
