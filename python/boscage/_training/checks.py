"""Refuses settings that do not go together, or that a continued model could not honour."""

import numpy as np

from boscage import _core
from boscage._core import FeatureKind, Link
from boscage._model.model import Model
from boscage._model.sweep import sweep
from boscage._training.job import Job
from boscage._training.settings import is_auto, is_schedule

# A split on any of these is a threshold on one column, or a set of its levels.
_OWN_KINDS = (FeatureKind.numeric, FeatureKind.category, FeatureKind.level_subset, FeatureKind.lookup)
_PROBED_ROWS, _PROBED_VALUES = 200, 32


def check_job(job: Job) -> None:
    parameters, offsets = job.parameters, job.training.offsets
    if is_auto(parameters.n_estimators) and is_schedule(parameters.learning_rate):
        raise ValueError("A schedule as learning_rate needs an integer n_estimators.")
    if job.objective.link == Link.softmax and offsets is not None:
        is_idle = (offsets == offsets[:, :1]).all()
        if all(job.peers.gather(is_idle)) and any(job.peers.gather(offsets.any())):
            raise ValueError(
                "An offset that is the same for all classes changes no probability. Give it a column for each."
            )
    if parameters.own_columns_only:
        _check_own_columns(job)
    if job.earlier and not job.earlier.is_checkpoint:
        _check_warm_start(job, job.earlier.model)


def _check_own_columns(job: Job) -> None:
    """Each maker of derived features looks at `own_columns_only` itself."""
    for name in ("pair_features", "category_pairs"):
        if getattr(job.parameters, name) not in ("auto", False):
            raise ValueError(f"own_columns_only=True rules out {name}=True.")
    if job.earlier and any(feature.kind not in _OWN_KINDS for feature in job.earlier.model.forest.features):
        raise ValueError("own_columns_only=True cannot warm-start a model that splits on derived features.")
    for at, column in job.schema.contents.items():
        raise ValueError(
            f"Column {job.schema.display_names[at]!r} is read as {column.kind}, which only derived features "
            "can use. With own_columns_only=True, drop it, or leave it out of text_features."
        )


def _check_warm_start(job: Job, earlier: Model) -> None:
    parameters, sets = job.parameters, job.constraints["interaction_cst"]
    if not is_auto(total := parameters.n_estimators) and int(total) < job.first_round:
        raise ValueError(
            f"With warm_start, n_estimators={total} must be at least the {job.first_round} rounds already fitted."
        )
    if parameters.keep_out_of_fold:
        raise ValueError("keep_out_of_fold cannot follow a warm start, whose model may have seen every row.")
    if hasattr(parameters.init, "fit") != (earlier.start is not None):
        raise ValueError("A warm start cannot add or drop an estimator as init. Fit afresh.")
    if sets and not _keeps_apart(earlier.forest, sets):
        raise ValueError("The rounds already fitted break interaction_cst. Fit afresh, without warm_start.")
    for at, direction in enumerate(job.constraints["monotonic_cst"]):
        if direction and not all(job.peers.gather(_is_monotonic(job, earlier, at, direction))):
            raise ValueError(
                f"The rounds already fitted break monotonic_cst in {job.schema.display_names[at]!r}. "
                "Fit afresh, without warm_start."
            )


def _keeps_apart(forest: _core.Forest, sets: list[list[int]]) -> bool:
    allowed = [sum(1 << column for column in each) for each in sets]
    masks = [sum(1 << column for column in set(feature.columns)) for feature in forest.features]
    branches = set()
    for tree in forest.trees:
        above = [0] * len(tree.nodes)
        for at, (feature, left) in enumerate(tree.nodes[["feature", "child"]].tolist()):
            if feature >= 0:
                above[left] = above[left + 1] = above[at] | masks[feature]
        branches.update(above)
    return all(any(branch | each == each for each in allowed) for branch in branches)


def _is_monotonic(job: Job, model: Model, column: int, direction: int) -> bool:
    """Tried on a sample of rows, since a sum of trees may be monotonic where no one tree is."""
    values = np.unique(job.tables[0].column(column))
    values = values[np.isfinite(values)]
    values = values[np.linspace(0, len(values) - 1, min(len(values), _PROBED_VALUES)).astype(np.intp)]
    rows = np.arange(0, len(job.training), len(job.training) // _PROBED_ROWS + 1)
    table = job.schema.table(job.training.source.subset(rows), for_training=True)
    scores = [direction * each for each in sweep(model, table, column, values, 1, False)]
    # Another library's trees may have been rounded to float32.
    return not scores or bool((np.diff(scores, axis=0) >= -1e-6 * np.ptp(scores)).all())
