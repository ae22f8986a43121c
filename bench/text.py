"""Text and embeddings beside the peers, at scale, and for one row: python -m bench.text [tables ...].

The tables, their folds and the peers' set-up are those of the tool that comes with the data sets.
"""

import argparse
import json
import runpy
import warnings
from functools import partial
from statistics import geometric_mean, median

import numpy as np
import pandas as pd
from boscage import BoscageRegressor

from bench.measure import megabytes, reset_peak_memory, timings
from bench.sentence_vectors import embed
from bench.targets import markdown
from bench.workloads import DATA_DIRECTORY

FOLDER = DATA_DIRECTORY / "raw_tables"
EMBEDDED = {"sms_spam": "text", "clothing_reviews": "Title", "wine_dot_com_prices": "Names"}
EMBEDDED_ROWS = 3000


def _tool_and_entries():
    entries = {
        each["name"]: each
        for each in json.loads((FOLDER / "index.json").read_text())
        if each["kind"] == "text"
    }
    return runpy.run_path(str(DATA_DIRECTORY.parent / "tools" / "raw_tables.py")), entries


def _fit_and_score(tool, entry, model, X, y, X_test, y_test) -> tuple[float, float]:
    seconds = timings(partial(model.fit, X, y), 0, least=1)[0]
    return tool["error"](model, entry, X_test, y_test, np.unique(y)), seconds


def tables(fold: int, has_peers: bool) -> None:
    """Error over the best peer's stored one, and time over that of skrub with CatBoost."""
    tool, entries = _tool_and_entries()
    stored, rows, ratios = json.loads((FOLDER / "baselines.json").read_text()), [], []
    for name, entry in entries.items():
        data = tool["load"](FOLDER, entry, fold)
        error, seconds = _fit_and_score(tool, entry, tool["make_model"]("boscage", entry, data[0], {}), *data)
        theirs = np.nan
        if has_peers:
            theirs = _fit_and_score(tool, entry, tool["make_model"]("skrub", entry, data[0], {}), *data)[1]
        ratios.append(error / tool["reference"](stored, entry, f"{name}/{fold}" if fold else name))
        rows.append([name, f"{ratios[-1]:.3f}", f"{seconds:.2f}", f"{theirs:.2f}", f"{seconds / theirs:.2f}"])
    print(markdown(["Table", "Error ratio", "Fit (s)", "skrub with CatBoost (s)", "Time ratio"], rows))
    print(
        f"Geometric mean {geometric_mean(ratios):.3f} (target 0.78), worst {max(ratios):.3f} (0.97); time 0.2.\n"
    )


def embeddings(fold: int, has_peers: bool) -> None:
    """The error, and the seconds to fit, from a sentence's vector alone."""
    tool, entries = _tool_and_entries()
    rows = []
    for name, column in EMBEDDED.items():
        entry = entries[name]
        frame = (
            pd.read_parquet(FOLDER / entry["file"])
            .dropna(subset=column)
            .sample(EMBEDDED_ROWS, random_state=0)
        )
        plain, y, is_test = (
            embed(frame[column].tolist()),
            frame["target"].to_numpy(),
            np.arange(EMBEDDED_ROWS) % 3 == fold,
        )
        packed = pd.DataFrame({"vector": list(plain)})
        ours = partial(tool["make_model"], "boscage", entry, None, {})
        runs = [(ours(), packed), (ours(), plain)]
        if has_peers:
            import catboost

            kind = (
                catboost.CatBoostRegressor if entry["task"] == "regression" else catboost.CatBoostClassifier
            )
            runs.append((kind(embedding_features=["vector"], verbose=0, allow_writing_files=False), packed))
        found = [
            _fit_and_score(tool, entry, model, X[~is_test], y[~is_test], X[is_test], y[is_test])
            for model, X in runs
        ]
        rows.append([name, *(f"{error:.4f} in {seconds:.1f} s" for error, seconds in found)])
    print(
        markdown(["Table", "As an embedding", "As plain columns", "CatBoost's"][: len(rows[0])], rows), "\n"
    )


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


def scale(*_) -> None:
    """With a set number of trees, since the automatic model grows more on more rows."""
    X, y = _sentences(1_000_000)
    rows = []
    for count in (100_000, 300_000, 1_000_000):
        reset_peak_memory()
        before = megabytes("VmRSS")
        seconds = timings(partial(BoscageRegressor(n_estimators=100).fit, X[:count], y[:count]), 0, least=1)[
            0
        ]
        memory = megabytes("VmHWM") - before
        rows.append(
            [f"{count:,}", f"{seconds:.1f}", f"{seconds / count * 1e6:.1f}", f"{memory * 2**20 / count:,.0f}"]
        )
    print(markdown(["Texts", "Fit (s)", "µs a row", "Bytes a row"], rows), "\n")


def row(*_) -> None:
    """Default models, fitted with the sentence and without it."""
    X, y = _sentences(10_000)
    models = [(BoscageRegressor(random_state=0).fit(each, y), each) for each in (X, X.drop(columns="text"))]
    rows = []
    for form, take in {
        "pandas": lambda X, at: X[at : at + 1],
        "dict": lambda X, at: X.iloc[at].to_dict(),
    }.items():
        found = []
        for model, table in models:
            requests = [take(table, at) for at in range(200)]
            passes = timings(lambda model=model, requests=requests: list(map(model.predict, requests)), 0.3)
            found.append(median(passes) / len(requests) * 1e6)
        rows.append([form, *(f"{each:.1f}" for each in found), f"{found[0] / found[1]:.2f}"])
    print(markdown(["One row", "With (µs)", "Without (µs)", "Ratio (target 2)"], rows), "\n")


def main() -> None:
    parts = {part.__name__: part for part in (tables, embeddings, scale, row)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="part", help=", ".join(parts), default=list(parts))
    parser.add_argument("--fold", type=int, default=0)
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.parts:
        parts[name](arguments.fold, not arguments.no_peers)


if __name__ == "__main__":
    main()
