"""Converted models against the installed LightGBM."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from boscage import convert
from numpy.testing import assert_allclose
from source_models import (
    CLEAN,
    HOLED,
    ROWS,
    SIGNAL,
    TARGETS,
    assert_same,
    assert_same_at_thresholds,
    categorical_data,
    lgb,
    lightgbm,
    pick,
    random_table,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


MODELS = [
    (lightgbm(), "real"),
    (lightgbm(use_missing=False), "real"),
    (lightgbm(boosting_type="dart"), "real"),
    (lightgbm(boosting_type="rf", subsample=0.6, subsample_freq=1), "real"),
    (lightgbm(min_child_samples=ROWS), "real"),
    (lightgbm(objective=lambda y, score: (score - y, np.ones_like(y))), "real"),
    (lightgbm(objective="cross_entropy"), "share"),
    *[
        (lightgbm(objective=name), "positive")
        for name in ("poisson", "gamma", "tweedie", "l1", "huber", "fair", "quantile", "mape")
    ],
    (lightgbm("Classifier", sigmoid=0.7), "yes_no"),
    (lightgbm("Classifier"), "words"),
    (lightgbm("Classifier", boosting_type="rf", subsample=0.6, subsample_freq=1), "words"),
]


@pytest.mark.parametrize(("source", "target"), MODELS)
def test_predictions_match_on_and_beside_thresholds(source, target):
    assert_same_at_thresholds(source.fit(HOLED, TARGETS[target]), HOLED)


@pytest.mark.parametrize("seed", range(60))
def test_random_settings_live_and_saved(seed, tmp_path):
    draws = np.random.default_rng(seed)
    tasks = [
        ("Regressor", "positive", pick(draws, objective=["l2", "l1", "poisson", "tweedie", "quantile"])),
        ("Classifier", "binary", pick(draws, sigmoid=[1, 0.6], is_unbalance=[False, True])),
        ("Classifier", "three", {}),
    ]
    kind, target, task = tasks[seed % len(tasks)]
    settings = pick(
        draws,
        boosting_type=["gbdt", "dart", "rf"],
        num_leaves=[2, 9, 40],
        max_bin=[7, 255],
        max_cat_to_onehot=[1, 8],
        use_missing=[True, False],
        extra_trees=[False, True],
        boost_from_average=[True, False],
    )
    X, y = random_table(draws, target)
    source = lightgbm(kind, subsample=0.7, subsample_freq=1, random_state=seed, **task, **settings)
    source.fit(X[:200], y[:200])
    if settings["boosting_type"] != "rf" and draws.random() < 0.5:
        source.fit(X[200:], y[200:], init_model=source.booster_)
    assert_same(source, X, convert(source, X))
    source.booster_.save_model(path := tmp_path / "model.txt")
    assert_same(source, X, convert(path, X))
    try:
        converted = convert(str(path))
    except ValueError as error:
        assert "pass the training frame" in str(error)
    else:
        assert_same(source, X, converted)


def shops():
    draws = np.random.default_rng(2)
    shop = draws.integers(12, size=ROWS)
    return np.column_stack([shop, CLEAN[:, 0]]), draws.normal(size=12)[shop] * 3 + CLEAN[:, 0]


@pytest.mark.parametrize("last_shops", [1, 4])
def test_codes_that_only_earlier_data_held(last_shops):
    X, y = shops()
    late = X[:, 0] < last_shops
    first = lightgbm().fit(X, y, categorical_feature=[0]).booster_
    assert_same(lightgbm().fit(X[late], y[late], categorical_feature=[0], init_model=first), X)
    assert_same(first.refit(X[late], y[late], categorical_feature=[0]), X)


def test_a_column_that_is_both_category_and_number_is_refused():
    X, y = shops()
    first = lightgbm().fit(X, y).booster_
    with pytest.raises(ValueError, match="column 0 as a category in some trees"):
        convert(lightgbm().fit(X, y, categorical_feature=[0], init_model=first))


@pytest.mark.parametrize("columns", [["shop", "grade"], ["grade", "shop"]])
def test_levels_that_fit_two_columns_need_the_frame(columns):
    grade = pd.Categorical.from_codes(TARGETS["three"], [10, 20, 30], ordered=True)
    X = pd.DataFrame({"shop": np.arange(ROWS) % 3, "grade": grade})[columns]
    source = lightgbm().fit(X, SIGNAL + X.shop % 2, categorical_feature=["shop"])
    with pytest.raises(ValueError, match="pass the training frame"):
        convert(source)
    assert_same(source, X, convert(source, X))


def test_a_frame_supplies_what_lightgbm_did_not_store():
    frame, y = categorical_data()
    frame = frame.assign(word=frame.word.cat.as_ordered()).rename(columns={"size": "floor size"})
    source = lightgbm().fit(frame, y)
    with pytest.raises(ValueError, match="pass the training frame"):
        convert(source)
    assert_same(source, frame, convert(source, frame.iloc[:0]))
    with pytest.raises(ValueError, match="the model's columns"):
        convert(source, frame.rename(columns={"other": "wrong"}))


def test_stopping_a_prediction_early_is_refused_where_it_acts():
    settings = dict(pred_early_stop=True, pred_early_stop_freq=1, pred_early_stop_margin=0.1)
    source = lightgbm("Classifier", **settings).fit(HOLED, TARGETS["binary"])
    with pytest.raises(ValueError, match="pred_early_stop"):
        convert(source)
    assert_allclose(convert(source.booster_).predict_proba(HOLED)[:, 1], source.booster_.predict(HOLED))
    assert_same(lightgbm(**settings).fit(HOLED, SIGNAL), HOLED)


def test_shap_values_of_a_random_forest_add_up_to_its_prediction():
    source = lightgbm(boosting_type="rf", subsample=0.6, subsample_freq=1).fit(HOLED, SIGNAL)
    theirs = source.predict(HOLED, pred_contrib=True) / source.n_estimators
    assert_allclose(theirs.sum(axis=1), source.predict(HOLED))
    assert_allclose(convert(source).shap_values(HOLED), theirs[:, :-1], atol=1e-10)


def test_a_newer_lightgbm_is_refused(monkeypatch):
    source = lightgbm().fit(CLEAN, SIGNAL)
    monkeypatch.setattr(lgb, "__version__", "4.99.0")
    with pytest.raises(ValueError, match=r"LightGBM 4\.99\.0.*upgrade Boscage"):
        convert(source)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version=v4", "version=v5", "format v5"),
        ("end of parameters", "", "part of its text missing"),
        ("objective=binary sigmoid:1", "", "field: 'objective'"),
        (" sigmoid:1", "", "field: 'sigmoid'"),
        ("decision_type=", "other=", "field: 'decision_type'"),
    ],
)
def test_a_changed_file_is_refused(old, new, cause, tmp_path):
    text = lightgbm("Classifier").fit(CLEAN, TARGETS["binary"]).booster_.model_to_string()
    (tmp_path / "model").write_text(text.replace(old, new))
    with pytest.raises(ValueError, match=cause):
        convert(tmp_path / "model")


def test_lightgbm_reads_absent_entries_as_zero():
    X = scipy.sparse.csr_matrix(np.where(CLEAN > 0, CLEAN, 0))
    assert_same(lightgbm().fit(X, SIGNAL), X)


def test_lightgbm_with_an_unused_categorical_column():
    frame, y = categorical_data()
    frame.insert(0, "constant", pd.Categorical(["same"] * ROWS))
    assert_same(lightgbm().fit(frame, y), frame)
