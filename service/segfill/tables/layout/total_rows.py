"""Recognises a report's total rows, which must never be taken for records."""

import re
from functools import cache
from typing import get_args

import numpy as np
import polars as pl

from segfill.tables.columns.numbers import is_number, parse_number
from segfill.tables.columns.reading import BLANKS, QUANTITY_BLANKS, ColumnReading
from segfill.tables.layout.grid import Grid, Line
from segfill.tables.options import DecimalMark
from segfill_models.base import Booleans, Floats, Integers
from segfill_models.columns.spelling import fold

_MENTIONS = (
    r"(?i)total|ｔｏｔａｌ|計\s*[:：]?\s*$"
    r"|^\s*(?:sum|summe|gesamt\w*|zwischensumme|average|mean|count|平均)\W*$"
)
_ENDING = r"(?: ?\(.*\))?[\W_]*"
_CERTAIN = re.compile(
    r"[\W_]*(?:(?:grand|sub|report|overall)[- ]?totals?|totals|total general|total général"
    rf"|[合小総] ?計|総合計|gesamtsumme|gesamtergebnis|zwischensumme){_ENDING}"
)
# These are also names: Total is an oil company, and Total Wine a shop.
_LIKELY = re.compile(rf"[\W_]*(?:total|totale|sum|summe|gesamt|計){_ENDING}")
_OF_A_GROUP = re.compile(
    r"(?:sub-?)?totals?\b\W*(?:for )?(.+)|(.+?)\W*(?:\b(?:sub-?)?total|[合小集 ]計):?"
)
_STATISTIC = re.compile(r"(?:average|mean|count|平均)\W*")
_ROW_COUNT = re.compile(r"\W*\d[\d,]* ?(?:records?|rows?|items?|件)\W*")
_MOST_REPEATS = 1000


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
        if not (words := _words(line)):
            continue
        likely, at_an_end = _LIKELY.fullmatch(words[0]), not first < line.index < last
        sparse = 2 * len(line.filled) <= grid.cells.width
        if _CERTAIN.fullmatch(words[0]):
            is_total = True
        elif len(words) > 2:
            continue
        elif _STATISTIC.fullmatch(words[0]):
            is_total = len(words) == 1 and bool(totals[line.index - 1])
        elif likely and len(words) == 1 and (at_an_end or sparse):
            is_total = True
        else:
            named = any(_LIKELY.fullmatch(w) or _OF_A_GROUP.fullmatch(w) for w in words)
            is_total = bool(_CERTAIN.fullmatch(words[-1])) or (
                named and (_names_group_above(grid, line, words) or sums.match(line, previous))
            )
        if is_total:
            totals[line.index], previous = True, line.index
        elif likely:
            doubtful.append(f"Kept {line}, as data: it is not the sum of the rows above.")
    return totals, doubtful[:1]


def _mentions(grid: Grid) -> Booleans:
    """Lines that speak of a total in their first two cells, or anywhere after a blank first one."""
    mentions = np.zeros(len(grid.cells), bool)
    indented = grid.cells.to_series().is_null()
    for index, column in enumerate(grid.cells):
        cells = column if index < 2 else column.filter(indented)
        counts = cells.filter(cells.str.contains(_MENTIONS)).value_counts().iter_rows()
        # A name that fills thousands of rows, such as Total Rewards, is a category.
        if rare := [c for c, n in counts if n <= _MOST_REPEATS or _CERTAIN.fullmatch(fold(c))]:
            mentions[(column.is_in(rare) & (indented | (index < 2))).arg_true()] = True
    return mentions


def _words(line: Line) -> list[str]:
    """The cells that are not amounts, counts of rows or blanks."""
    cells = [fold(cell) for cell in line.filled.values() if not is_number(cell)]
    blanks = BLANKS | QUANTITY_BLANKS
    return [cell for cell in cells if cell not in blanks and not _ROW_COUNT.fullmatch(cell)]


def _names_group_above(grid: Grid, line: Line, words: list[str]) -> bool:
    """Excel's own subtotals put `West Total` under the last row that says `West`."""
    group = _OF_A_GROUP.fullmatch(words[0]) if len(words) == 1 else None
    above = grid.line(line.index - 1).filled.values()
    return group is not None and (group[1] or group[2]) in map(fold, above)


class _RunningSums:
    """Sums of each column over the records, worked out when first asked for."""

    def __init__(self, cells: pl.DataFrame, records: Booleans) -> None:
        self._cells, self._records = cells, records
        self._running = cache(self._sums_and_terms)

    def match(self, line: Line, previous: int) -> bool:
        """Whether a line's numbers add up all rows above it, or those since the previous total."""
        numbers = {column: cell for column, cell in line.filled.items() if is_number(cell)}
        for start in {0, previous}:
            sums = [c for i, c in numbers.items() if self._adds_up(i, c, start, line.index)]
            # One small number can match by chance; a sum in the hundreds hardly does.
            if sums and (len(sums) == len(numbers) or max(map(len, sums)) > 2):
                return True
        return False

    def _adds_up(self, column: int, cell: str, start: int, stop: int) -> bool:
        for mark in get_args(DecimalMark):
            if total := parse_number(cell, mark):
                sums, terms = self._running(column, mark)
                if terms[stop] - terms[start] > 1 and abs(sums[stop] - sums[start] - total) < 0.011:
                    return True
        return False

    def _sums_and_terms(self, column: int, mark: DecimalMark) -> tuple[Floats, Integers]:
        reading = ColumnReading(name="", type="number", decimal=mark)
        values = reading.values(self._cells.to_series(column)).to_numpy()
        terms = np.where(self._records & np.isfinite(values), values, 0)
        return np.cumsum(terms), np.cumsum(terms != 0)
