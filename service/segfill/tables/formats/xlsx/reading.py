"""Workbooks: xlsx, and also xlsm, xlsb, xls and ods."""

import io
from dataclasses import dataclass, replace

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from segfill.panics import PanicError, panics_as_errors
from segfill.tables.errors import TableError, counted, quoted
from segfill.tables.formats.raw import RawTable
from segfill.tables.formats.xlsx.cells import Sheet, with_own_type
from segfill.tables.formats.xlsx.inspection import check_size, digest, is_editable
from segfill.tables.layout.body import Body, find_table
from segfill.tables.layout.grid import Grid, Span
from segfill.tables.limits import Limits
from segfill.tables.options import ReadOptions
from segfill.tables.origin import Origin, Placement
from segfill_models.columns.provenance import is_addition
from segfill_models.columns.spelling import fold

_COVER_ROWS = 50


@dataclass(frozen=True)
class _ExcelTable:
    """A range that was formatted as a table, from its header to its last row of data."""

    name: str
    span: Span


def read_workbook(data: bytes, options: ReadOptions, limits: Limits) -> RawTable:
    if data.startswith(b"PK"):
        check_size(data, limits)
    editable = is_editable(data)
    try:
        with panics_as_errors():
            book = CalamineWorkbook.from_filelike(io.BytesIO(data), load_tables=editable)
            sheet = _chosen_sheet(book, options.sheet, limits)
            table = _excel_table(book, sheet) if editable and not options.header_line else None
    except (CalamineError, PanicError, OverflowError) as error:
        # The library's own message may quote a cell.
        raise TableError(
            "The file cannot be opened as a workbook. If it has a password, remove it; otherwise "
            "save it again as xlsx, or as CSV. An archive must hold just one file."
        ) from error
    grid, notes = sheet.grid, _sheet_notes(sheet, [] if options.sheet else book.sheet_names)
    if table:
        grid, left_out = _within(grid, table)
        options, notes = options.changed(header_line=table.span.top + 1), notes + left_out
    body = find_table(grid, options)
    columns = [
        cells if sheet.count_text(column, body.rows) else with_own_type(cells)
        for cells, column in zip(body.cells, body.columns, strict=True)
    ]
    placement = _placement(body, sheet, digest(data)) if editable and body.rows.any() else None
    origin = Origin(
        headers=body.headers, sheets=book.sheet_names, placement=placement, runs=body.runs
    )
    return RawTable(pl.DataFrame(columns), notes + body.notes, origin)


def _chosen_sheet(book: CalamineWorkbook, wanted: str | None, limits: Limits) -> Sheet:
    """The first visible sheet, unless it is short and another holds far more."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        names = [sheet.name for sheet in sheets if fold(sheet.name) == fold(wanted)]
        if not names:
            listed = ", ".join(map(quoted, book.sheet_names))
            raise TableError(f"There is no sheet {quoted(wanted)}. The workbook has {listed}.")
    sized = []
    for name in names:
        sheet = Sheet.load(book, name, limits)
        if sheet.grid.cells.width:
            filled = sheet.grid.cells.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
            wide = filled.filter(filled > 1)
            sized.append((sheet, wide.sum() if len(wide) > 1 else 0))
            if len(wide) >= _COVER_ROWS:
                break
    if not sized:
        raise TableError("The workbook has no cells to read. Check the sheet.")
    if not (largest := max(size for _, size in sized)):
        return max((sheet for sheet, _ in sized), key=lambda sheet: len(sheet.grid.cells))
    return next(sheet for sheet, size in sized if 3 * size >= largest)


def _sheet_notes(sheet: Sheet, names: list[str]) -> list[str]:
    notes = []
    if sheet.errors:
        errors = counted(sheet.errors, "error cell")
        notes.append(f"The sheet has {errors}, such as #N/A; each is read as blank.")
    if others := [quoted(name) for name in names if name != sheet.name]:
        notes.append(
            f"Read sheet {quoted(sheet.name)}. Set sheet to read {' or '.join(others[:5])}."
        )
    return notes


def _excel_table(book: CalamineWorkbook, sheet: Sheet) -> _ExcelTable | None:
    """The sheet's largest, if it shows its header and is no mere aside to a longer list."""
    found = []
    for table in map(book.get_table_by_name, book.table_names or []):
        if table.sheet == sheet.name and table.start and table.end and table.start[0]:
            (first, left), (last, right) = table.start, table.end
            span = Span(first - 1, left - sheet.left, last, right - sheet.left)
            above = sheet.grid.cells[span.top : first, max(span.left, 0) : span.right + 1]
            if above.shape == (1, table.width) and all(above.row(0)):
                found.append(_ExcelTable(table.name, span))
    rows = sheet.grid.leading.count()
    found = [table for table in found if len(table.span.rows) + _COVER_ROWS > rows / 2]
    return max(found, key=lambda t: len(t.span.rows) * len(t.span.columns), default=None)


def _within(grid: Grid, table: _ExcelTable) -> tuple[Grid, list[str]]:
    """The grid with nothing but the table, and what a filling had to add apart from it."""
    span, cells = table.span, grid.cells
    ours = [c for c, name in enumerate(cells.row(span.top)) if is_addition(name or "")]
    kept = [cells.columns[column] for column in {*span.columns, *ours}]
    inside = pl.int_range(pl.len()).is_between(span.top, span.bottom)
    table_only = cells.with_columns(
        pl.when(inside & (name in kept)).then(name) for name in cells.columns
    )
    outside = sum(cells.count().row(0)) - sum(table_only.count().row(0))
    note = (
        f"Read the Excel Table {quoted(table.name)}, and left out {counted(outside, 'cell')} "
        "around it. Set header_line to read the whole sheet."
    )
    return replace(grid, cells=table_only), [note] if outside else []


def _placement(body: Body, sheet: Sheet, digest: str) -> Placement:
    # An Excel Table may have a row of totals, which the new columns take in too.
    beside = sheet.grid.cells[body.header : body.runs[-1][1] + 1]
    further = range(body.columns[-1] + 1, beside.width)
    return Placement(
        sheet=sheet.name,
        header=body.header,
        runs=body.runs,
        columns=[sheet.left + column for column in body.columns],
        numeric=[
            sheet.left + c
            for c, cells in zip(body.columns, body.cells, strict=True)
            if 2 * sheet.count_text(c, body.rows) < cells.count()
        ],
        occupied=[sheet.left + column for column in further if beside[:, column].count()],
        digest=digest,
    )
