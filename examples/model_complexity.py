"""Too simple, too complex and tuned: four models of 80 noisy points of x sin x + sin 2x."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from boscage import BoscageRegressor
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import GridSearchCV


def truth(x: np.ndarray) -> np.ndarray:
    return x * np.sin(x) + np.sin(2 * x)


def run(picture: Path) -> dict[str, tuple[float, float]]:
    """Returns each model's squared error on the noisy points, and against the true curve."""
    random = np.random.default_rng(0)
    X = random.uniform(0, 10, size=(80, 1))
    y = truth(X[:, 0]) + random.normal(scale=2, size=80)

    search = GridSearchCV(
        BoscageRegressor(n_estimators=300, learning_rate=0.02, random_state=0),
        {"max_depth": [1, 2, 4], "min_samples_leaf": [1, 3, 8], "subsample": [0.5, 1.0]},
        scoring="neg_mean_squared_error",
    ).fit(X, y)
    models = {
        "one tree of depth 1": BoscageRegressor(n_estimators=1, learning_rate=1, max_depth=1).fit(X, y),
        "one tree of depth 3": BoscageRegressor(n_estimators=1, learning_rate=1, max_depth=3).fit(X, y),
        "300 trees, overfitted": BoscageRegressor(
            n_estimators=300, learning_rate=1, max_depth=3, min_samples_leaf=1
        ).fit(X, y),
        "300 trees, tuned": search.best_estimator_,
    }

    line = np.linspace(0, 10, 1000)
    _, ax = plt.subplots(figsize=(9, 5.5), layout="constrained")
    ax.plot(line, truth(line), "k:", label="x sin x + sin 2x")
    ax.scatter(X, y, s=12, color="0.4", label="training points")
    errors = {}
    for (name, model), width in zip(models.items(), (1.3, 1.3, 0.7, 2.5), strict=True):
        curve = model.predict(line[:, None])
        ax.plot(line, curve, linewidth=width, label=name)
        errors[name] = mean_squared_error(y, model.predict(X)), mean_squared_error(truth(line), curve)
    chosen = ", ".join(f"{name}={value}" for name, value in search.best_params_.items())
    ax.set(xlabel="x", ylabel="y", title=f"The grid search picks {chosen}")
    ax.legend(loc="upper left")
    plt.savefig(picture)
    return errors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, default="model_complexity.png", help="default: %(default)s")
    for name, (on_points, on_truth) in run(**vars(parser.parse_args())).items():
        print(f"{name}: MSE {on_points:.2f} on the training points, {on_truth:.2f} against the true curve")
