"""Parquet files."""

import io
import json
from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl

from segfill.tables.columns.bulk import each
from segfill.tables.columns.dates import clock, parse_clock
from segfill.tables.errors import TableError
from segfill.tables.formats.raw import RawTable
from segfill.tables.layout.names import column_names
from segfill.tables.limits import Limits
from segfill.tables.origin import Origin, ParquetType

_RESTORABLE: dict[object, ParquetType] = {
    pl.Categorical: "category",
    pl.Enum: "category",
    pl.Time: "time",
    pl.Duration: "duration",
}
_DAMAGED = "The Parquet file is damaged. Save it again."


def read_parquet(data: bytes, limits: Limits) -> RawTable:
    try:
        scan = pl.scan_parquet(data)
        rows, schema = scan.select(pl.len()).collect().item(), scan.collect_schema()
        limits.check_shape(rows, len(schema))
        limits.check_bytes(_stated_size(data))
        batches, size = [scan.clear().collect()], 0
        for batch in scan.collect_batches():
            size += sum(map(_unpacked_size, batch))
            limits.check_bytes(size)
            batches.append(batch)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise TableError(_DAMAGED) from error
    cells = pl.concat(batches)
    names, notes = column_names(cells.columns)
    cells.columns = names
    own = {c.name: _RESTORABLE[base] for c in cells if (base := c.dtype.base_type()) in _RESTORABLE}
    flat = pl.DataFrame([_flat(column).alias(column.name) for column in cells])
    return RawTable(flat, notes, Origin(parquet_types=own))


def _stated_size(data: bytes) -> int:
    """By the footer, of which Polars tells too little: it unpacks a whole row group at a time."""
    from pyarrow import ArrowException, parquet  # Slow to load, and needed for nothing else.

    try:
        footer = parquet.read_metadata(io.BytesIO(data))
    except (ArrowException, UnicodeError) as error:
        raise TableError(_DAMAGED) from error
    groups = map(footer.row_group, range(footer.num_row_groups))
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    return sum(max(chunk.total_uncompressed_size, chunk.num_values) for chunk in chunks)


def _unpacked_size(column: pl.Series) -> int:
    """Repeated text, and the keys of a struct, count each time, although they are stored once."""
    dtype = column.dtype
    if isinstance(dtype, pl.Struct):
        return sum(len(f.name) * len(f) + _unpacked_size(f) for f in column.struct.unnest())
    column = column.alias("cells")
    if isinstance(dtype, pl.List | pl.Array):
        return len(column) + _unpacked_size(column.explode())
    if isinstance(dtype, pl.Categorical | pl.Enum):
        lengths = column.cat.len_bytes()
    elif isinstance(dtype, pl.String | pl.Binary):
        lengths = column.cast(pl.Binary).bin.size()
    else:
        return int(column.estimated_size())
    return len(column) + int(lengths.cast(pl.Int64).sum())


def _flat(column: pl.Series) -> pl.Series:
    """A column that every output format can hold: lists, bytes and the like become text."""
    dtype = column.dtype
    if dtype.is_numeric() or dtype in (pl.String, pl.Boolean, pl.Date, pl.Datetime):
        return column
    if dtype in (pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.String)
    spell: Callable[[Any], str] = clock if dtype == pl.Duration else str
    if dtype.is_nested():
        spell = partial(json.dumps, default=str)
    return pl.Series([None if c is None else spell(c) for c in column.to_list()], dtype=pl.String)


def restored(text: pl.Series, own: ParquetType) -> pl.Series:
    """Undoes `_flat`, unless an upsert or a filling has brought text that does not fit."""
    if text.dtype != pl.String:
        return text
    if own == "category":
        return text.cast(pl.Categorical)
    if own == "time":
        values = text.str.to_time("%H:%M:%S%.f", strict=False)
    else:
        values = each(text, parse_clock, pl.Duration("us"))
    return values.alias(text.name) if values.count() == text.count() else text
