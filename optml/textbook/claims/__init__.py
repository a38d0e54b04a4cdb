"""What textbooks say about the perceptron and the SVM, as claims with a verdict and a check that computes why."""

from collections.abc import Iterable
from difflib import get_close_matches

from optml.core.errors import InputError
from optml.core.validation import whole
from optml.textbook.claims import (
    descent_claims,
    duality_claims,
    kernel_claims,
    loss_claims,
    margin_claims,
    perceptron_claims,
    selection_claims,
)
from optml.textbook.claims.claim import Claim, Finding
from optml.textbook.claims.verification import ClaimResult, Verification

__all__ = ["CLAIMS", "Claim", "ClaimResult", "Finding", "Verification", "verify"]

_TOPICS = [
    loss_claims.topic,
    descent_claims.topic,
    perceptron_claims.topic,
    margin_claims.topic,
    duality_claims.topic,
    kernel_claims.topic,
    selection_claims.topic,
]
CLAIMS = {claim.name: claim for topic in _TOPICS for claim in topic.claims}


def verify(names: str | Iterable[str] | None = None, seed: int = 0) -> Verification:
    """Check what textbooks claim about the perceptron and the SVM, by computing the evidence or a counterexample.

    Parameters
    ----------
    names : str or list of str, optional
        Claims, or the topics "loss", "descent", "perceptron", "margin", "duality", "kernels" and "selection". By
        default, all. `optml.textbook.claims.CLAIMS` is the catalogue.
    seed : int, default=0
        Picks the sampled cases. A claim gets the same cases alone as with others.

    Returns
    -------
    Verification
        It is `ok` if every verdict is confirmed. A check that raises an error counts as failed.

    Examples
    --------
    >>> import optml
    >>> report = optml.verify("unique-intercept")
    >>> report.ok, report.results["unique-intercept"].claim.verdict
    (True, 'false')
    """
    seed = whole(seed, "seed", 0)
    claims = CLAIMS if names is None else _select(names)
    return Verification({name: ClaimResult.of(claim, seed) for name, claim in claims.items()}, seed)


def _select(names: str | Iterable[str]) -> dict[str, Claim]:
    wanted = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not wanted:
        raise InputError("names is empty. Name a claim or a topic, or leave names out to check them all.")
    groups = {topic.name: topic.claims for topic in _TOPICS} | {name: [claim] for name, claim in CLAIMS.items()}
    for name in wanted:
        if not isinstance(name, str) or name not in groups:
            text = str(name).lower()
            near = [known for known in groups if text in known] or get_close_matches(text, groups)
            advice = f"Did you mean {' or '.join(near)}?" if near else f"Choose from {', '.join(groups)}."
            raise InputError(f"There is no claim or topic called {name!r}. {advice}")
    return {claim.name: claim for name in wanted for claim in groups[name]}
