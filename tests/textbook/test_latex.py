"""LaTeX pieces: text stays text, and long output stays on the page."""

import math
import string
from fractions import Fraction

import numpy as np
import pytest
from typeset import compile_latex

from optml.core.display import Table
from optml.textbook import latex


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.int64(-3), "-3"),
        (Fraction(-1, 3), r"-\frac{1}{3}"),
        (Fraction(4, 2), "2"),
        (0.25, "0.25"),
        (2.5e-12, r"2.5 \times 10^{-12}"),
        (-math.inf, r"-\infty"),
    ],
)
def test_number(value, expected):
    assert latex.number(value) == expected


def test_vectors_and_cells():
    assert latex.vector([1, Fraction(1, 2)]) == r"(1,\allowbreak \frac{1}{2})"
    assert latex.cell((Fraction(1, 2), "a_b", None)) == r"($\frac{1}{2}$, a\_b, )"


def test_commands_in_text_are_not_run():
    assert latex.escape(r"\bf{50%}") == r"\ensuremath{\backslash}bf\ensuremath{\{}50\%\ensuremath{\}}"
    assert latex.escape("é中") == r"\'{e}{[U+4E2D]}"


def test_awkward_text_long_tables_and_long_formulas_fit_the_page(tmp_path):
    text = " ".join(string.printable + "αξΣ≤½‖²₁₂ᵢéçšß中😀“”") + r" \end{document} ^^5c"
    rows = [(f"[{row}]", Fraction(row, 7), (1.5, Fraction(-2, 3)), None) for row in range(130)]
    blocks = [
        latex.table(Table("50% & more", ("*", "α", "x_i", ""), rows, [text])),
        latex.formula([rf"+ {latex.number(Fraction(k, 7))} \alpha_{{{k}}}" for k in range(900)]),
        latex.formula([latex.vector(range(200))]),
    ]
    assert compile_latex(latex.document(text, blocks), tmp_path).stat().st_size > 0


def test_the_page_check_notices_a_line_that_is_too_long(tmp_path):
    with pytest.raises(AssertionError, match="Overfull"):
        compile_latex(latex.document("Wide", [latex.formula(["9" * 300])]), tmp_path)
