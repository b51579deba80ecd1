"""The rows of a table, reduced to what the regression's likelihood needs."""

from typing import Any, NamedTuple

import numpy as np

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.inference.padding import bucket, pad
from segfill_models.segment.regression.forward import Rows

_CHUNK_CELLS = 1 << 18
_ROUNDING = 1e-12  # Keeps sigma above zero when the outcome is an exact function of the rest.


class Labelled(NamedTuple):
    """Labelled rows, collapsed without loss into cells of one segment and one set of levels."""

    cells: Rows
    """Each cell's mean."""
    segment: Integers
    weight: Floats
    """The rows in each cell; 0 for padding."""
    scatter: Floats
    """Within-cell sums of squares and products of the outcome, then the numbers."""
    counts: Floats
    """Labelled rows of each segment, with or without an outcome."""


class Unlabelled(NamedTuple):
    """Unlabelled rows in equal chunks, along a leading axis."""

    rows: Rows
    weight: Floats


def take(rows: Rows, chosen: Integers) -> Rows:
    return Rows(*(np.take(part, chosen, axis=-1) for part in rows))


def _padded(array: Any, size: int) -> Any:
    return pad(array, *array.shape[:-1], size)


def _cell_numbers(columns: list[Integers]) -> Integers:
    cells = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        cells = cells * (int(column.max(initial=0)) + 1) + column
        if cells.max(initial=0) > len(cells):
            cells = np.unique(cells, return_inverse=True)[1]
    return np.asarray((np.cumsum(np.bincount(cells) > 0) - 1)[cells])


def collapse(
    rows: Rows, codes: Integers, observed: Booleans, segments: int, size: int | None = None
) -> Labelled:
    """Collapses the rows whose code is not missing. `size` fixes the padded number of cells."""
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
    size = size or bucket(len(weight), 32)
    return Labelled(
        cells=Rows(*(_padded(part, size) for part in cells)),
        segment=pad(segment[member], size),
        weight=pad(weight, size),
        scatter=scatter,
        counts=np.bincount(codes[codes >= 0], minlength=segments).astype(float),
    )


def in_chunks(rows: Rows, segments: int) -> Unlabelled:
    """Chunks bound the memory of the rows-by-segments terms, however many there are."""
    count = len(rows.outcome)
    most = 1 << max(_CHUNK_CELLS // segments, 16).bit_length()
    width = min(bucket(count, 2048), most)
    chunks = bucket(-(-count // width), 1)

    def split(part: Any) -> Any:
        whole = _padded(part, chunks * width).reshape(*part.shape[:-1], chunks, width)
        return np.ascontiguousarray(np.moveaxis(whole, -2, 0))

    return Unlabelled(Rows(*map(split, rows)), split(np.ones(count)))
