"""Predictions for a table while one of its columns takes each of some values."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from boscage import _core
from boscage._model.model import Model


def sweep(
    model: Model,
    table: _core.Table,
    position: int,
    values: NDArray[np.float64],
    threads: int,
    inverse_link: bool,
) -> Iterator[NDArray[np.float64]]:
    """The table may be changed."""
    # Only the columns that the trees read are made dense, as a sparse table may have millions.
    columns = [np.zeros(table.rows)] * table.columns
    for used in {column for feature in model.forest.features for column in feature.columns}:
        columns[used] = table.column(used)
    columns[position] = np.empty(table.rows)
    varied = table if model.schema.contents else _core.Table.from_columns(columns)
    varied.set_cells(position, columns[position])
    for value in values:
        columns[position][:] = value  # the table is a view
        yield model.predictor.predict(varied, threads, inverse_link)
