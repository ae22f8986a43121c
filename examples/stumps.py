"""Boosting round by round: thirty stumps at learning rate 1 fit a noisy function of five steps."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from boscage import BoscageRegressor

STEPS = np.array([26.0, 37.5, 17.0, 46.0, 30.0])
NOISE = 1.0


def run(picture: Path) -> list[float]:
    """Returns the mean squared residual after each round."""
    x = np.arange(100.0)
    y = np.repeat(STEPS, 20) + np.random.default_rng(0).normal(scale=NOISE, size=100)
    model = BoscageRegressor(n_estimators=30, learning_rate=1, max_depth=1).fit(x[:, None], y)
    fits = list(model.staged_predict(x[:, None]))
    errors = [float(np.mean((y - fit) ** 2)) for fit in fits]

    figure, axes = plt.subplots(5, 6, figsize=(15, 11), sharex=True, sharey=True)
    figure.subplots_adjust(left=0.03, right=0.99, bottom=0.03, top=0.93, wspace=0.06, hspace=0.22)
    for done, (fit, ax) in enumerate(zip(fits, axes.flat, strict=True)):
        ax.plot(x, y, ".", markersize=3, color="0.5", label="points")
        ax.step(x, fit, where="mid", color="C3", label="fit")
        ax.axhline(0, color="0.8")
        ax.plot(x, y - fit, ".", markersize=3, label="residuals")
        ax.set_title(f"round {done + 1}: MSE {errors[done]:.1f}", size=10)
    figure.legend(*ax.get_legend_handles_labels(), loc="upper center", ncols=3, markerscale=3)
    figure.savefig(picture)
    return errors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, default="stumps.png", help="default: %(default)s")
    for done, error in enumerate(run(**vars(parser.parse_args())), 1):
        print(f"round {done}: MSE {error:.2f}")
