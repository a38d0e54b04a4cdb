"""Which column of a table is the target, and which are features."""

import re
from collections import defaultdict
from collections.abc import Sequence
from numbers import Integral

import numpy as np

from optml.core.errors import InputError
from optml.io.tables.cell_text import NUMBER, is_blank, is_missing, listed, plain_word
from optml.io.tables.grid import Grid, Words, each
from optml.io.tables.layout import unclear_header
from optml.io.tables.summary import first_few
from optml.io.tables.targets import looks_like_quantity

Choice = str | int  # text is a name, or a number counted from 1 as messages print it; an int is an index from 0

ENOUGH_ROWS = 10  # in fewer, a count, a lone label or a column of few values arises by chance
_TARGET_NAMES = {"target", "label", "labels"}
_CLASS_NAMES = {"class", "classes", "outcome", "diagnosis", "species"}
ID_NAMES = {"id", "unnamed: 0", "编号", "序号"}
_ID_NAMES_IF_UNIQUE = re.compile(r"|#|(?i:index|no\.?|nr\.?|row|point|.*[ _.]id)|.*[a-z](Id|ID)")
_FEW_CLASSES = 10


def as_list(columns: Choice | Sequence[Choice] | None) -> list[Choice]:
    """One column or several, as a list."""
    return [columns] if isinstance(columns, str | int | np.integer) else list(columns or ())


def find_column(grid: Grid, column: Choice, option: str) -> int:
    """The index of the column that the user named with `option`."""
    width = len(grid.names)
    if isinstance(column, Integral):
        matches = [int(column) % width] if -width <= column < width else []
    else:
        [matches] = columns_named(grid, [str(column)])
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
    for at, name in enumerate(grid.names):
        exact[name].append(at)
        plain[plain_word(name)].append(at)
    return [exact[name] or plain[plain_word(name)] for name in names]


def assign_roles(
    grid: Grid, target: Choice | None, ignore: Sequence[Choice], target_kind: str, header: bool | None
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
            "Separate the columns by commas, semicolons, tabs or spaces, or pass --separator."
        )
    if target_kind == "none":
        return None, [at for at in used if at != chosen]
    if chosen is None:
        # An empty column still counts if it has a name: it may be the target, of a file that has lost its labels.
        unfilled = [at for at, reason in left_out.items() if reason == "as empty" and grid.has_header]
        chosen = _guess_target(grid, sorted(used + [at for at in unfilled if grid.names[at]]), target_kind)
    if header is None and not grid.has_header:
        _require_first_row_is_data(grid, chosen)
    return chosen, [at for at in used if at != chosen]


def note_left_out(grid: Grid, reasons: dict[int, str]) -> None:
    """Name the columns that are left out, by reason."""
    titles = defaultdict(list)
    for at, reason in reasons.items():
        if not grid.is_spare(at):
            titles[reason].append(grid.title(at))
    for reason, columns in titles.items():
        grid.summary.note(f"Left out {first_few(columns)}, {reason}.")


def likely_target(grid: Grid, columns: list[int]) -> str:
    """A sentence that names a column at either end that looks like class labels, if there is one."""
    likely = [at for at in (columns[0], *columns[:-4:-1]) if _class_count(grid, at) > 1]
    return f" The labels may be in {grid.title(likely[0])}." if likely else ""


def _reason_to_leave_out(grid: Grid, at: int, target_kind: str) -> str | None:
    name = grid.names[at]
    if grid.is_empty(at):
        return "as empty"
    may_be_id = _ID_NAMES_IF_UNIQUE.fullmatch(name[:100]) and (name or at == 0)
    if plain_word(name) in ID_NAMES or (may_be_id and _never_repeats(grid, at) and _is_discrete(grid, at)):
        return "as an identifier (rename it to keep it)"
    if target_kind == "none" and plain_word(name) in _TARGET_NAMES | _CLASS_NAMES:
        return "as labels, which this model does not use"
    return None


def _guess_target(grid: Grid, columns: list[int], target_kind: str) -> int:
    """The column that is named as the target, or else the last, unless the first looks more like it."""
    words = {at: plain_word(grid.names[at]) for at in columns}
    first, last = columns[0], columns[-1]
    n_classes = _class_count(grid, last)
    lesser_names = set() if target_kind == "quantity" else _CLASS_NAMES
    for names in (_TARGET_NAMES, lesser_names, set() if "x" in words.values() else {"y"}):  # beside x, a coordinate
        named = [at for at, word in words.items() if word in names]
        if len(named) > 1:
            raise _unclear_target(grid, f"the names of {len(named)} columns suggest it", named)
        if named and named != [last] and names is lesser_names and 1 < n_classes <= _FEW_CLASSES:
            raise _unclear_target(grid, "one is named like it, and the last looks like it", [*named, last])
        if named:
            return named[0]
    blank = each(grid.columns[last], is_blank) if grid.is_text(last) else np.isnan(grid.columns[last])
    if blank.mean() > 0.5 or n_classes == 1:
        fault = "is empty" if blank.all() else "is mostly empty" if blank.mean() > 0.5 else "has only one value"
        likely = [at for at in sorted({first, columns[-2]}) if _class_count(grid, at) > 1]
        raise _unclear_target(grid, f"the last one, {grid.title(last)}, {fault}", likely)
    if target_kind != "quantity" and _may_start_with_labels(grid, columns, target_kind):
        raise _unclear_target(grid, "the first and the last look like class labels", [first, last])
    return last


def _may_start_with_labels(grid: Grid, columns: list[int], target_kind: str) -> bool:
    """Whether the first column looks like labels, and the last at least as much like a feature."""
    first, last = columns[0], columns[-1]
    n_first, n_last = _class_count(grid, first), _class_count(grid, last)
    if n_first < 2:
        return False
    texts = [at for at in columns if grid.is_text(at) and not any(map(NUMBER.fullmatch, grid.words(at)))]
    if texts == [first] and n_last > 2:
        return True
    if len(grid.lines) < ENOUGH_ROWS or n_first > _FEW_CLASSES:
        return False
    if n_last == 0:  # a quantity, which only "many-classes" would take for labels
        return target_kind == "many-classes"
    if n_first < n_last and (n_first == 2 or texts != [last]):  # a lone column of words at the end is the labels
        return True
    vocabularies = [{word for word in grid.words(at) if not is_blank(word)} for at in columns]
    is_one_of_many = last in texts and vocabularies.count(vocabularies[-1]) == len(columns) - 1 > 2
    return is_one_of_many and vocabularies[0] != vocabularies[-1]


def _unclear_target(grid: Grid, reason: str, likely: list[int]) -> InputError:
    hint = f" Likely: {' or '.join(map(grid.title, likely[:4]))}." if likely else ""
    return InputError(f"It is unclear which column is the target: {reason}. Give its name or number to --target.{hint}")


def _require_first_row_is_data(grid: Grid, target: int) -> None:
    """Refuse a header of numbers, such as 400,410,420,class, which shows only by a label that never comes again."""
    labels = grid.columns[target]
    if isinstance(labels, Words) and len(labels) >= ENOUGH_ROWS and not is_missing(labels[0]):
        counts = np.bincount(labels.codes)
        if len(counts) > 2 and np.flatnonzero(counts == 1).tolist() == [labels.codes[0]]:
            raise unclear_header(grid.lines[0], f"no other row has its value in {grid.title(target)}")


def _never_repeats(grid: Grid, at: int) -> bool:
    return len(grid.words(at) if grid.is_text(at) else np.unique(grid.columns[at])) == len(grid.lines)


def _is_discrete(grid: Grid, at: int) -> bool:
    """Whether the column holds only words and whole numbers."""
    if not grid.is_text(at):
        return not (grid.columns[at] > np.floor(grid.columns[at])).any()
    return not any(re.fullmatch(r"[-+]?\d*[.,/]\d*[1-9]\d*", word) for word in grid.words(at))


def _class_count(grid: Grid, at: int) -> int:
    """How many classes the column would give as a target, or 0 if it does not look like one."""
    if not grid.is_text(at):
        present = grid.columns[at][~np.isnan(grid.columns[at])]
        return 0 if looks_like_quantity(present) else len(np.unique(present))
    words = {plain_word(cell) for cell in grid.words(at) if not is_blank(cell)}
    return len(words) if len(words) <= max(3, len(grid.lines) // 2) and _is_discrete(grid, at) else 0
