"""Checkpoints of format 1: an .npz file, whose member `record` holds JSON."""

import json
import zipfile
from typing import Any, BinaryIO

import numpy as np

from optml.tuning.identity import Identity, digest

_FORMAT = "optml search checkpoint 1"
_FIRST_MEMBER = b"record.npy"
_ZIP_HEADER = 30  # bytes before the name of the first member


def read(file: BinaryIO) -> dict[str, Any] | None:
    """The contents as the present format has them, or None for a file of another format."""
    start = file.read(_ZIP_HEADER + len(_FIRST_MEMBER))
    file.seek(0)
    if not start.endswith(_FIRST_MEMBER):
        return None
    try:
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = dict(archive)
    except (EOFError, zipfile.BadZipFile) as error:
        raise ValueError(error) from None
    record = json.loads(arrays.pop("record").tobytes())[_FORMAT]
    return record | {"responses": [], "state": arrays}


def differences(recorded: dict[str, str], identity: Identity) -> list[str]:
    """The parts whose digests differ. The format's digests of code and of estimators cannot be made again, since they
    hold bytecode and every default; those parts are left to the check by behaviour."""
    study, options = identity.criterion.study, identity.options
    swarm = options.inertia, options.cognitive, options.social
    space = identity.space.written()
    possible: dict[str, list[object]] = {
        "data": [{"X": study.data.X, "y": study.data.y, "weights": study.data.weights}],
        "folds": [identity.criterion.splits],
        "seed": [identity.seed],
    }
    if all(np.isscalar(value) or value is None for axis in space.values() for value in axis):
        possible["space"] = [list(space.items())]
    if not callable(study.scoring):
        possible["scoring"] = [study.scoring]
    if not callable(identity.method):
        settings = identity.method, identity.criterion_name, options.n_particles, swarm
        possible["settings"] = [(*settings, prune, options.per_feature) for prune in (True, False)]
    return [name for name, values in possible.items() if recorded[name] not in map(digest, values)]
