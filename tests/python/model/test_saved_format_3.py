"""Files and pickles of format 3, with every kind of column and feature, open whole in every later version.

The files in `saved/format_3` are never written again. Running this file adds those of new cases.
"""

import json
import pickle
from pathlib import Path

import boscage
import numpy as np
import pandas as pd
import pytest
from boscage import BoscageClassifier, BoscageRegressor
from boscage._core import FeatureKind
from numpy.testing import assert_allclose
from samples import forest_arrays

SAVED = Path(__file__).parents[1] / "saved" / "format_3"
ROWS = 600
STREAM = np.random.RandomState(0)  # the one stream that numpy promises never to change
A, B, C, NOISE = STREAM.normal(size=(4, ROWS))
SHOP, MOOD, DAY = STREAM.randint(70, size=ROWS), STREAM.randint(2, size=ROWS), np.arange(ROWS) // 2
EFFECT, VECTORS = STREAM.normal(size=70)[SHOP], STREAM.normal(size=(ROWS, 12))
BRANCH = np.where(DAY % 2, DAY // 2 % 10, 10 + SHOP)
NUMBERS = pd.DataFrame({"a": A, "b": B, "c": C})
SHORT = {"learning_rate": 0.8, "n_iter_no_change": 1, "max_depth": 2}
WORDS = [f"{('dull', 'great')[mood]} visit {row}" + " really" * (row % 3) for row, mood in enumerate(MOOD)]
SPELLED = pd.DataFrame(
    {
        "price": [f"${1000 * abs(value):,.2f}" for value in A],
        "opened": (pd.Timestamp("2021") + pd.to_timedelta(DAY, "D")).strftime("%d %b %Y"),
        "at": [f"{row % 24:02}:{row % 60:02}" for row in range(ROWS)],
        "size": pd.Categorical.from_codes(SHOP % 3, ["small", "medium", "large"], ordered=True),
    }
)
DATED = pd.DataFrame({"when": pd.Timestamp("2021", tz="Europe/Oslo") + pd.to_timedelta(DAY, "D"), "a": A})
SALES = DAY / 30 + 3 * (DAY % 7 == 2) + A + NOISE / 3
REPEATS = np.r_[0:150, STREAM.randint(150, size=ROWS - 150)]
CASES = {
    "sums": (
        BoscageRegressor(n_estimators=50, max_depth=2, pair_features=True),
        NUMBERS,
        3 * (A + B - C > 0) + A * B + (A / (3 + C) > 0.2) + (B > C),
    ),
    "levels": (
        BoscageRegressor(n_estimators=12, max_depth=3, category_pairs=True),
        NUMBERS.assign(shop=pd.Categorical(BRANCH), mood=pd.Categorical(MOOD)),
        EFFECT * (1 + A) + MOOD,
    ),
    "subsets": (
        BoscageRegressor(n_estimators=3, max_depth=2),
        pd.DataFrame({"shop": pd.Categorical(BRANCH), "b": B}),
        np.sign(B) * (3 + np.where(BRANCH < 10, (-1) ** BRANCH, 0)),
    ),
    "text": (
        BoscageRegressor(n_estimators=6, max_depth=3, text_features=["note"], linear_start=True),
        pd.DataFrame({"note": WORDS, "tags": [["red", "old"][: 1 + shop % 2] for shop in SHOP]}),
        2 * MOOD * (SHOP % 2) + (np.arange(ROWS) % 3) * (1 - MOOD),
    ),
    "embedding": (
        BoscageRegressor(n_estimators=6, max_depth=3),
        pd.DataFrame({"vector": list(VECTORS)}),
        VECTORS.mean(1) * 3 + VECTORS[:, 0] ** 2,
    ),
    "spellings": (BoscageRegressor(n_estimators=6, max_depth=3), SPELLED, 3 * abs(A) + SALES + SHOP % 3),
    "forecast": (BoscageRegressor(**SHORT), DATED, SALES),
    "repeats": (
        BoscageRegressor(learning_rate=0.8, n_iter_no_change=1),
        NUMBERS.iloc[REPEATS],
        NOISE[REPEATS],
    ),
    "class_sets": (BoscageClassifier(keep_out_of_fold=True, **SHORT), DATED, np.digitize(SALES, [4, 7])),
    "continuable": (BoscageClassifier(warm_start=True, **SHORT), NUMBERS, A + NOISE > 0),
}


def answers(model, X):
    rows = X[::60]
    if "when" in X:
        rows = rows.assign(when=rows["when"] + pd.Timedelta("150D"))
    found = {
        "prediction": getattr(model, "predict_proba", model.predict)(rows),
        "shap_values": model.shap_values(rows[:2]),
        "importances": model.feature_importances_,
    }
    if model.validation_score_.size:
        found["range"] = (model.predict_set if hasattr(model, "classes_") else model.predict_interval)(rows)
    if model.keep_out_of_fold:
        found["out_of_fold"] = model.out_of_fold_[:5]
    return {name: values.tolist() for name, values in found.items()}


@pytest.mark.parametrize("suffix", ["boscage", "pickle"])
@pytest.mark.parametrize("name", CASES)
def test_a_saved_model_gives_what_it_gave(name, suffix):
    path, (unfitted, X, _) = SAVED / f"{name}.{suffix}", CASES[name]
    model = boscage.load(path) if suffix == "boscage" else pickle.loads(path.read_bytes())
    assert repr(model) == repr(unfitted)
    found, expected = answers(model, X), json.loads(path.with_suffix(".json").read_text())
    assert found.keys() == expected.keys()
    for key in expected:
        assert_allclose(found[key], expected[key], rtol=1e-12, atol=1e-12, err_msg=key)


def test_every_kind_of_feature_is_saved():
    kinds = {
        kind for path in SAVED.glob("*.boscage") for kind in forest_arrays(boscage.load(path))["feature_kind"]
    }
    assert [name for name, kind in FeatureKind.__members__.items() if int(kind) not in kinds] == []


if __name__ == "__main__":
    SAVED.mkdir(exist_ok=True)
    for name, (model, X, y) in CASES.items():
        if not (path := SAVED / f"{name}.boscage").exists():
            model.fit(X, y).save(path)
            path.with_suffix(".pickle").write_bytes(pickle.dumps(model))
            path.with_suffix(".json").write_text(json.dumps(answers(model, X)) + "\n")
