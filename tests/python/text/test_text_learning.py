"""What a fit learns from text, tags and embeddings, and what it must not."""

import uuid

import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRanker, BoscageRegressor
from boscage._model import model_file
from numpy.testing import assert_array_equal
from samples import assert_same_model
from scipy.stats import spearmanr, zscore
from sklearn.metrics import r2_score
from texts import CYRILLIC, HAN, LATIN, THAI, listings, reviews

QUICK = {"n_estimators": 40, "learning_rate": 0.2, "max_depth": 3, "random_state": 0}


def held_out_r2(X, y, **settings):
    cut = len(y) * 2 // 3
    return r2_score(y[cut:], BoscageRegressor(**QUICK | settings).fit(X[:cut], y[:cut]).predict(X[cut:]))


def kinds(model):
    return [column["kind"] for column in model.columns_]


@pytest.mark.parametrize(
    ("alphabet", "gap", "letters"),
    [(LATIN, " ", 5), (LATIN, ",", 5), (CYRILLIC, " ", 5), (HAN, "", 2), (THAI, "", 4)],
)
def test_words_are_found_in_any_script_and_case(alphabet, gap, letters):
    texts, y, _ = reviews(2400, alphabet, gap, letters)
    X = pd.DataFrame({"review": texts[:1600] + [text.upper() for text in texts[1600:]]})
    assert held_out_r2(X, y) > 0.8


def test_misspelled_names_are_recognised(rng):
    names = ["".join(rng.choice(list(LATIN), 12)) for _ in range(30)]
    drawn, worths = rng.integers(30, size=1500), rng.normal(size=30)
    slips = zip(drawn, rng.integers(12, size=1500), rng.choice(list(LATIN), 1500), strict=True)
    X = pd.DataFrame(
        {"name": [names[name][:at] + letter + names[name][at + 1 :] for name, at, letter in slips]}
    )
    assert held_out_r2(X, worths[drawn]) > 0.9


def test_the_automatic_model_reads_every_kind():
    X, y = listings(1500)
    model = BoscageRegressor(random_state=0).fit(X[:1000], y[:1000])
    assert kinds(model) == ["numeric", "text", "tags", "embedding"]
    assert r2_score(y[1000:], model.predict(X[1000:])) > 0.7
    assert (model.feature_importances_ > 0.02).all()


def test_tags_that_matter_only_together(rng):
    has = rng.random((1500, 10)) < 0.5
    X = pd.DataFrame({"tags": [set(np.array(list(LATIN[:10]))[row]) for row in has]})
    assert held_out_r2(X, (has[:, 0] ^ has[:, 1]) * 1.0, max_depth=6) > 0.9


def test_an_embedding_beats_its_numbers_as_columns(rng):
    vectors = rng.normal(size=(1500, 64)) * rng.uniform(0.1, 100, 64) + 1000
    y = np.tanh(((vectors - 1000) / vectors.std(0)).sum(1) / 8)
    assert held_out_r2(pd.DataFrame({"vector": list(vectors)}), y) > 0.95 > 0.6 > held_out_r2(vectors, y)


def test_a_short_vector_keeps_its_coordinates(rng):
    places = rng.uniform(-1, 1, (1500, 2))
    assert held_out_r2(pd.DataFrame({"place": places.tolist()}), (places**2).sum(1)) > 0.95


@pytest.mark.parametrize("loss", ["absolute_error", "poisson", "gamma"])
def test_other_losses(loss):
    texts, worth, _ = reviews()
    X, y = pd.DataFrame({"review": texts}), np.exp(worth / 4)
    model = BoscageRegressor(loss=loss, **QUICK).fit(X[:1000], y[:1000])
    assert spearmanr(model.predict(X[1000:]), y[1000:]).statistic > 0.8


@pytest.mark.parametrize("job", ["aft", "cox", "quantiles", "ranking", "exposure"])
@pytest.mark.parametrize("name", ["review", "vector"])
def test_other_jobs(job, name, rng):
    texts, worth, _ = reviews()
    vectors = rng.normal(size=(1500, 30))
    X = pd.DataFrame({"review": texts, "vector": list(vectors)})[[name]]
    truth = zscore(worth if name == "review" else vectors.sum(1))
    y, model, given = truth + 0.5 * rng.normal(size=1500), BoscageRegressor(loss=job, **QUICK), {}
    if job in ("aft", "cox"):
        ends = rng.exponential(3, 1500)
        y = np.c_[np.minimum(np.exp(y), ends), np.exp(y) <= ends]
    elif job == "quantiles":
        model.set_params(loss="quantile", alpha=[0.1, 0.9])
    elif job == "ranking":
        y, model, given = np.digitize(y, [0, 1]), BoscageRanker(**QUICK), {"qid": np.arange(1000) // 10}
    else:
        # The counts fall as the rate rises.
        y, given = rng.poisson(np.exp(1 - truth)), {"offset": 1 - 2 * truth[:1000]}
        model.set_params(loss="poisson")
    found = model.fit(X[:1000], y[:1000], **given).predict(X[1000:]) * (-1 if job == "cox" else 1)
    assert min(spearmanr(each, truth[1000:]).statistic for each in found.reshape(500, -1).T) > 0.85


def test_several_classes(rng):
    y = rng.integers(5, size=1500)
    X = pd.DataFrame(
        {"review": [f"{text} topic{label}" for text, label in zip(reviews()[0], y, strict=True)]}
    )
    assert BoscageClassifier(**QUICK).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.98


def test_scores_follow_the_weights():
    texts, y, _ = reviews(2400)
    X, is_false = pd.DataFrame({"review": texts}), np.arange(2400) % 2 == 1
    weights = np.where(is_false, 1e-3, 1)
    model = BoscageRegressor(**QUICK).fit(X[:2000], np.where(is_false, -y, y)[:2000], weights[:2000])
    assert r2_score(y[2000:], model.predict(X[2000:])) > 0.75


@pytest.mark.parametrize("name", ["review", "vector"])
def test_no_score_sees_its_own_target_or_its_group(rng, name):
    """A ridge on so many terms fits noise almost exactly, and trees would then trust it."""
    groups = np.arange(600) // 3
    texts = [" ".join(map(str, rng.integers(300, size=20))) for _ in range(200)]
    X = pd.DataFrame({"review": [f"{texts[group]} {at}" for at, group in enumerate(groups)]})
    X["vector"] = list(rng.normal(size=(200, 300))[groups])
    y = rng.normal(size=200)[groups]
    settings = {
        "n_estimators": 1,
        "learning_rate": 1.0,
        "max_depth": 1,
        "text_features": [0] * (name == "review"),
    }
    model = BoscageRegressor(**settings).fit(X[[name]], y, groups=groups)
    assert model.train_score_[-1] > 0.85 * y.var()


@pytest.mark.parametrize(
    "make", [lambda rng: str(uuid.UUID(bytes=rng.bytes(16))), lambda rng: rng.bytes(8).hex()]
)
def test_ids_cost_neither_accuracy_nor_bytes(rng, tmp_path, make):
    X = pd.DataFrame({"x": rng.normal(size=2000), "id": [make(rng) for _ in range(2000)]})
    y = X["x"] + rng.normal(size=2000)
    models = [BoscageRegressor(**QUICK).fit(each, y) for each in (X, X[["x"]])]
    assert_array_equal(models[0].predict(X), models[1].predict(X[["x"]]))
    for at, model in enumerate(models):
        model.save(tmp_path / str(at))
    assert (tmp_path / "0").stat().st_size < (tmp_path / "1").stat().st_size + 300


@pytest.mark.parametrize("warm_start", [False, True])
def test_what_few_rows_hold_is_not_stored(tmp_path, warm_start):
    texts, y, worths = reviews()
    texts[:3] = ["write to zebedee@example.org", "write to zebedee@example.org", f"{texts[2]} quixote"]
    y[:3] = 50
    X = pd.DataFrame({"review": texts, "tags": [["quixote"]] * 2 + [["common"]] * 1498})
    model = BoscageRegressor(**QUICK, warm_start=warm_start).fit(X, y)
    model.set_params(n_estimators=45, warm_start=True).fit(X, y).save(tmp_path / "model")
    stored = repr(model_file.loads((tmp_path / "model").read_bytes())[0])
    assert max(worths, key=worths.get) in stored
    assert not any(secret in stored for secret in ("zeb", "edee", "quix"))


def test_text_can_be_forced_or_forbidden():
    texts, y, _ = reviews(300)
    X = pd.DataFrame(
        {"many": texts, "few": [f"{'good' if each > 0 else 'bad'} {at % 30}" for at, each in enumerate(y)]}
    )
    assert kinds(BoscageRegressor(**QUICK).fit(X, y)) == ["text", "categorical"]
    assert kinds(BoscageRegressor(**QUICK, text_features=None).fit(X, y)) == ["categorical"] * 2
    assert kinds(BoscageRegressor(**QUICK, categorical_features=["many"]).fit(X, y)) == ["categorical"] * 2
    forced = BoscageRegressor(**QUICK, text_features=["few"]).fit(X, y)
    assert kinds(forced) == ["categorical", "text"]
    good, bad = forced.predict(pd.DataFrame({"many": "", "few": ["very good", "so bad"]}))
    assert good > 0 > bad


def test_threads_and_warm_starts_change_no_bit():
    X, y = listings(2500)
    settings = QUICK | {"n_estimators": 8}
    alone = BoscageRegressor(**settings, n_jobs=1).fit(X, y)
    assert_same_model(alone, BoscageRegressor(**settings, n_jobs=3).fit(X, y))
    halves = BoscageRegressor(**settings | {"n_estimators": 4}, warm_start=True).fit(X, y)
    assert_array_equal(halves.set_params(n_estimators=8).fit(X, y).predict(X), alone.predict(X))


def test_a_warm_start_learns_new_words():
    (old, old_y, _), (new, new_y, _) = reviews(seed=0), reviews(seed=1)
    model = BoscageRegressor(**QUICK).fit(pd.DataFrame({"review": old}), old_y)
    X = pd.DataFrame({"review": new})
    model.set_params(n_estimators=80, warm_start=True).fit(X[:1000], new_y[:1000])
    assert r2_score(new_y[1000:], model.predict(X[1000:])) > 0.7
