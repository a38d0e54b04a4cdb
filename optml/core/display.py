"""What people read: tables, formulas and pages, written once and printed as text, HTML, Markdown or LaTeX.

A result lists its tables (`Report`), or its sections if it is to be typeset too (`Page`). A section's sentences are our
own, and hold formulas between dollar signs, as in "so $α₁ = 1/2$". Titles, labels, cells and notes may be anyone's, and
stay text in every format.
"""

import html
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Context
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from optml.core import latex

_TEXT_WIDTH = 100
_LABEL_WIDTH = 14
_UNREADABLE = 10**30  # a fraction with a part this long is shown as a decimal
_INLINE_FORMULA = re.compile(r"\$(.*?)\$")
_MARKDOWN_MARK = re.compile(r"[\\`*_\[\]<>|$&#~]")


def show(value: object) -> str:
    """A number, vector or label as it is printed. Control characters in text are made visible."""
    if value is None:
        return ""
    if isinstance(value, list | tuple | np.ndarray):
        return f"({', '.join(show(entry) for entry in value)})"
    if isinstance(value, float | np.floating):
        return f"{value + 0.0:.10g}"
    if isinstance(value, Fraction) and max(abs(value.numerator), value.denominator) >= _UNREADABLE:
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
        def tag(name: str, value: object) -> str:
            return f'<{name} style="text-align:left">{html.escape(show(value))}</{name}>'

        header = "".join(tag("th", cell) for cell in self.header)
        rows = "".join(f"<tr>{''.join(tag('td', cell) for cell in row)}</tr>" for row in self.rows)
        notes = "".join(tag("p", note) for note in self.notes)
        return f"{tag('h4', self.title)}<table>{header and f'<tr>{header}</tr>'}{rows}</table>{notes}"

    def markdown(self) -> str:
        paragraphs = [f"## {_markdown_text(self.title)}"] if self.title else []
        if self.rows:
            width = len(self.rows[0])
            rows = [self.header or [""] * width, ["---"] * width, *self.rows]
            paragraphs.append("\n".join(f"| {' | '.join(map(_markdown_text, row))} |" for row in rows))
        return "\n\n".join([*paragraphs, *map(_markdown_text, self.notes)])

    def latex(self) -> str:
        title = [latex.section(show(self.title))] if self.title else []
        rows = [list(map(_latex_cell, row)) for row in self.rows]
        tabulars = latex.tabulars(list(map(_latex_cell, self.header)), rows)
        return "\n\n".join([*title, *tabulars, *map(_latex_cell, self.notes)])


@dataclass(frozen=True)
class Formula:
    """A formula on a line of its own, after a short label. A long one breaks between its terms.

    `terms` are plain Unicode, such as ["1/2 α₁", "− b", "≥ 0"]. `latex_terms` are the same terms for math mode.
    """

    terms: Sequence[str]
    latex_terms: Sequence[str]
    label: str = ""

    @classmethod
    def of(cls, text: str, label: str = "") -> "Formula":
        """From one line of Unicode."""
        return cls([text], [latex.from_unicode(text)], label)

    def __str__(self) -> str:
        lines = [show(self.label).ljust(_LABEL_WIDTH - 1) + " " if self.label else "  "]
        indent = len(lines[0])
        for piece in self._pieces():
            if len(lines[-1]) + len(piece) > _TEXT_WIDTH and lines[-1][indent:].strip():
                lines.append(" " * (indent + 1))
            lines[-1] += piece
        return "\n".join(lines)

    def _pieces(self) -> Iterator[str]:
        """Each term after a space. Only one that would fill half a line may break inside."""
        for place, term in enumerate(self.terms):
            spaced = f" {term}" if place else term
            yield from re.split(r"(?= [+−] )", spaced) if 2 * len(spaced) > _TEXT_WIDTH else [spaced]

    def markdown(self) -> str:
        """Each term is a formula of its own, so that a browser can wrap a long polynomial."""
        first, *rest = self.latex_terms
        terms = [rf"$\displaystyle {first}$", *(rf"$\displaystyle {{}}{term}$" for term in rest)]
        return " ".join(filter(None, ["&emsp;", _markdown_text(self.label), *terms]))

    def latex(self) -> str:
        return latex.formula(self.latex_terms, show(self.label))


Block = str | Formula | Table


@dataclass(frozen=True)
class Section:
    """A title over sentences, formulas and tables. In print, it may start a `new_page`."""

    title: str
    blocks: Sequence[Block]
    new_page: bool = False

    def as_table(self) -> Table:
        """The section as lines of plain text."""
        lines = []
        for block in self.blocks:
            lines += _wrapped(block) if isinstance(block, str) else str(block).splitlines()
        return Table(self.title, (), [], [f"  {line}" for line in lines])

    def markdown(self) -> str:
        title = [f"## {_markdown_text(self.title)}"] if self.title else []
        blocks = [_markdown_sentence(block) if isinstance(block, str) else block.markdown() for block in self.blocks]
        return "\n\n".join([*title, *blocks])

    def latex(self) -> str:
        start = [r"\newpage"] if self.new_page else []
        title = [latex.section(show(self.title))] if self.title else []
        blocks = [_latex_sentence(block) if isinstance(block, str) else block.latex() for block in self.blocks]
        return "\n\n".join([*start, *title, *blocks])


def shortened_table(title: str, named: Mapping[str, Any], most: int = 20) -> list[Table]:
    """A table of numbers and arrays by name, or none if there are none. Long ones are counted, not printed."""

    def brief(value: Any) -> Any:
        if isinstance(value, list) and any(isinstance(part, np.ndarray) for part in value):
            return [brief(part) for part in value]
        return value if np.size(value) <= most else f"{np.size(value):,} entries"

    rows = [(name, brief(value)) for name, value in list(named.items())[:most]]
    return [Table(title, (), rows, [f"and {len(named) - most} more"] * (len(named) > most))] if rows else []


class Report:
    """A result that prints, in a terminal or a notebook, as the tables that it lists."""

    def tables(self) -> list[Table]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self.tables()))

    def _repr_html_(self) -> str | None:
        return "".join(table._repr_html_() for table in self.tables())


class Page(Report):
    """A result with formulas. A notebook typesets it, and it can be written as Markdown or LaTeX."""

    @property
    def title(self) -> str:
        raise NotImplementedError

    def sections(self) -> Sequence[Section | Table]:
        raise NotImplementedError

    def tables(self) -> list[Table]:
        parts = [part.as_table() if isinstance(part, Section) else part for part in self.sections()]
        return [Table(self.title, (), []), *parts] if self.title else parts

    def text(self) -> str:
        """The page as plain text."""
        return repr(self)

    def markdown(self) -> str:
        """The page with its formulas between dollar signs, as Jupyter, GitHub and pandoc read them."""
        parts = [part.markdown() for part in self.sections()]
        title = [f"# {_markdown_text(self.title)}"] if self.title else []
        return "\n\n".join([*title, *parts]) + "\n"

    def latex(self) -> str:
        """The page as a complete document for pdflatex."""
        return latex.document(show(self.title), (part.latex() for part in self.sections()))

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def _repr_html_(self) -> None:
        """Nothing: a notebook would prefer HTML to the Markdown, and not all notebooks typeset formulas there."""


class Document(Page):
    """A page that is nothing but its title and its sections."""

    def __init__(self, title: str, sections: Iterable[Section | Table]) -> None:
        self._title, self._sections = title, list(sections)

    @property
    def title(self) -> str:
        return self._title

    def sections(self) -> Sequence[Section | Table]:
        return self._sections


def _wrapped(sentence: str) -> list[str]:
    """Lines that do not break inside a formula."""
    unbroken = _INLINE_FORMULA.sub(lambda match: match[1].replace(" ", "\0"), sentence)
    return [line.replace("\0", " ") for line in textwrap.wrap(unbroken, _TEXT_WIDTH)]


def _markdown_text(value: object) -> str:
    return _MARKDOWN_MARK.sub(r"\\\g<0>", show(value))


def _markdown_sentence(sentence: str) -> str:
    pieces = enumerate(_INLINE_FORMULA.split(sentence))
    return "".join(f"${latex.from_unicode(piece)}$" if i % 2 else _markdown_text(piece) for i, piece in pieces)


def _latex_sentence(sentence: str) -> str:
    pieces = enumerate(_INLINE_FORMULA.split(sentence))
    return "".join(f"${latex.from_unicode(piece)}$" if i % 2 else _latex_cell(piece) for i, piece in pieces)


def _latex_cell(value: object) -> str:
    """A number, vector or label, for text mode."""
    if isinstance(value, list | tuple | np.ndarray):
        return f"({', '.join(map(_latex_cell, value))})"
    if isinstance(value, Real) and not isinstance(value, bool):
        return f"${latex.number(value)}$"
    return latex.escape(show(value))
