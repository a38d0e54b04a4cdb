"""Tables for people, as plain text and as HTML."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Context
from fractions import Fraction
from typing import Any

import numpy as np


def show(value: Any) -> str:
    """A number, vector or label as it is printed. Control characters in text are made visible."""
    if value is None:
        return ""
    if isinstance(value, list | tuple | np.ndarray):
        return f"({', '.join(show(entry) for entry in value)})"
    if isinstance(value, float | np.floating):
        return f"{value + 0.0:.10g}"
    if isinstance(value, Fraction) and max(abs(value.numerator), value.denominator) >= 10**30:
        near = Context(15).divide(value.numerator, value.denominator)
        return f"≈{float(near) if abs(near.adjusted()) < 300 else near.normalize():.15g}"
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(value))


@dataclass
class Table:
    """A title, rows under an optional header, and closing notes."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    notes: Sequence[str] = field(default_factory=list)

    def __str__(self) -> str:
        cells = [[show(cell) for cell in row] for row in [self.header, *self.rows] if len(row)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        body = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        return "\n".join(line for line in [show(self.title), *body, *map(show, self.notes)] if line)

    def _repr_html_(self) -> str:
        def tag(name: str, value: Any) -> str:
            return f'<{name} style="text-align:left">{html.escape(show(value))}</{name}>'

        header = "".join(tag("th", cell) for cell in self.header)
        rows = "".join(f"<tr>{''.join(tag('td', cell) for cell in row)}</tr>" for row in self.rows)
        notes = "".join(tag("p", note) for note in self.notes)
        return f"{tag('h4', self.title)}<table>{header and f'<tr>{header}</tr>'}{rows}</table>{notes}"


class Report:
    """A result that prints, in a terminal or a notebook, as the tables that it lists."""

    def tables(self) -> list[Table]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self.tables()))

    def _repr_html_(self) -> str:
        return "".join(table._repr_html_() for table in self.tables())
