"""Finds out whether a step that two collections came from may have run apart for each, to other rows.

That happens where Dask has sealed a part of a graph: in an array made from a frame, and in persisted data.
"""

import math
import uuid
from collections.abc import Iterable, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
from dask._task_spec import convert_legacy_graph
from dask.base import tokenize
from dask.delayed import Delayed
from dask.task_spec import Task, TaskRef
from distributed import Future, futures_of, get_client, wait

# Sorts, joins and groupings leave rows in order of arrival, which two runs may share by chance.
_SHUFFLES = ("p2p", "diskshuffle")
_MOST_PIECES = 8

Steps = dict[Any, Any]  # a task for each key


def may_be_parted(X: Any, other: Any, X_pieces: Sequence[Delayed], pieces: Sequence[Delayed]) -> bool:
    """A step that both came from shows in both. The narrow one is the cheaper to compute twice."""
    if _frames_inside(X) == _frames_inside(other) and _persisted(X_pieces) == _persisted(pieces):
        return False
    return _may_vary(pieces, X_pieces) and _may_vary(X_pieces, pieces)


def _persisted(pieces: Sequence[Delayed]) -> set[Future]:
    return set(futures_of(dict(pieces[0].dask)))


def _may_vary(pieces: Sequence[Delayed], others: Sequence[Delayed]) -> bool:
    """In a step that does not run once for these pieces and the others together."""
    steps, other_steps = (convert_legacy_graph(dict(each[0].dask)) for each in (pieces, others))
    persisted, others_persisted = _persisted(pieces), _persisted(others)
    past: Steps = {}
    if apart := persisted - others_persisted:
        wait([*apart, *others_persisted])
        keys = ([future.key for future in each] for each in (apart, others_persisted))
        past = get_client().run_on_scheduler(_steps_behind, *keys)
    own = (steps.keys() - other_steps.keys()) | past.keys()
    sample = [piece.key for piece in pieces[:: math.ceil(len(pieces) / _MOST_PIECES)]]
    steps |= {future.key: future for future in persisted} | past
    return _has_shuffle(own) or not _is_repeatable(steps, own, sample)


def _frames_inside(collection: Any) -> set[str]:
    """An array made from a frame holds its own, already optimised, copy of the frame's graph."""
    if not isinstance(collection, da.Array):
        return set()
    graph = collection.dask
    # Such a layer has no inputs. It ends in `values`, or has the keys of several steps.
    return {
        name
        for name, layer in graph.layers.items()
        if not graph.dependencies[name]
        and layer.is_materialized()
        and (
            "values" in name.split("-")
            or len({(key[0], len(key)) for key in layer if isinstance(key, tuple)}) > 1
        )
    }


def _has_shuffle(keys: Iterable[Any]) -> bool:
    return any(word in str(key) for key in keys for word in _SHUFFLES)


def _steps_behind(keys: list[Any], other_keys: list[Any], dask_scheduler: Any) -> Steps:
    """The tasks that made persisted data, back to data that is still kept. None if the others came from it."""

    def ancestry(last: Iterable[Any]) -> set[Any]:
        found, pending = set(), [dask_scheduler.tasks[key] for key in last]
        while pending:
            if (task := pending.pop()) not in found:
                found.add(task)
                pending += [each for each in task.dependencies if not each.who_wants]
        return found

    sources = {each.key for task in ancestry(other_keys) for each in task.dependencies}
    tasks = ancestry(key for key in keys if key not in sources)
    # Scattered data has no task, and cannot be made again.
    is_whole = all(task.run_spec and not task.has_lost_dependencies for task in tasks)
    return {task.key: task.run_spec for task in tasks} if is_whole else {}


def _is_repeatable(steps: Steps, own: set[Any], keys: list[Any]) -> bool:
    """Runs the `own` steps twice, under new keys, and all others once."""
    own = {key for key in own if not isinstance(steps[key], TaskRef)}
    graph, runs = {key: step for key, step in steps.items() if key not in own}, []
    for _ in range(2):
        name = f"repeat-{uuid.uuid4().hex}"
        new = {key: (name, at) for at, key in enumerate(own)}
        for key in own:
            graph[new[key]] = steps[key].substitute(
                {each: new[each] for each in steps[key].dependencies & own}, key=new[key]
            )
        prints = {(f"fingerprint-{name}", at): TaskRef(new.get(key, key)) for at, key in enumerate(keys)}
        graph |= {key: Task(key, _fingerprint, piece) for key, piece in prints.items()}
        runs.append([Delayed(key, graph) for key in prints])
    try:
        first, second = dask.compute(*runs, optimize_graph=False)
    except Exception:  # Persisted data may outlive its files. A failure that matters comes again in the fit.
        return True
    return bool(first == second)


def _fingerprint(piece: Any) -> str:
    """The token of a column of strings may depend on more than its values."""
    return tokenize(pd.util.hash_array(np.asarray(piece)) if piece.ndim == 1 else piece)
