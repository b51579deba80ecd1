"""Whether a fit's promise, measured on one version of a table, carries over to a later one."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from segfill_models.base import Booleans, Integers
from segfill_models.columns.record_ids import record_keys
from segfill_models.columns.spelling import folded
from segfill_models.columns.values import as_text, is_date, is_number, quantities
from segfill_models.segment.evaluation.changes import drifted_columns

if TYPE_CHECKING:
    from segfill_models.segment.on_table import SegmentsOnTable

_SAMPLE = 5000
_TELLING = 0.1
"""The share of the signal from which a fault in a column matters."""
_FEWEST_ROWS = 10
_RELABELLED = 0.1
"""The share of the labels that may name segments which the fit does not know."""
_ACCURACY_LOST = 0.05
"""On top of three standard errors."""
_OVERTURNED = 0.1
"""The share of the guesses that edits may overturn."""
_RARE = 0.005
"""A kind of value that fewer labelled rows have than this has not been measured."""


def _telling(fitted: "SegmentsOnTable") -> list[str]:
    signals = fitted.model.evaluation.columns
    return [signal.column for signal in signals if signal.share >= _TELLING]


def _incomplete(own: "SegmentsOnTable", later: "SegmentsOnTable") -> str | None:
    absent = [name for name in own.model.inputs if name not in later.frame.columns]
    return f"There is no column {absent[0]!r}." if absent else None


def _relabelled(own: "SegmentsOnTable", later: "SegmentsOnTable") -> str | None:
    segments, counts = own.model.scorer.segment_count, later.labels.counts
    lost = (counts[:segments] <= 0.1 * own.labels.counts[:segments]).any()
    if lost or counts[segments:].sum() > _RELABELLED * counts.sum():
        return "The labels have been renamed, merged or cleared."
    return None


def _mispredicted(own: "SegmentsOnTable", later: "SegmentsOnTable") -> str | None:
    model, labels = own.model, later.labels
    rows = np.flatnonzero(labels.known)
    rows = rows[:: len(rows) // _SAMPLE + 1]
    now = np.mean(model.predict(later.frame[rows]).best == labels.codes[rows])
    then = model.evaluation.held_out.accuracy
    if then - now > _ACCURACY_LOST + 3 * np.sqrt(then * (1 - then) / len(rows)):
        return f"The fit gets {now:.0%} of the recorded labels right, where it got {then:.0%}."
    return None


def _earlier_places(own: "SegmentsOnTable", later: "SegmentsOnTable") -> Integers:
    """Each blank row's place among those that the fit scored, or -1."""
    if own.imputed.ids is None or later.imputed.ids is None:
        return np.full(len(later.imputed.rows), -1)
    before, after = (
        pl.DataFrame({"key": record_keys(ids)}) for ids in (own.imputed.ids, later.imputed.ids)
    )
    before = before.with_columns(place=pl.int_range(pl.len())).unique("key")
    found = after.join(before, on="key", how="left", maintain_order="left")
    return found["place"].fill_null(-1).to_numpy()


def _overturned(own: "SegmentsOnTable", later: "SegmentsOnTable") -> str | None:
    places = _earlier_places(own, later)
    both = places >= 0
    shift = later.imputed.probabilities[both] - own.imputed.probabilities[places[both]]
    overturned = np.sum(np.abs(shift).sum(axis=1) / 2 > 0.5)
    if overturned > max(_OVERTURNED * len(shift), _FEWEST_ROWS):
        return f"Edits overturn the guesses for {overturned:,} of {len(shift):,} blank rows."
    return None


def _unlike(own: "SegmentsOnTable", later: "SegmentsOnTable") -> str | None:
    arrivals = later.frame[later.imputed.rows[_earlier_places(own, later) < 0]]
    if len(arrivals) < _FEWEST_ROWS:
        return None
    columns = _telling(own)
    for rows in (own.imputed.rows, np.flatnonzero(own.labels.known)):
        if len(rows) >= _FEWEST_ROWS:
            drifted = drifted_columns(own.frame[rows], arrivals, columns)
            columns = [drift.column for drift in drifted]
    return f"New rows are unlike the fitted ones in column {columns[0]!r}." if columns else None


def objection(own: "SegmentsOnTable", later: "SegmentsOnTable") -> str | None:
    """Why the fit cannot vouch for the later table, if it cannot."""
    tests = (_incomplete, _relabelled, _mispredicted, _overturned, _unlike)
    return next(filter(None, (test(own, later) for test in tests)), None)


def _unmeasured(values: pl.Series, labelled: pl.Series) -> Booleans:
    blank = values.is_null().to_numpy() & (labelled.null_count() < _RARE * len(labelled))
    if is_date(values) or not labelled.count():
        return np.asarray(blank)
    if is_number(values):
        numbers, seen = quantities(values), quantities(labelled)
        least, middle, most = np.nanquantile(seen, [0, 0.5, 1])
        return np.asarray(blank | (numbers > 2 * most - middle) | (numbers < 2 * least - middle))
    words, levels = folded(as_text(values)), folded(as_text(labelled)).drop_nulls()
    # Where labelled rows often have a value of their own, so may any row (Good-Turing).
    closed = levels.is_unique().sum() < _RARE * len(levels)
    return np.asarray(blank | (closed & ~words.is_in(levels.implode()).fill_null(True).to_numpy()))


def strangers(own: "SegmentsOnTable", rows: pl.DataFrame) -> Booleans:
    """Rows with a telling value like no labelled row's: blank, far out of range, or a new level."""
    found = np.zeros(len(rows), bool)
    for name in _telling(own):
        found |= _unmeasured(rows[name], own.frame[name].filter(own.labels.known))
    return found
