"""Plots of one quantity against another."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, PercentFormatter

from segfill.display import number
from segfill.report.drawing import BLUE, GREY, ORANGE, plot
from segfill_models.base import Floats
from segfill_models.fiml.lifetime.model import SurvivalPoint
from segfill_models.records import Record
from segfill_models.segment.schemas import CalibrationBin, SegmentScore, TradeOffPoint

_LONG_TAIL = 15  # Medians, beyond which an even scale would hide where most lifetimes end.


def trade_off(points: Sequence[TradeOffPoint]) -> Markup | None:
    backed = [point for point in points if point.rows_filled and point.precision_lower is not None]
    if not backed:
        return None
    share, precision, lower = _columns(backed, "share_filled", "precision", "precision_lower")

    def draw(axes: Axes) -> None:
        axes.fill_between(share, lower, precision, color=BLUE, alpha=0.12, lw=0)
        axes.plot(share, precision, ".-", color=BLUE, lw=1.5, ms=3, label="Estimate", clip_on=False)
        axes.plot(share, lower, ".--", color=ORANGE, ms=3, label="At least", clip_on=False)
        floor = np.floor(10 * lower.min() - 0.3) / 10
        axes.set(xlim=(0, 1), ylim=(max(floor, 0), 1))
        axes.set(xlabel="Share of the gaps filled", ylabel="Filled labels that are right")
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
        _finish(axes)

    return plot(draw)


def calibration(bins: Sequence[CalibrationBin]) -> Markup:
    filled = [bin for bin in bins if bin.rows]
    confidence, accuracy, rows = _columns(filled, "confidence", "accuracy", "rows")

    def draw(axes: Axes) -> None:
        areas = 12 + 170 * rows / rows.max(initial=1)
        axes.scatter(
            confidence, accuracy, areas, BLUE, label="Held-out rows", zorder=3, clip_on=False
        )
        axes.plot([0, 1], [0, 1], ":", color=GREY, lw=2, label="Perfect calibration")
        axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Stated confidence", ylabel="Right in fact")
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
        _finish(axes)

    return plot(draw)


def f1_by_size(scores: Sequence[SegmentScore]) -> Markup:
    sizes, f1 = np.array([(s.support, s.f1.estimate) for s in scores if s.f1 and s.support]).T

    def draw(axes: Axes) -> None:
        axes.scatter(sizes, f1, 22, BLUE, alpha=0.6, lw=0, clip_on=False)
        axes.set(xscale="log", ylim=(0, 1), xlabel="Held-out rows in the segment", ylabel="F1")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: number(x)))
        narrow = bool(sizes.max() < 10 * sizes.min())
        axes.xaxis.set_minor_formatter(FuncFormatter(lambda x, _: number(x) * narrow))

    return plot(draw)


def survival(points: Sequence[SurvivalPoint], median: float | None) -> Markup:
    time = np.array([0, *(point.time for point in points)])
    chances = _columns(points, "estimate", "lower", "upper", "complete_case", "kaplan_meier")
    estimate, lower, upper, complete, kaplan_meier = (np.insert(c, 0, 1) for c in chances)

    def draw(axes: Axes) -> None:
        axes.fill_between(time, lower, upper, color=BLUE, alpha=0.15, lw=0)
        axes.plot(time, estimate, color=BLUE, lw=2, label="All rows used")
        if np.isfinite(complete[1:]).any():
            axes.plot(time, complete, "--", color=ORANGE, lw=2, label="Exact only")
        if np.isfinite(kaplan_meier[1:]).any():
            axes.step(time, kaplan_meier, where="post", color=GREY, lw=1, label="Kaplan–Meier")
        if median and time.max() > _LONG_TAIL * median:
            axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(median)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: number(x)))
        axes.set(xlim=(0, time.max()), ylim=(0, 1.01), xlabel="Time", ylabel="Still going")
        _finish(axes)

    return plot(draw)


def _columns(records: Sequence[Record], *fields: str) -> list[Floats]:
    return [np.array([getattr(record, name) for record in records], float) for name in fields]


def _finish(axes: Axes) -> None:
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.legend(
        loc="lower center", bbox_to_anchor=(0.45, 1.02), ncols=3, columnspacing=1, handletextpad=0.5
    )
