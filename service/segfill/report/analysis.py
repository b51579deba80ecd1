"""The charts for analysts in the report on a segment fit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from segfill.display import fixed, number, percent
from segfill.report import curves, rows
from segfill_models.segment.model import SegmentModel
from segfill_models.segment.schemas import (
    ColumnSignal,
    ConfusionCell,
    MissingnessReport,
    SegmentShares,
)

_CHARTED_SEGMENTS = 15
_MATRIX_SEGMENTS = 8
_CHARTED_COLUMNS = 10


@dataclass(frozen=True)
class Confusion:
    segments: list[str]
    counts: list[list[int]]
    """By actual and predicted segment. A last column, if any, counts all other predictions."""


def contents(model: SegmentModel, missingness: MissingnessReport) -> dict[str, object]:
    evaluation, segments = model.evaluation, model.summary.segments
    scores = evaluation.held_out
    by_size = sorted(scores.per_segment, key=lambda score: -score.support)
    charted = [score.segment for score in by_size[:_CHARTED_SEGMENTS]]
    codes, draws = [segments.index(segment) for segment in charted], model.densities()
    f1 = np.column_stack([draws.macro_f1, draws.f1[:, codes]])
    sampled = [scores.sampled_macro_f1, *(score.sampled_f1 for score in by_size[: len(codes)])]
    f1_values = [fixed(found.estimate if found else None) for found in sampled]
    effects = None
    if draws.effects is not None:
        shown = draws.effects[:, codes]
        effects = rows.densities(charted, list(map(number, shown.mean(axis=0))), shown)
    shares = {share.segment: share for share in missingness.shares}
    return {
        "by_size": by_size,
        "charted": len(charted),
        "share_of": {segment: _span(share) for segment, share in shares.items()},
        "trade_off": curves.trade_off(evaluation.trade_off),
        "calibration": curves.calibration(evaluation.calibration),
        "f1": rows.densities(["Macro average", *charted], f1_values, f1, within=(0, 1)),
        "f1_by_size": curves.f1_by_size(by_size) if len(by_size) > len(charted) else None,
        "effects": effects,
        "confusion": _confusion(scores.confusion, charted[:_MATRIX_SEGMENTS]),
        "shares": _shares([shares[segment] for segment in charted], missingness),
        "columns": _signals(evaluation.columns),
    }


def _span(share: SegmentShares) -> str:
    """The share under each assumption, or once if they agree."""
    ends = sorted([share.at_random.estimate, share.by_segment.estimate])
    return " to ".join(dict.fromkeys(percent(end, 1) for end in ends))


def _confusion(cells: Sequence[ConfusionCell], segments: list[str]) -> Confusion:
    counts: Counter[tuple[str, str | None]] = Counter()
    for cell in cells:
        counts[cell.actual, cell.predicted if cell.predicted in segments else None] += cell.rows
    others = [None] if any(counts[segment, None] for segment in segments) else []
    return Confusion(segments, [[counts[a, p] for p in [*segments, *others]] for a in segments])


def _shares(shares: Sequence[SegmentShares], report: MissingnessReport) -> rows.RowChart:
    return rows.intervals(
        [share.segment for share in shares],
        [percent(getattr(share, report.assumption).estimate, 1) for share in shares],
        {
            "tick": [share.labelled_only for share in shares],
            "dot": [share.at_random for share in shares],
            "square": [None if report.spot_checked else share.by_segment for share in shares],
        },
        tick_text=lambda share: f"{number(100 * share)}%",
        within=(0, 1),
    )


def _signals(columns: Sequence[ColumnSignal]) -> rows.RowChart | None:
    shown = columns[:_CHARTED_COLUMNS]
    names, shares = [signal.column for signal in shown], [signal.share for signal in shown]
    return rows.bars(names, shares, percent) if shown else None
