"""A sparse table of labelled rows by segment: for the leaves of trees, for levels, for groups."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from segfill_models.base import Floats, Integers
from segfill_models.records import Array, Record


class Counts(Record):
    starts: Array
    """Where each cell's entries begin, and at the end their total number."""
    segments: Array
    values: Array

    @classmethod
    def from_entries(cls, cells: Integers, segments: Integers, values: Floats, size: int) -> Self:
        """`cells` must be ascending, and below `size`."""
        starts = np.append(0, np.bincount(cells, minlength=size).cumsum()).astype(np.int32)
        return cls(starts=starts, segments=segments.astype(np.uint16), values=values)

    @classmethod
    def tally(cls, cells: Integers, labels: Integers, size: int) -> Self:
        pairs, rows = np.unique(cells.astype(np.int64) << 16 | labels, return_counts=True)
        return cls.from_entries(pairs >> 16, pairs & 0xFFFF, rows.astype(np.float32), size)

    @classmethod
    def stack(cls, tables: Sequence["Counts"]) -> Self:
        sizes = np.concatenate([[0], *(np.diff(table.starts) for table in tables)])
        return cls(
            starts=sizes.cumsum(dtype=np.int32),
            segments=np.concatenate([table.segments for table in tables]),
            values=np.concatenate([table.values for table in tables]),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def _table(self) -> sparse.csr_array:
        return sparse.csr_array(
            (self.values.astype(np.float32), self.segments, self.starts), (len(self), 1 << 16)
        )

    def totals(self) -> Floats:
        return np.asarray(self._table.sum(axis=1))

    def summed(self, cells: Integers, segments: int) -> Floats:
        """Adds up the cells along the last axis, which becomes an axis of segments."""
        chosen = self._table[cells.ravel()]
        # Entries of one row that share a segment are added up when it is made dense.
        rows = (chosen.data, chosen.indices, chosen.indptr[:: cells.shape[-1]])
        sums = sparse.csr_array(rows, (cells.size // cells.shape[-1], segments)).toarray()
        return np.asarray(sums.reshape(*cells.shape[:-1], segments))


def with_prior(counts: Floats, prior: Floats, strength: float) -> Floats:
    """The chance of each segment for one more row, under a Dirichlet centred on `prior`."""
    return np.asarray((counts + strength * prior) / (counts.sum(axis=-1, keepdims=True) + strength))


def best_strength(agreeing: Floats, others: Floats, prior: Floats) -> tuple[float, float]:
    """The prior strength that best predicts each row from the others of its cell, and its loss.

    For each row: how many of the others have its label, how many there are, and its label's prior.
    """
    strengths = np.geomspace(0.001, 1000, 19)
    losses = [-np.log((agreeing + a * prior) / (others + a)).mean() for a in strengths]
    return float(strengths[np.argmin(losses)]), float(min(losses))


def leave_one_out_counts(cells: Integers, labels: Integers) -> tuple[Floats, Floats]:
    """For each row, the other rows of its cell that have its label, and all the others."""
    pairs = cells.astype(np.int64) << 16 | labels
    _, pair, rows = np.unique(pairs, return_inverse=True, return_counts=True)
    return rows[pair] - 1.0, np.bincount(cells)[cells] - 1.0


def skill(cells: Integers, labels: Integers) -> float:
    """How much better than the base rates each row's label follows from the others of its cell."""
    prior = (np.bincount(labels) / len(labels))[labels]
    loss = best_strength(*leave_one_out_counts(cells, labels), prior)[1]
    return float(1 - loss / max(-np.log(prior).mean(), 1e-9))
