"""Cross-fitted probabilities of labelled rows, kept so that later estimates can correct by them."""

import numpy as np

from segfill_models.base import Floats, Integers
from segfill_models.records import Array, Record
from segfill_models.segment.inputs import Encoded, Keys
from segfill_models.segment.scorer import BaseScorer

_MOST_CELLS = 5_000_000


def most_rows(segments: int, rows: int) -> int:
    """A cap on held-out rows that also bounds the size of their probabilities."""
    return min(rows, _MOST_CELLS // segments)


class HeldOut(Record):
    keys: Array
    codes: Array
    probabilities: Array
    complete: bool
    """Whether every labelled row of the training table is here."""

    def find(
        self, scorer: BaseScorer, encoded: Encoded, keys: Keys, labelled: Integers
    ) -> tuple[Integers, Floats]:
        """Labelled rows of any version of the table, with probabilities blind to their label."""
        _, here, stored = np.intersect1d(keys[labelled], self.keys, True, return_indices=True)
        rows, probabilities = labelled[here], self.probabilities[stored]
        if not self.complete and len(rows) >= len(self.keys) / 10:
            return rows, probabilities
        # The other rows are new or changed since the fit, so it has not seen them.
        others = np.delete(labelled, here)
        kept = min(1.0, most_rows(scorer.segment_count, 50_000) / max(len(labelled), 1))
        rows, others = rows[: int(kept * len(rows))], others[np.argsort(keys[others])]
        others = others[: int(kept * len(others))]
        fresh = scorer.probabilities(encoded[others])
        return np.concatenate([rows, others]), np.vstack([probabilities[: len(rows)], fresh])
