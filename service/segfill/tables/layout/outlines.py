"""Columns whose value stands on each group's first row only, as in a pivot table or a report."""

import polars as pl

from segfill.tables.errors import TableError
from segfill_models.columns.spelling import find_column
from segfill_models.errors import SpecError

_CHANCE = 0.05


def carried_down(cells: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    try:
        names = {find_column(column, cells.columns) for column in columns}
    except SpecError as error:
        raise TableError(f"fill_down names an unknown column. {error}") from error
    return cells.with_columns(cells[name].fill_null(strategy="forward") for name in names)


def outline_notes(cells: pl.DataFrame) -> list[str]:
    """Such blanks cannot be told from gaps for certain, so they are only pointed out."""
    return [
        f"Column {column.name!r} seems to name each group on its first row only. If its blanks "
        f"mean 'as above', set fill_down to {column.name!r}."
        for column in cells
        if _is_outline(column, cells.to_series())
    ]


def _is_outline(column: pl.Series, outermost: pl.Series) -> bool:
    """Whether it starts on the first row and then only ever changes, as chance would seldom do."""
    if column.dtype != pl.String or column[0] is None or not 2 <= column.count() <= len(column) / 2:
        return False
    values = column.drop_nulls().alias("value")
    repeats = values == values.shift()
    if outermost.name != column.name and outermost.count() <= column.count():
        repeats &= outermost.filter(column.is_not_null()).is_null()  # It may start afresh there.
    same = float((values.unique_counts().to_numpy() ** 2.0).sum()) / len(values) ** 2
    chance = len(values) / len(column) * (1 - same) ** (len(values) - 1)
    return not repeats.any() and chance < _CHANCE
