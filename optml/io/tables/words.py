"""A column of text, kept as its different words, so that each is looked at once however many rows hold it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from optml.core.arrays import Bools, Ints

_MANY = 5000


@dataclass(frozen=True)
class Words:
    """Row i holds `words[codes[i]]`. The words all differ, and each is in some row."""

    words: list[str]
    codes: Ints

    @classmethod
    def of(cls, cells: Sequence[str], rows: Any = slice(None)) -> "Words":
        """The column `cells[rows]`, where `rows` takes each cell at least once."""
        if len(cells) > _MANY and len(set(cells)) == len(cells):  # identifiers; far quicker than to number them
            return cls(list(cells), np.arange(len(cells))[rows])
        codes: dict[str, int] = {}
        numbered = np.array([codes.setdefault(cell, len(codes)) for cell in cells], dtype=np.int64)
        return cls(list(codes), numbered[rows])

    @classmethod
    def joined(cls, parts: Sequence["Words"]) -> "Words":
        starts = np.cumsum([0, *(len(part.words) for part in parts)])
        rows = np.concatenate([part.codes + start for part, start in zip(parts, starts, strict=False)])
        return cls.of(list(chain.from_iterable(part.words for part in parts)), rows)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Bools | slice) -> "Words":
        kept = np.bincount(self.codes[rows], minlength=len(self.words)) > 0
        return Words([self.words[code] for code in np.flatnonzero(kept)], (np.cumsum(kept) - 1)[self.codes[rows]])

    def sample(self) -> list[str]:
        """All the words, or if there are far too many for categories, some thousands from all over the column."""
        return self.words[:: max(1, len(self.words) // _MANY)]

    def at(self, row: int) -> str:
        return self.words[self.codes[row]]

    def counts(self) -> dict[str, int]:
        """How many rows hold each word."""
        return dict(zip(self.words, np.bincount(self.codes).tolist(), strict=True))

    def respelled(self, spell: Callable[[str], str]) -> "Words":
        return Words.of(list(map(spell, self.words)), self.codes)

    def as_categorical(self) -> Any:
        import pandas as pd

        return pd.Categorical.from_codes(self.codes, self.words)

    def each(self, function: Callable[[str], Any], dtype: type) -> np.ndarray:
        """The function's value for each row."""
        return np.array(list(map(function, self.words)), dtype=dtype)[self.codes]
