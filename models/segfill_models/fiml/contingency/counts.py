"""Counts of a two-way table, with a last row and column for the missing values."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.special import xlogy

from segfill_models.base import Floats


class Pattern(IntEnum):
    """Which of the two variables a record lacks."""

    NEITHER = 0
    ROW = 1
    COLUMN = 2
    BOTH = 3


@dataclass(frozen=True)
class Counts:
    cells: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.shape[0] - 1, self.cells.shape[1] - 1

    @property
    def complete(self) -> Floats:
        return self.cells[:-1, :-1]

    @property
    def row_only(self) -> Floats:
        """By row level, the records that lack the column."""
        return self.cells[:-1, -1]

    @property
    def column_only(self) -> Floats:
        return self.cells[-1, :-1]

    @property
    def total(self) -> float:
        return float(self.cells.sum())

    @property
    def by_pattern(self) -> Floats:
        parts = (self.complete, self.column_only, self.row_only, self.cells[-1, -1])
        return np.array([part.sum() for part in parts])

    @property
    def negligible(self) -> float:
        """A fitted count below this is zero."""
        return 1e-4 * min(1.0, float(self.cells[self.cells > 0].min()))

    @property
    def independence_df(self) -> int:
        return (self.shape[0] - 1) * (self.shape[1] - 1)

    def complete_only(self) -> "Counts":
        return Counts(np.pad(self.complete, (0, 1)))

    def bounds(self) -> tuple[Floats, Floats]:
        """Each cell's share if no incomplete record belongs to it, and if all that can do."""
        possible = self.row_only[:, None] + self.column_only + self.cells[-1, -1]
        return self.complete / self.total, (self.complete + possible) / self.total


def saturated_log_likelihood(counts: Floats) -> float:
    """The multinomial log-likelihood at the observed shares, without its constant."""
    return float(xlogy(counts, counts / counts.sum()).sum())


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Division in which an empty cell gives zero."""
    return np.asarray(numerator / np.maximum(denominator, 1e-200))
