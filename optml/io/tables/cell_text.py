"""How numbers, missing values and words are spelled in a cell."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

NO_CATEGORY = "?"  # how any blank is written in X
BLANKS = {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "<null>"}
MISSING_NUMBERS = BLANKS | {"none", "-", "--", "–", "—", "."}  # among words, these may be a category

NUMBER = re.compile(r"[-+]?(?:\d++[.,]?\d*+|[.,]\d++)(?:[eE][-+]?\d++)?")
EXACT_NUMBER = re.compile(r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|\d+/0*[1-9]\d*)")  # of a textbook
IN_DOUBT = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is either 1.234 or 1234
# Numbers with thousands separators, by their decimal mark.
GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:[,'’\s]\d{3})+(?:\.\d+)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:[.'’\s]\d{3})+(?:,\d+)?"),
}
_ENOUGH_MARKS = 2000
_DRESSED = re.compile(r"[^\w<>≤≥]*+\d[\d.,'’\s]*+(?:/\d++)?[^\w+]*")  # $12, 12%, (12), 1/2; but not <5, 5+ or 10-19


def tidy(cell: str) -> str:
    """The cell on one line, without padding, and with a plain minus sign."""
    return cell.strip().replace("−", "-").replace("\n", " ").replace("\t", " ")


def looks_numeric(cell: str) -> bool:
    """Whether the cell is meant as a number, even if it is not written as one that we read."""
    return bool(NUMBER.fullmatch(cell) or _DRESSED.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Whether the cell, in a column of numbers, stands for no value."""
    return cell.lower() in MISSING_NUMBERS


def is_blank(cell: str) -> bool:
    """Whether the cell stands for no value in any column."""
    return cell.lower() in BLANKS


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The commoner mark of the numbers in which it cannot separate thousands, or None if there are none."""
    marked = (cell for cell in cells if "." in cell or "," in cell)
    clear = (cell for cell in marked if NUMBER.fullmatch(cell) and not IN_DOUBT.fullmatch(cell))
    marks = Counter("." if "." in cell else "," for cell in islice(clear, _ENOUGH_MARKS))
    return marks.most_common(1)[0][0] if marks else None


def to_number(cell: str, decimal: str | None, grouped: bool = False) -> float:
    """NaN for a missing value, and infinity for anything else that is no number with this decimal mark, or any."""
    if grouped and decimal and GROUPED[decimal].fullmatch(cell):
        cell = re.sub(rf"[^-\d{decimal}]", "", cell)
    if not NUMBER.fullmatch(cell):
        return math.nan if is_missing(cell) else math.inf
    has_wrong_mark = ("." in cell and decimal != ".") or ("," in cell and decimal != ",")
    return math.inf if has_wrong_mark else float(cell.replace(",", "."))


def plain_word(text: str) -> str:
    """What is left of a name or label without letter case, spacing, character width and a closing full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def listed(values: Sequence[object], limit: int = 12) -> str:
    """The first few values, for a message."""
    return ", ".join(repr(value)[:60] for value in values[:limit]) + (", ..." if len(values) > limit else "")


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
