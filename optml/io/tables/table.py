"""A table of any format, as DataFrames, and its cells as numbers and as words."""

import bisect
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from optml.core.arrays import Bools, Floats
from optml.core.errors import InputError, SizeLimitError
from optml.io.tables import cell_text, limits
from optml.io.tables.cell_text import BLANKS, NO_CATEGORY, NUMBER, listed, plain_word, tidy
from optml.io.tables.dataset import Reading
from optml.io.tables.schema import Column

Choice = str | int  # text is a name, or a number counted from 1 as messages print it; an int is an index from 0
Labels: TypeAlias = Floats | pd.Categorical

ENOUGH_ROWS = 10  # in fewer, a count, a sum, a lone word or a column of few values arises by chance
_CAPTION = re.compile(r"(?i)((grand )?totals?|sum|summe|average|avg|mean|合计|总计|平均)[.:]?")
_SUBTOTAL = re.compile(r"(?i)\b(sub)?totals?\b|summe\b|ergebnis\b|[小合总]计|汇总")  # as in "Paris Total"
_SUM_TOLERANCE = 1e-4  # relative, as a spreadsheet rounds
_LAST_ROWS, _SUMMED_COLUMNS = 5, 12  # where totals are looked for


@dataclass
class TableFile:
    """An open table. `frames` gives blocks of rows, indexed by their places, and leaves the given columns as text."""

    frames: Callable[[Collection[int]], Iterator[pd.DataFrame]]
    names: list[str]  # without a header, the columns' numbers from 1
    has_header: bool
    reading: Reading
    decimal: str | None = "."  # None if the first rows leave it open
    first_place: int = 0  # of a row of data
    extra_lines: list[int] = field(default_factory=list)  # for each line that starts no row, the next row's place
    target: int | None = None  # where the file declares it
    nominal: Collection[int] = ()  # and the columns that it declares to hold categories

    def title(self, at: int) -> str:
        return f"column {at + 1}" + (f" ({self.names[at][:60]!r})" if self.has_header else "")

    def line(self, place: int) -> int:
        return place + bisect.bisect(self.extra_lines, place) + 1

    def find(self, column: Choice, option: str) -> int:
        """The index of the column that the user gave to `option`."""
        width = len(self.names)
        if isinstance(column, str):
            named = [at for at, name in enumerate(self.names) if name == column]
            named = named or [at for at, name in enumerate(self.names) if plain_word(name) == plain_word(column)]
            if len(named) == 1:
                return named[0]
            if re.fullmatch(r"-?[1-9]\d{0,8}", column) and abs(number := int(column)) <= width:
                return number - 1 if number > 0 else width + number
        elif -width <= column < width:
            return int(column) % width
        raise InputError(f"{option} {column!r} is not one of {listed(self.names)}. Give a number from 1 to {width}.")

    def whole(self, as_text: Collection[int]) -> pd.DataFrame:
        frames = []
        for frame in self.frames(as_text):
            frames.append(frame)
            limits.require_cells_fit(sum(map(len, frames)), len(self.names))
        return pd.concat(frames)


class Table:
    """Rows of a file. `numbers` has every cell, with NaN for a missing one and infinity for one that is no number.

    `words` has the columns that hold text, as Categoricals, so each word is looked at once however many rows hold it.
    """

    def __init__(self, file: TableFile, frame: pd.DataFrame, as_text: Collection[int] = ()) -> None:
        self.file, self.places, frame = file, frame.index.to_numpy(), frame.copy(deep=False)
        texts = [at for at, kind in enumerate(frame.dtypes) if kind.kind not in "iuf" or at in as_text]
        self.words = {at: respelled(frame[at], lambda cell: tidy(written(cell, file.decimal))) for at in texts}
        for at, words in self.words.items():
            cells = words.categories.tolist()
            mark = file.decimal or cell_text.decimal_mark(cells)
            numbers = [cell_text.to_number(cell, mark, bool(file.reading.decimal)) for cell in cells]
            frame[at] = np.array(numbers)[words.codes]
        self.numbers = frame.to_numpy(np.float64, na_value=np.nan)

    def keep_rows(self, rows: Bools) -> None:
        self.numbers, self.places = self.numbers[rows], self.places[rows]
        self.words = {at: respelled(words[rows], str) for at, words in self.words.items()}

    def vocabulary(self, at: int) -> list[str]:
        """The different cells of a column of text, other than blanks."""
        cells = self.words[at].categories.tolist() if at in self.words else []
        return [cell for cell in cells if cell.lower() not in BLANKS]

    def is_spare(self, at: int) -> bool:
        """Whether the column has neither a name nor a value, as after a spare separator."""
        return not (self.file.has_header and self.file.names[at]) and bool(np.isnan(self.numbers[:, at]).all())

    def cell(self, at: int, word: str | None = None, row: int = 0) -> str:
        """The start of a message about the column's first cell with this word, or else the one in this row."""
        row = row if word is None else int((self.words[at] == word).argmax())
        value = self.words[at][row][:60] if at in self.words else float(self.numbers[row, at])
        return f"Line {self.file.line(self.places[row])}, {self.file.title(at)} holds {value!r}"

    def as_numbers(self, columns: list[int]) -> Floats:
        are_adjacent = len(columns) > 1 and columns == list(range(columns[0], columns[-1] + 1))  # and need no copy
        chosen = slice(columns[0], columns[-1] + 1) if are_adjacent else columns
        numbers = np.require(self.numbers[:, chosen], requirements="W")
        if not (bad := (numbers > limits.MAX_NUMBER) | (numbers < -limits.MAX_NUMBER)).any():
            return numbers
        row, index = divmod(int(bad.argmax()), len(columns))
        at = columns[index]
        cell = self.words[at][row] if at in self.words else ""
        limit = " up to 1e150" if not cell or NUMBER.fullmatch(cell) else ""
        remedy = "Save the column without its sign" if re.search("[%$€£¥]", cell) else "Correct it"
        fault = f"not a plain number{limit}. {remedy}, or fit with --ignore {at + 1} or --categorical {at + 1}"
        if not self.file.reading.decimal and any(form.fullmatch(cell) for form in cell_text.WITH_THOUSANDS.values()):
            fault = "which may have a thousands separator. Name the decimal mark: --decimal point or --decimal comma"
        elif NUMBER.fullmatch(cell) and abs(float(cell.replace(",", "."))) <= limits.MAX_NUMBER:
            fault = "but the file has another decimal mark. Write all numbers with one mark"
        raise InputError(f"{self.cell(at, row=row)}, {fault}.")

    def as_words(self, at: int, known: Collection[str], as_typed: bool) -> pd.Categorical:
        """The column with each word in its `known` spelling, or else its most frequent one. A missing one is "?"."""
        if as_typed:
            return respelled(self.words[at], lambda cell: cell or NO_CATEGORY)
        usual, spellings = {plain_word(word): word for word in known}, {word: word for word in known}
        for cell, _ in sorted(self.words[at].value_counts().items(), key=lambda entry: entry[::-1], reverse=True):
            word = NO_CATEGORY if cell.lower() in BLANKS else usual.setdefault(plain_word(cell), cell)
            if spellings.setdefault(cell, word) != cell and cell:
                advice = f"--categorical {at + 1} keeps spellings apart"
                self.file.reading.note(f"In {self.file.title(at)}, read {cell[:30]!r} as {word[:30]!r}: {advice}.", at)
        return respelled(self.words[at], spellings.__getitem__)

    def as_labels(self, at: int, known: Collection[str] | None, as_typed: bool) -> tuple[Labels, Bools]:
        """The target, and which rows have a label. It holds words like the `known` ones, or with None numbers."""
        self.file.reading.target = self.file.title(at)
        if known is None:
            return self.as_numbers([at])[:, 0], ~np.isnan(self.numbers[:, at])
        if len(longest := max(self.vocabulary(at), key=len, default="")) > limits.MAX_LABEL:
            raise SizeLimitError(f"{self.cell(at, longest)}, past the limit of {limits.MAX_LABEL} characters a label.")
        words = self.as_words(at, known, as_typed)
        return words, words != NO_CATEGORY

    def as_features(self, features: dict[int, Column], named: bool) -> Floats | pd.DataFrame:
        """X, from the meaning of each of these columns. With categories, it is a DataFrame."""
        numeric = [at for at, column in features.items() if column.kind == "number"]
        if len(numeric) == len(features):
            return self.as_numbers(numeric)
        frame = pd.DataFrame(self.as_numbers(numeric), columns=numeric, copy=False)
        words = {at: self.as_words(at, c.categories, c.as_typed) for at, c in features.items() if c.kind != "number"}
        frame = pd.concat([frame, pd.DataFrame(words)], axis=1)[list(features)]
        return frame.set_axis([column.name for column in features.values()] if named else range(len(features)), axis=1)

    def drop_totals(self) -> None:
        self._drop_closing_totals()
        self._drop_subtotals()

    def _drop_subtotals(self) -> None:
        """Leave out the rows with a caption such as "Paris Total", if each holds the sums of rows above it."""
        has_caption = np.zeros(len(self.places), dtype=bool)
        for at, words in self.words.items():
            if at < _SUMMED_COLUMNS:
                has_caption |= words.isin(list(filter(_SUBTOTAL.search, words.categories)))
        if not has_caption.any():
            return
        numbers = self.numbers[:, :_SUMMED_COLUMNS]
        is_number = np.abs(numbers) < limits.MAX_NUMBER
        so_far = np.where(is_number & ~has_caption[:, None], numbers, 0).cumsum(axis=0)[has_caption]
        of_group = np.diff(so_far, axis=0, prepend=0)
        stated, is_stated = numbers[has_caption], is_number[has_caption]
        is_sum = np.isclose(stated, of_group, _SUM_TOLERANCE) | np.isclose(stated, so_far, _SUM_TOLERANCE)
        adds_up = (is_sum | ~is_stated).all(axis=0) & (is_sum & (np.abs(stated) > 1)).any(axis=0)  # 1 may be chance
        most_add_up = 2 * adds_up.sum() >= is_stated.any(axis=0).sum()  # the others may hold a group's year, or a mean
        if most_add_up and (is_sum & adds_up).any(axis=1).all() and (~has_caption).sum() >= ENOUGH_ROWS:
            line = self.file.line(self.places[has_caption][0])
            self.file.reading.note(f"Skipped subtotals, the first in line {line}.", "subtotals")
            self.keep_rows(~has_caption)

    def _drop_closing_totals(self) -> None:
        """End the table above a row that has a caption such as "Total", or the sums of two columns."""
        numbers = self.numbers[:, :_SUMMED_COLUMNS]
        start = max(len(numbers) - _LAST_ROWS, ENOUGH_ROWS // 2)
        above, first = np.abs(numbers[:start]), np.isnan(numbers).all(axis=0).argmin()
        largest, sums = np.fmax.reduce(above), numbers[:start].sum(axis=0, where=above < limits.MAX_NUMBER)
        for row in range(start, len(numbers)):
            is_sum = np.isclose(sums, numbers[row], _SUM_TOLERANCE, 0)
            is_sum &= np.abs(numbers[row]) / 3 > np.maximum(largest, 1)  # small values often add up by chance
            texts = [words for at, words in self.words.items() if at == first or row == len(numbers) - 1]
            has_caption = any(_CAPTION.fullmatch(words[row]) and (words == words[row]).sum() == 1 for words in texts)
            if has_caption or is_sum.sum() > 1:
                self.file.reading.note(f"Skipped the rows from line {self.file.line(self.places[row])} on, as totals.")
                return self.keep_rows(self.places < self.places[row])
            sums += np.where(np.abs(numbers[row]) < limits.MAX_NUMBER, numbers[row], 0)


def respelled(cells: pd.Series | Labels, spell: Callable[..., str]) -> pd.Categorical:
    """The cells as words, by one call of `spell` for each different cell."""
    rows, different = pd.factorize(cells, use_na_sentinel=False)
    codes, words = pd.factorize(np.array([spell(cell) for cell in different.tolist()], dtype=object))
    return pd.Categorical.from_codes(codes[rows], pd.Index(words, dtype=object))


def written(cell: object, decimal: str | None = ".") -> str:
    """A cell of any type as a person would type it."""
    if isinstance(cell, float) and cell == cell:
        return repr(float(cell)).removesuffix(".0").replace(".", decimal or ".")
    return cell.decode(errors="replace") if isinstance(cell, bytes) else "" if pd.isna(cell) is True else str(cell)
