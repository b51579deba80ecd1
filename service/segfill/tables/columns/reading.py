"""What the cells of each column mean.

Each rule is written once, for one cell. A long column gets the same result by way of `bulk`.
"""

import math
import re
from collections.abc import Container
from datetime import datetime
from functools import cached_property, partial

import polars as pl

from segfill.tables.columns import bulk
from segfill.tables.columns.dates import parse_date
from segfill.tables.columns.numbers import parse_number
from segfill.tables.options import ColumnType, DecimalMark
from segfill_models.columns.labels import PLACEHOLDERS
from segfill_models.columns.meaning import Meaning
from segfill_models.columns.spelling import fold, respellings
from segfill_models.columns.values import as_text
from segfill_models.records import Record

_EXCEL_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
_EXCEL_ERRORS |= {"#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#busy!", "#error!"}
BLANKS = frozenset({"", "--none--", "null", "(null)", "(blank)", "<na>", r"\n", *_EXCEL_ERRORS})
"""Missing in every column."""
QUANTITY_BLANKS = PLACEHOLDERS | {"na", "n.a.", "nan", "nat", "none", "nil", ".", "–", "—"}
"""Also missing among numbers and dates. Elsewhere `NA` may be North America."""
_NAN = ("NaN", "nan")  # With a capital alone, Nan is a name.

_DTYPES: dict[str, pl.DataType] = {"number": pl.Float64(), "date": bulk.DATETIME}


class ColumnReading(Record):
    """How one column is read."""

    name: str
    type: ColumnType
    missing: list[str] = []
    """Values that mean "missing" here, beyond the usual ones."""
    decimal: DecimalMark = "."
    day_first: bool | None = None
    """Null if the column never showed it; a date that depends on it then cannot be read."""
    is_id: bool = False
    """Whether spellings that differ only in case are different values."""
    levels: list[str] = []
    """The chosen spellings of a category's commonest values."""
    strays: list[str] = []
    """Text that was found among the numbers or dates, and reported as read as missing."""

    @property
    def is_quantity(self) -> bool:
        return self.type in _DTYPES

    @property
    def meaning(self) -> Meaning:
        return "id" if self.is_id else self.type

    @property
    def _dtype(self) -> pl.DataType:
        return _DTYPES.get(self.type, pl.String())

    @cached_property
    def _blanks(self) -> frozenset[str]:
        blanks = BLANKS | set(map(fold, self.missing))
        return blanks | QUANTITY_BLANKS if self.is_quantity else blanks

    @cached_property
    def _text_blanks(self) -> frozenset[str]:
        """Placeholders survive as text, because a spec may keep them as labels."""
        return (self._blanks - PLACEHOLDERS) | set(map(fold, self.missing))

    @cached_property
    def _blank_numbers(self) -> list[float]:
        numbers = (parse_number(marker, self.decimal) for marker in self.missing)
        return [number for number in numbers if number is not None]

    @cached_property
    def _level_of(self) -> dict[str, str]:
        return {fold(level): level for level in self.levels}

    def is_blank(self, cell: str) -> bool:
        return _is_among(cell, self._blanks)

    def value(self, cell: str | float | None) -> float | datetime | str | None:
        """What one cell means; null if it is missing or unreadable."""
        if cell is None:
            return None
        if not isinstance(cell, str):
            return None if math.isnan(cell) or cell in self._blank_numbers else float(cell)
        if self.is_blank(cell):
            return None
        if self.type == "number":
            return self.value(parse_number(cell, self.decimal))
        if self.type == "date":
            return parse_date(cell, self.day_first)
        if self.type == "category":
            return self._level_of.get(fold(cell)) or cell.strip()
        return cell

    def values(self, cells: pl.Series) -> pl.Series:
        """The column as the models see it."""
        dtype = cells.dtype
        if self.type == "date" and isinstance(dtype, pl.Date | pl.Datetime):
            return cells.cast(bulk.DATETIME)
        if dtype != pl.String and not (self.type == "number" and dtype.is_numeric()):
            cells = as_text(cells)
        if len(cells) == 1:  # One record to score would spend most of its time calling Polars.
            return pl.Series(cells.name, [self.value(cells[0])], self._dtype)
        if self.type == "number":
            return self._numbers(cells)
        if self.type == "date":
            cells = self.text(cells) if self.missing else cells
            common = bulk.moments(cells, self.value, self.day_first)
            return bulk.complete(common, cells, self._by_rule)
        return self._categories(cells) if self.type == "category" else self.text(cells)

    def text(self, cells: pl.Series) -> pl.Series:
        """The column as typed, with null for what is missing."""
        cells = as_text(cells)
        markers = "|".join(map(re.escape, {*self._text_blanks, *self.missing, *_NAN}))
        suspects = cells.filter(cells.str.contains(rf"(?i)^\s*(?:{markers})\s*$")).unique()
        blanks = [cell for cell in suspects if _is_among(cell, self._text_blanks)]
        return cells.set(cells.is_in(blanks), None) if blanks else cells

    def unread(self, cells: pl.Series, values: pl.Series) -> list[str]:
        """The spellings that gave no value, although they do not mean "missing"."""
        return [
            cell
            for cell in lost_spellings(cells, values)
            if not self.is_blank(cell)
            and parse_number(cell, self.decimal) not in self._blank_numbers
        ]

    def _numbers(self, cells: pl.Series) -> pl.Series:
        plain = cells.cast(pl.Float64, strict=False)
        if cells.dtype == pl.String:
            if self.decimal == ",":
                plain = plain.set(cells.str.contains(".", literal=True), None)
            amounts = partial(bulk.amounts, rule=self.value, decimal=self.decimal)
            plain = bulk.complete(bulk.complete(plain, cells, amounts), cells, self._by_rule)
        plain = plain.fill_nan(None)
        return plain.set(plain.is_in(self._blank_numbers), None) if self._blank_numbers else plain

    def _by_rule(self, cells: pl.Series) -> pl.Series:
        return bulk.each(cells, self.value, self._dtype)

    def _categories(self, cells: pl.Series) -> pl.Series:
        spellings = cells.drop_nulls().unique().to_list()
        chosen = {spelling: self.value(spelling) for spelling in spellings}
        unlisted = [s for s, level in chosen.items() if level and fold(s) not in self._level_of]
        if not self.is_id and len(set(map(fold, unlisted))) < len(unlisted):
            chosen |= respellings(cells.filter(cells.is_in(unlisted)))
        changes = {spelling: level for spelling, level in chosen.items() if level != spelling}
        return cells.replace(changes) if changes else cells


class Reading(Record):
    """How each column of a table is read."""

    columns: list[ColumnReading]

    @cached_property
    def by_name(self) -> dict[str, ColumnReading]:
        return {column.name: column for column in self.columns}

    @cached_property
    def _by_folded_name(self) -> dict[str, ColumnReading]:
        return {fold(column.name): column for column in self.columns}

    @property
    def names(self) -> list[str]:
        return list(self.by_name)

    def only(self, names: Container[str | None]) -> "Reading":
        return Reading(columns=[column for column in self.columns if column.name in names])

    def find(self, header: str) -> ColumnReading | None:
        """The column that a header names, whatever its case, width or outer spaces."""
        return self.by_name.get(header) or self._by_folded_name.get(fold(header))


def lost_spellings(cells: pl.Series, values: pl.Series) -> list[str]:
    """What was typed in the cells that have no value."""
    if values.null_count() == cells.null_count():
        return []
    lost = as_text(cells.filter(values.is_null())).drop_nulls()
    return lost.unique(maintain_order=True).to_list()


def _is_among(cell: str, blanks: frozenset[str]) -> bool:
    return fold(cell) in blanks or cell in _NAN
