"""A table that is read for training: here it is decided what each column means."""

import re
from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse

from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import limits, roles, values
from optml.io.tables.delimited import Delimited
from optml.io.tables.grid import Grid
from optml.io.tables.labels import settle_target
from optml.io.tables.reading import Rows
from optml.io.tables.roles import Choice
from optml.io.tables.schema import Column, Label, Schema
from optml.io.tables.spelling import is_blank, is_number
from optml.io.tables.words import Words

_LEADING_NUMBER = re.compile(r"^\W*+\d[\d.,]*+\s*+")  # 12 cm, 2024-01-05, <5
_WHOLE = re.compile(r"[-+]?(0|[1-9]\d*)")


def read_training_table(
    table: Delimited,
    target: Choice | None,
    target_kind: str,
    ignore: Sequence[Choice],
    categorical: Sequence[Choice],
    header: bool | None,
) -> tuple[Rows, Schema]:
    """The rows that have a label, and the schema."""
    asked = {roles.find_column(table.head, column, "--categorical") for column in categorical}
    as_typed = asked | table.source.nominal
    grid = table.whole(as_text=as_typed)
    chosen, candidates = roles.assign_roles(grid, target, ignore, target_kind)
    candidates = roles.without_row_numbers(grid, candidates)
    if header is None and chosen is not None and not grid.has_header:
        roles.require_first_row_is_data(grid, chosen)
    numeric = {at for at in candidates if at not in as_typed and values.holds_numbers(grid, at)}
    if chosen is not None and _target_is_numeric(grid, chosen, target_kind, asked, as_typed):
        numeric.add(chosen)
    values.use_decimal_points(grid, sorted(numeric))

    y, kind, classes = None, "none", tuple[Label, ...]()
    columns = [Column(name, "ignored") for name in grid.names]
    if chosen is not None:
        columns[chosen] = Column(grid.names[chosen], "target", as_typed=chosen in as_typed - numeric)
        known, fix = (
            None if chosen in numeric else (),
            f"or pass --categorical {chosen + 1} to take the labels as typed",
        )
        y, labelled = values.as_labels(grid, chosen, known, fix, as_typed=chosen in as_typed)
        if not labelled.any():
            raise InputError(f"No row has a label in {grid.title(chosen)}. Choose another --target.")
        if not labelled.all():
            grid.reading.n_skipped = int((~labelled).sum())
            grid, y = grid.select(labelled), y[labelled]
        grid.reading.target = grid.title(chosen)
        wanted = "many-classes" if chosen in asked and target_kind != "quantity" else target_kind
        try:
            y, kind, classes = settle_target(y, wanted, grid.title(chosen))
        except InputError as error:
            raise InputError(f"{error}{roles.likely_target(grid, candidates) if target is None else ''}") from None
        if isinstance(y, Words):
            _note_lone_label(grid, chosen, y)

    for at in candidates:
        columns[at] = Column(grid.names[at], "number") if at in numeric else _text_column(grid, at, at in as_typed)
    names = {at: "as text that does not repeat" for at in candidates if columns[at].kind == "ignored"}
    roles.note_left_out(grid, names)
    features = [(at, columns[at]) for at in candidates if at not in names]
    if not features:
        raise InputError("No feature is left: the columns hold text that does not repeat. Write features as numbers.")
    limits.require_cells_fit(len(grid.lines), sum(len(column.categories) or 1 for _, column in features))
    while columns[-1].kind == "ignored" and grid.is_spare(len(columns) - 1):
        columns.pop()
    X = values.as_features(grid, features, grid.has_header)
    is_sparse = table.source.sparse and isinstance(X, np.ndarray) and not np.isnan(X).any()
    schema = Schema(len(features), kind, classes, tuple(columns), grid.has_header, is_sparse)
    return Rows.of(sparse.csr_array(X) if is_sparse else X, y), schema


def _target_is_numeric(grid: Grid, index: int, kind: str, asked: Collection[int], as_typed: Collection[int]) -> bool:
    if kind == "quantity":
        if not values.holds_numbers(grid, index) and (text := grid.find([index], lambda cell: not is_blank(cell))):
            raise InputError(f"{text}, but a regression needs numbers. Choose another --target or --model.")
        return True
    if index in asked or not grid.is_text(index):
        return index not in asked
    cells = [cell for cell in grid.words(index) if not is_blank(cell)]
    return all(map(_WHOLE.fullmatch, cells)) if index in as_typed else any(map(is_number, cells))


def _note_lone_label(grid: Grid, index: int, y: Words) -> None:
    """A mistyped label makes a class of its own."""
    counts = np.bincount(y.codes)
    if counts.min() == 1 and len(y) >= 10 * len(counts):
        grid.reading.note(f"{grid.cell(int(counts[y.codes].argmin()), index)}, a label that no other row has.")


def _text_column(grid: Grid, index: int, as_typed: bool) -> Column:
    """Categories; or a column to leave out, for names and remarks. Dates and numbers with units are refused."""
    column, n_rows = grid.columns[index], len(grid.lines)
    if not as_typed and len(column.words) == n_rows:  # a sample then shows what they are
        column = Words.of(column.sample())
    categories = sorted(set(values.usual_spellings(column, (), as_typed=as_typed).values()))
    units = {_LEADING_NUMBER.sub("0", word) for word in categories if word != values.NO_CATEGORY}
    if not as_typed and len(categories) > 5 and len(units) == 1:
        raise InputError(
            f"{grid.find([index], _LEADING_NUMBER.match)}, a number with a unit. Write the column without its unit, "
            f"or pass --ignore {index + 1} or --categorical {index + 1}."
        )
    few = as_typed or len(categories) <= max(3, n_rows // 2)
    if few and len(categories) <= limits.MAX_CATEGORIES:
        return Column(grid.names[index], "category", tuple(categories), as_typed)
    like_numbers = 2 * sum(bool(_LEADING_NUMBER.match(word)) for word in categories) > len(categories)
    if not as_typed and not like_numbers and 10 * len(categories) > 9 * len(column):
        return Column(grid.names[index], "ignored")
    n_values = len(categories) if len(column) == n_rows else n_rows
    start = f"{grid.cell(0, index)}. The column is text with {n_values:,} different values"
    if len(categories) > limits.MAX_CATEGORIES:
        raise SizeLimitError(
            f"{start}, past the limit of {limits.MAX_CATEGORIES:,} categories. "
            f"Write numbers, or pass --ignore {index + 1}."
        )
    raise InputError(
        f"{start} in {n_rows:,} rows, too many for categories. "
        f"Write numbers, or pass --ignore {index + 1} or --categorical {index + 1}."
    )
