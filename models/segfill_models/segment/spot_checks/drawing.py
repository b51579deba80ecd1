"""Puts blank rows in a random order, of which any beginning is a sample with known chances.

This is sequential Poisson sampling (Ohlsson 1998): rows are sorted by a uniform number over their
size. With equal sizes it is a simple random sample.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Floats, Integers
from segfill_models.columns.provenance import added_columns
from segfill_models.columns.values import as_text, quantities
from segfill_models.errors import SpecError

_EVEN_SHARE = 0.5  # Of the sizes, so that favouring some rows at most halves another's chance.


def sizes_favouring(amounts: pl.Series, doubt: Floats) -> Floats:
    """Larger for the rows that add most variance to a total (Zrnic and Candès 2024).

    `doubt` is the chance that a row's guess is wrong, and 0 for a row that has a label.
    """
    if not amounts.dtype.is_numeric():
        raise SpecError(f"Column {amounts.name!r} does not hold amounts to favour.", "favour")
    spread = np.abs(np.nan_to_num(quantities(amounts))) * np.sqrt(doubt)
    typical = spread.sum() / max(np.count_nonzero(doubt), 1)
    return np.asarray(_EVEN_SHARE + (1 - _EVEN_SHARE) * spread / max(typical, 1e-300))


def chances(sizes: Floats, drawn: int) -> Floats:
    """Each row's chance of being among the first `drawn`: in proportion to its size, up to 1."""
    if drawn >= len(sizes):
        return np.ones(len(sizes))
    remaining = np.sort(sizes).cumsum()[::-1][:drawn]  # Once the largest few count as certain.
    scale = ((drawn - np.arange(drawn)) / remaining).max(initial=0)
    return np.asarray(np.minimum(sizes * scale, 1))


def records_to_show(cells: pl.DataFrame, label: str) -> pl.DataFrame:
    """As text, without the label's column or any earlier guess at it."""
    hidden = {label, *added_columns(label, cells.columns)}
    return pl.DataFrame([as_text(column) for column in cells if column.name not in hidden])


@dataclass(frozen=True)
class Draw:
    order: pl.DataFrame
    """The `key` and `size` of every row that could be drawn, in the order of drawing."""
    positions: Integers
    """The places in that order of the rows to ask about."""
    rows: list[int]
    """Their numbers in the table."""

    @classmethod
    def of(
        cls,
        keys: pl.Series,
        blank: Booleans,
        answered: Booleans,
        count: int,
        rng: np.random.Generator,
        sizes: Floats | None = None,
    ) -> Self:
        """Rows that an earlier check answered can be drawn, so that checks are independent of
        each other, but nobody is asked about them again."""
        rows = np.flatnonzero((blank | answered) & keys.is_not_null().to_numpy())
        sizes = np.ones(len(keys)) if sizes is None else sizes
        rows = rows[np.argsort(rng.random(len(rows)) / sizes[rows])]
        positions = np.flatnonzero(blank[rows])[:count]
        if not len(positions):
            raise SpecError("No row with a missing label is left to check.")
        order = pl.DataFrame({"key": keys.gather(rows), "size": sizes[rows]})
        return cls(order, positions, rows[positions].tolist())
