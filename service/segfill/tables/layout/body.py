"""Finds the table in a sheet or a CSV file, and accounts for every line that is left out."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl

from segfill.tables.errors import TableError, counted
from segfill.tables.layout.grid import Grid, Line
from segfill.tables.layout.margins import find_footer, is_units_line
from segfill.tables.layout.merges import find_lowest_header, headers_of, headings, spread
from segfill.tables.layout.names import column_names
from segfill.tables.layout.total_rows import total_rows
from segfill.tables.options import ReadOptions
from segfill_models.base import Booleans


@dataclass(frozen=True)
class Body:
    """The rows of data under their column names, and where in the grid they were."""

    cells: pl.DataFrame
    notes: list[str]
    headers: dict[str, str]
    """As typed, for each column whose name differs from its header."""
    header: int
    rows: Booleans
    columns: list[int]

    @property
    def runs(self) -> list[tuple[int, int]]:
        """The start and stop of each unbroken run of data rows."""
        edges = np.flatnonzero(np.diff(self.rows, prepend=False, append=False)).tolist()
        return list(zip(edges[::2], edges[1::2], strict=True))


def find_table(grid: Grid, options: ReadOptions) -> Body:
    header = find_lowest_header(grid, options.header_line)
    data, notes = _data_lines(grid, header)
    _check_widths(grid, header, data, options.pad_short_rows)
    if data.any():
        data, gaps = _with_blank_records(grid, header, data)
        notes += gaps
    used = [
        index
        for index, column in enumerate(grid.cells)
        if index in header.filled or column.filter(data).str.contains(r"\S").any()
    ]
    cells = spread(grid.cells, grid.merges)
    headers = headers_of(cells, header.index, grid.merges)
    names, naming = column_names([headers[index] for index in used])
    typed = {name: headers[index] or "" for name, index in zip(names, used, strict=True)}
    body = pl.DataFrame(dict(zip(names, cells[:, used].filter(data), strict=True)))
    changed = {name: text for name, text in typed.items() if text != name}
    return Body(body, notes + naming, changed, header.index, data, used)


def _data_lines(grid: Grid, header: Line) -> tuple[Booleans, list[str]]:
    filled = grid.leading.is_not_null().to_numpy()
    index, footer = np.arange(len(filled), dtype=np.int32), find_footer(grid, header)
    inside = filled & (index > header.index) & (index < footer)
    left_out = {
        "title line": filled & (index < header.index),
        "line of units": index == (header.index + 1 if is_units_line(grid, header) else -1),
        "repeated header": inside & _repeated_headers(grid, header),
        "comment line": inside & _comments(grid, header),
        "section heading": inside & headings(grid, header),
        "footer line": filled & (index >= footer),
    }
    data = inside & ~reduce(np.logical_or, left_out.values())
    left_out["total row"], notes = total_rows(grid, data)
    for kind, skipped in left_out.items():
        if count := int(np.count_nonzero(skipped)):
            first = grid.line(int(skipped.argmax()))
            notes.append(f"Skipped {counted(count, kind)}{', from' if count > 1 else ':'} {first}.")
    return data & ~left_out["total row"], notes


def _with_blank_records(grid: Grid, header: Line, data: Booleans) -> tuple[Booleans, list[str]]:
    """Empty rows amid the data are spacers, unless a record could well be all blank.

    It could if no column, not even an id, is filled in every other row.
    """
    if not grid.leading.has_nulls():
        return data, []
    empty = grid.leading.is_null().to_numpy().copy()
    empty[: header.index] = empty[len(data) - data[::-1].argmax() :] = False
    if not empty.any():
        return data, []
    kept = empty & (grid.widths is None or grid.widths >= max(header.width, 2))
    kept[: data.argmax()] = False
    records = pl.Series(data)
    kept &= all((grid.cells.to_series(c).is_null() & records).any() for c in header.filled)
    notes = []
    if count := int(kept.sum()):
        notes.append(f"Kept {counted(count, 'empty row')} as data, since every column has blanks.")
    if count := int((empty & ~kept).sum()):
        notes.append(f"Skipped {counted(count, 'empty row')}.")
    return data | kept, notes


def _repeated_headers(grid: Grid, header: Line) -> Booleans:
    """Exports that were joined end to end, or printed in pages, repeat their header."""
    repeated = np.zeros(len(grid.cells), bool)
    rows = grid.leading.eq_missing(grid.leading[header.index]).arg_true()
    if len(rows) > 1 and len(header.filled) > 1:
        names = zip(grid.cells.columns, grid.cells.row(header.index), strict=True)
        same = pl.all_horizontal(pl.col(column).eq_missing(pl.lit(name)) for column, name in names)
        repeated[rows] = grid.cells[rows].select(same).to_series()
    return repeated


def _comments(grid: Grid, header: Line) -> Booleans:
    comments = np.zeros(len(grid.cells), bool)
    if grid.widths is not None and len(short := np.flatnonzero(grid.widths < header.width)):
        comments[short] = grid.leading.gather(short).str.starts_with("# ").fill_null(False)
    return comments


def _check_widths(grid: Grid, header: Line, data: Booleans, pad_short_rows: bool) -> None:
    """Refuses a row whose cells may have slipped into the wrong columns."""
    if grid.widths is None:
        return
    named = max(header.filled) + 1
    ragged = np.zeros_like(data) if pad_short_rows else grid.widths < named
    for beyond in grid.cells.get_columns()[header.width :]:
        ragged = ragged | beyond.str.contains(r"\S").fill_null(False).to_numpy()
    # A longer row that ends in blanks has slipped too, unless most rows are like it.
    if data.any() and grid.cells.width > header.width:
        ragged = ragged | (grid.widths > max(header.width, np.median(grid.widths[data])))
    if not (ragged := ragged & data).any():
        return
    line = grid.line(int(ragged.argmax()))
    start = f"Line {line.index + 1} has {counted(line.width, 'cell')}, but the header has {named}"
    if line.width < named:
        raise TableError(
            f"{start}: it ends before column {header.filled.get(line.width, line.width + 1)!r}. "
            "Complete the line, or set pad_short_rows if its last cells are just blank."
        )
    raise TableError(
        f"{start}: it runs past the last column, {header.filled[named - 1]!r}. "
        "Put quotes around any cell that holds the separator."
    )
