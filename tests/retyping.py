"""Retypes a plain statement in Greek letters and in LaTeX, without the help of optml's own printer."""

import re

NAMES = dict(zip(["alpha", "beta", "epsilon", "lambda", "mu", "nu", "rho", "xi"], "αβελμνρξ", strict=True))
GREEK = [
    *((rf"(?<![a-z]){name}(?![a-z])", letter) for name, letter in NAMES.items()),
    *[("sum_ij", "ΣᵢΣⱼ"), ("sum", "Σ"), ("_inf", "_∞"), ("_i", "ᵢ"), ("_j", "ⱼ"), ("_1", "₁"), (r"\^2", "²")],
    *[(r"\^T", "ᵀ"), (r"\|\|", "‖"), (">=", "≥"), ("<=", "≤"), (r"\.", "·"), ("-", "−"), ("1/2 ", "½")],
    *[(r"abs\(([^()]*)\)", r"|\1|"), (r"(?<=[ᵢⱼ]) (?=[αβyx(])", ""), ("(min|max)imise", r"\1"), ("subject to", "s.t.")],
]
LATEX = [
    (r"^(min|max)imise (.*) over (.*?)(?= subject to|$)", r"\\\1_{\3} \\quad & \2"),
    (r"(\w+)\.(\w+)", r"\\langle \1, \2 \\rangle"),
    (r"(?<!\^)\b(\w+)/\(([^()]*)\)|(\w+)/(\w+)", r"\\frac{\1\3}{\2\4}"),
    (rf"(?<![a-z])({'|'.join(NAMES)}|log|exp)(?![a-z])", r"\\\1"),
    *[("sum_ij", r"\\sum\\limits_{i,j=1}^{n}"), ("sum_i", r"\\sum_{i=1}^n"), ("_inf", r"_{\\infty}")],
    *[(r"\|\|(.*?)\|\|", r"\\left\\lVert \1 \\right\\rVert"), (r"abs\(([^()]*)\)", r"\\lvert \1 \\rvert")],
    *[(r"max\(", r"\\max("), (r"\(", r"\\left("), (r"\)", r"\\right)"), (r"\^T", r"^{\\top}"), (">=", r"\\geq")],
    *[("<=", r"\\le"), (r"\b([wx])(?=_|\b)", r"\\mathbf{\1}"), (" subject to", r" \\\\ \\text{s.t.} \\quad &")],
    (r"(?s)^(.*)$", r"\\begin{aligned} \1 \\end{aligned}"),
]


def retyped(text, spelling):
    for pattern, replacement in {"plain": [], "Greek": GREEK, "LaTeX": LATEX}[spelling]:
        text = re.sub(pattern, replacement, text)
    return text
