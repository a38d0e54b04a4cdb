"""Predictions as lines of CSV that a spreadsheet shows and never runs."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from optml.core.display import show

_NUMBER_OR_SIGN = re.compile(r"[+-](([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?)?")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^$')  # some spreadsheets split at semicolons and tabs


def cell(label: str) -> str:
    """Text as one cell. An apostrophe goes before what would start a formula; -1 and a lone sign start none."""
    start = unicodedata.normalize("NFKC", label).lstrip()[:1]
    if start in ("=", "+", "-", "@") and not _NUMBER_OR_SIGN.fullmatch(label):
        label = f"'{label}"
    return '"' + label.replace('"', '""') + '"' if _NEEDS_QUOTES.search(label) else label


def csv_lines(columns: Iterable[np.ndarray], for_terminal: bool) -> str:
    """One line for each row of these columns. Floats keep every digit, and None is an empty cell."""
    return "\n".join(map(",".join, zip(*(_cells(column, for_terminal) for column in columns), strict=True))) + "\n"


def _cells(column: np.ndarray, for_terminal: bool) -> Iterable[str]:
    if column.dtype.kind in "biuf":
        return map(str, column.tolist())
    cells = column.tolist() if column.dtype == object else column.astype(str).tolist()
    labels = ["" if label is None else str(label) for label in cells]
    return map({label: cell(show(label) if for_terminal else label) for label in set(labels)}.__getitem__, labels)
