"""Writes free MPS, with QUADOBJ for a QP. Each number is the shortest decimal that reads back as the same float.

HiGHS would drop the coefficients up to 1e-12, and write 0.3 as 0.29999999999999999, which an exact solver believes.
"""

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import count

import numpy as np
from scipy import sparse

from optml.core.errors import InputError
from optml.io.programs.matrix_program import MatrixProgram, exact_sum

_FIRST_LINE = "* Written by optml"  # by which a command knows that it may replace the file
_UNSAFE = re.compile(r"[^\w.,()\[\]+#-]", re.ASCII)  # spaces split a name, and $, * and ' have meanings
_LONGEST_NAME = 200  # other readers stop at 255


def mps_lines(program: MatrixProgram) -> Iterator[str]:
    if (crossed := program.row_low > program.row_high).any():
        raise InputError(f"MPS cannot hold {program.row_names[crossed.argmax()]}, whose limits cross. Write .mat.")
    *rows, objective = _distinct([*program.row_names, "objective"])
    columns = _distinct(program.column_names)
    limits = list(zip(rows, program.row_low.tolist(), program.row_high.tolist(), strict=True))

    yield from (_FIRST_LINE, "NAME          program")
    if program.maximise:
        yield from ("OBJSENSE", "    MAX")
    yield from ("ROWS", _line("N", objective))
    yield from (_line(_row_kind(low, high), row) for row, low, high in limits)

    yield "COLUMNS"
    A = program.A.tocsc()
    for place, (column, cost) in enumerate(zip(columns, program.q.tolist(), strict=True)):
        entries = list(_entries(A, place))
        if cost or not entries:  # a column exists only if it is listed here
            yield _line("", column, objective, cost)
        yield from (_line("", column, rows[row], value) for row, value in entries)

    yield "RHS"
    if program.r:
        yield _line("", "RHS", objective, -program.r)
    for row, low, high in limits:
        side = low if low > -math.inf else high
        if side and side < math.inf:
            yield _line("", "RHS", row, side)

    if ranged := [(row, low, high) for row, low, high in limits if 0 < high - low < math.inf]:
        yield "RANGES"
        yield from (_line("", "RANGE", row, exact_sum(repr(high), repr(-low))) for row, low, high in ranged)

    yield "BOUNDS"
    for column, low, high in zip(columns, program.low.tolist(), program.high.tolist(), strict=True):
        yield from _bound_lines(column, low, high)

    if program.P.count_nonzero():
        yield "QUADOBJ"
        triangle = sparse.tril((program.P + program.P.T) / 2, format="csc")
        for place, column in enumerate(columns):
            yield from (_line("", column, columns[row], value) for row, value in _entries(triangle, place))
    yield "ENDATA"


def _line(kind: str, name: str, other: str = "", value: float | Decimal | str = "") -> str:
    """Short names and numbers fall in the fixed columns too."""
    return f" {kind:<2} {name:<8}  {other:<8}  {value + 0.0 if isinstance(value, float) else value}".rstrip()


def _entries(matrix: sparse.csc_array, column: int) -> Iterator[tuple[int, float]]:
    stored = slice(*matrix.indptr[column : column + 2])
    return zip(matrix.indices[stored].tolist(), matrix.data[stored].tolist(), strict=True)


def _row_kind(low: float, high: float) -> str:
    if low == high:
        return "E"
    return "G" if low > -np.inf else "L" if high < np.inf else "N"


def _bound_lines(column: str, low: float, high: float) -> Iterator[str]:
    if low == high:
        yield _line("FX", "BOUND", column, low)
        return
    if low == -math.inf:
        yield _line("MI" if high < math.inf else "FR", "BOUND", column)
    elif low or high < 0:
        yield _line("LO", "BOUND", column, low)
    if high < math.inf:
        yield _line("UP", "BOUND", column, high)


def _distinct(names: list[str]) -> list[str]:
    """Names that any reader takes, each once."""
    taken: dict[str, None] = {}
    suffixes = count(2)
    for name in names:
        plain = chosen = _UNSAFE.sub("_", name[:_LONGEST_NAME]) or "_"
        while chosen in taken:
            chosen = f"{plain}.{next(suffixes)}"
        taken[chosen] = None
    return list(taken)
