"""From a run's figures to ratios, and from ratios to the targets met or missed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

from bench.console import markdown

# One workload: its settings, "frame", "categories", and "figures" by library (see bench.measure).
Result = dict[str, Any]

ONE_THREAD = "boscage, one thread"
BIG_FOUR = ("lightgbm", "xgboost", "catboost", "sklearn")
ORDINARY_TREES = ("lightgbm", "xgboost", "sklearn", "bonsai", "onedal")
PEERS = (*ORDINARY_TREES, "catboost")


def figures_of(result: Result, figure: str, libraries: Iterable[str]) -> dict[str, float]:
    figures = result["figures"]
    return {name: figures[name][figure] for name in libraries if figure in figures.get(name, {})}


def ratio(
    result: Result, figure: str, peers: Iterable[str], pick: Callable[..., float] = min
) -> float | None:
    """The best peer's figure over Boscage's, so that more is better; None if either was not measured."""
    ours, theirs = figures_of(result, figure, ["boscage"]), figures_of(result, figure, peers)
    if not ours or not theirs:
        return None
    floor = 1.0 if figure == "memory" else 0.0  # less than a megabyte is the allocator's noise
    return max(pick(theirs.values()), floor) / max(ours["boscage"], floor)


@dataclass(frozen=True)
class Target:
    label: str
    figure: str
    peers: tuple[str, ...]
    mean: float | None
    worst: float | None
    applies: Callable[[Result], bool] = lambda result: True
    pick: Callable[..., float] = min

    def ratios(self, results: list[Result]) -> dict[str, float]:
        found = {r["name"]: ratio(r, self.figure, self.peers, self.pick) for r in results if self.applies(r)}
        return {name: value for name, value in found.items() if value is not None}


def _is_headline(result: Result) -> bool:
    return result["name"] == "headline"


FIT = Target("fit", "fit", PEERS, 3.6, 2.5)
PREDICT = Target("batch predict, ordinary trees", "predict", ORDINARY_TREES, 7, 2)
TARGETS = (
    FIT,
    Target("fit, with categories", "fit", PEERS, 3, None, lambda r: r["categories"]),
    PREDICT,
    Target("batch predict, CatBoost's symmetric trees", "predict", ("catboost",), 2, 1),
    Target("one row, array", "row", BIG_FOUR, 10, 5, lambda r: not r["frame"]),
    Target("one row, frame", "row", BIG_FOUR, 10, 5, lambda r: r["frame"]),
    Target("exact splits", "fit", ("sklearn-exact",), 10, 5),
    Target("test error, LightGBM's over ours", "error", ("lightgbm",), 1 / 1.005, None),
    Target("peak memory, larger of LightGBM and XGBoost", "memory", BIG_FOUR[:2], None, 1, pick=max),
    Target("two threads over one, large", "fit", (ONE_THREAD,), None, 1.7, lambda r: r["scaling"] == "large"),
    Target("two threads over one, small", "fit", (ONE_THREAD,), None, 1, lambda r: r["scaling"] == "small"),
    Target("headline fit, LightGBM and XGBoost", "fit", BIG_FOUR[:2], None, 3, _is_headline),
    Target("headline predict, LightGBM and XGBoost", "predict", BIG_FOUR[:2], None, 5, _is_headline),
    Target("headline test error, LightGBM and XGBoost", "error", BIG_FOUR[:2], None, 1 / 1.005, _is_headline),
)


def target_table(results: list[Result]) -> str:
    rows = []
    for target in TARGETS:
        if not (ratios := target.ratios(results)):
            continue
        mean, worst = geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
        met = mean >= (target.mean or 0) and ratios[worst] >= (target.worst or 0)
        goals = [f"{goal:.3g}x" if goal else "" for goal in (target.mean, target.worst)]
        digits = 3 if target.figure == "error" else 2
        reached = f"{mean:.{digits}f}x", f"{ratios[worst]:.{digits}f}x ({worst})"
        rows.append([target.label, reached[0], goals[0], reached[1], goals[1], "met" if met else "missed"])
    return markdown(["Against the best peer", "Geometric mean", "Target", "Worst", "Target", ""], rows)
