"""A page that is written once and printed as text, Markdown or LaTeX.

Formulas are plain Unicode, such as "1/2 α₁ − b ≥ 0", and stand between dollar signs inside a sentence.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from optml.core.display import Table, show
from optml.textbook import latex

_TEXT_WIDTH = 100
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_TEX = str.maketrans(
    {digit: f"_{value}" for value, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")}
    | {
        "ᵢ": "_i ", "ⱼ": "_j ", "²": "^2", "α": r"\alpha ", "ξ": r"\xi ", "λ": r"\lambda ", "Σ": r"\sum ", "−": "-",
        "·": r"\cdot ", "‖": r"\Vert ", "≤": r"\leq ", "≥": r"\geq ", "≈": r"\approx ", "½": r"\frac{1}{2}",
    }
)  # fmt: skip


@dataclass(frozen=True)
class Formulas:
    """Formulas on a line each."""

    lines: list[str]


Block = str | Formulas | Table


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]


def written(value: Any) -> str:
    """A number or vector inside a formula."""
    return show(value).replace("-", "−")


def factor(value: Fraction | int) -> str:
    """A number that follows an operator."""
    return f"({written(value)})" if value < 0 else written(value)


def indexed(letter: str, index: int) -> str:
    """The symbol for the point or feature at this index, numbered from 1."""
    return letter + str(index + 1).translate(_SUBSCRIPTS)


def combination(terms: Iterable[tuple[Any, str]]) -> str:
    """A sum of (coefficient, symbol) terms as it is written by hand. The constant's symbol is empty."""
    text = ""
    for coefficient, symbol in terms:
        if coefficient:
            size = "" if abs(coefficient) == 1 and symbol else written(abs(coefficient))
            space = " " if "/" in size and symbol else ""
            text += f" {'−' if coefficient < 0 else '+'} {size}{space}{symbol}"
    return "−" + text[3:] if text.startswith(" −") else text[3:] or "0"


def as_text(section: Section) -> Table:
    """The section as a table of lines."""

    def lines(block: Block) -> list[str]:
        if isinstance(block, str):
            unbroken = re.sub(r"\$(.*?)\$", lambda match: match[1].replace(" ", "\0"), block)
            return [line.replace("\0", " ") for line in textwrap.wrap(unbroken, _TEXT_WIDTH)]
        return [f"  {line}" for line in block.lines] if isinstance(block, Formulas) else str(block).splitlines()

    return Table(section.title, (), [], [f"  {line}" for block in section.blocks for line in lines(block)])


def as_markdown(section: Section) -> Iterator[str]:
    """The section's paragraphs."""
    yield f"## {section.title}"
    for block in section.blocks:
        if isinstance(block, str):
            yield re.sub(r"\$(.*?)\$", lambda match: f"${_tex(match[1])}$", block)
        elif isinstance(block, Formulas):
            yield from (f"$${_tex(line)}$$" for line in block.lines)
        else:
            rows = [block.header, ["---"] * len(block.header), *block.rows]
            yield "\n".join(f"| {' | '.join(map(show, row))} |" for row in rows)


def as_latex(section: Section) -> Iterator[str]:
    """The section's paragraphs."""
    yield latex.section(section.title)
    for block in section.blocks:
        if isinstance(block, str):
            pieces = block.split("$")
            yield "".join(f"${_tex(piece)}$" if i % 2 else latex.escape(piece) for i, piece in enumerate(pieces))
        elif isinstance(block, Formulas):
            yield from (latex.formula([_tex(line)]) for line in block.lines)
        else:
            yield latex.table(block)


def _tex(formula: str) -> str:
    formula = re.sub(r"(\d+)/(\d+)", r"\\frac{\1}{\2}", formula).replace(",  ", r",\quad ")
    return re.sub(r" +(?=[_ ])", "", formula.translate(_TEX)).strip()
