"""Writes a frame as a new workbook of one sheet, with true numbers, dates and times."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, time, timedelta
from functools import cache, lru_cache, partial
from typing import IO, Any

import polars as pl
import xlsxwriter

from segfill.abandonment import stop_if_abandoned
from segfill.tables.columns.dates import parse_clock, parse_date
from segfill.tables.columns.numbers import parse_number, sheet_format
from segfill.tables.columns.reading import ColumnReading
from segfill.tables.columns.respelling import moments_as_text, respelled, units_in
from segfill.tables.errors import TableError
from segfill.tables.formats.output import MEDIA_TYPES, Output, through_file
from segfill.tables.options import DecimalMark
from segfill_models.columns.values import as_text, is_date

SHEET_COLUMNS = 16_384
_SHEET_ROWS, _CELL_CHARACTERS, _DIGITS = 1_048_576, 32_767, 15
_FIRST_DAY = datetime(1900, 3, 1)  # Before it, Excel's calendar is a day out.
_WHOLE = re.compile(r"-?[0-9]+")
_CellWriter = Callable[[int, int, Any], object]
_parse_date = lru_cache(maxsize=4096)(parse_date)


def write_sheet(
    frame: pl.DataFrame, headers: Sequence[str], readings: Mapping[str, ColumnReading]
) -> Output:
    """Text is converted as `readings` say, and is never written as a formula or a link."""
    _check_fits(frame)
    return Output(through_file(partial(_write, frame, headers, readings)), MEDIA_TYPES["xlsx"])


def _check_fits(frame: pl.DataFrame) -> None:
    if len(frame) >= _SHEET_ROWS or frame.width > SHEET_COLUMNS:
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


def _write(
    frame: pl.DataFrame,
    headers: Sequence[str],
    readings: Mapping[str, ColumnReading],
    file: IO[bytes],
) -> None:
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = _Sheet(book)
        columns, writers = zip(
            *(sheet.prepare(c, readings.get(c.name)) for c in frame), strict=True
        )
        sheet.write_header(headers, columns)
        for row, cells in enumerate(pl.DataFrame(list(columns)).iter_rows(), 1):
            stop_if_abandoned()
            for column, cell in enumerate(cells):
                if cell is not None:
                    writers[column](row, column, cell)


class _AllDigits(float):
    """XlsxWriter formats a number to 16 digits, and some take 17."""

    def __format__(self, _spec: str) -> str:
        return float.__repr__(self).removesuffix(".0")


def _wholes_survive(text: pl.Series) -> bool:
    """Whether Excel can hold every whole number in a column of text digit for digit."""
    return not text.str.contains(rf"^(-?0[0-9]+|-0|-?[0-9]{{{_DIGITS + 1},}})$").any()


class _Sheet:
    def __init__(self, book: Any) -> None:
        self._sheet = book.add_worksheet()
        self._bold = book.add_format({"bold": True})
        self._format = cache(lambda code: book.add_format({"num_format": code}))

    def write_header(self, headers: Sequence[str], columns: Sequence[pl.Series]) -> None:
        self._sheet.freeze_panes(1, 0)
        for index, (header, column) in enumerate(zip(headers, columns, strict=True)):
            texts = [header, *as_text(column.head(100)).drop_nulls()]
            self._sheet.set_column(index, index, min(max(map(len, texts)) + 3, 50))
            self._text(0, index, header, self._bold)

    def prepare(
        self, column: pl.Series, reading: ColumnReading | None
    ) -> tuple[pl.Series, _CellWriter]:
        """The column's cells, and how to write one."""
        if column.dtype == pl.Boolean:
            return column, self._sheet.write_boolean
        if is_date(column):
            return moments_as_text(column), partial(self._date, day_first=None)
        text = as_text(column)
        if reading and reading.type == "date":
            return text, partial(self._date, day_first=reading.day_first)
        if column.dtype.is_integer() and _wholes_survive(text):
            return column, partial(self._number, shown="0")
        if column.dtype.is_float():  # By way of text, since a Float32's 0.9 widens to 0.899999976.
            return text.cast(pl.Float64), self._number
        if reading and len(units_in(column, reading)) > 1:  # As numbers, they could be summed.
            return respelled(column, reading, continental=False), self._text
        if reading and reading.type == "number":
            decimal = reading.decimal if column.dtype == pl.String else "."
            return text, partial(self._amount, decimal=decimal)
        return text, partial(self._words, wholes=_wholes_survive(text))

    def _number(self, row: int, column: int, cell: float, shown: str | None = None) -> None:
        if math.isfinite(cell):
            self._sheet.write_number(row, column, _AllDigits(cell), shown and self._format(shown))
        else:
            self._text(row, column, str(cell))

    def _amount(self, row: int, column: int, cell: str, decimal: DecimalMark) -> None:
        if (number := parse_number(cell, decimal)) is None:
            self._text(row, column, cell)
        else:
            self._number(row, column, number, sheet_format(cell, decimal))

    def _date(self, row: int, column: int, cell: str, day_first: bool | None) -> None:
        moment = _parse_date(cell, day_first)
        if moment is None or moment < _FIRST_DAY or moment.microsecond % 1000:
            self._text(row, column, str(moment or cell))
        else:
            shown = "yyyy-mm-dd" + " hh:mm:ss" * (":" in cell or moment.time() != time())
            self._sheet.write_datetime(row, column, moment, self._format(shown))

    def _words(self, row: int, column: int, cell: str, wholes: bool) -> None:
        if wholes and _WHOLE.fullmatch(cell):
            self._number(row, column, int(cell), "0")
        elif (span := parse_clock(cell)) is not None and cell[0] != "-" and "." not in cell:
            days = span / timedelta(days=1)  # Excel shows no negative one.
            self._number(row, column, days, "hh:mm:ss" if days < 1 else "[h]:mm:ss")
        else:
            self._text(row, column, cell)

    def _text(self, row: int, column: int, cell: str, style: object = None) -> None:
        if cell.startswith("<r>") and cell.endswith("</r>"):
            # XlsxWriter would take this for its own markup, unless it comes in parts.
            self._sheet.write_rich_string(row, column, cell[0], cell[1], cell[2:])
        else:
            self._sheet.write_string(row, column, cell, style)
