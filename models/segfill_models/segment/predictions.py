"""Segment probabilities for some rows of a table."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from segfill_models.base import Floats, Integers
from segfill_models.segment.estimation.tilt import tilted
from segfill_models.segment.scorer import floored


def sureness_of(probabilities: Floats, odds: Floats | None) -> Floats:
    """What a promise ranks rows by: the top probability, or with the `odds` that tilted it, the
    lower of the top label's probabilities under the two assumptions."""
    top = np.arange(len(probabilities)), probabilities.argmax(axis=1)
    if odds is None:
        return np.asarray(probabilities[top])
    return np.asarray(np.minimum(probabilities[top], tilted(probabilities, 1 / odds[0])[top]))


@dataclass(frozen=True)
class Predictions:
    segments: list[str]
    rows: Integers
    """Row numbers in the table that was scored, from 0, ascending."""
    ids: pl.Series | None
    probabilities: Floats
    """Rows by segments, as float32. No probability is exactly 0 or 1."""
    unseen: dict[str, Integers] = field(default_factory=dict)
    """For each column that has any, the positions of rows with a level that the fit never saw."""

    @classmethod
    def of(
        cls,
        segments: list[str],
        rows: Integers,
        ids: pl.Series | None,
        probabilities: Floats,
        odds: Floats | None,
        unseen: dict[str, Integers],
    ) -> Self:
        """From the table's ids and a scorer's probabilities, as these hold for missing labels."""
        if ids is not None and len(rows) < len(ids):
            ids = ids.gather(rows)
        if odds is not None:
            probabilities = floored(tilted(probabilities, odds[0]))
        return cls(segments, rows, ids, probabilities, unseen)

    @cached_property
    def best(self) -> Integers:
        return np.asarray(self.probabilities.argmax(axis=1))

    @cached_property
    def confidence(self) -> Floats:
        return self.probabilities[np.arange(len(self.rows)), self.best]

    def most_probable(self) -> pl.DataFrame:
        """Columns `row, id, segment, confidence`."""
        # `repeat` and `gather` would each keep a single prediction waiting for a Polars thread.
        ids = pl.Series([None], dtype=pl.String).new_from_index(0, len(self.rows))
        return pl.DataFrame(
            {
                "row": self.rows.astype(np.int64),
                "id": ids if self.ids is None else self.ids,
                "segment": pl.Series(self.segments)[self.best],
                "confidence": self.confidence,
            }
        )

    def to_frame(self) -> pl.DataFrame:
        """Those columns, then `p[LABEL]` for each segment."""
        names = [f"p[{segment}]" for segment in self.segments]
        return self.most_probable().hstack(pl.from_numpy(self.probabilities, names, orient="row"))
