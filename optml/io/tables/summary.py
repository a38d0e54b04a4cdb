"""The record of how a file was read, and the one line that tells it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from optml.io.tables.cell_text import counted
from optml.io.tables.schema import Label, Schema

_NAMES_SHOWN = 4
_CLASSES_SHOWN = 5


@dataclass
class FileSummary:
    """What was met in a file so far. `notes` lists each choice that the reader made unasked."""

    source: str
    format: str = ""
    encoding: str | None = None
    target: str | None = None  # as messages name it
    notes: list[str] = field(default_factory=list)
    n_rows: int = 0
    n_skipped: int = 0  # rows without a label that are left out
    n_unlabelled: int = 0  # and those that are kept
    n_comments: int = 0
    classes: Counter[Label] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)  # by column
    unseen: Counter[str] = field(default_factory=Counter)

    def note(self, sentence: str) -> None:
        """Add a note once, however many batches give cause for it."""
        if sentence not in self.notes:
            self.notes.append(sentence)

    def line(self, schema: Schema) -> str:
        """The rows, the columns, the target, and what is imputed, encoded or left out."""
        how = self.format if self.encoding in (None, "utf-8") else f"{self.format}, {self.encoding}"
        size = f"{counted(self.n_rows, 'row')}, {counted(schema.n_features, 'feature')}"
        sentences = [f"{self.source} ({how}): {size}.", self._target_sentence(schema)]
        if encoded := [column.name for column in schema.features if column.categories]:
            sentences.append(f"Encoded the categories of {_columns(encoded)} as 0/1 features.")
        if self.missing:
            values = counted(self.missing.total(), "missing value")
            sentences.append(f"Imputed {values} in {_columns(list(self.missing))} by the training mean.")
        if self.unseen:
            values = counted(self.unseen.total(), "value")
            sentences.append(f"Met {values} of no training category in {_columns(list(self.unseen))}.")
        if self.n_skipped:
            sentences.append(f"Skipped {counted(self.n_skipped, 'row')} without a label.")
        if self.n_unlabelled:
            sentences.append(f"Kept {counted(self.n_unlabelled, 'row')} without a label.")
        if self.n_comments:
            sentences.append(f"Skipped {counted(self.n_comments, 'line')} of comments or empty cells.")
        return " ".join(sentences + self.notes)

    def _target_sentence(self, schema: Schema) -> str:
        if self.target is None:
            return "No target."
        if schema.target_kind != "classes":
            return f"Target: {self.target}, a quantity."
        sizes = [f"{label} ({count:,})" for label, count in sorted(self.classes.items())]
        classes = f"{len(sizes):,} classes" if len(sizes) > _CLASSES_SHOWN else ", ".join(sizes)
        return f"Target: {self.target}, with {classes or 'no labels'}."


def first_few(names: Sequence[str]) -> str:
    """The first names, and how many more there are."""
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def _columns(names: Sequence[str]) -> str:
    return f"column{'s' * (len(names) > 1)} {first_few([name[:30] for name in names])}"
