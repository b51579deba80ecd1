"""Excel workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator

import fastexcel
import polars as pl

from segfill.panics import PanicError, panics_as_errors
from segfill.tables.cells import Found
from segfill.tables.errors import TableError, TooLarge, counted, quoted
from segfill.tables.grid import Grid
from segfill.tables.layout import find_table
from segfill.tables.limits import Limits
from segfill.tables.options import ReadOptions
from segfill_models.labels import as_text
from segfill_models.text import fold

_FILLED_CELL = re.compile(rb'\br="([A-Z]{1,3})(\d{1,10})"[^<>/]*>')
_ERROR_CELL = re.compile(rb'\bt="e"')
_BYTES_PER_CELL = 8


def read_workbook(data: bytes, options: ReadOptions, limits: Limits) -> Found:
    notes = _inspect(zipfile.ZipFile(io.BytesIO(data)), limits) if data.startswith(b"PK") else []
    try:
        with panics_as_errors():
            book = fastexcel.read_excel(data)
            name, grid = _chosen_sheet(book, options.sheet)
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError, PanicError) as error:
        # The library's own message may quote a cell.
        raise TableError(
            "The workbook cannot be opened. If it has a password, remove it; otherwise save it "
            "again as xlsx, or as CSV."
        ) from error
    if others := [other for other in book.sheet_names if other != name and not options.sheet]:
        notes.append(
            f"Read sheet {quoted(name)}. Set sheet to read {' or '.join(map(quoted, others[:5]))}."
        )
    cells, layout = find_table(Grid(grid), options)
    return Found(pl.DataFrame([_with_own_type(column) for column in cells]), notes + layout)


def _inspect(archive: zipfile.ZipFile, limits: Limits) -> list[str]:
    """Refuses a workbook that would not fit in memory, and notes cells that hold an error."""
    limits.check_bytes(sum(part.file_size for part in archive.infolist()))
    if not any(name.startswith("xl/") for name in archive.namelist()):
        raise TableError("The archive is not an xlsx workbook, and does not hold just one file.")
    errors = 0
    for part in archive.infolist():
        rows = columns = 0
        for chunk in _chunks(archive, part):
            if "worksheets/" in part.filename and (filled := _FILLED_CELL.findall(chunk)):
                letters, numbers = map(set, zip(*filled, strict=True))
                columns = max(columns, *map(_column_number, letters))
                rows = max(rows, *map(int, numbers))
                errors += len(_ERROR_CELL.findall(chunk))
        # A sheet is loaded as a full rectangle, however little of it is filled.
        if rows * columns * _BYTES_PER_CELL > limits.upload_bytes:
            raise TooLarge(
                f"A sheet reaches row {rows:,} and column {columns:,}, which is too large. "
                "Delete any stray cells far from the table, or save it as CSV."
            )
    if not errors:
        return []
    return [
        f"The workbook has {counted(errors, 'error cell')}, such as #N/A; each is read as blank."
    ]


def _chunks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """A part's content, cut between tags. Reading it all also proves its stated size true."""
    with archive.open(part) as content:
        rest = b""
        while chunk := content.read(2**22):
            whole, _, tail = (rest + chunk).rpartition(b"<")
            rest = tail[-1000:]
            yield whole


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _chosen_sheet(book: fastexcel.ExcelReader, wanted: str | None) -> tuple[str, pl.DataFrame]:
    names = book.sheet_names
    if wanted is not None:
        names = [name for name in names if fold(name) == fold(wanted)]
        if not names:
            listed = ", ".join(map(quoted, book.sheet_names))
            raise TableError(f"There is no sheet {quoted(wanted)}. The workbook has {listed}.")
    covers = []
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.width and (wanted or sheet.visible == "visible"):
            text = sheet.to_polars()
            filled = text.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
            if (filled > 1).sum() > 1:
                return name, _exact_text(book, name, text)
            covers.append((name, text))
    if not covers:
        raise TableError("The workbook has no cells to read. Check the sheet.")
    name, text = max(covers, key=lambda cover: len(cover[1]))
    return name, _exact_text(book, name, text)


def _exact_text(book: fastexcel.ExcelReader, name: str, text: pl.DataFrame) -> pl.DataFrame:
    """fastexcel rounds a number to nine decimals as it spells it, so those are read again."""
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = []
    for spelled, exact in zip(text, numbers, strict=True):
        rounded = (spelled.cast(pl.Float64, strict=False) != exact).fill_null(False)
        columns.append(as_text(exact).zip_with(rounded, spelled).alias(spelled.name))
    return pl.DataFrame(columns).with_columns(pl.all().replace("", None))


def _with_own_type(text: pl.Series) -> pl.Series:
    """Excel's own types again, where that loses nothing, so that they go back out as such."""
    if text.count() == 0:
        return text
    if text.drop_nulls().is_in(["true", "false"]).all():
        return text == "true"
    text = text.str.replace(r"^1899-12-3[01] (\d\d:\d\d:\d\d)$", "$1")  # A time with no date
    if text.str.contains(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$").all():
        moments = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
        if moments.count() == text.count():
            return moments.dt.date() if text.str.ends_with(" 00:00:00").all() else moments
    for dtype in (pl.Int64, pl.Float64):
        numbers = text.cast(dtype, strict=False)
        if as_text(numbers).equals(text):
            return numbers
    return text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
