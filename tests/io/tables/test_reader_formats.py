"""Workbooks, ARFF, LIBSVM, compressed files and standard input; batches; and the size limits."""

import bz2
import datetime
import gzip
import io
import sys
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import saving
from known import real_data
from scipy import sparse
from scipy.io import arff, savemat
from sklearn.datasets import dump_svmlight_file

from optml import InputError, SizeLimitError, read_batches, read_data
from optml.io.tables import limits

saved, in_small_pieces = saving.saved, saving.in_small_pieces

CLEAN = "width,height,kind\n1.5,-2,yes\n30.25,4,no\n"
ROWS = [["width", "height", "kind"], [1.5, -2, "yes"], [0.1 + 0.7, 4, "no"], [3, "5.5", "no"]]
X = [[1.5, -2], [0.1 + 0.7, 4], [3, 5.5]]


def workbook(edit=lambda book: None, rows=ROWS):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    edit(book)
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_a_workbook_under_any_name(saved):
    data = read_data(saved(workbook(lambda book: (book.active.insert_rows(1, 3), book.active.insert_cols(1)))))
    assert data.X.tolist() == X and data.y.tolist() == ["yes", "no", "no"]


def test_the_largest_sheet_is_taken_unless_one_is_named(saved):
    def add_sheet(book):
        small = book.create_sheet("Small", 0)
        for row in ([1.5, True], [2.5, False]):
            small.append(row)

    path = saved(workbook(add_sheet), "book.xlsx")
    assert read_data(path).X.tolist() == X and "not 'Small': --sheet" in repr(read_data(path))
    assert read_data(path, sheet="small").y.tolist() == ["True", "False"]
    with pytest.raises(InputError, match="'Small', 'Sheet'"):
        read_data(path, sheet="Large")
    with pytest.raises(InputError, match="Only a workbook"):
        read_data(saved(CLEAN), sheet="Small")


def test_a_label_merged_downwards_belongs_to_each_row(saved):
    assert read_data(saved(workbook(lambda book: book.active.merge_cells("C3:C4")))).y.tolist() == ["yes", "no", "no"]


def test_a_message_names_the_row_of_the_sheet(saved):
    rows = [["A title\non two lines"], [], *ROWS, [datetime.date(2024, 1, 2), 1, "no"]]
    with pytest.raises(InputError, match=r"Line 7, column 1 \('width'\) holds '2024-01-02'"):
        read_data(saved(workbook(rows=rows)))


ARFF = """% a comment
@RELATION 'two words'
@attribute 'the size' INTEGER
@attribute\tgrade {1, 2, "a, b", 'it\\'s'}
@attribute class {0,1}

@data
1.5, 2, 1 % a remark
?,'a, b',0
% another
{1 'it\\'s', 2 1}
{0 7}
"""


def test_arff(saved):
    data = read_data(saved(ARFF))
    np.testing.assert_array_equal(data.X.iloc[:, 0].astype(float), [1.5, np.nan, 0, 7])
    assert data.X.iloc[:, 1].tolist() == ["2", "a, b", "it's", "1"] and data.y.tolist() == [1, 0, 1, 0]
    assert data.feature_names == ["the size", "grade"]
    assert read_data(saved(ARFF), like=data).X.iloc[:, 1].tolist() == data.X.iloc[:, 1].tolist()


def test_sparse_arff_stays_sparse(saved):
    data = read_data(
        saved("@relation r\n@attribute a real\n@attribute b real\n@attribute c {x,y}\n@data\n{1 3}\n{0 2,2 y}")
    )
    assert data.X.toarray().tolist() == [[0, 3], [2, 0]] and data.y.tolist() == ["x", "y"]


def test_a_public_arff_file_is_what_scipy_reads():
    path = real_data("saved/credit-g.arff")
    rows = [
        [cell.decode() if isinstance(cell, bytes) else cell for cell in row] for row in arff.loadarff(path)[0].tolist()
    ]
    data = read_data(path)
    assert [[*row, label] for row, label in zip(data.X.values.tolist(), data.y.tolist(), strict=True)] == rows


@pytest.mark.parametrize("zero_based", [True, False])
@pytest.mark.parametrize("density", [0.2, 0.9])
def test_libsvm_files_round_trip(tmp_path, monkeypatch, zero_based, density):
    in_small_pieces(monkeypatch, 100)
    rng = np.random.default_rng(0)
    points, labels = rng.integers(1, 99, (40, 6)) / 8 * (rng.random((40, 6)) < density), rng.integers(0, 3, 40)
    dump_svmlight_file(points, labels, str(tmp_path / "data"), zero_based=zero_based, comment="a comment")
    data = read_data(tmp_path / "data")
    assert sparse.issparse(data.X) == (density < 0.5)
    assert (sparse.csr_array(data.X).toarray() == points).all() and (data.y == labels).all()


def test_a_libsvm_test_file_takes_the_training_files_columns_and_labels(saved):
    train = read_data(saved("+1 0:1 1:1 2:1\n-1 0:2 2:2\n"))
    narrow = read_data(saved("0 1:5\n1\n"), like=train)
    assert narrow.X.tolist() == [[0, 5, 0], [0, 0, 0]] and narrow.y.tolist() == [-1, 1]
    wide = read_data(saved("1 2:5 7:1\n"), like=train)
    assert wide.X.tolist() == [[0, 0, 5]] and "Left out the features past 2" in wide.notes[0]
    for content in ("1:5 2:6\n", "0,5,6\n"):
        unlabelled = read_data(saved(content), like=train)
        assert unlabelled.X.tolist() == [[0, 5, 6]] and unlabelled.y is None
    with pytest.raises(InputError, match="fixed layout"):
        read_data(saved("1 1:1\n"), target="1")


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress])
def test_standard_input_and_compressed_files(saved, monkeypatch, pack):
    for content in (CLEAN, "1 1:1.5 2:-2\n-1 1:30.25 2:4\n"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(content.encode()))))
        for path in ("-", saved(pack(content.encode()))):
            assert read_data(path).X.tolist() == [[1.5, -2], [30.25, 4]]


def test_an_accent_after_the_first_block(saved, monkeypatch):
    in_small_pieces(monkeypatch, 4096)
    assert read_data(saved(CLEAN + "1,2,no\n" * 1000 + "1,2,peut-être\n")).y[-1] == "peut-être"


@pytest.mark.parametrize("chunk", [len(CLEAN) + 5, len(CLEAN) + 6, len(CLEAN) + 8])
def test_a_character_cut_by_the_end_of_a_block(saved, monkeypatch, chunk):
    in_small_pieces(monkeypatch, chunk)
    assert read_data(saved(CLEAN + "1,2,好瓜\n3,4,好瓜\n")).y[-1] == "好瓜"


def test_arff_rows_with_weights_do_not_shift_the_header(saved):
    with pytest.raises(InputError, match=r"Line 4 does not have .* 2 cells"):
        read_data(saved("@attribute a real\n@attribute b {x,y}\n@data\n" + "1,x,{2}\n2,y,{1}\n" * 3))


def test_batches_keep_every_row_in_order(saved, monkeypatch):
    train = read_data(saved("size,colour,kind\n1,red,yes\n2,blue,no\n"))
    rows = "".join(f"{['yes', '', 'NO'][at % 3]},{'red' if at % 50 else 'pink'},{at or '?'}\n" for at in range(300))
    in_small_pieces(monkeypatch, 500)
    batches = list(read_batches(saved("kind,colour,size\n" + rows), train.schema))
    assert len(batches) > 5 and batches[0].as_dict()["n_samples"] == len(batches[0].y)
    np.testing.assert_array_equal(np.concatenate([batch.X["size"] for batch in batches]), [np.nan, *range(1, 300)])
    labels = np.concatenate([np.where(batch.labelled, batch.y, "") for batch in batches])
    assert labels.tolist() == ["yes", "", "no"] * 100
    facts = batches[-1].as_dict()
    assert (facts["n_samples"], facts["n_unlabelled"]) == (300, 100)
    assert (facts["imputed"], facts["unseen_categories"]) == ({"size": 1}, {"colour": 6})


def test_categories_come_as_a_dataframe_however_many_blocks_hold_them(saved, monkeypatch):
    train = read_data(saved("size,colour,kind\n1,red,yes\n9,red,\n2,blue,no\n"))
    assert train.X.to_dict() == {"size": {0: 1, 1: 2}, "colour": {0: "red", 1: "blue"}}
    in_small_pieces(monkeypatch, 500)
    test = read_data(saved("colour,size\n" + "red,3\n" * 100 + "blue,4\n" * 100), like=train)
    assert test.X.values.tolist() == [[3, "red"]] * 100 + [[4, "blue"]] * 100
    assert list(map(str, train.X.dtypes)) == list(map(str, test.X.dtypes)) == ["float64", "category"]


def test_a_strange_label_does_not_stop_batches(saved):
    train = read_data(saved(CLEAN))
    with pytest.warns(UserWarning, match="'maybe' are not among"):
        assert [batch.y.tolist() for batch in read_batches(saved("1,2,maybe\n"), train)] == [["maybe"]]


@pytest.mark.parametrize(("start", "row"), [(CLEAN, "1.25,2.5,no\n"), ("1 1:2 2:3\n0 1:1\n", "1 1:1.25 2:2.5\n")])
def test_batches_take_no_more_memory_for_a_longer_file(saved, monkeypatch, start, row):
    in_small_pieces(monkeypatch, 2**13)
    train, peaks = read_data(saved(start)), []
    for n_rows in (25_000, 75_000):
        path = saved(start + row * n_rows)
        tracemalloc.start()
        assert sum(len(batch.y) for batch in read_batches(path, train)) == n_rows + 2
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def zipped(name, content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


REFUSED = {
    "cannot be read": gzip.compress(CLEAN.encode())[:-9],
    "is damaged": workbook()[:-99],
    "no workbook": zipped("data.csv", CLEAN),
    "Line 3 .* ARFF declaration": ARFF.replace("INTEGER", "relational"),
    "is empty": ARFF.partition("@data")[0],
    "Line 9 does not have .* 3 cells": ARFF.replace("?,", ""),
    "Line 12 does not have": ARFF.replace("{0 7}", "{3 7}"),
    "Line 3 .* LIBSVM": "1 1:2\n\n-1 2:1 1:3\n1 1:4\n",
    "Line 2 .* finite": "1 1:2\n-1 1:nan\n",
    "Line 1 .* one numeric label": "spam 1:2\nham 1:3\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_broken_file_is_refused_with_its_cause(saved, message):
    with pytest.raises(InputError, match=message):
        read_data(saved(REFUSED[message]))


def test_paths_and_encodings_that_cannot_be_read(saved, tmp_path):
    for path, options, message in [
        (tmp_path / "absent.csv", {}, r"no such file.*breast-cancer"),
        (tmp_path, {}, "cannot be read"),
        (saved(CLEAN, "book.XLS"), {}, "Save the data as CSV"),
        (saved("é" + CLEAN), {"encoding": "ascii"}, "not 'ascii' text.*--encoding"),
        (saved("é" + CLEAN), {"encoding": "base64"}, "--encoding"),
    ]:
        with pytest.raises(InputError, match=message):
            read_data(path, **options)


BOMBS = {
    "gzip": lambda: gzip.compress(b"\n" * 2**20) * 2000,
    "bzip2": lambda: bz2.compress(b"1,2\n" * 2**16) * 8000,
    "workbook": lambda: zipped("xl/workbook.xml", bytes(2**26 + 1)),
    "a stray cell": lambda: workbook(lambda book: book.active.cell(1_048_576, 16_384, 1)),
    "an index": lambda: "1 1:2\n-1 2000000000:3\n",
    "an index past 64 bits": lambda: f"1 1:2\n-1 {10**30}:3\n",
}


@pytest.mark.parametrize("kind", BOMBS)
def test_a_small_file_that_would_fill_the_memory_is_refused(saved, kind):
    path = saved(BOMBS[kind]())
    tracemalloc.start()
    with pytest.raises(SizeLimitError, match="past the limit"):
        read_data(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * limits.ALWAYS_UNPACKED


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_LINE", "MAX_CELLS", "MAX_COLUMNS", "MAX_CATEGORIES"])
def test_each_limit_of_a_table_is_enforced(saved, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    in_small_pieces(monkeypatch, 2)
    with pytest.raises(SizeLimitError, match="past the limit"):
        read_data(saved("1,red,a\n2,blue,b\n3,red,b"))


POINTS, CLASSES = np.array([[1.5, -2], [0.1 + 0.7, 4], [3, 5.5]]), np.array([1, 0, 0])


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": POINTS, "y": CLASSES},
        {"measured": POINTS, "kind": CLASSES[:, None].astype(np.uint8), "version": np.array([2])},
        {"X": POINTS.T, "y": CLASSES, "folds": 1 - CLASSES, "other": np.eye(3)},
    ],
)
@pytest.mark.parametrize("name", ["data.npz", "data.mat"])
def test_files_of_arrays(tmp_path, name, arrays):
    np.savez(tmp_path / name, **arrays) if name.endswith("npz") else savemat(tmp_path / name, arrays)
    train = read_data(tmp_path / name)
    for data in (train, read_data(tmp_path / name, like=train)):
        assert data.X.tolist() == X and data.y.tolist() == [1, 0, 0]


def test_a_mat_file_may_be_sparse_or_have_words_for_labels(tmp_path):
    savemat(tmp_path / "a.mat", {"X": sparse.eye(3, 5, format="csc"), "y": CLASSES})
    data = read_data(tmp_path / "a.mat")
    assert (data.X.toarray() == np.eye(3, 5)).all() and data.y.tolist() == [1, 0, 0]
    for labels in (np.array(["yes", "no", "no"]), np.array(["yes", "no", "no"], dtype=object)):
        savemat(tmp_path / "a.mat", {"X": POINTS, "y": labels})
        assert read_data(tmp_path / "a.mat").y.tolist() == ["yes", "no", "no"]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"train": POINTS, "test": POINTS}, "'train .*'test .*one matrix as X"),
        ({"X": POINTS, "a": CLASSES, "b": CLASSES}, "'a .*'b .* as y"),
        ({"X": POINTS, "y": np.eye(3)}, "one label for each point"),
        ({"X": POINTS, "y": CLASSES.astype(object)}, "allow_pickle"),
    ],
)
def test_unclear_or_pickled_arrays_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "data.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read_data(tmp_path / "data.npz")


def test_parquet_reads_as_the_same_table_in_text(tmp_path):
    frame = pd.DataFrame({"id": [7, 8, 9], "a": [0.1, None, 3], "c": ["u", None, "u"], "class": ["p", "q", "p"]})
    frame = frame.assign(count=pd.array([1, None, 3], dtype="Int64"), flag=[True, False, True])
    frame.to_parquet(tmp_path / "data.parquet")
    frame.to_csv(tmp_path / "data.csv", index=False)
    ours, text = (read_data(tmp_path / name, "class") for name in ("data.parquet", "data.csv"))
    pd.testing.assert_frame_equal(ours.X, text.X)
    assert ours.schema == text.schema and ours.y.tolist() == ["p", "q", "p"]


def test_keel_names_its_target(saved):
    text = (
        "@relation r\n@attribute c {p, q}\n@attribute a real[0,9]\n@inputs a\n@outputs c\n@data\np, 1\nq, <null>\np, 2"
    )
    data = read_data(saved(text))
    assert data.y.tolist() == ["p", "q", "p"] and data.as_dict()["imputed"] == {"a": 1}


def test_a_precomputed_kernel_is_put_in_the_order_of_its_serial_numbers(saved):
    train = read_data(saved("1 0:2 1:1 2:5\n-1 0:1 1:4 2:1\n1 0:3 3:6\n"), precomputed=True)
    assert train.X.tolist() == [[4, 1, 0], [1, 5, 0], [0, 0, 6]] and train.y.tolist() == [-1, 1, 1]
    assert read_data(saved("1 0:? 1:7 3:8\n1 0:9 2:1\n"), like=train).X.tolist() == [[7, 0, 8], [0, 1, 0]]
    with pytest.raises(InputError, match="ends at 3"):
        read_data(saved("1 0:1 4:1\n"), like=train)


@pytest.mark.parametrize("size", [8, 2**20])
def test_batches_tell_each_rows_place_and_keep_cells_as_typed(saved, monkeypatch, size):
    train = read_data(saved(CLEAN))
    in_small_pieces(monkeypatch, size)
    text = 'id,height,width\n,,\n007,1.50,2\n# a remark\n\n"a,\n\nb",3,4\nNA,?,?\n\n'
    batches = list(read_batches(saved(text), train, keep=["ID", "height"]))
    assert np.concatenate([batch.positions for batch in batches]).tolist() == [1, 3, 4]
    assert np.concatenate([batch.kept["id"] for batch in batches]).tolist() == ["007", "a,\n\nb", "NA"]
    assert batches[0].kept["height"][0] == "1.50" and batches[0].X[0].tolist() == [2, 1.5]


def test_a_fault_far_into_a_file_keeps_its_own_message(saved, monkeypatch):
    in_small_pieces(monkeypatch, 500)
    start = (CLEAN + "1,2,no\n" * 9000).encode()
    for end, message in [("1,2,süß\n".encode("cp1252"), "--encoding"), (b"1\n" * 900, "Line 9004 does not have")]:
        with pytest.raises(InputError, match=message):
            read_data(saved(start + end))
