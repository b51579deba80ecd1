"""What the reports on the full-information fits show, each beside the complete-case answer."""

from collections.abc import Sequence
from itertools import combinations

from segfill.display import fixed, number, percent
from segfill.report import curves, rows
from segfill_models.base import Parameter
from segfill_models.fiml.contingency.model import TableSummary
from segfill_models.fiml.lifetime.model import LifetimeSummary
from segfill_models.fiml.normal.model import NormalSummary

_CHARTED_ROWS = 20
_MAPPED_COLUMNS = 25


def lifetime_contents(summary: LifetimeSummary) -> dict[str, object]:
    found, complete = _by_name(summary.parameters), _by_name(summary.complete_case)
    averages = {"Median lifetime": "median_lifetime", "Mean lifetime": "mean_lifetime"}
    return {
        "found": found,
        "complete": complete,
        "survival": curves.survival(summary.survival, found["median_lifetime"].estimate),
        "averages": rows.intervals(
            list(averages),
            [number(found[name].estimate) for name in averages.values()],
            _beside_complete_case(list(averages.values()), found, complete),
            within=(0, float("inf")),
        ),
    }


def normal_contents(summary: NormalSummary) -> dict[str, object]:
    found, complete = _by_name(summary.parameters), _by_name(summary.complete_case)
    pairs = {f"corr[{a},{b}]": f"{a} × {b}" for a, b in combinations(summary.columns, 2)}
    strongest = sorted(pairs, key=lambda name: -abs(found[name].estimate or 0))[:_CHARTED_ROWS]
    correlations = None
    if strongest:
        correlations = rows.intervals(
            [pairs[name] for name in strongest],
            [fixed(found[name].estimate) for name in strongest],
            _beside_complete_case(strongest, found, complete),
            within=(-1, 1),
        )
    gappiest = sorted(summary.columns, key=summary.observed.__getitem__)[:_MAPPED_COLUMNS]
    return {
        "found": found,
        "complete": complete,
        "correlations": correlations,
        "pair_count": len(pairs),
        "mapped": [column for column in summary.columns if column in gappiest],
    }


def table_contents(summary: TableSummary) -> dict[str, object]:
    found, complete = _by_name(summary.parameters), _by_name(summary.complete_case)
    cells = {f"p[{cell.row},{cell.column}]": cell for cell in summary.bounds}
    largest = set(sorted(cells, key=lambda name: -cells[name].lower)[:_CHARTED_ROWS])
    names = [name for name in cells if name in largest]
    return {
        "complete": complete,
        "cells": rows.intervals(
            [f"{cells[name].row} × {cells[name].column}" for name in names],
            [percent(found[name].estimate, 1) for name in names],
            _beside_complete_case(names, found, complete),
            tick_text=percent,
            within=(0, 1),
            bounds=[(cells[name].lower, cells[name].upper) for name in names],
        ),
    }


def _by_name(parameters: Sequence[Parameter]) -> dict[str, Parameter]:
    return {parameter.name: parameter for parameter in parameters}


def _beside_complete_case(
    names: Sequence[str], found: dict[str, Parameter], complete: dict[str, Parameter]
) -> rows.Series:
    series: rows.Series = {"dot": [found[name] for name in names]}
    return series | {"square": list(map(complete.get, names))} if complete else series
