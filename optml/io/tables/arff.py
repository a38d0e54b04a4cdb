"""Weka's and KEEL's ARFF files, which are declarations above rows, as delimited text with a header."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from optml.core.errors import InputError
from optml.io.tables.cell_text import counted
from optml.io.tables.text import Text, as_csv

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(?:\{{(.*)\}}|numeric|real|integer|string|date)")
_OTHER_LINE = re.compile(r"(?i)$|%|@relation|@inputs?\b|@outputs?\b")
_VALUE = re.compile(rf"""((?:\d++\s++)?(?:{_QUOTED})|[^,\t%]*+)\s*?(,|\t|%|$)\s*+""")
_SPARSE_ENTRY = re.compile(r"([0-9]{1,9})\s+(.+)")


def is_arff(text: Text) -> bool:
    """Whether the first line that is not a comment opens an ARFF file."""
    return bool(re.match(r"(?i)(\s*+%.*+)*+\s*+@(relation|attribute)\b", text.start))


class Arff(Text):
    """The rows under the attributes' names. `nominal` are the columns that are declared to hold categories."""

    def __init__(self, text: Text) -> None:
        lines = enumerate((line.strip() for block in text.blocks() for line in block.split("\n")[:-1]), 1)
        self.nominal, self.omitted, names = set[int](), list[str](), list[str]()
        self.is_sparse, self.target = False, None
        for number, line in lines:
            if line.lower().startswith("@data") and names:
                break
            if declared := _ATTRIBUTE.match(line):
                name, categories = declared.groups()
                if categories is not None:
                    self.nominal.add(len(names))
                names.append(_unquoted(name))
                self.omitted.append("0" if categories is None else _unquoted(_values(categories.strip())[0]))
            elif output := re.fullmatch(r"(?i)@outputs?\s+([^,]+)", line):
                self.target = _unquoted(output[1])
            elif not _OTHER_LINE.match(line):
                raise InputError(
                    f"Line {number} ({line[:60]!r}) is not an ARFF declaration that optml reads. Write @attribute, "
                    "a name, and numeric, string, date or {categories}; then @data."
                )
        else:
            raise InputError("The ARFF file has no line @data. Put one between the attributes and the rows.")
        options = replace(text.options, separator=",", header=True)
        super().__init__(as_csv(chain([names], self._rows(lines))), options, first_line=number)

    def _rows(self, lines: Iterator[tuple[int, str]]) -> Iterator[list[str]]:
        for number, line in lines:
            if line[:1] in ("", "%"):
                yield []
            elif line.startswith("{"):
                self.is_sparse = True
                yield self._sparse_row(number, line)
            elif len(values := _values(line)) == len(self.omitted):
                yield [_unquoted(value) for value in values]
            else:
                raise InputError(
                    f"Line {number} has {counted(len(values), 'value')} for {counted(len(self.omitted), 'attribute')}. "
                    "Give one value for each, and no weight of the row."
                )

    def _sparse_row(self, number: int, line: str) -> list[str]:
        row = self.omitted.copy()
        entries = _values(line[1:-1].replace("\t", " ").strip()) if line.endswith("}") else [line]
        for text in filter(None, entries):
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
    is_quoted = len(value) > 1 and value[0] == value[-1] in "'\""
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if is_quoted else value
