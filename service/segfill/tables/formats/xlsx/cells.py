"""A sheet's cells as text, like a CSV file's, and back to their own types."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Self

import polars as pl
from python_calamine import CalamineWorkbook, CellError, MergedCellsNotSupported

from segfill.tables.columns.dates import clock
from segfill.tables.layout.grid import Grid, Span
from segfill.tables.limits import Limits
from segfill_models.base import Booleans

_BLOCK_ROWS = 10_000


@dataclass(frozen=True)
class Sheet:
    name: str
    grid: Grid
    left: int
    """The sheet's column at which the grid begins."""
    is_text: pl.DataFrame
    """Which cells hold text, in which `1.579` need not be what it is in a number cell."""
    errors: int

    @classmethod
    def load(cls, book: CalamineWorkbook, name: str, limits: Limits) -> Self:
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except MergedCellsNotSupported:
            sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
        limits.check_bytes(sheet.total_height * sheet.width)
        rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
        texts, flags, errors = [], [], 0
        while block := list(islice(rows, _BLOCK_ROWS)):
            columns = {str(index): cells for index, cells in enumerate(zip(*block, strict=True))}
            types = {index: list(map(type, cells)) for index, cells in columns.items()}
            texts.append(pl.DataFrame({index: _spelled(cells) for index, cells in columns.items()}))
            is_str = pl.DataFrame({i: [t is str for t in kinds] for i, kinds in types.items()})
            flags.append(is_str.with_columns(is_str[c.name] & c.is_not_null() for c in texts[-1]))
            errors += sum(kinds.count(CellError) for kinds in types.values())
        cells, is_text = (pl.concat(parts or [pl.DataFrame()]) for parts in (texts, flags))
        left = sheet.start[1] if sheet.start else 0
        merges = [Span(top, a - left, bottom, b - left) for (top, a), (bottom, b) in merged]
        return cls(name, Grid(cells, merges=merges), left, is_text, errors)

    def count_text(self, column: int, rows: Booleans) -> int:
        return int(self.is_text[:, column].filter(rows).sum())


def _spelled(cells: Sequence[object]) -> pl.Series:
    return pl.Series(
        [c or None if type(c) is str else _spelling(c) for c in cells], dtype=pl.String
    )


def _spelling(cell: object) -> str | None:
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() and abs(cell) < 2**63 else repr(cell)
    if cell is None or isinstance(cell, CellError):
        return None
    return clock(cell) if isinstance(cell, timedelta) else str(cell).lower()


def with_own_type(spelled: pl.Series) -> pl.Series:
    """A column with no text cell, as booleans, numbers or dates if it has just one of those."""
    if spelled.count() == 0:
        return spelled
    if spelled.drop_nulls().is_in(["true", "false"]).all():
        return spelled == "true"
    for dtype in (pl.Int64, pl.Float64):
        if (numbers := spelled.cast(dtype, strict=False)).count() == spelled.count():
            return numbers
    moments = spelled.str.replace(r"^[\d-]{10}$", "$0 00:00:00")
    moments = moments.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    if moments.count() < spelled.count():
        return spelled
    return moments if spelled.str.contains(":").any() else moments.dt.date()
