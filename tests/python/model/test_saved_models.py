"""Models that a release saved or pickled open whole in every later version.

The files in `saved` are never written again. Running this file adds those of new cases.
"""

import json
import pickle
from pathlib import Path

import boscage
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from boscage import BoscageClassifier, BoscageRanker, BoscageRegressor
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import KFold

SAVED = Path(__file__).parents[1] / "saved"
ROW = np.arange(400)
X = pd.DataFrame(
    {
        "area": np.where(ROW % 11, ROW * 37 % 101 / 8, np.nan),
        "rooms": ROW * 7 % 5,
        "city": np.array(["Lyon", "Oslo", "Åre", None], object)[ROW % 4],
        "shop": (ROW * 13 % 70).astype(str),
        "day": np.datetime64("2024-01-31") + (ROW * 3 % 17).astype("timedelta64[D]"),
    }
)
Y = X.area.fillna(3) / (1 + X.rooms) + ROW % 4 + ROW * 13 % 70 // 20 + ROW * ROW % 7 / 7
SPARSE = scipy.sparse.csr_matrix(np.column_stack([X.area.fillna(0), X.rooms, ROW % 4]))
SMALL = {"n_estimators": 3, "max_depth": 3}
CASES = {
    "automatic": (BoscageRegressor(learning_rate=0.9, n_iter_no_change=1, max_depth=2), Y),
    "pairs": (BoscageRegressor(pair_features=True, category_pairs=True, symmetric=True, **SMALL), Y),
    "quantiles": (BoscageRegressor(loss="quantile", alpha=[0.2, 0.8], **SMALL), Y),
    "poisson": (BoscageRegressor(loss="poisson", monotonic_cst={"area": 1}, **SMALL), Y),
    "survival": (BoscageRegressor(loss="cox", **SMALL), np.column_stack([Y, ROW % 3 > 0])),
    "binary": (BoscageClassifier(class_weight={True: 2}, **SMALL), Y > 5),
    "exponential": (BoscageClassifier(loss="exponential", max_bins=None, **SMALL), Y > 5),
    "multiclass": (
        BoscageClassifier(vector_leaves=True, **SMALL),
        np.array(list("abc"))[np.digitize(Y, [4, 7])],
    ),
    "multilabel": (BoscageClassifier(**SMALL), np.column_stack([Y > 4, Y > 7])),
    "ranker": (BoscageRanker(**SMALL), np.digitize(Y, [4, 7])),
}


def answers(model):
    rows = X[:12].assign(shop=[*X.shop[:11], "unseen"])
    found = {
        "prediction": getattr(model, "predict_proba", model.predict)(rows),
        "shap_values": model.shap_values(rows[:2]),
        "train_score": model.train_score_,
        "importances": model.feature_importances_,
    }
    if model.validation_score_.size:
        found["interval"] = model.predict_interval(rows)
    return {name: values.tolist() for name, values in found.items()}


def unpickle(path):
    return pickle.loads(path.read_bytes())


@pytest.mark.parametrize(("suffix", "read"), [("boscage", boscage.load), ("pickle", unpickle)])
@pytest.mark.parametrize("name", CASES)
def test_a_saved_model_gives_what_it_gave(name, suffix, read):
    model, (expected_model, y) = read(SAVED / f"{name}.{suffix}"), CASES[name]
    assert repr(model) == repr(expected_model)
    found, expected = answers(model), json.loads((SAVED / f"{name}.json").read_text())
    assert found.keys() == expected.keys()
    for key in expected:
        assert_allclose(found[key], expected[key], rtol=1e-12, atol=1e-12, err_msg=key)
    if name in ("binary", "multiclass"):
        assert model.classes_.tolist() == np.unique(y).tolist()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_pickle_keeps_its_init_estimator():
    expected = json.loads((SAVED / "with_init.json").read_text())
    assert_allclose(unpickle(SAVED / "with_init.pickle").predict_proba(X[:12]), expected, rtol=1e-12)


def test_a_pickle_of_a_loaded_model_still_names_the_parameter_that_was_not_saved():
    model = unpickle(SAVED / "loaded.pickle")
    assert model.predict(X).shape == (400,)
    with pytest.raises(ValueError, match="KFold"):
        model.fit(X, Y)


def test_a_saved_model_from_xgboost_gives_what_xgboost_gave():
    path = SAVED / "from_xgboost.boscage"
    assert int.from_bytes(path.read_bytes()[8:16], "little") == 2
    model, expected = boscage.load(path), json.loads(path.with_suffix(".json").read_text())
    assert_allclose(model.predict(SPARSE[:12]), expected["sparse"], rtol=1e-6)
    assert_allclose(model.predict(SPARSE[:12].toarray()), expected["dense"], rtol=1e-6)
    assert expected["sparse"] != expected["dense"]


if __name__ == "__main__":
    if not (path := SAVED / "from_xgboost.boscage").exists():
        from xgboost import XGBRegressor

        source = XGBRegressor(**SMALL).fit(SPARSE, Y)
        boscage.convert(source).save(path)
        forms = {"sparse": SPARSE[:12], "dense": SPARSE[:12].toarray()}
        expected = {form: source.predict(rows).tolist() for form, rows in forms.items()}
        path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
    for name, (model, y) in CASES.items():
        if not (path := SAVED / f"{name}.boscage").exists():
            model.fit(X, y, **({"qid": ROW // 10} if name == "ranker" else {})).save(path)
            path.with_suffix(".json").write_text(json.dumps(answers(model)) + "\n")
        if not (path := SAVED / f"{name}.pickle").exists():
            path.write_bytes(pickle.dumps(boscage.load(path.with_suffix(".boscage"))))
    if not (path := SAVED / "with_init.pickle").exists():
        model = BoscageClassifier(init=DummyClassifier(), **SMALL).fit(X, Y > 5)
        path.write_bytes(pickle.dumps(model))
        path.with_suffix(".json").write_text(json.dumps(model.predict_proba(X[:12]).tolist()) + "\n")
    if not (path := SAVED / "loaded.pickle").exists():
        BoscageRegressor(cv=KFold(3), **SMALL).fit(X, Y).save(path)
        path.write_bytes(pickle.dumps(boscage.load(path)))
