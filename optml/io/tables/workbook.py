"""One sheet of an xlsx workbook, as delimited text whose line numbers are the sheet's row numbers."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, reduce
from typing import IO, Any
from xml.parsers import expat

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import limits
from optml.io.tables.reading import Reading
from optml.io.tables.spelling import listed, plain_word
from optml.io.tables.text import WHAT_IS_READ, Source, as_blocks


def open_workbook(content: bytes, name: str | None, reading: Reading) -> Source:
    """The sheet of this name, or else the visible one with the most cells."""
    with _parsing():
        _require_fits(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet = _largest_sheet(book, reading) if name is None else _named_sheet(book, name)
        rows = sheet.to_python(skip_empty_area=False)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
            for row in rows[top + 1 : bottom + 1]:  # a cell merged downwards shows its value in each row
                row[left : left + 1] = rows[top][left : left + 1]
    reading.format = f"xlsx, sheet {sheet.name!r}"
    return Source(reading, as_blocks(list(map(_as_typed, row)) for row in rows), separator=",")


def _largest_sheet(book: Any, reading: Reading) -> Any:
    sizes, largest = {}, None
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
            sizes[sheet.name] = sheet.height * sheet.width
            largest = sheet if largest is None or sizes[sheet.name] > sizes[largest.name] else largest
    if largest is None:
        raise InputError(f"No sheet is visible. Give --sheet one of the names {listed(book.sheet_names)}.")
    if others := [name for name, size in sizes.items() if size and name != largest.name]:
        reading.note(f"Took the largest sheet, not {listed(others, 5)}: --sheet chooses another.")
    return largest


def _named_sheet(book: Any, name: str) -> Any:
    for other in book.sheet_names:
        if plain_word(other) == plain_word(name):
            return book.get_sheet_by_name(other, load_merged_cells=True)
    raise InputError(f"--sheet {name!r} is not a sheet. Give one of the names {listed(book.sheet_names)}.")


def _as_typed(cell: Any) -> Any:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    return " ".join(str(cell).splitlines())


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # zipfile raises many kinds, and a panic in calamine is not even an Exception
        raise InputError(f"The workbook is damaged, or this is no workbook ({error}). {WHAT_IS_READ}") from None


def _require_fits(content: bytes) -> None:
    """calamine takes memory for every cell up to the last in use, and ends the process if it cannot get it."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.require_modest_expansion(len(content), size)
        if size > limits.MAX_WORKBOOK_BYTES:
            raise SizeLimitError(
                f"The workbook unpacks to more than {limits.MAX_WORKBOOK_BYTES / 2**30:g} GiB, which is past the "
                "limit. Save the sheet as CSV."
            )
        archive.getinfo("xl/workbook.xml")
        for member in archive.infolist():
            if member.filename.lower().endswith(".xml"):
                with archive.open(member) as part:
                    _require_sheet_fits(part)


def _require_sheet_fits(part: IO[bytes]) -> None:
    row = column = height = width = filled = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, height, width, filled
        tag = tag.rpartition(":")[2]
        if tag == "c":
            letters = (place := attributes.get("r", "")).rstrip("0123456789")
            column = _column_number(letters) if letters else column + 1
            row = int(place[len(letters) :]) if letters else row
        elif tag in ("v", "is"):
            height, width, filled = max(height, row), max(width, column), filled + 1
        elif tag == "row":
            row, column = int(attributes.get("r", row + 1)), 0

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(part)
    if height * width > max(limits.MAX_SHEET_CELLS, 10 * filled):
        raise SizeLimitError(
            f"A mostly empty sheet reaches to row {height:,} and column {width:,}, which is past the limit of "
            f"{limits.MAX_SHEET_CELLS:,} cells. Delete stray cells far from the table, or save the sheet as CSV."
        )


@cache
def _column_number(letters: str) -> int:
    return reduce(lambda number, letter: 26 * number + int(letter, 36) - 9, letters[:9], 0)
