"""What spot checks say about each row. It travels with the frame, in a column of its own."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Floats

SAMPLE_COLUMN = "segfill spot checks"
_FIELDS = pl.Struct({"chance": pl.Float64, "drawn": pl.Boolean, "answered": pl.Boolean})


@dataclass(frozen=True)
class Sample:
    chance: Floats
    """Of being drawn. It is 0 for a row that no check vouches for."""
    drawn: Booleans
    """Whether it was. A drawn row with no label was skipped, or could not be told."""
    answered: Booleans
    """Whether its label is an answer that the user's own table lacks."""

    @classmethod
    def of(cls, frame: pl.DataFrame) -> Self:
        if frame.schema.get(SAMPLE_COLUMN) != _FIELDS:
            return cls(np.zeros(len(frame)), np.zeros(len(frame), bool), np.zeros(len(frame), bool))
        return cls(*(field.to_numpy() for field in frame[SAMPLE_COLUMN].struct.unnest()))

    @property
    def column(self) -> pl.Series:
        return pl.DataFrame(vars(self)).to_struct(SAMPLE_COLUMN)

    @property
    def covered(self) -> Booleans:
        return self.chance > 0
