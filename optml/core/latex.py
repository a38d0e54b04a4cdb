"""Pieces of LaTeX, and a document around them that needs only amsmath, amssymb and geometry."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from fractions import Fraction
from numbers import Rational
from typing import Any

_ROWS_A_BLOCK = 30  # a tabular cannot break across pages
_CHARACTERS_A_PARAGRAPH = 30_000  # TeX holds a whole paragraph in its fixed memory

_GREEK = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "varepsilon", "η": "eta", "θ": "theta",
    "λ": "lambda", "μ": "mu", "ν": "nu", "ξ": "xi", "π": "pi", "ρ": "rho", "σ": "sigma", "φ": "varphi",
    "ζ": "zeta", "ι": "iota", "κ": "kappa", "τ": "tau", "υ": "upsilon", "χ": "chi", "ψ": "psi", "ω": "omega",
    "Γ": "Gamma", "Δ": "Delta", "Θ": "Theta", "Λ": "Lambda", "Ξ": "Xi", "Π": "Pi", "Σ": "Sigma", "Φ": "Phi",
    "Ψ": "Psi", "Ω": "Omega",
}  # fmt: skip
_MATH = (
    {letter: f"\\{name}" for letter, name in _GREEK.items()}
    | {digit: f"{{}}_{value}" for value, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")}
    | {digit: f"{{}}^{value}" for value, digit in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
    | {
        "≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "−": "-", "±": r"\pm", "×": r"\times",
        "·": r"\cdot", "‖": r"\|", "∞": r"\infty", "∂": r"\partial", "∈": r"\in", "→": r"\to", "√": r"\surd",
        "½": r"\frac{1}{2}", "¼": r"\frac{1}{4}", "…": r"\dots", "ᵢ": "{}_i", "ⱼ": "{}_j", "✓": r"\checkmark",
        "₊": "{}_+", "₋": "{}_-", "⁺": "{}^+", "⁻": "{}^-", "ₖ": "{}_k", "ᵀ": r"{}^\top",
        "<": "<", ">": ">", "|": "|", "\\": r"\backslash", "{": r"\{", "}": r"\}",
    }
)  # fmt: skip
_TEXT = (
    {char: f"\\{char}" for char in "#%&_"}
    | {char: f"{{{char}}}" for char in "[]*`"}  # else a line break takes them as its argument, or they form a ligature
    | {char: rf"\ensuremath{{{command}}}" for char, command in _MATH.items()}
    | {
        "$": r"{\char36}", "~": r"\~{}", "^": r"\^{}", '"': "''", "–": "--", "—": "---", "‘": "`", "’": "'",
        "“": "``", "”": "''", "ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "æ": r"\ae{}",
        "\u0302": r"\^{}", "\u0303": r"\~{}", "\u0304": r"\={}",  # accents that stand on a Greek letter
    }
)  # fmt: skip
_FORMULA = str.maketrans(
    {char: f"{command} " for char, command in _MATH.items() if not char.isascii()}
    | {"Σ": r"\sum ", "‖": r"\Vert ", "−": "-", "%": r"\%", "#": r"\#", "&": r"\&"}
)
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉ᵢⱼ", "0123456789ij")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"', "\u030c": "v", "\u0327": "c"}


def escape(text: str) -> str:
    """Text that LaTeX prints and does not run. A character that the base fonts lack appears as its code, U+4E2D."""
    return "".join(map(_escape_character, text))


def _escape_character(char: str) -> str:
    if char in _TEXT or (char.isascii() and char.isprintable()):
        return _TEXT.get(char, char)
    parts = unicodedata.normalize("NFD", char)
    letter, marks = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and marks in _ACCENTS:
        return f"\\{_ACCENTS[marks]}{{{letter}}}"
    return f"{{[U+{ord(char):04X}]}}"


def number(value: Any) -> str:
    """A whole number, fraction or float, for math mode."""
    if isinstance(value, Rational):
        exact = Fraction(int(value.numerator), int(value.denominator))
        if exact.denominator == 1:
            return str(exact)
        return rf"{'-' if exact < 0 else ''}\frac{{{abs(exact.numerator)}}}{{{exact.denominator}}}"
    if math.isinf(value):
        return r"\infty" if value > 0 else r"-\infty"
    digits, _, exponent = f"{value + 0.0:.10g}".partition("e")
    return rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits


def vector(values: Iterable[Any]) -> str:
    """Numbers in round brackets, for math mode. A long vector can break after any comma."""
    return "(" + r",\allowbreak ".join(map(number, values)) + ")"


def from_unicode(formula: str) -> str:
    """A formula of our own, such as "1/2 α₁ − √2 b ≥ 0", for math mode."""
    formula = re.sub(r"(?<![\d.√])(\d+)/(\d+)", r"\\frac{\1}{\2}", formula)
    formula = re.sub(r"√(\d+)", r"\\sqrt{\1}", formula)
    formula = re.sub("[₀-₉ᵢⱼ]+", lambda run: f"_{{{run[0].translate(_SUBSCRIPTS)}}}", formula)
    formula = re.sub("[⁰¹²³⁴-⁹]+", lambda run: f"^{{{run[0].translate(_SUPERSCRIPTS)}}}", formula)
    formula = re.sub(r"\b(exp|log|max|min)\b", r"\\\1", formula)
    formula = formula.replace(",  ", r",\quad ").translate(_FORMULA)
    return re.sub(r" +(?=[_^ ])", "", formula).strip()


def section(title: str) -> str:
    """An unnumbered heading."""
    return rf"\subsection*{{{escape(title)}}}"


def formula(terms: Sequence[str], label: str = "") -> str:
    """A formula, given in math-mode pieces, after a short label. TeX wraps it after a +, a − or a relation."""
    paragraphs = [""]
    for term in terms:
        if len(paragraphs[-1]) > _CHARACTERS_A_PARAGRAPH:
            paragraphs.append("")
        paragraphs[-1] += term + "\n"
    layout = r"\raggedright\leftskip=8em\lineskiplimit=3pt\lineskip=5pt\noindent\hspace*{-7em}"
    layout += rf"\makebox[6em][l]{{{escape(label)}}}"
    return rf"{{{layout}$\displaystyle " + "$\\par\\noindent$\\displaystyle{}".join(paragraphs) + r"$\par}"


def tabulars(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """A table of cells that are LaTeX already. A long one goes on over pages, under a repeated header."""
    head = [" & ".join(header) + r" \\ \hline"] if header else []
    blocks = []
    for start in range(0, len(rows), _ROWS_A_BLOCK):
        lines = [" & ".join(row) + r" \\" for row in rows[start : start + _ROWS_A_BLOCK]]
        blocks.append("\n".join([rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}", *head, *lines, r"\end{tabular}"]))
    return blocks


def document(title: str, blocks: Iterable[str]) -> str:
    """A complete file for pdflatex. The title is text; the blocks are LaTeX, and each becomes a paragraph."""
    preamble = [
        r"\documentclass{article}",
        r"\usepackage{amsmath,amssymb}",
        r"\usepackage[a4paper,margin=25mm]{geometry}",
        r"\setlength{\parindent}{0pt}",
        r"\setlength{\parskip}{6pt plus 2pt}",
        r"\setlength{\emergencystretch}{3em}",
        r"\renewcommand{\arraystretch}{1.3}",
        r"\begin{document}",
        rf"\section*{{{escape(title)}}}" if title else "",
    ]
    return "\n\n".join(["\n".join(preamble), *blocks, r"\end{document}"]) + "\n"
