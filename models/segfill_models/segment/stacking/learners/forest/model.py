"""Extremely randomised trees, read at two depths: near-duplicates, and wider neighbourhoods."""

from functools import cached_property
from typing import Literal

import numpy as np

from segfill_models.base import Floats, Integers
from segfill_models.records import Array, Record
from segfill_models.segment.stacking.counts import Counts
from segfill_models.segment.stacking.features import Features
from segfill_models.segment.stacking.learners.base import BaseLearner

GRID = 8192
"""Trees split on whole numbers up to this, which keeps them small and exact."""
LEAF = np.iinfo(np.int16).max
"""The threshold of a leaf, which sends every row left, where it stays."""

_STEPS_BETWEEN_SWEEPS = 4


class Trees(Record):
    """Nodes in depth-first order, so that a left child follows its parent."""

    roots: Array
    column: Array
    threshold: Array
    right: Array
    """For a split, how many nodes on its right child is. For a leaf, its cell in `shares`."""
    wider: Array
    """For each cell of a leaf, how many cells on that of its neighbourhood is."""
    shares: Counts

    @classmethod
    def stack(cls, parts: list["Trees"]) -> "Trees":
        nodes = np.cumsum([0, *(len(part.column) for part in parts)])
        cells = np.cumsum([0, *(len(part.shares) for part in parts)], dtype=np.int32)
        return cls(
            roots=np.concatenate([part.roots + nodes[i] for i, part in enumerate(parts)]),
            column=np.concatenate([part.column for part in parts]),
            threshold=np.concatenate([part.threshold for part in parts]),
            right=np.concatenate(
                [part.right + (part.threshold == LEAF) * cells[i] for i, part in enumerate(parts)]
            ),
            wider=np.concatenate([part.wider for part in parts]),
            shares=Counts.stack([part.shares for part in parts]),
        )

    def leaves(self, grid: Integers, rows: Integers, roots: Integers) -> Integers:
        """The cell reached from each root by the row of `grid` that goes with it."""
        flat, nodes = grid.ravel(), roots
        starts, places = rows * grid.shape[1], np.arange(len(roots))
        cells = np.empty(len(roots), np.int32)
        while len(nodes):
            for _ in range(_STEPS_BETWEEN_SWEEPS):
                threshold = self.threshold.take(nodes)
                beyond = flat.take(starts + self.column.take(nodes)) > threshold
                nodes = nodes + np.where(beyond, self.right.take(nodes), threshold != LEAF)
            cells[places] = self.right.take(nodes)
            going = np.flatnonzero(self.threshold.take(nodes) != LEAF)
            nodes, starts, places = nodes[going], starts[going], places[going]
        return cells


class Orderings(Record):
    """Orders of each category's levels, along which similar levels lie close."""

    columns: Array
    starts: Array
    places: Array

    def grid(self, rows: Features) -> Integers:
        """Rows by columns to split on. A blank number lies well below every other."""
        numbers = np.where(np.isnan(rows.ranks), -0.2, rows.ranks) * GRID
        levels = self.places[rows.encoded.codes[self.columns] + self.starts[:, None]]
        return np.concatenate([numbers, levels], dtype=np.int16, casting="unsafe").T


class Grove(Record):
    orderings: Orderings
    trees: Trees


class Forest(BaseLearner):
    floor = 0.2  # A few trees give many segments no vote at all, which says little against them.

    kind: Literal["forest"] = "forest"
    fold_models: list[Grove]

    @cached_property
    def _all(self) -> Trees:
        """Walking every fold's trees at once spares one record most of NumPy's overhead."""
        return Trees.stack([grove.trees for grove in self.fold_models])

    def probabilities(self, rows: Features, folds: range, segments: int) -> Floats:
        grid = np.concatenate([self.fold_models[fold].orderings.grid(rows) for fold in folds])
        roots = self._all.roots.reshape(len(self.fold_models), -1)[folds]
        shape = (len(folds), roots.shape[1], len(rows))
        which = np.broadcast_to(np.arange(len(grid)).reshape(len(folds), 1, -1), shape)
        starts = np.broadcast_to(roots[:, :, None], shape)
        near = self._all.leaves(grid, which.ravel(), starts.ravel()).reshape(shape).swapaxes(1, 2)
        cells = np.stack([near, near + self._all.wider[near]], axis=1)
        return self._all.shares.summed(cells, segments) / np.float32(shape[1])
