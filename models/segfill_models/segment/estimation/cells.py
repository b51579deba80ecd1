"""Many totals at once. Cells of like size are padded to one width and handled as a batch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from segfill_models.base import Floats, Integers
from segfill_models.segment.estimation.uncertain import REPLICATES

_BATCH_NUMBERS = 1_000_000


@dataclass(frozen=True)
class Cells:
    """Which total each of some rows goes into."""

    of: Integers
    """-1 for none."""
    count: int

    def __getitem__(self, rows: Integers) -> Self:
        return type(self)(self.of[rows], self.count)

    def batches(self, results: int) -> Iterator[tuple[Integers, Self]]:
        """Some cells at a time, and their rows. Each cell has so many `results`."""
        widths = 2 ** np.frexp(np.bincount(self.of[self.of >= 0], minlength=self.count))[1]
        for width in np.unique(widths):
            alike = np.flatnonzero(widths == width)
            step = max(_BATCH_NUMBERS // (REPLICATES * max(int(width), results)), 1)
            for batch in np.split(alike, range(step, len(alike), step)):
                numbers = np.full(self.count + 1, -1)
                numbers[batch] = np.arange(len(batch))
                yield batch, type(self)(numbers[self.of], len(batch))

    def padded(self) -> Integers:
        """Cells by places: the rows in each cell, followed by -1."""
        rows = np.flatnonzero(self.of >= 0)
        rows = rows[np.argsort(self.of[rows], kind="stable")]
        sizes = np.bincount(self.of[rows], minlength=self.count)
        places = np.full((self.count, sizes.max(initial=0)), -1)
        places[np.arange(places.shape[1]) < sizes[:, None]] = rows
        return places


@dataclass(frozen=True)
class Part:
    """The unlabelled rows of a batch of cells, or the labelled rows that stand for them."""

    places: Integers
    """Cells by places: positions among the rows of that sort, or -1."""
    rows: Integers
    """Their numbers in the table."""
    amounts: Floats
    """Cells by measures by places. The padding has none."""

    @classmethod
    def of(cls, rows: Integers, cells: Cells, measures: Floats) -> Self:
        places = cells[rows].padded()
        amounts = measures[:, rows[places]] * (places >= 0)
        return cls(places, rows[places], amounts.swapaxes(0, 1))

    @property
    def mass(self) -> Floats:
        return np.asarray(np.abs(self.amounts).sum(axis=-1, keepdims=True))

    def times(self, factors: Floats) -> Self:
        return type(self)(self.places, self.rows, self.amounts * factors)
