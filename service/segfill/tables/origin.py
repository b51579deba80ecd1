"""What is remembered of the file that a table came from, so as to hand it back the same way."""

from typing import Literal

from segfill_models.records import Record

ParquetType = Literal["category", "time", "duration"]


class Dialect(Record):
    """How a CSV file is written."""

    separator: str = ","
    charset: str = "utf-8"
    byte_order_mark: bool | None = None
    """By default only for UTF-8 beyond ASCII, which Excel cannot read without it."""
    line_end: str = "\n"
    quotes_every_cell: bool = False
    names_separator: bool = False
    """Whether Excel's `sep=;` stands on the first line."""


class Placement(Record):
    """Where a table's cells are in an xlsx workbook. Rows and columns count from 0."""

    sheet: str
    header: int
    runs: list[tuple[int, int]]
    """The start and stop of each unbroken run of data rows."""
    columns: list[int]
    numeric: list[int] = []
    """Those of the columns that hold mostly number cells."""
    occupied: list[int]
    """The columns to the right of the table that hold something beside its rows."""
    digest: str
    """Of the workbook's content, whenever and by whomever it was saved."""

    @property
    def rows(self) -> list[int]:
        return [row for start, stop in self.runs for row in range(start, stop)]

    def free_column(self, count: int) -> int:
        """Where so many more columns can begin: right after the table, or else after all else."""
        after = self.columns[-1] + 1
        is_free = all(column >= after + count for column in self.occupied)
        return after if is_free else max(self.occupied) + 2


class Origin(Record):
    is_workbook: bool | None = None
    """Null for a table that 0.1.0 stored, of whose file nothing is known."""
    headers: dict[str, str] = {}
    """As typed, for each column whose name had to be trimmed, numbered or made up."""
    dialect: Dialect | None = None
    parquet_types: dict[str, ParquetType] = {}
    """Of the columns that are held as text, and can be given their type back."""
    sheets: list[str] = []
    placement: Placement | None = None
    """Null unless the table is still just what its workbook holds."""
    runs: list[tuple[int, int]] = []
    """The file's lines that hold data, as in `Placement`. Empty once rows have come or gone."""

    def line_of(self, row: int) -> int | None:
        """The number that a spreadsheet shows beside a row of the table."""
        for start, stop in self.runs:
            if row < stop - start:
                return start + row + 1
            row -= stop - start
        return None
