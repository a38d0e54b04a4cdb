"""Reads a statement: which letters are unknowns, data and parameters, and what the constraints are."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from optml.core.errors import InputError, SizeLimitError
from optml.symbolic import algebra
from optml.symbolic.algebra import FEATURES, POINTS, Entry, Expr, letter_of, name_of
from optml.symbolic.convexity import require_convex
from optml.symbolic.formulas import POINT, Builder, Vocabulary, index_letters, with_plain_names
from optml.symbolic.shapes import Shapes, factors_of
from optml.symbolic.spelling import Spelled
from optml.symbolic.statement import DATA_LETTERS, Statement, Target
from optml.symbolic.syntax import Node, Parsed, parse, spell

MAX_UNKNOWNS, MAX_CONSTRAINTS = 40, 80  # letters and lines, each of which may stand for a whole family

# Where "over" is left out, these are the unknowns.
_USUAL_WITH_DATA = re.compile(r"(?:w|b|c|a|v|R|rho|theta|beta|alpha)(?:_0)?")
_USUAL_COSTS = ("C", "c", "s")
_USUAL_SCALARS = re.compile(r"[u-z]|\w+_\d+")
_USUAL_VECTORS = ("x", "w", "beta", "z", "u", "v", "alpha", "lambda", "nu", "p", "y")

_DEFINED_FUNCTION = re.compile(r"\b(?:where|with)\s*([a-z])\s*\(\s*x\s*\)\s*=((?:[⟨<][^⟩>]{1,40}[⟩>]|[^,\n⟨<]){1,200})")
_ZERO = Node("number", "0")


@lru_cache(256)
def read_statement(text: str, target: Target | None = None) -> Statement:
    """A convex problem from its text. `target` overrides the rule that yᵢ is a label and tᵢ a real value."""
    return require_convex(read_any(parse_text(text, "statement"), target=target))


def parse_text(text: str, start: str | None) -> Parsed:
    """The tree, with any "where f(x) = …" put in its places."""
    if not isinstance(text, str) or text.strip():
        return parse(text, start, _with_function_in_place(spell(text)))
    raise InputError("The text is empty. A statement starts with minimise or maximise.")


def _with_function_in_place(spelled: Spelled) -> Spelled:
    if not (found := _DEFINED_FUNCTION.search(spelled.text)):
        return spelled
    name, body = found.groups()

    def at_point(call: re.Match[str]) -> str:
        return "(" + re.sub(r"(?<![A-Za-z])x(?![\w^])", lambda _: call[1], body.rstrip(". ")) + ")"

    rest = spelled.rewritten(_DEFINED_FUNCTION.pattern, " ")
    return rest.rewritten(rf"(?<![A-Za-z]){name}\s*\(\s*(x(?:[^()]|\([a-z]\)){{1,20}})\)", at_point)


@dataclass
class _Line:
    """A chain such as 0 ≤ αᵢ ≤ C: its sides, and the signs between them."""

    sides: list[Node]
    signs: list[Node]
    label: str = ""
    only: Node | None = None


@dataclass
class _Clauses:
    """What the clauses of a statement declare."""

    parsed: Parsed
    unknowns: list[Node] = field(default_factory=list)
    lines: list[_Line] = field(default_factory=list)
    definitions: dict[str, tuple[Node, Node]] = field(default_factory=dict)
    ranks: dict[str, int] = field(default_factory=dict)
    targets: dict[str, Target] = field(default_factory=dict)

    def declare(self, items: Sequence[Node]) -> None:
        for item in items:
            sides = list(item.parts[1].parts[::2]) if item.parts[1].kind == "chain" else [item.parts[1].parts[0]]
            subject = sides[1] if len(sides) == 3 or (sides[0].kind == "number" and sides[1:]) else sides[0]
            for letter in subject.parts if subject.kind == "several" else [subject]:
                if letter.kind != "letter":
                    raise self.parsed.fault(letter, "expected an unknown's letter, such as w or xi_i.")
                self.unknowns.append(letter)
            if len(item.parts[1].parts) > 1:
                self.constrain([item])

    def constrain(self, items: Sequence[Node], may_define: bool = False) -> None:
        """Letters that stand alone share the next relation, as in ξᵢ, ξᵢ* ≥ 0."""
        waiting: list[Node] = []
        for item in items:
            label, body, only = item.parts
            if len(body.parts) == 1:
                waiting.append(body.parts[0])
                continue
            first, before = body.parts[0], len(self.lines)
            is_equation = [part.text for part in body.parts[1::2]] == ["=="]
            if may_define and is_equation and first.kind == "letter":
                self.definitions[first.text] = (first, body.parts[2])
                continue
            for subject in [*waiting, first]:
                if subject.kind != "letter" and waiting:
                    raise self.parsed.fault(waiting[0], "this is no constraint: expected one of ≤, = and ≥ in it.")
                if body.kind == "member":
                    self._member(subject, body.parts[1])
                else:
                    sides, signs = [subject, *body.parts[2::2]], list(body.parts[1::2])
                    self.lines.append(_Line(sides, signs, label.text, only if only.kind == "ONLY" else None))
            if before and len(self.lines) > before:
                _share_bounds(self.lines[before - 1], self.lines[before:])
            waiting = []
        if waiting:
            raise self.parsed.fault(waiting[0], "this is no constraint: expected one of ≤, = and ≥ in it.")

    def _member(self, subject: Node, where: Node) -> None:
        at_most = Node("RELATION", "<=", at=where.at)
        if where.kind == "several" and len(where.parts) == 2:
            self.lines.append(_Line([where.parts[0], subject, where.parts[1]], [at_most, at_most]))
        elif where.kind != "SET" or subject.kind != "letter":
            raise self.parsed.fault(where, "expected a letter in ℝ, in ℝ^d or in an interval such as [0, C].")
        elif "1" in where.text and where.text[0] not in "ℝRHF":
            if subject.text not in ("y", "t"):
                raise self.parsed.fault(subject, "only a label can be ±1. For an unknown that is not convex.")
            self.targets[subject.text] = "classes"
        else:
            space = re.sub(r"[_^]\{?(?:\++|≥0|>=0)\}?", "", where.text)
            n_axes = 2 if "×" in space else int("^" in space or space in "HF")
            self.ranks[subject.text] = n_axes + len(subject.below) * (n_axes == 0 or subject.text == "x")
            if subject.text == "y":
                self.targets["y"] = "values"
            if space != where.text:
                self.lines.append(_Line([subject, _ZERO], [Node("RELATION", ">=")]))


def _share_bounds(before: _Line, after: Sequence[_Line]) -> None:
    """0 ≤ αᵢ, αᵢ* ≤ C bounds both families on both sides."""
    pair = [before, after[0]]
    if any(len(line.sides) != 2 or line.signs[0].text != "<=" or line.label for line in pair):
        return
    (low, first), (second, high) = before.sides, after[0].sides
    are_families = first.kind == second.kind == "letter" and first.below and first.below == second.below
    if are_families and not any(part.below for bound in (low, high) for part in bound.walk()):
        before.sides, before.signs = [low, first, high], before.signs * 2
        for line in after:
            line.sides, line.signs = [low, *line.sides], line.signs * 2


def read_any(parsed: Parsed, given: Vocabulary | None = None, target: Target | None = None) -> Statement:
    """A statement that may not be convex. With `given` letters, every other one is an unknown unless "over" says."""
    indices = index_letters(parsed, (given or Vocabulary()).indices)
    sense, below, listed, head, *rest = with_plain_names(parsed.tree, indices).parts
    clauses = _Clauses(parsed, list(listed.parts))
    clauses.declare(below.parts)
    for clause in rest:
        if clause.kind == "over":
            clauses.declare(clause.parts[0].parts)
        else:
            clauses.constrain(clause.parts[0].parts, may_define=clause.kind == "where")
    for sign in head.parts[1::2]:
        if sign.text != "==" or len(head.parts) > 3:
            raise parsed.fault(sign, 'expected "subject to" before the first constraint.')
    objective = head.parts[-1]
    for name in {node.text for node in clauses.unknowns} & set(clauses.definitions):
        clauses.lines.append(_Line(list(clauses.definitions.pop(name)), [Node("RELATION", "==")]))
    if len(clauses.lines) > MAX_CONSTRAINTS:
        raise SizeLimitError(f"A statement has at most {MAX_CONSTRAINTS} constraints. Write them with an index.")

    chains = [Node("chain", parts=tuple(line.sides)) for line in clauses.lines]
    trees = [objective, *chains, *(body for _, body in clauses.definitions.values())]
    letters = [node for tree in trees for node in tree.walk() if node.kind == "letter"]
    conditions = [node.text for tree in trees for node in tree.walk() if node.kind == "total"]
    conditions += [line.only.text for line in clauses.lines if line.only]
    letters += [Node("letter", name, below=("i",)) for name in re.findall(r"[yt](?=[_^])", " ".join(conditions))]

    unknowns = _declared(clauses, letters) or _undeclared(parsed, clauses, trees, letters, given)
    if given is not None:  # a book writes "max over α" and keeps μᵢ in the constraints
        families = {node.text for node in letters if node.below} - set(unknowns)
        unknowns += [name for name in _undeclared(parsed, clauses, trees, letters, given) if name in families]
    if len(unknowns) > MAX_UNKNOWNS:
        raise SizeLimitError(f"A statement has at most {MAX_UNKNOWNS} unknown letters. Write them with an index.")
    vocabulary = given or _data_vocabulary(letters, unknowns, clauses, target)
    known = {name: entry for name, entry in vocabulary.letters.items() if name not in unknowns}
    vocabulary = replace(vocabulary, letters=known, indices=indices)
    builder = _builder(parsed, vocabulary, trees + clauses.unknowns, [objective], unknowns, clauses)
    return _built(builder, sense.text, objective, clauses.lines, unknowns, letters)


def _declared(clauses: _Clauses, letters: Sequence[Node]) -> list[str]:
    """The unknowns after "over". There x stands for x₁, x₂ and so on, and slacks ξᵢ need not be listed."""
    used = list(dict.fromkeys(node.text for node in letters))
    unknowns = []
    for node in clauses.unknowns:
        members = sorted((name for name in used if re.fullmatch(rf"{node.text}_\d+", name)), key=_naturally)
        if node.text not in used and not members:
            raise clauses.parsed.fault(node, f"the unknown {node.text} occurs nowhere in the problem.")
        unknowns += [node.text] if node.text in used else members
    if unknowns:
        unknowns += [node.text for node in letters if node.below and node.text.startswith("xi")]
    return list(dict.fromkeys(unknowns))


def _naturally(name: str) -> tuple[str, str]:
    stem, _, tag = name.partition("_")
    return stem, tag.zfill(9)


def _undeclared(
    parsed: Parsed, clauses: _Clauses, trees: Sequence[Node], letters: Sequence[Node], given: Vocabulary | None
) -> list[str]:
    """The unknowns of a statement without "over"."""
    limits = Builder(parsed, Vocabulary(), Shapes([], [], {}, ())).limits
    names = [
        name for name in dict.fromkeys(node.text for node in letters) if name not in {*clauses.definitions, *limits}
    ]
    indexed = {node.text for node in letters if node.below}
    has_vectors = any(_is_vector_notation(node) for tree in trees for node in tree.walk())
    if given is not None:
        customary = {"K", "X", "I", *given.letters, *given.sizes}
        return [name for name in names if name not in customary and (name != "e" or name in indexed)]
    x_is_bare = any(node.text == "x" and not node.below for node in letters)
    if not x_is_bare and (indexed & {"y", "t"} or ("x" in indexed and (has_vectors or "w" in names))):
        families = indexed - {*DATA_LETTERS, *_USUAL_COSTS, "K"}
        found = [
            name for name in names if name in families or (_USUAL_WITH_DATA.fullmatch(name) and name not in indexed)
        ]
        found = [name for name in found if name not in families or not _is_weight(name, trees, found)]
        return sorted(found, key=lambda name: (name in indexed and name != "w", name in ("b", "rho") or "_0" in name))
    if has_vectors or indexed:
        found = [name for name in _USUAL_VECTORS if name in names][:1]
    else:
        found = sorted([name for name in names if _USUAL_SCALARS.fullmatch(name)] or names, key=_naturally)
    if not found:
        raise parsed.fault(trees[0], 'name the unknowns after the objective, as in "over w, b".')
    return found


def _is_weight(name: str, trees: Sequence[Node], unknowns: Sequence[str]) -> bool:
    """Whether a letter only ever multiplies an unknown, as pᵢ does in Σ pᵢξᵢ. As an unknown it could not be convex."""
    nodes = [node for tree in trees for node in tree.walk()]
    n_weighing = 0
    for product in (node for node in nodes if node.kind == "product"):
        factors = [factor for sign, factor in factors_of(product) if sign != "/"]
        held = {part.text for factor in factors for part in factor.walk() if part.kind == "letter"}
        if held & set(unknowns) - {name}:
            n_weighing += sum(factor.kind == "letter" and factor.text == name for factor in factors)
    return n_weighing == sum(node.kind == "letter" and node.text == name for node in nodes)


def _is_vector_notation(node: Node) -> bool:
    if node.kind == "norm":
        return node.parts[0].kind != "several"
    if node.kind == "DOT":
        return node.text != "·"
    return node.kind in ("inner", "transpose") or node.text in ("dot", "norm")


def _data_vocabulary(
    letters: Sequence[Node], unknowns: Sequence[str], clauses: _Clauses, target: Target | None
) -> Vocabulary:
    indexed = {node.text for node in letters if node.below} - {*unknowns, *clauses.definitions}
    if "x" in unknowns or indexed.isdisjoint(DATA_LETTERS):
        return Vocabulary()
    if indexed >= {"y", "t"}:
        node = next(node for node in letters if node.text == "t")
        raise clauses.parsed.fault(node, "a point has a label y_i or a target t_i, not both. Use another letter.")
    data = {"x": algebra.generic(POINT, [POINTS, FEATURES])}
    for name in indexed & {"y", "t"}:
        kind = target or clauses.targets.get(name) or ("classes" if name == "y" else "values")
        letter = algebra.Sign(name, real=True, nonzero=True) if kind == "classes" else sp.Symbol(name, real=True)
        data[name] = algebra.generic(letter, [POINTS])
    return Vocabulary(data, {"n": POINTS})


class ChainedRelation(NamedTuple):
    """The sides of a formula such as 0 ≤ αᵢ ≤ C, and the signs between them."""

    sides: list[Expr]
    signs: list[str]


def read_formulas(
    parsed: Parsed, vocabulary: Vocabulary, bare: bool = False
) -> tuple[list[ChainedRelation], list[Expr]]:
    """A line of a derivation, and its new letters. If `bare`, its first chain needs no sign."""
    vocabulary = replace(vocabulary, indices=index_letters(parsed, vocabulary.indices))
    items = list(with_plain_names(parsed.tree, vocabulary.indices).parts)
    clauses = _Clauses(parsed)
    if bare and items[0].parts[1].kind == "chain":
        chain = items.pop(0).parts[1]
        clauses.lines.append(_Line(list(chain.parts[::2]), list(chain.parts[1::2])))
    clauses.constrain(items)
    trees = [Node("chain", parts=tuple(line.sides)) for line in clauses.lines]
    letters = [node for tree in trees for node in tree.walk() if node.kind == "letter"]
    new = _undeclared(parsed, clauses, trees, letters, vocabulary)
    builder = _builder(parsed, vocabulary, trees, clauses.lines[0].sides * bare, new, clauses)
    builder.takes_derivatives = True
    raw = [[side.expression for side in builder.sides(line.sides, line.only)] for line in clauses.lines]
    builder.settle()
    chains = [
        ChainedRelation(builder.finished(*sides), [sign.text for sign in line.signs])
        for sides, line in zip(raw, clauses.lines, strict=True)
    ]
    return chains, list(map(builder.entry, new))


def _builder(
    parsed: Parsed,
    vocabulary: Vocabulary,
    trees: Sequence[Node],
    scalars: Sequence[Node],
    unknowns: Sequence[str],
    clauses: _Clauses,
) -> Builder:
    """A builder that knows each letter's shape. A parameter is positive if it is a number, or one for each point."""
    ranks = {name: len(head.below) for name, (head, _) in clauses.definitions.items() if head.below}
    ranks |= dict.fromkeys(vocabulary.sizes, 0) if vocabulary.has_data else {}
    letters = [node for tree in trees for node in tree.walk() if node.kind == "letter"]
    if vocabulary.has_data:
        numbers = {"b", "C"} - {node.text for node in letters if node.below}
        ranks |= dict.fromkeys(numbers & {"C", *unknowns}, 0)
        ranks |= {node.text: 2 for node in letters if node.text in ("K", "X") and node.text not in unknowns}
    ranks |= clauses.ranks | {name: len(algebra.indices_of(entry)) for name, entry in vocabulary.letters.items()}
    shapes = Shapes(trees, scalars, ranks, unknowns)

    def symbol(name: str) -> Expr:
        rank = shapes.ranks.get(name, 0)
        is_number = rank == 0 or (vocabulary.has_data and rank == shapes.written.get(name) == 1)
        return sp.Symbol(name, positive=True) if is_number and name not in unknowns else sp.Symbol(name, real=True)

    builder = Builder(parsed, vocabulary, shapes, symbol)
    builder.definitions = dict(clauses.definitions)
    return builder


def _built(
    builder: Builder, sense: str, head: Node, lines: Sequence[_Line], names: Sequence[str], letters: Sequence[Node]
) -> Statement:
    (value,) = builder.sides([head])
    if value.axes or algebra.free_indices(value.expression):
        why = (
            "a vector. Take its norm, ||w||, or a sum"
            if value.axes
            else "one number for each index. Put sum_i before it"
        )
        raise builder.parsed.fault(head, f"the objective must be one number, and a term of this is {why}.")
    raw = [[side.expression for side in builder.sides(line.sides, line.only)] for line in lines]
    builder.settle()
    one_class: list[Expr] = []
    (objective,) = builder.finished(value.expression)
    unknowns = tuple(map(builder.entry, names))

    constraints: list[Expr] = []
    labels, assumptions = [], []
    for line, sides in zip(lines, raw, strict=True):
        for place, sign in enumerate(line.signs):
            left, right = builder.finished(*sides[place : place + 2])
            formula = algebra.relation(left, sign.text, right)
            if not algebra.holds(formula, unknowns) and algebra.letters_in(formula):
                assumptions.append(formula)
            elif sign.text in "<>":
                raise builder.parsed.fault(sign, f"a strict inequality has no optimum on its edge. Write {sign.text}=.")
            elif (
                line.only
                and constraints
                and constraints[-1] in one_class
                and (both := _joined(constraints[-1], formula))
            ):
                constraints[-1] = both[0]
            else:
                one_class += [formula] if line.only else []
                constraints.append(formula)
                labels.append(line.label or f"constraint {len(constraints)}")

    vocabulary = builder.vocabulary
    data = tuple(entry for name, entry in vocabulary.letters.items() if vocabulary.has_data and name in DATA_LETTERS)
    used = set().union(*map(algebra.letters_in, [objective, *constraints, *assumptions]))
    others = {letter.name for letter in used if not isinstance(letter, algebra.Size) and letter != algebra.IDENTITY}
    others = (others | set(vocabulary.letters)) - {*names, *map(name_of, data)}
    builder.shapes.ranks |= {name: 0 for name in others if name not in builder.shapes.ranks}
    order = [node.text for node in letters] + sorted(others)
    parameters = tuple(builder.entry(name) for name in sorted(others, key=order.index))
    statement = Statement(
        sense, objective, unknowns, tuple(constraints), tuple(_numbered(labels)), data, parameters, tuple(assumptions)
    )
    return _with_definite_matrices(replace(statement, sizes=builder.sizes, indices=vocabulary.indices), vocabulary)


def _joined(first: Expr, second: Expr) -> list[Expr]:
    """Two inequalities on opposite classes as one, such as yᵢ(w·xᵢ + b) ≥ 1. Else nothing."""
    slacks = [algebra.surplus(constraint) for constraint in (first, second)]
    if "==" in (first.rel_op, second.rel_op) or not algebra.is_zero(slacks[0] * algebra.renamed(slacks[1], {})):
        return []
    return [algebra.relation(algebra.expand(sp.Add(*slacks)), ">=")]


def _numbered(labels: Sequence[str]) -> Iterator[str]:
    for place, label in enumerate(labels):
        yield label if labels.count(label) == 1 else f"{label} {labels[: place + 1].count(label)}"


def _with_definite_matrices(statement: Statement, vocabulary: Vocabulary) -> Statement:
    """The matrix of a quadratic form, as in xᵀPx, is taken to be symmetric and positive definite."""
    square = {
        letter_of(entry)
        for entry in statement.parameters
        if len(set(algebra.dimensions_of(entry))) == 1 < len(algebra.indices_of(entry))
        and name_of(entry) not in vocabulary.letters
    }
    found = set()
    for formula in [statement.objective, *map(algebra.surplus, statement.constraints)] if square else []:
        for term, _ in algebra.terms(formula, powers=False):
            matrices = [factor for factor in sp.Mul.make_args(term) if letter_of(factor) in square]
            if algebra.degree(term, statement.unknowns) == 2 and len(matrices) == 1 and isinstance(matrices[0], Entry):
                found.add(letter_of(matrices[0]))
    if not found:
        return statement
    changes = {letter: algebra.Definite(letter.name, real=True) for letter in found}
    return replace(
        statement,
        objective=statement.objective.xreplace(changes),
        constraints=tuple(algebra.on_both_sides(lambda side: side.xreplace(changes), c) for c in statement.constraints),
        parameters=tuple(entry.xreplace(changes) for entry in statement.parameters),
    )
