"""A column's cells, held so that a rule runs once for each spelling and not once for each row."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from segfill.tables.columns.reading import FEW_ROWS, ColumnReading
from segfill_models.base import Integers

_TRIAL_ROWS = 10_000


@dataclass(frozen=True)
class Column:
    cells: pl.Series
    compact: pl.Series
    """The same cells; as a categorical, if they are text that repeats."""
    spellings: pl.Series
    """Each spelling at least once, in order of first appearance."""

    @classmethod
    def of(cls, cells: pl.Series) -> Self:
        if cells.dtype != pl.String or len(cells) <= FEW_ROWS:
            return cls(cells, cells, cells)
        trial = cells.head(_TRIAL_ROWS).drop_nulls()
        if 2 * trial.n_unique() >= len(trial):
            return cls(cells, cells, cells)
        categories = pl.Categories.random()
        compact = cells.cast(pl.Categorical(categories))
        return cls(cells, compact, categories.to_series().alias(cells.name))

    @property
    def repeats(self) -> bool:
        return self.compact is not self.cells

    def values(self, reading: ColumnReading) -> pl.Series:
        if reading.type == "category":  # Which spelling stands for a new level depends on counts.
            return reading.values(self.cells)
        return self.spread(reading.values(self.spellings))

    def spread(self, values: pl.Series) -> pl.Series:
        """From a value for each of the spellings to a value for each row."""
        if not self.repeats:
            return values
        if values.equals(self.spellings, check_dtypes=True):
            return self.cells
        return values.gather(self.compact.to_physical())

    def counts(self) -> Integers:
        """How many rows each of the spellings stands for."""
        if not self.repeats:
            return np.ones(len(self.cells), np.int64)
        return np.bincount(
            self.compact.to_physical().drop_nulls().to_numpy(), minlength=len(self.spellings)
        )
