"""A model keeps only the levels that it needs, and behaves as if it had kept them all."""

import pickle

import boscage
import numpy as np
import pandas as pd
import pytest
from boscage import BoscageRegressor
from boscage._model import model_file
from numpy.testing import assert_allclose, assert_array_equal

ROWS = 900
RNG = np.random.default_rng(0)
# Sixty shops have ten rows each, and three hundred have one.
SHOP = RNG.permutation(np.append(np.arange(600) % 60, 60 + np.arange(300)))
X = pd.DataFrame(
    {
        "x": RNG.normal(size=ROWS),
        "mail": [f"person{row}@example.org" for row in range(ROWS)],
        "shop": [f"shop{shop}" if shop else None for shop in SHOP],
        "size": RNG.choice(["S", "M", "L"], ROWS),
        "account": pd.Categorical(2**60 + np.arange(ROWS)),
        "badge": pd.Categorical(np.arange(ROWS)),
        "joined": pd.Categorical(pd.date_range("2020-01-01", periods=ROWS)),
    }
)
Y = X.x + np.where(SHOP < 60, SHOP % 3 * 2 - 2, 0) + (X["size"] == "L") + RNG.normal(size=ROWS) / 10
SMALL = {"n_estimators": 8, "max_depth": 3}


def levels(model, name):
    return model._model.schema.columns[X.columns.get_loc(name)].levels


def stored_text(model):
    """The header of the file that a pickle holds, which is compressed there."""
    return str(model_file.loads(model.__getstate__()["_model_file"])[0])


@pytest.mark.parametrize("settings", [{}, {"category_pairs": True}, {"n_iter_no_change": 5}])
def test_dropping_levels_changes_no_answer(settings, tmp_path):
    whole = BoscageRegressor(warm_start=True, text_features=None, **SMALL, **settings).fit(X, Y)
    BoscageRegressor(text_features=None, **SMALL, **settings).fit(X, Y).save(tmp_path / "model")
    model = boscage.load(tmp_path / "model")
    assert len(levels(whole, "mail")) == ROWS
    assert levels(model, "badge") == ()
    for method in ["predict", "shap_values", *(["predict_interval"] * ("n_iter_no_change" in settings))]:
        assert_array_equal(getattr(model, method)(X), getattr(whole, method)(X))
    assert_array_equal(model.predict(X[:1]), whole.predict(X[:1]))


def test_rare_levels_of_a_used_column_go_too():
    model = BoscageRegressor(n_estimators=2, max_depth=1, text_features=None).fit(X, Y)
    whole = BoscageRegressor(n_estimators=2, max_depth=1, text_features=None, warm_start=True).fit(X, Y)
    shops = X.shop.dropna().unique()
    leaves = whole.apply(X.iloc[[0] * (len(shops) + 1)].assign(shop=[*shops, "unseen"]))
    told_apart = shops[(leaves[:-1] != leaves[-1]).any(1)]
    assert set(levels(model, "shop")) - {None} == set(told_apart)
    assert 20 <= len(told_apart) < len(shops) / 2


def test_files_pickles_and_graphs_hold_no_addresses_and_take_the_same_inputs(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    model = BoscageRegressor(learning_rate=0.5).fit(X, Y)
    graph = model.to_onnx().SerializeToString()
    assert b"person" not in graph
    assert "person" not in stored_text(model)
    assert "shop1" in stored_text(model)
    assert levels(model, "mail") == ()
    inputs = {name: X[name].to_numpy(float) for name in ("x", "badge")}
    inputs |= {name: X[name].to_numpy(object) for name in ("mail", "shop", "size")}
    inputs |= {"account": np.array(list(map(str, X.account)), object), "joined": np.zeros(ROWS)}
    assert_allclose(onnxruntime.InferenceSession(graph).run(None, inputs)[0], model.predict(X), atol=1e-12)


def test_long_serial_numbers_stay_only_if_a_tree_reads_them():
    numbers, serial = pd.DataFrame({"x": X.x, "serial": 2**60 + np.arange(ROWS)}), str(2**60 + 7)
    assert serial not in stored_text(BoscageRegressor(n_estimators=1, max_depth=1).fit(numbers, X.x > 0))
    y = np.arange(ROWS) >= 7
    model = BoscageRegressor(n_estimators=1, max_depth=1, learning_rate=1.0, max_bins=None).fit(numbers, y)
    assert serial in stored_text(model)
    assert_allclose(model.predict(numbers), y, atol=1e-6)


def test_a_column_without_levels_still_knows_its_type():
    model = pickle.loads(pickle.dumps(BoscageRegressor(**SMALL).fit(X, Y)))
    for call in (model.predict, lambda rows: model.set_params(warm_start=True).fit(rows, Y)):
        with pytest.raises(ValueError, match=r"'mail'.*held text"):
            call(X.assign(mail=1.5))


def test_explanations_name_dropped_levels():
    pytest.importorskip("shap")
    model = BoscageRegressor(**SMALL).fit(X, Y)
    explanation = model.explain(X[:50])
    assert explanation.display_data[:, 1].tolist() == X.mail[:50].tolist()
    assert_array_equal(explanation.values, model.shap_values(X[:50]))


@pytest.mark.parametrize("first_rounds", [1, 4])
def test_a_warm_start_after_dropping_is_one_longer_fit(first_rounds):
    model = BoscageRegressor(n_estimators=first_rounds, max_depth=1).fit(X, Y)
    model.set_params(warm_start=True, n_estimators=40).fit(X[X.columns[::-1]], Y)
    assert_array_equal(model.predict(X), BoscageRegressor(n_estimators=40, max_depth=1).fit(X, Y).predict(X))


def test_a_warm_start_learns_new_levels_and_leaves_earlier_trees_alone():
    model = BoscageRegressor(warm_start=True, **SMALL).fit(X, Y)
    later = X.assign(shop=[f"new{row % 2}" for row in range(ROWS)], size="XL")
    before = model.predict(later)
    model.set_params(n_estimators=40).fit(later, before + np.arange(ROWS) % 2)
    assert_array_equal(list(model.staged_predict(later))[SMALL["n_estimators"] - 1], before)
    assert_allclose(model.predict(later) - before, np.arange(ROWS) % 2, atol=0.1)
