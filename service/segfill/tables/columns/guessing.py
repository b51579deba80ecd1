"""Works out how to read a column that has not been seen before."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from segfill.tables.columns.conventions import (
    Conventions,
    decimal_vote,
    order_vote,
    whole_decimal_vote,
    whole_order_vote,
)
from segfill.tables.columns.dates import is_date
from segfill.tables.columns.numbers import is_number
from segfill.tables.columns.reading import QUANTITY_BLANKS, ColumnReading
from segfill.tables.errors import TableError, counted, quoted
from segfill.tables.options import ColumnType, DecimalMark
from segfill_models.columns.labels import PLACEHOLDERS
from segfill_models.columns.meaning import are_codes, are_ids, are_mostly_distinct, words_of
from segfill_models.columns.spelling import commonest_first, fold, respellings
from segfill_models.columns.values import as_text

STRAY_SHARE = 0.2
"""The most text that a column can hold and still be numbers or dates."""
_SAMPLE_ROWS = 64
_KEPT_LEVELS = 10_000
_KEPT_STRAYS = 100
_DATE_NAME = re.compile(
    r"^(date|datum)\b|(?<! to )(\bdate|datum|\bdt|\bdob|日|日付|日時)$"
    r"|^(created|updated|modified|closed)( at| on)?$"
)


@dataclass(frozen=True)
class ReadColumn:
    reading: ColumnReading
    values: pl.Series
    remarks: list[str] = field(default_factory=list)
    """What was merged, assumed or read as missing."""

    def with_remark(self, remark: str) -> "ReadColumn":
        return replace(self, remarks=[*self.remarks, remark])


def sample_of(cells: pl.Series) -> list[str]:
    """Cells from all over a column of text."""
    if cells.dtype != pl.String:
        return []
    cells = cells.drop_nulls()
    if len(cells) > _SAMPLE_ROWS:
        cells = cells.gather(np.random.default_rng(0).integers(len(cells), size=_SAMPLE_ROWS))
    return cells.to_list()


def guess_column(
    cells: pl.Series, sample: list[str], conventions: Conventions, wanted: ColumnType | None
) -> ReadColumn:
    """Reads a column as the `wanted` type, or else as the one that its cells suggest."""
    blank = ColumnReading(name=cells.name, type="number", missing=conventions.options.missing)
    filled = [cell for cell in sample if not blank.is_blank(cell)]
    if sample and not filled:
        filled = [c for c in sample_of(cells.unique(maintain_order=True)) if not blank.is_blank(c)]
    likely = wanted or _likely_type(cells, filled)
    if likely not in ("number", "date"):
        return _read_words(cells, blank, wanted, are_ids(cells.name, sorted(set(filled))))

    reading, remarks = _quantity_reading(cells, likely, filled, conventions)
    values = reading.values(cells)
    if wanted is None and likely == "number" and are_codes(cells, values):
        missing = [*blank.missing, *sorted(QUANTITY_BLANKS - PLACEHOLDERS)]
        codes = ColumnReading(name=cells.name, type="text", missing=missing)
        words = _read_words(cells, codes, None, is_id=True)
        return words.with_remark("read as ids or codes, not as quantities.")
    read = ReadColumn(reading, values, remarks)
    return _settle_strays(cells, read, blank, forced=wanted is not None)


def _settle_strays(
    cells: pl.Series, read: ReadColumn, blank: ColumnReading, forced: bool
) -> ReadColumn:
    """Text among numbers or dates is missing if there is little of it; else it is all text."""
    likely = read.reading.type
    strays = read.reading.unread(cells, read.values)
    if not strays:
        return read
    rows = stray_rows(cells, strays)
    share = len(rows) / (len(rows) + read.values.count())
    where = describe_strays(rows, likely, strays[0])
    if forced and share == 1:
        fault = describe_strays(rows, likely)
        raise TableError(f"Column {cells.name!r} cannot be read as {likely}s: {fault}.")
    # A few numbers beside some text, such as 1, 2, 3 and "4 or more", are levels.
    if forced or share <= (STRAY_SHARE if read.values.n_unique() > 10 else STRAY_SHARE / 4):
        reading = read.reading.changed(strays=strays[:_KEPT_STRAYS])
        return ReadColumn(reading, read.values, [*read.remarks, f"{where}; read as missing."])
    words = _read_words(cells, blank, None, is_id=False)
    return words.with_remark(
        f"{where}, so it was read as {words.reading.type}. "
        f"Set its type to {likely} to read those as missing."
    )


def stray_rows(cells: pl.Series, strays: Sequence[str]) -> pl.Series:
    return as_text(cells).is_in(strays).arg_true()


def describe_strays(rows: pl.Series, expected: ColumnType, example: str | None = None) -> str:
    """Only a note may have an `example`, since errors end up in other systems' logs."""
    first = f"{'the cell' if example is None else quoted(example)} in row {rows[0]}"
    if len(rows) == 1:
        return f"{first} is not a {expected}"
    return f"{first} and {counted(len(rows) - 1, 'other cell')} are not {expected}s"


def _likely_type(cells: pl.Series, filled: Sequence[str]) -> ColumnType:
    if isinstance(cells.dtype, pl.Date | pl.Datetime):
        return "date"
    numeric = cells.dtype.is_numeric()
    if _DATE_NAME.search(words_of(cells.name)):  # Only the name tells 20260421 from an amount.
        spellings = sample_of(as_text(cells)) if numeric else filled
        if _mostly(map(is_date, spellings)):
            return "date"
    if numeric or _mostly(map(is_number, filled)):
        return "number"
    return "date" if _mostly(map(is_date, filled)) else "category"


def _mostly(answers: Iterable[bool]) -> bool:
    votes = list(answers)
    return 2 * sum(votes) > len(votes)


def _quantity_reading(
    cells: pl.Series, kind: ColumnType, sample: list[str], conventions: Conventions
) -> tuple[ColumnReading, list[str]]:
    """A sample usually settles the convention; failing that, the whole column is asked."""
    mark: DecimalMark = "."
    day_first: bool | None = None
    remark = None
    if cells.dtype == pl.String and kind == "number":
        vote = decimal_vote(sample)
        mark, remark = conventions.decimal(
            vote if vote.winner else whole_decimal_vote(cells), cells
        )
    elif cells.dtype == pl.String:
        order = order_vote(sample)
        day_first, remark = conventions.day_first(
            order if order.winner is not None else whole_order_vote(cells)
        )
    missing = conventions.options.missing
    reading = ColumnReading(
        name=cells.name, type=kind, missing=missing, decimal=mark, day_first=day_first
    )
    return reading, [remark] if remark else []


def _read_words(
    cells: pl.Series, blank: ColumnReading, wanted: ColumnType | None, is_id: bool
) -> ReadColumn:
    reading = ColumnReading(name=blank.name, type="text", missing=blank.missing, is_id=is_id)
    text = reading.text(cells)
    if wanted == "text" or (wanted is None and are_mostly_distinct(text)):
        return ReadColumn(reading, text)
    if is_id:
        reading = reading.changed(type="category")
        return ReadColumn(reading, reading.values(text))

    spellings = commonest_first(text)
    tidy = len(set(map(fold, spellings))) == len(spellings)
    changes = {} if tidy else respellings(text)
    levels = list(dict.fromkeys(changes.get(s) or s.strip() for s in spellings))
    reading = reading.changed(type="category", levels=levels[:_KEPT_LEVELS])
    remarks = []
    if merged := [(old, new) for old, new in changes.items() if old.strip() != new]:
        examples = ", ".join(f"{quoted(old)} as {quoted(new)}" for old, new in merged[:3])
        remarks.append(f"merged {counted(len(merged), 'spelling')}, reading {examples}.")
    if "NA" in levels:
        remarks.append("'NA' was kept as a value. If it means missing, set missing to NA.")
    return ReadColumn(reading, text if levels == spellings else reading.values(text), remarks)
