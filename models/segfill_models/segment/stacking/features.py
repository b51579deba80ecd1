"""Rows as every base learner receives them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from segfill_models.base import Floats, Integers
from segfill_models.columns.encoding import Encoded
from segfill_models.records import Array, Record

_MOST_KNOTS = 1024


@dataclass(frozen=True)
class Features:
    encoded: Encoded
    ranks: Floats
    """Each number's rank among the labelled rows, between 0 and 1; NaN where it is blank."""

    def __len__(self) -> int:
        return len(self.encoded)

    def __getitem__(self, rows: Integers | slice) -> "Features":
        return Features(self.encoded[rows], self.ranks[:, rows])


class Ranking(Record):
    """Turns a number into its rank, which no skew or outlier can distort."""

    knots: Array
    ranks: Array

    @classmethod
    def learn(cls, numbers: Floats) -> Self:
        seen = np.sort(numbers[~np.isnan(numbers)])
        seen = seen if len(seen) else np.zeros(1)
        knots = np.unique(seen[np.linspace(0, len(seen) - 1, _MOST_KNOTS).astype(int)])
        middles = np.searchsorted(seen, knots, "left") + np.searchsorted(seen, knots, "right") + 1
        return cls(knots=knots, ranks=middles / (2 * len(seen) + 2))


def features(rankings: list[Ranking], encoded: Encoded) -> Features:
    ranks = np.empty(encoded.numbers.shape, np.float32)
    for row, numbers, ranking in zip(ranks, encoded.numbers, rankings, strict=True):
        row[:] = np.interp(numbers, ranking.knots, ranking.ranks)
    ranks[np.isnan(encoded.numbers)] = np.nan
    return Features(encoded, ranks)
