"""Reads MPS and QPS, in free or fixed columns.

HiGHS would read another program than the file states: it drops coefficients up to 1e-12, whatever its options are, adds
a range to its right-hand side in floats, and passes over a misspelt row. An exact optimum can afford none of that.
"""

import math
import re
from array import array
from collections.abc import Callable, Iterator
from functools import partial
from typing import TextIO

import numpy as np
from scipy import sparse

from optml.convex.affine import MAX_ENTRIES
from optml.core.errors import InputError, NotConvexError, SizeLimitError
from optml.io.programs.matrix_program import MatrixProgram, as_bounds, exact_sum

MAX_LINES, MAX_LINE = MAX_ENTRIES, 10_000
_FIXED_FIELDS = (1, 3), (4, 12), (14, 22), (24, 36), (39, 47), (49, 61)
_SENSES = {"MIN": False, "MINIMIZE": False, "MINIMISE": False, "MAX": True, "MAXIMIZE": True, "MAXIMISE": True}
_PULP_MAXIMISES = "*SENSE:Maximize"  # PuLP says so in a comment alone
_WHOLE_NUMBER_BOUNDS = ("BV", "LI", "UI", "SC", "SI")
_CUT_SHORT = "The file ends without ENDATA, so it may have been cut short."
_INTEGER_PROGRAM = "It has integer or semi-continuous variables, so the program is not convex."


def read_mps(file: TextIO) -> MatrixProgram:
    """Spaces separate the fields, unless the file makes sense only in fixed columns, where names may hold spaces."""
    free, fixed = _Reader(str.split), _Reader(_fixed_fields)
    try:
        return free.read(file)
    except (NotConvexError, SizeLimitError):
        raise
    except InputError as as_free:
        file.seek(0)
        try:
            return fixed.read(file)
        except InputError as as_fixed:
            raise (as_fixed if fixed.line_number > free.line_number else as_free) from None


def _fixed_fields(line: str) -> list[str]:
    fields = [field for start, stop in _FIXED_FIELDS if (field := line[start:stop].strip())]
    if " ".join(fields).split() != line.split():
        raise InputError("Its fields are not in the fixed columns that names with spaces need.")
    return fields


def _without_fortran(number: str) -> str:
    """Fortran writes 1E+3 as 1D+3."""
    return number.upper().replace("D", "E")


def _number(text: str) -> float:
    try:
        value = float(_without_fortran(text))
    except ValueError:
        value = math.nan
    if math.isnan(value) or "_" in text:  # Python alone reads 7_0 as 70
        raise InputError(f"{text!r} is not a number.")
    return value


def _pairs(fields: list[str]) -> Iterator[tuple[str, float]]:
    if len(fields) not in (2, 4):
        raise InputError("After its name, the line must have one or two pairs of a row and a number.")
    return zip(fields[::2], map(_number, fields[1::2]), strict=True)


def _place(name: str, places: dict[str, int], section: str) -> int:
    if name not in places:
        raise InputError(f"{name!r} is not listed in {section}.")
    return places[name]


class _Coefficients:
    """The entries of a sparse matrix, as they arrive."""

    def __init__(self) -> None:
        self.rows, self.columns, self.values = array("q"), array("q"), array("d")

    def add(self, row: int, column: int, value: float) -> None:
        self.rows.append(row)
        self.columns.append(column)
        self.values.append(value)

    def matrix(self, row_names: list[str], column_names: list[str]) -> sparse.csr_array:
        rows, columns, shape = np.asarray(self.rows), np.asarray(self.columns), (len(row_names), len(column_names))
        places, counts = np.unique(rows * shape[1] + columns, return_counts=True)
        if (counts > 1).any():
            row, column = divmod(int(places[counts.argmax()]), shape[1])
            raise InputError(f"The coefficient of {row_names[row]!r} and {column_names[column]!r} is given twice.")
        return sparse.csr_array((np.asarray(self.values), (rows, columns)), shape)


class _Reader:
    """Each section has a method that takes the fields of one line."""

    def __init__(self, split: Callable[[str], list[str]]) -> None:
        self.split, self.line_number = split, 0
        self.maximise, self.objective = False, ""
        self.rows: dict[str, int] = {}
        self.kinds: list[str] = []
        self.columns: dict[str, int] = {}
        self.linear, self.quadratic = _Coefficients(), _Coefficients()
        self.sides: dict[int, str] = {}  # as they are written, since a range is added to its side exactly
        self.ranges: dict[int, str] = {}
        self.low: dict[int, float] = {}
        self.high: dict[int, float] = {}
        self.set_names: dict[str, str] = {}
        self.sections: dict[str, Callable[[list[str]], None]] = {
            "NAME": lambda fields: None,
            "OBJSENSE": self._sense,
            "OBJNAME": self._objective_name,
            "ROWS": self._row,
            "COLUMNS": self._column,
            "RHS": partial(self._by_row, "RHS", self.sides),
            "RANGES": partial(self._by_row, "RANGES", self.ranges),
            "BOUNDS": self._bound,
            "QUADOBJ": partial(self._square, mirrored=True),
            "QSECTION": partial(self._square, mirrored=True),
            "QMATRIX": partial(self._square, mirrored=False),
        }

    def read(self, file: TextIO) -> MatrixProgram:
        section, has_ended = None, False
        for line in iter(partial(file.readline, MAX_LINE), ""):
            self.line_number += 1
            if self.line_number > MAX_LINES or len(line) == MAX_LINE:
                raise SizeLimitError(f"An MPS file may have {MAX_LINES:,} lines of {MAX_LINE:,} characters.")
            if line.startswith("*") or line.isspace():
                self.maximise |= line.startswith(_PULP_MAXIMISES)
                continue
            if line.upper().startswith("ENDATA"):
                section, has_ended = None, True
                continue
            if has_ended and line.split()[0] not in self.sections:  # CPLEX once put the squares after a first ENDATA
                continue
            has_ended = False
            try:
                if section is not None and (line[0].isspace() or line.strip().upper() in _SENSES):
                    self.sections[section](self.split(self._without_comment(line)))
                else:
                    section = self._heading(*line.split())
            except InputError as error:
                ending = "" if line.endswith("\n") else f" {_CUT_SHORT}"
                raise type(error)(f"Line {self.line_number}: {error}{ending}") from None
        if not has_ended:
            raise InputError(_CUT_SHORT)
        return self._program()

    def _without_comment(self, line: str) -> str:
        """After the first two fields, $ starts a comment, unless it starts a name."""
        if "$" not in line:
            return line
        for field in list(re.finditer(r"\S+", line))[2:]:
            if field[0].startswith("$") and field[0] not in self.rows and field[0] not in self.columns:
                return line[: field.start()]
        return line

    def _heading(self, word: str, *rest: str) -> str:
        section = word.upper()
        if section == "QCMATRIX" or (section == "QSECTION" and rest not in ((), (self.objective,))):
            raise InputError("The program has quadratic constraints, and only LPs and QPs are read.")
        if section not in self.sections:
            raise InputError(f"{word[:40]!r} is not a section of an LP or QP. Lines of data start with a space.")
        if rest and section in ("OBJSENSE", "OBJNAME"):
            self.sections[section](list(rest))
        return section

    def _sense(self, fields: list[str]) -> None:
        if (sense := fields[0].upper()) not in _SENSES:
            raise InputError(f"OBJSENSE must be MIN or MAX, not {fields[0]!r}.")
        self.maximise = _SENSES[sense]

    def _objective_name(self, fields: list[str]) -> None:
        self.objective = fields[0]

    def _row(self, fields: list[str]) -> None:
        if len(fields) != 2 or fields[0].upper() not in ("N", "E", "G", "L"):
            raise InputError("A line of ROWS must be N, E, G or L, and then a name.")
        kind, name = fields[0].upper(), fields[1]
        if name in self.rows:
            raise InputError(f"The row {name!r} is listed twice.")
        self.rows[name] = len(self.kinds)
        self.kinds.append(kind)
        if kind == "N" and not self.objective:
            self.objective = name

    def _column(self, fields: list[str]) -> None:
        if "'MARKER'" in fields:
            raise NotConvexError(_INTEGER_PROGRAM)
        column = self.columns.setdefault(fields[0], len(self.columns))
        for row, value in _pairs(fields[1:]):
            self.linear.add(_place(row, self.rows, "ROWS"), column, value)

    def _by_row(self, section: str, values: dict[int, str], fields: list[str]) -> None:
        if len(fields) % 2:
            self._require_one_set(section, fields.pop(0))
        for (name, _), text in zip(_pairs(fields), fields[1::2], strict=True):
            if (row := _place(name, self.rows, "ROWS")) in values:
                raise InputError(f"The row {name!r} is given twice in {section}.")
            values[row] = _without_fortran(text)

    def _require_one_set(self, section: str, name: str) -> None:
        if (first := self.set_names.setdefault(section, name)) != name:
            raise InputError(f"{section} has two sets, {first!r} and {name!r}. Keep the one that you mean.")

    def _bound(self, fields: list[str]) -> None:
        kind, names = fields[0].upper(), fields[1:]
        if kind in _WHOLE_NUMBER_BOUNDS:
            raise NotConvexError(_INTEGER_PROGRAM)
        has_value = kind in ("LO", "UP", "FX") or len(names) == 3  # some writers give the other kinds a value too
        if kind not in ("LO", "UP", "FX", "FR", "MI", "PL") or len(names) - has_value not in (1, 2):
            raise InputError("A line of BOUNDS must be LO, UP, FX, FR, MI or PL, a set, a column, and any value.")
        value = _number(names.pop()) if has_value else math.nan
        if len(names) == 2:
            self._require_one_set("BOUNDS", names[0])
        column = _place(names[-1], self.columns, "COLUMNS")
        if kind in ("LO", "FX", "FR", "MI"):
            self.low[column] = value if kind in ("LO", "FX") else -math.inf
        if kind in ("UP", "FX", "FR", "PL"):
            self.high[column] = value if kind in ("UP", "FX") else math.inf

    def _square(self, fields: list[str], mirrored: bool) -> None:
        first = _place(fields[0], self.columns, "COLUMNS")
        for name, value in _pairs(fields[1:]):
            second = _place(name, self.columns, "COLUMNS")
            self.quadratic.add(first, second, value)
            if mirrored and first != second:
                self.quadratic.add(second, first, value)

    def _limits(self, row: int) -> tuple[float, float]:
        kind, side = self.kinds[row], self.sides.get(row, "0")
        if row not in self.ranges:
            return -math.inf if kind == "L" else float(side), math.inf if kind == "G" else float(side)
        width = self.ranges[row].lstrip("+-")
        if kind == "L" or (kind == "E" and self.ranges[row].startswith("-")):
            return float(exact_sum(side, f"-{width}")), float(side)
        return float(side), float(exact_sum(side, width))

    def _program(self) -> MatrixProgram:
        row_names, column_names = list(self.rows), list(self.columns)
        linear = self.linear.matrix(row_names, column_names)
        q, r = np.zeros(len(column_names)), 0.0
        if self.objective:
            objective = _place(self.objective, self.rows, "ROWS")
            q, r = linear[[objective]].toarray()[0], -float(self.sides.get(objective, "0"))
        kept = [row for row, kind in enumerate(self.kinds) if kind != "N"]
        row_low, row_high = as_bounds(np.array([self._limits(row) for row in kept]).reshape(-1, 2).T)

        high = np.full(len(q), np.inf)
        high[list(self.high)] = list(self.high.values())
        low = np.where(high < 0, -np.inf, 0.0)  # a negative upper bound lifts the default lower one
        low[list(self.low)] = list(self.low.values())
        return MatrixProgram(
            P=self.quadratic.matrix(column_names, column_names).tocsc(),
            q=q,
            r=r,
            A=linear[kept],
            row_low=row_low,
            row_high=row_high,
            low=as_bounds(low),
            high=as_bounds(high),
            maximise=self.maximise,
            column_names=column_names,
            row_names=[row_names[row] for row in kept],
        )
