"""A frame as a file of any format."""

from collections.abc import Iterator

import polars as pl

from segfill.tables.formats.csv_writing import write_csv
from segfill.tables.formats.output import MEDIA_TYPES, Format, Output, slices, through_file
from segfill.tables.formats.xlsx.writing import write_sheet
from segfill.tables.origin import Dialect
from segfill_models.columns.values import as_text


def write_table(frame: pl.DataFrame, format: Format) -> Output:
    """Raises `TableError` at once, not midway, if the format cannot hold the frame."""
    if format == "csv":
        return write_csv(frame, frame.columns, Dialect())
    if format == "xlsx":
        return write_sheet(frame, frame.columns, {})
    pieces = _json(frame) if format == "json" else through_file(frame.write_parquet)
    return Output(pieces, MEDIA_TYPES[format])


def _json(frame: pl.DataFrame) -> Iterator[bytes]:
    endless = [c for c in frame if c.dtype.is_float() and c.is_infinite().any()]
    frame = frame.with_columns(map(as_text, endless))  # JSON has no number for infinity.
    yield b"["
    for index, piece in enumerate(slices(frame)):
        yield b"," * bool(index) + piece.write_json().encode()[1:-1]
    yield b"]"
