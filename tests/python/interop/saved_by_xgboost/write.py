"""Saves small models and their predictions with the installed XGBoost, in a folder named for its release.

One Python cannot install every release, so the tests convert these files.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost as xgb

draws = np.random.default_rng(0)
codes = draws.integers(4, size=60)
numbers = pd.DataFrame(draws.normal(size=(60, 2)).round(2), columns=["size", "age"])
towns = numbers.assign(town=pd.Categorical.from_codes(codes, ["Zürich", "Bern", "東京", "Åre"]))
towns.insert(0, "shop", pd.Categorical.from_codes(codes // 2, np.uint32([2**31, 7])))
y = numbers["size"] + numbers["age"] ** 2 + 2 * codes

CASES = {
    "dart.json": (numbers, y, {"booster": "dart", "rate_drop": 0.9}),
    "rate_drop.ubj": (numbers, y, {"rate_drop": 0.9}),
    "quantiles.json": (numbers, y, {"objective": "reg:quantileerror", "quantile_alpha": [0.49, 0.51]}),
    "rare.json": (numbers, y > 2, {"objective": "reg:logistic", "base_score": 1e-9, "min_child_weight": 0}),
    "classes.json": (numbers, codes % 3, {"objective": "multi:softprob", "num_class": 3}),
}
release = tuple(map(int, xgb.__version__.split(".")[:2]))
if release >= (3, 4):
    CASES["towns.ubj"] = towns, y, {}
    CASES["towns_as_numbers.json"] = towns, y, {}
    CASES["vector_leaves.ubj"] = numbers, np.c_[y, codes], {"multi_strategy": "multi_output_tree"}

folder = Path(__file__).parent / "{}.{}".format(*release)
folder.mkdir(exist_ok=True)
expected = {}
for name, (X, target, settings) in CASES.items():
    kinds = ["q"] * 4 if "as_numbers" in name else None
    data = xgb.DMatrix(X, target, enable_categorical=True, feature_types=kinds)
    booster = xgb.train({"max_depth": 2, "eta": 0.8, **settings}, data, 2)
    booster.save_model(folder / name)
    expected[name] = booster.predict(data).tolist()
(folder / "expected").write_text(json.dumps({"X": towns.to_dict("list"), "predictions": expected}) + "\n")
