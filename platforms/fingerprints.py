"""Prints a hash of all that each kind of model learns and answers.

Given what it printed on another system, it fails unless each instruction set of this one gives the same.
"""

import hashlib
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
from boscage import BoscageClassifier, BoscageRanker, BoscageRegressor, _core

# The data is made by arithmetic alone, since C libraries round other functions differently.
ROWS = 600
rng = np.random.default_rng(0)
numbers, vectors = rng.random((ROWS, 4)), rng.random((ROWS, 20))
shop, day, words = rng.integers(60, size=ROWS), rng.integers(700, size=ROWS), rng.integers(40, size=(ROWS, 8))
y = 0.1 + 4 * numbers[:, 0] * numbers[:, 1] + shop % 3 + (day % 7 > 4) + (words < 9).sum(1) + vectors[:, 0]
y += rng.random(ROWS)
grade, event, weights = np.digitize(y, [4, 6]), rng.random(ROWS) < 0.7, 0.5 + rng.random(ROWS)

TABLE = pd.DataFrame(np.where(numbers < 0.05, np.nan, numbers)).add_prefix("x")
TABLE["shop"] = [f"shop {each}" for each in shop]
TABLE["day"] = np.datetime64("2024-01-01") + day.astype("timedelta64[D]")
CONTENTS = TABLE.assign(text=[" ".join(f"wörd{each}" for each in row) for row in words], vector=list(vectors))
SPARSE = scipy.sparse.csr_array(vectors * (vectors > 0.9))

FEW = {"n_estimators": 5}
CASES = {
    "automatic regressor": (BoscageRegressor(), TABLE, y, {}),
    "automatic counts": (BoscageRegressor(loss="poisson", effort=0), TABLE, grade, {}),
    "automatic classifier": (BoscageClassifier(effort=2), TABLE, y > 5, {"sample_weight": weights}),
    "automatic classes": (BoscageClassifier(effort=0), TABLE, grade, {}),
    "text and vectors": (BoscageRegressor(effort=0), CONTENTS, y, {}),
    "sparse": (BoscageRegressor(**FEW), SPARSE, y, {}),
    "sampled": (BoscageRegressor(subsample=0.6, max_features=0.5, **FEW), TABLE, y, {}),
    "symmetric": (BoscageRegressor(symmetric=True, **FEW), TABLE, y, {}),
    "exact": (BoscageRegressor(max_bins=None, **FEW), TABLE, y, {}),
    "two targets": (BoscageRegressor(**FEW), TABLE, np.column_stack([y, grade]), {}),
    "exponential": (BoscageClassifier(loss="exponential", **FEW), TABLE, y > 5, {}),
    "ranker": (BoscageRanker(**FEW), TABLE, grade, {"qid": np.arange(ROWS) // 20}),
}
for loss in ("absolute_error", "huber", "quantile", "gamma", "tweedie"):
    CASES[loss] = (BoscageRegressor(loss=loss, **FEW), TABLE, y, {})
for loss in ("cox", "aft"):
    CASES[loss] = (BoscageRegressor(loss=loss, **FEW), TABLE, np.column_stack([y, event]), {})


def fingerprints():
    for name, (model, X, target, arguments) in CASES.items():
        model.set_params(n_jobs=1).fit(X, target, **arguments)
        parts = {
            "trees": model._model.forest.arrays().values(),
            "losses": [model.train_score_, model.validation_score_],
            "predictions": [getattr(model, "predict_proba", model.predict)(X)],
            "SHAP values": [model.shap_values(X[:8])],
        }
        if name in ("automatic regressor", "automatic counts"):
            parts["intervals"] = [model.predict_interval(X)]
        for part, arrays in parts.items():
            yield f"{hashlib.sha256(b''.join(each.tobytes() for each in arrays)).hexdigest()} {name}: {part}"


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(*fingerprints(), sep="\n")
        sys.exit()
    expected = Path(sys.argv[1]).read_text().splitlines()
    for isa in map(_core.Isa, range(int(_core.active_isa()) + 1)):
        _core.limit_isa(isa)
        if wrong := [found for found, line in zip(fingerprints(), expected, strict=True) if found != line]:
            sys.exit("\n".join([f"With {isa.name}, these differ:", *wrong]))
        print(f"{isa.name}: all {len(expected)} fingerprints agree")
