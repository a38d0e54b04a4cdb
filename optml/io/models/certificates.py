"""The certificate that a fit earned. It is a record: checking it again would take the training data."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from optml.certificate import CONDITIONS, Certificate
from optml.estimators.base import CertifiedEstimator
from optml.io.models.fields import Fields
from optml.solvers.backends import SolverReport

_FIGURES = ("primal", "dual", "gap", "rounding", "tol", "unit")
_ASSUMED = "Convexity was assumed"  # how a file with no `convex` field says it


def stored_certificate(certificate: Certificate) -> dict[str, Any]:
    conditions = {
        name: {"statement": words, "residual": certificate.residuals[name], "worst": certificate.worst_points[name]}
        for name, words in zip(CONDITIONS, certificate.statements, strict=True)
    }
    return {
        **{name: float(getattr(certificate, name)) for name in _FIGURES},
        "conditions": conditions,
        "worst_equation": certificate.worst_equation,
        "notes": certificate.notes,
        "convex": certificate.convex,
        "pairs": [stored_certificate(part) for part in certificate.pairs.values()],
    }


def restored_certificate(fields: Fields, problems: Sequence[tuple[Any, Any]] = ()) -> Certificate:
    """With a certificate of its own for each of the `problems`, which are pairs of classes."""
    parts = {name: fields.part("conditions").part(name) for name in CONDITIONS}
    pairs = fields.parts("pairs", count=len(problems))
    figures: dict[str, Any] = {name: fields.number(name, finite=False) for name in _FIGURES}
    notes = tuple(fields.listed("notes", str))
    return Certificate(
        **figures,
        residuals={name: part.number("residual", finite=False) for name, part in parts.items()},
        worst_points={name: part.whole("worst") if part.has("worst") else None for name, part in parts.items()},
        statements=tuple(part.text("statement") for part in parts.values()),
        worst_equation=fields.text("worst_equation"),
        notes=notes,
        convex=fields.flag("convex") if fields.has("convex") else not any(_ASSUMED in note for note in notes),
        pairs=dict(zip(problems, map(restored_certificate, pairs), strict=True)),
    )


def stored_record(estimator: CertifiedEstimator) -> dict[str, Any]:
    """The certificate, who found the answer, and that solver's own figures. Its time is left out: it never repeats."""
    report, raw = estimator.report_, estimator.raw_certificate_
    return {
        "certificate": stored_certificate(estimator.certificate_),
        "solved_by": estimator.solved_by_,
        "report": report and {name: value for name, value in asdict(report).items() if name != "seconds"},
        "raw_certificate": raw and stored_certificate(raw),
    }


def restore_record(estimator: CertifiedEstimator, fields: Fields, problems: Sequence[tuple[Any, Any]]) -> None:
    """The first release recorded only the certificate. Who solved its models is known only if no other was asked."""
    estimator.certificate_ = restored_certificate(fields.part("certificate"), problems)
    estimator.solved_by_ = "native" if getattr(estimator, "solver", "native") == "native" else None
    estimator.report_ = estimator.raw_certificate_ = None
    if fields.has("solved_by"):
        estimator.solved_by_ = fields.text("solved_by")
    if fields.has("raw_certificate"):
        estimator.raw_certificate_ = restored_certificate(fields.part("raw_certificate"), problems)
    if fields.has("report"):
        report = fields.part("report")
        objective = report.number("objective", finite=False) if report.has("objective") else None
        iterations = report.whole("iterations") if report.has("iterations") else None
        estimator.report_ = SolverReport(report.text("solver"), report.text("status"), objective, iterations)
