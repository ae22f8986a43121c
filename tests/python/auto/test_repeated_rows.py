"""Repeats that will recur are signal, and copies that will not are kept out of the answer for new rows."""

import pickle

import boscage
import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRegressor
from numpy.testing import assert_allclose, assert_array_equal
from repeats import loss_on, patients, remembers_rows, sales, toss
from samples import assert_same_model
from sklearn.metrics import log_loss, roc_auc_score
from texts import listings, reviews

pytestmark = pytest.mark.filterwarnings("error")


def test_natural_repeats_are_learnt_and_honestly_scored(rng):
    X, y, chances = sales(12_000, 300, 1, rng)
    model = BoscageClassifier().fit(X[:6000], y[:6000])
    predicted = model.predict_proba(X[6000:])[:, 1]
    assert roc_auc_score(y[6000:], predicted) > roc_auc_score(y[6000:], chances[6000:]) - 0.04
    assert model.validation_score_[-1] == pytest.approx(log_loss(y[6000:], predicted), rel=0.04)


def test_real_repeats_are_not_ranked_backwards(shared_data):
    X = pd.read_parquet(next(shared_data.rglob("amazon_access.parquet"))).drop(columns="RESOURCE")[:12_000]
    y = X.pop("target")
    X = X.astype(str).astype("category").assign(MGR_ID=pd.factorize(X["MGR_ID"])[0])
    model = BoscageClassifier(effort=0).fit(X[:9000], y[:9000])
    assert roc_auc_score(y[9000:], model.predict_proba(X[9000:])[:, 1]) > 0.72


@pytest.mark.parametrize(
    "options",
    [{}, {"pair_features": False}, {"monotonic_cst": {"price": 1}}, {"n_estimators": 100}, {"X_val": ...}],
    ids=str,
)
def test_repeats_that_mostly_agree_are_learnt_with_or_without_a_memory(options, rng):
    X, y, _ = sales(6000, 300, 6, rng)
    given = {"X_val": X[2400:3000], "y_val": y[2400:3000]} if "X_val" in options else {}
    model = BoscageClassifier(**({} if given else options)).fit(X[:2400], y[:2400], **given)
    by_product = pd.Series(y[:2400]).groupby(X["product"][:2400], observed=False)
    counted = ((by_product.sum() + 0.5) / (by_product.size() + 1)).to_numpy()[X["product"].cat.codes[3000:]]
    assert loss_on(model, X[3000:], y[3000:]) < 1.15 * log_loss(y[3000:], counted)
    assert remembers_rows(model) == (not options)


@pytest.mark.parametrize("replicates", [3, 40])
@pytest.mark.parametrize("columns", [1, 2])
def test_a_replicated_grid_without_noise_is_learnt(replicates, columns, rng):
    cell = np.arange(36).repeat(replicates)
    X, y = np.c_[cell] if columns == 1 else np.c_[cell // 6, cell % 6], rng.normal(size=36)[cell]
    assert BoscageRegressor(learning_rate=0.3).fit(X, y).score(X, y) > 0.98


def test_natural_repeats_that_were_also_entered_twice(rng):
    X, y, chances = sales(6000, 300, 1.5, rng)
    model = BoscageClassifier().fit(pd.concat([X[:1500]] * 2), np.tile(y[:1500], 2))
    assert loss_on(model, X[1500:], y[1500:]) < 1.25 * log_loss(y[1500:], chances[1500:])
    assert model.validation_score_[-1] > 0.97 * loss_on(model, X[1500:], y[1500:])


def test_real_repeats_that_recur_are_used(shared_data):
    X = pd.read_parquet(next(shared_data.rglob("maternal_health_risk.parquet")))
    y, is_new = X.pop("target"), X.pop("fold") == 0
    assert loss_on(BoscageClassifier().fit(X[~is_new], y[~is_new]), X[is_new], y[is_new]) < 0.46


def few_values(rows, rng):
    """Two in five of the new rows equal a training row by chance."""
    X = pd.DataFrame(rng.integers(6, size=(rows, 4)))
    return X, toss(X[0].to_numpy() / 2 - 1.25, rng)


def categories(rows, rng):
    X = pd.DataFrame(rng.integers(5, size=(rows, 9)))
    return X.astype("category"), toss(rng.normal(size=5)[X[0]] + rng.normal(size=5)[X[1]], rng)


def texts_and_a_number(rows, rng):
    """The number alone does not tell the rows apart."""
    texts, worth, _ = reviews(rows)
    return pd.DataFrame({"review": texts, "shop": rng.integers(900, size=rows)}), toss(worth / 3, rng)


def texts_alone(rows, rng):
    X, y = texts_and_a_number(rows, rng)
    return X[["review"]], y


@pytest.mark.parametrize(
    ("table", "rows", "times", "options"),
    [
        (patients, 600, 3, {}),
        (patients, 600, 3, {"pair_features": False}),
        (patients, 600, 2, {"n_estimators": 300, "n_iter_no_change": 10, "validation_fraction": 0.3}),
        (patients, 150, 40, {}),
        (few_values, 700, 3, {}),
        (categories, 600, 3, {}),
        (texts_and_a_number, 700, 2, {}),
        (texts_alone, 700, 2, {}),
    ],
)
def test_rows_entered_several_times_do_no_harm_to_new_ones(table, rows, times, options, rng):
    X, y = table(3000, rng)
    once, often = (
        loss_on(BoscageClassifier(**options).fit(X.iloc[at], y[at]), X[rows:], y[rows:])
        for at in (np.arange(rows), rng.permutation(np.arange(rows).repeat(times)))
    )
    assert often < 1.1 * once


@pytest.mark.parametrize("spell", [int, "ticket {}".format], ids=["number", "string"])
def test_copies_are_found_beside_a_row_number(spell, rng):
    X, y = patients(3000, rng)
    at = rng.permutation(np.arange(600).repeat(3))
    model = BoscageClassifier().fit(X.iloc[at].assign(row=[*map(spell, range(1800))]), y[at])
    new = X[600:].assign(row=[*map(spell, range(1800, 4200))])
    plain = BoscageClassifier().fit(X[:600], y[:600])
    assert loss_on(model, new, y[600:]) < 1.1 * loss_on(plain, X[600:], y[600:])


def numbered_patients(rows, rng):
    """How often a number occurs in oversampled rows gives their class away."""
    X, y = patients(rows, rng)
    return X.assign(number=pd.Categorical(np.arange(rows))), y


@pytest.mark.parametrize("table", [patients, few_values, numbered_patients])
@pytest.mark.parametrize("options", [{}, {"n_estimators": 30, "max_depth": 2}], ids=str)
def test_oversampling_does_as_well_as_weights(table, options, rng):
    X, y = table(6000, rng)
    y &= rng.random(len(y)) < 0.3
    at = np.r_[:1000, rng.choice(np.flatnonzero(y[:1000]), 1000 - 2 * y[:1000].sum())]
    balance = 1 / np.bincount(y)[y[1000:]]
    copied = BoscageClassifier(**options).fit(X.iloc[at], y[at])
    weighted = BoscageClassifier(class_weight="balanced", **options).fit(X[:1000], y[:1000])
    assert loss_on(copied, X[1000:], y[1000:], balance) < 1.1 * loss_on(weighted, X[1000:], y[1000:], balance)


@pytest.fixture(scope="module")
def resampled():
    """A model of rows drawn with replacement, and X and y, in which the first 400 rows were the source."""
    rng = np.random.default_rng(0)
    X, y = patients(900, rng)
    X = X.assign(ward=rng.choice(list("abc"), 900), mail=[f"user{at}@example.org" for at in range(900)])
    X.loc[::7, "pulse"] = np.nan
    at = np.r_[:400, rng.integers(400, size=800)]
    return BoscageClassifier(learning_rate=0.2).fit(X.iloc[at], y[at]), X, y


def test_one_model_serves_rows_that_recur_and_new_ones(resampled):
    model, X, y = resampled
    assert loss_on(model, X[:400], y[:400]) < 0.1
    assert loss_on(model, X[400:], y[400:]) == pytest.approx(model.validation_score_[-1], rel=0.1)
    narrow = X.astype(dict.fromkeys(X.columns[:4], np.float32))
    assert_array_equal(model.predict_proba(narrow[:400]), model.predict_proba(X[:400]))


def test_the_memory_is_part_of_the_model(resampled, tmp_path):
    model, X, _ = resampled
    X = X[380:420]
    model.save(tmp_path / "model")
    for copy in (boscage.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
    assert_array_equal(model.predict_proba(X[3:4]), model.predict_proba(X)[3:4])
    for values in (model.shap_values(X), model.shap_interaction_values(X).sum(2)):
        assert_allclose(values.sum(1) + model.expected_value_, model.decision_function(X), atol=1e-9)
    assert "repeat(age, weight, pulse, dose, ward)" in model.trees_to_text()


def test_the_memory_is_exported(resampled):
    onnxruntime = pytest.importorskip("onnxruntime")
    model, X, _ = resampled
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    inputs = {each.name: X[each.name].to_numpy() for each in session.get_inputs()}
    assert_allclose(session.run(["probabilities"], inputs)[0], model.predict_proba(X), atol=1e-6)


def test_the_memory_keeps_no_addresses_that_it_can_do_without(resampled):
    model, *_ = resampled
    assert not any("@" in str(level) for level in model._model.schema.columns[-1].levels)
    assert model._state.seen is not None
    assert pickle.loads(pickle.dumps(model))._state.seen is None


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "gamma"])
def test_a_regressor_remembers_on_any_threads(loss, rng):
    X, y = listings(300)
    y, at = np.exp(y / 9 + rng.normal(0, 0.5, 300)), np.arange(300).repeat(3)
    options = {"loss": loss, "effort": 0}
    model = BoscageRegressor(**options, n_jobs=1).fit(X.iloc[at], y[at])
    assert np.median(np.abs(model.predict(X) / y - 1)) < 0.03
    assert_same_model(model, BoscageRegressor(**options, n_jobs=3).fit(X.iloc[at], y[at]))
