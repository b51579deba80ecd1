"""Writes a frame as an xlsx workbook, a row at a time."""

import math
import re
from collections.abc import Callable
from functools import cache
from typing import IO, Any

import polars as pl
import xlsxwriter

from segfill.abandonment import stop_if_abandoned
from segfill.tables.errors import TableError
from segfill_models.columns.values import as_text

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS, _DIGITS = 1_048_576, 16_384, 32_767, 15
_NUMERAL = r"^-?[0-9]+(?:\.[0-9]+)?$"
_CellWriter = Callable[[int, int, Any], object]


def check_fits_a_sheet(frame: pl.DataFrame) -> None:
    if len(frame) >= _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
        raise TableError(
            f"{len(frame):,} rows of {frame.width:,} columns do not fit in an xlsx sheet. "
            "Ask for csv or parquet."
        )
    for column in frame.select(pl.col(pl.String)):
        if len(rows := (column.str.len_chars() > _CELL_CHARACTERS).arg_true()):
            raise TableError(
                f"Row {rows[0]} of column {column.name!r} is too long for an xlsx cell. "
                "Ask for csv or parquet."
            )


def write_spreadsheet(frame: pl.DataFrame, file: IO[bytes]) -> None:
    """No text is ever written as a formula or a link."""
    with xlsxwriter.Workbook(file, {"constant_memory": True, "remove_timezone": True}) as book:
        sheet = _Sheet(book)
        columns = [_exact_in_excel(column) for column in frame]
        writers = [sheet.writer_for(column) for column in columns]
        sheet.write_header(columns)
        for row, cells in enumerate(pl.DataFrame(columns).iter_rows(), 1):
            stop_if_abandoned()
            for column, cell in enumerate(cells):
                if cell is not None:
                    writers[column](row, column, cell)


def _exact_in_excel(column: pl.Series) -> pl.Series:
    """Text in place of what Excel would round or cannot show."""
    dtype = column.dtype
    if dtype == pl.Float32:  # Widened directly, 0.9 would show as 0.899999976.
        return column.cast(pl.String).cast(pl.Float64)
    if dtype.is_integer() and (column.cast(pl.Float64).abs() >= 10**_DIGITS).any():
        return as_text(column)
    if dtype in (pl.Date, pl.Datetime):
        return as_text(column) if (~column.dt.year().is_between(1901, 9999)).any() else column
    return column if dtype.is_integer() or dtype in (pl.Float64, pl.Boolean) else as_text(column)


def _numerals_survive(text: pl.Series) -> bool:
    """Whether Excel can hold every plain number in a column of text digit for digit."""
    numerals = text.filter(text.str.contains(_NUMERAL))
    altered = numerals.str.contains(r"^-?0[0-9]|^-0\.?0*$")
    return not (altered | (numerals.str.count_matches("[0-9]") > _DIGITS)).any()


class _Sheet:
    def __init__(self, book: Any) -> None:
        self._sheet = book.add_worksheet()
        self._bold = book.add_format({"bold": True})
        self._format = cache(lambda code: book.add_format({"num_format": code}))
        self._numeral = re.compile(_NUMERAL.replace("$", r"\Z"))

    def write_header(self, columns: list[pl.Series]) -> None:
        self._sheet.freeze_panes(1, 0)
        for index, column in enumerate(columns):
            texts = [column.name, *as_text(column.head(100)).drop_nulls()]
            self._sheet.set_column(index, index, min(max(map(len, texts)) + 3, 50))
            self._text(0, index, column.name, self._bold)

    def writer_for(self, column: pl.Series) -> _CellWriter:
        if column.dtype == pl.String:
            return self._text_or_number if _numerals_survive(column) else self._text
        if column.dtype.is_temporal():
            shown = self._format("yyyy-mm-dd" + " hh:mm:ss" * (column.dtype != pl.Date))
            return lambda row, index, cell: self._sheet.write_datetime(row, index, cell, shown)
        write_boolean: _CellWriter = self._sheet.write_boolean
        return write_boolean if column.dtype == pl.Boolean else self._number

    def _number(self, row: int, column: int, cell: float) -> None:
        if math.isfinite(cell):
            self._sheet.write_number(row, column, cell)
        elif math.isinf(cell):
            self._text(row, column, str(cell))

    def _text(self, row: int, column: int, cell: str, style: object = None) -> None:
        if cell.startswith("<r>") and cell.endswith("</r>"):
            # XlsxWriter would take this for its own markup, unless it comes in parts.
            self._sheet.write_rich_string(row, column, cell[0], cell[1], cell[2:])
        else:
            self._sheet.write_string(row, column, cell, style)

    def _text_or_number(self, row: int, column: int, cell: str) -> None:
        if not self._numeral.match(cell):
            self._text(row, column, cell)
            return
        decimals = len(cell.partition(".")[2])
        shown = self._format("0." + "0" * decimals if decimals else "0")
        self._sheet.write_number(row, column, float(cell), shown)
