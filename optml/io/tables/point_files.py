"""A textbook problem's points from a table, for exact arithmetic: nothing is rounded, imputed or skipped."""

import re
from collections.abc import Sequence

from optml.core.errors import InputError
from optml.io.tables import conversions, roles
from optml.io.tables.cell_text import EXACT_NUMBER, NUMBER, is_blank, tidy
from optml.io.tables.delimited import Delimited
from optml.io.tables.exact_points import SIGNS, ExactPoints, is_number, labelled_points, read_inline
from optml.io.tables.grid import Grid, respelled
from optml.io.tables.roles import Choice
from optml.io.tables.source import open_source
from optml.io.tables.sparse_rows import SparseRows, is_libsvm
from optml.io.tables.text import FileOptions, Text

_ROW_NUMBER = re.compile(r"(?i)(i|n|obs|observation|sample|example|instance|case|item|pt|number)\.?")
_TARGET_KINDS = {"classes": "classes", "values": "quantity", None: "none"}


def read_point_file(
    path: str,
    carry: str | None,
    target: Choice | None = None,
    ignore: Choice | Sequence[Choice] = (),
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> ExactPoints:
    """The points of a table, or of a file that holds them as they are written inline."""
    with open_source(path, FileOptions(header, encoding, sheet)) as (source, summary):
        if isinstance(source, Text) and carry and not (target or ignore or header):
            lines = [line for line in re.sub("#.*", "", source.start).splitlines() if line.strip()][:2]
            if lines and all(map(_is_inline, lines)):
                return read_inline(re.sub("#.*", "", "".join(source.blocks())), carry)
        if isinstance(source, SparseRows) or (isinstance(source, Text) and is_libsvm(source)):
            raise InputError("Exact numbers are read from a table, not a LIBSVM file. Write rows like '3, 1/2, -1'.")
        table = Delimited(source, summary) if isinstance(source, Text) else source
        [grid] = table.grids(as_text=range(len(table.head.names)))
        chosen, features = roles.assign_roles(grid, target, roles.as_list(ignore), _TARGET_KINDS[carry], header)
        features, targets = _without_row_numbers(grid, features), [] if chosen is None else [chosen]
        if grid.decimal == ",":
            for at in features + targets:
                grid.columns[at] = respelled(grid.columns[at], _with_a_point)
        if cell := grid.find(features + targets * (carry == "values"), lambda cell: not is_number(cell)):
            raise InputError(f"{cell}, not a plain number. Correct it, or remove the line or the column.")
        if cell := grid.find(targets, is_blank):
            raise InputError(f"{cell}: the label is missing. Fill it in or remove the line.")
        X = [list(row) for row in zip(*(grid.columns[at] for at in features), strict=True)]
        if chosen is None:
            return ExactPoints(
                X, None, [f"The features are in {', '.join(map(grid.title, features))}.", *summary.notes]
            )
        labels = list(conversions.as_words(grid, chosen, (), as_typed=carry != "classes"))
        if carry == "classes" and target is None and not grid.has_header:
            _require_clear_labels(grid, features[0], chosen)
        note = f"The {'labels' if carry == 'classes' else 'targets'} are in {grid.title(chosen)}."
        return labelled_points(X, labels, [note, *summary.notes], carry)


def _with_a_point(cell: str) -> str:
    return cell.replace(",", ".") if NUMBER.fullmatch(cell) else cell


def _is_inline(line: str) -> bool:
    """Whether the line starts with coordinates, a colon and a label."""
    coordinates, colon, rest = tidy(line).partition(":")
    are_numbers = all(is_number(number.strip()) for number in coordinates.strip("()[] ").split(","))
    return bool(colon and are_numbers and re.match(r" *[^\s,:;]+([\s;]|,\s*\(|$)", rest))


def _without_row_numbers(grid: Grid, features: list[int]) -> list[int]:
    """A textbook's table often numbers its points. A column that only might do so is kept, with a note."""
    first, cells = features[0], list(grid.columns[features[0]])
    counts = [[str(start + k) for k in range(len(cells))] for start in (0, 1)]
    if len(features) < 2 or cells not in counts:
        return features
    if _ROW_NUMBER.fullmatch(grid.names[first]):
        roles.note_left_out(grid, {first: "as it numbers the points (rename it to keep it)"})
        return features[1:]
    if not re.fullmatch(r"(?i)x_?[1₁]?", grid.names[first]):
        grid.summary.note(f"The feature in {grid.title(first)} counts the rows. To leave it out: --ignore {first + 1}.")
    return features


def _require_clear_labels(grid: Grid, first: int, last: int) -> None:
    """Labels may come first. If only the first column reads as signs, the last is not taken for them."""
    leading, trailing = ({SIGNS.get(word, word).lstrip("+") for word in grid.words(at)} for at in (first, last))
    if leading == {"1", "-1"} and not trailing <= {"1", "0", "-1"} and all(map(EXACT_NUMBER.fullmatch, trailing)):
        raise InputError(f"Either end may hold the labels. Give --target {first + 1} or --target {last + 1}.")
