"""Cuts plainly spelled text into the grammar's tokens. Here a bar, a star or a line break gets its one meaning."""

import re
from collections.abc import Callable

from lark import Token

from optml.symbolic.spelling import ACCENTS, GREEK, Spelled, StatementError, fault

FUNCTIONS = frozenset(
    "sqrt root exp log ln abs max min pos relu norm dot huber pinball softplus tanh sin cos".split()  # noqa: SIM905
)
_GREEK_NAMES = {letter: name for name, letter in GREEK.items()}
_WORDS = {name: name for name in GREEK} | {"eps": "epsilon", "varepsilon": "epsilon", "ksi": "xi"}
_GREEK_WORD = "|".join(sorted(_WORDS, key=len, reverse=True))
_LONGEST_PRODUCT = 2  # "Ax" is a product, and "cost" is a name
_RELATIONS = {"≤": "<=", "=<": "<=", "≥": ">=", "=": "==", ":=": "=="}
_OPENING, _CLOSING = (
    {"(": "_OPEN", "[": "_OPEN", "{": "_OPEN", "⟨": "_LANGLE"},
    {")": "(", "]": "[", "}": "{", "⟩": "⟨"},
)
_ENDS_OPERAND = {"NUMBER", "NAME", "SUB", "MARK", "TRANSPOSE", "_CLOSE", "_RANGLE", "_BAR_CLOSE", "_NORM_CLOSE"}
_ENDS_ITEM = _ENDS_OPERAND | {"SET", "ONLY"}
_CLAUSES = {"_OVER", "_SUBJECT", "_WHERE"}

_BRACED = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_ONE = r"[^\W_]"
_SUBSCRIPT = (
    rf"{_BRACED}|\([a-z, ]{{1,5}}\)|\d+|(?:ij|ji)|(?:{_GREEK_WORD})(?![A-Za-z])|(?![ij])[A-Za-z]{{3,}}(?![\w^])"
    rf"|inf|{_ONE}|[-+∞]"
)
_LIMIT = rf"\s*\^\s*(?:{_BRACED}|\d+|{_ONE})"
_FOR = r"(?:∀|\bfor\s*(?:all|each|every|any)?\b)"
_INDICES = r"(?:i\s*,\s*j|[a-z])"
_UP_TO = r"1\s*(?:,\s*2\s*)?(?:,?\s*…\s*,?|:|\bto\b)\s*"
_RANGE = (
    rf"(?P<index>{_INDICES})\s*(?:(?:=|∈|\bin\b)\s*[(\[{{]?\s*{_UP_TO}|(?:∈|\bin\b)\s*\[\s*(?:1\s*,\s*)?)"
    rf"(?P<size>\w+)(?:\s*[\]}}]|\s*\)(?=\s*\)))?"
    rf"|1\s*(?:≤|<=)\s*(?P<between>[ijkn])\s*(?:≤|<=)\s*(?P<top>\w+)"
)
CLASS_CONDITION = (
    r"[yt]\s*(?:_\s*\{?\s*[a-z]\s*\}?|\^\{?\([a-z]\)\}?)\s*(?:==?\s*(?P<sign>[-+]?)\s*1|(?P<side>[<>])\s*0)"
)
_SET = (
    rf"(?:ℝ|R\b|R(?=_)|H\b|F\b)(?:\s*[_^]\s*(?:{_BRACED}|[\w+]))*|[({{]\s*(?:±\s*1|\+?1\s*,\s*-1|-1\s*,\s*\+?1)\s*[)}}]"
)
_KEYWORD = (
    r"(?P<_SUBJECT>subject\s+to\b|such\s+that\b|s\.\s*t\b\.?|st\b\.?(?=[\s:])|subj\.?\s+to\b)"
    r"|(?P<_OVER>over\b|with\s+respect\s+to\b|w\.r\.t\b\.?|wrt\b|variables?\b)|(?P<_WHERE>where\b|with\b)"
)
_EQUATION_NUMBER = r"(?<!\s)(?P<gap>\s+)\([1-9]\d*(?:\.\d+[a-z]?)*\)(?=[ \t]*(?:$|[\n,;]|s\.t|subject))"
FUNCTION_OF_UNKNOWNS = r"(?:_?\{?\w\}?)?\s*\(\s*[^\W\d]\w*(?:\s*,\s*[^\W\d]\w*)*\s*\)"  # after g, in g_1(x, y)
_NAMED_CONSTRAINT = rf"(?=(?P<label>[cfgh]\w*)).{FUNCTION_OF_UNKNOWNS}\s*:?=(?!=)(?=(?:[^,;\n(]|\([^)]*\))*[<>=≤≥])"
_NO_OPERAND_NEXT = (
    r"[ \t]*(?:$|[\n,;)\]}⟩+=<>≤≥^_/∈∀]|-\s|[|‖]+(?![|‖]|[^\W_])|(?:subject|such|s\.t|over|where|for|and)\b)"
)


class Tokeniser:
    """One pass over a text. `sizes` collects what "i = 1, …, m" and the limits of sums say: index → last value."""

    def __init__(self, typed: str, spelled: Spelled) -> None:
        self.typed, self.text, self.origins = typed, spelled.text, spelled.origins
        self.tokens: list[Token] = []
        self.sizes: list[tuple[str, str]] = []
        self.brackets: list[tuple[str, int]] = []
        self.at = 0
        while self.at < len(self.text):
            self._step()
        if self.brackets:
            bracket, place = self.brackets[-1]
            raise self._fault(f"this {bracket} is never closed.", place)
        self.tokens = _with_separators(self.tokens)

    def _step(self) -> None:
        for pattern, action in _RULES:
            if (match := pattern.match(self.text, self.at)) and action(self, match) is not False:
                self.at = max(self.at, match.end())
                return
        command = re.match(r"\\[A-Za-z]*", self.text[self.at :])
        raise self._fault(f"{command[0] if command else ascii(self.text[self.at])} has no meaning here.")

    def _fault(self, message: str, place: int | None = None) -> StatementError:
        return fault(self.typed, self.origins[self.at if place is None else place], message)

    def _emit(self, kind: str, value: str = "", offset: int = 0) -> None:
        self.tokens.append(Token(kind, value, self.origins[self.at + offset]))

    def _last_is(self, *kinds: str) -> bool:
        return bool(self.tokens) and self.tokens[-1].type in kinds

    def _follows(self, pattern: str, place: int) -> re.Match[str] | None:
        return re.compile(pattern).match(self.text, place)

    def _open(self, kind: str, bracket: str) -> None:
        self.brackets.append((bracket, self.at))
        self._emit(kind, bracket)

    def _closes(self, bracket: str) -> bool:
        return bool(self.brackets) and self.brackets[-1][0] == bracket and self._last_is(*_ENDS_OPERAND)

    def space(self, match: re.Match[str]) -> None:
        if "\n" in match[0] and not self.brackets and self._last_is(*_ENDS_ITEM):
            self._emit("BREAK")

    def sense(self, match: re.Match[str]) -> bool | None:
        if self.tokens or (len(match["word"]) == 3 and self._is_call_with_comma(match.end())):
            return False
        self._emit("SENSE", "maximise" if match["word"].lower().startswith(("max", "sup")) else "minimise")
        if below := self._follows(r"\s*_\s*[{(]", match.end()):
            self.at = below.end() - 1
            self._open("_BELOW", self.text[self.at])
            self.at += 1
        elif below := self._follows(rf"\s*_\s*({_GREEK_WORD}|{_ONE})", match.end()):
            self._emit("_BELOW")
            self._emit("NAME", _GREEK_NAMES.get(below[1], _WORDS.get(below[1], below[1])))
            self._emit("_CLOSE")
            self.at = below.end()
        return None

    def _is_call_with_comma(self, place: int) -> bool:
        """Whether a bracket opens here that holds a list."""
        if not (opening := self._follows(r"\s*[(\[{]", place)):
            return False
        depth = 0
        for char in self.text[opening.end() :]:
            depth += (char in "([{⟨") - (char in ")]}⟩")
            if depth < 0 or (char == "," and not depth):
                return not depth
        return False

    def keyword(self, match: re.Match[str]) -> None:
        self._emit(str(match.lastgroup), match[0])

    def index_range(self, match: re.Match[str]) -> bool | None:
        if self.brackets:
            return False
        found = match.groupdict()
        for index in re.findall("[a-z]", found.get("index") or found.get("between") or found.get("every") or ""):
            self.sizes.append((index, found.get("size") or found.get("top") or ""))
        if closing := self._follows(r"\s*\)", match.end()):
            self.at = closing.end()
        self._emit("_COMMA", ",", offset=match.start() - self.at)
        return None

    def only(self, match: re.Match[str]) -> None:
        while self._last_is("_COMMA", "BREAK"):
            self.tokens.pop()
        self._emit("ONLY", match["condition"])

    def total(self, match: re.Match[str]) -> None:
        below, above = _bare(match["below"] or ""), _bare((match["above"] or match["first"] or "").strip()[1:])
        self._emit("SUM", f"{below}^^{above}")

    def membership(self, match: re.Match[str]) -> None:
        self._emit("_IN", "∈")
        if match["set"]:
            self._emit("SET", _bare(match["set"]))

    def label(self, match: re.Match[str]) -> bool | None:
        if self.brackets or not self._last_is("_SUBJECT", "_COMMA", "BREAK"):
            return False
        self._emit("LABEL", match["label"])
        return None

    def equation_number(self, match: re.Match[str]) -> bool | None:
        """Such as (7.6) at the end of a line. Only its distance tells it from a factor."""
        has_formula = any(token.type in ("SENSE", "RELATION") for token in self.tokens)
        if self.brackets or not has_formula or not self._last_is(*_ENDS_ITEM, "_COMMA"):
            return False
        if match["gap"] == " " and not self._last_is("_COMMA"):
            advice = "Delete it, or put * before it."
            raise self._fault(f"this may be an equation's number or a factor. {advice}", match.end("gap"))
        return None

    def number(self, match: re.Match[str]) -> None:
        if self._last_is("_NORM_CLOSE") and not self.text[self.at - 1].isspace():
            raise self._fault(f"write ^{match[0]} for a power of the norm, or _{match[0]} for its kind.")
        if self._last_is("NUMBER") and not (len(self.tokens) > 1 and self.tokens[-2].type == "_POWER"):
            raise self._fault("expected a sign or a comma between two numbers.")
        self._emit("NUMBER", match[0])

    def subscript(self, match: re.Match[str]) -> None:
        text = _bare(match[1])
        self._emit("SUB", _GREEK_NAMES.get(text, text))

    def star(self, match: re.Match[str]) -> None:
        """A star on a letter is a mark where no factor follows, or where the text marks that letter elsewhere."""
        is_attached = self._last_is("NAME", "SUB") and not self.text[self.at - 1].isspace()
        is_mark = is_attached and self._follows(_NO_OPERAND_NEXT, match.end())
        if is_attached and not is_mark and self._follows(r"\s", match.end()):
            letter = re.split(r"[^\w{}]", self.text[: self.at])[-1].partition("_")[0]
            is_mark = re.search(rf"{re.escape(letter)}(?:_\w+)?\*{_NO_OPERAND_NEXT}", self.text)
        self._emit("MARK" if is_mark else "TIMES", "*")

    def prime(self, match: re.Match[str]) -> None:
        """w'x is a transpose; x' with no factor after it, and any ξᵢ', is another letter."""
        on_family = self._last_is("SUB") and self.tokens[-2:-1] != ["x"]
        is_mark = on_family or (
            self._last_is("NAME", "SUB") and self._follows(_NO_OPERAND_NEXT + r"|\s*[.·]", match.end())
        )
        self._emit("MARK" if is_mark else "TRANSPOSE", "'")

    def bar(self, match: re.Match[str]) -> None:
        is_norm = match[0] == "‖" or (not self._closes("|") and self.text.startswith("||", self.at))
        bracket, kind = ("‖", "_NORM") if is_norm else ("|", "_BAR")
        if self._closes(bracket):
            self.brackets.pop()
            self._emit(kind + "_CLOSE", bracket)
        else:
            self._open(kind + "_OPEN", bracket)
        self.at += 1 + (is_norm and match[0] == "|")

    def bracket(self, match: re.Match[str]) -> bool | None:
        char = {"<": "⟨", ">": "⟩"}.get(match[0], match[0])
        if char in _OPENING:
            self._open(_OPENING[char], char)
            return None
        if self.brackets and self.brackets[-1][0] == _CLOSING[char]:
            self.brackets.pop()
            self._emit("_RANGLE" if char == "⟩" else "_CLOSE", char)
            return None
        if match[0] == ">":
            return False
        unclosed = f"expected the end of the {self.brackets[-1][0]} before" if self.brackets else "nothing opens"
        raise self._fault(f"{unclosed} this {char}.")

    def word(self, match: re.Match[str]) -> None:
        word = self._first_word(match[0])
        end = self.at + len(word)
        name = _GREEK_NAMES.get(word, _WORDS.get(word, word))
        is_kernel = name in ("K", "k", "kappa") and self._is_call_with_comma(end)
        is_feature_map = name in ("phi", "Phi", "psi") and self._follows(r"\s*\(\s*\{?\s*[xz]", end)
        if word == "frac":
            self._emit("_FRACTION", word)
        elif is_kernel or is_feature_map:
            self._emit("FUNCTION", "dot" if is_kernel else "phi")
        elif word.lower() in FUNCTIONS or word == "√":
            end = self._function("sqrt" if word == "√" else word.lower(), end)
        elif word == "T" and self._last_is("NAME") and self.text[self.at - 1].islower() and match["more"]:
            self._emit("TRANSPOSE", word)
        else:
            self._emit("NAME", name)
            if digits := self._follows(r"\d+", end):
                self._emit("SUB", digits[0])
                end = digits.end()
        self.at = end

    def _first_word(self, letters: str) -> str:
        """The name that a run of letters starts with."""
        run = str((self._follows("[A-Za-z]+", self.at) or letters)[0])
        known = run in _WORDS or run.lower() in FUNCTIONS or run == "frac"
        if known or not run.isascii():
            return run
        is_product = re.fullmatch(rf"(?:[A-Z]|[a-z]?(?:{_GREEK_WORD}|sum))+[a-z]?|[a-z]T[a-z]", run)
        if len(run) > _LONGEST_PRODUCT and not is_product:
            return run
        return str((re.match(_GREEK_WORD, run) or run)[0]) if "\\" not in self.typed else run[0]

    def _function(self, name: str, end: int) -> int:
        below = self._follows(rf"\s*_\s*({_SUBSCRIPT})", end)
        text, end = (_bare(below[1]), below.end()) if below else ("", end)
        if below and name in ("max", "min"):
            self._emit("EXTREME", f"{name}_{text}")
        else:
            kind = "FUNCTION" if self._follows(r"\s*[(\[{]", end) else "PREFIX"
            self._emit(kind, f"{name}_{_GREEK_NAMES.get(text, text)}".rstrip("_"))
        return end


def _bare(text: str) -> str:
    """Without spaces and outer brackets."""
    text = re.sub(r"\s", "", re.sub(r"\s+in\s+", "∈", text))
    return text[1:-1] if text[:1] + text[-1:] in ("{}", "()") else text


def _with_separators(tokens: list[Token]) -> list[Token]:
    """A line break is a comma between two relations, and else a space. A comma next to nothing is dropped."""
    kept: list[Token] = []
    has_relation = False
    for place, token in enumerate(tokens):
        if token.type == "BREAK":
            if not (has_relation and _starts_item(tokens, place + 1)):
                continue
            token = Token("_COMMA", ",", token.start_pos)
        if token.type in _CLAUSES and kept and kept[-1].type == "_COMMA":
            kept.pop()
        if token.type == "_COMMA" and (not kept or kept[-1].type in {"_COMMA", *_CLAUSES}):
            continue
        is_boundary = token.type in _CLAUSES or (token.type == "_COMMA" and token != "inner")
        has_relation = token.type in ("RELATION", "_IN") or (has_relation and not is_boundary)
        kept.append(token)
    return kept[:-1] if kept and kept[-1].type == "_COMMA" else kept


def _starts_item(tokens: list[Token], start: int) -> bool:
    """Whether a line can stand alone: it starts with a letter or number, or with a sign and holds a relation."""
    if start == len(tokens) or tokens[start].type in ("RELATION", "TIMES", "DOT", "SLASH"):
        return False
    for place in range(start, len(tokens)):
        if tokens[place].type in ("RELATION", "_IN"):
            return True
        if tokens[place].type in ("BREAK", *_CLAUSES):
            break
    return tokens[start].type not in ("PLUS", "MINUS")


Action = Callable[[Tokeniser, re.Match[str]], bool | None]  # False declines the match


def _as(kind: str, value: str | None = None) -> Action:
    return lambda reader, match: reader._emit(kind, match[match.lastindex or 0] if value is None else value)


def _comma(reader: Tokeniser, match: re.Match[str]) -> None:
    reader._emit("_COMMA", "inner" if reader.brackets else ",")


def _relation(reader: Tokeniser, match: re.Match[str]) -> None:
    reader._emit("RELATION", _RELATIONS.get(match[0], match[0]))


_SPELLINGS: list[tuple[str, Action]] = [
    (_EQUATION_NUMBER, Tokeniser.equation_number),
    (_NAMED_CONSTRAINT, Tokeniser.label),
    (r"\s+|\.(?=\s*$)|\.(?=[ \t]*\n)", Tokeniser.space),
    (r"(?i:(?:arg\s*)?(?P<word>m(?:in|ax)(?:imi[sz]e)?|inf|sup))(?![A-Za-z])[.:]?", Tokeniser.sense),
    (
        rf"(?:{_FOR}(?:\s*[a-z]\s*(?:[:|]|with|such that))?|\bif\b|\bwhen\b)\s*(?P<condition>{CLASS_CONDITION})",
        Tokeniser.only,
    ),
    (rf"(?i:{_KEYWORD})(?:\s*:)?", Tokeniser.keyword),
    (rf"(?:\(\s*)?(?:{_FOR}\s*)?(?:{_RANGE})", Tokeniser.index_range),
    (rf"(?:\(\s*)?{_FOR}\s*(?P<every>[a-z](?:\s*,\s*[ijk](?![\w^]))?)(?![\w^])", Tokeniser.index_range),
    (r"(?P<label>[^\W\d][\w-]*)\s*:(?!=)", Tokeniser.label),
    (
        rf"(?:Σ|[sS]um(?![A-Za-z]))(?P<first>{_LIMIT})?"
        rf"(?:\s*_\s*(?P<below>{_BRACED}|\([^()]*\)|[a-z]=1|[i-n]{{2,3}}(?![\w^])|ij|[a-z]))?(?P<above>{_LIMIT})?",
        Tokeniser.total,
    ),
    (rf"(?:∈|in\b)\s*(?P<set>{_SET})?", Tokeniser.membership),
    (r"[,;⇒⟹→⇔]|<?=>|->|(?:and|so|hence|thus|therefore|gives)\b", _comma),
    (r"(?:\d+\.\d+|\d+\.(?![\w(])|\d+|(?<![\w)}])\.\d+)(?:[eE][-+]?\d+)?", Tokeniser.number),
    (rf"_\s*({_SUBSCRIPT})", Tokeniser.subscript),
    (r"\^\s*\{\s*\(\s*([i-n])\s*\)\s*\}|\^\(([i-n])\)", _as("SUB")),
    (r"\^\s*(?:T|\{\s*[Tt]\s*\})", _as("TRANSPOSE")),
    (r"\^\s*\{\s*([-+])\s*\}|\^([-+])(?![\d(.]|[A-Za-z](?!_))", _as("SUB")),
    (r"\^\s*(?:\*|\{\s*\*\s*\})", _as("MARK", "*")),
    (r"'|\^\s*(?:'|\{\s*'\s*\})", Tokeniser.prime),
    (f"[{''.join(ACCENTS.values())}]", _as("MARK")),
    (r"\*", Tokeniser.star),
    (r"[|‖]", Tokeniser.bar),
    (r"[()\[\]{}⟨⟩>]|<(?=[^<>=,\n]*[^\W\d][^<>=,\n]*,[^<>=,\n]*>(?!=))", Tokeniser.bracket),
    (r"<=|>=|=<|==|:=|[≤≥=<>]", _relation),
    (r"\^", _as("_POWER")),
    (r":|of\b", _as("_COLON")),
    (r"\+", _as("PLUS")),
    (r"-", _as("MINUS")),
    (r"/", _as("SLASH")),
    (r"×", _as("TIMES", "*")),
    (r"[.·@]", _as("DOT")),
    (r"∇", _as("_NABLA")),
    (r"∞", _as("NAME", "inf")),
    (rf"[A-Za-z{''.join(GREEK.values())}√](?=(?P<more>[A-Za-z]?))", Tokeniser.word),
]
_RULES = [(re.compile(pattern), action) for pattern, action in _SPELLINGS]
