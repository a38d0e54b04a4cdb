"""A problem as a notebook shows it: its primal beside its derived dual."""

import re
from typing import Any

from optml.core.display import show
from optml.problems.registry import MODELS
from optml.problems.stated import StatedFormulation
from optml.symbolic.lagrange import dualise
from optml.symbolic.reading import read_statement


def as_latex(formulation: Any, shape: tuple[int, int], kernel: str) -> str:
    primal = formulation.statement if isinstance(formulation, StatedFormulation) else read_statement(_text(formulation))
    numbers = {name: value for name, value in formulation.parameters.items() if name in primal.parameter_names}
    facts = [f"{shape[0]} points", f"{shape[1]} features", f"{kernel} kernel"]
    facts += [f"{name} = {show(value)}" for name, value in numbers.items() if not hasattr(value, "shape")]
    caption = re.sub(r"[^A-Za-z0-9 ,.=/+-]", "", ", ".join(facts))  # a value that was typed stays text
    return f"$${primal.latex()}$$\n\n$${dualise(primal).statement.latex()}$$\n\n$$\\text{{{caption}}}$$"


def _text(formulation: Any) -> str:
    """The statement of a classic model, with its options."""
    name = formulation.name
    if name == "svc":
        name = "hard" if float("inf") == formulation.C else "soft" if formulation.loss == "hinge" else "squared-hinge"
    text = MODELS[name].statement
    return text if formulation.intercept else re.sub(r" [+-] b\b|, b\b", "", text)
