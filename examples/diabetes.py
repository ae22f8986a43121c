"""Classify the Pima diabetes data over ten 80/20 splits, and plot the confusion matrix of all ten.

Data: diabetes.csv, from the US National Institute of Diabetes and Digestive and Kidney Diseases; Smith et al.
(1988).
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from boscage import BoscageClassifier
from sklearn.metrics import ConfusionMatrixDisplay, confusion_matrix
from sklearn.model_selection import train_test_split


def run(data: Path, picture: Path) -> tuple[float, np.ndarray]:
    patients = pd.read_csv(data)
    outcome = patients.pop("Outcome")
    confusion = np.zeros((2, 2), dtype=int)
    for seed in range(10):
        X, X_test, y, y_test = train_test_split(patients, outcome, test_size=0.2, random_state=seed)
        model = BoscageClassifier(
            n_estimators=500, learning_rate=0.05, max_depth=3, max_features=5, random_state=seed
        ).fit(X, y)
        confusion += confusion_matrix(y_test, model.predict(X_test))
    accuracy = confusion.trace() / confusion.sum()

    _, ax = plt.subplots(figsize=(5, 4), layout="constrained")
    display = ConfusionMatrixDisplay(confusion, display_labels=["no diabetes", "diabetes"])
    display.plot(ax=ax, cmap="Blues", colorbar=False, values_format="d")
    ax.set_title(f"Ten test sets: accuracy {accuracy:.3f}")
    plt.savefig(picture)
    return accuracy, confusion


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the path of diabetes.csv")
    parser.add_argument("--picture", type=Path, default="diabetes.png", help="default: %(default)s")
    accuracy, confusion = run(**vars(parser.parse_args()))
    print(f"mean accuracy: {accuracy:.3f}\nconfusion matrix (true class by row):\n{confusion}")
