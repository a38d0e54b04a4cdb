"""A claim, and the kinds of evidence that its check can give."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar

from numpy.random import Generator

Case = TypeVar("Case")
Verdict: TypeAlias = Literal["true", "conditional", "false"]
Basis: TypeAlias = Literal["proved", "sampled"]
Findings: TypeAlias = Iterator["Finding"]
Check: TypeAlias = Callable[[Generator], Findings]


@dataclass(frozen=True)
class Finding:
    """One piece of evidence. `ok` is whether the computation bore the text out."""

    kind: Literal["proof", "counterexample", "sample", "remark"]
    text: str
    ok: bool


def proof(text: str, ok: object) -> Finding:
    """A symbolic identity, for any size and dimension, from which the whole statement follows."""
    return Finding("proof", text, bool(ok))


def counterexample(text: str, ok: object) -> Finding:
    """A case in exact arithmetic that breaks the statement, taken without its condition."""
    return Finding("counterexample", text, bool(ok))


def remark(text: str, ok: object) -> Finding:
    """A related fact. It is checked too, but the verdict does not rest on it."""
    return Finding("remark", text, bool(ok))


def sample(text: str, cases: Iterable[Case], holds: Callable[[Case], object]) -> Finding:
    """A general statement tried on some cases. That is sampling even if each case is computed exactly."""
    count = 0
    for count, case in enumerate(cases, 1):
        if not holds(case):
            return Finding("sample", f"{text}: not so in case {count}, {case}.", False)
    return Finding("sample", f"{text}, in {count} cases.", count > 0)


@dataclass(frozen=True)
class Claim:
    """`note` is the condition of a conditional claim, or what holds in place of a false one."""

    name: str
    topic: str
    statement: str
    verdict: Verdict
    basis: Basis
    note: str | None
    check: Check

    @property
    def ruling(self) -> str:
        """The verdict and its note, as a sentence."""
        return {"true": "True.", "conditional": f"True if {self.note}", "false": f"False: {self.note}"}[self.verdict]

    def is_backed_by(self, findings: Iterable[Finding]) -> bool:
        """Whether evidence of these kinds warrants this verdict and this basis."""
        kinds = {finding.kind for finding in findings}
        if self.verdict == "false":
            return "counterexample" in kinds and "proof" not in kinds and self.basis == "proved"
        if ("counterexample" in kinds) != (self.verdict == "conditional"):
            return False
        if self.basis == "proved":
            return "proof" in kinds
        return "sample" in kinds and "proof" not in kinds


class Topic:
    """Collects claims. Each method decorates a check, whose name, with hyphens, becomes the claim's."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.claims: list[Claim] = []

    def true(self, statement: str, *, basis: Basis) -> Callable[[Check], Check]:
        return self._adding(statement, "true", basis, None)

    def conditional(self, statement: str, *, condition: str, basis: Basis) -> Callable[[Check], Check]:
        return self._adding(statement, "conditional", basis, condition)

    def false(self, statement: str, *, instead: str) -> Callable[[Check], Check]:
        return self._adding(statement, "false", "proved", instead)

    def _adding(self, statement: str, verdict: Verdict, basis: Basis, note: str | None) -> Callable[[Check], Check]:
        def add(check: Check) -> Check:
            name = check.__name__.replace("_", "-")
            self.claims.append(Claim(name, self.name, statement, verdict, basis, note, check))
            return check

        return add
