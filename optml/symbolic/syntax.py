"""Parses typed mathematics into a tree. The text is never evaluated."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

from lark import Lark, Token, Tree, UnexpectedToken
from lark.lexer import Lexer

from optml.core.errors import InputError, SizeLimitError
from optml.symbolic.spelling import Spelled, StatementError, fault, plain_spelling
from optml.symbolic.tokens import Tokeniser

MAX_LENGTH = 20_000  # characters; a page of LaTeX has about 3,000
MAX_DEPTH = 50  # levels of the tree; a textbook's deepest formula has about 15

_EXPECTED = {
    "SENSE": '"minimise" or "maximise"',
    "NAME": "a letter",
    "NUMBER": "a number",
    "_OPEN": "a bracket",
    "PLUS": "a sign",
    "RELATION": "one of ≤, = and ≥",
    "_COMMA": "a comma",
    "_CLOSE": "a closing bracket",
    "_OVER": '"over"',
    "_SUBJECT": '"subject to"',
    "SET": "a set such as ℝ",
}


@dataclass(frozen=True)
class Node:
    """A rule of the grammar, or a token. `at` is where it starts in the typed text.

    A letter's `text` is its name with its marks, and `below` lists its subscripts as typed.
    """

    kind: str
    text: str = ""
    parts: tuple["Node", ...] = ()
    at: int = 0
    below: tuple[str, ...] = ()

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()


@dataclass(frozen=True)
class Parsed:
    """A tree, with the text that it came from and the ranges that the text gave to its indices."""

    typed: str
    tree: Node
    sizes: tuple[tuple[str, str], ...]

    def fault(self, node: Node, message: str) -> StatementError:
        return fault(self.typed, node.at, message)


class _Ready(Lexer):
    """Stands in for lark's lexer, since the tokens are fed by hand."""

    def __init__(self, settings: object) -> None:
        pass

    def lex(self, *_: object) -> Iterator[Token]:
        return iter(())


@cache
def _parser() -> Lark:
    grammar = files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer=_Ready, start=["statement", "items"])


def spell(typed: object) -> Spelled:
    """The plain spelling of a text that is within the limit."""
    if not isinstance(typed, str):
        raise InputError(f"Expected mathematics as text, not a {type(typed).__name__}.")
    if len(typed) > MAX_LENGTH:
        raise SizeLimitError(f"The text has {len(typed):,} characters, and the limit is {MAX_LENGTH:,}.")
    return plain_spelling(typed)


def parse(typed: str, start: str | None = "items", spelled: Spelled | None = None) -> Parsed:
    """The tree of a "statement", or of "items" with commas between them. With None, whichever the text is."""
    read = Tokeniser(typed, spelled or spell(typed))
    if start is None:
        start = "statement" if read.tokens and read.tokens[0].type == "SENSE" else "items"
    parser = _parser().parse_interactive("", start=start)
    try:
        for token in read.tokens:
            parser.feed_token(token)
        tree = parser.feed_token(Token("$END", "", len(typed.rstrip())))
    except UnexpectedToken as error:
        *others, last = [words for kind, words in _EXPECTED.items() if kind in error.expected] or ["the end"]
        ending = ", but the text ends" if error.token.type == "$END" else ""
        wanted = f"{', '.join(others)} or {last}" if others else last
        raise fault(typed, error.token.start_pos or 0, f"expected {wanted}{ending}.") from None
    return Parsed(typed, _node(tree, 0), tuple(read.sizes))


def _node(tree: Tree[Token] | Token | None, depth: int) -> Node:
    if tree is None:
        return Node("nothing")
    if isinstance(tree, Token):
        return Node(tree.type, str(tree), at=tree.start_pos or 0)
    if depth > MAX_DEPTH:
        raise SizeLimitError(f"The formula is nested more than {MAX_DEPTH} levels deep.")
    parts = tuple(_node(child, depth + 1) for child in tree.children)
    kind, at = str(tree.data), next((part.at for part in parts if part.kind != "nothing"), 0)
    if kind in ("number", "letter"):
        return Node(kind, parts[0].text, at=at)
    if kind in ("call", "total", "extreme"):
        arguments = parts[1].parts if kind == "call" and parts[1].kind == "several" else parts[1:]
        return Node(kind, parts[0].text, arguments, at)
    if kind in ("subscript", "mark"):
        return _scripted(*parts)
    if kind == "name":
        letter = Node("letter", parts[0].text, at=at)
        for script in parts[1:]:
            letter = _scripted(letter, script)
        return letter
    if kind in ("negative", "transpose"):
        return Node(kind, parts=parts[1:] if kind == "negative" else parts[:1], at=at)
    if kind == "sum":
        return _signed_sum(parts, at)
    return Node(kind, parts=parts, at=at)


def _signed_sum(parts: tuple[Node, ...], at: int) -> Node:
    terms, negate = [], False
    for part in parts:
        if part.kind in ("PLUS", "MINUS"):
            negate ^= part.kind == "MINUS"
        else:
            terms.append(Node("negative", parts=(part,), at=part.at) if negate else part)
            negate = False
    return Node("sum", parts=tuple(terms), at=at)


def _scripted(base: Node, script: Node) -> Node:
    """A subscript or mark belongs to the letter or norm, even where it is typed after a power."""
    if base.kind in ("power", "transpose") and base.parts[0].kind in ("letter", "norm", "absolute"):
        return replace(base, parts=(_scripted(base.parts[0], script), *base.parts[1:]))
    if base.kind == "letter":
        if script.kind == "MARK":
            return replace(base, text=base.text + script.text)
        return replace(base, below=(*base.below, script.text))
    if script.kind == "MARK":
        return Node("misplaced", script.text, at=script.at)
    if script.text == "+":
        return Node("call", "pos", (base,), base.at)
    if base.kind in ("norm", "absolute") and not base.text:
        return replace(base, kind="norm", text=script.text)
    return Node("component", script.text, (base,), base.at)
