"""A search's results so far, in one file of JSON and numeric arrays. Reading it runs no code.

The method's own state is not stored. It is run again from the same seed, and meets the recorded scores. Those are used
only if the search is the same: by a digest of its data and settings, and by how its estimator and scorer behave now.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from optml.core.arrays import Floats
from optml.core.errors import InputError, SolverError
from optml.io.models.archive import ArchiveKind, read_archive, write_archive
from optml.io.models.atomic import FilePath, replacing
from optml.tuning import behaviour, first_checkpoints
from optml.tuning.criteria import Criterion, Evaluation
from optml.tuning.identity import Identity
from optml.tuning.search_space import Key, SearchSpace

_KIND = ArchiveKind("optml-checkpoint", version=2, document="checkpoint.json")


@dataclass
class _Contents:
    """`responses` holds how some candidates' models behaved, and `state` is the criterion's."""

    seed: int
    results: dict[Key, Evaluation] = field(default_factory=dict)
    responses: dict[Key, Floats] = field(default_factory=dict)
    state: dict[str, np.ndarray] = field(default_factory=dict)


class Checkpoint:
    """A search without a seed of its own takes the file's `seed`. A file that is refused stays as it is."""

    def __init__(self, path: FilePath, criterion: Criterion, space: SearchSpace, identity: Identity, seed: int) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint is {path!r}. Give the path of a file, or None.")
        self.path, self.criterion, self.space = Path(path).expanduser().resolve(), criterion, space
        self.digests = identity.digests()
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"{self.path} is not the checkpoint of a search, nor a plain file. Give another path.")
        has_contents = self.path.exists() and self.path.stat().st_size > 0
        self._contents = self._read(identity) if has_contents else _Contents(seed)
        self.seed = self._contents.seed

    def _read(self, identity: Identity) -> _Contents:
        try:
            with self.path.open("rb") as file:
                document, changed = self._document(file, identity)
            results = {_as_key(key): _as_evaluation(fields) for key, fields in document["results"]}
            responses = {_as_key(key): values for key, values in document["responses"]}
            contents = _Contents(int(document["seed"]), results, responses, dict(document["state"]))
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            raise InputError(
                f"{self.path} is not the checkpoint of a search, or it is damaged. Give another path."
            ) from None
        if changed:
            raise self._refusal(f"it differs in {' and '.join(changed)}")
        return contents

    def _document(self, file: BinaryIO, identity: Identity) -> tuple[dict[str, Any], list[str]]:
        """What the file holds, and the names of the parts in which its search differs from this one."""
        if document := first_checkpoints.read(file):
            return document, first_checkpoints.differences(document["identity"], identity)
        document = read_archive(file, _KIND)
        return document, [name for name, digest in self.digests.items() if document["identity"][name] != digest]

    def _refusal(self, reason: str) -> InputError:
        return InputError(
            f"{self.path} is the checkpoint of another search: {reason}. "
            "Give another path, or delete the file to start afresh."
        )

    def resume(self) -> dict[Key, Evaluation]:
        """The results that this search can use. A new file is written at once, so that a bad path shows early."""
        contents = self._contents
        if all(result.error for result in contents.results.values()):  # nothing shows that the cause is still there
            self.save({})
            return {}
        if change := behaviour.find_change(self.criterion, self.space, contents.results, contents.responses):
            raise self._refusal(change)
        self.criterion.restore(contents.state)
        may_drop = self.criterion.study.prune
        return {key: result for key, result in contents.results.items() if may_drop or not result.dropped}

    def save(self, results: dict[Key, Evaluation]) -> None:
        """Replace the file in one step, so that a kill at any moment leaves a whole one."""
        responses = self._contents.responses
        for key in behaviour.witnesses(self.space, results):
            if key not in responses:
                responses[key] = behaviour.responses(self.criterion.study, self.space.candidate(key))
        document = {
            "identity": self.digests,
            "seed": self.seed,
            "results": [(key, _as_fields(result)) for key, result in results.items()],
            "responses": list(responses.items()),
            "state": self.criterion.state(),
        }
        try:
            with replacing(self.path) as file:
                write_archive(file, document, _KIND)
        except InputError as error:
            raise InputError(f"Cannot write the checkpoint. {error}") from None


def _as_fields(result: Evaluation) -> dict[str, Any]:
    """An error is kept as whether the input was at fault, and its message."""
    error = result.error and [isinstance(result.error, ValueError), str(result.error)]
    return vars(result) | {"error": error}


def _as_evaluation(fields: dict[str, Any]) -> Evaluation:
    error = None
    if fields["error"]:
        input_at_fault, message = fields["error"]
        error = InputError(message) if input_at_fault else SolverError(message)
    values: dict[str, Any] = {name: _as_tuples(value) for name, value in fields.items()}
    values["error"] = error
    return Evaluation(**values)


def _as_key(values: list[Any]) -> Key:
    return tuple(map(_as_tuples, values))


def _as_tuples(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
