"""Class labels, which come back in the type that they had."""

import sys
from typing import Any

import numpy as np

from optml.core.errors import InputError
from optml.io.models.fields import Fields
from optml.io.models.parameters import SCALARS


def stored_labels(classes: np.ndarray) -> Any:
    """An array, or a list where the labels are Python objects, as a DataFrame's text is."""
    if classes.dtype.kind not in "OT":
        return classes
    labels = [label.item() if isinstance(label, np.generic) else label for label in classes.tolist()]
    for label in labels:
        if not (label is None or isinstance(label, SCALARS)):
            raise InputError(f"A model file cannot hold a label that is a {type(label).__name__}. Use text or numbers.")
    return labels


def restored_labels(fields: Fields) -> np.ndarray:
    if isinstance(fields.values.get("labels"), list):
        classes = np.array(fields.listed("labels", *SCALARS), dtype=object)
    else:
        classes = fields.array("labels", (None,), "biufUSMm")
    is_text = classes.dtype.kind != "U" or (classes.view(np.uint32) <= sys.maxunicode).all()
    fields.require(is_text and len(set(classes.tolist())) == len(classes) > 1, "labels", "two or more different labels")
    return classes
