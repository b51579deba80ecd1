"""Recognises a report's total rows, which must never be taken for records."""

import re

import numpy as np
import polars as pl

from segfill.tables.errors import quoted
from segfill.tables.numbers import is_number, parse_number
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


def total_rows(
    cells: pl.DataFrame, leading: pl.Series, data: Booleans
) -> tuple[Booleans, list[str]]:
    """Which of the `data` rows are totals, and a note if one that says so was kept.

    `leading` is the first filled cell of each row.
    """
    totals, notes = np.zeros_like(data), []
    mentions = leading.str.contains(_MENTIONS)
    if cells.width > 2:  # A subtotal may follow the name of its group.
        mentions = mentions | cells.to_series(1).str.contains(_MENTIONS)
    candidates = np.flatnonzero(mentions.fill_null(False).to_numpy() & data)
    if not len(candidates):
        return totals, notes
    records = data.copy()
    records[candidates] = False
    first, last = records.argmax(), len(records) - records[::-1].argmax()
    sums, previous = _RunningSums(cells, records), 0
    for row, line in zip(candidates.tolist(), cells[candidates].rows(), strict=True):
        filled = {i: fold(cell) for i, cell in enumerate(line) if cell and cell.strip()}
        words = [
            cell
            for cell in filled.values()
            if not is_number(cell) and cell not in BLANKS | QUANTITY_BLANKS
        ]
        if not 1 <= len(words) <= 2 or cells.width == 1:
            continue
        bare = len(words) == 1 and bool(_LIKELY.fullmatch(words[0]))
        totals[row] = (
            any(map(_CERTAIN.fullmatch, words))
            or (bare and (not first < row < last or 2 * len(filled) <= cells.width))
            or (
                any(_LIKELY.fullmatch(word) or _POSSIBLE.fullmatch(word) for word in words)
                and sums.are_matched_by(filled, row, previous)
            )
        )
        if totals[row]:
            previous = row
        elif bare and not notes:
            notes.append(
                f"Line {row + 1}, {quoted(leading[row])}, was kept as data, because it does not "
                "add up the rows above it."
            )
    return totals, notes


class _RunningSums:
    """Sums of each column over the records, worked out when first asked for."""

    def __init__(self, cells: pl.DataFrame, records: Booleans) -> None:
        self._cells, self._records = cells, records
        self._counts = np.cumsum(records)
        self._sums: dict[tuple[int, str], Floats] = {}

    def are_matched_by(self, filled: dict[int, str], row: int, previous: int) -> bool:
        """Whether a row's numbers add up all rows above it, or those since the previous total."""
        numbers = {column: cell for column, cell in filled.items() if is_number(cell)}
        starts = [start for start in (0, previous) if self._counts[row] > self._counts[start]]
        for start in starts:
            matches = [self._adds_up(column, cell, start, row) for column, cell in numbers.items()]
            # One small number can match by chance; a sum in the hundreds hardly does.
            large = any(m and len(c) > 2 for m, c in zip(matches, numbers.values(), strict=True))
            if large or (matches and all(matches)):
                return True
        return False

    def _adds_up(self, column: int, cell: str, start: int, row: int) -> bool:
        for mark in (".", ","):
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
