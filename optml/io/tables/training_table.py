"""A table that is read for training: here it is decided what each column means."""

import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from optml.core.arrays import Floats
from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import conversions, limits, roles
from optml.io.tables.cell_text import GROUPED, NUMBER, is_blank, is_missing, looks_numeric
from optml.io.tables.dataset import Dataset
from optml.io.tables.grid import Grid, Words, respelled, to_words, word_counts
from optml.io.tables.roles import ENOUGH_ROWS, Choice
from optml.io.tables.schema import Column, Schema
from optml.io.tables.targets import NO_TARGET, settle_target
from optml.io.tables.totals import without_totals

_LEADING_NUMBER = re.compile(r"^\W*+\d[\d.,]*+\s*+")  # 12 cm, 2024-01-05, <5
_WHOLE = re.compile(r"[-+]?(0|[1-9]\d*)")
_CODE = re.compile(r"[^\W\d]\S*\d")  # KX/794537
_ABBREVIATION = re.compile(r"[A-Z]{2,4}")
_SAMPLE_WORDS = 5000  # tell what a column of very many different words is
_FEW_VALUES = 5  # of a number with a unit, which are then categories
_NOT_BY_MISTAKE = 0.1  # a share of the rows, above that of typing errors or of forgotten labels


@dataclass(frozen=True)
class ColumnChoices:
    """What the user says about the columns. These are the arguments of `read_data`."""

    target: Choice | None
    target_kind: str
    ignore: Sequence[Choice]
    unlabelled: str | None
    header: bool | None


def read_training_table(
    grid: Grid, choices: ColumnChoices, asked: Collection[int], declared: Collection[int]
) -> Dataset:
    """The rows that have a label. The user has `asked` for some columns as categories, and the file `declared` some."""
    grid, as_typed = without_totals(grid), {*asked, *declared}
    target, candidates = roles.assign_roles(grid, choices.target, choices.ignore, choices.target_kind, choices.header)
    candidates = _without_row_numbers(grid, candidates)
    columns = [Column(name, "ignored") for name in grid.names]
    y, kind, classes = NO_TARGET
    if target is not None:
        grid, labels = _labelled(grid, target, choices, target in asked, target in as_typed)
        wanted = "many-classes" if target in asked and choices.target_kind != "quantity" else choices.target_kind
        try:
            y, kind, classes = settle_target(labels, wanted, grid.title(target))
        except InputError as error:
            hint = roles.likely_target(grid, candidates) if choices.target is None else ""
            raise InputError(f"{error}{hint}") from None
        columns[target] = Column(grid.names[target], "target", as_typed=target in as_typed and isinstance(y, Words))
        if kind == "quantity":
            columns[target] = replace(columns[target], span=_span(labels))

    for at in candidates:
        columns[at] = _meaning(grid, at, at in as_typed)
    features = [(at, columns[at]) for at in candidates if columns[at].kind != "ignored"]
    roles.note_left_out(
        grid, {at: "as text that does not repeat" for at in candidates if columns[at].kind == "ignored"}
    )
    if not features:
        raise InputError("No feature is left: the columns hold text that does not repeat. Write features as numbers.")
    limits.require_cells_fit(len(grid.lines), sum(len(column.categories) or 1 for _, column in features))
    X = conversions.as_features(grid, features, grid.has_header)
    for index, (at, column) in enumerate(features):
        if column.kind == "number":
            numbers = X[:, index] if isinstance(X, np.ndarray) else X.iloc[:, index].to_numpy()
            columns[at] = replace(column, span=_span(numbers))
    while columns[-1].kind == "ignored" and grid.is_spare(len(columns) - 1):
        columns.pop()
    schema = Schema(len(features), kind, classes, tuple(columns), grid.has_header)
    return Dataset(X, y, np.full(len(grid.lines), y is not None), schema, grid.summary, grid.positions)


def _without_row_numbers(grid: Grid, features: list[int]) -> list[int]:
    """The features, without a first one that counts the rows: it would give away the labels of a sorted file."""
    first, cells = features[0], grid.columns[features[0]]
    if len(features) < 2 or len(cells) < ENOUGH_ROWS or grid.is_text(first) or not (np.diff(cells) == 1).all():
        return features
    if grid.has_header and grid.names[first]:
        warnings.warn(
            f"The feature in {grid.title(first)} counts the rows. If it is only a row number, it can give away "
            f"the labels of a sorted file: pass --ignore {first + 1}.",
            stacklevel=2,
        )
    elif cells[0] in (0, 1):
        roles.note_left_out(grid, {first: "as it counts the rows (name it in a header to keep it)"})
        return features[1:]
    return features


def _labelled(grid: Grid, at: int, choices: ColumnChoices, asked: bool, as_typed: bool) -> tuple[Grid, Floats | Words]:
    """The rows that have a label, and their labels."""
    if choices.unlabelled is not None:
        typed = grid.columns[at] if grid.is_text(at) else to_words(grid.columns[at], grid.decimal)
        grid.columns[at] = respelled(typed, lambda cell: "" if cell == choices.unlabelled else cell)
    cells = [cell for cell in grid.words(at) if not is_blank(cell)]
    if choices.target_kind == "quantity":
        if cells and not any(map(looks_numeric, cells)):
            text = grid.find([at], lambda cell: not is_blank(cell))
            raise InputError(f"{text}, but a regression needs numbers. Choose another --target or --model.")
        is_numeric = True
    elif as_typed:
        is_numeric = not asked and all(map(_WHOLE.fullmatch, cells))
    else:
        is_numeric = not cells or any(
            pattern.fullmatch(cell) for cell in cells for pattern in (NUMBER, *GROUPED.values())
        )
    if not (is_numeric or as_typed):
        _require_clear_blanks(grid, at, cells)
    fix = f"or pass --categorical {at + 1} to take the labels as typed"
    y, labelled = conversions.as_labels(grid, at, None if is_numeric else (), fix, as_typed=as_typed)
    if not labelled.any():
        raise InputError(f"No row has a label in {grid.title(at)}. Choose another --target.")
    grid.summary.target, grid.summary.n_skipped = grid.title(at), int((~labelled).sum())
    if not labelled.all():
        grid, y = grid.select(labelled), y[labelled]
    if isinstance(y, Words):
        sizes = np.bincount(y.codes)[y.codes]
        if sizes.min() == 1 and len(y) >= ENOUGH_ROWS * len(y.categories):  # a mistyped label is a class of its own
            grid.summary.note(f"{grid.cell(int(sizes.argmin()), at)}, a label that no other row has.")
    return grid, y


def _require_clear_blanks(grid: Grid, at: int, labels: list[str]) -> None:
    """NA may be North America, and null a kind of result. Ask if such a word is common, or is like the labels."""
    for word, count in word_counts(grid.columns[at]).items():
        if is_blank(word) and word.isalpha():
            is_common = count > max(1, _NOT_BY_MISTAKE * len(grid.lines))
            if is_common or len(labels) < 2 or all(map(_ABBREVIATION.fullmatch, [word, *labels])):
                raise InputError(
                    f"{grid.find([at], word.__eq__)}, which may be a label or stand for none. Pass --categorical "
                    f"{at + 1} to take it as a label, or --unlabelled {word} to leave out its rows."
                )


def _meaning(grid: Grid, at: int, as_typed: bool) -> Column:
    """Numbers; categories; or a column to leave out, for names and codes. Dates and numbers with units are refused."""
    name, n_rows, words = grid.names[at], len(grid.lines), grid.words(at)
    sample = words[:: 1 + len(words) // _SAMPLE_WORDS]
    if not as_typed and _are_codes(sample) and _hardly_repeat(len(words), n_rows):
        return Column(name, "ignored")
    if not as_typed and (not words or any(map(looks_numeric, sample))):  # so one mistyped number makes no categories
        return Column(name, "number")
    if len(words) > _SAMPLE_WORDS:
        categories = words
    else:
        abbreviations = [word for word in words if _ABBREVIATION.fullmatch(word)]
        has_word_na = "NA" in abbreviations and len(abbreviations) > 2  # as among the codes of countries
        spellings = conversions.usual_spellings(grid.columns[at], ["NA"] * has_word_na, as_typed=as_typed)
        categories = sorted(set(spellings.values()))
    units = {_LEADING_NUMBER.sub("0", word) for word in sample if not is_blank(word)}
    options = f"pass --ignore {at + 1} or --categorical {at + 1}"
    if not as_typed and len(categories) > _FEW_VALUES and len(units) == 1:
        raise InputError(f"{grid.find([at], _LEADING_NUMBER.match)}, a number with a unit. Remove that, or {options}.")
    if len(categories) <= min(n_rows if as_typed else max(3, n_rows // 2), limits.MAX_CATEGORIES):
        return Column(name, "category", tuple(categories), as_typed)
    like_numbers = 2 * sum(bool(_LEADING_NUMBER.match(word)) for word in sample) > len(sample)
    if not as_typed and not like_numbers and _hardly_repeat(len(categories), n_rows):
        return Column(name, "ignored")
    start = f"{grid.cell(0, at)}. The column is text with {len(categories):,} different values"
    if len(categories) > limits.MAX_CATEGORIES:
        raise SizeLimitError(
            f"{start}, past the limit of {limits.MAX_CATEGORIES:,} categories. Write numbers, or --ignore {at + 1}."
        )
    raise InputError(f"{start} in {n_rows:,} rows, too many for categories. Write numbers, or {options}.")


def _are_codes(words: list[str]) -> bool:
    """Whether the words are serial numbers, of which more have letters in front than slips would explain."""
    lettered = [word for word in words if not (word.isdigit() or is_missing(word))]
    return len(lettered) > max(2, _NOT_BY_MISTAKE * len(words)) and all(map(_CODE.fullmatch, lettered))


def _hardly_repeat(n_values: int, n_rows: int) -> bool:
    return n_values > (1 - _NOT_BY_MISTAKE) * n_rows


def _span(numbers: np.ndarray) -> tuple[float, ...]:
    low, high = float(np.fmin.reduce(numbers)), float(np.fmax.reduce(numbers))
    return (low, high) if low < high else ()
