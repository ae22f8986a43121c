"""Predict the quality of white wines, as a number and as a class, and plot which columns matter.

Data: winequality-white.csv, by P. Cortez, A. Cerdeira, F. Almeida, T. Matos and J. Reis (2009), from the UCI
Machine Learning Repository.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from boscage import BoscageClassifier, BoscageRegressor, plot
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import train_test_split


def run(data: Path, picture: Path) -> dict[str, float]:
    np.random.seed(4321)
    wines = pd.read_csv(data, sep=";").sample(frac=1)
    quality = wines.pop("quality")
    X, X_test, y, y_test = train_test_split(wines, quality, test_size=0.2, random_state=1234)

    boosted = BoscageRegressor(n_estimators=100, learning_rate=0.1, max_depth=6).fit(X, y)
    single = BoscageRegressor(n_estimators=1, learning_rate=1, max_depth=6).fit(X, y)
    classifier = BoscageClassifier(n_estimators=150, learning_rate=0.2, max_depth=3).fit(X, y)

    plot.importance(boosted).set_title("White wine quality")
    plt.savefig(picture)
    return {
        "MSE of 100 trees": mean_squared_error(y_test, boosted.predict(X_test)),
        "MSE of one tree": mean_squared_error(y_test, single.predict(X_test)),
        "accuracy as classes": classifier.score(X_test, y_test),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the path of winequality-white.csv")
    parser.add_argument("--picture", type=Path, default="wine_quality.png", help="default: %(default)s")
    for name, figure in run(**vars(parser.parse_args())).items():
        print(f"{name}: {figure:.3f}")
