"""The defaults on tables of costly shapes, beside a peer's defaults: python -m bench.shapes."""

import time
import warnings

from bench.datasets import synthetic
from bench.frontier import measure
from bench.targets import markdown

SHAPES = {
    "10,000 x 20, 100 classes": ("XGBoost", "normal", 10_000, 20, 100),
    "10,000 x 20, 400 classes": ("XGBoost", "normal", 10_000, 20, 400),
    "2,000 x 5,000": ("LightGBM", "normal", 2_000, 5_000, 0),
    "3,000 x 1,048,576, sparse": ("LightGBM", "sparse", 3_000, 2**20, 2),
    "120,000 x 22": ("LightGBM, stopped early", "normal", 120_000, 22, 0),
    "1,200,000 x 31": ("LightGBM, stopped early", "normal", 1_200_000, 31, 0),
}


def main() -> None:
    warnings.simplefilter("ignore")
    rows = []
    for name, (peer, kind, length, columns, classes) in SHAPES.items():
        data = synthetic(kind, length * 10, columns, classes, 0.1)  # with fewer test rows
        ours, theirs = (measure(each, data, classes, time.perf_counter) for each in ("effort=1", peer))
        rows.append(
            [name, f"{ours[0]:.1f}", peer, f"{ours[0] / theirs[0]:.2f}", f"{ours[1] / theirs[1]:.3f}"]
        )
        print(rows[-1], flush=True)
    print(markdown(["Table", "Fit (s)", "Peer", "Time over the peer's", "Error over the peer's"], rows))


if __name__ == "__main__":
    main()
