"""Merged cells, which count for every row and column that they span.

The layout is found before they are spread, since a title across the sheet would pass for a header.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
import polars as pl

from segfill.tables.errors import TableError
from segfill.tables.layout.grid import MARGIN_ROWS, Grid, Line, Span
from segfill.tables.layout.margins import find_header, value_among
from segfill_models.base import Booleans

_MOST_HEADER_ROWS = 3


def spread(cells: pl.DataFrame, merges: Sequence[Span]) -> pl.DataFrame:
    """The cells with each merged one's text in all that it spans."""
    height, width = cells.shape
    inside = [
        Span(top, left, min(bottom, height - 1), min(right, width - 1))
        for top, left, bottom, right in merges
        if 0 <= top < height and 0 <= left < width
    ]
    if sum(len(merge.rows) * len(merge.columns) for merge in inside) > height * width:
        raise TableError("Some merged cells overlap. Unmerge them.")
    as_list = cache(lambda column: cells.to_series(column).to_list())
    for merge in inside:
        texts = [as_list(merge.left)[merge.top]] * len(merge.rows)
        for column in merge.columns:
            as_list(column)[merge.top : merge.bottom + 1] = texts
    changed = {column for merge in inside for column in merge.columns}
    return cells.with_columns(pl.Series(cells.columns[c], as_list(c), pl.String) for c in changed)


def find_lowest_header(grid: Grid, header_line: int | None) -> Line:
    """The header, or the lowest row of one that merged cells carry over several."""
    downwards = [merge._replace(right=merge.left) for merge in grid.merges]
    top = Grid(spread(grid.cells.head((header_line or 0) + MARGIN_ROWS), downwards), grid.widths)
    header = find_header(top, header_line)
    for below in [] if header_line else top.lines(header.index + 1, MARGIN_ROWS):
        if not _continues_header(below, header, grid.merges):
            break
        header = below
    return header


def _continues_header(line: Line, above: Line, merges: Sequence[Span]) -> bool:
    if value_among(line):
        return False
    merges = [m for m in merges if above.index in m.rows and m.left in above.filled]
    if any(line.index in merge.rows and len(merge.rows) <= _MOST_HEADER_ROWS for merge in merges):
        return True
    # Else every name above must be a group's: a row of data can also lie under one merged name.
    groups = {m.left for m in merges if m.right > m.left and set(m.columns) <= line.filled.keys()}
    return groups == above.filled.keys()


def headers_of(cells: pl.DataFrame, row: int, merges: Sequence[Span]) -> list[str | None]:
    """A row of spread cells. A name that repeats takes on the merged one above it: `Q1 Amount`."""
    headers = list(cells.row(row))
    repeats = Counter(headers)
    for merge in merges:
        if merge.bottom == row - 1 and merge.left >= 0:
            for column in merge.columns[: max(0, cells.width - merge.left)]:
                if headers[column] and repeats[headers[column]] > 1 and cells[row - 1, column]:
                    headers[column] = f"{cells[row - 1, column]} {headers[column]}"
    return headers


def headings(grid: Grid, header: Line) -> Booleans:
    """Lines that are one cell across the whole table, as over a section of a report."""
    found = np.zeros(len(grid.cells), bool)
    first, last = min(header.filled), max(header.filled)
    for merge in grid.merges:
        if merge.left <= first < last <= merge.right:
            found[merge.top : merge.bottom + 1] = True
    return found
