"""Charts with a row for each label: densities, intervals and bars on one horizontal scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter1d

from segfill.display import number
from segfill.report.drawing import BLUE, FAINT, GREY, ORANGE, marks
from segfill_models.base import Estimate, Floats, Parameter

Shape = Literal["dot", "square", "tick"]
Span = tuple[float, float]
Series = dict[Shape, Sequence[Estimate | Parameter | float | None]]

_GRID_POINTS = 200
_COLOURS: dict[Shape, str] = {"dot": BLUE, "square": ORANGE, "tick": "#1c2530"}


@dataclass(frozen=True)
class RowChart:
    """The page sets `labels` and `values` beside the rows of `svg`, and `ticks` under it."""

    labels: Sequence[str]
    values: Sequence[str]
    svg: Markup
    ticks: list[tuple[float, str]]
    """Each tick's distance from the left, from 0 to 1, and its text."""


def densities(
    labels: Sequence[str], values: Sequence[str], draws: Floats, within: Span | None = None
) -> RowChart:
    """A smoothed density for each column of `draws`, each scaled to its own peak."""
    draws = np.asarray(draws, float)
    span = _padded(draws[np.isfinite(draws)], within)

    def draw(axes: Axes) -> None:
        for row, column in enumerate(draws.T):
            if len(column := column[np.isfinite(column)]):
                x, height = _density(column, span)
                axes.fill_between(
                    x, row + 0.9, row + 0.9 - 0.75 * height, fc="#b3d5e8", ec=BLUE, lw=1.25
                )

    return _chart(labels, values, draw, span, _brief)


def intervals(
    labels: Sequence[str],
    values: Sequence[str],
    series: Series,
    tick_text: Callable[[float], str] | None = None,
    within: Span | None = None,
    bounds: Sequence[Span] = (),
) -> RowChart:
    """In each row, a mark and its interval for every series, over a band for the row's bounds."""
    points = {shape: np.array([_ends(e) for e in found], float) for shape, found in series.items()}
    everything = np.concatenate([np.ravel(bounds), *map(np.ravel, points.values())])
    span = _padded(everything[np.isfinite(everything)], within)

    def draw(axes: Axes) -> None:
        for row, (lower, upper) in enumerate(bounds):
            axes.fill_between([lower, upper], row + 0.1, row + 0.9, color=GREY, alpha=0.16, lw=0)
        for lane, (shape, ends) in enumerate(points.items(), 1):
            y = np.arange(len(labels)) + lane / (len(points) + 1)
            axes.hlines(y, ends[:, 1], ends[:, 2], _COLOURS[shape], linewidth=2)
            # Marks are the caps of very short lines, since those keep their shape when stretched.
            reach, width = (0.1, 2) if shape == "tick" else (0.001, 8)
            cap = {"dot": "round", "square": "projecting", "tick": "butt"}[shape]
            axes.vlines(
                ends[:, 0],
                y - reach,
                y + reach,
                _COLOURS[shape],
                lw=width,
                capstyle=cap,
                clip_on=False,
            )

    return _chart(labels, values, draw, span, tick_text or _brief)


def bars(labels: Sequence[str], amounts: Sequence[float], text: Callable[[float], str]) -> RowChart:
    def draw(axes: Axes) -> None:
        axes.barh(np.arange(len(labels)) + 0.5, amounts, 0.45, color=BLUE)

    return _chart(labels, list(map(text, amounts)), draw, (0, 1.05 * max(amounts) or 1), text)


def _chart(
    labels: Sequence[str],
    values: Sequence[str],
    draw_rows: Callable[[Axes], None],
    span: Span,
    tick_text: Callable[[float], str],
) -> RowChart:
    low, high = span
    spots = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)).round(12)
    ticks = [float(spot) for spot in spots if low <= spot <= high]

    def draw(axes: Axes) -> None:
        colours = [GREY if tick == 0 else FAINT for tick in ticks]
        axes.vlines(ticks, 0, len(labels), colours, linewidth=1, zorder=0, clip_on=False)
        draw_rows(axes)
        axes.set(xlim=span, ylim=(len(labels), 0))

    placed = [((tick - low) / (high - low), tick_text(tick)) for tick in ticks]
    return RowChart(labels, values, marks(draw), placed)


def _brief(tick: float) -> str:
    """Short enough for five to fit across a phone."""
    for unit, size in [("bn", 1e9), ("m", 1e6), ("k", 1e3)]:
        if size <= abs(tick) < 1000 * size:
            return number(tick / size) + unit
    return number(tick)


def _ends(found: Estimate | Parameter | float | None) -> tuple[float | None, ...]:
    if isinstance(found, Estimate | Parameter):
        return found.estimate, found.lower, found.upper
    return found, None, None


def _padded(values: Floats, within: Span | None) -> Span:
    low, high = (float(values.min()), float(values.max())) if len(values) else (0, 1)
    margin = max(0.06 * (high - low), 0.02 * max(abs(low), abs(high))) or 1
    least, most = within or (-np.inf, np.inf)
    return max(low - margin, least), min(high + margin, most)


def _density(draws: Floats, span: Span) -> tuple[Floats, Floats]:
    """A Gaussian kernel estimate with Scott's bandwidth, and never too thin to see."""
    bandwidth = max(draws.std() * len(draws) ** -0.2, (span[1] - span[0]) / 500)
    reach = max(draws.min() - 3 * bandwidth, span[0]), min(draws.max() + 3 * bandwidth, span[1])
    counts, edges = np.histogram(draws, _GRID_POINTS, reach)
    smooth = gaussian_filter1d(counts.astype(float), bandwidth / (edges[1] - edges[0]))
    return (edges[:-1:2] + edges[1::2]) / 2, smooth[::2] / smooth.max()
