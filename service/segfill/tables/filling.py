"""The user's own table, with a model's estimates in its gaps and its added columns after them."""

import re
from itertools import count

import polars as pl

from segfill.tables.columns.reading import ColumnReading
from segfill.tables.table import Table
from segfill_models.base import Filling, Integers
from segfill_models.columns.labels import as_text
from segfill_models.columns.spelling import fold

_SOURCES = ["recorded", "imputed", ""]


def filled_table(table: Table, filling: Filling) -> pl.DataFrame:
    """Every row and cell as typed, but for the gaps, with the filling's columns added.

    An added column whose name the user has taken gets the suffix `_2`, `_3` and so on. One that
    an earlier filling added is refreshed where it stands.
    """
    columns = {column.name: column for column in table.cells}
    for name, (rows, values) in filling.gaps.items():
        columns[name] = _with_gaps_filled(columns[name], table.reading.by_name[name], rows, values)
    earlier = _earlier_columns(table.cells, filling.added.columns)
    for added in filling.added:
        columns[earlier.get(added.name) or _free_name(added.name, list(columns))] = added
    return pl.DataFrame(columns)


def _with_gaps_filled(
    cells: pl.Series, reading: ColumnReading, rows: Integers, values: pl.Series
) -> pl.Series:
    if values.dtype.is_float() and cells.dtype.is_numeric():
        cells = cells if cells.dtype.is_float() else cells.cast(pl.Float64)
        return cells.clone().scatter(rows, values.cast(cells.dtype))
    spelled = as_text(values)
    if values.dtype.is_float():
        spelled = spelled.str.replace(".", reading.decimal, literal=True)
    if cells.dtype == pl.Boolean:
        return cells.clone().scatter(rows, spelled == "true")
    if cells.dtype.is_numeric():
        numbers = spelled.cast(cells.dtype, strict=False)
        if as_text(numbers).equals(spelled):
            return cells.clone().scatter(rows, numbers)
    return as_text(cells).clone().scatter(rows, spelled)


def _free_name(name: str, columns: list[str]) -> str:
    taken = set(map(fold, columns))
    candidates = (f"{name}_{number}" if number > 1 else name for number in count(1))
    return next(candidate for candidate in candidates if fold(candidate) not in taken)


def _earlier_columns(cells: pl.DataFrame, added: list[str]) -> dict[str, str]:
    """Where an earlier filling put each added column.

    Its source column is known by its values, and the others by standing beside it as they were
    added. A column of the user's that merely has such a name is therefore safe.
    """
    earlier: dict[str, str] = {}
    for place, source in enumerate(added):
        if not source.endswith("_source"):
            continue
        for position, column in enumerate(cells):
            if _is_named_after(column.name, source) and _holds_sources(column):
                block = dict(enumerate(added, position - place))
                earlier |= {
                    block[index]: name
                    for index, name in enumerate(cells.columns)
                    if index in block and _is_named_after(name, block[index])
                }
    return earlier


def _is_named_after(column: str, added: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(fold(added))}(_\d+)?", fold(column)))


def _holds_sources(column: pl.Series) -> bool:
    marks = as_text(column).drop_nulls().unique().str.strip_chars().str.to_lowercase()
    return not marks.is_empty() and marks.is_in(_SOURCES).all()
