"""The labels seen with each exact value of a column that has too many for the other learners."""

from typing import Literal

import numpy as np

from segfill_models.base import Floats, Integers
from segfill_models.records import Array, Record
from segfill_models.segment.stacking.counts import Counts, with_prior
from segfill_models.segment.stacking.features import Features
from segfill_models.segment.stacking.learners.base import BaseLearner


def values_of(rows: Features, column: int) -> Floats:
    """Columns are numbered as in `Inputs.row_names`."""
    numbers, codes = rows.encoded.numbers, rows.encoded.codes
    return np.asarray(numbers[column] if column < len(numbers) else codes[column - len(numbers)])


class Tally(Record):
    column: int
    values: Array
    counts: Counts
    """A cell for each value, then an empty one for any other."""
    base_rates: Array
    strength: float

    def cells(self, rows: Features) -> Integers:
        values = values_of(rows, self.column)
        place = np.minimum(np.searchsorted(self.values, values), len(self.values) - 1)
        return np.where(self.values[place] == values, place, len(self.values))

    def probabilities(self, rows: Features) -> Floats:
        counts = self.counts.summed(self.cells(rows)[:, None], len(self.base_rates))
        return with_prior(counts, self.base_rates, self.strength)


class TargetEncoding(BaseLearner):
    kind: Literal["target_encoding"] = "target_encoding"
    fold_models: list[list[Tally]]

    def probabilities(self, rows: Features, folds: range, segments: int) -> Floats:
        return np.array(
            [[tally.probabilities(rows) for tally in self.fold_models[fold]] for fold in folds]
        )
