"""Brings Unicode and LaTeX to one plain spelling, and remembers where each character was typed."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from optml.core.display import show
from optml.core.errors import InputError

GREEK = dict(
    zip(
        "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi "  # noqa: SIM905
        "psi omega Gamma Delta Theta Lambda Xi Pi Phi Psi Omega".split(),
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΦΨΩ",
        strict=True,
    )
)
LOWERED = dict(zip("0123456789+-=ijklmnprst", "₀₁₂₃₄₅₆₇₈₉₊₋₌ᵢⱼₖₗₘₙₚᵣₛₜ", strict=True))
RAISED = dict(zip("0123456789+-()inT", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁱⁿᵀ", strict=True))
ACCENTS = {"hat": "\u0302", "bar": "\u0304", "tilde": "\u0303"}
MARKS = "*'" + "".join(ACCENTS.values())  # they end a letter's name

_SHOWN_AROUND = 40  # characters on each side of a fault


class StatementError(InputError):
    """Typed mathematics cannot be read. `position` is the index of the character at fault."""

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.position = position


def fault(typed: str, position: int, message: str) -> StatementError:
    """An error that shows the line, with a caret under the character."""
    before, after = typed[:position].rpartition("\n")[2], typed[position:].partition("\n")[0]
    line = typed.count("\n", 0, position) + 1
    place = f"line {line}, character {len(before) + 1}" if "\n" in typed.strip() else f"character {len(before) + 1}"
    left, right = show(before[-_SHOWN_AROUND:].replace("\t", " ")), show(after[:_SHOWN_AROUND].rstrip())
    width = sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in left)
    return StatementError(f"At {place}: {message}\n  {left}{right}\n  {' ' * width}^", position)


@dataclass(frozen=True)
class Spelled:
    """A text, and for each of its characters and for its end the position in what was typed."""

    text: str
    origins: tuple[int, ...]

    def rewritten(self, pattern: str, replacement: str | Callable[[re.Match[str]], str]) -> "Spelled":
        """As `re.sub`. Characters copied from a group keep their origins."""
        parts: list[str] = []
        origins: list[int] = []
        done = 0
        for match in re.finditer(pattern, self.text):
            new = match.expand(replacement) if isinstance(replacement, str) else replacement(match)
            sources = [self.origins[match.start()]] * len(new)
            for number, group in enumerate(match.groups(), 1):
                if group and (at := new.find(group)) >= 0:
                    sources[at : at + len(group)] = self.origins[slice(*match.span(number))]
            parts += [self.text[done : match.start()], new]
            origins += [*self.origins[done : match.start()], *sources]
            done = match.end()
        return Spelled("".join(parts) + self.text[done:], (*origins, *self.origins[done:])) if parts else self


_SAME_CHARACTER = {
    "-": "−–—‐‑", "·": "⋅∙•", "Σ": "∑", "‖": "∥", "≤": "⩽≦⪯≼", "≥": "⩾≧⪰≽", "*": "∗⋆", "'": "′’", "/": "÷⁄∕",
    ",": "、", ".": "。", "⟨": "〈〈", "⟩": "〉〉", "ε": "ϵ", "φ": "ϕ", "μ": "µ", "l": "ℓ", "L": "ℒ",
    "∈": "∊", "…": "⋯", "|": "∣", "[": "【", "]": "】", "": "\u200b\ufeff\u2061\u2062\r",
}  # fmt: skip
_CHARACTERS = {variant: plain for plain, variants in _SAME_CHARACTER.items() for variant in variants}
_SAME_COMMAND = {
    "≤": "le leq leqslant leqq preceq", "≥": "ge geq geqslant geqq succeq", "<": "lt", ">": "gt", "≠": "ne neq",
    "·": "cdot bullet", "×": "times", "/": "div", "Σ": "sum Sigma", "‖": "Vert lVert rVert",
    "|": "vert lvert rvert mid", "*": "ast star",
    "⟨": "langle", "⟩": "rangle", "∞": "infty", "∈": "in", "∀": "forall", "…": "dots ldots cdots dotsc",
    "T": "top intercal", "'": "prime", "∂": "partial", "∇": "nabla", "±": "pm", "l ": "ell", ":": "colon",
    "(": "lbrace", ")": "rbrace", "[": "lbrack", "]": "rbrack", "=": "equiv triangleq coloneqq",
    "⇒": "Rightarrow Longrightarrow implies iff Leftrightarrow rightarrow to therefore", ",": "wedge land",
    "\n": "quad qquad newline cr", "ε": "varepsilon", "φ": "varphi", "θ": "vartheta", "ρ": "varrho",
    "": "left right big Big bigg Bigg bigl bigr Bigl Bigr biggl biggr Biggl Biggr limits nolimits displaystyle "
    "textstyle nonumber notag allowbreak arg bf rm it cal",
}  # fmt: skip
_COMMANDS = (
    {name: plain for plain, names in _SAME_COMMAND.items() for name in names.split()}
    | GREEK
    | {"argmin": "min", "argmax": "max"}
)
_FONTS = r"\\(?:math(?:bf|rm|it|sf|cal|scr|op|bb)|boldsymbol|bm|pmb|vec|text(?:bf|rm|it|normal)?|mbox|operatorname\*?)"
_INSIDE = r"(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*"  # of braces, which may hold two more levels
_ARGUMENT = rf"\s*(?:\{{({_INSIDE})\}}|([^\s{{}}\\]))"
_FONT_DEPTH = 3
_PLAIN_SUBSCRIPT = str.maketrans({low: plain for plain, low in LOWERED.items()})
_PLAIN_SUPERSCRIPT = str.maketrans({high: plain for plain, high in RAISED.items()} | {"⊤": "T", "ᵗ": "T"})
_VARIABLE = r"[^\W\d_][A-Za-z]*\d*(?:\s*[_^]\s*(?:\{[^{}]*\}|[\w*+-])|\*)*"
_LAGRANGIAN = r"\s*L(?:_\{?[pP]\}?)?\s*(?:\([^()]*\))?\s*"
_LINE_NUMBER = r"(?m)(^|s\.t\.|subject to:?)[ \t]*(?:\(?\d+\)|\(\d+\.\d+\)|\d+\.)[ \t]+(?=-?[\w(\\|‖∂∇])"
_LOST_SUBSCRIPT = r"(?:(?<![A-Za-z])[a-oq-wyz]|[α-ω])[ij]\b"  # "pi" and "xi" are Greek letters


def _character(match: re.Match[str]) -> str:
    char = match[0]
    is_styled = unicodedata.decomposition(char).startswith(("<wide>", "<font>", "<noBreak>")) and char != "ℝ"
    plain = unicodedata.normalize("NFKC" if is_styled else "NFD", char) if char != "≠" else char
    return _CHARACTERS.get(char, _CHARACTERS.get(plain, plain))


def _vulgar_fraction(match: re.Match[str]) -> str:
    return f"({match[1] or 0}+{unicodedata.normalize('NFKC', match[2]).replace('⁄', '/')})"


def _accent(match: re.Match[str]) -> str:
    return (match[2] or match[3] or "").strip() + ACCENTS[match[1].replace("overline", "bar")]


def _with_subscripts(match: re.Match[str]) -> str:
    """A PDF gives αᵢyᵢxᵢ as αiyixi."""
    run = match[0]
    return run if run in GREEK and run != "xi" else re.sub("([^ij])(ij|i|j)", r"\1_{\2}", run)


def plain_spelling(typed: str) -> Spelled:
    """The text without layout and fonts, and with one character for each symbol."""
    text = Spelled(typed, tuple(range(len(typed) + 1))).rewritten(r"[^\0-\x7f]|\r", _character)
    text = text.rewritten(r"(?m)(?:^|\s)#.*", " ").rewritten(_LINE_NUMBER, r"\1 ")
    text = text.rewritten(r"(\d*)([¼-¾⅐-⅞])", _vulgar_fraction)
    lowered = "".join(LOWERED.values())
    text = text.rewritten(rf"(?<=[{lowered}])\*", "^*")
    text = text.rewritten(f"[{lowered}]+", lambda match: f"_{{{match[0].translate(_PLAIN_SUBSCRIPT)}}}")
    text = text.rewritten(r"\^⊤|\^\{⊤\}", "ᵀ").rewritten("[ᵀ⊤ᵗ]", "^{T}")
    text = text.rewritten(f"[{''.join(RAISED.values())}]+", lambda m: f"^{{{m[0].translate(_PLAIN_SUPERSCRIPT)}}}")
    if "\\" in typed:
        text = _without_latex(text)
    elif re.search(_LOST_SUBSCRIPT, text.text) and not re.search(r"_\{?[ij]", text.text):
        text = text.rewritten(r"(?<![^\W\d_])[^\W\d_]+[ij]\b", _with_subscripts)
    text = text.rewritten(r"(?:δ|\bdelta)\s*_\s*(\{\s*[a-z]\s*,?\s*[a-z]\s*\}|ij)", r" I_\1")  # Kronecker's
    text = text.rewritten(r"\^\{\s*(\([a-z]\)|\*)\s*([T\d])\s*\}", r"^{\1}^{\2}")  # as in x^{(i)T} and ξ^{*2}
    text = text.rewritten(r"[$&~]", " ").rewritten(r"\.{2,}|·{3}", "…").rewritten(r"\*\*", "^")
    text = text.rewritten(rf"frac\{{\s*[∂d]{_LAGRANGIAN}\}}\{{\s*[∂d]({_INSIDE})\}}", r" ∇{\1}")
    text = text.rewritten(rf"frac\{{\s*∂\s*\}}\{{\s*∂({_INSIDE})\}}{_LAGRANGIAN}", r" ∇{\1}")
    text = text.rewritten(rf"(?:∂|\bd){_LAGRANGIAN}/\s*[∂d]\s*({_VARIABLE})", r" ∇{\1}")
    return text.rewritten(rf"(?:∇|\bgrad|\bnabla)\s*_\s*(?:\{{({_INSIDE})\}}|(\w+)){_LAGRANGIAN}", r" ∇{\1\2}")


def _without_latex(text: Spelled) -> Spelled:
    text = text.rewritten(r"\\\\(?:\[[^\]]{0,9}\])?", "\n")
    text = text.rewritten(r"\\(begin|end)\{[pb]matrix\}", lambda match: "(" if match[1] == "begin" else ")")
    text = text.rewritten(r"\\begin\{(?:array|alignat\*?|alignedat)\}\{[^{}]*\}", " ")
    text = text.rewritten(r"\\(?:left\s*\\\{|right\s*\.)(?=\s*(?:\\begin|\\end|\$|$))", " ")
    text = text.rewritten(r"\\(?:begin|end|label|tag|hspace|phantom)\*?\{[^{}]*\}|\\[,;:! \[\]()]", " ")
    text = text.rewritten(r"\\\|", "‖").rewritten(r"\\\{", "(").rewritten(r"\\\}", ")")
    text = text.rewritten(r"\\mathbb\s*(?:\{R\}|R)|\\R(?:eals)?(?![A-Za-z])", "ℝ")
    text = text.rewritten(r"\\([A-Za-z]+)", lambda match: _COMMANDS.get(match[1], match[0] + " ") or " ")
    text = text.rewritten(rf"([_^])\s*{_FONTS}\s*\{{([^{{}}]*)\}}", r"\1{\2}")
    for _ in range(_FONT_DEPTH):
        text = text.rewritten(rf"{_FONTS}\s*\{{({_INSIDE})\}}", r" \1 ")
    text = text.rewritten(rf"{_FONTS}\s", " ")
    text = text.rewritten(rf"\\(?:wide)?(hat|bar|tilde|overline)\b{_ARGUMENT}", _accent)
    text = text.rewritten(rf"\\underset\s*\{{({_INSIDE})\}}\s*\{{([^{{}}]*)\}}", r" \2_{\1}")
    text = text.rewritten(r"\\[dtc]frac\b", r"\\frac").rewritten(r"\\frac\s*([^\s{\\])", r"\\frac{\1}")
    text = text.rewritten(rf"\\frac\s*\{{({_INSIDE})\}}\s*([^\s{{\\])", r"\\frac{\1}{\2}")
    text = text.rewritten(r"\\sqrt\s*\[(\d+)\]", r" root_{\1}").rewritten(r"\\sqrt\s*(\d)", r" sqrt{\1}")
    text = text.rewritten(r"\\norm\s*\{(" + _INSIDE + r")\}", r"‖\1‖")
    return text.rewritten(r"\\frac\s*", " frac").rewritten(
        r"\\(min|max|log|ln|exp|sqrt|tanh|sin|cos|inf|sup)\b", r" \1"
    )
