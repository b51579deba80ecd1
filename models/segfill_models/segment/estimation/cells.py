"""Many totals at once. Cells of like size are padded to one width and handled as a batch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from segfill_models.base import Floats, Integers
from segfill_models.segment.estimation.uncertain import REPLICATES

_BATCH_NUMBERS = 400_000


def padded(cells: Integers, count: int) -> Integers:
    """Cells by places: where each cell occurs in the ascending `cells`, followed by -1."""
    sizes = np.bincount(cells, minlength=count)
    places = np.full((count, sizes.max(initial=0)), -1)
    places[np.arange(places.shape[1]) < sizes[:, None]] = np.arange(len(cells))
    return places


def positions_among(rows: Integers, total: int) -> Integers:
    """For each of a table's rows, its position in `rows`, or -1."""
    positions = np.full(total, -1)
    positions[rows] = np.arange(len(rows))
    return positions


@dataclass(frozen=True)
class Batch:
    levels: Integers
    """The totals that its cells stand for."""
    rows: Integers
    cells: Integers
    """Of those rows, ascending."""


def batches(levels: Integers, count: int, results: int) -> Iterator[Batch]:
    """`levels` says which of `count` totals each row goes into, or is -1. Each has `results`."""
    rows = np.flatnonzero(levels >= 0)
    sizes = np.bincount(levels[rows], minlength=count)
    by_size = np.argsort(sizes, kind="stable")
    cells = positions_among(by_size, count)[levels[rows]]
    order, starts = np.argsort(cells, kind="stable"), np.append(0, sizes[by_size].cumsum())
    widths, first = 2 ** np.frexp(sizes[by_size])[1].astype(int), 0
    while first < count:
        room = max(_BATCH_NUMBERS // (REPLICATES * max(widths[first], results)), 1)
        end = min(first + room, int(np.searchsorted(widths, widths[first], "right")))
        members = order[starts[first] : starts[end]]
        yield Batch(by_size[first:end], rows[members], cells[members] - first)
        first = end


@dataclass(frozen=True)
class Part:
    """The unlabelled rows of a batch, or the labelled rows that stand for them."""

    places: Integers
    """Cells by places: positions among the rows of that sort, or -1."""
    rows: Integers
    """Their numbers in the table."""
    amounts: Floats
    """Cells by measures by places. The padding has none."""

    @classmethod
    def of(cls, positions: Integers, batch: Batch, measures: Floats) -> Self:
        """`positions` is as `positions_among` gives it."""
        wanted = positions[batch.rows] >= 0
        places = padded(batch.cells[wanted], len(batch.levels))
        rows = batch.rows[wanted][places]
        amounts = (measures[:, rows] * (places >= 0)).swapaxes(0, 1)
        return cls(np.where(places >= 0, positions[rows], -1), rows, amounts)

    @property
    def mass(self) -> Floats:
        return np.asarray(np.abs(self.amounts).sum(axis=-1, keepdims=True))

    def times(self, factors: Floats) -> Self:
        return type(self)(self.places, self.rows, self.amounts * factors)
