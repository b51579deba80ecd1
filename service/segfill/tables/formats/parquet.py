"""Parquet files."""

import json

import polars as pl

from segfill.tables.errors import TableError
from segfill.tables.formats.raw import RawTable
from segfill.tables.layout.names import column_names
from segfill.tables.limits import Limits


def read_parquet(data: bytes, limits: Limits) -> RawTable:
    try:
        scan = pl.scan_parquet(data)
        limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        batches, size = [scan.clear().collect()], 0
        for batch in scan.collect_batches():
            size += sum(map(_unpacked_size, batch))
            limits.check_bytes(size)
            batches.append(batch)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise TableError("The Parquet file is damaged. Save it again.") from error
    cells = pl.concat(batches)
    names, notes = column_names(cells.columns)
    cells.columns = names
    return RawTable(pl.DataFrame([_flat(column).alias(column.name) for column in cells]), notes)


def _unpacked_size(column: pl.Series) -> int:
    """Repeated text counts each time, although Polars stores it once."""
    if column.dtype != pl.String:
        return int(column.estimated_size())
    return len(column) + int(column.alias("text").str.len_bytes().cast(pl.Int64).sum())


def _flat(column: pl.Series) -> pl.Series:
    """A column that every output format can hold: lists, bytes and the like become text."""
    dtype = column.dtype
    if dtype.is_numeric() or dtype in (pl.String, pl.Boolean, pl.Date, pl.Datetime):
        return column
    if dtype in (pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.String)
    spell = (lambda cell: json.dumps(cell, default=str)) if dtype.is_nested() else str
    return pl.Series([None if c is None else spell(c) for c in column.to_list()], dtype=pl.String)
