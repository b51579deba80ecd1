"""The user's own workbook, with some cells changed and some columns added.

The sheet's XML is edited in place. A library that loads a workbook and saves it again drops
whatever it does not know, such as the values of formulas, slicers and some charts.
"""

import copy
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import IO

import polars as pl
from lxml import etree
from xlsxwriter.utility import xl_col_to_name, xl_range, xl_range_abs

from segfill.tables.errors import counted
from segfill.tables.formats.output import MEDIA_TYPES, Output, through_file
from segfill.tables.formats.xlsx.package import (
    Element,
    Package,
    UneditableError,
    new_like,
    remove,
    serialised,
)
from segfill.tables.formats.xlsx.rows import Edits, RowEditor, Value, is_edited, span_of
from segfill.tables.formats.xlsx.writing import SHEET_COLUMNS
from segfill.tables.layout.grid import Span
from segfill.tables.origin import Placement

_PLAIN_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_ROWS = "rows"


def edit_workbook(
    data: bytes,
    placement: Placement,
    changed: Mapping[int, tuple[Sequence[int], pl.Series]],
    added: Sequence[pl.Series],
) -> Output:
    """`changed` has rows of the table and their values, by the position of the table's column.

    Raises `UneditableError` where an edit would damage the workbook.
    """
    start = placement.free_column(len(added))
    new = Span(placement.header, start, placement.runs[-1][1] - 1, start + len(added) - 1)
    if new.right >= SHEET_COLUMNS:
        raise UneditableError("its sheet has no room for more columns")
    names, rows = [column.name for column in added], placement.rows
    edits: dict[int, dict[int, Value]] = defaultdict(dict)
    for position, (where, values) in changed.items():
        column = placement.columns[position]
        for row, value in zip(where, values.to_list(), strict=True):
            is_number = column in placement.numeric and _WHOLE.fullmatch(str(value))
            edits[rows[row]][column] = int(value) if is_number else value
    for column, values in zip(new.columns, added, strict=True):
        for row, value in zip([new.top, *rows], [values.name, *values.to_list()], strict=True):
            edits[row][column] = value

    package, editor = Package(data), RowEditor(edits, placement.header)
    try:
        book, part, number = _find_sheet(package, placement.sheet)
        with tempfile.TemporaryFile() as body:
            with package.open(part) as original:
                sheet = editor.run(original, body)
            notes = _unmerge(sheet, edits) + _finish_book(package, book, editor)
            if added:
                notes += _make_room(package, part, sheet, new, names, placement)
                _update_filter_name(package.xml(book), number, sheet)
            pieces = through_file(partial(package.save, streamed=part, content=_xml(sheet, body)))
    except (etree.XMLSyntaxError, ValueError, AttributeError) as error:
        raise UneditableError("its XML is not as the standard has it") from error
    return Output(pieces, MEDIA_TYPES["xlsx"], notes=notes)


def _find_sheet(package: Package, name: str) -> tuple[str, str, int]:
    """The workbook's part, the sheet's, and the sheet's place among the others."""
    for _, book in package.links("", "officeDocument"):
        parts = {link.get("Id"): part for link, part in package.links(book, "worksheet")}
        for number, sheet in enumerate(package.xml(book).iterfind("{*}sheets/{*}sheet")):
            ids = [value for key, value in sheet.items() if key.endswith("}id") and value in parts]
            if sheet.get("name") == name and ids:
                return book, parts[ids[0]], number
    raise UneditableError("its list of sheets is incomplete")


def _xml(sheet: Element, rows: IO[bytes]) -> Iterator[bytes]:
    for data in sheet.iterfind("{*}sheetData"):
        data.clear()
        data.append(etree.Comment(_ROWS))
    head, _, tail = serialised(sheet).partition(f"<!--{_ROWS}-->".encode())
    yield head
    rows.seek(0)
    yield from iter(partial(rows.read, 2**20), b"")
    yield tail


def _unmerge(sheet: Element, edits: Edits) -> list[str]:
    """A merged cell shows one value, and the rows under it may each get their own."""
    for merges in sheet.iterfind("{*}mergeCells"):
        parted = [merge for merge in merges if is_edited(span_of(merge.get("ref", "")), edits)]
        for merge in parted:
            remove(merge)
        merges.set("count", str(len(merges)))
        if not len(merges):
            remove(merges)
        if parted:
            return [f"Split {counted(len(parted), 'merged cell')}, to fill each row by itself."]
    return []


def _finish_book(package: Package, book: str, editor: RowEditor) -> list[str]:
    notes = []
    for settings in package.xml(book).iterfind("{*}calcPr"):
        settings.set("fullCalcOnLoad", "1")  # Formulas may count the labels that were filled.
    if count := editor.overwritten_formulas:
        package.drop(book, "calcChain")  # Excel takes an entry for a lost formula for damage.
        notes.append(f"Replaced {counted(count, 'formula')} that gave no value.")
    for entry in package.content_types:
        if entry.get("ContentType", "").endswith(".main+xml"):
            entry.set("ContentType", _PLAIN_WORKBOOK)
    if package.drop(book, "vbaProject"):
        notes.append("The macros were left out, since an xlsx file cannot hold them.")
    return notes


def _make_room(
    package: Package, part: str, sheet: Element, new: Span, names: list[str], placement: Placement
) -> list[str]:
    """Shows the new columns, and has the table's filter take them in, so that they sort with it."""
    for dimension in sheet.iterfind("{*}dimension"):
        used = span_of(dimension.get("ref", "A1"))
        dimension.set("ref", xl_range(*used._replace(right=max(used.right, new.right))))
    for column, name in zip(new.columns, names, strict=True):
        _set_width(sheet, column + 1, len(name) + 3)
    is_apart = new.left > placement.columns[-1] + 1
    for range_ in sheet.iterfind("{*}autoFilter"):
        _widen(range_, new)
    for _, table_part in package.links(part, "table"):
        table = package.xml(table_part)
        span = span_of(table.get("ref", ""))
        if span.top == new.top and placement.columns[0] in span.columns:
            # A query decides which columns its table has.
            is_own = table.get("tableType", "worksheet") == "worksheet"
            is_apart = not (is_own and _extend_table(table, new, names))
    note = (
        f"The added columns begin at {xl_col_to_name(new.left)}, outside the table, so sorting "
        "the table alone would part them from their rows."
    )
    return [note] if is_apart else []


def _widen(range_: Element, new: Span) -> bool:
    """Only one that has the table's header and ends right before the new columns."""
    span = span_of(range_.get("ref", "A1"))
    if adjoins := span.top == new.top and span.right + 1 == new.left:
        range_.set("ref", xl_range(*span._replace(right=new.right)))
    return adjoins


def _extend_table(table: Element, new: Span, names: list[str]) -> bool:
    if not _widen(table, new):
        return False
    for range_ in table.iterfind("{*}autoFilter"):
        _widen(range_, new)
    for columns in table.iterfind("{*}tableColumns"):
        last = max(int(column.get("id", 0)) for column in columns)
        for number, name in enumerate(names, last + 1):
            columns.append(new_like(columns, "tableColumn", id=number, name=name))
        columns.set("count", str(len(columns)))
    return True


def _update_filter_name(book: Element, number: int, sheet: Element) -> None:
    """A sheet's filter is also kept as a hidden name, which is what LibreOffice goes by."""
    path = f"*/{{*}}definedName[@name='_xlnm._FilterDatabase'][@localSheetId='{number}']"
    for name, range_ in zip(book.iterfind(path), sheet.iterfind("{*}autoFilter"), strict=False):
        owner = (name.text or "").rpartition("!")[0]
        name.text = f"{owner}!{xl_range_abs(*span_of(range_.get('ref', 'A1')))}"


def _set_width(sheet: Element, number: int, width: int) -> None:
    """Takes the column out of any range of columns, which may be hidden."""
    columns = sheet.find("{*}cols")
    if columns is None:
        next(sheet.iterfind("{*}sheetData")).addprevious(columns := new_like(sheet, "cols"))
    kept = [new_like(sheet, "col", min=number, max=number, width=width, customWidth=1)]
    for range_ in columns:
        first, last = int(range_.get("min", 0)), int(range_.get("max", 0))
        for low, high in (first, min(last, number - 1)), (max(first, number + 1), last):
            if low <= high:
                kept.append(piece := copy.copy(range_))
                piece.attrib.update({"min": str(low), "max": str(high)})
    columns[:] = sorted(kept, key=lambda range_: int(range_.get("min", 0)))
