"""Strings that repeat: copies of rows, and names that recur."""

import pickle

import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRegressor
from boscage._model import model_file
from sklearn.metrics import r2_score, roc_auc_score
from texts import LATIN, reviews

QUICK = {"n_estimators": 30, "learning_rate": 0.2, "max_depth": 3, "random_state": 0}


def stored(model, tmp_path):
    pickle.loads(pickle.dumps(model)).save(tmp_path / "model")
    return repr(model_file.loads((tmp_path / "model").read_bytes())[0])


def oversampled(y, rng):
    rare = np.flatnonzero(y)
    return np.r_[: len(y), rng.choice(rare, len(y) - 2 * len(rare))]


@pytest.mark.parametrize("settings", [QUICK, {"random_state": 0}])
def test_oversampled_messages_neither_tell_their_class_nor_are_stored(rng, tmp_path, settings):
    texts, worth, _ = reviews(1600)
    X, y = pd.DataFrame({"message": texts}), worth > np.quantile(worth, 0.85)
    rows = oversampled(y[:1000], rng)
    model = BoscageClassifier(**settings).fit(X.iloc[rows], y[rows])
    assert roc_auc_score(y[1000:], model.predict_proba(X[1000:])[:, 1]) > 0.9
    kept = stored(model, tmp_path)
    assert not any(text in kept for text in texts)


def test_the_count_of_an_oversampled_level_does_not_tell_its_class(rng):
    X = pd.DataFrame({"x": rng.normal(size=2000), "id": [f"id{at}" for at in range(2000)]})
    y = (X["x"] + rng.normal(size=2000) > 1.5).to_numpy()
    rows = oversampled(y[:1000], rng)
    model = BoscageClassifier(**QUICK, categorical_features=["id"]).fit(X.iloc[rows], y[rows])
    assert roc_auc_score(y[1000:], model.predict_proba(X[1000:])[:, 1]) > 0.8


@pytest.mark.parametrize("times", [2, 3])
def test_rows_entered_again_change_little(rng, tmp_path, times):
    texts, worth, _ = reviews(1200)
    X = pd.DataFrame({"message": texts, "shop": rng.integers(5, size=1200)})
    y = worth + rng.normal(0, 3, 1200)
    models = [
        BoscageRegressor(random_state=0).fit(X.iloc[rows], y[rows])
        for rows in (np.arange(600), np.tile(np.arange(600), times))
    ]
    once, again = (r2_score(y[600:], model.predict(X[600:])) for model in models)
    assert again > once - 0.05 > 0.15
    kept = stored(models[1], tmp_path)
    assert not any(text in kept for text in texts)


def recurring(rng, form):
    """Most of these strings are held by one or two rows, and each has a worth of its own."""
    names = np.array([form.format("".join(rng.choice(list(LATIN), 9))) for _ in range(1000)], object)
    drawn = rng.integers(1000, size=2000)
    X = pd.DataFrame({"name": names[drawn], "x": rng.normal(size=2000)})
    return X, rng.normal(size=1000)[drawn] + rng.normal(0, 0.1, 2000)


def test_a_name_that_one_row_holds_is_remembered_if_names_recur(rng):
    X, y = recurring(rng, "{}")
    model = BoscageRegressor(**QUICK).fit(X[:1200], y[:1200])
    assert r2_score(y[1200:], model.predict(X[1200:])) > 0.55


@pytest.mark.parametrize(
    "form", ["{}@example.org", "Please call {} about the results of the tests of last week"]
)
def test_rare_addresses_and_messages_are_not_stored_though_they_recur(rng, tmp_path, form):
    X, y = recurring(rng, form)
    kept, rows = stored(BoscageRegressor(**QUICK).fit(X, y), tmp_path), X["name"].value_counts()
    assert rows.index[0] in kept
    assert not any(text in kept for text in rows.index[rows < 3])


def test_a_model_that_is_cut_forgets_what_only_later_rounds_read(rng, tmp_path):
    texts, worth, worths = reviews(600)
    X = pd.DataFrame({"review": texts, "is_large": rng.random(600) < 0.5})
    model = BoscageRegressor(**QUICK | {"max_depth": 1}).fit(X, 30 * X["is_large"] + worth)
    word = max(worths, key=worths.get)
    assert word in stored(model, tmp_path)
    assert word not in stored(model.first_rounds(2), tmp_path)


def test_words_are_found_behind_a_stronger_column(rng):
    texts, worth, _ = reviews(1500)
    X = pd.DataFrame({"review": texts, "is_large": rng.random(1500) < 0.5})
    y = 100 * X["is_large"] + worth
    model = BoscageRegressor(**QUICK | {"n_estimators": 60}).fit(X[:1000], y[:1000])
    assert np.var(y[1000:] - model.predict(X[1000:])) < 0.3 * worth.var()


def test_a_table_of_names_alone_remembers_their_classes(rng):
    names = np.array(["".join(rng.choice(list(LATIN), 9)) for _ in range(1000)], object)
    shares = np.arange(1, 1001) ** -0.7
    drawn = rng.choice(1000, 2000, p=shares / shares.sum())
    X, y = pd.DataFrame({"merchant": names[drawn]}), rng.integers(2, size=1000)[drawn]
    model = BoscageClassifier(random_state=0).fit(X[:1300], y[:1300])
    is_known = np.isin(drawn[1300:], drawn[:1300])
    assert model.score(X[1300:][is_known], y[1300:][is_known]) > 0.97
