"""Comparisons over many problems: success rates, shifted geometric means and performance profiles."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from optml.comparison.case import OWN_FORM
from optml.comparison.comparison_rows import Comparison, ComparisonRow, RowsReport
from optml.comparison.status_verdicts import UNDECIDED, UNTRUE
from optml.core.arrays import Floats
from optml.core.display import Table
from optml.core.errors import InputError
from optml.core.validation import positive

if TYPE_CHECKING:
    import pandas as pd

_LISTED = 40  # failures that are printed; the CSV has them all


@dataclass(frozen=True, repr=False)
class Benchmark(RowsReport):
    """What `optml.compare` gives for several problems. Iterating or indexing gives each one's `Comparison`.

    A solver succeeds where its answer is proved, or where it rightly says that there is no optimum.

    Attributes
    ----------
    comparisons : list of Comparison
        One for each problem, in the order given.
    rows : list of ComparisonRow
        All their rows.
    accuracies : list of float
        Those that were compared at.
    refused : dict
        By name, why a problem was left out, as one that is not convex is.

    Examples
    --------
    >>> import optml
    >>> problems = ["minimise x^2 over x subject to x >= 1", "minimise exp(x) - x over x"]
    >>> optml.compare(problems, ["CLARABEL", "OSQP"], accuracy=1e-3).success_rates()
    {'CLARABEL': 1.0, 'OSQP': 0.5}
    """

    comparisons: list[Comparison]
    refused: dict[str, str] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Comparison]:
        return iter(self.comparisons)

    def __len__(self) -> int:
        return len(self.comparisons)

    def __getitem__(self, index: int) -> Comparison:
        return self.comparisons[index]

    @property
    def rows(self) -> list[ComparisonRow]:
        return [row for comparison in self.comparisons for row in comparison.rows]

    @property
    def accuracies(self) -> list[float]:
        return list(dict.fromkeys(row.accuracy for row in self.comparisons[0].rows))

    def success_rates(self, accuracy: float | None = None) -> dict[str, float]:
        """By solver, the share of the problems that it solved.

        Parameters
        ----------
        accuracy : float, optional
            One of `accuracies`. By default the first.

        Returns
        -------
        dict
        """
        return {label: float(np.isfinite(times).mean()) for label, times in self._times(accuracy).items()}

    def shifted_geometric_means(self, accuracy: float | None = None, shift: float | None = None) -> dict[str, float]:
        """By solver, exp(mean(log(t + shift))) − shift over its times t in seconds. A failure counts as the time limit.

        Parameters
        ----------
        accuracy : float, optional
            One of `accuracies`. By default the first.
        shift : float, optional
            In seconds; it keeps the easiest problems from deciding the mean. By default, the median of the best times.

        Returns
        -------
        dict
        """
        shift = self._usual_shift(accuracy) if shift is None else positive(shift, "shift")
        means = {}
        for label, times in self._times(accuracy).items():
            counted = np.where(np.isfinite(times), times, self.comparisons[0].time_limit)
            means[label] = float(shift * np.expm1(np.log1p(counted / shift).mean()))
        return means

    def performance_profile(self, accuracy: float | None = None) -> "pd.DataFrame":
        """Dolan and Moré's profile: the share of the problems that a solver solved within a factor of the best time.

        Parameters
        ----------
        accuracy : float, optional
            One of `accuracies`. By default the first.

        Returns
        -------
        pandas.DataFrame
            A column for each solver. The index has each factor at which a share rises, from 1.
        """
        import pandas as pd

        times, best = self._times(accuracy), self._best_times(accuracy)
        ratios = {label: own[np.isfinite(own)] / best[np.isfinite(own)] for label, own in times.items()}
        factors = np.unique(np.concatenate([[1.0], *ratios.values()]))
        counts = {label: np.searchsorted(np.sort(own), factors, side="right") for label, own in ratios.items()}
        return pd.DataFrame(counts, index=pd.Index(factors, name="factor")) / len(self)

    def _comparisons(self) -> list[Comparison]:
        return self.comparisons

    def _by_solver(self, accuracy: float | None) -> dict[str, list[ComparisonRow]]:
        """Each solver's rows, one for each problem. Its label has the form only if there are two."""
        if accuracy is None:
            accuracy = self.accuracies[0]
        if accuracy not in self.accuracies:
            raise InputError(f"The solvers were compared at {self.accuracies}, not at {accuracy!r}.")
        rows = [row for row in self.rows if row.accuracy == accuracy]
        has_two_forms = len({row.form for row in rows} - {OWN_FORM}) > 1
        found: dict[str, list[ComparisonRow]] = {}
        for row in rows:
            found.setdefault(row.label if has_two_forms else row.solver, []).append(row)
        return dict(sorted(found.items()))

    def _times(self, accuracy: float | None) -> dict[str, Floats]:
        """In seconds, and infinite for a failure."""
        by_solver = self._by_solver(accuracy).items()
        return {label: np.array([row.seconds if row.solved else np.inf for row in rows]) for label, rows in by_solver}

    def _best_times(self, accuracy: float | None) -> Floats:
        return np.min(list(self._times(accuracy).values()), axis=0)

    def _usual_shift(self, accuracy: float | None) -> float:
        best = self._best_times(accuracy)
        return float(np.median(best[np.isfinite(best)])) if np.isfinite(best).any() else self.comparisons[0].time_limit

    def _summary(self, accuracy: float) -> list[dict[str, Any]]:
        """One entry for each solver: the most successful first, and among equals the fastest."""
        rates, means = self.success_rates(accuracy), self.shifted_geometric_means(accuracy)
        entries: list[dict[str, Any]] = [
            {
                "solver": label,
                "accuracy": accuracy,
                "solved": sum(row.solved for row in rows),
                "success_rate": rates[label],
                "shifted_geometric_mean": means[label],
                "shift": self._usual_shift(accuracy),
                "untrue": sum(row.verdict == UNTRUE for row in rows),
                "undecided": sum(row.verdict == UNDECIDED for row in rows),
            }
            for label, rows in self._by_solver(accuracy).items()
        ]
        return sorted(entries, key=lambda entry: (-entry["solved"], entry["shifted_geometric_mean"]))

    def tables(self) -> list[Table]:
        notes = [f"{name} was left out. {why}" for name, why in self.refused.items()]
        limits = ("limits", f"one thread and {self.comparisons[0].time_limit:g} s for each row")
        tables = [Table("Comparison of solvers", (), [("problems", len(self)), limits], notes)]
        for accuracy in self.accuracies:
            tables += [self._summary_table(accuracy), *self._failures_table(accuracy)]
        return tables

    def _summary_table(self, accuracy: float) -> Table:
        header = "solver", "solved", "success", "mean s", "untrue statuses", "undecided"
        rows = [
            (
                entry["solver"],
                entry["solved"],
                f"{entry['success_rate']:.0%}",
                f"{entry['shifted_geometric_mean']:.4f}",
                entry["untrue"],
                entry["undecided"],
            )
            for entry in self._summary(accuracy)
        ]
        note = f"The mean is geometric, shifted by {self._usual_shift(accuracy):.2g} s. A failure counts as the limit."
        return Table(f"Accuracy {accuracy:g}", header, rows, [note])

    def _failures_table(self, accuracy: float) -> list[Table]:
        failures = [
            (label, comparison.problem, row.status, row.verdict, row.note or _error_of(row))
            for label, rows in self._by_solver(accuracy).items()
            for comparison, row in zip(self.comparisons, rows, strict=True)
            if not row.solved
        ]
        header = "solver", "problem", "status", "status was", "why"
        more = [f"and {len(failures) - _LISTED} more"] if len(failures) > _LISTED else []
        return [Table(f"Not solved to {accuracy:g}", header, failures[:_LISTED], more)] if failures else []

    def as_dict(self) -> dict[str, Any]:
        """The summaries, the profiles and every comparison, as plain data."""
        profiles = []
        for accuracy in self.accuracies:
            profile = self.performance_profile(accuracy)
            profiles.append(
                {"accuracy": accuracy, "factors": profile.index.tolist(), "shares": profile.to_dict("list")}
            )
        return {
            "solvers": [entry for accuracy in self.accuracies for entry in self._summary(accuracy)],
            "profiles": profiles,
            "refused": self.refused,
            "comparisons": [comparison.as_dict() for comparison in self.comparisons],
        }


def _error_of(row: ComparisonRow) -> str:
    if row.error is None:
        return "no answer"
    return "no fault is found, but nothing is proved" if row.error <= row.accuracy else f"an error of {row.error:.1e}"
