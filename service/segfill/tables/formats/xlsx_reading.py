"""Excel workbooks."""

from itertools import compress

import fastexcel
import polars as pl

from segfill.panics import PanicError, panics_as_errors
from segfill.tables.errors import TableError, quoted
from segfill.tables.formats.raw import RawTable
from segfill.tables.formats.xlsx_parts import inspected
from segfill.tables.layout.body import find_table
from segfill.tables.layout.grid import Grid
from segfill.tables.limits import Limits
from segfill.tables.options import ReadOptions
from segfill_models.columns.spelling import fold
from segfill_models.columns.values import as_text
from segfill_models.threads import in_parallel

_THOUSANDS = r"^-?[1-9]\d{0,2}\.\d{3}$"


def read_workbook(data: bytes, options: ReadOptions, limits: Limits) -> RawTable:
    data, notes = inspected(data, limits) if data.startswith(b"PK") else (data, [])
    try:
        with panics_as_errors():
            book = fastexcel.read_excel(data)
            name, grid = _chosen_sheet(book, options.sheet)
            doubtful = _text_that_may_count_thousands(book, name, grid)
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
    columns = in_parallel(lambda c: c if c.is_in(doubtful).any() else _with_own_type(c), cells)
    return RawTable(pl.DataFrame(columns), notes + layout)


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


def _text_that_may_count_thousands(
    book: fastexcel.ExcelReader, name: str, text: pl.DataFrame
) -> list[str]:
    """Cells such as `1.579` that were typed as text, where the point need not be a decimal one."""
    cell = pl.all().str
    alike, pointed = cell.contains(_THOUSANDS), cell.contains(r"^-?\d+\.\d+$")
    all_alike = text.select(alike.any() & (alike == pointed).all()).row(0)
    if not (suspects := list(compress(range(text.width), all_alike))):
        return []
    # Read as booleans, only text cells come out blank.
    flags = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="boolean").to_polars()
    typed = pl.concat(text[:, i].filter(flags[:, i].is_null()) for i in suspects)
    return typed.filter(typed.str.contains(_THOUSANDS)).unique().to_list()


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
