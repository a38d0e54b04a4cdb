"""Runs the checks of claims, and reports what they found."""

import textwrap
import zlib
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any, get_args

import numpy as np

from optml.core.display import Report, Table
from optml.textbook.claims.claim import Claim, Finding, Verdict

_TEXT_WIDTH = 96


@dataclass(frozen=True, repr=False)
class ClaimResult(Report):
    """What the check of one claim found.

    Attributes
    ----------
    claim : Claim
        Its `name`, `topic`, `statement`, `verdict` and `basis`.
    findings : tuple of Finding
        The evidence, each piece with its `kind`, its `text`, and whether it is `ok`.
    error : str or None
        Why the check stopped early, or why its evidence does not suffice.
    ok : bool
        Whether the verdict was confirmed. A false claim is ok when its counterexample holds.

    Examples
    --------
    >>> import optml
    >>> optml.verify("zero-loss").results["zero-loss"].findings[0].kind
    'counterexample'
    """

    claim: Claim
    findings: tuple[Finding, ...]
    error: str | None

    @classmethod
    def of(cls, claim: Claim, seed: int) -> "ClaimResult":
        """Each claim has its own random stream, so its evidence does not depend on which others run."""
        rng = np.random.default_rng([seed, zlib.crc32(claim.name.encode())])
        findings: list[Finding] = []
        try:
            for finding in claim.check(rng):
                findings.append(finding)
        except Exception as error:
            return cls(claim, tuple(findings), f"The check raised {type(error).__name__}: {error}")
        unbacked = f'This evidence does not warrant "{claim.verdict}, {claim.basis}".'
        return cls(claim, tuple(findings), None if claim.is_backed_by(findings) else unbacked)

    @property
    def ok(self) -> bool:
        return self.error is None and all(finding.ok for finding in self.findings)

    def tables(self) -> list[Table]:
        claim = self.claim
        entries = [("claim", claim.statement), ("verdict", claim.ruling)]
        for finding in self.findings:
            entries.append((finding.kind if finding.ok else f"FAILED {finding.kind}", finding.text))
        if self.error is not None:
            entries.append(("FAILED", self.error))
        rows = []
        for label, text in entries:
            first, *rest = textwrap.wrap(text, _TEXT_WIDTH, break_on_hyphens=False)
            rows += [(label, first), *(("", line) for line in rest)]
        outcome = f"{claim.verdict}, {claim.basis}" if self.ok else "FAILED"
        return [Table(f"{claim.name}: {outcome}", (), rows)]

    def as_dict(self) -> dict[str, Any]:
        described = {name: value for name, value in vars(self.claim).items() if name != "check"}
        return described | {"ok": self.ok, "findings": list(map(asdict, self.findings)), "error": self.error}


@dataclass(frozen=True, repr=False)
class Verification(Report):
    """The outcome of `verify`.

    Attributes
    ----------
    results : dict of ClaimResult
        By the name of the claim.
    seed : int
        The seed of the sampled cases.
    ok : bool
        Whether every verdict was confirmed.
    failed : list of str
        The names of those that were not.

    Examples
    --------
    >>> import optml
    >>> optml.verify("zero-loss").failed
    []
    """

    results: dict[str, ClaimResult]
    seed: int

    @property
    def failed(self) -> list[str]:
        return [name for name, result in self.results.items() if not result.ok]

    @property
    def ok(self) -> bool:
        return not self.failed

    def __bool__(self) -> bool:
        return self.ok

    def tables(self) -> list[Table]:
        counts = Counter((result.claim.verdict, result.claim.basis) for result in self.results.values() if result.ok)
        rows = [(verdict, counts[verdict, "proved"], counts[verdict, "sampled"]) for verdict in get_args(Verdict)]
        title = f"Verdicts confirmed: {counts.total()} of {len(self.results)}, with seed {self.seed}"
        notes = [f"FAILED: {', '.join(self.failed)}"] if self.failed else []
        summary = Table(title, ("verdict", "proved", "only sampled"), rows, notes)
        return [*(table for result in self.results.values() for table in result.tables()), summary]

    def as_dict(self) -> dict[str, Any]:
        claims = [result.as_dict() for result in self.results.values()]
        return {"ok": self.ok, "seed": self.seed, "failed": self.failed, "claims": claims}
