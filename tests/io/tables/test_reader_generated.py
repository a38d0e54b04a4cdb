"""Seeded random files: a whole one gives the table that was written, and a damaged one only our errors."""

import csv
import gzip
import io
import json
import random
import warnings
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pytest
import saving
from scipy import sparse
from sklearn.pipeline import Pipeline

from optml import InputError, preprocessor, read_batches, read_data
from optml.io.tables.exact_points import read_points
from optml.io.tables.schema import Schema

saved = saving.saved

SCRAPS = [*"\n\r\t ,;|\"'#%:?-+./{}@\\e0179x\0é−", "", "\n\n", "nan", "inf", "1e999", "1/0", "9" * 30, "True", ",,,"]


def random_table(rng):
    """A file in a random dialect, and its X and y."""
    separator = rng.choice(",;\t| ")
    mark = "." if separator == "," else rng.choice(".,")
    words = ["red", "light green", 'a "b", c', "two\nlines"]
    n_rows, n_numbers, has_words = rng.randint(12, 40), rng.randint(2, 5), rng.random() < 0.5
    X, y, rows = [], [], []
    for at in range(n_rows):
        numbers = [rng.choice([rng.gauss(0, 9), round(rng.gauss(0, 9), 2) + 0.0, 1.5e-300]) for _ in range(n_numbers)]
        typed = [repr(number).replace(".", mark) for number in numbers]
        if rng.random() < 0.1:
            numbers[-1], typed[-1] = np.nan, rng.choice(["?", "NA"] + [""] * (separator != " "))
        word = rng.choices(words, [9, 9, 2, 1])[:has_words]
        y.append(["no", "yes"][at % 2])
        X.append(numbers + [text.replace("\n", " ") for text in word])
        rows.append([*typed, *word, y[-1]])
    header = [[f"x{at}" for at in range(len(rows[0]))]] * rng.randint(0, 1)
    end = rng.choice(["\n", "\r\n"])
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=end).writerows(header + rows)
    return text.getvalue(), X, y


def damaged(rng, content, scraps=SCRAPS):
    for _ in range(rng.choice([1, 1, 1, 3])):
        at = rng.randrange(len(content) + 1)
        content = content[:at] + rng.choice(scraps) + content[at + rng.choice([0, 0, 1, 2, 9]) :]
    return content[: rng.randrange(len(content) + 1)] if rng.random() < 0.1 else content


def outcome(path, **options):
    """X and y as text, or None for a refusal. What is read can be prepared, and its schema can be saved."""
    with warnings.catch_warnings(action="ignore", category=UserWarning), suppress(InputError):
        data = read_data(path, **options)
        X = data.X.toarray() if sparse.issparse(data.X) and data.X.shape[1] < 99 else data.X
        X = X if sparse.issparse(X) else np.asarray(X).tolist()
        result = repr((X, None if data.y is None else data.y.tolist()))
        with suppress(InputError):
            assert np.isfinite(Pipeline(preprocessor(data, "none")).fit_transform(data.X).max())
        try:
            assert Schema.from_dict(json.loads(json.dumps(data.schema.as_dict()))) == data.schema
        except InputError as error:
            pytest.fail(str(error))
        return result.replace("-0.0,", "0.0,").replace("-0.0]", "0.0]")


@pytest.mark.parametrize("seed", range(4))
def test_a_table_reads_back_bit_for_bit_in_pieces_of_any_size(saved, monkeypatch, seed):
    rng = random.Random(seed)
    if seed % 2:
        saving.in_small_pieces(monkeypatch, 200)
    for _ in range(40):
        text, X, y = random_table(rng)
        assert outcome(saved(text)) == repr((X, y)), text


def test_blocks_cut_no_cell_and_keep_categories_as_typed(saved, monkeypatch):
    saving.in_small_pieces(monkeypatch, 50)
    data = read_data(saved('1.5,"two\nlines",x\n2.5,one,y\n' * 20))
    assert data.X.values.tolist() == [[1.5, "two lines"], [2.5, "one"]] * 20
    data = read_data(saved("01,True,1.50\n1,False,2\n" * 20), categorical=[0, 2])
    assert data.X.values.tolist() == [["01", "True"], ["1", "False"]] * 20 and data.y.tolist() == ["1.50", "2"] * 20


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_table_reads_the_same_in_small_pieces(saved, monkeypatch, seed):
    rng, outcomes = random.Random(seed), []
    for _ in range(40):
        text = random_table(rng)[0]
        train = read_data(saved(text))
        path = saved(text := damaged(rng, text))
        options = rng.choice([{}, {"target_kind": "classes"}, {"target_kind": "none"}, {"like": train}])
        outcomes.append(outcome(path, **options))
        with monkeypatch.context() as patch:
            saving.in_small_pieces(patch, 400)
            assert outcome(path, **options) == outcomes[-1], text
            with warnings.catch_warnings(action="ignore", category=UserWarning), suppress(InputError):
                list(read_batches(path, train))
        with suppress(InputError):
            read_points(str(path))
    assert 4 < outcomes.count(None) < 38


def test_a_damaged_number_is_refused_or_means_what_it_says(saved):
    rng, n_read = random.Random(0), 0
    for _ in range(300):
        cell = damaged(rng, rng.choice(["-12.5e3", "0.25", "407"]), [*"0123456789+-./eE_ xl%$", "", "9" * 400, "inf"])
        try:
            data = read_data(saved(f"a;b;kind\n1.5;1;x\n2.5;2;y\n{cell};3;x\n"))
        except InputError as error:
            assert "Line 4, column 1" in str(error)
            continue
        n_read += 1
        expected = np.nan if cell.strip() in ("", "-", "--", ".") else float(cell)
        np.testing.assert_array_equal(data.X[:, 0], [1.5, 2.5, expected])
        assert "_" not in cell
    assert 30 < n_read < 270


@pytest.mark.parametrize(
    "text",
    [
        "1 1:0.5 3:2\n-1 2:1e-3 # a remark\n+1 1:4 2:5 9:1\n-1\n",
        "@relation r\n@attribute a real\n@attribute 'b c' {x, 'y z'}\n@attribute d {p,q}\n"
        "@data\n1,x,p\n?,'y z',q\n{0 2}\n",
    ],
    ids=["LIBSVM", "ARFF"],
)
def test_damaged_text_formats(saved, text):
    rng, train = random.Random(0), read_data(saved(text))
    outcomes = [outcome(saved(damaged(rng, text)), like=rng.choice([None, train])) for _ in range(200)]
    assert 20 < outcomes.count(None) < 180


def test_damaged_packed_files(saved):
    rng, book = random.Random(0), openpyxl.Workbook()
    for row in [["a", "b", "kind"], [1.5, 2, "x"], [2.5, 3, "y"], [3, 4, "y"]]:
        book.active.append(row)
    book.active.merge_cells("C3:C4")
    book.save(whole := io.BytesIO())
    outcomes, scraps = [], [bytes([byte]) for byte in range(256)]
    for _ in range(100):
        outcomes.append(outcome(saved(damaged(rng, gzip.compress(b"1,2,a\n3,4,b\n", mtime=0), scraps))))
        outcomes.append(outcome(saved(damaged(rng, whole.getvalue(), scraps))))
        with zipfile.ZipFile(whole) as parts, zipfile.ZipFile(changed := io.BytesIO(), "w") as archive:
            for name in parts.namelist():
                text = parts.read(name).decode()
                at = rng.choice([at for at, char in enumerate(text) if char.isdigit()]) if "sheet1" in name else None
                archive.writestr(name, text if at is None else text[:at] + rng.choice(SCRAPS) + text[at + 1 :])
        outcomes.append(outcome(saved(changed.getvalue())))
    assert 100 < outcomes.count(None) < 290
