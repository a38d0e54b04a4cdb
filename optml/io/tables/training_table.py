"""What each column of a training table means: labels, numbers, categories, or nothing that a model may use."""

import re
import warnings
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from optml.core.arrays import Floats
from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import limits
from optml.io.tables.cell_text import BLANKS, LIKE_A_NUMBER, NUMBER, WITH_THOUSANDS, plain_word
from optml.io.tables.dataset import Dataset
from optml.io.tables.schema import Column, Label, Schema
from optml.io.tables.table import ENOUGH_ROWS, Choice, Labels, Table, TableFile

TARGET_KINDS = ("any", "classes", "many-classes", "quantity", "none")
ID_NAMES = {"id", "unnamed: 0", "编号", "序号"}
_ID_NAMES_IF_UNIQUE = re.compile(r"|#|(?i:index|no\.?|nr\.?|row|point|.*[ _.]id)|.*[a-z](Id|ID)")
_TARGET_NAMES, _CLASS_NAMES = {"target", "label", "labels"}, {"class", "classes", "outcome", "diagnosis", "species"}
_LEADING_NUMBER = re.compile(r"^\W*+\d[\d.,]*+\s*+")  # 12 cm, 2024-01-05, <5
_DATE = re.compile(r"(\d{4}([-/])\d\d?\2\d\d?|(\d\d?|[^\W\d]{3,9})[-/ ](\d\d?,?|[^\W\d]{3,9})[-/ ]\d{4})([ T]\d.*)?")
_ALWAYS_CLASSES, _FEW_CLASSES, _RARE_ONES_ALLOWED, _MOST_CLASSES = 5, 10, 15, 100  # numbers of different values
_RARE = 0.1  # the share up to which a class is rare, and up to which odd cells may be slips


def read_training_table(
    file: TableFile, target: Choice | None, kind: str, ignore: list[Choice], asked: set[int], unlabelled: str | None
) -> Dataset:
    """The rows that have a label. The user has `asked` for some columns as categories; the rest is `read_data`'s."""
    as_typed = asked.union(file.nominal)
    as_text = as_typed if unlabelled is None else range(len(file.names))
    table = Table(file, file.whole(as_text), as_text)
    table.drop_totals()
    at, candidates = assign_roles(table, target, kind, ignore, as_typed)
    columns = [Column(name, "ignored") for name in file.names]
    y, classes = None, tuple[Label, ...]()
    if at is not None:
        wanted = "many-classes" if at in asked and kind != "quantity" else kind
        y, kind, classes = settle_target(_labels(table, at, kind, at in asked, unlabelled), wanted, file.title(at))
    ends = zip(np.fmin.reduce(table.numbers).tolist(), np.fmax.reduce(table.numbers).tolist(), strict=True)
    spans = [(low, high) if low < high < np.inf else () for low, high in ends]
    if at is not None:
        is_typed = at in as_typed and isinstance(y, pd.Categorical)
        columns[at] = Column(file.names[at], "target", (), is_typed, spans[at] if kind == "quantity" else ())
    for at in candidates:
        words = _categories(table, at, at in as_typed)
        meaning = ("category", words, at in as_typed) if words else ("number", (), False, spans[at])
        columns[at] = Column(file.names[at], *meaning)
    limits.require_cells_fit(len(table.places), sum(len(columns[at].categories) or 1 for at in candidates))
    X = table.as_features({at: columns[at] for at in candidates}, file.has_header)
    is_sparse = file.reading.format == "sparse ARFF" and isinstance(X, np.ndarray) and not np.isnan(X).any()
    while columns[-1].kind == "ignored" and table.is_spare(len(columns) - 1):
        columns.pop()
    schema = Schema(len(candidates), kind, classes, tuple(columns), file.has_header, is_sparse)
    labelled, positions = np.full(len(X), y is not None), table.places - file.first_place
    return Dataset(sparse.csr_array(X) if is_sparse else X, y, labelled, schema, file.reading, positions)


def assign_roles(
    table: Table, target: Choice | None, kind: str, ignore: Sequence[Choice], as_typed: Collection[int] = ()
) -> tuple[int | None, list[int]]:
    """The target's index and the features' indices. What is left out is noted."""
    file, is_empty = table.file, np.isnan(table.numbers).all(axis=0)
    chosen = file.target if target is None else file.find(target, "--target")
    left_out = {file.find(column, "--ignore"): "as asked" for column in ignore}
    if chosen in left_out:
        raise InputError(f"The target, {file.title(chosen)}, is also ignored. Take it out of --ignore.")
    first = is_empty.argmin()
    for at, name in enumerate(file.names):
        if at != chosen and at not in left_out and _is_identifier(table, at, at == first):
            left_out[at] = "as an identifier (rename it to keep it)"
        elif kind == "none" and at != chosen and plain_word(name) in _TARGET_NAMES | _CLASS_NAMES:
            left_out[at] = "as labels, which this model does not use"
    columns = [at for at in range(len(file.names)) if at not in left_out and not (is_empty[at] and table.is_spare(at))]
    if chosen is None and kind != "none" and columns:
        chosen = _find_target(table, columns, kind) if len(columns) > 1 else columns[0]
    features = [at for at in columns if at != chosen]
    left_out |= {at: "as empty" for at in is_empty.nonzero()[0].tolist() if at != chosen}
    left_out |= {at: "as text that does not repeat" for at in features if at not in as_typed and _has_names(table, at)}
    for reason in dict.fromkeys(left_out.values()):
        titles = [file.title(at) for at in sorted(left_out) if left_out[at] == reason]
        file.reading.note(f"Left out {', '.join(titles[:5])}{' and more' * (len(titles) > 5)}, {reason}.")
    if not (features := [at for at in features if at not in left_out]):
        raise InputError("A table needs a target and a feature, but fewer than two columns are left. See --separator.")
    return None if kind == "none" else chosen, features


def _is_identifier(table: Table, at: int, is_first: bool) -> bool:
    """Whether the column is named as one, or comes first and counts the rows, which gives sorted labels away."""
    file, name, numbers = table.file, table.file.names[at], table.numbers[:, at]
    if plain_word(name) in ID_NAMES:
        return True
    if _ID_NAMES_IF_UNIQUE.fullmatch(name[:99]) and (name or is_first):
        never_repeats = len(pd.unique(table.words.get(at, numbers))) == len(numbers)
        return never_repeats and are_whole(numbers[np.isfinite(numbers)])
    may_count = is_first and len(file.names) > 2 and len(numbers) >= ENOUGH_ROWS and np.isfinite(numbers[0])
    counts_rows = may_count and (numbers[1:] == numbers[:-1] + 1).all()
    if counts_rows and file.has_header:
        warnings.warn(f"The feature in {file.title(at)} counts the rows. To drop it: --ignore {at + 1}.", stacklevel=2)
    return bool(counts_rows and not file.has_header and numbers[0] in (0, 1))


def _has_names(table: Table, at: int) -> bool:
    """Whether the column has names or codes: they hardly repeat, and more start with a letter than slips explain."""
    words, n_rows = table.vocabulary(at), len(table.places)
    return len(words) > max(3, (1 - _RARE) * n_rows) and sum(word[0].isalpha() for word in words) > max(
        2, _RARE * n_rows
    )


def _find_target(table: Table, columns: list[int], kind: str) -> int:
    """The column that is named as the target, or else the last, unless the first looks as much like it."""
    names = {at: plain_word(table.file.names[at]) for at in columns}
    first, last = columns[0], columns[-1]
    n_first, n_last = _n_classes(table, first), _n_classes(table, last)
    likely = [at for at in columns if names[at] in _TARGET_NAMES]
    if not likely and kind != "quantity" and (likely := [at for at in columns if names[at] in _CLASS_NAMES]):
        likely += [last] * (last not in likely and 1 < n_last <= _FEW_CLASSES)
    likely = likely or [at for at in columns if names[at] == "y" and "x" not in names.values()]  # else a coordinate
    if not likely:
        texts = [at for at in columns if table.vocabulary(at) and not np.isfinite(table.numbers[:, at]).any()]
        is_blank = table.words[last].isin(["", "?"]) if last in texts else np.isnan(table.numbers[:, last])
        if is_blank.mean() > 0.5 or n_last == 1:
            raise InputError("The last column is mostly empty or constant, so it is no target. Name the --target.")
        is_doubtful = texts == [first] and n_first > 1 and n_last > 2
        if 1 < n_first <= _FEW_CLASSES and len(table.places) >= ENOUGH_ROWS:
            has_fewer_values = n_first < n_last and (
                n_first == 2 or texts != [last]
            )  # lone words at the end are labels
            like_last = [at for at in texts if set(table.vocabulary(at)) == set(table.vocabulary(last))]
            is_odd_one_out = like_last == columns[1:] and len(like_last) > 2
            is_doubtful |= has_fewer_values or is_odd_one_out or (n_last == 0 and kind == "many-classes")
        likely = [first, last] if is_doubtful and kind != "quantity" else [last]
    if len(likely) > 1:
        raise InputError(
            f"The target may be {' or '.join(map(table.file.title, likely[:4]))}. Say which with --target."
        )
    return likely[0]


def _n_classes(table: Table, at: int) -> int:
    """How many classes the column would give as a target, or 0 if it does not look like one."""
    if len(numbers := table.numbers[np.isfinite(table.numbers[:, at]), at]):
        return 0 if _looks_like_quantity(numbers) else len(pd.unique(numbers))
    n_words = len(set(map(plain_word, table.vocabulary(at))))
    return n_words if n_words <= max(3, len(table.places) // 2) else 0


def _labels(table: Table, at: int, kind: str, asked: bool, unlabelled: str | None) -> Labels:
    """The labels. Rows that have none leave the table. `asked` takes them as words, exactly as typed."""
    n_rows = len(table.places)
    if unlabelled is not None:
        table.keep_rows(table.words[at] != unlabelled)
    words, as_typed = table.vocabulary(at), asked or at in table.file.nominal
    are_numbers = not words or any(
        form.fullmatch(word) for word in words for form in (NUMBER, *WITH_THOUSANDS.values())
    )
    if kind == "quantity" and not are_numbers:
        raise InputError(f"{table.cell(at, words[0])}, but a regression needs numbers. Change --target or --model.")
    if as_typed and kind != "quantity":
        are_numbers = not asked and all(re.fullmatch(r"[-+]?(0|[1-9]\d*)", word) for word in words)
    for word, count in [] if are_numbers or as_typed else table.words[at].value_counts().items():
        is_like_a_label = count > max(1, _RARE * n_rows) or len(words) < 2 or "".join([word, *words]).isupper()
        if word.lower() in BLANKS and word.isalpha() and is_like_a_label:  # NA may be North America
            raise InputError(
                f"{table.cell(at, word)}, which may be a label or stand for none. Pass --categorical {at + 1} to take "
                f"it as a label, or --unlabelled {word} to leave out its rows."
            )
    y, labelled = table.as_labels(at, None if are_numbers else (), as_typed)
    if not labelled.any():
        raise InputError(f"No row has a label in {table.file.title(at)}. Choose another --target.")
    table.file.reading.n_skipped = n_rows - int(labelled.sum())
    if not labelled.all():
        table.keep_rows(labelled)
    return y[labelled]


def settle_target(y: Labels, wanted: str, title: str) -> tuple[Labels, str, tuple[Label, ...]]:
    """The labels in their final type, their kind and their classes. `wanted` is one of TARGET_KINDS."""
    values = sorted(pd.unique(y).tolist())
    start = f"The target, {title}, has {len(values):,} different values in {len(y):,} rows"
    if isinstance(y, pd.Categorical):
        if len(values) > max(_ALWAYS_CLASSES, len(y) / 2) and wanted != "many-classes":
            raise InputError(f"{start}. Choose another --target, or pass --model svc if they are classes.")
        return y, "classes", tuple(values)
    is_quantity = not are_whole(y) if wanted == "many-classes" else _looks_like_quantity(y)
    if wanted == "quantity" or (wanted == "any" and is_quantity):
        return y.astype(np.int64 if wanted == "any" and are_whole(y) else np.float64), "quantity", ()
    if is_quantity:
        insist = "--model svc" if are_whole(y) else "the column to --categorical"
        advice = f"Pass --model svr to predict it, {insist} to take each value as a class, or another --target."
        raise InputError(f"{start}, and looks like a quantity. {advice}")
    return y.astype(np.int64), "classes", tuple(map(int, values))


def are_whole(numbers: Floats) -> bool:
    return bool((numbers == np.round(numbers)).all() and (np.abs(numbers) < 2**53).all())


def _looks_like_quantity(numbers: Floats) -> bool:
    """Whether the numbers are not all whole, or take many values of which some are rare, as ages and counts do."""
    if not are_whole(numbers):
        return True
    counts = pd.Series(numbers).value_counts()
    too_many = len(counts) > min(_MOST_CLASSES, max(_ALWAYS_CLASSES, len(numbers) / 2))
    some_are_rare = len(counts) > _RARE_ONES_ALLOWED and counts.min() < max(2, _RARE * counts.max())
    return too_many or some_are_rare


def _categories(table: Table, at: int, as_typed: bool) -> tuple[str, ...]:
    """A column's categories. One with any number has none, so a mistyped number is refused and makes no categories."""
    words = table.vocabulary(at)
    if not as_typed and (not words or any(map(LIKE_A_NUMBER.fullmatch, words))):
        return ()
    categories = sorted(table.as_words(at, (), as_typed).categories.tolist())
    start = f"{table.cell(at)}. The column is text with {len(categories):,} different values"
    advice = f"Write plain numbers, or pass --ignore {at + 1}"
    if len(categories) > limits.MAX_CATEGORIES:
        raise SizeLimitError(f"{start}, past the limit of {limits.MAX_CATEGORIES:,} categories. {advice}.")
    has_unit = len(categories) > _ALWAYS_CLASSES and len({_LEADING_NUMBER.sub("0", word) for word in words}) == 1
    are_dates = len(categories) > _ALWAYS_CLASSES and all(map(_DATE.fullmatch, words))  # later rows have other dates
    if not as_typed and (has_unit or are_dates or len(categories) > max(3, len(table.places) // 2)):
        fault = "each a date" if are_dates else "each a number with a unit" if has_unit else "too many for categories"
        raise InputError(f"{start}, {fault}. {advice} or --categorical {at + 1}.")
    return tuple(categories)
