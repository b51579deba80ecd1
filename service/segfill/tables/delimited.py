"""CSV, with a comma, semicolon, tab or bar between cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import polars as pl

from segfill.tables.cells import Found
from segfill.tables.errors import TableError
from segfill.tables.formulas import without_guards
from segfill.tables.layout import MARGIN_ROWS, Grid, find_table
from segfill.tables.limits import Limits
from segfill.tables.options import ReadOptions
from segfill_models.base import Integers

# In order of preference: commas also turn up inside the cells of the other dialects.
_SEPARATORS = "\t;,|"
_EXCEL_HINT = re.compile(r'"?sep=([,;|\t])"?[,;]*(?=[\r\n])', re.IGNORECASE)
_HEAD_CHARACTERS = 2**18

csv.field_size_limit(2**31 - 1)


def read_delimited(text: str, options: ReadOptions, limits: Limits) -> Found:
    head = text[:_HEAD_CHARACTERS]
    hint = _EXCEL_HINT.match(head)
    chosen = "\t" if options.separator == "tab" else options.separator
    separator = chosen or (hint[1] if hint else _likely_separator(head))
    if hint:
        text = text[hint.end() :]
    grid = _regular_grid(text, separator, limits) or _irregular_grid(text, separator, limits)
    cells, notes = find_table(grid, options)
    if "'" in text:
        cells = without_guards(cells)
    return Found(cells, notes, separator)


def _widths(head: str, separator: str) -> list[int]:
    rows = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
    return [len(row) for row in islice(rows, MARGIN_ROWS)]


def _likely_separator(head: str) -> str:
    """The one that splits most lines into the same number of cells."""

    def regularity(separator: str) -> tuple[int, int]:
        widths = Counter(width for width in _widths(head, separator) if width > 1)
        width = max(widths, key=lambda width: widths[width] * width, default=0)
        return widths[width], (width if separator == "|" else max(width, 3) // 3 * 3)

    best = max(_SEPARATORS, key=regularity)
    lines = sum(map(bool, _widths(head, best)))
    # A separator in a few cells of a single column splits nothing.
    return best if 4 * regularity(best)[0] > lines else ","


def _regular_grid(text: str, separator: str, limits: Limits) -> Grid | None:
    """Reads a file that keeps to RFC 4180, at Polars' speed. Gives up on any other."""
    head = text[:_HEAD_CHARACTERS]
    if re.search(rf'\r[^\n]|{re.escape(separator)} +"', head):
        return None
    width = max([1, *_widths(head, separator)])
    limits.check_shape(columns=width - 1)  # A line may end in a separator.
    data = text.encode()
    with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        most = 2 * limits.rows + 2 * MARGIN_ROWS  # Every other line may be empty.
        lines = data.count(b"\n") if len(data) > min(most, limits.upload_bytes // width) else 0
        if b'"' not in data and lines > most:
            limits.check_shape(rows=lines)
        limits.check_bytes(min(lines, most) * width)
        cells = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            schema={str(index): pl.String for index in range(width)},
            missing_columns="insert",
            n_rows=most + 1 if lines > most else None,
        )
        limits.check_shape(rows=len(cells) if len(cells) > most else 0)
        if b'""' in data:
            cells = cells.with_columns(pl.all().replace("", None))
        # Polars pads a short row in silence, so one that ends in a blank has to be counted.
        if not cells.to_series(-1).has_nulls():
            return Grid(cells, np.full(len(cells), width))
        widths = _cells_per_line(data, separator)
        if len(widths) == len(cells):
            return Grid(cells, widths)
    return None


def _cells_per_line(data: bytes, separator: str) -> Integers:
    others = bytes(set(range(256)) - set(f'{separator}"\n'.encode()))
    marks = np.frombuffer(data.translate(None, others) + b"\n" * (data[-1:] != b"\n"), np.uint8)
    if (quotes := marks == ord('"')).any():
        marks = marks[~(np.logical_xor.accumulate(quotes) | quotes)]
    return np.diff(np.flatnonzero(marks == ord("\n")), prepend=-1)


def _irregular_grid(text: str, separator: str, limits: Limits) -> Grid:
    """Reads what spreadsheets accept beyond the standard, such as `5" nail` or `a, "b"`."""
    rows, blocks, widths = _rows(text, separator), [], []
    while block := list(islice(rows, 50_000)):
        widths += map(len, block)
        width = max(1, *map(len, block))
        limits.check_shape((len(widths) - 2 * MARGIN_ROWS) // 2, width - 1)
        limits.check_bytes(len(widths) * width)
        columns = {
            str(index): [(row[index] or None) if index < len(row) else None for row in block]
            for index in range(width)
        }
        blocks.append(pl.DataFrame(columns, dict.fromkeys(columns, pl.String)))
    if not blocks:
        raise TableError("The file is empty.")
    return Grid(pl.concat(blocks, how="diagonal"), np.array(widths))


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    padded = f'{separator} "' in text[:_HEAD_CHARACTERS]
    lines = io.StringIO(text, newline="")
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
