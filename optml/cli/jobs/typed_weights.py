"""Weights as they are given on the command line."""

import warnings

import numpy as np

from optml.core.arrays import Floats
from optml.core.errors import InputError


def sample_weights(path: str | None) -> Floats | None:
    if path is None:
        return None
    try:
        with open(path, encoding="utf-8-sig") as file, warnings.catch_warnings(action="ignore"):
            return np.loadtxt(file, ndmin=1)
    except ValueError:
        raise InputError(f"{path}: A file of weights must hold one number a line, and nothing else.") from None


def class_weights(entries: list[str] | None) -> dict[int, float] | None:
    try:
        pairs = [entry.split("=") for option in entries or [] for entry in option.split(",")]
        return {int(label): float(weight) for label, weight in pairs} or None
    except ValueError:
        raise InputError("--class-weight takes a label and its weight, such as 1=10 or 1=10,-1=2.") from None
