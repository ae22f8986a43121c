"""Text and embeddings beside the peers, at scale, and for one row: python -m bench.text [PART ...]."""

import argparse
import warnings
from functools import partial
from statistics import geometric_mean

import numpy as np
import pandas as pd
from boscage import BoscageRegressor

from bench.console import add_names, add_no_peers, cells, markdown
from bench.datasets import Data
from bench.measure import cost_of, seconds_a_row
from bench.sentence_vectors import embed
from bench.tables import TABLES, is_missing, present, suite
from bench.untuned import best_raw_table_error, run

EMBEDDED = {"sms_spam": "text", "clothing_reviews": "Title", "wine_dot_com_prices": "Names"}
EMBEDDED_ROWS = 3000


def tables(options: argparse.Namespace) -> None:
    """Error over the best peer's, and time over that of skrub with CatBoost."""
    found = {}
    for table in present(options.only):
        data = table.folds()[options.fold]
        ours, skrub = run("Boscage", data), run("skrub", data) if options.with_peers else None
        best, theirs = (
            best_raw_table_error(data, options.with_peers, skrub),
            skrub.seconds if skrub else np.nan,
        )
        found[table.name] = [ours.error / best, ours.seconds, theirs, ours.seconds / theirs]
    found["geometric mean"] = list(map(geometric_mean, zip(*found.values(), strict=True)))
    header = ["Table", "Error over the best peer's", "Fit (s)", "skrub with CatBoost (s)", "Time over that"]
    formats = "{:.3f}", "{:.2f}", "{:.1f}", "{:.2f}"
    print(markdown(header, [[name, *cells(formats, figures)] for name, figures in found.items()]))
    print("The targets are an error of 0.78 as a mean and 0.97 at worst, in 0.2 of the time.\n")


def embeddings(options: argparse.Namespace) -> None:
    """The error, and the seconds to fit, from a sentence's vector alone."""
    rows = []
    for name, column in EMBEDDED.items():
        if name not in options.only or is_missing(name):
            continue
        whole = TABLES[name].read()
        texts = whole.X[column].reset_index(drop=True).dropna().sample(EMBEDDED_ROWS, random_state=0)
        vectors, is_tested = embed(texts.tolist()), np.arange(EMBEDDED_ROWS) % 3 == options.fold
        packed, plain = (
            Data(X, whole.y[texts.index], whole.classes).split(~is_tested, is_tested)
            for X in (pd.DataFrame({"vector": list(vectors)}), vectors)
        )
        runs = [run("Boscage", packed), run("Boscage", plain)]
        if options.with_peers:
            runs.append(run("CatBoost", packed, embedding_features=["vector"]))
        rows.append([name, *(f"{each.error:.4f} in {each.seconds:.1f} s" for each in runs)])
    header = ["Table", "As an embedding", "As plain columns", *["CatBoost's"] * options.with_peers]
    print(markdown(header, rows), "\n")


def _sentences(rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Ten words each, of Zipf's frequencies, beside five numbers."""
    rng = np.random.default_rng(0)
    words = np.array(
        ["".join(map(chr, rng.integers(97, 123, rng.integers(2, 9)))) for _ in range(50_000)], object
    )
    shares = 1 / np.arange(1, len(words) + 1)
    drawn = rng.choice(len(words), (rows, 10), p=shares / shares.sum())
    X = pd.DataFrame(rng.normal(size=(rows, 5))).add_prefix("x")
    y = rng.normal(size=len(words))[drawn].sum(1) + X.sum(axis=1).to_numpy() + rng.normal(size=rows)
    return X.assign(text=list(map(" ".join, words[drawn].tolist()))), y


def scale(options: argparse.Namespace) -> None:
    """With a set number of trees, since the automatic model grows more on more rows."""
    X, y = _sentences(options.most_texts)
    rows = []
    for count in (len(y) // 10, len(y) * 3 // 10, len(y)):
        seconds, memory = cost_of(partial(BoscageRegressor(n_estimators=100).fit, X[:count], y[:count]))
        rows.append(
            [f"{count:,}", f"{seconds:.1f}", f"{seconds / count * 1e6:.1f}", f"{memory * 2**20 / count:,.0f}"]
        )
    print(markdown(["Texts", "Fit (s)", "µs a row", "Bytes a row"], rows), "\n")


def row(_: argparse.Namespace) -> None:
    """Default models, fitted with the sentence and without it."""
    X, y = _sentences(10_000)
    models = [(BoscageRegressor(random_state=0).fit(each, y), each) for each in (X, X.drop(columns="text"))]
    rows = []
    for form, take in {
        "pandas": lambda X, at: X[at : at + 1],
        "dict": lambda X, at: X.iloc[at].to_dict(),
    }.items():
        found = [
            seconds_a_row(model.predict, [take(table, at) for at in range(200)], 0.3) * 1e6
            for model, table in models
        ]
        rows.append([form, *(f"{each:.1f}" for each in found), f"{found[0] / found[1]:.2f}"])
    print(markdown(["One row", "With (µs)", "Without (µs)", "Ratio (target 2)"], rows), "\n")


def main() -> None:
    parts = {part.__name__: part for part in (tables, embeddings, scale, row)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="part", help=", ".join(parts), default=list(parts))
    add_names(parser, "--only", suite("text"))
    add_no_peers(parser)
    parser.add_argument("--fold", type=int, choices=range(3), default=0)
    parser.add_argument("--most-texts", type=int, default=1_000_000, help="for the part `scale`")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore")
    for name in arguments.parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
