"""The public tables and their splits. To see which are missing, and how to get them: python -m bench.tables."""

import os
import sys
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold

from bench.datasets import BATCH_ROWS, Data

ROOT = Path(__file__).resolve().parents[1]
FOLDER = Path(os.environ.get("BOSCAGE_DATA", ROOT.parent / "shared" / "data"))
# The quantiles of time at which the test periods end, from the latest back, and at which the earliest begins.
PERIOD_ENDS = (1, 0.85, 0.7, 0.55)


@dataclass(frozen=True)
class Table:
    name: str
    suite: str  # "plain", "tabarena", "text", "time", "insurance" or "ranking"; it decides the splits
    task: str
    rows: int
    columns: int  # without `target` and `fold`
    target: str  # what it is in the source
    source: str
    credit: str
    dropped: list[str] = field(default_factory=list)
    preparation: str = ""
    time: str | None = None
    published: dict[str, float] = field(default_factory=dict)

    @property
    def path(self) -> Path | None:
        return min(FOLDER.rglob(f"{self.name}.parquet"), default=None)

    @property
    def instructions(self) -> str:
        steps = [f"Fetch it from {self.source}.", f"Put {self.target} in a column `target`."]
        if self.dropped:
            steps.append(f"Drop {' and '.join(self.dropped)}.")
        if self.time:
            steps.append(f"Store {self.time} as a timestamp.")
        if self.suite == "tabarena":
            steps.append(
                "Add a column `fold`: the fold, 0 to 2, that tests the row in the task's first repeat."
            )
        steps.append(self.preparation)
        steps.append(f"Save it as {self.name}.parquet under {FOLDER}, or set BOSCAGE_DATA to its folder.")
        return " ".join(filter(None, steps))

    def read(self) -> Data:
        """All rows, as training rows. Classes are numbered from 0."""
        if not (path := self.path):
            sys.exit(f"{self.name} is missing. {self.instructions}")
        frame = pd.read_parquet(path)
        X = frame.drop(columns=["target", "fold"], errors="ignore")
        needed = ["target", "fold"] if self.suite == "tabarena" else ["target"]
        if X.shape != (self.rows, self.columns) or not set(needed) <= set(frame):
            sys.exit(
                f"{path} should have {self.rows:,} rows, and {self.columns} columns beside "
                f"{' and '.join(needed)}. It has {len(frame):,} rows of {', '.join(frame)}. {self.instructions}"
            )
        if self.suite == "plain":  # the other suites leave strings for each library to deal with
            X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
        if self.task in ("regression", "ranking"):
            return Data(X, frame["target"].to_numpy(float), classes=0)
        classes, y = np.unique(frame["target"].to_numpy(), return_inverse=True)
        return Data(X, y, len(classes))

    def folds(self) -> list[Data]:
        """The suite's splits. A plain table's error is the mean over them; the others report the first."""
        whole = self.read()
        if self.suite == "tabarena":
            folds = pd.read_parquet(self.path, columns=["fold"])["fold"].to_numpy()
            return [whole.split(folds != fold, folds == fold) for fold in range(3)]
        if self.time:
            times = whole.X[self.time]
            is_by = [(times <= times.quantile(end)).to_numpy() for end in PERIOD_ENDS]
            return [whole.split(before, by_end & ~before) for by_end, before in pairwise(is_by)]
        count = used = 3
        if self.suite == "plain":  # more folds where one would be noisy, and is quick
            count, used = 5, 5 if self.rows < 5_000 else 2 if self.rows < 25_000 else 1
        splitter = (StratifiedKFold if whole.classes else KFold)(count, shuffle=True, random_state=0)
        return [whole.split(*rows) for rows in islice(splitter.split(whole.X, whole.y), used)]

    def random_third(self) -> Data:
        is_tested = np.random.default_rng(0).random(self.rows) < 1 / 3
        return self.read().split(~is_tested, is_tested)

    def for_timing(self, scale: float = 1.0) -> Data:
        """A shuffled split of four fifths to one, in a form that every library takes."""
        whole = self.read()
        order = np.random.RandomState(0).permutation(self.rows)[: max(int(self.rows * scale), 1000)]
        X = whole.X.iloc[order].reset_index(drop=True)
        for name in X.select_dtypes("category"):
            # CatBoost refuses a missing category, so every library gets it as a level.
            X[name] = X[name].cat.add_categories("missing").fillna("missing").cat.remove_unused_categories()
        rows = len(X) * 4 // 5
        data = Data(X, whole.y[order], whole.classes).split(slice(rows), slice(rows, None))
        return replace(data, X_batch=data.repeat_test_rows(max(int(BATCH_ROWS / 2 * scale), 500)))


_CATALOGUE = tomllib.loads((ROOT / "bench" / "catalogue.toml").read_text("utf-8"))
TABLES = {name: Table(name, **facts) for name, facts in _CATALOGUE.items()}


def suite(name: str) -> list[str]:
    return [table.name for table in TABLES.values() if table.suite == name]


def is_missing(name: str) -> bool:
    """Whether this names a public table that is not there. If so, says how to get it."""
    if name not in TABLES or TABLES[name].path:
        return False
    print(f"{name} is missing, and left out. {TABLES[name].instructions}\n", file=sys.stderr)
    return True


def present(names: Iterable[str]) -> list[Table]:
    """Those of the tables that are there, for a benchmark that needs at least one."""
    return [TABLES[name] for name in names if not is_missing(name)] or sys.exit(
        "There is no table to run on."
    )


if __name__ == "__main__":
    for table in (found := present(TABLES)):
        table.read()
    print(f"{len(found)} of {len(TABLES)} tables are in {FOLDER}, each of the right shape.")
