"""The user's own table, with a model's estimates in its gaps and its added columns after them."""

import polars as pl

from segfill.tables.columns.reading import ColumnReading
from segfill.tables.table import Table
from segfill_models.base import Filling, Integers
from segfill_models.columns.provenance import place_additions
from segfill_models.columns.values import as_text


def filled_table(table: Table, filling: Filling) -> pl.DataFrame:
    """Every row and cell as typed, but for the gaps, with the filling's columns added."""
    columns = {column.name: column for column in table.cells}
    for name, (rows, values) in changed_gaps(table, filling).items():
        columns[name] = _with_gaps_filled(columns[name], table.reading.by_name[name], rows, values)
    places = place_additions(filling.added.columns, table.cells)
    return pl.DataFrame(columns | {places[added.name]: added for added in filling.added})


def changed_gaps(table: Table, filling: Filling) -> dict[str, tuple[Integers, pl.Series]]:
    """The filling's gaps, less those left unfilled that already say so, as `unknown` does."""
    changed = {}
    for name, (rows, values) in filling.gaps.items():
        text = table.reading.by_name[name].text(table.cells[name]).gather(rows)
        changes = values.is_not_null() | ~text.is_in(filling.markers).fill_null(True)
        changed[name] = rows[changes.to_numpy()], values.filter(changes)
    return changed


def _with_gaps_filled(
    cells: pl.Series, reading: ColumnReading, rows: Integers, values: pl.Series
) -> pl.Series:
    if values.dtype.is_float() and cells.dtype.is_numeric():
        cells = cells if cells.dtype.is_float() else cells.cast(pl.Float64)
        return cells.clone().scatter(rows, values.cast(cells.dtype))
    spelled = as_text(values)
    if values.dtype.is_float():
        spelled = spelled.str.replace(".", reading.decimal, literal=True)
    if cells.dtype == pl.Boolean and spelled.is_in(["true", "false"]).all():
        return cells.clone().scatter(rows, spelled == "true")
    if cells.dtype.is_numeric():
        numbers = spelled.cast(cells.dtype, strict=False)
        if as_text(numbers).equals(spelled):
            return cells.clone().scatter(rows, numbers)
    return as_text(cells).clone().scatter(rows, spelled)
