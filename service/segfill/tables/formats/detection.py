"""Tells a file's format by its content, and unpacks it within the limits."""

import codecs
import gzip
import io
import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import charset_normalizer

from segfill.tables.errors import TableError
from segfill.tables.formats.delimited import read_delimited
from segfill.tables.formats.documents import (
    JSON_AFTER_REMARK,
    JSON_START,
    check_values,
    read_json,
)
from segfill.tables.formats.html import HTML_START, read_html
from segfill.tables.formats.parquet import read_parquet
from segfill.tables.formats.raw import RawTable
from segfill.tables.formats.xlsx.reading import read_workbook
from segfill.tables.limits import Limits
from segfill.tables.options import ReadOptions
from segfill.tables.origin import Dialect

_CHARSETS = ["utf_8", "utf_16", "cp932", "cp1252"]
_BYTE_ORDER_MARKS = re.compile(rb"(?:\xef\xbb\xbf)+")
_MARKED = {codecs.BOM_UTF8: "utf-8", codecs.BOM_LE: "utf-16-le", codecs.BOM_BE: "utf-16-be"}
_UNQUOTED_NUL = re.compile(rb'(?:[^"\0]++|"[^"]*+"|")*+\0')
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError, OSError)


def read_cells(source: Path | bytes, options: ReadOptions, limits: Limits) -> RawTable:
    """The first half of `read_table`: the cells of a file, under their column names."""
    limits.check_bytes(len(source) if isinstance(source, bytes) else source.stat().st_size)
    data = source if isinstance(source, bytes) else source.read_bytes()
    try:
        raw = _read_format(unpacked(data, limits), options, limits)
    except _DAMAGE as error:
        raise TableError(
            "The file is damaged or cut short, or has a password. Save it again."
        ) from error
    limits.check_shape(*raw.cells.shape)
    return raw


def unpacked(data: bytes, limits: Limits) -> bytes:
    """The content of a gzip file, or of a zip archive that holds one file."""
    if data.startswith(b"\x1f\x8b"):
        return _inflated(gzip.GzipFile(fileobj=io.BytesIO(data)), limits)
    if data.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        files = [f for f in archive.infolist() if not f.is_dir() and "__MACOSX" not in f.filename]
        if len(files) == 1:
            limits.check_bytes(files[0].file_size)
            return _inflated(archive.open(files[0]), limits)
    return data


def _inflated(file: gzip.GzipFile | IO[bytes], limits: Limits) -> bytes:
    """Read twice, so that too much is refused before any of it is held."""

    def pieces() -> Iterator[bytes]:
        file.seek(0)
        while piece := file.read(2**20):
            limits.check_bytes(file.tell())
            yield piece

    with file:
        is_json = JSON_START.match(file.read(1000))
        check_values((piece for piece in pieces() if is_json), limits)
        return b"".join(pieces())


def _read_format(data: bytes, options: ReadOptions, limits: Limits) -> RawTable:
    if data.startswith((b"PK\x03\x04", _OLD_OFFICE)):
        return read_workbook(data, options, limits)
    if data.startswith(b"PAR1") and b"\0" in data[:1000]:
        return read_parquet(data, limits)
    text, charset = _text(data, options.charset)
    if JSON_START.match(text):
        raw = read_json(text, limits)
    elif HTML_START.match(text):
        raw = read_html(text, options, limits)
    else:
        marked = [name for mark, name in _MARKED.items() if data.startswith(mark)]
        saved = Dialect(charset=marked[0] if marked else charset, byte_order_mark=bool(marked))
        raw = read_delimited(text, saved, options, limits)
    if options.charset or charset.startswith("utf"):
        return raw
    note = f"Read the text as {charset}. If it looks garbled, set charset."
    return replace(raw, notes=[note, *raw.notes])


def _text(data: bytes, charset: str | None) -> tuple[bytes, str]:
    """Text that could be a table, in UTF-8, and the charset that it was in."""
    text, charset = _as_utf8(data, charset)
    if marks := _BYTE_ORDER_MARKS.match(text):
        text = text[marks.end() :]
    if not text or text.isspace():
        raise TableError("The file is empty.")
    if text.startswith(b"%PDF"):
        raise TableError("The file is not CSV, xlsx, Parquet or JSON. Save it as one of those.")
    if JSON_AFTER_REMARK.match(text):
        raise TableError("The JSON begins with a comment or a code fence. Send the JSON alone.")
    if b"\0" in text and (nul := _UNQUOTED_NUL.match(text)):
        line = text.count(b"\n", 0, nul.end()) + 1
        raise TableError(
            f"Line {line} has a NUL character, so the file is not CSV, xlsx, Parquet or JSON. "
            "Save it as one of those, or set charset if it is text in an unusual encoding."
        )
    return text, charset


def _as_utf8(data: bytes, charset: str | None) -> tuple[bytes, str]:
    try:
        if charset:
            return data.decode(charset).encode(), codecs.lookup(charset).name
    except LookupError as error:
        raise TableError(f"There is no charset {charset!r}.") from error
    except ValueError as error:
        where = f", from byte {error.start:,}" if isinstance(error, UnicodeDecodeError) else ""
        raise TableError(f"The file cannot be read with charset {charset!r}{where}.") from error
    # A table is too unlike prose for the library's ranking to be trusted against valid UTF-8.
    matches = charset_normalizer.from_bytes(data, cp_isolation=_CHARSETS, threshold=math.inf)
    match = min(matches, key=lambda m: "utf_8" not in m.could_be_from_charset, default=None)
    if match is None:
        raise TableError(
            "The file is not xlsx, Parquet, or text in UTF-8, UTF-16, cp932 or cp1252. "
            "If it is text in another encoding, set charset."
        )
    is_utf8 = "utf_8" in match.could_be_from_charset
    return (data, "utf-8") if is_utf8 else (str(match).encode(), codecs.lookup(match.encoding).name)
