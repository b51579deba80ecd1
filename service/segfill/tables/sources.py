"""Tells a file's format by its content, and unpacks it within the limits."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import charset_normalizer

from segfill.tables.cells import Found
from segfill.tables.delimited import read_delimited
from segfill.tables.documents import JSON_AFTER_REMARK, JSON_START, json_values, read_json
from segfill.tables.errors import TableError
from segfill.tables.limits import Limits
from segfill.tables.options import ReadOptions
from segfill.tables.parquet import read_parquet
from segfill.tables.workbook import read_workbook

_CHARSETS = ["utf_8", "utf_16", "cp932", "cp1252"]
_BYTE_ORDER_MARKS = re.compile(rb"(?:\xef\xbb\xbf)+")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError, OSError)


def read_cells(source: Path | bytes, options: ReadOptions, limits: Limits) -> Found:
    limits.check_bytes(len(source) if isinstance(source, bytes) else source.stat().st_size)
    data = source if isinstance(source, bytes) else source.read_bytes()
    with _refusing_damage():
        found = _read_format(_unpacked(data, limits), options, limits)
    limits.check_shape(*found.cells.shape)
    if found.cells.is_empty():
        raise TableError("The file has no rows of data.")
    return found


def json_in(data: bytes, options: ReadOptions, limits: Limits) -> list[Any] | None:
    """The top-level values of a file that `read_cells` would take for JSON; else null."""
    with _refusing_damage():
        data = _unpacked(data, limits)
    if not data or _is_workbook(data) or _is_parquet(data):
        return None
    text, _ = _text(data, options.charset)
    return list(json_values(text.decode())) if JSON_START.match(text) else None


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise TableError(
            "The file is damaged or cut short, or has a password. Save it again."
        ) from error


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


def _is_workbook(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", _OLD_OFFICE))


def _is_parquet(data: bytes) -> bool:
    return data.startswith(b"PAR1") and b"\0" in data[:1000]


def _read_format(data: bytes, options: ReadOptions, limits: Limits) -> Found:
    if _is_workbook(data):
        return read_workbook(data, options, limits)
    if _is_parquet(data):
        return read_parquet(data, limits)
    text, notes = _text(data, options.charset)
    is_json = JSON_START.match(text)
    found = read_json(text.decode(), limits) if is_json else read_delimited(text, options, limits)
    return replace(found, notes=notes + found.notes)


def _text(data: bytes, charset: str | None) -> tuple[bytes, list[str]]:
    """Text that could be a table, in UTF-8, and notes."""
    text, notes = _as_utf8(data, charset)
    if marks := _BYTE_ORDER_MARKS.match(text):
        text = text[marks.end() :]
    if not text or text.isspace():
        raise TableError("The file is empty.")
    if text.startswith((b"%PDF", b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml")):
        raise TableError("The file is not CSV, xlsx, Parquet or JSON. Save it as one of those.")
    if JSON_AFTER_REMARK.match(text):
        raise TableError("The JSON begins with a comment or a code fence. Send the JSON alone.")
    if (nul := text.find(b"\0")) >= 0:
        line = text.count(b"\n", 0, nul) + 1
        raise TableError(
            f"Line {line} has a NUL character, so the file is not CSV, xlsx, Parquet or JSON. "
            "Save it as one of those, or set charset if it is text in an unusual encoding."
        )
    return text, notes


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
