"""The rows of a table, reduced to what the regression's likelihood needs."""

from typing import NamedTuple

import numpy as np

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.segment.regression.forward import Rows

_ROUNDING = 1e-12  # Keeps sigma above zero when the outcome is an exact function of the rest.


class Labelled(NamedTuple):
    """Labelled rows, collapsed without loss into cells of one segment and one set of levels."""

    cells: Rows
    """Each cell's mean."""
    segment: Integers
    weight: Floats
    """The rows in each cell."""
    scatter: Floats
    """Within-cell sums of squares and products of the outcome, then the numbers."""
    counts: Floats
    """Labelled rows of each segment, with or without an outcome."""


def take(rows: Rows, chosen: Integers) -> Rows:
    return Rows(*(np.take(part, chosen, axis=-1) for part in rows))


def _cell_numbers(columns: list[Integers]) -> Integers:
    cells = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        cells = cells * (int(column.max(initial=0)) + 1) + column
        if cells.max(initial=0) > len(cells):
            cells = np.unique(cells, return_inverse=True)[1]
    return np.asarray((np.cumsum(np.bincount(cells) > 0) - 1)[cells])


def collapse(rows: Rows, codes: Integers, observed: Booleans, segments: int) -> Labelled:
    """Collapses the rows whose code is not missing."""
    chosen = np.flatnonzero((codes >= 0) & observed)
    rows, segment = take(rows, chosen), codes[chosen]
    # A row with a blank covariate has a variance of its own, so it is a cell of its own.
    partial = rows.blank.any(axis=0)
    cell = _cell_numbers([segment, *rows.levels, np.cumsum(partial) * partial])
    weight = np.bincount(cell).astype(float)
    member = np.zeros(len(weight), np.int64)
    member[cell] = np.arange(len(cell))
    values = np.vstack([rows.outcome, rows.numbers])
    means = np.stack([np.bincount(cell, column) for column in values]) / weight
    within = values - np.take(means, cell, axis=1)
    scatter = within @ within.T
    scatter[0, 0] += _ROUNDING * len(cell)
    cells = take(rows, member)._replace(outcome=means[0], numbers=means[1:])
    counts = np.bincount(codes[codes >= 0], minlength=segments).astype(float)
    return Labelled(cells, segment[member], weight, scatter, counts)
