"""Files in, files out.

    bytes -> formats/ (cells) -> layout/ (which are the table) -> columns/ (their meaning) -> Table
    Table -> frame for the models;  Table + Filling -> filled_table -> write_table

A `Table` keeps every cell as it was typed, beside a `Reading` that says what the cells mean.
"""

from segfill.tables.columns.reading import Reading
from segfill.tables.errors import TableError, TooLarge
from segfill.tables.filling import filled_table
from segfill.tables.formats.detection import read_cells
from segfill.tables.formats.writing import MEDIA_TYPES, Format, write_table
from segfill.tables.ingest import interpret, read_records, read_table
from segfill.tables.limits import Limits, check_size
from segfill.tables.options import ColumnType, ReadOptions
from segfill.tables.table import ColumnInfo, Table

__all__ = [
    "MEDIA_TYPES",
    "ColumnInfo",
    "ColumnType",
    "Format",
    "Limits",
    "ReadOptions",
    "Reading",
    "Table",
    "TableError",
    "TooLarge",
    "check_size",
    "filled_table",
    "interpret",
    "read_cells",
    "read_records",
    "read_table",
    "write_table",
]
