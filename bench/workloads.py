"""What the speed benchmark runs.

To profile one:

    workload = WORKLOADS["headline"]
    data = workload.data()
    LIBRARIES["boscage"].make(workload, data).fit(data.X, data.y)    # from bench.libraries
"""

from dataclasses import dataclass

from bench.datasets import BATCH_ROWS, Data, synthetic
from bench.tables import TABLES


@dataclass(frozen=True)
class Workload:
    name: str
    rows: int = 0  # rows and columns are the file's if `kind` is "public"
    columns: int = 0
    classes: int = 2  # 0 for regression
    rounds: int = 100
    depth: int | None = 6
    leaves: int | None = None  # set for best-first growth
    kind: str = "normal"
    sampled: float = 1.0  # the share of rows, and of columns, that a tree sees
    exact: bool = False
    threads: int = 2
    scaling: str | None = None  # "small" or "large": Boscage is also timed on one thread
    quick: bool = False

    def data(self, scale: float = 1.0) -> Data:
        if self.kind == "public":
            return TABLES[self.name].for_timing(scale)
        test_rows = BATCH_ROWS if self.kind == "sparse" else min(BATCH_ROWS, 20_000_000 // self.columns)
        rows, test_rows = (max(int(count * scale), 500) for count in (self.rows, test_rows))
        return synthetic(self.kind, rows, self.columns, self.classes, test_rows)


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("headline", 1_000_000, 28, scaling="large"),
        Workload("rows_1k", 1_000, 10, classes=0, scaling="small", quick=True),
        Workload("rows_5k", 5_000, 28, scaling="small", quick=True),
        Workload("rows_50k", 50_000, 28, quick=True),
        Workload("rows_10m", 10_000_000, 10, classes=0, rounds=10, scaling="large"),
        Workload("columns_300", 30_000, 300, rounds=25, quick=True),
        Workload("columns_450", 5_000, 450, classes=0),
        Workload("columns_2000", 5_000, 2_000, classes=0, rounds=10),
        Workload("classes_7", 50_000, 28, classes=7, rounds=20, quick=True),
        Workload("classes_26", 20_000, 20, classes=26, rounds=10),
        Workload("depth_3", 150_000, 28, classes=0, depth=3),
        Workload("depth_10", 150_000, 28, depth=10, rounds=30),
        Workload("leaves_31", 150_000, 28, depth=None, leaves=31, rounds=60),
        Workload("leaves_255", 150_000, 28, classes=0, depth=None, leaves=255, rounds=30, quick=True),
        Workload("sampled", 150_000, 50, rounds=50, sampled=0.5),
        Workload("weighted", 250_000, 20, classes=0, rounds=40, kind="weighted"),
        Workload("missing", 150_000, 28, rounds=50, kind="missing"),
        Workload("few_valued", 150_000, 50, rounds=50, kind="few_valued"),
        Workload("skewed", 150_000, 28, classes=0, rounds=50, kind="skewed"),
        Workload("categories", 150_000, 12, rounds=40, kind="categories"),
        Workload("sparse", 100_000, 20_000, rounds=10, kind="sparse"),
        Workload("one_thread", 100_000, 28, rounds=50, threads=1),
        Workload("exact_regression", 5_000, 20, classes=0, depth=3, exact=True),
        Workload("exact_binary", 20_000, 10, rounds=25, exact=True),
        Workload("adult", kind="public", quick=True),
        Workload("california_housing", classes=0, kind="public"),
        Workload("covertype_small", classes=7, rounds=30, kind="public"),
        Workload("give_me_some_credit", kind="public"),
        Workload("letter", classes=26, rounds=15, kind="public"),
        Workload("nyc_flights", classes=0, rounds=30, kind="public"),
    )
}
