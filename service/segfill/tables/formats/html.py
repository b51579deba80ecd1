"""An HTML table, which is what many reporting tools save as `.xls`."""

import io
import re
from collections import defaultdict
from dataclasses import dataclass, field

import polars as pl
from lxml import etree

from segfill.tables.errors import TableError
from segfill.tables.formats.raw import RawTable
from segfill.tables.layout.body import find_table
from segfill.tables.layout.grid import Grid, Span
from segfill.tables.limits import Limits
from segfill.tables.options import ReadOptions
from segfill.tables.origin import Origin

HTML_START = re.compile(
    rb"\s*<(?:!doctype|\?xml|!--|html|head|meta|style|.{0,5000}?<table\b|table\b)", re.I | re.DOTALL
)


@dataclass
class _Table:
    rows: list[dict[int, str | None]] = field(default_factory=list)
    merges: list[Span] = field(default_factory=list)
    covered_to: dict[int, int] = field(default_factory=dict)
    """For each column, the last row that a cell so far reaches."""

    def add(self, cells: list[etree._Element], limits: Limits) -> None:
        top, left = len(self.rows), 0
        self.rows.append({})
        for cell in cells:
            while self.covered_to.get(left, -1) >= top:
                left += 1
            span = Span(
                top, left, top + _further(cell, "rowspan"), left + _further(cell, "colspan")
            )
            limits.check_grid(len(self.rows), max(span.right + 1, len(self.covered_to)))
            self.covered_to |= dict.fromkeys(span.columns, span.bottom)
            self.rows[top][left] = " ".join("".join(map(str, cell.itertext())).split()) or None
            if len(span.rows) * len(span.columns) > 1:
                self.merges.append(span)

    def grid(self) -> Grid:
        columns = {str(c): [row.get(c) for row in self.rows] for c in range(len(self.covered_to))}
        return Grid(pl.DataFrame(columns, dict.fromkeys(columns, pl.String)), merges=self.merges)


def _further(cell: etree._Element, direction: str) -> int:
    digits = re.match(r"[0-9]{1,7}", cell.get(direction, ""))
    return max(int(digits[0]) - 1, 0) if digits else 0


def read_html(text: bytes, options: ReadOptions, limits: Limits) -> RawTable:
    """Reads the largest table of a page in UTF-8."""
    tables: dict[object, _Table] = defaultdict(_Table)
    for _, row in etree.iterparse(io.BytesIO(text), tag="tr", html=True, encoding="utf-8"):
        etree.strip_elements(row, "script", "style", with_tail=False)
        for line_break in row.iter("br"):
            line_break.text = " "
        cells = list(row.iterchildren("td", "th"))
        tables[next(row.iterancestors("table"), None)].add(cells, limits)
        row.clear()
    grids = [table.grid() for table in tables.values() if table.covered_to]
    if not grids:
        raise TableError(
            "The file is a web page or XML with no table in it, not CSV, xlsx, Parquet or JSON."
        )
    body = find_table(max(grids, key=lambda grid: len(grid.cells) * grid.cells.width), options)
    notes = [f"Read the largest of the page's {len(grids)} tables."] if len(grids) > 1 else []
    return RawTable(body.cells, notes + body.notes, Origin(headers=body.headers))
