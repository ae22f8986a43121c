"""Converted models against the installed XGBoost."""

import pickle

import boscage
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from boscage import convert
from numpy.testing import assert_allclose
from source_models import (
    HOLED,
    ROWS,
    TARGETS,
    assert_same,
    assert_same_at_thresholds,
    categorical_data,
    pick,
    random_table,
    xgb,
    xgboost,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


MODELS = [
    (xgboost(), "real"),
    (xgboost(tree_method="exact", gamma=3), "real"),  # pruning leaves dead nodes behind
    (xgboost(booster="dart", rate_drop=0.5), "real"),
    (xgboost(num_parallel_tree=3, subsample=0.6), "real"),
    (xgboost(gamma=1e9), "real"),
    (xgboost(), "pair"),
    (xgboost(multi_strategy="multi_output_tree"), "pair"),
    (xgboost(objective="reg:quantileerror", quantile_alpha=[0.49, 0.5, 0.51]), "real"),
    (xgboost(objective="reg:logistic"), "share"),
    (xgboost(objective="binary:logitraw"), "binary"),
    *[
        (xgboost(objective=name), "positive")
        for name in ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "reg:squaredlogerror")
    ],
    *[(xgboost(objective=name), "real") for name in ("reg:absoluteerror", "reg:pseudohubererror")],
    (xgboost("Classifier"), "binary"),
    (xgboost("Classifier", base_score=0.2), "binary"),
    (xgboost("Classifier", objective="multi:softmax", num_class=2), "binary"),
    (xgboost("Classifier"), "three"),
    (xgboost("Classifier", multi_strategy="multi_output_tree"), "three"),
    (xgboost("RFClassifier"), "three"),
]


@pytest.mark.parametrize(("source", "target"), MODELS)
def test_predictions_match_on_and_beside_thresholds(source, target):
    assert_same_at_thresholds(source.fit(HOLED, TARGETS[target]), HOLED)


@pytest.mark.parametrize("seed", range(60))
def test_random_settings_live_and_saved(seed, tmp_path):
    draws = np.random.default_rng(seed)
    tasks = [
        ("Regressor", "real", {}),
        ("Regressor", "pair", pick(draws, multi_strategy=["one_output_per_tree", "multi_output_tree"])),
        ("Regressor", "real", {"objective": "reg:quantileerror", "quantile_alpha": [0.4, 0.5, 0.6]}),
        ("Regressor", "positive", pick(draws, objective=["count:poisson", "reg:gamma", "reg:tweedie"])),
        ("Classifier", "binary", pick(draws, base_score=[None, 1e-9, 0.3])),
        ("Classifier", "three", {}),
    ]
    kind, target, task = tasks[seed % len(tasks)]
    settings = pick(
        draws,
        max_depth=[1, 3, 6],
        learning_rate=[0.1, 0.7],
        subsample=[1, 0.6],
        max_cat_to_onehot=[1, 8],
        grow_policy=["depthwise", "lossguide"],
        early_stopping_rounds=[None, 1],
    )
    X, y = random_table(draws, target)
    if task.get("multi_strategy") == "multi_output_tree":
        X = X[list("abcd")]
    else:
        settings |= pick(
            draws, booster=["gbtree", "dart"], rate_drop=[0, 0.5], tree_method=["hist", "approx"]
        )
        settings |= pick(draws, feature_types=[None, None, ["q"] * X.shape[1]])
        settings |= pick(draws, num_parallel_tree=[1] if "quantile_alpha" in task else [1, 2])
    source = xgboost(kind, enable_categorical=True, random_state=seed, **task, **settings)
    source.fit(X, y, eval_set=[(X, y[::-1])], verbose=False)
    assert_same(source, X)
    source.save_model(path := tmp_path / f"model.{draws.choice(['json', 'ubj'])}")
    assert_same(source, X, convert(path))


@pytest.mark.parametrize(
    ("objective", "base_score", "y"),
    [
        ("reg:logistic", 1e-9, TARGETS["share"]),
        ("reg:logistic", 1 - 1e-7, TARGETS["share"]),
        ("reg:logistic", None, np.zeros(ROWS)),
        ("reg:logistic", None, np.ones(ROWS)),
        ("count:poisson", 1e-9, TARGETS["positive"]),
        ("count:poisson", None, np.zeros(ROWS)),
    ],
)
def test_extreme_base_scores(objective, base_score, y):
    source = xgboost(objective=objective, base_score=base_score, max_delta_step=6, min_child_weight=0)
    source.fit(HOLED, y)
    assert_allclose(convert(source).predict(HOLED), source.predict(HOLED), rtol=1e-4, atol=1e-30)


@pytest.mark.parametrize("seed", range(20))
def test_categories_beyond_ascii_are_right_or_refused(seed):
    draws = np.random.default_rng(seed)
    words = sorted({"".join(draws.choice(list("abcdeé日"), draws.integers(2, 4))) for _ in range(5)})
    frame, y = categorical_data(words)
    source = xgboost(enable_categorical=True).fit(frame, y)
    orders = words, words[::-1], words[:-1], [*words[:-2], words[-1], words[-2]]
    examples = [frame.assign(word=frame.word.cat.set_categories(order)) for order in orders]
    for X in None, pl.from_pandas(frame[::-1]), *examples:
        try:
            converted = convert(source, X)
        except ValueError as error:
            assert "pass the training frame" in str(error) or "itself confuses" in str(error)
        else:
            assert_same(source, frame, converted)


def test_a_frame_supplies_what_xgboost_did_not_store():
    frame, y = categorical_data(["é", "b", "日本", "d", "e", "f"])
    source = xgboost(enable_categorical=True).fit(frame, y)
    assert_same(source, frame, convert(source, frame.iloc[:0]))


def test_categories_from_polars():
    frame, y = categorical_data(words := ["é", "b", "日本", "d", "e", "f"])
    X = pl.from_pandas(frame[["size", "word"]]).cast({"word": pl.String}).cast({"word": pl.Enum(words)})
    source = xgboost(enable_categorical=True).fit(X, y)
    assert_same(source, X, convert(source, X.cast({"word": pl.Enum(words[::-1])})))


def test_xgboost_accelerated_failure_time():
    data = xgb.DMatrix(HOLED, label_lower_bound=TARGETS["positive"], label_upper_bound=TARGETS["positive"])
    booster = xgb.train(dict(objective="survival:aft", nthread=1), data, 4)
    assert_allclose(convert(booster).predict(HOLED), booster.predict(data), rtol=1e-5)


def holed_matrix(rows, columns, density):
    """It also stores zeros and NaN."""
    draws = np.random.default_rng(1)
    X = scipy.sparse.random(rows, columns, density, "csr", np.float32, draws)
    X.data = draws.choice(np.float32([-2, -1, 0, 1, 2, np.nan]), X.nnz)
    return X, np.nan_to_num(X.toarray()) @ draws.normal(size=columns) + X[:, :5].getnnz(axis=1)


@pytest.mark.parametrize(("columns", "density"), [(6, 0.5), (200, 0.02)])
@pytest.mark.parametrize("fitted_sparse", [True, False])
def test_an_absent_entry_is_missing_as_in_xgboost(columns, density, fitted_sparse, tmp_path):
    X, y = holed_matrix(700, columns, density)
    source = xgboost(n_estimators=20).fit(X if fitted_sparse else X.toarray(), y)
    expected = source.predict(X)
    assert np.abs(expected - source.predict(X.toarray())).max() > 0.1
    contributions = source.get_booster().predict(xgb.DMatrix(X), pred_contribs=True)[:, :-1]
    converted = convert(source)
    converted.save(tmp_path / "model")
    for model in converted, boscage.load(tmp_path / "model"), pickle.loads(pickle.dumps(converted)):
        for matrix in X, X.tocsc(), X.tocoo(), X.astype(np.float64):
            assert_allclose(model.predict(matrix), expected, atol=1e-5)
        assert_allclose(model.predict(X[:3]), expected[:3], atol=1e-5)
        assert_allclose(list(model.staged_predict(X))[-1], expected, atol=1e-5)
        assert_allclose(model.shap_values(X), contributions, atol=1e-5)
        assert_allclose(model.predict(X.toarray()), source.predict(X.toarray()), atol=1e-5)


def test_a_sparse_frame_keeps_its_zeros_as_in_xgboost():
    X, y = holed_matrix(ROWS, 6, 0.5)
    frame = pd.DataFrame(np.nan_to_num(X.toarray())).astype(pd.SparseDtype(np.float32, 0))
    source = xgboost().fit(X, y)
    assert_allclose(convert(source).predict(frame), source.predict(frame), atol=1e-5)


def test_a_model_from_xgboost_is_not_continued_on_a_sparse_matrix():
    X, y = holed_matrix(ROWS, 6, 0.5)
    model = convert(xgboost().fit(X, y)).set_params(warm_start=True, n_estimators=8)
    with pytest.raises(ValueError, match=r"absent entry.*dense"):
        model.fit(X, y)
    assert model.fit(X.toarray(), y).n_estimators_ == 8
