"""Train and score a classifier at its defaults.

The data is the Breast Cancer Wisconsin (Diagnostic) set that comes with scikit-learn (W. Wolberg, W. Street
and O. Mangasarian; UCI Machine Learning Repository).
"""

import numpy as np
from boscage import BoscageClassifier
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split


def run() -> dict[str, float]:
    data = load_breast_cancer()
    labels = data.target_names[data.target]
    X, X_test, y, y_test = train_test_split(data.data, labels, stratify=labels, random_state=0)

    model = BoscageClassifier(random_state=0).fit(X, y)
    probabilities = model.predict_proba(X_test)
    scores = {"accuracy": model.score(X_test, y_test), "log loss": log_loss(y_test, probabilities)}
    print(f"Breast cancer: {model.n_estimators_} rounds on {len(X)} rows, tested on {len(X_test)} others")
    for name, score in scores.items():
        print(f"  {name}: {score:.3f}")

    print("The columns with the largest share of the split gain:")
    for column in np.argsort(-model.feature_importances_)[:3]:
        print(f"  {data.feature_names[column]}: {model.feature_importances_[column]:.0%}")
    return scores


if __name__ == "__main__":
    run()
