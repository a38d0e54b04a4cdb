"""Whether a target holds classes or a quantity, and how a test file's labels match the training file's."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from optml.core.arrays import Floats
from optml.core.errors import InputError
from optml.io.tables.cell_text import listed
from optml.io.tables.dataset import Dataset
from optml.io.tables.grid import Words, to_words, words_of
from optml.io.tables.schema import Label
from optml.io.tables.summary import FileSummary

TARGET_KINDS = ("any", "classes", "many-classes", "quantity", "none")
_ALWAYS_CLASSES, _RARE_ONES_ALLOWED, _MOST_CLASSES = 5, 15, 100  # numbers of different values
_RARE = 0.1  # of the largest class


class SettledTarget(NamedTuple):
    """The training labels in their final type, their kind, and the classes."""

    y: np.ndarray | Words | None
    kind: str
    classes: tuple[Label, ...] = ()


NO_TARGET = SettledTarget(None, "none")


def looks_like_quantity(numbers: Floats) -> bool:
    """Whether the numbers are not all whole, or take many values of which some are rare, as ages and counts do."""
    if not are_whole(numbers):
        return True
    counts = np.unique(numbers, return_counts=True)[1]
    some_are_rare = len(counts) > _RARE_ONES_ALLOWED and counts.min() < max(2, _RARE * counts.max())
    return len(counts) > _MOST_CLASSES or _seldom_repeat(len(counts), len(numbers)) or bool(some_are_rare)


def are_whole(numbers: Floats) -> bool:
    return bool((numbers == np.round(numbers)).all() and (np.abs(numbers) < 2**53).all())


def _seldom_repeat(n_values: int, n_rows: int) -> bool:
    return n_values > _ALWAYS_CLASSES and 2 * n_values > n_rows


def settle_target(y: Floats | Words, wanted: str, title: str) -> SettledTarget:
    """`wanted` is one of TARGET_KINDS, and `title` names the column in messages."""
    if isinstance(y, Words):
        classes = sorted(words_of(y.remove_unused_categories()))
        if _seldom_repeat(len(classes), len(y)) and wanted != "many-classes":
            raise InputError(
                f"The target, {title}, has {len(classes):,} different values in {len(y):,} rows, such as "
                f"{listed(classes, 2)}. Choose another --target, or pass --model svc if they are classes."
            )
        return SettledTarget(y, "classes", tuple(classes))
    is_quantity = not are_whole(y) if wanted == "many-classes" else looks_like_quantity(y)
    if wanted == "quantity" or (wanted == "any" and is_quantity):
        return SettledTarget(y.astype(np.int64 if wanted == "any" and are_whole(y) else np.float64), "quantity")
    if is_quantity:
        insist = "--model svc" if are_whole(y) else "the column to --categorical"
        raise InputError(
            f"The target, {title}, looks like a quantity: it has {len(np.unique(y)):,} different values from "
            f"{y.min():g} to {y.max():g}. Pass --model svr to predict it, {insist} to take each value as a class, "
            "or another --target."
        )
    return SettledTarget(y.astype(np.int64), "classes", tuple(map(int, np.unique(y))))


def match_classes(data: Dataset) -> Dataset:
    """Give numeric labels the training labels' type. The usual codes 0/1 and -1/+1 stand for each other."""
    known = data.schema.labels
    if data.y is None or isinstance(data.y, Words) or not known:
        return data
    y = np.where(data.labelled, data.y, 0)
    if isinstance(known[0], str):  # sparse rows, after a table whose labels were taken as typed
        return replace(data, y=to_words(y))
    if known in ((-1, 1), (0, 1)):
        ours, theirs = known[0], -1 - known[0]
        found = data.labelled & (y == theirs)
        if found.any() and not (data.labelled & (y == ours)).any():
            y[found] = ours
            data.reading.note(f"Read the label {theirs} as {ours}, as in the training data.")
    return replace(data, y=y.astype(np.int64) if are_whole(y) else y)


def check_classes(known: Sequence[Label], summary: FileSummary, *, strict: bool) -> None:
    """Report labels that the training data lacks. If `strict`, refuse them where they must be a slip."""
    unseen = sorted(summary.classes.keys() - set(known))
    if not unseen:
        return
    message = f"The labels {listed(unseen)} are not among the training data's, {listed(known)}."
    if strict and (len(known) == 2 or len(unseen) == len(summary.classes)):
        raise InputError(f"{message} Write the labels alike in both files.")
    warnings.warn(f"{message} Their rows count as errors.", stacklevel=2)
