"""The preprocessing step agrees with scikit-learn's own transformers, and it and the schema survive JSON."""

import json
import random

import numpy as np
import pytest
import saving
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from optml import SVC, InputError, OneClassSVM, Perceptron, load, preprocessor, read_data, save
from optml.io.models.steps import affine_map
from optml.io.tables.schema import Schema

saved = saving.saved

MIXED = "a,colour,b,c,kind\n1,red,10,0.1,x\n?,blue,30,0.1,y\n4,red,20,0.1,x\n8,?,70,0.1,y\n"
LATER = "a,colour,b,c\n2,pink,?,0.3\n?,blue,5,0.1\n"
SCALERS = {"standard": StandardScaler(), "minmax": MinMaxScaler((-1, 1)), "none": "passthrough"}


def fitted(data, scale="standard"):
    return Pipeline(preprocessor(data, scale)).fit(data.X)


@pytest.mark.parametrize("scale", SCALERS)
def test_it_imputes_scales_and_encodes_as_scikit_learn_does(saved, scale):
    train = read_data(saved(MIXED))
    theirs = make_column_transformer(
        (make_pipeline(SimpleImputer(), SCALERS[scale]), [0, 2, 3]), (OneHotEncoder(handle_unknown="ignore"), [1])
    ).fit(train.X)
    for X in (train.X, read_data(saved(LATER), like=train).X):
        np.testing.assert_allclose(fitted(train, scale).transform(X), theirs.transform(X), atol=1e-14)


def test_a_dataframe_must_keep_its_columns_in_order(saved):
    data = read_data(saved(MIXED))
    model = fitted(data)
    assert np.array_equal(model.transform(data.X.to_numpy()), model.transform(data.X))
    with pytest.raises(InputError, match="in order: 'a', 'colour', 'b', 'c'"):
        model.transform(data.X[["b", "colour", "a", "c"]])


@pytest.mark.parametrize("ignore", [(), "colour"])
def test_an_estimator_points_to_the_preprocessor(saved, ignore):
    data = read_data(saved(MIXED), ignore=ignore)
    for estimator in (SVC(), Perceptron(), OneClassSVM()):
        with pytest.raises(InputError, match=r"optml\.preprocessor"):
            estimator.fit(data.X, data.y)


def test_each_fold_sees_only_its_training_rows(saved):
    data = read_data(saved(MIXED))
    model = Pipeline([*preprocessor(data), ("bayes", GaussianNB())])
    [fold] = cross_validate(model, data.X, data.y, cv=[([1, 2], [0, 3])], return_estimator=True)["estimator"]
    assert fold[0].transformer_.named_transformers_["numbers"]["impute"].statistics_.tolist() == [4, 25, 0.1]
    assert fold[0].categories_ == [["blue", "red"]]


def test_a_value_that_is_first_missing_later_gets_the_training_mean(saved):
    train = read_data(saved("1,10,x\n3,30,y\n"))
    assert fitted(train, "none").transform([[np.nan, 5]]).tolist() == [[2, 5]]


def test_a_model_of_sparse_data_imputes_the_gaps_of_a_table(saved, result_of):
    result_of("fit --out model", saved("1 1:-4\n-1 1:2 5:10\n", "train"))
    assert load("model")[0].transform([[np.nan, 0, 0, 0, np.nan]]).tolist() == [[-0.25, 0, 0, 0, 0.5]]
    assert result_of("predict model", saved("2,0,0,0,?\n-4,0,?,0,0\n"))["predictions"] == [-1, 1]


@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_sparse_data_is_only_divided(saved, scale):
    data = read_data(saved("1 1:-4\n-1 1:2 5:10\n"))
    prepared = fitted(data, scale).transform(data.X)
    assert sparse.issparse(prepared) and prepared.toarray().tolist() == [[-1, 0, 0, 0, 0], [0.5, 0, 0, 0, 1]]
    assert data.X.data.tolist() == [-4, 2, 10]


@pytest.mark.parametrize("scale", SCALERS)
def test_the_affine_map_is_the_transformation(saved, scale):
    data = read_data(saved(MIXED), ignore="colour")
    factor, offset = affine_map(fitted(data, scale).steps, 3)
    X = np.random.default_rng(0).normal(size=(5, 3))
    np.testing.assert_allclose(X * factor + offset, fitted(data, scale).transform(X))
    with pytest.raises(InputError, match="encodes columns of categories"):
        affine_map(fitted(read_data(saved(MIXED)), scale).steps, 4)


@pytest.mark.parametrize("content", [MIXED, "1 1:-0.3\n-1 1:0.7 5:10\n", "colour,kind\nred,x\nblue,y\nred,x\n"])
@pytest.mark.parametrize("scale", SCALERS)
def test_the_step_and_the_schema_come_back_bit_for_bit(saved, tmp_path, content, scale):
    data = read_data(saved(content))
    whole = Pipeline([*preprocessor(data, scale), ("svm", SVC())]).fit(data.X, data.y)
    save(whole, tmp_path / "model")
    model, again = whole[0], load(tmp_path / "model")[0]
    for other in (again, clone(again).fit(data.X)):
        assert (other.transform(data.X) != model.transform(data.X)).sum() == 0
    assert Schema.from_dict(json.loads(json.dumps(data.schema.as_dict()))) == data.schema


def test_numbers_too_large_to_scale_are_refused(saved):
    with pytest.raises(InputError, match="up to 1e150"):
        fitted(read_data(saved("1e200,x\n-1e200,y\n")))


def damaged(rng, value):
    if isinstance(value, dict | list) and value and rng.random() < 0.9:
        key, value = rng.choice(list(value) if isinstance(value, dict) else range(len(value))), value.copy()
        value[key] = damaged(rng, value[key])
        if rng.random() < 0.1:
            del value[key]
        return value
    return rng.choice(
        [None, True, -1, 0, 2, 10**30, 0.5, "", "target", "none", [], [[]], {}, np.zeros(3), np.ones((3, 1))]
    )


@pytest.mark.filterwarnings("ignore:The labels")
def test_a_damaged_schema_gives_only_our_errors(saved):
    rng, data = random.Random(0), read_data(saved(MIXED))
    n_refused = 0
    for _ in range(200):
        try:
            read_data(saved(MIXED), like=Schema.from_dict(damaged(rng, data.schema.as_dict())))
        except InputError:
            n_refused += 1
    assert 120 < n_refused < 200
