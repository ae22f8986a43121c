"""Converted models against their source libraries."""

import pickle

import boscage
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from boscage import _core, convert
from boscage.interop._source import before_rounding
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression

xgb = pytest.importorskip("xgboost")
lgb = pytest.importorskip("lightgbm")

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = 400
rng = np.random.default_rng(0)
CLEAN = np.column_stack([rng.normal(size=(ROWS, 2)), rng.integers(-2, 3, ROWS), rng.normal(size=ROWS) * 1e8])
SIGNAL = np.sin(2 * CLEAN[:, 0]) + CLEAN[:, 1] * (CLEAN[:, 2] > 0) + (CLEAN[:, 2] < 0) + CLEAN[:, 3] / 2e8
HOLED = np.where((rng.random(CLEAN.shape) < 0.2) & [True, False, False, True], np.nan, CLEAN)
TARGETS = {
    "real": SIGNAL,
    "positive": np.exp(SIGNAL / 2),
    "share": 1 / (1 + np.exp(-SIGNAL)),
    "pair": np.column_stack([SIGNAL, CLEAN[:, 1]]),
    "binary": (SIGNAL > 0.8).astype(int),
    "three": np.digitize(SIGNAL, [0, 1]),
    "words": np.array(["lo", "mid", "hï"])[np.digitize(SIGNAL, [0, 1])],
    "yes_no": np.where(SIGNAL > 0.8, "yes", "no"),
}


def xgboost(kind="Regressor", **settings):
    return getattr(xgb, f"XGB{kind}")(**{"n_estimators": 6, "max_depth": 4, "n_jobs": 1, **settings})


def lightgbm(kind="Regressor", **settings):
    usual = dict(
        n_estimators=6, num_leaves=12, min_child_samples=5, min_data_per_group=5, n_jobs=1, verbose=-1
    )
    return getattr(lgb, f"LGBM{kind}")(**{**usual, **settings})


def exact(kind="Regressor", **settings):
    return getattr(ensemble, f"GradientBoosting{kind}")(n_estimators=6, random_state=0, **settings)


def hist(kind="Regressor", **settings):
    return getattr(ensemble, f"HistGradientBoosting{kind}")(max_iter=6, min_samples_leaf=5, **settings)


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with pytest.importorskip("threadpoolctl").threadpool_limits(1):
        yield


def around_thresholds(converted, X):
    """Rows that hold each threshold and its nearest float64 and float32 neighbours, zeros and NaN."""
    arrays = converted._model.forest.arrays()
    splits = (arrays["node_feature"] >= 0) & (np.abs(arrays["node_threshold"]) < 1e30)
    blocks = [X]
    for column in range(X.shape[1]):
        at = arrays["node_threshold"][splits][
            arrays["feature_columns"][arrays["node_feature"][splits]] == column
        ]
        at = np.append(np.unique(at), [0, np.float32(1e-35), -np.float32(1e-35)])
        near = [np.nextafter(v, v.dtype.type(to)) for v in (at, np.float32(at)) for to in (-np.inf, np.inf)]
        values = np.concatenate([at, np.float32(at), *near, [np.nan] * bool(np.isnan(X).any())]).repeat(8)
        blocks.append(X[np.arange(len(values)) % len(X)])
        blocks[-1][:, column] = values
    return np.vstack(blocks)


def assert_same(source, X, converted=None):
    converted = converted or convert(source)
    tolerance = dict(rtol=1e-5, atol=1e-5) if "XGB" in type(source).__name__ else dict(rtol=1e-11, atol=1e-12)
    if hasattr(source, "classes_"):
        assert_array_equal(converted.classes_, source.classes_)
        assert_allclose(converted.predict_proba(X), source.predict_proba(X), **tolerance)
        assert_array_equal(converted.predict(X), source.predict(X))
    else:
        assert_allclose(converted.predict(X), source.predict(X), **tolerance)


MODELS = [
    (xgboost(), "real"),
    (xgboost(tree_method="exact", gamma=3), "real"),  # pruning leaves dead nodes behind
    (xgboost(booster="dart", rate_drop=0.5), "real"),
    (xgboost(num_parallel_tree=3, subsample=0.6), "real"),
    (xgboost(gamma=1e9), "real"),
    (xgboost(), "pair"),
    (xgboost(multi_strategy="multi_output_tree"), "pair"),
    (xgboost(objective="reg:quantileerror", quantile_alpha=[0.9, 0.1]), "real"),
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
    (exact(), "real"),
    (exact(loss="huber", init="zero", max_leaf_nodes=9), "real"),
    (exact("Classifier"), "yes_no"),
    (exact("Classifier", loss="exponential"), "binary"),
    (exact("Classifier"), "words"),
    (hist(), "real"),
    (hist(loss="poisson"), "positive"),
    (hist(loss="quantile", quantile=0.8), "real"),
    (hist("Classifier"), "yes_no"),
    (hist("Classifier"), "words"),
]


@pytest.mark.parametrize(("source", "target"), MODELS)
def test_predictions_match_on_and_beside_thresholds(source, target):
    X = CLEAN if type(source).__name__.startswith("Gradient") else HOLED
    converted = convert(source.fit(X, TARGETS[target]))
    probes = around_thresholds(converted, X)
    assert_same(source, probes, converted)
    assert_same(source, probes.astype(np.float32), converted)


def test_moved_thresholds_are_the_last_value_that_rounds_low_enough():
    thresholds = np.concatenate(
        [rng.normal(size=500), np.float32(rng.normal(size=500)), [0, 1e-50, -1e-50, 1]]
    )
    moved = before_rounding(thresholds)
    assert np.all(np.float32(moved) <= thresholds)
    assert np.all(np.float32(np.nextafter(moved, np.inf)) > thresholds)


def test_rankers_become_regressors():
    for source in (xgboost("Ranker"), lightgbm("Ranker")):
        assert_same(source.fit(HOLED, TARGETS["three"], group=[20] * 20), HOLED)


def test_lightgbm_reads_absent_entries_as_zero():
    X = scipy.sparse.csr_matrix(np.where(CLEAN > 0, CLEAN, 0))
    assert_same(lightgbm().fit(X, SIGNAL), X)


def test_best_iteration_is_used_where_the_source_uses_it():
    noise = [(HOLED[:100], SIGNAL[:100] / 3)]
    boosted = xgboost(n_estimators=30, early_stopping_rounds=3).fit(
        HOLED, SIGNAL, eval_set=noise, verbose=False
    )
    booster = boosted.get_booster()
    assert convert(boosted).n_estimators_ == boosted.best_iteration + 1 < booster.num_boosted_rounds()
    assert_same(boosted, HOLED)
    assert_allclose(convert(booster).predict(HOLED), booster.predict(xgb.DMatrix(HOLED)), atol=1e-5)

    data = lgb.Dataset(HOLED, SIGNAL)
    booster = lgb.train(
        dict(verbose=-1, num_threads=1, early_stopping_round=3),
        data,
        valid_sets=[data.create_valid(*noise[0])],
        keep_training_booster=True,
    )
    assert convert(booster).n_estimators_ == booster.best_iteration < booster.current_iteration()
    assert_same(booster, HOLED)


def test_boosters_with_a_class_objective_become_classifiers():
    booster = xgboost("Classifier").fit(HOLED, TARGETS["binary"]).get_booster()
    assert_allclose(convert(booster).predict_proba(HOLED)[:, 1], booster.inplace_predict(HOLED), atol=1e-6)
    text = lightgbm("Classifier").fit(HOLED, TARGETS["words"]).booster_.model_to_string()
    booster = lgb.Booster(model_str=text)
    assert_allclose(convert(booster).predict_proba(HOLED), booster.predict(HOLED), atol=1e-12)


def test_xgboost_accelerated_failure_time():
    data = xgb.DMatrix(HOLED, label_lower_bound=TARGETS["positive"], label_upper_bound=TARGETS["positive"])
    booster = xgb.train(dict(objective="survival:aft", nthread=1), data, 4)
    assert_allclose(convert(booster).predict(HOLED), booster.predict(data), rtol=1e-5)


def categorical_data(words=tuple(f"w{n}" for n in range(40, 0, -1))):
    draw = np.random.default_rng(1)
    word, number = draw.integers(-1, len(words), ROWS), draw.integers(-1, 3, ROWS)
    frame = pd.DataFrame(
        {
            "size": HOLED[:, 0],
            "word": pd.Categorical.from_codes(word, words),
            "other": HOLED[:, 1],
            "number": pd.Categorical.from_codes(number, [70, 5, 9]),
        }
    )
    return frame, SIGNAL + 2 * draw.normal(size=len(words) + 1)[word] + 2 * (number % 2)


@pytest.mark.parametrize("source", [xgboost(enable_categorical=True), lightgbm(), hist()])
def test_categories_in_a_frame(source):
    frame, y = categorical_data()
    converted = convert(source.fit(frame, y))
    assert list(converted.feature_names_in_) == list(frame)
    assert_same(source, frame, converted)
    as_text = frame.assign(word=frame.word.astype(object)).iloc[:, ::-1]
    assert_array_equal(converted.predict(as_text), converted.predict(frame))
    if "XGB" not in type(source).__name__:  # which refuses an unseen level
        assert_same(source, frame.assign(word=frame.word.cat.rename_categories({"w3": "new"})), converted)


@pytest.mark.parametrize(
    ("source", "fit_settings"),
    [
        (xgboost(enable_categorical=True, feature_types=["q", "c", "q", "c"]), {}),
        (lightgbm(), {"categorical_feature": [1, 3]}),
        (hist(categorical_features=[1, 3]), {}),
    ],
)
def test_categories_as_codes(source, fit_settings):
    frame, y = categorical_data()
    X = frame.assign(word=frame.word.cat.codes.replace(-1, np.nan) * 2).to_numpy(float, copy=True)
    source.fit(X, y, **fit_settings)
    assert_same(source, X)
    X[:, 1] = rng.choice([1, 3, 500, -2, np.nan], ROWS)
    assert_same(source, X)


def test_a_frame_supplies_what_the_source_did_not_store():
    frame, y = categorical_data(["é", "b", "日本", "d", "e", "f"])
    source = xgboost(enable_categorical=True).fit(frame, y)
    with pytest.raises(ValueError, match="pass the training frame"):
        convert(source)
    assert_same(source, frame, convert(source, frame.iloc[:0]))

    frame = frame.assign(word=frame.word.cat.as_ordered()).rename(columns={"size": "floor size"})
    source = lightgbm().fit(frame, y)
    with pytest.raises(ValueError, match="pass the training frame"):
        convert(source)
    assert_same(source, frame, convert(source, frame.iloc[:0]))
    with pytest.raises(ValueError, match="the model's columns"):
        convert(source, frame.rename(columns={"other": "wrong"}))


def test_lightgbm_with_an_unused_categorical_column():
    frame, y = categorical_data()
    frame.insert(0, "constant", pd.Categorical(["same"] * ROWS))
    assert_same(lightgbm().fit(frame, y), frame)


def test_shap_values_match_the_source():
    def ours(source, X):
        model = convert(source)._model
        return _core.Explainer(model.forest).shap_values(model.schema.table(X), 1).reshape(X.shape)

    frame, y = categorical_data()
    source = xgboost(enable_categorical=True).fit(frame, y)
    theirs = source.get_booster().predict(xgb.DMatrix(frame, enable_categorical=True), pred_contribs=True)
    assert_allclose(ours(source, frame), theirs[:, :-1], atol=1e-5)
    source = lightgbm().fit(frame, y, sample_weight=TARGETS["positive"])
    assert_allclose(ours(source, frame), source.predict(frame, pred_contrib=True)[:, :-1], atol=1e-10)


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


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (exact(loss="huber", alpha=0.7), {"loss": "huber", "alpha": 0.7}),
        (exact(loss="quantile", alpha=0.2), {"loss": "quantile", "alpha": 0.2}),
        (exact("Classifier", loss="exponential"), {"loss": "exponential"}),
        (hist(loss="quantile", quantile=0.2), {"loss": "quantile", "alpha": 0.2}),
        (hist(loss="gamma"), {"loss": "gamma"}),
        (xgboost(objective="reg:absoluteerror"), {"loss": "absolute_error"}),
        (xgboost(objective="reg:quantileerror", quantile_alpha=0.2), {"loss": "quantile", "alpha": 0.2}),
        (
            xgboost(objective="reg:tweedie", tweedie_variance_power=1.2),
            {"loss": "tweedie", "tweedie_power": 1.2},
        ),
        (lightgbm(objective="l1"), {"loss": "absolute_error"}),
        (lightgbm(objective="poisson"), {"loss": "poisson"}),
        (lightgbm(objective="quantile", alpha=0.2), {"loss": "quantile", "alpha": 0.2}),
        (
            lightgbm(objective="tweedie", tweedie_variance_power=1.2),
            {"loss": "tweedie", "tweedie_power": 1.2},
        ),
    ],
)
def test_a_converted_model_continues_with_its_loss(source, expected):
    y = TARGETS["binary" if expected["loss"] == "exponential" else "positive"]
    model = convert(source.fit(CLEAN, y))
    assert expected.items() <= model.get_params().items()
    model.set_params(warm_start=True, n_estimators=40, max_depth=2).fit(CLEAN, y)
    assert model.n_estimators_ == 40
    if model.loss == "quantile":
        assert np.mean(y < model.predict(CLEAN)) == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (lightgbm(objective="huber"), "huber"),
        (xgboost(objective="reg:pseudohubererror"), "reg:pseudohubererror"),
        (xgboost(objective=lambda y, scores: (scores - y, np.ones(len(y)))), "a custom objective"),
    ],
)
def test_a_loss_that_boscage_lacks_must_be_replaced_before_a_fit(source, name, tmp_path):
    converted = convert(source.fit(CLEAN, SIGNAL))
    converted.save(tmp_path / "model")
    for model in converted, boscage.load(tmp_path / "model"):
        assert model.score(CLEAN, SIGNAL) == pytest.approx(source.score(CLEAN, SIGNAL), abs=1e-5)
        model.set_params(warm_start=True, n_estimators=8)
        with pytest.raises(ValueError, match=f"'loss' parameter.*{name}, which Boscage lacks"):
            model.fit(CLEAN, SIGNAL)
        assert model.set_params(loss="huber").fit(CLEAN, SIGNAL).n_estimators_ == 8


def test_a_converted_model_can_be_saved(tmp_path):
    frame, y = categorical_data()
    source = lightgbm("Classifier").fit(frame, np.where(y > 1, "yes", "no"))
    convert(source).save(tmp_path / "model")
    assert_same(source, frame, boscage.load(tmp_path / "model"))


def test_importances_match_scikit_learn():
    source = exact().fit(CLEAN, SIGNAL)
    assert_allclose(convert(source).feature_importances_, source.feature_importances_)


@pytest.mark.parametrize(
    ("source", "y", "cause"),
    [
        (xgb.XGBRegressor(booster="gblinear", n_estimators=2, n_jobs=1), SIGNAL, "gblinear"),
        (xgboost(missing=0), SIGNAL, "missing=0"),
        (xgboost("Classifier", objective="binary:hinge"), TARGETS["binary"], "binary:hinge"),
        (xgboost("Classifier"), TARGETS["pair"] > 0, "several labels"),
        (lightgbm(linear_tree=True), SIGNAL, "linear_tree"),
        (lightgbm(zero_as_missing=True), SIGNAL + 5 * (CLEAN[:, 2] % 2 == 0), "zero_as_missing"),
        (lightgbm(reg_sqrt=True), SIGNAL, "reg_sqrt"),
        (lightgbm(objective="cross_entropy_lambda"), TARGETS["share"], "cross_entropy_lambda"),
        (lightgbm("Classifier", objective="multiclassova"), TARGETS["three"], "multiclassova"),
        (exact(init=LinearRegression()), SIGNAL, "init=LinearRegression"),
    ],
)
def test_what_cannot_be_represented_is_refused_by_name(source, y, cause):
    source.fit(CLEAN, y)
    with pytest.raises(ValueError, match=cause):
        convert(source)


def test_other_objects_are_refused():
    with pytest.raises(TypeError, match="LinearRegression"):
        convert(LinearRegression())
    for source in (xgboost(), lightgbm(), exact(), hist()):
        with pytest.raises(NotFittedError):
            convert(source)
