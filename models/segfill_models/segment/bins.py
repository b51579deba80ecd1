"""Columns as small whole numbers, for quick tests of what each one tells."""

import numpy as np
from scipy import sparse

from segfill_models.base import Floats, Integers
from segfill_models.columns.encoding import Encoded

BLANK = 0
_BINS = 12


def binned(numbers: Floats, count: int) -> Integers:
    """Quantile bins from 1, with a bin of its own for each heavily repeated value."""
    seen = np.sort(numbers[~np.isnan(numbers)])
    edges = np.unique(seen[np.arange(1, count) * len(seen) // count]) if len(seen) else seen
    place = np.searchsorted(edges, numbers, "left")
    repeats = np.searchsorted(seen, edges, "right") - np.searchsorted(seen, edges, "left")
    heavy = np.append(np.where(repeats >= len(seen) / count, edges, np.nan), np.nan)
    return np.where(np.isnan(numbers), BLANK, 1 + 2 * place + (heavy[place] == numbers))


def all_binned(rows: Encoded) -> Integers:
    """Columns by rows, in the order of `Inputs.row_names`."""
    numbers = np.array([binned(column, _BINS) for column in rows.numbers], np.int64)
    return np.vstack([numbers.reshape(len(rows.numbers), len(rows)), rows.codes])


def sum_by(index: Integers, values: Floats, size: int) -> Floats:
    """Sums the rows of a matrix that share an index."""
    members = sparse.csc_array(
        (np.ones(len(index)), index, np.arange(len(index) + 1)), (size, len(index))
    )
    return np.asarray(members @ values)
