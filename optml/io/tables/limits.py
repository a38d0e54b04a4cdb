"""How large a file may be. Each limit is checked before the memory is taken."""

import re

from optml.core.errors import SizeLimitError

MAX_BYTES = 4 * 2**30  # of a file that is read whole, once unpacked; batches have no such limit
MAX_LINE = 2**26  # characters
MAX_EXPANSION = 200  # of a compressed file, once it has given ALWAYS_UNPACKED bytes
ALWAYS_UNPACKED = 2**26
MAX_CELLS = 10**9  # of a dense X, also once its categories are encoded
MAX_SHEET_CELLS = 10**8  # from A1 to the last cell in use; the workbook library takes memory for each
MAX_COLUMNS = 10**6  # of a table
MAX_FEATURES = 2**24  # of a LIBSVM file
MAX_CATEGORIES = 1000  # of one column
MAX_LABEL = 200  # characters; y gives each row the room of the longest label
MAX_NUMBER = 1e150  # scaling squares it


def require_cells_fit(n_rows: int, n_columns: int) -> None:
    """Refuse a dense table of this shape if it is too large."""
    if n_rows * n_columns > MAX_CELLS:
        raise SizeLimitError(
            f"{n_rows:,} rows of {n_columns:,} values are past the limit of {MAX_CELLS:,} values. Use fewer rows, "
            "leave out columns of many categories with --ignore, or save the data in LIBSVM's sparse format."
        )


def most_unpacked(packed: int) -> int:
    """How many bytes a compressed file of this size may hold."""
    return max(ALWAYS_UNPACKED, MAX_EXPANSION * packed)


def require_bytes_fit(packed: int, unpacked: int, whole: bool = True) -> None:
    """Refuse a small file that unpacks to a huge one, and a huge one that is to be read `whole`."""
    if unpacked > most_unpacked(packed):
        raise SizeLimitError(
            f"The file unpacks to more than {MAX_EXPANSION} times its size, which is past the limit. "
            "If it really is data, give it as plain text."
        )
    if whole and unpacked > MAX_BYTES:
        raise SizeLimitError(f"The file is past the limit of {MAX_BYTES / 2**30:g} GiB. Use a sample of its rows.")


def require_sheet_fits(xml: bytes) -> None:
    """calamine takes memory for every cell up to the last in use, and ends the process if it cannot get it."""
    width = height = 0  # the width is rounded down, to the first letter of a column's name
    for cell in re.finditer(rb'[<:]c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', xml):
        width, height = max(width, 26 ** (len(cell[1]) - 1) * (cell[1][0] - ord("A") + 1)), max(height, int(cell[2]))
    if width * height > MAX_SHEET_CELLS:
        raise SizeLimitError(f"A sheet is past the limit of {MAX_SHEET_CELLS:,} cells. Delete any far from the table.")
