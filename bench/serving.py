"""What it takes to serve the default model of each plain public table: python -m bench.serving.

Models are fitted on the first fold. onnxruntime has one thread.
"""

import argparse
import statistics
import sys
import tempfile
import warnings
from pathlib import Path

import boscage
import numpy as np
import onnxruntime

from bench.console import add_names, markdown
from bench.measure import timings
from bench.tables import present, suite
from bench.untuned import run

# The most that each figure may be, where there is a target.
FIGURES = {
    "File (MB)": 12,
    "Load (ms)": np.inf,
    "ONNX (MB)": np.inf,
    "ONNX load (s)": 2,
    "ONNX row (ms)": 1,
    "ONNX row of a batch (ms)": np.inf,
    "ONNX difference": 1e-9,
}
BATCH_ROWS, SINGLE_ROWS = 1000, 100


def inputs_of(session, frame) -> dict[str, np.ndarray]:
    return {
        each.name: frame[each.name].to_numpy(object if each.type == "tensor(string)" else float)
        for each in session.get_inputs()
    }


def measure(path: Path, frame) -> list[float]:
    model = boscage.load(path)
    graph = model.to_onnx().SerializeToString()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    sessions = []
    (opening,) = timings(lambda: sessions.append(onnxruntime.InferenceSession(graph, options)), 0, least=1)
    (session,) = sessions
    batch = inputs_of(session, frame)
    # Different rows, since one that is repeated finds its nodes in the cache.
    rows = [{name: column[[row]] for name, column in batch.items()} for row in range(SINGLE_ROWS)]
    expected = getattr(model, "predict_proba", model.predict)(frame)
    return [
        path.stat().st_size / 1e6,
        min(timings(lambda: boscage.load(path), 0.1)) * 1e3,
        len(graph) / 1e6,
        opening,
        statistics.median(timings(lambda: session.run(None, rows.pop()), 0, least=SINGLE_ROWS)) * 1e3,
        min(timings(lambda: session.run(None, batch), 0, least=1)) / len(frame) * 1e3,
        np.abs(session.run(None, batch)[-1] - expected).max() / np.abs(expected).max(),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_names(parser, "--only", suite("plain"))
    tables = present(parser.parse_args().only)
    warnings.simplefilter("ignore")
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.boscage")
        for table in tables:
            data = table.folds()[0]
            run("Boscage", data).model.save(path)
            found[table.name] = measure(path, data.X_test[:BATCH_ROWS])
            print(table.name, *(f"{figure:.3g}" for figure in found[table.name]), flush=True)
    rows = [[name, *(f"{figure:.3g}" for figure in figures)] for name, figures in found.items()]
    print("", markdown(["Data set", *FIGURES], rows), sep="\n")
    print(
        f"Geometric mean of the files: {statistics.geometric_mean(row[0] for row in found.values()):.3g} MB"
    )
    missed = [
        f"Missed on {name}: {label} is {figure:.3g}, and may be {most}."
        for name, figures in found.items()
        for figure, (label, most) in zip(figures, FIGURES.items(), strict=True)
        if not figure <= most
    ]
    sys.exit("\n".join(missed) or None)


if __name__ == "__main__":
    main()
