"""The XML inside an xlsx file, looked over before the workbook's reader is trusted with it."""

import io
import re
import string
import zipfile
from collections.abc import Iterator

import polars as pl

from segfill.tables.errors import TableError, TooLarge, counted
from segfill.tables.limits import Limits

_FILLED_CELL = r'^[A-Z]{1,3}[0-9]{1,10}"[^<>/]*>'
_ERROR_CELL = re.compile(rb't="e"(?<=\bt="e")')  # A pattern that starts with a literal is quick.
_NEWER_ERROR = re.compile(
    rb'(t="e"[^<>]{0,200}>\s*(?:<f[^<>]*>(?:[^<]*</f>)?\s*)?<v>)'
    rb"#(?!N/A<|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)[^<]*"
)
_BYTES_PER_CELL = 8


def inspected(data: bytes, limits: Limits) -> tuple[bytes, list[str]]:
    """The workbook fit to be read, and notes. Refuses one that would not fit in memory."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    limits.check_bytes(sum(part.file_size for part in archive.infolist()))
    if not any(name.startswith("xl/") for name in archive.namelist()):
        raise TableError("The archive is not an xlsx workbook, and does not hold just one file.")
    errors = sum(_inspect(archive, part, limits) for part in archive.infolist())
    if not errors:
        return data, []
    note = f"The workbook has {counted(errors, 'error cell')}, such as #N/A; each is read as blank."
    return _with_classic_errors(archive) or data, [note]


def _inspect(archive: zipfile.ZipFile, part: zipfile.ZipInfo, limits: Limits) -> int:
    """How many of a part's cells hold an error."""
    rows = columns = errors = 0
    for chunk in _chunks(archive, part):
        if "worksheets/" in part.filename:
            last_row, last_column = _reach(chunk)
            rows, columns = max(rows, last_row), max(columns, last_column)
            errors += len(_ERROR_CELL.findall(chunk))
    # A sheet is loaded as a full rectangle, however little of it is filled.
    if rows * columns * _BYTES_PER_CELL > limits.upload_bytes:
        raise TooLarge(
            f"A sheet reaches row {rows:,} and column {columns:,}, which is too large. "
            "Delete any stray cells far from the table, or save it as CSV."
        )
    return errors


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
    columns = map(_column_number, names.str.strip_chars_end(string.digits).unique())
    return int(rows.max(initial=0)), max(columns, default=0)


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _with_classic_errors(archive: zipfile.ZipFile) -> bytes | None:
    """A copy with `#N/A` for each error, such as `#SPILL!`, that the reader would give up on."""
    names = list(dict.fromkeys(archive.namelist()))
    if not any(_NEWER_ERROR.search(archive.read(name)) for name in names):
        return None
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as copy:
        for name in names:
            copy.writestr(name, _NEWER_ERROR.sub(rb"\1#N/A", archive.read(name)))
    return file.getvalue()
