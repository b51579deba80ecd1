"""Hands back the user's own file, with nothing changed but the gaps.

Where another format or dialect is asked for, reading the result still gives the same values.
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import polars as pl

from segfill.tables.columns.reading import ColumnReading
from segfill.tables.columns.respelling import respelled, retyped
from segfill.tables.errors import TableError
from segfill.tables.filling import changed_gaps, filled_table
from segfill.tables.formats.csv_writing import CharsetError, write_csv
from segfill.tables.formats.detection import unpacked
from segfill.tables.formats.output import Format, Output
from segfill.tables.formats.parquet import restored
from segfill.tables.formats.writing import write_table
from segfill.tables.formats.xlsx.package import UneditableError
from segfill.tables.formats.xlsx.writing import write_sheet
from segfill.tables.limits import Limits
from segfill.tables.options import SEPARATORS, CsvOptions, DecimalMark
from segfill.tables.origin import Dialect
from segfill.tables.table import Table
from segfill_models.base import Filling
from segfill_models.columns.provenance import place_additions
from segfill_models.columns.values import as_text

_AS_IT_CAME = CsvOptions()
_READ_BEFORE = Limits(upload_bytes=sys.maxsize)


def write_filled(
    original: Path | bytes | None,
    table: Table,
    filling: Filling,
    format: Format,
    csv: CsvOptions = _AS_IT_CAME,
) -> Output:
    """The filled file. `original` is the one that the table was read from; only a workbook is used.

    Raises `TableError` at once, not midway, if the format cannot hold the table.
    """
    if format != "csv" and csv != _AS_IT_CAME:
        raise TableError("`separator` and `charset` apply only to CSV.")
    frame = filled_table(table, filling)
    headers = [table.origin.headers.get(name, name) for name in frame.columns]
    ours = set(place_additions(filling.added.columns, table.cells).values())
    # `62.1` and `62.10` are one number but two labels.
    labels = {name for name, (_, values) in filling.gaps.items() if not values.dtype.is_float()}
    readings = {c.name: c for c in table.reading.columns if c.name not in ours | labels}
    if format == "csv":
        return _as_csv(frame, headers, readings, table.origin.dialect, csv, labels)
    if format != "xlsx":
        converted = [retyped(frame[name], reading) for name, reading in readings.items()]
        if format == "parquet":
            converted += [restored(frame[n], own) for n, own in table.origin.parquet_types.items()]
        return write_table(frame.with_columns({c.name: c for c in converted}.values()), format)
    try:
        return _as_its_workbook(original, table, filling, frame, ours)
    except UneditableError as reason:
        note = f"This is a new sheet, not the file that came in, since {reason}."
        notes = [] if table.origin.is_workbook is False else [note]
        return replace(write_sheet(frame, headers, readings), notes=notes)


def _as_its_workbook(
    original: Path | bytes | None,
    table: Table,
    filling: Filling,
    frame: pl.DataFrame,
    ours: set[str],
) -> Output:
    from segfill.tables.formats.xlsx.editing import edit_workbook  # openpyxl is slow to load.

    placement, names = table.origin.placement, table.cells.columns
    if placement is None or original is None:
        raise UneditableError(
            "that was not xlsx, has had an upsert or an erasure, or was stored by 0.1.0"
        )
    rows = {name: rows.tolist() for name, (rows, _) in changed_gaps(table, filling).items()}
    rows |= {name: list(range(len(frame))) for name in names if name in ours}
    changed = {names.index(name): (at, frame[name].gather(at)) for name, at in rows.items()}
    data = original.read_bytes() if isinstance(original, Path) else original
    added = frame.get_columns()[len(names) :]
    return edit_workbook(unpacked(data, _READ_BEFORE), placement, changed, added)


def _as_csv(
    frame: pl.DataFrame,
    headers: list[str],
    readings: dict[str, ColumnReading],
    own: Dialect | None,
    asked: CsvOptions,
    labels: set[str],
) -> Output:
    dialect = own or Dialect()
    if asked.charset:
        dialect = dialect.changed(charset=asked.charset, byte_order_mark=None)
    if asked.separator:
        dialect = dialect.changed(separator=SEPARATORS[asked.separator], names_separator=False)
    continental = dialect.separator == ";"
    decimal: DecimalMark = "," if continental else "."
    if own and own.separator == dialect.separator:
        decimal = _commonest_decimal(frame, readings) or decimal
    else:
        frame = frame.with_columns(respelled(frame[n], r, continental) for n, r in readings.items())
    if decimal == ",":
        fractions = [c for c in frame if c.dtype.is_float() and c.name not in labels]
        frame = frame.with_columns(
            as_text(c).str.replace(".", ",", literal=True) for c in fractions
        )
    try:
        return write_csv(frame, headers, dialect)
    except CharsetError as error:
        if asked.charset:
            raise
        output = write_csv(frame, headers, dialect.changed(charset="utf-8", byte_order_mark=None))
        return replace(output, notes=[f"{error} The file is in UTF-8 instead."])


def _commonest_decimal(
    frame: pl.DataFrame, readings: dict[str, ColumnReading]
) -> DecimalMark | None:
    marks = Counter(
        reading.decimal
        for name, reading in readings.items()
        if reading.type == "number" and as_text(frame[name]).str.contains("[.,]").any()
    )
    return max(marks, key=marks.__getitem__, default=None)
