"""Cross-fitted probabilities of labelled rows, kept so that later estimates can correct by them."""

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.columns.encoding import Encoded, Keys
from segfill_models.records import Array, Record
from segfill_models.segment.scorer import BaseScorer

_MOST_CELLS = 5_000_000
_UNEDITED = 0.95


def most_rows(segments: int, rows: int) -> int:
    """A cap on held-out rows that also bounds the size of their probabilities."""
    return min(rows, _MOST_CELLS // segments)


class HeldOut(Record):
    keys: Array
    ids: list[str | None] | None
    codes: Array
    probabilities: Array
    complete: bool
    """Whether every labelled row of the training table is here."""

    def _places(self, keys: Keys, ids: pl.Series | None, codes: Integers) -> tuple[Integers, bool]:
        """Each row's place here, or -1; and whether those with none are surely new to the fit."""
        places = np.full(len(keys), -1)
        _, here, stored = np.intersect1d(keys, self.keys, True, return_indices=True)
        places[here] = stored
        if ids is None or self.ids is None:
            # A row that was edited looks new, although the fit has learnt its label.
            return places, self.complete and len(here) > _UNEDITED * len(self.keys)
        known = {name: place for place, name in enumerate(self.ids) if name is not None}
        by_id = ids.replace_strict(known, default=-1, return_dtype=pl.Int64).to_numpy()
        same = (by_id >= 0) & (self.codes[by_id] == codes)
        return np.where(same, by_id, places), self.complete

    def find(
        self,
        scorer: BaseScorer,
        encoded: Encoded,
        keys: Keys,
        ids: pl.Series | None,
        codes: Integers,
        drawn: Booleans,
    ) -> tuple[Integers, Floats]:
        """Labelled rows of any version of the table, with probabilities blind to their label.

        If they are too many, those that were `drawn` for a spot check are among the ones kept.
        """
        places, rest_are_new = self._places(keys, ids, codes)
        usable = (codes >= 0) & (codes < scorer.segment_count) & ((places >= 0) | rest_are_new)
        rows = np.flatnonzero(usable)
        rows = rows[np.argsort(keys[rows])]
        rows = rows[(np.arange(len(rows)) < most_rows(scorer.segment_count, 50_000)) | drawn[rows]]
        probabilities, new = self.probabilities[places[rows]], places[rows] < 0
        probabilities[new] = scorer.probabilities(encoded[rows[new]])
        return rows, probabilities
