"""The parts of an xlsx archive, looked over before the workbook's reader is trusted with it."""

import hashlib
import io
import re
import string
import zipfile
from collections.abc import Iterator

import numpy as np
import polars as pl
from xlsxwriter.utility import xl_cell_to_rowcol

from segfill.tables.errors import TooLarge
from segfill.tables.limits import Limits
from segfill_models.base import Integers

_FILLED_CELL = r'^[A-Z]{1,3}[0-9]{1,10}"[^<>/]*>'
_SHARED_CELL = re.compile(rb't="s"[^<>]*>\s*<(?:\w+:)?v>([0-9]{1,9})<')
_BYTES_PER_CELL = 8
_SHORT_TEXT = 200


def is_editable(data: bytes) -> bool:
    """Whether a workbook keeps its sheets as Office's XML, unlike xls, xlsb and ods."""
    names = zipfile.ZipFile(io.BytesIO(data)).namelist() if data.startswith(b"PK") else []
    return any(name.endswith("workbook.xml") for name in names)


def digest(data: bytes) -> str:
    parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    sums = sorted((part.filename, part.CRC) for part in parts if "docProps/" not in part.filename)
    return hashlib.sha256(repr(sums).encode()).hexdigest()


def check_size(data: bytes, limits: Limits) -> None:
    """Refuses a workbook that would not fit in memory."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    limits.check_bytes(sum(part.file_size for part in archive.infolist()))
    lengths = _shared_lengths(archive)
    for part in archive.infolist():
        rows = columns = text = 0
        for chunk in _chunks(archive, part):
            if "worksheets/" in part.filename:
                last_row, last_column = _reach(chunk)
                rows, columns = max(rows, last_row), max(columns, last_column)
                if lengths.max() > _SHORT_TEXT:  # Text that is stored once is loaded for each cell.
                    used = np.array(_SHARED_CELL.findall(chunk), np.int64)
                    text += int(lengths.take(used, mode="clip").sum())
        limits.check_bytes(text)
        # A sheet is loaded as a full rectangle, however little of it is filled.
        if rows * columns * _BYTES_PER_CELL > limits.upload_bytes:
            raise TooLarge(
                f"A sheet reaches row {rows:,} and column {columns:,}, which is too large. "
                "Delete any stray cells far from the table, or save it as CSV."
            )


def _shared_lengths(archive: zipfile.ZipFile) -> Integers:
    names = [name for name in archive.namelist() if name.lower().endswith("sharedstrings.xml")]
    items = re.split(rb"<(?:\w+:)?si\b", archive.read(names[0]))[1:] if names else []
    return np.array([*map(len, items), 0])


def _chunks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """A part's content, cut between tags. Reading it all also proves its stated size true."""
    with archive.open(part) as content:
        rest = b""
        while chunk := content.read(2**22):
            whole, _, tail = (rest + chunk).rpartition(b"<")
            rest = tail[-1000:]
            yield whole


def _reach(xml: bytes) -> tuple[int, int]:
    """The last row and the last column in which a cell is filled."""
    tags = pl.Series([xml.decode("latin-1")]).str.split('r="').explode()
    names = tags.filter(tags.str.contains(_FILLED_CELL)).str.splitn('"', 2).struct[0]
    rows = names.str.strip_chars_start(string.ascii_uppercase).cast(pl.Int64).to_numpy()
    letters = names.str.strip_chars_end(string.digits).unique()
    columns = (xl_cell_to_rowcol(f"{column}1")[1] + 1 for column in letters)
    return int(rows.max(initial=0)), max(columns, default=0)
