"""read_data gives the right table, or says why it cannot."""

import json

import numpy as np
import pandas as pd
import pytest
import saving
from known import ROOT, real_data
from sklearn.datasets import load_iris
from sklearn.pipeline import Pipeline

from optml import InputError, preprocessor, read_batches, read_data
from optml.io.tables.answer_files import read_names
from optml.io.tables.exact_points import read_points

saved = saving.saved

BODY = "1.5,-2,yes\n30.25,4,no\n-0.5,600,yes\n7,8,no\n"
CLEAN = "width,height,kind\n" + BODY
X, Y = [[1.5, -2], [30.25, 4], [-0.5, 600], [7, 8]], ["yes", "no", "yes", "no"]


SAME_TABLE = {
    "clean": CLEAN,
    "no header": BODY,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "runs of spaces": CLEAN.replace(",", "    ").replace("\n", " \n  "),
    "tabs and spaces": BODY.replace(",", "\t", 3).replace(",", "  "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "quotes after spaces": CLEAN.replace("yes", ' "yes"'),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": BODY.replace(",", " ").replace(".", ","),
    "quoted decimal commas": "".join('"' + row.replace(",", '","').replace(".", ",") + '"\n' for row in CLEAN.split()),
    "letter case": CLEAN.replace("600,yes", "600,YES"),
    "typographic minus": CLEAN.replace("-", "−"),
    "single quotes": "".join("'" + row.replace(",", "','") + "'\n" for row in CLEAN.split()),
    "row names from R": "width height kind\n"
    + "".join(f'"{at + 1}" {row.replace(",", " ")}\n' for at, row in enumerate(BODY.split())),
    "a spare separator after each row but the header": "width,height,kind\n" + BODY.replace("\n", ",\n"),
    "a spare separator after the header": "width,height,kind,\n" + BODY,
    "a line break in a name": CLEAN.replace("width", '"width\n(cm)"'),
    "empty rows": "\n" + CLEAN.replace("no\n", "no\n\n,,\n  \n"),
    "title": "Survey of 2024, site 3\n\n" + CLEAN,
    "padded title": "Survey,,\n,,\n" + CLEAN,
    "a title of two cells": "Rows:,4\n" + CLEAN,
    "groups above the names": "Size,,Label\n" + CLEAN,
    "a sentence above spaces": "A survey of four plants\n" + CLEAN.replace(",", " "),
    "title and no header": "Survey,,\n" + BODY,
    "comments": "# made by hand\n" + CLEAN + "# the end\n",
    "a row that is commented out": CLEAN + "# 1,2,no\n",
    "two files joined": CLEAN.replace("-0.5,", "width,height,kind\n-0.5,"),
    "names after numpy's comment mark": "# label,a,b\nyes,1.5,-2\nno,30.25,4\nyes,-0.5,600\nno,7,8",
    "a comment with as many commas": "# by hand, in May, twice\n" + BODY,
    "a formula's error as a label": CLEAN + "1,2,#DIV/0!\n",
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "pandas index": "".join(f"{at or ''},{row}\n" for at, row in enumerate(CLEAN.split())),
    "id column": "".join(f"{7 * at or 'ID'},{row}\n" for at, row in enumerate(CLEAN.split())),
    "named target first": "Label,a,b\nyes,1.5,-2\nno,30.25,4\nyes,-0.5,600\nno,7,8",
    "names": "".join(
        f"{name},{row}\n" for name, row in zip(["who", "Al", "Bo", "Cy", "Di"], CLEAN.split(), strict=True)
    ),
    "rows without a label": CLEAN + "1,2,?\n3,4,\n5,6,NA\n",
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": BODY.encode("utf-8-sig"),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_way_to_save_a_table_reads_the_same(saved, form):
    data = read_data(saved(SAME_TABLE[form]))
    assert data.X.tolist() == X and data.y.tolist() == Y


LONG = "a,b,class\n" + "".join(f"{at}.5,{at % 7},{at % 2}\n" for at in range(300))
REFUSED = {
    "": "empty",
    "1 2\n1 3 x\n2 4 y\n3 4 x\n": "Line 1 has 2 cells",
    "a,b,class\n": "no rows of data",
    "1\n2\n3\n": "fewer than two columns",
    CLEAN.replace("30.25", "3O.25"): r"Line 3, column 1 \('width'\) holds '3O.25'.*--ignore 1 or --categorical 1",
    CLEAN.replace("30.25", "30.25 cm"): "Line 3, column 1 .* '30.25 cm'",
    CLEAN.replace("30.25", "1e999"): "Line 3, column 1 .* up to 1e150",
    CLEAN.replace("30.25", "1_0"): "Line 3, column 1 .* '1_0'",
    CLEAN.replace("4,no", "4,no,5"): "Line 3 does not have the table's 3 cells",
    BODY.replace("1.5,-2,", "1.5,"): "Line 1 has 2 cells",
    CLEAN.replace("4,no", '4,"no'): "Line 3 .* never closed",
    LONG + "1,2\n": "Line 302 does not have the table's 3 cells",
    LONG + "1,inf,0\n": "Line 302, column 2 .* inf",
    LONG + '"1,5",2,0\n': "Line 302.*'1,5', but the file has another decimal mark",
    CLEAN.replace("no\n", '"no\n'): "Line 3 .* never closed",
    CLEAN.replace("4,no", "4," + "no" * 200): "Line 3, column 3 .* 200 characters",
    "a,b,class\n1,5,2,5,0\n3,5,4,5,1\n": "Line 1 has 3 cells, but the rows below it have 5",
    "a;class\n1,234;x\n2,500;y\n": "thousands separator",
    "a;b;class\n1,5;1.000;x\n2,5;3;y\n": "column 2 .* --decimal",
    "a,class\n$5,x\n$5,y\n$6,x\n$6,y\n": r"'\$5', not a plain number",
    "day,class\n1 May,x\n2 May,y\n3 May,x\n4 May,y\n": "Line 2, column 1 .* too many for categories.*--ignore 1",
    "a,class\n5%,x\n6%,y\n": "not a plain number. Save the column without its sign",
    "day,class\n" + "".join(f"2024-05-0{at % 7 + 1},{at % 2}\n" for at in range(30)): "each a date.*--ignore 1",
    "day,class\n" + "".join(f'"May {at % 7 + 1}, 2024",{at % 2}\n' for at in range(30)): "each a date",
    "1,0.5,3.5\n2,0.25,4.5\n1,0.75,2.5\n": "looks like a quantity.*--model svr.*--target",
    "M,0.5,1\nF,0.25,2\nM,0.75,3\n": "may be column 1 or column 3.*--target",
    "class,a,alive\n1,2,0\n3,3,1\n": "target may be.*'class'.*'alive'",
    "label,a,target\n1,2,0\n0,3,1\n": "target may be",
    "a,class\n" + "".join(f"{at % 7} kg,{at % 2}\n" for at in range(30)): "Line 2, column 1 .* number with a unit",
    "a,b,y\n1,0,\n2,1,\n": r"No row has a label in column 3",
    "a,b,kind\n1,0,\n2,1,\n": "mostly empty",
    "a,kind,remark\n1,x,\n2,y,late\n3,x,\n": "mostly empty.*--target",
    "a,kind,remark\n1,x,ok\n2,y,ok\n": "constant.*--target",
    "0,1,2\n0.5,0.1,0\n0.25,0.2,1\n": "--header or --no-header",
    "400,410,class\n0.5,0.1,0\n0.25,0.2,1\n": "--header or --no-header",
    "400,410,class\n" + BODY * 3: "--header or --no-header",
    b"\x89PNG" + bytes(range(256)): "not 'utf-8' text",
    CLEAN.replace("1.5", "3/2"): "'3/2', not a plain number",
    CLEAN.replace("1.5", "1e200"): "up to 1e150",
    CLEAN.replace("4,no", "4,no,"): "Line 3 does not have the table's 3 cells",
    'a,note,class\n1,"two\nlines",x\n\n2,b,y\n3,b\n4,b,x\n5,b,y\n': "Line 6 does not have the table's 3 cells",
    "My small survey\n" + CLEAN.replace(",", " "): "Lines 1 and 2 both look like a header",
    CLEAN.replace("kind\n", "kind\ncm,cm,name\n"): "Lines 1 and 2 both look like a header",
    "0,1,2,3,4,5,kind\n0.5,1,2,3,4,5,a\n1.5,1,2,3,4,5,b\n": "--header or --no-header",
    "id,income,class\n1,12,500,0\n2,13,400,1\n": "Line 1 has 3 cells, but the rows below it have 4",
    "a\tclass\n1.665\tx\n2.567\ty\n": "'1.665'.*thousands separator",
    "a,class\n1.665,x\n942,y\n": "'1.665'.*--decimal",
    "a;class\n" + "900;x\n" * 300 + "1.665;y\n": "Line 302.*--decimal",
    'a,class\n"1,234.5",x\n2.5,y\n': "thousands separator.*--decimal point",
    "a,class\n" + "1,EU\n2,AS\n" * 20 + "3,NA\n": "'NA', which may be a label.*--categorical 2.*--unlabelled NA",
    "party,a,b,c\n" + "left,y,n,y\nright,n,y,n\n" * 6: "may be column 1 .* or column 4",
    "cultivar,a,size\n" + "".join(f"{at % 2},0.5,{at % 3}\n" for at in range(12)): "may be column 1 .* or column 3",
}


@pytest.mark.parametrize(("content", "message"), REFUSED.items(), ids=REFUSED.values())
def test_a_doubtful_file_is_refused_with_its_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_data(saved(content), target_kind="classes")


@pytest.mark.parametrize("target", ["HEIGHT ", "2", "-2", 1, -2])
def test_a_column_has_a_name_a_number_and_an_index(saved, target):
    data = read_data(saved(CLEAN), target, ignore="kind")
    assert data.y.tolist() == [-2, 4, 600, 8] and data.feature_names == ["width"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "depth"}, "'width', 'height', 'kind'"),
        ({"target": "0"}, "1 to 3"),
        ({"target": 2, "ignore": "kind"}, "also"),
    ],
)
def test_a_wrong_column_is_named(saved, options, message):
    with pytest.raises(InputError, match=message):
        read_data(saved(CLEAN), **options)


def test_the_header_option_settles_a_doubt(saved):
    path = saved("0,1,2\n0.5,0.1,0\n0.25,0.2,1\n")
    assert [len(read_data(path, header=header).y) for header in (True, False)] == [2, 3]


def test_the_last_column_is_the_target_beside_other_categories(saved):
    assert read_data(saved("M,0.5,1\nF,0.25,0\nM,0.75,0\n")).y.tolist() == [1, 0, 0]


def test_one_line_tells_how_the_file_was_read(saved):
    path = saved("Survey\nid;size;colour;kind\n1;2,5;red;yes\n2;?;blue;no\n# checked\n3;4;red;\n4;;red;no\n")
    assert repr(read_data(path)) == (
        f"Data: {path} (split at semicolons, header): 3 rows, 2 features. Target: column 4 ('kind'), with no (2), "
        "yes (1). Encoded the categories of column colour as 0/1 features. Imputed 2 missing values in column size by "
        "the training mean. Skipped 1 row without a label. Skipped comments, the first in line 5. "
        "Skipped line 1, above the table. Read commas in numbers as decimal marks. "
        "Left out column 1 ('id'), as an identifier (rename it to keep it)."
    )


@pytest.mark.parametrize("blank", ["", "?", "NA", "n/a", "NaN", "nAn", "None", "-"])
def test_a_missing_number_is_nan(saved, blank):
    data = read_data(saved(BODY.replace("1.5", blank)))
    np.testing.assert_array_equal(data.X, [[np.nan, -2], *X[1:]])
    assert data.as_dict()["imputed"] == {"1": 1}


def test_the_kinds_of_target(saved):
    ages = np.random.default_rng(0).normal(40, 6, 300).round().astype(int)
    path = saved("size,age\n" + "".join(f"{at}.5,{age}\n" for at, age in enumerate(ages)))
    with pytest.raises(InputError, match=r"looks like a quantity.*--model svr.*--model svc"):
        read_data(path, target_kind="classes")
    assert read_data(path).schema.target_kind == "quantity"
    assert read_data(path, target_kind="quantity").y.dtype == float
    assert read_data(path, target_kind="many-classes").schema.labels == tuple(sorted(set(ages)))
    assert read_data(path, target_kind="classes", categorical="age").y.tolist() == list(map(str, ages))
    unlabelled = read_data(path, target_kind="none")
    assert unlabelled.y is None and unlabelled.feature_names == ["size", "age"]
    assert read_data(path, "age", target_kind="none").feature_names == ["size"]
    with pytest.raises(InputError, match="looks like a quantity"):
        read_data(path, "size", target_kind="many-classes")
    with pytest.raises(InputError, match=r"Line 2.*'yes', but a regression needs numbers"):
        read_data(saved(CLEAN), target_kind="quantity")


def test_many_classes_of_like_size_are_no_quantity(saved):
    path = saved("".join(f"{at}.5,{at % 26}\n" for at in range(260)))
    assert len(read_data(path, target_kind="classes").schema.labels) == 26


def test_a_time_of_day_is_no_libsvm_pair(saved):
    data = read_data(saved("2024-01-05 12:30,1.5,a\n2024-01-06 08:15,2.5,b\n"), ignore=0)
    assert data.X.tolist() == [[1.5], [2.5]]


def test_beside_x_the_name_y_is_a_coordinate(saved):
    assert read_data(saved("x,y,side\n1,2,1\n3,4,-1\n")).y.tolist() == [1, -1]


@pytest.mark.parametrize("header", ["", "colour,size,kind\n"])
def test_words_are_categories_in_one_spelling(saved, header):
    data = read_data(saved(header + "red,big,a\nblue,big,b\nRed,?,a\nred,big,b\n"))
    assert data.X.values.tolist() == [["red", "big"], ["blue", "big"], ["red", "?"], ["red", "big"]]
    assert "'Red' as 'red'" in repr(data)


def test_categorical_columns_are_taken_as_typed(saved):
    data = read_data(saved("doors,class\n2,Aa\n5more,AA\n2,aa\n"), categorical=["doors", "class"])
    assert data.X.values.tolist() == [["2"], ["5more"], ["2"]] and data.y.tolist() == ["Aa", "AA", "aa"]


def test_a_column_that_counts_the_rows_is_a_feature_only_under_a_name(saved):
    rows = "".join(f"{at + 1},0.5,{at % 2}\n" for at in range(12))
    assert read_data(saved(rows)).feature_names == ["2"]
    with pytest.warns(UserWarning, match="counts the rows.*--ignore 1"):
        assert read_data(saved("day,a,b\n" + rows)).feature_names == ["day", "a"]


def test_none_is_a_class_and_a_lone_na_only_if_asked(saved):
    path = saved("a,class\n1,NA\n2,None\n3,Some\n")
    assert read_data(path).y.tolist() == ["None", "Some"]
    assert read_data(path, categorical="class").y.tolist() == ["NA", "None", "Some"]


def test_a_test_file_is_read_like_the_training_file(saved):
    train = read_data(saved("id,size,colour,kind\n1,2,red,yes\n2,3,blue,no\n"))
    by_name = read_data(saved("KIND;Colour;size\nYes;RED;4,5\nYes;green;5\n"), like=train)
    assert by_name.X.values.tolist() == [[4.5, "red"], [5, "green"]] and by_name.y.tolist() == ["yes", "yes"]
    assert by_name.as_dict()["unseen_categories"] == {"colour": 1}
    for content, y in [
        ("9,4,blue,no\n", ["no"]),
        ("9,4,blue,no,\n9,5,red,?,\n", ["no"]),
        ("9,4,blue,\n", None),
        ("9,4,blue\n", None),
        ("4,blue,no\n", ["no"]),
        ("4,blue\n", None),
        ("Title\ncolour,extra,size\nblue,1,4\n", None),
    ]:
        test = read_data(saved(content), like=train.schema)
        assert test.X.values.tolist() == [[4, "blue"]] and (test.y if y is None else test.y.tolist()) == y
    for content, message in [
        ("size,kind\n1,no\n", "has the column 'colour'"),
        ("1,9,4,red,no\n", "5 columns"),
        ("size,size,colour\n1,2,red\n", "More than one column is named 'size'"),
        ("9,4,red,maybe\n", "'maybe' are not among"),
    ]:
        with pytest.raises(InputError, match=message):
            read_data(saved(content), like=train)


def test_a_row_of_words_is_data_if_the_training_file_has_them(saved):
    train = read_data(saved("colour,size,kind\nred,big,a\nblue,small,b\n"))
    assert read_data(saved("red,small\n"), like=train).X.values.tolist() == [["red", "small"]]


def test_textbook_points_stay_as_typed(saved):
    points = read_points(str(saved("Exercise 3\nx1;x2;y\n1/3;0,670;+1\n−2;1e-1;-1\n")))
    assert (points.X, points.y) == ([["1/3", "0.670"], ["-2", "1e-1"]], [1, -1])
    for content, message in [
        ("1 2 +\n3 ? -\n5 6 +\n", "Line 2, column 2"),
        ("1 2 +\n3 4 ?\n5 6 -\n", "label is missing"),
    ]:
        with pytest.raises(InputError, match=message):
            read_points(str(saved(content)))


def test_built_in_names(monkeypatch):
    assert (load_iris().data == read_data("iris").X).all()
    shapes = [read_data(name).X.shape for name in ("breast-cancer", "wine", "digits")]
    assert shapes == [(569, 30), (178, 13), (1797, 64)]
    monkeypatch.setenv("OPTML_DATA", str(real_data("horse")))
    assert (read_data("horse-colic").X == read_data(real_data("horse/horseColicTraining.txt")).X).all()


@pytest.mark.parametrize(
    ("name", "options", "shape", "n_classes"),
    [
        ("horse/horse-colic.data", {"target": "23", "ignore": "3"}, (299, 26), 3),
        ("horse/horseColicTraining.txt", {}, (299, 21), 2),
        ("libsvm/a9a", {}, (32561, 123), 2),
        ("libsvm/abalone.trn.bz2", {"target_kind": "quantity"}, (4177, 8), 28),
        ("libsvm/heart_scale", {}, (270, 13), 2),
        ("libsvm/ijcnn1.trn.bz2", {}, (49990, 22), 2),
        ("libsvm/pendigits", {}, (7494, 16), 10),
        ("libsvm/svmguide1", {}, (3089, 4), 2),
        ("libsvm/svmguide3", {}, (1243, 22), 2),
        ("libsvm/w8a", {}, (49749, 300), 2),
        ("saved/Raisin_Dataset.xlsx", {}, (900, 7), 2),
        ("saved/bank.csv", {}, (4521, 51), 2),
        ("saved/credit-g.arff", {}, (1000, 61), 2),
        ("saved/watermelon3.0_gbk.csv", {"target": "好瓜", "encoding": "gbk"}, (17, 19), 2),
        ("saved/watermelon3.0a_bom_noheader.csv", {}, (17, 2), 2),
        ("saved/wisc_bc_data.csv", {}, (569, 30), 2),
        ("tables/abalone.data", {"target_kind": "quantity"}, (4177, 10), 28),
        ("tables/colon_alon.csv", {}, (62, 2000), 2),
        ("tables/letter-recognition.data", {"target": "1"}, (20000, 16), 26),
        ("tables/magic04.data", {}, (19020, 10), 2),
        ("tables/phoneme.csv", {}, (5404, 5), 2),
        ("tables/spambase.data", {}, (4601, 57), 2),
    ],
)
def test_public_files(name, options, shape, n_classes):
    data = read_data(real_data(name), **{"target_kind": "classes"} | options)
    prepared = Pipeline(preprocessor(data)).fit_transform(data.X)
    assert (prepared.shape, len(set(data.y))) == (shape, n_classes) and np.isfinite(prepared.sum())


def test_horse_colic_is_what_numpy_reads():
    path = real_data("horse/horse-colic.data")
    data = read_data(path)
    np.testing.assert_array_equal(np.column_stack([data.X, data.y]), np.genfromtxt(path))


@pytest.mark.parametrize("name", ["tables/abalone.data", "libsvm/abalone.trn.bz2"])
def test_rings_are_a_quantity(name):
    with pytest.raises(InputError, match="--model svr"):
        read_data(real_data(name), target_kind="classes")


@pytest.mark.parametrize(("name", "shape", "labels"), [("a9a", (16281, 123), {-1, 1}), ("svmguide3", (41, 22), {1})])
def test_public_test_files(name, shape, labels):
    test = read_data(real_data(f"libsvm/{name}.t"), like=read_data(real_data(f"libsvm/{name}")))
    assert test.X.shape == shape and set(test.y) == labels


SALES = "shop,area,staff,sales\n" + "".join(f"s{at},{at * at % 17 + 0.5},{at % 4 + 1},{100 + at}\n" for at in range(12))


@pytest.mark.parametrize(
    "summary",
    [
        "Total,104,30,1266\n",
        "\n,104,30,1266\n",
        "Sum:,,,1266\n",
        "Average,8.67,2.5,105.5\n",
        "Total,104,30,1266\nMax,16.5,4,111\n",
    ],
)
def test_totals_below_the_table_are_not_points(saved, summary):
    clean = read_data(saved(SALES))
    for data in (read_data(saved(SALES + summary)), read_data(saved(SALES + summary), like=clean)):
        assert data.X.tolist() == clean.X.tolist() and data.y.tolist() == list(range(100, 112))
        assert "as totals" in repr(data)
    [batch] = read_batches(saved(SALES + summary), like=clean, keep="shop")
    assert batch.X.tolist() == clean.X.tolist() and batch.kept["shop"].tolist() == [f"s{at}" for at in range(12)]


def by_town(caption):
    rows = [f"{town},{at + 0.5},{at % 2}\n" for town in "ABC" for at in range(4)]
    return "town,size,class\n" + "".join("".join(rows[at : at + 4]) + caption.format(at) for at in (0, 4, 8))


@pytest.mark.parametrize("closing", ["", "Grand Total,24,6\n", "Total,24,6\n"])
@pytest.mark.parametrize("caption", ["Town {} Total,8,2\n", "Subtotal,8,2\n", "Total,8,2\n"])
def test_subtotals_are_not_points(saved, caption, closing):
    clean, data = read_data(saved(by_town(""))), read_data(saved(by_town(caption) + closing))
    assert data.X.equals(clean.X) and data.y.tolist() == clean.y.tolist()
    assert "subtotals, the first in line 6" in repr(data)


def test_a_category_named_like_a_total_is_kept(saved):
    assert len(read_data(saved(by_town("total loss,8.5,1\n"))).y) == 15


def test_a_data_frame_is_read_as_its_file_is(saved):
    path = saved("id,size,town,class\n1,0.5,A,x\n2,,B,y\n3,2,,x\n4,3,A,y\n")
    from_file, from_frame = read_data(path), read_data(pd.read_csv(path).set_axis([9, 7, 7, 1]))
    assert from_frame.schema == from_file.schema and from_frame.X.equals(from_file.X)
    with pytest.raises(InputError, match="not a list"):
        read_data([[1, 2]])


@pytest.mark.parametrize("header", ["First name,Surname,Email", "given_name,family_name,ID"])
def test_a_class_list_may_split_the_names(saved, header):
    assert read_names(saved(f"{header}\nAda,Lovelace,1\nAlan,Turing,2\n")) == ["Ada Lovelace", "Alan Turing"]


@pytest.mark.parametrize("row", ["s12,8.67,2.5,105.5\n", "s12,1,30,7\n"])
def test_a_row_that_only_resembles_a_total_is_kept(saved, row):
    assert len(read_data(saved(SALES + row)).y) == 13


def test_small_whole_numbers_do_not_pass_for_totals(saved):
    for table in np.random.default_rng(0).choice([-1, 1], (200, 13, 3)):
        assert len(read_data(saved("".join(f"{a},{b},{c}\n" for a, b, c in table)), target=2).y) == 13


def test_serial_numbers_are_noticed_wherever_they_start(saved):
    def numbered(name, first):
        return saved(f",{name},size,kind\n" + "".join(f",{first + at},{at % 5},{at // 6}\n" for at in range(12)))

    with pytest.warns(UserWarning, match="counts the rows"):
        assert read_data(numbered("customer", 5001)).feature_names == ["customer", "size"]
    assert read_data(numbered("", 0)).feature_names == ["size"]


def test_a_long_column_of_names_is_left_out_and_one_of_dates_is_refused(saved):
    def table(cell):
        return saved("who,size,kind\n" + "".join(f"{cell(at)},{at % 7},{at % 2}\n" for at in range(20_000)))

    assert read_data(table("C{}".format)).feature_names == ["size"]
    with pytest.raises(InputError, match="text with 20,000 different values"):
        read_data(table(lambda at: np.datetime64(at, "D")))


def test_a_tilde_stands_for_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "data.csv").write_text(CLEAN)
    assert read_data("~/data.csv").X.tolist() == X


@pytest.mark.parametrize(
    ("encoding", "label"), [("utf-16", "好瓜"), ("utf-16-le", "ja"), ("gbk", "好瓜"), ("cp1252", "süß")]
)
def test_another_encoding_is_asked_for_and_never_guessed(saved, encoding, label):
    path = saved(CLEAN.replace("yes", label).encode(encoding))
    with pytest.raises(InputError, match=r"--encoding.*cp1252.*gbk.*utf-16"):
        read_data(path)
    assert read_data(path, encoding=encoding).y.tolist() == [label, "no"] * 2


@pytest.mark.parametrize(
    ("cells", "decimal", "numbers"),
    [
        (["1.665", "942", "-2.000.000,5"], "comma", [1665, 942, -2000000.5]),
        (["1.665", "942", "2,000,000.5"], "point", [1.665, 942, 2000000.5]),
        (["1\u00a0234,5", "1,250", "?"], ",", [1234.5, 1.25, np.nan]),
    ],
)
def test_the_decimal_mark_settles_thousands(saved, cells, decimal, numbers):
    path = saved("a;class\n" + "".join(f"{cell};{at % 2}\n" for at, cell in enumerate(cells)))
    np.testing.assert_array_equal(read_data(path, decimal=decimal).X[:, 0], numbers)


def test_a_named_decimal_mark_does_not_turn_the_other_into_thousands(saved):
    with pytest.raises(InputError, match=r"'1\.5', but the file has another decimal mark"):
        read_data(saved("a;class\n1.5;x\n2;y\n"), decimal="comma")


def test_a_decimal_mark_may_first_show_late(saved):
    assert read_data(saved("a;class\n" + "1;x\n" * 300 + "2,5;y\n1,125;y\n")).X[-2:, 0].tolist() == [2.5, 1.125]


def test_any_separator_can_be_named(saved):
    assert read_data(saved(CLEAN.replace(",", ":")), separator=":").X.tolist() == X
    with pytest.raises(InputError, match="--separator one mark"):
        read_data(saved(CLEAN), separator="::")


def test_the_options_settle_what_na_means(saved):
    path = saved("a,class\n" + "1,EU\n2,NA\n3,AS\n" * 2)
    assert read_data(path, unlabelled="NA").y.tolist() == ["EU", "AS"] * 2
    train = read_data(path, categorical="class")
    assert train.y.tolist() == read_data(path, like=train).y.tolist() == ["EU", "NA", "AS"] * 2
    assert read_data(saved("a,class\n1,0\n2,-1\n3,1\n"), unlabelled="-1").y.tolist() == [0, 1]


def test_rows_of_words_in_a_column_of_numbers_are_not_taken_for_the_header(saved):
    data = read_data(saved("doors,kind\n5more,a\n" + "2,a\n4,b\n5more,b\n" * 4), categorical="doors")
    assert len(data.y) == 13


CASES = ROOT / "tests/cases/files"


@pytest.mark.parametrize(
    "case", json.loads((CASES / "expected.json").read_text())["cases"], ids=lambda case: case["file"]
)
def test_files_that_invite_a_wrong_guess(run, case):
    code, out, err = run("fit --json", CASES / case["file"])
    if code == 2:
        assert case.get("asks", case.get("or_asks", "nothing")) in err.partition(case["file"])[2]
        return
    data = json.loads(out)["data"]
    assert "asks" not in case and case.get("target", "") in data["target"]
    for expected, found in zip(case.get("reads", []), (data["n_samples"], data["n_features"]), strict=False):
        assert expected in (None, found)


def test_parquet_without_its_library_says_what_to_install(saved, monkeypatch):
    def missing(file):
        raise ImportError

    monkeypatch.setattr(pd, "read_parquet", missing)
    with pytest.raises(InputError, match="pip install pyarrow"):
        read_data(saved(b"PAR1\x15", "data.parquet"))
