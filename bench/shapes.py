"""The defaults on tables of costly shapes, beside a peer's defaults: python -m bench.shapes."""

import argparse
import warnings

from bench.console import markdown
from bench.datasets import synthetic
from bench.untuned import STOPPED_EARLY, run

# The peer, and then the kind, rows, columns, classes and test rows.
SHAPES = {
    "10,000 x 20, 100 classes": ("XGBoost", "normal", 10_000, 20, 100, 10_000),
    "10,000 x 20, 400 classes": ("XGBoost", "normal", 10_000, 20, 400, 10_000),
    "2,000 x 5,000": ("LightGBM", "normal", 2_000, 5_000, 0, 500),
    "3,000 x 1,048,576, sparse": ("LightGBM", "sparse", 3_000, 2**20, 2, 10_000),
    "120,000 x 22": (STOPPED_EARLY, "normal", 120_000, 22, 0, 10_000),
    "1,200,000 x 31": (STOPPED_EARLY, "normal", 1_200_000, 31, 0, 10_000),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(SHAPES), default=list(SHAPES))
    names = parser.parse_args().only
    warnings.simplefilter("ignore")
    rows = []
    for name in names:
        peer, *shape = SHAPES[name]
        data = synthetic(*shape)
        ours, theirs = run("Boscage", data), run(peer, data)
        ratios = f"{ours.seconds / theirs.seconds:.2f}", f"{ours.error / theirs.error:.3f}"
        rows.append(
            [name, f"{ours.seconds:.1f}", peer, *ratios, f"{ours.megabytes:.0f} / {theirs.megabytes:.0f}"]
        )
        print(rows[-1], flush=True)
    header = [
        "Table",
        "Fit (s)",
        "Peer",
        "Time over the peer's",
        "Error over the peer's",
        "MB: ours / the peer's",
    ]
    print(markdown(header, rows))
    print(
        "The targets are 1.5 times the cost of a peer's defaults, and no more error than one that stops early."
    )


if __name__ == "__main__":
    main()
