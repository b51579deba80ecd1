"""A frame as a file, in pieces, so that a large one is never held twice."""

import io
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Literal

import polars as pl

from segfill.tables.formats.formula_guard import guarded
from segfill.tables.formats.xlsx_writing import check_fits_a_sheet, write_spreadsheet
from segfill_models.columns.values import as_text

Format = Literal["csv", "xlsx", "parquet", "json"]

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
    "json": "application/json",
}
_CELLS_PER_PIECE = 1_000_000
_BYTES_PER_PIECE = 2**20


def write_table(frame: pl.DataFrame, format: Format) -> Iterator[bytes]:
    """The file's bytes. Raises `TableError` at once, not midway, if the format cannot hold it."""
    if format == "csv":
        return _csv(frame)
    if format == "json":
        return _json(frame)
    if format == "parquet":
        return _through_file(frame.write_parquet)
    check_fits_a_sheet(frame)
    return _through_file(lambda file: write_spreadsheet(frame, file))


def _pieces(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    return frame.iter_slices(max(1, _CELLS_PER_PIECE // max(1, frame.width)))


def _csv(frame: pl.DataFrame) -> Iterator[bytes]:
    frame = frame.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    header = guarded(pl.Series(frame.columns))
    # Excel reads UTF-8 only after a byte order mark; other programs are happier without one.
    texts = [header, *(column for column in frame if column.dtype == pl.String)]
    is_ascii = all(text.str.len_bytes().sum() == text.str.len_chars().sum() for text in texts)
    yield _csv_lines(header.to_frame().transpose(), byte_order_mark=not is_ascii)
    for piece in _pieces(frame):
        yield _csv_lines(pl.DataFrame([_spelled(column) for column in piece]))


def _spelled(column: pl.Series) -> pl.Series:
    """Where Polars' own spelling would be unsafe, or unlike what a person typed."""
    dtype = column.dtype
    if isinstance(dtype, pl.Datetime):
        return column.dt.to_string("%Y-%m-%d %H:%M:%S%.f" + "%:z" * bool(dtype.time_zone))
    if dtype == pl.Float64 and (column == column.floor()).any():
        return as_text(column)
    return guarded(column) if dtype == pl.String else column


def _csv_lines(frame: pl.DataFrame, byte_order_mark: bool = False) -> bytes:
    lines = io.BytesIO()
    frame.write_csv(lines, include_header=False, include_bom=byte_order_mark)
    return lines.getvalue()


def _json(frame: pl.DataFrame) -> Iterator[bytes]:
    yield b"["
    for index, piece in enumerate(_pieces(frame)):
        yield b"," * bool(index) + piece.write_json().encode()[1:-1]
    yield b"]"


def _through_file(write: Callable[[IO[bytes]], object]) -> Iterator[bytes]:
    """For formats that end in an index, and so are written whole before any of it is sent."""
    with tempfile.TemporaryFile() as file:
        write(file)
        file.seek(0)
        while piece := file.read(_BYTES_PER_PIECE):
            yield piece
