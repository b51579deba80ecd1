"""Each segment's count, sum and mean in one table, recorded and imputed."""

import numpy as np
import polars as pl

from segfill_models.base import Floats, Integers
from segfill_models.columns.spelling import find_column
from segfill_models.columns.values import quantities
from segfill_models.errors import SpecError
from segfill_models.segment.bins import sum_by
from segfill_models.segment.estimation.conditions import split
from segfill_models.segment.estimation.currencies import refuse_mixed_currencies
from segfill_models.segment.estimation.estimator import Estimator, Uncertain, widened
from segfill_models.segment.estimation.scored_table import ScoredTable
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
from segfill_models.segment.spec import Assumption

_MOST_ITEMS = 20_000
_LARGEST_ROWS = 10
_ANY = (-np.inf, np.inf)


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


def _estimated(
    found: Uncertain, recorded: Floats | float, span: tuple[float, float]
) -> list[EstimatedAmounts]:
    """`span` bounds the means, which a correction of a few rows could otherwise overshoot."""
    estimate, replicates = found.estimate + recorded, found.replicates + recorded
    counts = Uncertain(estimate[0], replicates[:, 0]).estimates()
    if len(estimate) == 1:
        return [EstimatedAmounts(count=count, sum=None, mean=None) for count in counts]
    sums = Uncertain(estimate[1], replicates[:, 1]).estimates()
    centre = estimate[1] / np.maximum(estimate[2], 1e-300)
    # A replicate with less than one row has no mean of its own.
    ratios = np.where(
        replicates[:, 2] >= 1, replicates[:, 1] / np.maximum(replicates[:, 2], 1), centre
    )
    means = Uncertain(np.clip(centre, *span), np.clip(ratios, *span)).estimates()
    return [
        EstimatedAmounts(count=count, sum=total, mean=mean if present > 0.5 else None)
        for count, total, mean, present in zip(counts, sums, means, estimate[2], strict=True)
    ]


def _positions(cells: Integers, count: int) -> list[Integers]:
    """For each cell, where it occurs."""
    order = np.argsort(cells, kind="stable")
    return [*np.split(order, np.searchsorted(cells[order], np.arange(count)))[1:]]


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


def add_up(
    frame: pl.DataFrame,
    query: TotalsQuery,
    table: ScoredTable,
    imputed: Predictions,
    assumption: Assumption,
) -> Totals:
    column = None if query.column is None else find_column(query.column, frame.columns, "column")
    measures, (levels, cells) = _measures(frame, column), split(frame, query)
    if column is not None:
        refuse_mixed_currencies(frame, column, cells)
    segments, codes = table.labels.segments, table.labels.codes
    if len(levels) * len(segments) > _MOST_ITEMS:
        raise SpecError(
            f"{len(levels):,} levels of {query.by!r} by {len(segments):,} segments is more than "
            f"{_MOST_ITEMS:,} totals. Choose a longer period or a coarser column.",
            "by",
        )
    counted = (cells >= 0) & table.labels.known
    index = cells[counted] * len(segments) + codes[counted]
    recorded = sum_by(index, measures[:, counted].T, len(levels) * len(segments))
    estimators = [Estimator(table, "at_random"), Estimator(table, "by_segment")]

    def assumed(
        estimator: Estimator, known: Floats, unlabelled: Integers, held: Integers
    ) -> list[AssumedTotals]:
        found = widened(estimator.sums(measures, unlabelled, held), len(segments))
        gaps = measures[:, table.unlabelled[unlabelled]]
        seen = gaps[1, gaps[2] > 0] if column else []
        span = (np.min(seen), np.max(seen)) if len(seen) else _ANY
        pairs = zip(_estimated(found, 0, span), _estimated(found, known.T, _ANY), strict=True)
        return [AssumedTotals(imputed=part, total=whole) for part, whole in pairs]

    items = []
    for level, known, unlabelled, held in zip(
        levels,
        recorded.reshape(len(levels), len(segments), len(measures)),
        _positions(cells[table.unlabelled], len(levels)),
        _positions(cells[table.held], len(levels)),
        strict=True,
    ):
        at_random, by_segment = (assumed(e, known, unlabelled, held) for e in estimators)
        items += [
            SegmentTotals(
                by=level,
                segment=segment,
                recorded=_amounts(known[k]),
                at_random=at_random[k],
                by_segment=by_segment[k],
            )
            for k, segment in enumerate(segments)
        ]
    source = measures[:, cells >= 0].sum(axis=1)
    amounts = (measures[1] * (cells >= 0))[imputed.rows] if column else np.zeros(0)
    return Totals(
        column=column,
        assumption=assumption,
        source=_amounts(source),
        blank_amounts=round(source[0] - source[-1]),
        items=items,
        largest_imputed=_largest(imputed, amounts),
    )
