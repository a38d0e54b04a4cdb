"""A formulation that has a name. Each file of this package lists its own as `MODELS`, and `registry` finds them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class NamedModel:
    """`defaults` are values for the statement's parameters. `by_hand` is its `Formulation`, for the five classics."""

    name: str
    title: str
    statement: str
    defaults: Mapping[str, Any] = field(default_factory=dict)
    by_hand: Any = None
