"""Files in, files out.

    bytes -> formats/ (cells) -> layout/ (which are the table) -> columns/ (their meaning) -> Table
    Table -> frame for the models;  file + Table + Filling -> write_filled -> bytes

A `Table` keeps every cell as it was typed, beside a `Reading` that says what the cells mean.
"""

from segfill.tables.columns.reading import Reading
from segfill.tables.errors import TableError, TooLarge
from segfill.tables.filling import filled_table
from segfill.tables.formats.detection import read_cells
from segfill.tables.formats.output import MEDIA_TYPES, Format, Output
from segfill.tables.formats.writing import write_table
from segfill.tables.ingest import interpret, read_records, read_table
from segfill.tables.limits import Limits, check_size
from segfill.tables.options import ColumnType, CsvOptions, ReadOptions
from segfill.tables.origin import Origin
from segfill.tables.returning import write_filled
from segfill.tables.table import ColumnInfo, Table

__all__ = [
    "MEDIA_TYPES",
    "ColumnInfo",
    "ColumnType",
    "CsvOptions",
    "Format",
    "Limits",
    "Origin",
    "Output",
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
    "write_filled",
    "write_table",
]
