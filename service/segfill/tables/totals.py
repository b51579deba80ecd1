"""Recognises a report's total rows, which must never be taken for records."""

import re
from typing import get_args

import numpy as np
import polars as pl

from segfill.tables.grid import Grid, Line
from segfill.tables.numbers import is_number, parse_number
from segfill.tables.options import DecimalMark
from segfill.tables.reading import BLANKS, QUANTITY_BLANKS, ColumnReading
from segfill_models.base import Booleans, Floats
from segfill_models.text import fold

_MENTIONS = r"(?i)total|ｔｏｔａｌ|計\s*[:：]?\s*$|^\s*(?:sum|summe|gesamt\w*|zwischensumme)\W*$"
_ENDING = r"(?: ?\(.*\))? ?:?"
_CERTAIN = re.compile(
    rf"[\W_]*(?:(?:grand|sub|report|overall)[- ]?totals?|totals|total general|total général"
    rf"|[合小総] ?計|総合計|gesamtsumme|gesamtergebnis|zwischensumme){_ENDING}[\W_]*"
)
# These are also names: Total is an oil company, and Total Wine a shop.
_LIKELY = re.compile(rf"[\W_]*(?:total|totale|sum|summe|gesamt|計){_ENDING}[\W_]*")
_POSSIBLE = re.compile(r"(?:grand |sub-?)?totals?\b.*|.*\b(?:sub-?)?totals?:?|.*計")


def total_rows(grid: Grid, data: Booleans) -> tuple[Booleans, list[str]]:
    """Which of the `data` lines are totals, and a note if one that says so was kept."""
    totals, doubtful = np.zeros_like(data), []
    candidates = np.flatnonzero(_mentions(grid) & data)
    if not len(candidates) or grid.cells.width == 1:
        return totals, []
    records = data.copy()
    records[candidates] = False
    first, last = records.argmax(), len(records) - records[::-1].argmax()
    sums, previous = _RunningSums(grid.cells, records), 0
    for line in map(grid.line, candidates.tolist()):
        words = [fold(cell) for cell in line.filled.values() if not is_number(cell)]
        words = [word for word in words if word not in BLANKS | QUANTITY_BLANKS]
        if not 1 <= len(words) <= 2:
            continue
        bare = len(words) == 1 and bool(_LIKELY.fullmatch(words[0]))
        at_an_end = not first < line.index < last
        if (
            any(map(_CERTAIN.fullmatch, words))
            or (bare and (at_an_end or 2 * len(line.filled) <= grid.cells.width))
            or (
                any(_LIKELY.fullmatch(word) or _POSSIBLE.fullmatch(word) for word in words)
                and sums.are_matched_by(line, previous)
            )
        ):
            totals[line.index], previous = True, line.index
        elif bare:
            doubtful.append(line)
    return totals, [
        f"Kept {line}, as data: it is not the sum of the rows above." for line in doubtful[:1]
    ]


def _mentions(grid: Grid) -> Booleans:
    """Lines whose first cell speaks of a total, or whose second does, after a group's name."""
    cells = pl.DataFrame([grid.leading, *grid.cells.get_columns()[1:2]])
    mentions = cells.select(pl.any_horizontal(pl.all().str.contains(_MENTIONS)))
    return mentions.to_series().fill_null(False).to_numpy()


class _RunningSums:
    """Sums of each column over the records, worked out when first asked for."""

    def __init__(self, cells: pl.DataFrame, records: Booleans) -> None:
        self._cells, self._records = cells, records
        self._counts = np.cumsum(records)
        self._sums: dict[tuple[int, str], Floats] = {}

    def are_matched_by(self, line: Line, previous: int) -> bool:
        """Whether a row's numbers add up all rows above it, or those since the previous total."""
        row = line.index
        numbers = {column: cell for column, cell in line.filled.items() if is_number(cell)}
        starts = [start for start in (0, previous) if self._counts[row] > self._counts[start]]
        for start in starts:
            matches = [self._adds_up(column, cell, start, row) for column, cell in numbers.items()]
            # One small number can match by chance; a sum in the hundreds hardly does.
            large = any(m and len(c) > 2 for m, c in zip(matches, numbers.values(), strict=True))
            if large or (matches and all(matches)):
                return True
        return False

    def _adds_up(self, column: int, cell: str, start: int, row: int) -> bool:
        for mark in get_args(DecimalMark):
            if total := parse_number(cell, mark):
                if (column, mark) not in self._sums:
                    reading = ColumnReading(name="", type="number", decimal=mark)
                    values = reading.values(self._cells.to_series(column)).to_numpy()
                    self._sums[column, mark] = np.cumsum(
                        np.where(self._records & np.isfinite(values), values, 0)
                    )
                running = self._sums[column, mark]
                if abs(running[row] - running[start] - total) <= 0.011:
                    return True
        return False
