"""Each segment's count, sum and mean in one table, recorded and imputed."""

from itertools import product

import numpy as np
import polars as pl

from segfill_models.base import Floats
from segfill_models.columns.spelling import find_column
from segfill_models.columns.values import quantities
from segfill_models.errors import SpecError
from segfill_models.segment.bins import sum_by
from segfill_models.segment.estimation.cells import Part, batches, positions_among
from segfill_models.segment.estimation.conditions import split
from segfill_models.segment.estimation.currencies import refuse_mixed_currencies
from segfill_models.segment.estimation.scored_table import ScoredTable
from segfill_models.segment.estimation.shares import ImputedSums
from segfill_models.segment.estimation.uncertain import Uncertain
from segfill_models.segment.evaluation.trade_off import rests_on_answers
from segfill_models.segment.predictions import Predictions
from segfill_models.segment.schemas import (
    Amounts,
    AssumedTotals,
    EstimatedAmounts,
    LargeRow,
    SegmentTotals,
    Totals,
    TotalsQuery,
)
from segfill_models.segment.spec import ASSUMPTIONS, assumption_behind

_MOST_ITEMS = 20_000
_LARGEST_ROWS = 10
_LARGEST = np.finfo(float).max


def _measures(frame: pl.DataFrame, column: str | None) -> Floats:
    """What each row adds: 1 to the count; with a column, its amount and 1 if it has one."""
    if column is None:
        return np.ones((1, len(frame)))
    if not frame[column].dtype.is_numeric():
        raise SpecError(f"Column {column!r} does not hold numbers, so it has no sum.", "column")
    amounts = quantities(frame[column])
    return np.stack([np.ones(len(frame)), np.nan_to_num(amounts), ~np.isnan(amounts)])


def _amounts(sums: Floats) -> Amounts:
    if len(sums) == 1:
        return Amounts(count=round(sums[0]), sum=None, mean=None)
    count, total, present = sums
    return Amounts(count=round(count), sum=total, mean=total / present if present else None)


def _estimated(found: Uncertain, span: tuple[Floats, Floats] | None) -> list[EstimatedAmounts]:
    """For each cell and segment. `span` bounds each cell's means, which a correction of a few rows
    could otherwise overshoot."""
    counts = found[:, 0].estimates()
    if found.estimate.shape[1] == 1:
        return [EstimatedAmounts(count=count, sum=None, mean=None) for count in counts]
    sums, present = found[:, 1], found[:, 2]
    centres = (sums.estimate / np.maximum(present.estimate, 1e-100))[..., None]
    # A replicate with less than one row has no mean of its own.
    ratios = sums.replicates / np.maximum(present.replicates, 1)
    ratios = np.where(present.replicates >= 1, ratios, centres)
    if span is not None:
        centres, ratios = np.clip(centres, *span), np.clip(ratios, *span)
    means = Uncertain(centres[..., 0], ratios).estimates()
    return [
        EstimatedAmounts(count=count, sum=total, mean=mean if rows > 0.5 else None)
        for count, total, mean, rows in zip(
            counts, sums.estimates(), means, present.estimate.ravel(), strict=True
        )
    ]


def _assumed(imputed: Uncertain, recorded: Floats, blanks: Part) -> list[AssumedTotals]:
    amounts, present = blanks.amounts[:, 1:2, None], blanks.amounts[:, 2:, None] > 0
    least = amounts.min(axis=-1, where=present, initial=_LARGEST)
    most = amounts.max(axis=-1, where=present, initial=-_LARGEST)
    parts = _estimated(imputed, (least, most))
    wholes = _estimated(imputed + Uncertain(recorded, recorded[..., None]), None)
    return [AssumedTotals(imputed=p, total=w) for p, w in zip(parts, wholes, strict=True)]


def _largest(imputed: Predictions, amounts: Floats) -> list[LargeRow]:
    order = np.argsort(-np.abs(amounts), kind="stable")[:_LARGEST_ROWS]
    return [
        LargeRow(
            row=imputed.rows[i],
            id=None if imputed.ids is None else imputed.ids[int(i)],
            amount=amounts[i],
            segment=imputed.segments[imputed.best[i]],
            confidence=imputed.confidence[i],
        )
        for i in order
        if amounts[i]
    ]


def _joined(levels: tuple[str | None, ...]) -> str | None:
    return " / ".join(level or "" for level in levels) if any(levels) else None


def add_up(
    frame: pl.DataFrame,
    query: TotalsQuery,
    table: ScoredTable,
    imputed: Predictions,
    odds: Floats | None,
) -> Totals:
    """`odds` are the fit's own."""
    column = None if query.column is None else find_column(query.column, frame.columns, "column")
    measures, (keys, cells) = _measures(frame, column), split(frame, query)
    levels = keys.rows() if query.by else [()]
    if column is not None:
        refuse_mixed_currencies(frame, column, cells)
    segments, codes = table.labels.segments, table.labels.codes
    if len(levels) * len(segments) > _MOST_ITEMS:
        raise SpecError(
            f"{len(levels):,} levels of `by` times {len(segments):,} segments is more than "
            f"{_MOST_ITEMS:,} totals. Choose a longer period or a coarser column.",
            "by",
        )
    counted = (cells >= 0) & table.labels.known
    index = cells[counted] * len(segments) + codes[counted]
    recorded = sum_by(index, measures[:, counted].T, len(levels) * len(segments))
    recorded = recorded.reshape(len(levels), len(segments), len(measures)).swapaxes(1, 2)
    sums, items = ImputedSums(table, odds, ASSUMPTIONS), {}
    positions = positions_among(table.unlabelled, len(frame))
    for batch in batches(cells, len(levels), len(measures) * len(segments)):
        blanks, found = Part.of(positions, batch, measures), sums.of(measures, batch)
        assumed = (_assumed(found[a], recorded[batch.levels], blanks) for a in ASSUMPTIONS)
        places = product(batch.levels.tolist(), range(len(segments)))
        for (level, k), at_random, by_segment in zip(places, *assumed, strict=True):
            items[level, k] = SegmentTotals(
                by=_joined(levels[level]),
                levels=list(levels[level]),
                segment=segments[k],
                recorded=_amounts(recorded[level, :, k]),
                at_random=at_random,
                by_segment=by_segment,
            )
    source = measures[:, cells >= 0].sum(axis=1)
    amounts = (measures[1] * (cells >= 0))[imputed.rows] if column else np.zeros(0)
    return Totals(
        column=column,
        by=keys.columns,
        assumption=assumption_behind(odds),
        spot_checked=rests_on_answers(table.covered),
        source=_amounts(source),
        blank_amounts=round(source[0] - source[-1]),
        items=[items[place] for place in sorted(items)],
        largest_imputed=_largest(imputed, amounts),
    )
