"""How numbers, missing values and words are spelled in a cell."""

import re
import unicodedata
from collections.abc import Sequence

_UNSIGNED = r"(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
NUMBER = re.compile(rf"[-+]?(?:{_UNSIGNED}|\d+/0*[1-9]\d*)")
COMMA_NUMBER = re.compile(r"[-+]?\d*,\d+(?:[eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # 1,234 is either 1.234 or 1234
DRESSED_NUMBER = re.compile(r"[^\w<>≤≥]*+\d[\d.,'’\s]*+[^\w+]*")  # $12, 12%, (12), 1,234.5; but not <5, 5+ or 10-19

_BLANKS = {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"}
MISSING_NUMBERS = _BLANKS | {"none", "-", "--", "–", "—", "."}  # among words, these may be a category


def tidy(cell: str) -> str:
    """The cell without padding, and with a plain minus sign."""
    return cell.strip().replace("−", "-")


def is_number(cell: str) -> bool:
    """Whether the cell is a number, with either decimal mark."""
    return bool(NUMBER.fullmatch(cell) or COMMA_NUMBER.fullmatch(cell))


def looks_numeric(cell: str) -> bool:
    """Whether the cell is meant as a number, even if it is not written as one that we read."""
    return is_number(cell) or bool(DRESSED_NUMBER.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Whether the cell, in a column of numbers, stands for no value."""
    return cell.lower() in MISSING_NUMBERS


def is_blank(cell: str) -> bool:
    """Whether the cell stands for no value in any column."""
    return cell.lower() in _BLANKS


def has_decimal_comma(cell: str) -> bool:
    """Whether the cell is a number whose comma cannot mark thousands."""
    return "," in cell and bool(COMMA_NUMBER.fullmatch(cell)) and not _THOUSANDS.fullmatch(cell)


def has_point(cell: str) -> bool:
    """Whether the cell is a number with a point."""
    return "." in cell and bool(NUMBER.fullmatch(cell))


def plain_word(text: str) -> str:
    """What is left of a name or label without letter case, spacing, character width and a closing full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def listed(values: Sequence[object], limit: int = 12) -> str:
    """The first few values, for a message."""
    return ", ".join(repr(value)[:60] for value in values[:limit]) + (", ..." if len(values) > limit else "")
