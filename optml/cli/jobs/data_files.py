"""The training and test data of a command."""

from typing import Any

from optml.cli.jobs.model_builder import target_kind_of
from optml.core.errors import InputError
from optml.io.tables.dataset import Dataset
from optml.io.tables.reader import read_data

_OWN_TEST_ROWS = {"horse-colic": "horse-colic-test"}


def read_for(
    model: str | None, kernel: str | None, data: str, test: str | None, roles: dict[str, Any], layout: dict[str, Any]
) -> tuple[Dataset, Dataset | None]:
    """The training and test data, with the target that this model needs. Both dicts hold options of `read_data`."""
    kind = target_kind_of(model)
    if data == test == "-":
        raise InputError("Standard input can be read only once. Give DATA or --test as a file.")
    train = read_data(data, target_kind=kind, precomputed=kernel == "precomputed", **roles, **layout)
    if test is None and train.reading.format == "built-in":
        test = _OWN_TEST_ROWS.get(data)
    held_out = None if test is None else read_data(test, like=train, **layout)
    if held_out is not None and held_out.y is None and kind != "none":
        raise InputError(f"{test} has no labels to test with. Add them, or save the model with --out and use predict.")
    return train, held_out
