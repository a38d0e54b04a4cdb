"""How large a file may be. Each limit is checked before the memory is taken."""

from optml.core.errors import SizeLimitError

MAX_BYTES = 4 * 2**30  # of text that is read whole; batches have no such limit
MAX_WORKBOOK_BYTES = 2**30  # after unpacking
MAX_LINE = 2**26  # characters
MAX_EXPANSION = 200  # of a compressed file, once it has given ALWAYS_UNPACKED bytes
ALWAYS_UNPACKED = 2**26
MAX_CELLS = 10**9  # of a dense X, also once its categories are encoded
MAX_SHEET_CELLS = 10**7  # from A1 to the last row and column in use, if under a tenth of them are filled
MAX_COLUMNS = 10**6  # of a table
MAX_FEATURES = 2**24  # of a LIBSVM file
MAX_CATEGORIES = 1000  # of one column
MAX_LABEL = 200  # characters


def require_cells_fit(n_rows: int, n_columns: int) -> None:
    """Refuse a dense table of this shape if it is too large."""
    if n_rows * n_columns > MAX_CELLS:
        raise SizeLimitError(
            f"{n_rows:,} rows of {n_columns:,} values are past the limit of {MAX_CELLS:,} values. Use fewer rows, "
            "leave out columns of many categories with --ignore, or save the data in LIBSVM's sparse format."
        )


def require_modest_expansion(packed: int, unpacked: int) -> None:
    """Refuse a small file that unpacks to a huge one."""
    if unpacked > max(ALWAYS_UNPACKED, MAX_EXPANSION * packed):
        raise SizeLimitError(
            f"The file unpacks to more than {MAX_EXPANSION} times its size, which is past the limit. "
            "If it really is data, give it as plain text."
        )
