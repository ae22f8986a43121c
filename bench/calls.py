"""Time every public call on each form of input, at a usual size and ten times that: python -m bench.calls.

A cell has the milliseconds at the larger size, and in brackets their growth from the usual size.
"""

import argparse
import pickle
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import boscage
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse
from boscage import BoscageClassifier, BoscageRanker, BoscageRegressor, plot
from matplotlib.figure import Figure
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from bench import column_kinds, datasets
from bench.console import markdown
from bench.libraries import LIBRARIES
from bench.measure import timings
from bench.workloads import Workload

ROWS, COLUMNS, TREES = 5_000, 12, 50
KIND_ROWS = 2_000
WIDE_ROWS, WIDE_COLUMNS = 500, 100
SMALL_JOB = Workload("calls", 1_000, COLUMNS, classes=0, depth=5, threads=1)
# A call is flagged if it grows more than this, or takes that many times as long as on an array.
MOST_GROWTH, MOST_RATIO = 20, 4
NEGLIGIBLE_SECONDS = 0.002

Call = Callable[[], object]
Calls = Iterator[tuple[str, Call]]
Form = Callable[[pd.DataFrame], Any]


def _arrow(frame: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(frame, preserve_index=False)


def _strings(frame: pd.DataFrame, dtype: Any = "string[pyarrow]") -> pd.DataFrame:
    return frame.astype(dict.fromkeys(frame.select_dtypes("category"), dtype))


def _codes(frame: pd.DataFrame) -> np.ndarray:
    codes = {name: frame[name].cat.codes for name in frame.select_dtypes("category")}
    return np.ascontiguousarray(frame.assign(**codes), np.float32)


# The first form of each kind is the array that the others are held against.
NUMBER_FORMS: dict[str, Form] = {
    "C array": np.ascontiguousarray,
    "Fortran array": np.asfortranarray,
    "pandas": pd.DataFrame.copy,
    "polars": pl.from_pandas,
    "pyarrow": _arrow,
    "CSR": scipy.sparse.csr_matrix,
}
CATEGORY_FORMS: dict[str, Form] = {
    "array of codes": _codes,
    "pandas category": pd.DataFrame.copy,
    "pandas string": _strings,
    "pandas object": partial(_strings, dtype=object),
    "polars string": lambda frame: pl.from_pandas(_strings(frame)),
    "pyarrow string": lambda frame: _arrow(_strings(frame)),
}
KIND_FORMS: dict[str, Form] = {
    "pandas": pd.DataFrame.copy,
    "polars": pl.from_pandas,
    "pyarrow": _arrow,
    "dicts": lambda frame: frame.to_dict("records"),
}


@dataclass(frozen=True)
class Sample:
    frame: pd.DataFrame
    y: np.ndarray

    @classmethod
    def make(cls, kind: str, rows: int, columns: int) -> "Sample":
        data = datasets.synthetic(kind, rows, columns, classes=0, test_rows=0)
        return cls(pd.DataFrame(data.X).set_axis([f"x{at}" for at in range(columns)], axis=1), data.y)

    def estimator(self, kind: type, **settings: Any) -> Any:
        marked = np.flatnonzero(self.frame.dtypes == "category").tolist()
        defaults = {"n_estimators": TREES, "max_depth": 5, "random_state": 0}
        return kind(categorical_features=marked or "auto", **defaults | settings)

    def models(self, X: Any) -> tuple[BoscageClassifier, BoscageRegressor]:
        """A classifier, and a regressor with intervals. `X` is a form of the frame."""
        return (
            self.estimator(BoscageClassifier).fit(X, self.y > 0),
            self.estimator(BoscageRegressor, n_iter_no_change=TREES).fit(X, self.y),
        )


def _drawn(draw: Callable[..., Any], *arguments: Any) -> Call:
    """Makes the plot, but leaves out the time that matplotlib takes to render it."""
    return lambda: draw(*arguments, ax=Figure().subplots())


def row_calls(sample: Sample, form: Form, models: tuple[Any, Any]) -> Calls:
    (classifier, regressor), X, y, rows = models, form(sample.frame), sample.y, len(sample.y)
    labels = y > 0
    yield "fit, 5 trees", partial(clone(classifier).set_params(n_estimators=5).fit, X, labels)
    ranker = sample.estimator(BoscageRanker, n_estimators=5)
    yield "fit a ranker, 5 trees", partial(ranker.fit, X, labels.astype(int), qid=np.arange(rows) // 20)
    for name in ("predict", "predict_proba", "decision_function", "apply"):
        yield name, partial(getattr(classifier, name), X)
    for name in ("staged_predict", "staged_predict_proba", "staged_decision_function"):
        yield name, lambda name=name: deque(getattr(classifier, name)(X), maxlen=1)
    yield "score", partial(classifier.score, X, labels)
    yield "predict_interval", partial(regressor.predict_interval, X)
    tenth, hundredth = (form(sample.frame[: rows // share]) for share in (10, 100))
    yield "shap_values, 1/10 of the rows", partial(classifier.shap_values, tenth)
    if find_spec("shap"):
        yield "explain, 1/10", partial(classifier.explain, tenth)
    yield "shap_interaction_values, 1/100", partial(classifier.shap_interaction_values, hundredth)
    yield "plot.partial_dependence", _drawn(plot.partial_dependence, classifier, X, 0)
    yield "plot.contributions", _drawn(plot.contributions, classifier, X)


def column_calls(sample: Sample, form: Form) -> Calls:
    X, row = form(sample.frame), form(sample.frame[:1])
    model = sample.estimator(BoscageRegressor, n_estimators=5).fit(X, sample.y)
    yield "fit, 5 trees", partial(clone(model).fit, X, sample.y)
    yield "predict", partial(model.predict, X)
    yield "predict, one row", partial(model.predict, row)
    yield "shap_values, one row", partial(model.shap_values, row)


def kind_calls(sample: Sample, form: Form) -> Calls:
    X, tenth, row = (form(sample.frame[:rows]) for rows in (None, len(sample.y) // 10, 1))
    model = BoscageRegressor(n_estimators=5, random_state=0)
    yield "fit, 5 trees", partial(model.fit, X, sample.y)
    yield "predict", partial(model.predict, X)
    yield "predict, one row", partial(model.predict, row[0] if isinstance(row, list) else row)
    yield "shap_values, 1/10 of the rows", partial(model.shap_values, tenth)


def model_calls(sample: Sample, trees: int, path: Path) -> Calls:
    X, row = sample.frame, sample.frame[:1]
    model = sample.estimator(BoscageRegressor, n_estimators=trees).fit(X, sample.y)
    yield "fit", partial(clone(model).fit, X, sample.y)
    yield "predict", partial(model.predict, X)
    yield "predict, one row", partial(model.predict, row)
    yield "staged_predict", lambda: deque(model.staged_predict(X), maxlen=1)
    yield "apply", partial(model.apply, X)
    yield "shap_values, one row", partial(model.shap_values, row)
    yield "shap_interaction_values, one row", partial(model.shap_interaction_values, row)
    yield "feature_importances_", lambda: model.feature_importances_
    yield "save", partial(model.save, path)
    yield "load", partial(boscage.load, path)
    yield "load and predict one row", lambda: boscage.load(path).predict(row)
    yield "load and expected_value_", lambda: boscage.load(path).expected_value_
    yield "pickle.dumps", partial(pickle.dumps, model)
    yield "pickle.loads", partial(pickle.loads, pickle.dumps(model))
    if find_spec("onnx"):
        yield "to_onnx", model.to_onnx
    yield "trees_to_text, 1/5 of the trees", partial(model.trees_to_text, range(trees // 5))
    yield "trees_to_frame, 1/5", partial(model.trees_to_frame, range(trees // 5))
    for draw in (plot.importance, plot.learning_curve, plot.tree):
        yield f"plot.{draw.__name__}", _drawn(draw, model)


def conversions(trees: int) -> Calls:
    data = SMALL_JOB.data()
    for name in ("sklearn", "lightgbm", "xgboost"):
        if find_spec(LIBRARIES[name].module):
            source = LIBRARIES[name].make(replace(SMALL_JOB, rounds=trees), data).fit(data.X, data.y)
            yield f"convert from {name}", partial(boscage.convert, source)


def automatic_fit(sample: Sample) -> Calls:
    yield "fit", partial(BoscageRegressor(random_state=0).fit, sample.frame, sample.y)


def _seconds(call: Call) -> float:
    return min(timings(call, 0.01))  # of two calls or more, since the first may import or fill a cache


def report(title: str, columns: dict[str, Callable[[int], Calls]], are_forms: bool = False) -> list[str]:
    """Prints a table, and returns its flags. A column makes its calls for a size of 1 or 10."""
    times = {
        column: [{name: _seconds(call) for name, call in calls(size)} for size in (1, 10)]
        for column, calls in columns.items()
    }
    rows, flags = [], []
    for name, on_array in next(iter(times.values()))[1].items():
        rows.append([name])
        for column, (usual, large) in times.items():
            growth, ratio = large[name] / usual[name], large[name] / on_array
            faults = [f"grows {growth:.0f}x"] if growth > MOST_GROWTH else []
            faults += [f"{ratio:.0f}x the first form's time"] if are_forms and ratio > MOST_RATIO else []
            is_flagged = bool(faults) and large[name] > NEGLIGIBLE_SECONDS
            rows[-1].append(f"{large[name] * 1e3:,.2f} ({growth:.1f}x){' !' * is_flagged}")
            flags += [f"{title}: {name} on {column}: {', '.join(faults)}"] * is_flagged
    print(markdown([title, *columns], rows), end="\n\n", flush=True)
    return flags


def by_rows(title: str, kind: str, forms: dict[str, Form]) -> list[str]:
    samples = {size: Sample.make(kind, ROWS * size, COLUMNS) for size in (1, 10)}
    usual = samples[1]
    models = {name: usual.models(form(usual.frame)) for name, form in forms.items()}
    columns = {
        name: lambda size, name=name: row_calls(samples[size], forms[name], models[name]) for name in forms
    }
    flags = report(f"{title}, {ROWS * 10:,} rows", columns, are_forms=True)
    rows = []
    for call, at in (("predict_proba", 0), ("predict_interval", 1), ("shap_values", 0)):
        calls = (partial(getattr(models[name][at], call), forms[name](usual.frame[:1])) for name in forms)
        rows.append([call, *(f"{_seconds(each) * 1e6:,.0f}" for each in calls)])
    print(markdown([f"{title}, one row (µs)", *forms], rows), end="\n\n")
    return flags


def by_columns() -> list[str]:
    samples = {size: Sample.make("normal", WIDE_ROWS, WIDE_COLUMNS * size) for size in (1, 10)}
    columns = {
        name: lambda size, form=form: column_calls(samples[size], form) for name, form in NUMBER_FORMS.items()
    }
    return report(f"{WIDE_COLUMNS * 10:,} columns", columns, are_forms=True)


def by_kinds(only: list[str] | None) -> list[str]:
    """A table of three numeric columns and one of each kind. Its forms are held against pandas."""
    flags = []
    for kind in only or column_kinds.KINDS:
        samples = {size: Sample(*column_kinds.make(kind, KIND_ROWS * size)) for size in (1, 10)}
        columns = {
            name: lambda size, form=form, samples=samples: kind_calls(samples[size], form)
            for name, form in KIND_FORMS.items()
        }
        flags += report(f"{kind.capitalize()}, {KIND_ROWS * 10:,} rows", columns, are_forms=True)
    return flags


def by_trees(path: Path) -> list[str]:
    kinds = {"numbers": "normal", "categories": "categories"}
    samples = {name: Sample.make(kind, ROWS, COLUMNS) for name, kind in kinds.items()}
    columns = {
        name: lambda size, sample=sample: model_calls(sample, TREES * size, path)
        for name, sample in samples.items()
    }
    title = f"{TREES * 10} trees"
    return report(title, columns) + report(title, {"numbers": lambda size: conversions(TREES * size)})


def at_defaults() -> list[str]:
    calls = {"categories": lambda size: automatic_fit(Sample.make("categories", ROWS // 10 * size, COLUMNS))}
    return report(f"Defaults, {ROWS:,} rows", calls)


def import_seconds() -> list[float]:
    """In a new process: to import what any scikit-learn estimator needs, and then Boscage."""
    lap = "print(time.perf_counter())"
    code = f"import time; {lap}; import sklearn.base; {lap}; import boscage; {lap}"
    return np.diff(np.array(subprocess.check_output([sys.executable, "-c", code]).split(), float)).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only", choices=["rows", "columns", "kinds", "trees", "defaults"])
    parser.add_argument("--kinds", nargs="+", choices=list(column_kinds.KINDS))
    arguments = parser.parse_args()
    with threadpool_limits(arguments.threads), tempfile.TemporaryDirectory() as directory:
        parts = {
            "rows": lambda: (
                by_rows("Numbers", "normal", NUMBER_FORMS)
                + by_rows("Categories", "categories", CATEGORY_FORMS)
            ),
            "columns": by_columns,
            "kinds": partial(by_kinds, arguments.kinds),
            "trees": partial(by_trees, Path(directory) / "model.boscage"),
            "defaults": at_defaults,
        }
        flags = [flag for name, part in parts.items() if arguments.only in (None, name) for flag in part()]
    print(
        "Importing takes {:.2f} s for sklearn.base, and {:.2f} s more for boscage.\n".format(
            *import_seconds()
        )
    )
    print(f"{len(flags)} flagged (!)", *flags, sep="\n- ")


if __name__ == "__main__":
    main()
