"""Rows grouped by which columns are blank, in batches that NumPy handles at once."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from segfill_models.base import Booleans, Floats, Integers

_BATCH_CELLS = 2_000_000


@dataclass(frozen=True)
class Batch:
    """Rows with the same number of blanks, sorted by pattern.

    A row of weight w stands for w^2 observations: its residual is `values - w * mean`.
    """

    values: Floats
    """Zero where blank."""
    weights: Floats
    pattern: Integers
    """Each row's index into `blanks`."""
    blanks: Integers
    """Each pattern's blank columns."""

    @cached_property
    def counts(self) -> Floats:
        return np.bincount(self.pattern, self.weights**2).astype(float)

    @cached_property
    def cells(self) -> Integers:
        """Positions of each row's blanks in the flattened values."""
        rows, columns = self.values.shape
        return np.asarray(columns * np.arange(rows)[:, None] + self.blanks[self.pattern])

    def condition(self, mean: Floats, precision: Floats) -> tuple[Floats, Floats]:
        """Residuals with each blank at its conditional mean, and each pattern's covariance there.

        Working from the precision means inverting only the small block of the blanks.
        """
        spreads = np.linalg.inv(precision[self.blanks[:, :, None], self.blanks[:, None, :]])
        residuals = self.values - np.outer(self.weights, mean)
        residuals.put(self.cells, 0)
        pull = (residuals @ precision).take(self.cells)
        residuals.put(self.cells, -np.einsum("rij,rj->ri", spreads[self.pattern], pull))
        return residuals, spreads


@dataclass(frozen=True)
class Patterns:
    """A table's rows, sorted by their number of blanks and then by pattern."""

    blank: Booleans
    """Patterns by columns."""
    sizes: Integers
    """Rows stored for each pattern."""
    values: Floats
    weights: Floats

    @classmethod
    def sort(cls, values: Floats) -> tuple[Self, Integers]:
        """Groups rows that have NaN for blanks. Also gives each sorted row's place in `values`."""
        blank = np.isnan(values)
        keys = np.packbits(blank, axis=1)
        order = np.lexsort([*keys.T, blank.sum(axis=1, dtype=np.uint8)])
        keys = keys[order]
        starts = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]).any(axis=1))[: len(keys)])
        ordered = np.ascontiguousarray(values[order])
        ordered[np.isnan(ordered)] = 0
        sizes = np.diff(starts, append=len(order))
        return cls(blank[order[starts]], sizes, ordered, np.ones(len(order))), order

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum(self.sizes) - self.sizes

    def compressed(self) -> Self:
        """Replaces each large pattern by a few rows with the same count, sums and products."""
        enough = self.values.shape[1] + 1
        large = self.sizes > 2 * enough
        sizes = np.where(large, enough, self.sizes)
        kept = np.arange(sizes.sum()) + np.repeat(self.starts - np.cumsum(sizes) + sizes, sizes)
        result = type(self)(self.blank, sizes, self.values[kept], self.weights[kept])
        for pattern in np.flatnonzero(large):
            old = slice(self.starts[pattern], self.starts[pattern] + self.sizes[pattern])
            new = slice(result.starts[pattern], result.starts[pattern] + enough)
            rows = np.column_stack([self.weights[old], self.values[old]])
            root = np.asarray(np.linalg.qr(rows, mode="r"))
            result.weights[new], result.values[new] = root[:, 0], root[:, 1:]
        return result

    def means(self) -> Self:
        """One row for each pattern, standing for all of its observations at their mean."""
        weights = np.sqrt(np.add.reduceat(self.weights**2, self.starts))
        sums = np.add.reduceat(self.values * self.weights[:, None], self.starts)
        return type(self)(self.blank, np.ones_like(self.sizes), sums / weights[:, None], weights)

    def batches(self) -> Iterator[Batch]:
        """All rows in order, in batches small enough to hold a matrix for each row."""
        pattern = np.repeat(np.arange(len(self.sizes)), self.sizes)
        blanks = self.blank.sum(axis=1)
        new_count = self.starts[np.flatnonzero(np.diff(blanks)) + 1]
        full = np.arange(0, len(pattern), _BATCH_CELLS // self.values.shape[1] ** 2)
        for start, stop in itertools.pairwise(np.unique([*new_count, *full, len(pattern)])):
            first, last = pattern[start], pattern[stop - 1]
            columns = np.nonzero(self.blank[first : last + 1])[1]
            yield Batch(
                self.values[start:stop],
                self.weights[start:stop],
                pattern[start:stop] - first,
                columns.reshape(last + 1 - first, blanks[first]),
            )
