"""The statements that `derive` and the checks know by name."""

import re
from collections.abc import Mapping
from typing import Any

from optml.core.errors import InputError
from optml.core.validation import one_of
from optml.problems.registry import MODELS, model_for
from optml.symbolic.reading import read_statement
from optml.symbolic.statement import Statement, Target

TITLES = {
    "hard": "the hard-margin SVM",
    "soft": "the soft-margin SVM",
    "squared-hinge": "the squared-hinge SVM",
    "perceptron": "the perceptron's linear program",
    "nu-svc": "the ν-SVM",
    "svr": "ε-SVR",
    "nu-svr": "ν-SVR",
    "one-class": "the one-class SVM",
}
# What `SVMProblem` takes to give the same problem as a cvxpy program that was written by hand.
HAND_WRITTEN: dict[str, Mapping[str, Any]] = {
    "hard": {"model": "svc", "C": None},
    "soft": {"model": "svc"},
    "squared-hinge": {"model": "svc", "loss": "squared_hinge"},
    **{name: {"model": name} for name in ("nu-svc", "svr", "nu-svr", "one-class")},
}


def known_names() -> list[str]:
    return sorted(MODELS)


def title_of(text: str) -> str:
    return TITLES.get(text, f'the model "{text}"') if is_name(text) else "your problem"


def is_name(text: object) -> bool:
    """Whether a text is meant as a name, known or not."""
    return isinstance(text, str) and bool(re.fullmatch(r"[\w-]+", text))


def statement_of(text: str | Statement, target: Target | None = None) -> Statement:
    """The convex statement that a text is or names."""
    if target is not None:
        one_of(target, "target", ("classes", "values"))
    if isinstance(text, Statement):
        return text
    if not isinstance(text, str):
        raise InputError(f"Give a statement as text, not a {type(text).__name__}. For a cvxpy problem, see optml.dual.")
    return read_statement(model_for(text).statement if is_name(text) else text, target)
