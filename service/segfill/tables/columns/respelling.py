"""Numbers and dates for another kind of file, where `3.520` or `01/02/2026` could be misread."""

import polars as pl

from segfill.tables.columns.bulk import one_of_each_shape
from segfill.tables.columns.conventions import whole_decimal_vote, whole_order_vote
from segfill.tables.columns.numbers import parse_amount
from segfill.tables.columns.reading import ColumnReading
from segfill.tables.options import DecimalMark
from segfill_models.columns.values import as_text


def respelled(cells: pl.Series, reading: ColumnReading, continental: bool) -> pl.Series:
    """The column as text that reads the same under the other file's conventions.

    Those are a decimal comma and the day first, or else a point and the month first. Text that is
    safe there already stays as typed.
    """
    if reading.type == "number" and not cells.dtype.is_integer():
        own = reading.decimal if cells.dtype == pl.String else "."
        return _numbers(as_text(cells), own, "," if continental else ".")
    if reading.type == "date" and cells.dtype == pl.String:
        vote = whole_order_vote(cells)
        if vote.two_faced and not vote.winner == reading.day_first == continental:
            return moments_as_text(_dates(reading.values(cells))).fill_null(cells)
    return cells


def retyped(cells: pl.Series, reading: ColumnReading) -> pl.Series:
    """For a format with types: text that needs respelling is converted, if that loses nothing."""
    if cells.dtype != pl.String or (text := respelled(cells, reading, False)).equals(cells):
        return cells
    values = reading.values(cells)
    if values.count() < cells.count() or units_in(cells, reading):
        return text
    if reading.type == "date":
        return _dates(values)
    return text.cast(pl.Int64) if text.str.contains(r"^-?[0-9]{1,15}$").all() else values


def units_in(cells: pl.Series, reading: ColumnReading) -> dict[str, str]:
    """Each currency or `%` among a column's amounts, and the first cell that has it."""
    first_in: dict[str, str] = {}
    if reading.type == "number" and cells.dtype == pl.String:
        spelled = cells.filter(cells.cast(pl.Float64, strict=False).is_null()).drop_nulls()
        # Cells that differ only in their digits have the same currency.
        for cell in one_of_each_shape(spelled):
            if (amount := parse_amount(cell, reading.decimal)) and amount.unit:
                first_in.setdefault(amount.unit, cell)
    return first_in


def moments_as_text(moments: pl.Series) -> pl.Series:
    if not isinstance(moments.dtype, pl.Datetime):
        return as_text(moments)
    return moments.dt.to_string("%Y-%m-%d %H:%M:%S%.f" + "%:z" * bool(moments.dtype.time_zone))


def _dates(moments: pl.Series) -> pl.Series:
    days = moments.dt.date()
    return days if (moments == days.cast(moments.dtype)).all() else moments


def _numbers(text: pl.Series, own: DecimalMark, mark: DecimalMark) -> pl.Series:
    if own == mark and not _is_in_doubt(text):
        return text
    is_number = ColumnReading(name="", type="number", decimal=own).values(text).is_not_null()
    grouping = "," if own == "." else "."
    plain = text.str.normalize("NFKC").str.replace_all(rf"(\d)[{grouping}'’ ](\d)", "$1$2")
    plain = plain.str.replace(rf"(\d)[{own}]|[{own}](\d)", f"${{1}}{mark}${{2}}")
    if _is_in_doubt(plain):  # A fourth decimal shows that the three are no thousands.
        plain = plain.str.replace(rf"([{mark}]\d{{3}})(\D|$)", "${1}0${2}")
    return plain.zip_with(is_number, text)


def _is_in_doubt(text: pl.Series) -> bool:
    vote = whole_decimal_vote(text)
    return vote.winner is None and vote.two_faced is not None
