"""One tree, bagging, a random forest, extra-trees, AdaBoost and gradient boosting, as settings of one estimator.

The data is the synthetic problem of Hastie, Tibshirani and Friedman (The Elements of Statistical Learning, 10.2).
"""

from typing import Any

from boscage import BoscageClassifier
from sklearn.datasets import make_hastie_10_2

TREE = {"n_estimators": 1, "learning_rate": 1, "max_depth": None, "l2_regularization": 0}
BAGGING = TREE | {"trees_per_round": 200, "subsample": 0.632}
SETTINGS: dict[str, dict[str, Any]] = {
    "one tree": TREE,
    "bagging": BAGGING,
    "random forest": BAGGING | {"max_features": "sqrt"},
    "extra-trees": TREE | {"trees_per_round": 200, "max_features": "sqrt", "random_thresholds": True},
    "AdaBoost": {"loss": "exponential", "n_estimators": 400, "learning_rate": 1, "max_depth": 1},
    "gradient boosting": {"n_estimators": 400, "learning_rate": 0.3, "max_depth": 2},
}


def run() -> dict[str, float]:
    """Returns each method's test error."""
    X, y = make_hastie_10_2(12_000, random_state=0)
    return {
        name: 1 - BoscageClassifier(**settings).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
        for name, settings in SETTINGS.items()
    }


if __name__ == "__main__":
    for method, error in run().items():
        print(f"{method:<18} test error {error:.3f}")
