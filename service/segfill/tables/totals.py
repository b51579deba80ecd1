"""Totals as a table that a person can read."""

import math

import polars as pl

from segfill.tables.layout.names import named_uniquely
from segfill_models.segment.schemas import SegmentTotals, Totals

_ROW_DECIMALS, _FEWEST_DECIMALS, _FEWEST_FIGURES = 1, 2, 4


def _figures(item: SegmentTotals, measure: str, assumption: str) -> list[float | None]:
    """Recorded, estimated, low and high. The range spans the intervals under both assumptions."""
    both = [getattr(assumed.total, measure) for assumed in (item.at_random, item.by_segment)]
    own = getattr(getattr(item, assumption).total, measure)
    low, high = min(found.lower for found in both), max(found.upper for found in both)
    return [getattr(item.recorded, measure), own.estimate, low, high]


def _decimals(values: pl.Series) -> int:
    """Cents, or more for amounts so small that cents would hide them."""
    largest = max(values.drop_nulls().abs(), default=0) or 1
    return max(_FEWEST_DECIMALS, _FEWEST_FIGURES - math.ceil(math.log10(largest)))


def totals_table(totals: Totals, label_column: str) -> pl.DataFrame:
    """One rounded row for each segment within each level of `by`."""
    items = totals.items
    columns = [
        pl.Series(name, [item.levels[place] for item in items], pl.String)
        for place, name in enumerate(totals.by)
    ]
    columns.append(pl.Series(label_column, [item.segment for item in items], pl.String))
    measures = {"count": "Rows"} | ({"sum": totals.column} if totals.column else {})
    for measure, name in measures.items():
        rows = [_figures(item, measure, totals.assumption) for item in items]
        for place, part in enumerate(["recorded", "estimated", "low", "high"]):
            values = pl.Series(f"{name} {part}", [row[place] for row in rows], pl.Float64)
            decimals = _ROW_DECIMALS if measure == "count" else _decimals(values)
            is_whole = (measure, part) == ("count", "recorded")
            columns.append(values.cast(pl.Int64) if is_whole else values.round(decimals))
    if totals.column:
        means = [getattr(item, totals.assumption).total.mean for item in items]
        values = pl.Series(f"{totals.column} mean", [m and m.estimate for m in means], pl.Float64)
        columns.append(values.round(_decimals(values)))
    return named_uniquely(columns)
