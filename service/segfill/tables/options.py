"""What a user can say about a file whose content does not settle how to read it."""

from typing import Literal

from pydantic import Field

from segfill_models.records import Record

ColumnType = Literal["number", "category", "date", "text"]
DecimalMark = Literal[".", ","]


class ReadOptions(Record):
    """How to read a file. Whatever is left out is worked out from its content."""

    sheet: str | None = None
    """The workbook's sheet. By default, the first visible one that holds a table."""
    charset: str | None = None
    """The text's encoding, such as `cp1250`. UTF-8, UTF-16, cp932 and cp1252 are recognised."""
    separator: Literal[",", ";", "|", "tab"] | None = None
    """What separates the cells of a CSV file."""
    header_line: int | None = Field(default=None, ge=1, le=1_000_000)
    """The line that holds the column names, counting from 1."""
    pad_short_rows: bool = False
    """Read a CSV row with too few cells as ending in blanks, instead of refusing it."""
    missing: list[str] = []
    """Further values that mean "missing" in every column, such as `-999`."""
    types: dict[str, ColumnType] = {}
    """Columns whose type is not to be guessed."""
    decimal: DecimalMark | None = None
    """The decimal mark, which settles whether `1,200` is more than a thousand."""
    day_first: bool | None = None
    """Whether `01/02/2026` is the first of February."""
