"""Which column of a table is the target, and which are features."""

import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from numbers import Integral

import numpy as np

from optml.core.errors import InputError
from optml.io.tables.cells import Cells
from optml.io.tables.grid import Grid
from optml.io.tables.labels import looks_like_quantity
from optml.io.tables.layout import unclear_header
from optml.io.tables.spelling import is_blank, is_missing, is_number, listed, plain_word
from optml.io.tables.words import Words

Choice = str | int  # text is a name, or a number counted from 1 as messages print it; an int is an index from 0

_TARGET_NAMES = {"target", "label", "labels"}
_CLASS_NAMES = {"class", "classes", "outcome", "diagnosis", "species"}
_ID_NAMES = {"id", "unnamed: 0", "编号", "序号"}
_ID_NAMES_IF_UNIQUE = re.compile(r"|#|(?i:index|no\.?|nr\.?|row|point|.*[ _.]id)|.*[a-z](Id|ID)")
_FEW_CLASSES = 10
_ENOUGH_ROWS = 10  # in fewer, a count or a lone label arises by chance


def as_list(columns: Choice | Sequence[Choice] | None) -> list[Choice]:
    """One column or several, as a list."""
    return [columns] if isinstance(columns, str | int | np.integer) else list(columns or ())


def find_column(grid: Grid, column: Choice, option: str) -> int:
    """The index of the column that the user named with `option`."""
    width = len(grid.names)
    if isinstance(column, Integral):
        matches = [int(column) % width] if -width <= column < width else []
    else:
        matches = columns_named(grid, [str(column)])[0]
        if not matches and re.fullmatch(r"-?\d{1,9}", str(column)) and 0 < abs(number := int(column)) <= width:
            matches = [number - 1 if number > 0 else width + number]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{len(matches)} columns are named {column!r}. Give {option} the column's number.")
    names = f"one of the names {listed(grid.names)} or " if grid.has_header else ""
    raise InputError(f"{option} {column!r} is not a column. Give {names}a number from 1 to {width}.")


def columns_named(grid: Grid, names: Sequence[str]) -> list[list[int]]:
    """For each name, the columns that have exactly it or, failing that, have it in another spelling."""
    exact, plain = defaultdict(list), defaultdict(list)
    for index, name in enumerate(grid.names):
        exact[name].append(index)
        plain[plain_word(name)].append(index)
    return [exact[name] or plain[plain_word(name)] for name in names]


def assign_roles(
    grid: Grid, target: Choice | None, ignore: Sequence[Choice], target_kind: str
) -> tuple[int | None, list[int]]:
    """The target's index and the features' indices. What is left out is noted."""
    ignored = {find_column(grid, column, "--ignore") for column in ignore}
    chosen = None if target is None else find_column(grid, target, "--target")
    if chosen in ignored:
        raise InputError(f"The target {target!r} is also ignored. Take it out of --ignore.")
    left_out = dict.fromkeys(sorted(ignored), "as asked")
    for at in range(len(grid.names)):
        if at != chosen and at not in ignored and (reason := _reason_to_leave_out(grid, at, target_kind)):
            left_out[at] = reason
    note_left_out(grid, left_out)
    used = [at for at in range(len(grid.names)) if at not in left_out]
    if len(used) < 1 + (target_kind != "none" or chosen is not None):
        raise InputError(
            "A table needs a target and at least one feature, but fewer than two columns are left. "
            "Separate the columns by commas, semicolons, tabs or spaces."
        )
    if chosen is None and target_kind != "none":
        chosen = _guess_target(grid, used, ignored, target_kind)
    return None if target_kind == "none" else chosen, [at for at in used if at != chosen]


def note_left_out(grid: Grid, reasons: dict[int, str]) -> None:
    """Name the columns that are left out, by reason."""
    reasons = {at: reason for at, reason in reasons.items() if not grid.is_spare(at)}
    for reason in dict.fromkeys(reasons.values()):
        titles = [grid.title(at) for at in reasons if reasons[at] == reason]
        more = f" and {len(titles) - 4:,} more" if len(titles) > 4 else ""
        grid.reading.note(f"Left out {', '.join(titles[:4])}{more}, {reason}.")


def without_row_numbers(grid: Grid, features: list[int]) -> list[int]:
    """The features, without a first one that counts the rows: it would give away the labels of a sorted file."""
    first, cells = features[0], grid.columns[features[0]]
    if len(features) < 2 or len(cells) < _ENOUGH_ROWS or grid.is_text(first):
        return features
    named = grid.has_header and grid.names[first]
    if not (named or cells[0] in (0, 1)) or not (np.diff(cells) == 1).all():
        return features
    if named:
        warnings.warn(
            f"The feature in {grid.title(first)} counts the rows. If it is only a row number, it can give away "
            f"the labels of a sorted file: pass --ignore {first + 1}.",
            stacklevel=2,
        )
        return features
    note_left_out(grid, {first: "as it counts the rows (name it in a header to keep it)"})
    return features[1:]


def require_first_row_is_data(grid: Grid, target: int) -> None:
    """Refuse a header of numbers, such as 400,410,420,class, which shows only by a label that never comes again."""
    labels = grid.columns[target]
    if grid.is_text(target) and len(labels) >= _ENOUGH_ROWS and not is_missing(labels.at(0)):
        counts = labels.counts()
        if len(counts) > 2 and [label for label, count in counts.items() if count == 1] == [labels.at(0)]:
            raise unclear_header(grid.lines[0], f"no other row has its value in {grid.title(target)}")


def _reason_to_leave_out(grid: Grid, index: int, target_kind: str) -> str | None:
    name, column = grid.names[index], grid.columns[index]
    if grid.is_empty(index):
        return "as empty"
    may_be_id = _ID_NAMES_IF_UNIQUE.fullmatch(name[:100]) and (name or index == 0)
    if plain_word(name) in _ID_NAMES or (may_be_id and _never_repeats(column) and _is_discrete(column)):
        return "as an identifier (rename it to keep it)"
    if target_kind == "none" and plain_word(name) in _TARGET_NAMES | _CLASS_NAMES:
        return "as labels, which this model does not use"
    return None


def _guess_target(grid: Grid, used: list[int], ignored: set[int], target_kind: str) -> int:
    """The last column, unless another is named as the target or looks far more like it."""
    # An empty column still counts if it has a name: it may be the target, of a file that has lost its labels.
    unfilled = [at for at, name in enumerate(grid.names) if grid.has_header and name and grid.is_empty(at)]
    words = {at: plain_word(grid.names[at]) for at in used + unfilled if at not in ignored}
    first, last = used[0], max(words)
    classes = _class_count(grid.columns[last])
    lesser_names = set() if target_kind == "quantity" else _CLASS_NAMES
    for names in (_TARGET_NAMES, lesser_names, set() if "x" in words.values() else {"y"}):  # beside x, a coordinate
        named = [at for at, word in words.items() if word in names]
        if len(named) > 1:
            raise _unclear_target(grid, f"the names of {len(named)} columns suggest it", named)
        if named and named != [last] and names is lesser_names and 1 < classes <= _FEW_CLASSES:
            raise _unclear_target(grid, "one is named like it, and the last looks like it", [*named, last])
        if named:
            return named[0]
    cells = grid.columns[last]
    n_blank = np.count_nonzero(cells.each(is_blank, bool) if grid.is_text(last) else np.isnan(cells))
    if 2 * n_blank > len(cells) or classes == 1:
        what = (
            "is empty" if last in unfilled else "is mostly empty" if 2 * n_blank > len(cells) else "has only one value"
        )
        likely = [at for at in used[:1] + used[-2:] if at != last and _class_count(grid.columns[at]) > 1]
        raise _unclear_target(grid, f"the last one, {grid.title(last)}, {what}", sorted(set(likely)))
    if target_kind != "quantity" and classes > 2:
        texts = [at for at in used if grid.is_text(at) and not any(map(is_number, grid.words(at)))]
        if texts == [first] and _class_count(grid.columns[first]) > 1 and target_kind != "many-classes":
            raise _unclear_target(grid, "the first and the last look like class labels", [first, last])
    return last


def likely_target(grid: Grid, columns: list[int]) -> str:
    """A sentence that names a column near either end that looks like class labels, if there is one."""
    likely = [at for at in columns[:1] + columns[:0:-1][:20] if _class_count(grid.columns[at]) > 1]
    return f" The labels may be in {grid.title(likely[0])}." if likely else ""


def _unclear_target(grid: Grid, reason: str, likely: list[int]) -> InputError:
    hint = f" Likely: {' or '.join(map(grid.title, likely[:4]))}." if likely else ""
    return InputError(f"It is unclear which column is the target: {reason}. Give its name or number to --target.{hint}")


def _never_repeats(column: Cells) -> bool:
    return len(column.words if isinstance(column, Words) else np.unique(column)) == len(column)


def _is_discrete(column: Cells) -> bool:
    """Whether the column holds only words and whole numbers."""
    if not isinstance(column, Words):
        return not (column > np.floor(column)).any()
    numbers = [cell.replace(",", ".") for cell in column.words if is_number(cell)]
    return all("/" not in cell and float(cell).is_integer() for cell in numbers)


def _class_count(column: Cells) -> int:
    """How many classes the column would give as a target, or 0 if it does not look like one."""
    if not isinstance(column, Words):
        present = column[~np.isnan(column)]
        return 0 if looks_like_quantity(present) else len(np.unique(present))
    words = {plain_word(cell) for cell in column.words if not is_blank(cell)}
    return len(words) if len(words) <= max(3, len(column) // 2) and _is_discrete(column) else 0
