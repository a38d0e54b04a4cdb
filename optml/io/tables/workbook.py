"""One sheet of an xlsx workbook, as delimited text whose line numbers are the sheet's row numbers."""

import re
import zipfile
from dataclasses import replace
from functools import reduce
from typing import BinaryIO

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import limits
from optml.io.tables.cell_text import listed, plain_word
from optml.io.tables.grid import written
from optml.io.tables.summary import FileSummary
from optml.io.tables.text import FileOptions, Text, as_csv

_FILLED_CELL = re.compile(rb'[<:]c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


def open_workbook(file: BinaryIO, archive: zipfile.ZipFile, options: FileOptions, summary: FileSummary) -> Text:
    """The sheet that the options name, or else the visible one with the most cells."""
    for member in archive.namelist():
        _require_fits(archive.read(member))
    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)
    sheet = book.get_sheet_by_name(_sheet_name(book, options.sheet, summary), load_merged_cells=True)
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:  # a cell merged downwards shows its value in each row
            row[left : left + 1] = rows[top][left : left + 1]
    summary.format = f"xlsx, sheet {sheet.name!r}"
    cells = ([" ".join(written(cell, options.decimal).splitlines()) for cell in row] for row in rows)
    return Text(as_csv(cells), replace(options, separator=","))


def _sheet_name(book: CalamineWorkbook, wanted: str | None, summary: FileSummary) -> str:
    sizes = {}
    for about in book.sheets_metadata:
        if wanted is not None and plain_word(about.name) == plain_word(wanted):
            return about.name
        if wanted is None and about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            sizes[about.name] = sheet.height * sheet.width
    if not sizes:
        raise InputError(f"Give --sheet one of the names {listed(book.sheet_names)}.")
    largest = max(sizes, key=sizes.__getitem__)
    if others := [name for name, size in sizes.items() if size and name != largest]:
        summary.note(f"Took the largest sheet, not {listed(others, 5)}: --sheet chooses another.")
    return largest


def _require_fits(sheet: bytes) -> None:
    """calamine takes memory for every cell up to the last in use, and ends the process if it cannot get it."""
    height, columns = 0, {b"A"}
    for cell in _FILLED_CELL.finditer(sheet):
        columns.add(cell[1])
        height = max(height, int(cell[2]))
    width = max(reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, name, 0) for name in columns)
    if height * width > limits.MAX_SHEET_CELLS:
        raise SizeLimitError(
            f"A sheet reaches to row {height:,} and column {width:,}, which is past the limit of "
            f"{limits.MAX_SHEET_CELLS:,} cells. Delete stray cells far from the table, or save the sheet as CSV."
        )
