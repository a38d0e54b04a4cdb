from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

from optml import InputError, SizeLimitError
from optml.symbolic.typed import read_equation, read_formula, read_name, read_number, read_numbers

HALF, ROOT = sp.S.Half, sp.sqrt(2)
NUMBERS = {
    "sqrt(2)": ROOT, "√2": ROOT, r"\sqrt2": ROOT, "2^(1/2)": ROOT, "2**0.5": ROOT, "√2/2": ROOT / 2, "2√2": 2 * ROOT,
    r"\frac{1}{2}": HALF, r"$\dfrac12$": HALF, "½": HALF, "1½": 3 * HALF, ".5": HALF, "+0.5": HALF, "2⁻¹": HALF,
    "-0.67": sp.Rational(-67, 100), "1e-3": sp.Rational(1, 1000), "－１／２": -HALF, "−(1 + 2)·3": -9, "-2^2": -4,
    r"\frac{\sqrt{2}}{\frac{1}{2}}": 2 * ROOT, r"\sqrt[3]{8}": 2, "|1 - 3|": 2, "2 × 10^-3": sp.Rational(1, 500),
    "(2^3)^2": 64, "1/-2": -HALF, "3.": 3, "exp(-1)": 1 / sp.E, "e^-1": 1 / sp.E, "pi/2": sp.pi / 2, "max(1, 2)": 2,
}  # fmt: skip


@pytest.mark.parametrize("text", NUMBERS)
def test_numbers_are_exact(text):
    assert read_number(text) == NUMBERS[text]


@pytest.mark.parametrize(
    "text",
    ["", "1/0", "sqrt(-1)", "x", "1 2", "1,5", "(1", "1)", "2^3^2", "9^(9^9)", "1e99999", "(10^900)^900", "1 = 1",
     "1 +", "exp(exp(99))", "__import__('os')", r"\input{x}", "(1, 2)", "log(0)", "(-8)^(1/3)", None, float("nan")],
)  # fmt: skip
def test_what_is_no_number_is_refused(text):
    with pytest.raises(InputError):
        read_number(text)


def test_an_error_points_at_the_character_as_typed():
    with pytest.raises(InputError, match="character 15: expected a letter, a number") as caught:
        read_number(r"\frac{1}{2} + / 3")
    assert caught.value.position == 14
    line, caret = str(caught.value).splitlines()[1:]
    assert line[caret.index("^")] == "/"


@pytest.mark.parametrize("text", ["1+" * 20_000 + "1", "-(" * 200 + "1" + ")" * 200])
def test_length_and_depth_are_limited(text):
    with pytest.raises(SizeLimitError):
        read_number(text)


@pytest.mark.parametrize(
    "text",
    ["(-1, 2)", "[-1; 2]", "-1,2", "[-1 2]", "（－１，２）", "(-1, 2)^T", "1/2 (-2, 4)", "-(1, -2)", "[[-1], [2]]",
     r"\begin{pmatrix} -1 \\ 2 \end{pmatrix}", r"\left( -1, \frac{4}{2} \right)^\top", "(1 - 2, 2)"],
)  # fmt: skip
def test_lists(text):
    assert read_numbers(text) == [-1, 2]


@pytest.mark.parametrize(
    "text", ["x1 - 2 x2 + 2 = 0", "x₁ + 2 = 2x₂", "x_{1} - 2*x_2 = -2", r"x^{(1)} - 2 \cdot x^{(2)} + 2 = 0"]
)
def test_equations(text):
    first, second = sp.symbols("x1 x2", real=True)
    assert read_equation(text) == first - 2 * second + 2


def test_a_letter_has_one_name():
    assert [read_name(text) for text in ("λ", r"\lambda", "C1", "C^+", "eps")] == [
        "lambda", "lambda", "C_1", "C_+", "epsilon",
    ]  # fmt: skip


KERNELS = {
    "(x.z + 1)^2": lambda x, z: (x @ z + 1) ** 2,
    "exp(-||x - z||^2/2)": lambda x, z: np.exp(-((x - z) ** 2).sum() / 2),
    r"K(x, y) = \tanh(\langle x, y \rangle - 1)": lambda x, z: np.tanh(x @ z - 1),
    "e^{-‖x − x'‖₁}": lambda x, z: np.exp(-abs(x - z).sum()),
    "x1 z1 - x_2 z_2": lambda x, z: x[0] * z[0] - x[1] * z[1],
    "x_i^T x_j/(||x_i|| ||x_j||)": lambda x, z: x @ z / np.sqrt((x @ x) * (z @ z)),
    "sum(min(x, z))": lambda x, z: np.minimum(x, z).sum(),
    "3": lambda x, z: 3,
}


@pytest.mark.parametrize("text", KERNELS)
def test_kernels(text):
    X, Z = [[1, 2], [3, -1], [0, 1]], [[2, 2], [-1, 4]]
    expected = [[KERNELS[text](np.array(x), np.array(z)) for z in Z] for x in X]
    assert read_formula(text)(X, Z) == pytest.approx(np.array(expected))
    assert read_formula(text).exact(X, Z).astype(float) == pytest.approx(np.array(expected))


def test_a_kernel_is_exact_and_names_its_parameters():
    kernel = read_formula("(γ x·z + 1)^2")
    assert kernel.parameters == ("gamma",)
    assert kernel.exact([["1/3"]], [[1]], {"gamma": 2})[0, 0] == Fraction(25, 9)
    with pytest.raises(InputError, match="gamma has no value"):
        kernel([[1]], [[1]])
