"""Tells a file's format by its content, and unpacks it within the limits."""

import gzip
import io
import json
import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import charset_normalizer
import polars as pl

from segfill.tables.cells import Found, column_names
from segfill.tables.delimited import read_delimited
from segfill.tables.documents import JSON_START, read_json
from segfill.tables.errors import TableError
from segfill.tables.limits import Limits
from segfill.tables.options import ReadOptions
from segfill.tables.workbook import read_workbook

_CHARSETS = ["utf_8", "utf_16", "cp932", "cp1252"]
_BYTE_ORDER_MARKS = re.compile(rb"(?:\xef\xbb\xbf)+")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError, OSError)


def read_cells(source: Path | bytes, options: ReadOptions, limits: Limits) -> Found:
    limits.check_bytes(len(source) if isinstance(source, bytes) else source.stat().st_size)
    data = source if isinstance(source, bytes) else source.read_bytes()
    try:
        found = _read_format(_unpacked(data, limits), options, limits)
    except _DAMAGE as error:
        raise TableError(
            "The file is damaged or cut short, or has a password. Save it again."
        ) from error
    limits.check_shape(*found.cells.shape)
    if found.cells.is_empty():
        raise TableError("The file has no rows of data.")
    return found


def _unpacked(data: bytes, limits: Limits) -> bytes:
    """The content of a gzip file, or of a zip archive that holds one file."""
    if data.startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.upload_bytes + 1)
    elif data.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        files = [f for f in archive.infolist() if not f.is_dir() and "__MACOSX" not in f.filename]
        if len(files) == 1:
            limits.check_bytes(files[0].file_size)
            data = archive.open(files[0]).read(files[0].file_size)
    limits.check_bytes(len(data))
    return data


def _read_format(data: bytes, options: ReadOptions, limits: Limits) -> Found:
    if data.startswith((b"PK\x03\x04", _OLD_OFFICE)):
        return read_workbook(data, options, limits)
    if data.startswith(b"PAR1") and b"\0" in data[:1000]:
        return _read_parquet(data, limits)
    text, notes = _as_utf8(data, options.charset)
    if marks := _BYTE_ORDER_MARKS.match(text):
        text = text[marks.end() :]
    if not text or text.isspace():
        raise TableError("The file is empty.")
    if text.startswith((b"%PDF", b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml")):
        raise TableError("The file is not CSV, xlsx, Parquet or JSON. Save it as one of those.")
    if (nul := text.find(b"\0")) >= 0:
        line = text.count(b"\n", 0, nul) + 1
        raise TableError(
            f"Line {line} has a NUL character, so the file is not CSV, xlsx, Parquet or JSON. "
            "Save it as one of those, or set charset if it is text in an unusual encoding."
        )
    is_json = JSON_START.match(text)
    found = read_json(text.decode(), limits) if is_json else read_delimited(text, options, limits)
    return replace(found, notes=notes + found.notes)


def _as_utf8(data: bytes, charset: str | None) -> tuple[bytes, list[str]]:
    try:
        if charset:
            return data.decode(charset).encode(), []
    except LookupError as error:
        raise TableError(f"There is no charset {charset!r}.") from error
    except ValueError as error:
        where = f", from byte {error.start:,}" if isinstance(error, UnicodeDecodeError) else ""
        raise TableError(f"The file cannot be read with charset {charset!r}{where}.") from error
    # Tables are too unlike prose to rule a charset out as messy, or to rank another above UTF-8.
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=_CHARSETS, threshold=1e6, preemptive_behaviour=False
    )
    if any("utf_8" in match.could_be_from_charset for match in matches):
        return data, []
    if (match := matches.best()) is None:
        raise TableError(
            "The file is not xlsx, Parquet, or text in UTF-8, UTF-16, cp932 or cp1252. "
            "If it is text in another encoding, set charset."
        )
    note = f"Read the text as {match.encoding}. If it looks garbled, set charset."
    return match.output(), [note] if match.encoding.startswith("cp") else []


def _read_parquet(data: bytes, limits: Limits) -> Found:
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
    return Found(pl.DataFrame([_flat(column).alias(column.name) for column in cells]), notes)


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
