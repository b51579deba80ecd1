"""The precision of the rows at or above each threshold, and its lower bound."""

from typing import Self

import numpy as np

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.records import Array, Record
from segfill_models.segment.bins import sum_by

THRESHOLDS = np.concatenate([np.arange(0, 90, 2), np.arange(90, 100), [99.5, 99.9]]) / 100
FEWEST_ROWS = 10
"""Effective rows below which nothing is promised."""

_Z = 1.645  # One-sided 95%.


def _steps(sureness: Floats) -> Integers:
    return np.searchsorted(THRESHOLDS, sureness, "right") - 1


def at_or_above(sureness: Floats, values: Floats | Booleans | None = None) -> Floats:
    return np.bincount(_steps(sureness), values, len(THRESHOLDS))[::-1].cumsum()[::-1].astype(float)


def wilson_lower(rate: Floats, rows: Floats) -> Floats:
    """The lower end of Wilson's (1927) score interval."""
    spread = _Z * np.sqrt(rate * (1 - rate) * rows + _Z**2 / 4)
    return np.asarray(np.maximum((rate * rows + _Z**2 / 2 - spread) / (rows + _Z**2), 0))


def variance_over_odds(sureness: Floats, right: Booleans, codes: Integers, odds: Floats) -> Floats:
    """Of the precision, when rows are weighted by each draw of their segment's odds."""
    size, cells = odds.shape[1], _steps(sureness) * odds.shape[1] + codes
    sums = sum_by(cells, np.column_stack([np.ones(len(right)), right]), len(THRESHOLDS) * size)
    rows, hits = sums.T.reshape(2, -1, size)[:, ::-1].cumsum(axis=1)[:, ::-1] @ odds.T
    return np.asarray((hits / np.maximum(rows, 1e-300)).var(axis=1))


class Curve(Record):
    """Each field has a value for each of `THRESHOLDS`."""

    precision: Array
    support: Array
    lower: Array

    @classmethod
    def of(
        cls,
        sureness: Floats,
        right: Booleans,
        weights: Floats,
        inflation: float = 1,
        variance: Floats | float = 0,
    ) -> Self:
        """`inflation` is the design effect of groups, and `variance` that of the weights."""
        mass, hits, squares = (
            at_or_above(sureness, w) for w in (weights, weights * right, weights**2)
        )
        precision = np.minimum(hits / np.maximum(mass, 1e-300), 1)
        support = mass**2 / np.maximum(squares, 1e-300) / inflation
        support /= 1 + support * variance / np.maximum(precision * (1 - precision), 1e-9)
        lower = wilson_lower(precision, support) * (support >= FEWEST_ROWS)
        return cls(precision=precision, support=support, lower=lower)

    @property
    def upper(self) -> Floats:
        return 1 - wilson_lower(1 - self.precision, self.support)

    def where(self, ours: Booleans, other: Self) -> Self:
        return self.changed(**{n: np.where(ours, part, getattr(other, n)) for n, part in self})
