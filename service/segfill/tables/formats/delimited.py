"""CSV, with a comma, semicolon, tab or bar between cells."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from segfill.tables.errors import TableError
from segfill.tables.formats.formula_guard import without_guards
from segfill.tables.formats.raw import RawTable
from segfill.tables.layout.body import find_table
from segfill.tables.layout.grid import MARGIN_ROWS, Grid, usual_width
from segfill.tables.limits import Limits
from segfill.tables.options import SEPARATORS, ReadOptions
from segfill.tables.origin import Dialect, Origin
from segfill_models.base import Integers

# In order of preference: commas also turn up inside the cells of the other dialects.
_SEPARATORS = "\t;,|"
_EXCEL_HINT = re.compile(r'"?sep=([,;|\t])"?[,;]*(?=[\r\n])', re.IGNORECASE)
_LINE_END = re.compile(r'(?:"[^"]*+"|[^\r\n])*+(\r\n?|\n)')
_HEAD_BYTES = 2**18

csv.field_size_limit(2**31 - 1)


def read_delimited(text: bytes, saved: Dialect, options: ReadOptions, limits: Limits) -> RawTable:
    """Reads text in UTF-8. `saved` has the charset that it came in."""
    head = _head(text)
    hint = _EXCEL_HINT.match(head)
    chosen = options.separator and SEPARATORS[options.separator]
    separator = chosen or (hint[1] if hint else _likely_separator(head))
    if hint:
        text = text[hint.end() :]
    grid = _regular_grid(text, separator, limits) or _irregular_grid(text, separator, limits)
    if b"'" in text:
        grid = replace(grid, cells=without_guards(grid.cells))
    body = find_table(grid, options)
    line_end = _LINE_END.match(head)
    dialect = saved.changed(
        separator=separator,
        line_end=line_end[1] if line_end else "\n",
        quotes_every_cell=_quotes_every_cell(head, separator, body.header),
        names_separator=bool(hint),
    )
    origin = Origin(headers=body.headers, dialect=dialect, runs=body.runs)
    return RawTable(body.cells, body.notes, origin)


def _head(text: bytes) -> str:
    return text[:_HEAD_BYTES].decode(errors="ignore")  # The cut may fall inside a character.


def _widths(head: str, separator: str) -> list[int]:
    rows = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
    return [len(row) for row in islice(rows, MARGIN_ROWS)]


def _likely_separator(head: str) -> str:
    """The one that splits most lines into the same number of cells."""

    def regularity(separator: str) -> tuple[int, int]:
        widths = [width for width in _widths(head, separator) if width > 1]
        usual = usual_width(widths)
        return widths.count(usual), usual

    best = max(_SEPARATORS, key=regularity)
    lines = sum(map(bool, _widths(head, best)))
    # A separator in a few cells of a single column splits nothing.
    return best if 4 * regularity(best)[0] > lines else ","


def _quotes_every_cell(head: str, separator: str, header: int) -> bool:
    cell = '"(?:[^"]|"")*+"'
    lines = head.splitlines()[header : header + 3]
    quoted = (re.fullmatch(f"{cell}(?:[{separator}]{cell})+", line) for line in lines)
    return bool(lines) and all(quoted)


def _is_padded(head: str, separator: str) -> bool:
    """Whether a space follows the separator as a matter of style, as in `a, b, "c"`."""
    return head.count(f"{separator} ") > 0.7 * head.count(separator)


def _regular_grid(text: bytes, separator: str, limits: Limits) -> Grid | None:
    """Reads a file that keeps to RFC 4180, at Polars' speed. Gives up on any other."""
    head = _head(text)
    if re.search(r"\r[^\n]", head) or _is_padded(head, separator):
        return None
    width = max([1, *_widths(head, separator)])
    limits.check_grid(0, width)
    # The grid is a full rectangle, so a wide header over many empty lines is large too.
    most = min(limits.lines, limits.upload_bytes // width)
    with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        cells = pl.read_csv(
            text,
            has_header=False,
            separator=separator,
            schema={str(index): pl.String for index in range(width)},
            missing_columns="insert",
            null_values="" if b'"' in text else None,
            n_rows=most + 1,
        )
        limits.check_grid(len(cells), width)
        if not cells.to_series(-1).has_nulls():  # Then no line is short.
            return Grid(cells, np.broadcast_to(width, len(cells)))
        widths = cells_per_line(text, separator)
        if len(widths) == len(cells):
            return Grid(cells, widths)
    return None


def cells_per_line(text: bytes, separator: str) -> Integers:
    """Polars pads a short line in silence, so the separators outside quotes are counted."""
    others = bytes(set(range(256)) - set(f'"\n{separator}'.encode()))
    marks = np.frombuffer(text.translate(None, others) + b"\n" * (text[-1:] != b"\n"), np.uint8)
    is_quote = marks == ord('"')
    outside = marks[~(is_quote | np.logical_xor.accumulate(is_quote))]
    return np.diff(np.flatnonzero(outside == ord("\n")), prepend=-1)


def _irregular_grid(text: bytes, separator: str, limits: Limits) -> Grid:
    """Reads what spreadsheets accept beyond the standard, such as `5" nail` or `a, "b"`."""
    rows, blocks, width = _rows(text, separator), [], 1
    widths: list[int] = []
    while block := list(islice(rows, 50_000)):
        widths += map(len, block)
        width = max(width, *map(len, block))
        limits.check_grid(len(widths), width)
        columns = {
            str(index): [(row[index] or None) if index < len(row) else None for row in block]
            for index in range(width)
        }
        blocks.append(pl.DataFrame(columns, dict.fromkeys(columns, pl.String)))
    if not blocks:
        raise TableError("The file is empty.")
    return Grid(pl.concat(blocks, how="diagonal"), np.array(widths))


def _rows(text: bytes, separator: str) -> Iterator[list[str]]:
    padded = _is_padded(_head(text), separator)
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    line = 1
    try:
        for row in reader:
            yield row
            line = reader.line_num + 1
    except csv.Error as error:
        raise TableError(
            f"Line {line} has a quoted cell that does not end where it should. Close the quote, "
            'and write a quote inside a cell as "".'
        ) from error
