"""What a user can say about how to read a file, and how to write one."""

import codecs
from typing import Literal

from pydantic import Field, field_validator

from segfill_models.records import Record

ColumnType = Literal["number", "category", "date", "text"]
DecimalMark = Literal[".", ","]
Separator = Literal[",", ";", "|", "tab"]
SEPARATORS: dict[Separator, str] = {",": ",", ";": ";", "|": "|", "tab": "\t"}


class ReadOptions(Record):
    """How to read a file. Whatever is left out is worked out from its content."""

    sheet: str | None = None
    """The workbook's sheet. By default, the first visible one that is more than a cover."""
    charset: str | None = None
    """The text's encoding, such as `cp1250`. UTF-8, UTF-16, cp932 and cp1252 are recognised."""
    separator: Separator | None = None
    """What separates the cells of a CSV file."""
    header_line: int | None = Field(default=None, ge=1, le=1_000_000)
    """The line that holds the column names, counting from 1."""
    pad_short_rows: bool = False
    """Read a CSV row with too few cells as ending in blanks, instead of refusing it."""
    fill_down: list[str] = []
    """Columns in which a blank means "as above", as under a group's first row."""
    missing: list[str] = []
    """Further values that mean "missing" in every column, such as `-999`."""
    types: dict[str, ColumnType] = {}
    """Columns whose type is not to be guessed."""
    decimal: DecimalMark | None = None
    """The decimal mark, which settles whether `1,200` is more than a thousand."""
    day_first: bool | None = None
    """Whether `01/02/2026` is the first of February."""


class CsvOptions(Record):
    """How to write a filled CSV file. Whatever is left out is as in the file that came in."""

    separator: Separator | None = None
    """For CSV. Under another than the file's own, numbers and dates are respelled to suit it."""
    charset: str | None = None
    """For CSV: the text's encoding, such as `utf-8`."""

    @field_validator("charset")
    @classmethod
    def _known(cls, charset: str | None) -> str | None:
        if charset is None:
            return None
        try:
            ("a,\n" * 30).encode(charset)  # Python also has codecs that are no charsets.
        except (LookupError, ValueError):
            raise ValueError("there is no such charset") from None
        return codecs.lookup(charset).name
