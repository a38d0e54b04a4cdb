"""Weka's ARFF files, which are declarations above comma-separated rows, as delimited text with a header."""

import re
from collections.abc import Iterator
from itertools import chain, tee

from optml.core.errors import InputError
from optml.io.tables import limits
from optml.io.tables.reading import counted
from optml.io.tables.text import Source, as_blocks

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(
    rf"@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(?:\{{(.*)\}}|numeric\b|real\b|integer\b|string\b|date\b)", re.IGNORECASE
)
_VALUE = re.compile(rf"""((?:\d++\s++)?(?:{_QUOTED})|[^,\t%]*+)\s*?(,|\t|%|$)\s*+""")
_SPARSE_ENTRY = re.compile(r"([0-9]{1,9})\s+(.+)")
_CELLS_A_BLOCK = 2**20


def is_arff(source: Source) -> bool:
    """Whether the first line that is not a comment opens an ARFF file."""
    return any(re.match(r"\s*@(relation|attribute)\b", line, re.IGNORECASE) for _, line in source.peek(1, _has_content))


def open_arff(source: Source, whole: bool) -> Source:
    """The rows under the attributes' names. Each row stays on its line."""
    lines: Iterator[tuple[int, str]]
    lines = ((at, line.strip()) for block in source.blocks for at, line in enumerate(block.lines(), block.start))
    names, omitted, nominal = list[str](), [], set()
    for number, line in lines:
        if line.lower().startswith("@data") and names:
            break
        if declared := _ATTRIBUTE.match(line):
            if declared[2] is not None:
                nominal.add(len(names))
            names.append(_unquoted(declared[1]))
            omitted.append("0" if declared[2] is None else _unquoted(_values(declared[2].strip())[0]))
        elif _has_content(line) and not line.lower().startswith("@relation"):
            raise InputError(
                f"Line {number} ({line[:60]!r}) is not an ARFF declaration that optml reads. Write @attribute, a name, "
                "and numeric, string, date or {categories}; then @data."
            )
    else:
        raise InputError("The ARFF file has no line @data. Put one between the attributes and the rows.")
    source.reading.format = "ARFF"
    lines, ahead = tee(lines)
    is_sparse = next((line.startswith("{") for _, line in ahead if _has_content(line)), False)
    blocks = as_blocks(chain([names], _rows(lines, omitted, whole)), number, 1 + _CELLS_A_BLOCK // len(names))
    return Source(source.reading, blocks, ",", header=True, nominal=frozenset(nominal), sparse=is_sparse)


def _has_content(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "%")


def _rows(lines: Iterator[tuple[int, str]], omitted: list[str], whole: bool) -> Iterator[list[str]]:
    for count, (number, line) in enumerate(lines, 1):
        if not _has_content(line):
            yield []
        elif line.startswith("{"):
            limits.require_cells_fit(count if whole else 1, len(omitted))
            yield _sparse_row(number, line, omitted)
        elif len(values := _values(line)) == len(omitted):
            yield list(map(_unquoted, values))
        else:
            raise InputError(
                f"Line {number} has {counted(len(values), 'value')} for {counted(len(omitted), 'attribute')}. "
                "Give one value for each, and no weight of the row."
            )


def _sparse_row(number: int, line: str, omitted: list[str]) -> list[str]:
    row = omitted.copy()
    for text in filter(None, _values(line[1:-1].replace("\t", " ").strip()) if line.endswith("}") else [line]):
        entry = _SPARSE_ENTRY.fullmatch(text)
        if entry is None or int(entry[1]) >= len(row):
            raise InputError(
                f"Line {number} holds {text[:60]!r}. In a sparse ARFF row, write an attribute's index from 0 to "
                f"{len(row) - 1} and its value, as in {{0 1.5, 3 yes}}."
            )
        row[int(entry[1])] = _unquoted(entry[2])
    return row


def _values(line: str) -> list[str]:
    """The values of a row, still in their quotes. They are separated by commas or tabs, and % starts a comment."""
    values = []
    for value, end in _VALUE.findall(line):
        values.append(value.strip())
        if end in ("", "%"):
            break
    return values


def _unquoted(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if len(value) > 1 and value[0] == value[-1] in "'\"" else value
