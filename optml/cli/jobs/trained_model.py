"""The result of `optml fit` and `optml tune`: a model, with all that is told about it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

from sklearn.pipeline import Pipeline

from optml.cli.jobs.largest_weights import LargestWeights, largest_weights
from optml.cli.jobs.leaks import Leaks, find_leaks
from optml.cli.jobs.model_builder import PERCEPTRON, STANDS_FOR, letters_of, parameters_of
from optml.cli.jobs.score_card import ScoreCard
from optml.core.display import Report, Table, show
from optml.io.tables.dataset import Dataset
from optml.problems.registry import is_statement
from optml.svm.solution import own_answer_fields, own_answer_tables

_ALWAYS_SHOWN = ("C", "loss", "nu", "epsilon", "solver", "method")  # where the estimator has them
_SHOWN_IF_GIVEN = ("class_weight", "probability", "intercept", "order", "eta0", "max_iter", "max_updates")


class Selection(Protocol):
    """How the model was chosen among others: a search, or a comparison of the perceptron's forms."""

    def tables(self) -> list[Table]: ...

    def as_dict(self) -> dict[str, Any]: ...


@dataclass(repr=False)
class TrainedModel(Report):
    """`model` is the fitted Pipeline, and `given` the options that it was built from. `written` names its files."""

    model: Pipeline
    given: dict[str, Any]
    train: Dataset
    test: Dataset | None
    seconds: float
    score_card: ScoreCard
    selection: Selection | None = None
    written: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        model = self.given.get("model", "svc")
        return "statement" if is_statement(model) else model

    @property
    def statement(self) -> str | None:
        """The problem that was solved, unless the model is one of the classics."""
        estimator = self.model[-1]
        return str(estimator.formulation().statement) if hasattr(estimator, "statement") else None

    @property
    def n_support(self) -> int | None:
        """None for a statement that was solved for w itself, and so is no sum over the points."""
        estimator = self.model[-1]
        is_sum = self.statement is None or estimator.formulation().has_standard_form or len(estimator.support_)
        return len(estimator.support_) if is_sum else None

    @property
    def proofs(self) -> list[Any]:
        """An SVM's certificate, or one for each plane of the perceptron's linear program. Its other forms have none."""
        estimator = self.model[-1]
        return list(getattr(estimator, "solutions_", [])) if self.name == PERCEPTRON else [estimator.certificate_]

    @property
    def ok(self) -> bool:
        return all(proof.ok for proof in self.proofs)

    @property
    def scaling(self) -> str:
        return self.model[0].scaling if len(self.model) > 1 else "none"

    @cached_property
    def leaks(self) -> Leaks:
        return Leaks([]) if self.model[-1].kernel == "precomputed" else find_leaks(self.train)

    @cached_property
    def weights(self) -> LargestWeights:
        return largest_weights(self.model, self.train, scaled=self.scaling != "none")

    def write(self, out: str | None, report: str | None) -> None:
        """Save the model with how its data was read, and the page about it, each if it has a path."""
        if out is not None:
            from optml.io.models.model_files import save

            save(self.model, out, like=self.train)
            self.written["out"] = out
        if report is not None:
            from optml.cli.jobs.html_report import write_report

            write_report(self, report)
            self.written["report"] = report

    def as_dict(self) -> dict[str, Any]:
        return {
            "model": self.name,
            **({"statement": self.statement} if self.statement else {}),
            "n_samples": self.train.X.shape[0],
            "n_features": self.train.X.shape[1],
            "params": self._params(),
            "scaling": self.scaling,
            **(self._perceptron_facts() if self.name == PERCEPTRON else self._svm_facts()),
            **self.score_card.as_dict(),
            "perfect_predictors": self.leaks.columns,
            "largest_weights": self.weights.as_list(),
            "seconds": self.seconds,
            "out": self.written.get("out"),
            "report": self.written.get("report"),
            **(self.selection.as_dict() if self.selection else {}),
            "data": self.train.as_dict(),
            **({"test_data": self.test.as_dict()} if self.test else {}),
        }

    def tables(self) -> list[Table]:
        return [
            *self.data_tables(),
            *(self.selection.tables() if self.selection else []),
            self.model_table(),
            *self.leaks.tables(),
            *self.score_card.tables(),
            *self.weights.tables(),
            *self.proof_tables(),
            *self.solver_tables(),
        ]

    def data_tables(self) -> list[Table]:
        return [*self.train.tables(), *(self.test.tables() if self.test else [])]

    def proof_tables(self) -> list[Table]:
        if len(self.proofs) <= 1:
            return [table for proof in self.proofs for table in proof.tables()]
        planes = zip(self.model.classes_, self.proofs, strict=True)
        return [
            replace(table, title=f"{show(label)} against the rest. {table.title}")
            for label, proof in planes
            for table in proof.tables()
        ]

    def solver_tables(self) -> list[Table]:
        """What a cvxpy solver said of its own answer, before that was refined."""
        estimator = self.model[-1]
        return [] if self.name == PERCEPTRON else own_answer_tables(estimator.report_, estimator.raw_certificate_)

    def model_table(self) -> Table:
        estimator = self.model[-1]
        rows = [(name, _shown(value)) for name, value in self._params().items()]
        rows.append(("scaling", self.scaling))
        if self.name == PERCEPTRON:
            rows.append(("separates the training rows", "yes" if estimator.separated_ else "no"))
            if estimator.method != "lp":
                rows.append(("updates", f"{estimator.n_updates_:,} in {estimator.n_iter_:,} passes"))
        else:
            if estimator.solved_by_ != estimator.solver:
                rows.append(("solved by", estimator.solved_by_))
            if self.n_support is not None:
                rows.append(("support vectors", f"{self.n_support:,}"))
        rows.append(("time", f"{self.seconds:.2f} s"))
        captions = {"out": "saved in", "report": "report in"}
        rows += [(captions[option], path) for option, path in self.written.items()]
        return Table(f"Model: {self.name}", [], rows, (self.statement or "").splitlines())

    def _params(self) -> dict[str, Any]:
        own = self.model[-1].get_params()
        names = ["kernel", *parameters_of(own["kernel"])]
        names += [name for name in _ALWAYS_SHOWN if name in own]
        names += [name for name in _SHOWN_IF_GIVEN if name in self.given]
        conventions = {name: self.given[name] for name in STANDS_FOR if name in self.given}
        return {name: own[name] for name in names} | letters_of(self.model[-1]) | conventions

    def _svm_facts(self) -> dict[str, Any]:
        estimator, [certificate] = self.model[-1], self.proofs
        own_answer = own_answer_fields(estimator.report_, estimator.raw_certificate_)
        return {
            "n_support": self.n_support,
            "objective": certificate.primal,
            "gap": certificate.gap,
            "certified": self.ok,
            "certificate": certificate.as_dict(),
            "solved_by": estimator.solved_by_,
            "solver_report": own_answer["report"],
            "raw_certificate": own_answer["raw_certificate"],
        }

    def _perceptron_facts(self) -> dict[str, Any]:
        estimator = self.model[-1]
        facts = {"separated": estimator.separated_, "n_updates": estimator.n_updates_, "n_passes": estimator.n_iter_}
        if self.proofs:
            facts |= {"objective": sum(proof.objective for proof in self.proofs), "certified": self.ok}
        return facts


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{show(label)}={show(weight)}" for label, weight in value.items())
    return show(value)
