"""Charts with a row for each label: densities, intervals and bars on one horizontal scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from segfill.display import number
from segfill_models.base import Estimate, Floats, Parameter

Shape = Literal["dot", "square", "tick"]
Span = tuple[float, float]
Series = dict[Shape, Sequence[Estimate | Parameter | float | None]]
Mark = tuple[str, ArrayLike, ArrayLike]
"""A class in the style sheet, and the values and row positions of the points that it joins."""

_GRID_POINTS = 200


@dataclass(frozen=True)
class RowChart:
    """The page sets `labels` and `values` beside the rows of `paths`, and `ticks` under them."""

    labels: Sequence[str]
    values: Sequence[str]
    paths: list[tuple[str, str]]
    """Each mark's class and SVG path, in a box that is 100 wide and 100 high for each row."""
    ticks: list[tuple[float, str]]
    """Each tick's distance from the left, from 0 to 1, and its text."""


def _brief(tick: float) -> str:
    """Short enough for five to fit across a phone."""
    for unit, size in [("bn", 1e9), ("m", 1e6), ("k", 1e3)]:
        if size <= abs(tick) < 1000 * size:
            return number(tick / size) + unit
    return number(tick)


def densities(
    labels: Sequence[str], values: Sequence[str], draws: Floats, within: Span | None = None
) -> RowChart:
    """A smoothed density for each column of `draws`, each scaled to its own peak."""
    draws = np.asarray(draws, float)
    span = _padded(draws[np.isfinite(draws)], within)
    marks: list[Mark] = []
    for row, column in enumerate(draws.T):
        if len(column := column[np.isfinite(column)]):
            x, height = _density(column, span)
            marks.append(("density", np.pad(x, 1, "edge"), row + 0.9 - 0.75 * np.pad(height, 1)))
    return _chart(labels, values, marks, span, _brief)


def intervals(
    labels: Sequence[str],
    values: Sequence[str],
    series: Series,
    tick_text: Callable[[float], str] = _brief,
    within: Span | None = None,
    bounds: Sequence[Span] = (),
) -> RowChart:
    """In each row, a mark and its interval for every series, over a band for the row's bounds."""
    points = {shape: np.array([_ends(e) for e in found], float) for shape, found in series.items()}
    everything = np.concatenate([np.ravel(bounds), *map(np.ravel, points.values())])
    span = _padded(everything[np.isfinite(everything)], within)
    marks = [_box("band", ends, row, 0.4) for row, ends in enumerate(bounds)]
    for lane, (shape, ends) in enumerate(points.items(), 1):
        for row, (estimate, *interval) in enumerate(ends):
            y = row + lane / (len(points) + 1)
            # Dots and squares are the caps of lines of no length, which no stretching distorts.
            reach = 0.1 if shape == "tick" else 0
            marks += [(f"{shape} interval", interval, y), (shape, estimate, [y - reach, y + reach])]
    return _chart(labels, values, marks, span, tick_text)


def bars(labels: Sequence[str], amounts: Sequence[float], text: Callable[[float], str]) -> RowChart:
    marks = [_box("bar", (0, amount), row, 0.225) for row, amount in enumerate(amounts)]
    return _chart(labels, list(map(text, amounts)), marks, (0, 1.05 * max(amounts) or 1), text)


def _box(style: str, ends: Span, row: int, reach: float) -> Mark:
    return style, np.repeat(ends, 2), row + 0.5 + reach * np.array([-1, 1, 1, -1])


def _chart(
    labels: Sequence[str],
    values: Sequence[str],
    marks: list[Mark],
    span: Span,
    tick_text: Callable[[float], str],
) -> RowChart:
    low, high = span
    spots = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)).round(12)
    ticks = [float(spot) for spot in spots if low <= spot <= high]
    grid: list[Mark] = [("grid" if tick else "zero", tick, [0, len(labels)]) for tick in ticks]
    paths = []
    for style, x, y in grid + marks:
        across = np.interp(np.asarray(x), span, (0, 1))
        points = 100 * np.column_stack(np.broadcast_arrays(across, y))
        if np.isfinite(points).all():
            paths.append((style, "M" + "L".join(f"{x:.2f} {y:.1f}" for x, y in points)))
    placed = [((tick - low) / (high - low), tick_text(tick)) for tick in ticks]
    return RowChart(labels, values, paths, placed)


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
