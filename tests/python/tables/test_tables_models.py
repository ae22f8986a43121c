"""Tables through the estimators: fit, predict, save and load."""

import copy
import pickle

import boscage
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from boscage import BoscageClassifier, BoscageRegressor
from boscage._model import model_file
from boscage._tables.sources import take_rows
from numpy.testing import assert_allclose, assert_array_equal
from table_forms import CITY, FORMS, random_columns

COLUMNS = random_columns(7, 120)
TARGET = np.random.default_rng(0).normal(size=120) + [len(city or "") for city in COLUMNS[CITY]]


def interpolate(X, y, **parameters):
    return BoscageRegressor(
        n_estimators=3, learning_rate=1, min_samples_leaf=1, l2_regularization=0, **parameters
    ).fit(X, y)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model(form):
    weights = np.arange(120) % 3
    settings = {"n_estimators": 5, "calendar_features": False}  # the forms differ in their time zones
    expected = BoscageRegressor(**settings).fit(COLUMNS, TARGET, weights).predict(COLUMNS)
    X = FORMS[form](COLUMNS)
    model = BoscageRegressor(**settings).fit(X, TARGET, weights)
    assert expected.std() > 0
    assert_array_equal(model.predict(X), expected)
    assert_array_equal([model.predict(take_rows(X, [row]))[0] for row in range(5)], expected[:5])


@pytest.mark.parametrize("max_bins", [255, None])
@pytest.mark.parametrize(
    "values",
    [
        20240131 + np.arange(3),
        2**62 + np.arange(3),
        -(2**62) + np.arange(3),
        (1_700_000_000 * 10**9 + np.arange(3)).astype("M8[ns]"),
        np.array([-np.inf, 0, np.inf]),
        np.arange(3) * 1e-49,
        np.array(["é", "東", "e"]),
    ],
)
def test_three_values_are_told_apart_also_after_saving(values, max_bins, tmp_path):
    X, y = np.tile(values, 30)[:, None], np.tile([10, 30, 20], 30)
    interpolate(X, y, max_bins=max_bins).save(tmp_path / "model")
    model = boscage.load(tmp_path / "model")
    assert_allclose(model.predict(X), y, atol=1e-3)
    assert_allclose([model.predict(X[[row]])[0] for row in range(3)], y[:3], atol=1e-3)


def test_an_unseen_category_does_not_depend_on_the_order_of_levels():
    def unseen(names):
        X = pd.DataFrame({"c": np.repeat(names, [20, 50, 30])})
        return interpolate(X, np.repeat([10, 20, 40], [20, 50, 30])).predict({"c": ["new", None]})

    assert_allclose(unseen(["a", "b", "c"]), unseen(["c", "a", "b"]), atol=1e-3)


def test_sparse_and_dense_agree():
    X = sp.random(200, 6, density=0.3, random_state=0)
    y = X @ np.arange(6)
    sparse, dense = (BoscageRegressor(n_estimators=5).fit(each, y) for each in (X, X.toarray()))
    assert_array_equal(sparse.predict(X), sparse.predict(X.toarray()))
    assert_allclose(sparse.predict(X), dense.predict(X), atol=1e-6)


@pytest.fixture(scope="module")
def classifier():
    labels = np.array(["faible", "moyen", "élevé"])[np.digitize(TARGET, [2, 4])]
    return BoscageClassifier(n_estimators=3, categorical_features=["day"]).fit(COLUMNS, labels)


def test_a_messy_frame_survives_saving_and_pickling(classifier, tmp_path):
    classifier.save(tmp_path / "model")
    reordered = FORMS["pandas other types"](COLUMNS).iloc[:, ::-1]
    for restored in boscage.load(tmp_path / "model"), pickle.loads(pickle.dumps(classifier)):
        assert_array_equal(restored.predict_proba(reordered), classifier.predict_proba(COLUMNS))
        assert_array_equal(restored.classes_, classifier.classes_, strict=True)
        assert list(restored.feature_names_in_) == list(COLUMNS)


def places(node):
    """Every (container, key) in a JSON value, with at most three from a list."""
    for key in list(node) if isinstance(node, dict) else range(len(node))[:3]:
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def mutate(header, arrays, rng):
    if rng.random() < 0.5:
        choices = list(places(header))
        container, key = choices[rng.integers(len(choices))]
        values = [None, True, -1, 0, 1, 2**70, 0.5, "", "numeric", [], [[]], {}, {"a": 1}]
        container[key] = values[rng.integers(len(values))]
        if rng.random() < 0.2:
            del container[key]
        return
    name = rng.choice(list(arrays))
    array = arrays[name]
    if array.size and rng.random() < 0.7:
        values = [np.nan, np.inf, -1, 1e308] if array.dtype.kind == "f" else [-1, 0, 1, 2, 7, 40, 2**31 - 1]
        array[rng.integers(array.size)] = np.array(rng.choice(values)).astype(array.dtype)
    else:
        arrays[name] = [array[1:], np.tile(array, 2), array[None], np.ones(array.size, "f4")][rng.integers(4)]


def test_a_mutated_file_with_a_valid_checksum_is_refused_or_predicts(classifier, tmp_path):
    path = tmp_path / "model"
    classifier.save(path)
    content = model_file.loads(path.read_bytes())
    rng = np.random.default_rng(0)
    refused = 0
    for _ in range(500):
        header, arrays = copy.deepcopy(content)
        mutate(header, arrays, rng)
        path.write_bytes(model_file.dumps(header, arrays))
        try:
            assert len(boscage.load(path).predict(COLUMNS)) == len(TARGET)
        except ValueError:
            refused += 1
    assert 100 < refused < 500


def test_a_dict_of_single_values_is_one_row():
    model = BoscageRegressor(n_estimators=5).fit(COLUMNS, TARGET)
    rows = [{name: values[row] for name, values in COLUMNS.items()} for row in range(20)]
    assert_array_equal(np.concatenate([model.predict(row) for row in rows]), model.predict(COLUMNS)[:20])
    with pytest.raises(ValueError, match="a single value for every column"):
        model.predict(rows[0] | {CITY: ["Lyon"]})


def test_common_slips_are_told_the_way():
    frame = pd.DataFrame({"a": [1.0, 2.0], "price": [3.0, 4.0]})
    model = BoscageRegressor(n_estimators=1).fit(frame, frame.price)
    with pytest.raises(ValueError, match=r"X\.iloc\[\[0\]\]"):
        model.predict(frame.iloc[0])
    for kind in BoscageRegressor, BoscageClassifier:
        with pytest.raises(ValueError, match=r"not a column's name\. Pass frame\['price'\]"):
            kind().fit(frame, "price")


@pytest.mark.parametrize("density", [0.05, 0.6])
@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_stages_are_the_same_for_sparse_rows(density, dtype, rng):
    X = (rng.integers(-9, 9, (300, 7)) * (rng.random((300, 7)) < density)).astype(dtype)
    model = BoscageRegressor(n_estimators=4).fit(X, X.sum(axis=1))
    assert_array_equal(list(model.staged_predict(sp.csr_array(X))), list(model.staged_predict(X)))
