"""Files in, files out.

    bytes -> sources (delimited, workbook, parquet, documents) -> layout -> guessing -> Table
    Table -> frame for the models;  Table + Filling -> filled_table -> write_table

A `Table` keeps every cell as it was typed, beside a `Reading` that says what the cells mean.
"""

from segfill.tables.errors import TableError, TooLarge
from segfill.tables.filling import filled_table
from segfill.tables.ingest import read_parsed_json, read_records, read_table
from segfill.tables.limits import Limits, check_size
from segfill.tables.options import ColumnType, ReadOptions
from segfill.tables.reading import Reading
from segfill.tables.sources import json_in
from segfill.tables.table import ColumnInfo, Table
from segfill.tables.writing import MEDIA_TYPES, Format, write_table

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
    "json_in",
    "read_parsed_json",
    "read_records",
    "read_table",
    "write_table",
]
