"""A class's answers, and its list of names, with every cell as it was typed. One bad row does not spoil the others."""

import csv
import os
import re
from collections.abc import Iterator

from optml.core.errors import InputError
from optml.io.tables.dataset import Reading
from optml.io.tables.delimited import Text
from optml.io.tables.formats import opened

_SEPARATORS = ",;\t"
_NAME_COLUMNS = ("student", "name")
_PART_OF_A_NAME = re.compile(r"(first|last|given|family|sur|fore|full|student)[ _-]?name|names|students")


def read_answers(path: str, encoding: str | None = None) -> list[dict[str | None, str | list[str]]]:
    """A dict for each row under the first. As `csv.DictReader` has it, cells without a column are under None."""
    header, *rows = _rows(path, encoding)
    names = [name.strip() or f"column {number}" for number, name in enumerate(header, 1)]
    if len(set(names)) < len(names):
        raise InputError(f"{path}: two columns have the same name. Rename one.")
    if not rows:
        raise InputError(f"{path} has no answers under its first row.")
    found: list[dict[str | None, str | list[str]]] = []
    for row in rows:
        cells = _rejoined(row) if len(row) > len(names) else row
        found.append(dict(zip(names, cells + [""] * len(names), strict=False)))
        if any(cell.strip() for cell in cells[len(names) :]):
            found[-1][None] = cells[len(names) :]
    return found


def read_names(path: str, encoding: str | None = None) -> list[str]:
    """One name a line, or a table's column `student` or `name`, or its columns such as `First name` and `Surname`."""
    first, *rows = _rows(path, encoding)
    titles = [cell.strip().lower() for cell in first]
    parts = [at for at, title in enumerate(titles) if _PART_OF_A_NAME.fullmatch(title)]
    columns = next(([titles.index(name)] for name in _NAME_COLUMNS if name in titles), parts)
    if not columns:
        return [", ".join(filter(None, map(str.strip, row))) for row in [first, *rows]]  # as in "Lovelace, Ada"
    return [" ".join(row[at].strip() for at in columns if at < len(row)).strip() for row in rows]


def _rows(path: str, encoding: str | None) -> list[list[str]]:
    """The rows that hold anything. The first decides the separator, since answers are full of commas."""
    if path != "-" and not os.path.exists(os.path.expanduser(path)):
        raise InputError(f"{path}: There is no such file.")  # and no built-in data set can stand in for it
    with opened(Reading(str(path), encoding=encoding)) as source:
        if not isinstance(source, Text):
            raise InputError("Give a CSV or xlsx file.")
        lines = [f"{line}\n" for line in source.lines]
        separator = max(_SEPARATORS, key=next((line for line in lines if line.strip()), "").count)
        rows = [row for row in _records(lines, separator) if any(map(str.strip, row))]
        if not rows:
            raise InputError("The file is empty.")
        return rows


def _records(lines: list[str], separator: str) -> Iterator[list[str]]:
    """A quotation mark that is never closed would swallow the rows below it, so its line is read without quoting."""
    start = 0
    while start < len(lines):
        rest = (lines[number] for number in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            yield next(reader)
            start += reader.line_num
        except csv.Error:
            yield _rejoined(lines[start].rstrip("\n").replace('"', "").split(separator), separator)
            start += 1


def _rejoined(cells: list[str], separator: str = ",") -> list[str]:
    """The cells, with those put together again that an unquoted "(1, 2)" was split into."""
    joined: list[str] = []
    for cell in cells:
        if joined and sum(map(joined[-1].count, "([{")) > sum(map(joined[-1].count, ")]}")):
            joined[-1] += separator + cell
        else:
            joined.append(cell)
    return joined
