"""Pages in each format: text stays text, and long output stays on the page."""

import math
import string
from fractions import Fraction

import numpy as np
import pytest
from typeset import compile_latex

from optml.core import latex
from optml.core.display import Document, Formula, Section, Table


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
    assert r"($\frac{1}{2}$, a\_b, )" in Table("", (), [[(Fraction(1, 2), "a_b", None)]]).latex()


def test_commands_in_text_are_not_run():
    assert latex.escape(r"\bf{50%}") == r"\ensuremath{\backslash}bf\ensuremath{\{}50\%\ensuremath{\}}"
    assert latex.escape("é中") == r"\'{e}{[U+4E2D]}"


def test_awkward_text_long_tables_and_long_formulas_fit_the_page(tmp_path):
    text = " ".join(string.printable + "αξΣ≤½‖²₁₂ᵢéçšß中😀“”") + r" \end{document} ^^5c"
    rows = [(f"[{row}]", Fraction(row, 7), (1.5, Fraction(-2, 3)), None) for row in range(130)]
    blocks = [
        Table("50% & more", ("*", "α", "x_i", ""), rows, [text]).latex(),
        latex.formula([rf"+ {latex.number(Fraction(k, 7))} \alpha_{{{k}}}" for k in range(900)]),
        latex.formula([latex.vector(range(200))]),
    ]
    assert compile_latex(latex.document(text, blocks), tmp_path).stat().st_size > 0


def test_the_page_check_notices_a_line_that_is_too_long(tmp_path):
    with pytest.raises(AssertionError, match="Overfull"):
        compile_latex(latex.document("Wide", [latex.formula(["9" * 300])]), tmp_path)


def test_one_page_in_three_formats(tmp_path):
    blocks = ["So $α₁₂ = 1/2$ and $‖w‖² ≤ √2$.", Formula(["a", "+ b"], ["a", "+ b"], "sum"), Table("", ("x",), [[3]])]
    page = Document("Page", [Section("Step", blocks, new_page=True)])
    assert page.text() == "Page\n\nStep\n  So α₁₂ = 1/2 and ‖w‖² ≤ √2.\n  sum           a + b\n    x\n    3"
    assert r"So $\alpha_{12} = \frac{1}{2}$ and $\Vert w\Vert^{2} \leq \sqrt{2}$." in page.markdown()
    assert page._repr_markdown_() == page.markdown() and page._repr_html_() is None
    assert compile_latex(page.latex(), tmp_path).stat().st_size > 0


def test_a_long_formula_breaks_between_its_terms():
    terms = ["0", *(f"+ {k} a" for k in range(100))]
    lines = str(Formula(terms, terms, "label")).splitlines()
    assert max(map(len, lines)) <= 100 and all(line.lstrip().startswith("+ ") for line in lines[1:])


def test_titles_and_cells_stay_text_in_markdown():
    page = Document("<b>$x$</b>", [Table("", (), [["a|b", "[c](d)"]])])
    assert page.markdown() == "# \\<b\\>\\$x\\$\\</b\\>\n\n|  |  |\n| --- | --- |\n| a\\|b | \\[c\\](d) |\n"
