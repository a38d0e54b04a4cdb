"""How numbers, missing values and words are spelled in a cell."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

NO_CATEGORY = "?"  # how any blank is written in X
_FORMULA_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}  # as a spreadsheet saves them
BLANKS = {"", "?", "na", "n/a", "<na>", "nan", "null", "<null>"} | _FORMULA_ERRORS
MISSING_NUMBERS = BLANKS | {"none", "-", "--", "–", "—", "."}  # among words, these may be a category
NUMBER = re.compile(r"[-+]?(?:\d++[.,]?\d*+|[.,]\d++)(?:[eE][-+]?\d++)?")
LIKE_A_NUMBER = re.compile(rf"{NUMBER.pattern}|[^\w<>≤≥]*+\d[\d.,'’\s]*+(?:/\d++)?[^\w+]*")  # $12, 1/2; not <5 or 5+
IN_DOUBT = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is either 1.234 or 1234
WITH_THOUSANDS = {  # by the decimal mark
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,'’\s]\d{3})+(\.\d+)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.'’\s]\d{3})+(,\d+)?"),
}


def tidy(cell: str) -> str:
    """The cell on one line, without padding, and with a plain minus sign."""
    return cell.strip().replace("−", "-").replace("\n", " ").replace("\t", " ")


def plain_word(text: str) -> str:
    """A name or label without letter case, spacing, character width, a comment's mark and a closing full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removeprefix("# ").removesuffix(".")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the first number in which it cannot separate thousands."""
    marked = (cell for cell in cells if ("." in cell or "," in cell) and NUMBER.fullmatch(cell))
    return next(("." if "." in cell else "," for cell in marked if not IN_DOUBT.fullmatch(cell)), None)


def to_number(cell: str, decimal: str | None, with_thousands: bool) -> float:
    """NaN for a missing value, and infinity for anything else that is no number with this decimal mark."""
    if with_thousands and decimal and WITH_THOUSANDS[decimal].fullmatch(cell):
        cell = re.sub(rf"[^-\d{decimal}]", "", cell)
    if not NUMBER.fullmatch(cell):
        return math.nan if cell.lower() in MISSING_NUMBERS else math.inf
    has_wrong_mark = ("." in cell and decimal != ".") or ("," in cell and decimal != ",")
    return math.inf if has_wrong_mark else float(cell.replace(",", "."))


def listed(values: Sequence[object], limit: int = 12) -> str:
    """The first few values, for a message."""
    return ", ".join(repr(value)[:60] for value in values[:limit]) + (", ..." if len(values) > limit else "")
