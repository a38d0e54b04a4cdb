"""Data sets that have a name."""

from optml.core.errors import InputError
from optml.io.tables.reading import Reading
from optml.io.tables.text import Source, as_blocks

_SHIPPED_WITH_SKLEARN = {
    "breast-cancer": "load_breast_cancer",
    "iris": "load_iris",
    "wine": "load_wine",
    "digits": "load_digits",
}
BUILT_IN = (*_SHIPPED_WITH_SKLEARN, "horse-colic")


def open_built_in(reading: Reading) -> Source:
    """The data set that is named as the source, as a table like any other. Of horse colic, it is the training part."""
    name = reading.source.lower().replace("_", "-")
    if name not in BUILT_IN:
        raise InputError(f"There is no such file. Give a path, or a built-in name: {', '.join(BUILT_IN)}.")
    if name == "horse-colic":
        from optml.io.tables.horse_colic import load_horse_colic

        X, y, *_ = load_horse_colic()
        header = []
    else:
        from sklearn import datasets

        bunch = getattr(datasets, _SHIPPED_WITH_SKLEARN[name])()
        X, y, header = bunch.data, bunch.target, [[*bunch.feature_names, "target"]]
    reading.format = "built-in"
    rows = [[*row, label] for row, label in zip(X.tolist(), y.tolist(), strict=True)]
    return Source(reading, as_blocks(header + rows), separator=",", header=bool(header))
