"""Finds the table in a sheet or a CSV file: below the titles, above the footers, without totals."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from segfill.tables.cells import column_names
from segfill.tables.dates import is_date
from segfill.tables.errors import TableError, counted, quoted
from segfill.tables.numbers import is_number
from segfill.tables.options import ReadOptions
from segfill.tables.totals import total_rows
from segfill_models.base import Booleans, Integers

MARGIN_ROWS = 100
"""How far from the top and the bottom titles and footers are looked for."""

_REMARK = re.compile(
    r"[#*※©]\s|[※©]|.*[:：]$|(source|note|notes|filters?|出典|注|備考)\s*[:：]"
    r"|(generated|exported|printed|created|downloaded|prepared|run)( (by|on|at|from)\b|:)"
    r"|copyright\b|confidential\b|end of\b|page \d|\(?\d[\d,]* (rows?|records?|件)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Grid:
    """Every line of a file as text, padded with nulls to one width."""

    cells: pl.DataFrame
    widths: Integers | None = None
    """How many cells each line had. A sheet's lines have no end."""

    def lines(self, start: int, stop: int) -> list["_Line"]:
        return [
            _Line(
                index,
                {column: cell.strip() for column, cell in enumerate(row) if cell and cell.strip()},
                self.cells.width if self.widths is None else int(self.widths[index]),
            )
            for index, row in enumerate(self.cells[start:stop].rows(), start)
        ]


@dataclass(frozen=True)
class _Line:
    index: int
    filled: dict[int, str]
    width: int

    @property
    def first(self) -> str:
        return next(iter(self.filled.values()))

    def __str__(self) -> str:
        return f"line {self.index + 1}, {quoted(self.first)}"


def find_table(grid: Grid, options: ReadOptions) -> tuple[pl.DataFrame, list[str]]:
    """The rows of data under their column names, and notes on every line that was left out."""
    header = _given_header(grid, options.header_line) if options.header_line else _header(grid)
    leading = _leading_cells(grid.cells)
    empty = leading.is_null().to_numpy()
    end = _footer_start(grid, header)
    position = np.arange(len(empty))
    below = (position > header.index) & (position < end) & ~empty
    left_out = {
        "title line": ~empty & (position < header.index),
        "footer line": ~empty & (position >= end),
        "repeated header": below & _repeated_headers(grid, header, leading),
        "comment line": below & _comments(grid, header, leading),
    }
    data = below & ~np.logical_or.reduce(list(left_out.values()))
    left_out["total row"], notes = total_rows(grid.cells, leading, data)
    data &= ~left_out["total row"]
    _check_widths(grid, header, data, options.pad_short_rows)

    for kind, skipped in left_out.items():
        if count := int(skipped.sum()):
            [first] = grid.lines(start := int(skipped.argmax()), start + 1)
            notes.append(f"Skipped {counted(count, kind)}{', from' if count > 1 else ':'} {first}.")
    if count := int(empty[header.index : len(data) - data[::-1].argmax()].sum()):
        notes.append(f"Skipped {counted(count, 'empty row')}.")

    body = grid.cells[header.index + 1 :]
    body = body if data[header.index + 1 :].all() else grid.cells.filter(data)
    used = [
        index
        for index, column in enumerate(body)
        if index in header.filled or column.str.contains(r"\S").any()
    ]
    names, naming = column_names([header.filled.get(index) for index in used])
    return pl.DataFrame(dict(zip(names, body[:, used], strict=True))), notes + naming


def _leading_cells(cells: pl.DataFrame) -> pl.Series:
    """The first filled cell of each line; null for an empty line."""
    leading = cells.to_series()
    # Text that sorts before "!" is empty or starts with a space.
    rows = (leading < "!").fill_null(True).arg_true()
    if rows.is_empty():
        return leading
    first = pl.coalesce(pl.all().str.strip_chars().replace("", None))
    return leading.clone().scatter(rows, cells[rows].select(first).to_series())


def _given_header(grid: Grid, number: int) -> _Line:
    lines = grid.lines(number - 1, number)
    if not lines or not lines[0].filled:
        raise TableError(f"Line {number} is empty, so it cannot be the header_line.")
    return lines[0]


def _header(grid: Grid) -> _Line:
    lines = [line for line in grid.lines(0, MARGIN_ROWS) if line.filled]
    if not lines:
        raise TableError(f"The first {MARGIN_ROWS} lines are empty. Set header_line.")
    widths = Counter(line.width for line in lines)
    width = max(widths, key=lambda width: widths[width] * width)
    fullest = max(len(line.filled) for line in lines if line.width == width)
    titles = (_is_title(line, below, width, fullest) for line, below in pairwise(lines))
    header = next((line for line, title in zip(lines, titles, strict=False) if not title), None)
    header = header or lines[-1 if len(lines[-1].filled) > len(lines[0].filled) else 0]
    if value := _value_among(list(header.filled.values())):
        raise TableError(
            f"Line {header.index + 1} should hold the column names, but {quoted(value)} looks "
            "like data. Add a header, or set header_line to the line that holds it."
        )
    return header


def _is_title(line: _Line, below: _Line, width: int, fullest: int) -> bool:
    filled, apart = len(line.filled), below.index > line.index + 1
    if _REMARK.match(line.first) and (filled <= 2 or line.width != width):
        return apart or filled < fullest or bool(_REMARK.match(below.first))
    if filled >= fullest:
        return False
    if filled == 1:
        # Data frames are saved with no name over their index.
        return fullest > 2 or 0 in line.filled
    if line.width < width:
        return apart or _could_be_header(below)
    if _value_among(list(line.filled.values())):
        return True
    return 2 * filled <= fullest or (apart and _could_be_header(below))


def _could_be_header(line: _Line) -> bool:
    return not any(is_number(cell) or is_date(cell) for cell in line.filled.values())


def _value_among(names: list[str]) -> str | None:
    """A cell that is data rather than a name. Years, months and 1, 2, 3 do name columns."""
    numbers = [n for n in names if is_number(n) and not re.fullmatch(r"(19|20)\d\d", n)]
    if len(numbers) > 1 and numbers in (
        [str(start + step) for step in range(len(numbers))] for start in (0, 1)
    ):
        return None
    dates = [name for name in names if is_date(name)]
    return next(iter(numbers + (dates if len(dates) == 1 else [])), None)


def _footer_start(grid: Grid, header: _Line) -> int:
    """Where the remarks under the table begin. A sparse row that fits its columns is data."""
    end = len(grid.cells)
    lines = grid.lines(max(header.index + 1, end - MARGIN_ROWS), end)
    column, columns = min(header.filled), len(header.filled)
    above = [
        line.filled[column] for line in lines if column in line.filled and len(line.filled) > 1
    ]
    quantities = bool(above) and all(is_number(cell) or is_date(cell) for cell in above[:10])
    most_words = max((len(cell.split()) for cell in above[:20]), default=0)
    for before, line in reversed(list(pairwise(lines))):
        if not line.filled:
            continue
        apart, short = not before.filled, line.width < header.width
        alone = len(line.filled) == 1 and min(line.filled) <= column and columns > 1
        if _REMARK.match(line.first):
            is_footer = alone or short or (len(line.filled) <= 2 and (apart or columns > 2))
        elif is_number(line.first):
            break
        elif alone and (short or len(line.first.split()) > most_words + 1):
            is_footer = short or apart or quantities or _follows_gap(lines, line)
        else:
            is_footer = (alone and quantities and " " in line.first) or (
                short and _follows_gap(lines, line)
            )
        if is_footer:
            end = line.index
        elif not (alone and _follows_gap(lines, line)):
            break
    return end


def _follows_gap(lines: list[_Line], line: _Line) -> bool:
    """Whether only sparse lines lie between this one and an empty line above it."""
    for above in reversed(lines[: line.index - lines[0].index]):
        if len(above.filled) != 1:
            return not above.filled
    return False


def _repeated_headers(grid: Grid, header: _Line, leading: pl.Series) -> Booleans:
    """Exports that were joined end to end, or printed in pages, repeat their header."""
    repeated = np.zeros(len(leading), bool)
    rows = (leading == leading[header.index]).arg_true()
    if len(rows) > 1 and len(header.filled) > 1:
        names = grid.cells.row(header.index)
        repeated[[row for row in rows if grid.cells.row(row) == names]] = True
    return repeated


def _comments(grid: Grid, header: _Line, leading: pl.Series) -> Booleans:
    comments = np.zeros(len(leading), bool)
    if grid.widths is not None:
        short = np.flatnonzero(grid.widths < header.width)
        comments[short] = leading.gather(short).str.starts_with("# ").fill_null(False).to_numpy()
    return comments


def _check_widths(grid: Grid, header: _Line, data: Booleans, pad_short_rows: bool) -> None:
    """Refuses a row whose cells may have slipped into the wrong columns."""
    if grid.widths is None:
        return
    named = max(header.filled) + 1
    ragged = np.zeros_like(data) if pad_short_rows else grid.widths < named
    for beyond in grid.cells.get_columns()[header.width :]:
        ragged = ragged | beyond.str.contains(r"\S").fill_null(False).to_numpy()
    # A longer row that ends in blanks has slipped too, unless all the rows are like it.
    if data.any() and grid.cells.width > header.width:
        ragged = ragged | (grid.widths > max(header.width, np.median(grid.widths[data])))
    if not (ragged := ragged & data).any():
        return
    [line] = grid.lines(index := int(ragged.argmax()), index + 1)
    start = f"Line {index + 1} has {counted(line.width, 'cell')}, but the header has {named}"
    if line.width < named:
        raise TableError(
            f"{start}: it ends before column {header.filled.get(line.width, line.width + 1)!r}. "
            "Complete the line, or set pad_short_rows if its last cells are just blank."
        )
    raise TableError(
        f"{start}: it runs past the last column, {header.filled[named - 1]!r}. "
        "Put quotes around any cell that holds the separator."
    )
