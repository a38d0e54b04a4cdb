"""Whether a target holds classes or a quantity, and how a test file's labels match the training file's."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from optml.core.arrays import Floats
from optml.core.errors import InputError
from optml.io.tables.reading import Reading, Rows
from optml.io.tables.schema import Label
from optml.io.tables.spelling import listed
from optml.io.tables.words import Words

TARGET_KINDS = ("any", "classes", "many-classes", "quantity", "none")


def looks_like_quantity(numbers: Floats) -> bool:
    """Whether the numbers are not all whole, or take many values of which some are rare, as ages and counts do."""
    if not _are_whole(numbers):
        return True
    counts = np.unique(numbers, return_counts=True)[1]
    n_values = len(counts)
    seldom_repeat = n_values > 5 and 2 * n_values > len(numbers)
    return n_values > 100 or seldom_repeat or (n_values > 15 and bool(counts.min() < max(2, counts.max() / 10)))


def _are_whole(numbers: Floats) -> bool:
    return bool((numbers == np.round(numbers)).all() and (np.abs(numbers) < 2**53).all())


def settle_target(y: Floats | Words, wanted: str, title: str) -> tuple[Any, str, tuple[Label, ...]]:
    """The training labels in their final type, their kind, and the classes."""
    if isinstance(y, Words):
        classes = sorted(y.words)
        if len(classes) > 5 and 2 * len(classes) > len(y) and wanted != "many-classes":
            raise InputError(
                f"The target, {title}, has {len(classes):,} different values in {len(y):,} rows, such as "
                f"{listed(classes, 2)}. Choose another --target, or pass --model svc if they are classes."
            )
        return y, "classes", tuple(classes)
    is_quantity = not _are_whole(y) if wanted == "many-classes" else looks_like_quantity(y)
    if wanted == "quantity" or (wanted == "any" and is_quantity):
        return y.astype(np.int64) if wanted == "any" and _are_whole(y) else y.copy(), "quantity", ()
    if is_quantity:
        insist = "--model svc" if _are_whole(y) else "the column to --categorical"
        raise InputError(
            f"The target, {title}, looks like a quantity: it has {len(np.unique(y)):,} different values from "
            f"{y.min():g} to {y.max():g}. Pass --model svr to predict it, {insist} to take each value as a class, "
            "or another --target."
        )
    return y.astype(np.int64), "classes", tuple(map(int, np.unique(y)))


def match_classes(rows: Rows, known: Sequence[Label], reading: Reading) -> Rows:
    """Give numeric labels the training labels' type. The usual codes 0/1 and -1/+1 stand for each other."""
    if rows.y is None or isinstance(rows.y, Words):
        return rows
    y = np.where(rows.labelled, rows.y, 0)
    if isinstance(known[0], str):  # a LIBSVM file, after a table whose labels were taken as typed
        return rows._replace(y=Words.of([f"{label:.15g}" for label in y]))
    if tuple(known) in ((-1, 1), (0, 1)):
        ours, theirs = known[0], -1 - int(known[0])
        found = rows.labelled & (y == theirs)
        if found.any() and not (rows.labelled & (y == ours)).any():
            y[found] = ours
            reading.note(f"Read the label {theirs} as {ours}, as in the training data.")
    return rows._replace(y=y.astype(np.int64) if _are_whole(y) else y)


def check_classes(known: Sequence[Label], reading: Reading, *, strict: bool) -> None:
    """Report labels that the training data lacks. If `strict`, refuse them where they must be a slip."""
    unseen = sorted(reading.classes.keys() - set(known))
    if not unseen:
        return
    message = f"The labels {listed(unseen)} are not among the training data's, {listed(known)}."
    if strict and (len(known) == 2 or len(unseen) == len(reading.classes)):
        raise InputError(f"{message} Write the labels alike in both files.")
    warnings.warn(f"{message} Their rows count as errors.", stacklevel=2)
