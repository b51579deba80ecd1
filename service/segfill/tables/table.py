"""A user's table: the cells as typed, and the views of them that the models need."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from segfill.tables.column import Column
from segfill.tables.columns.bulk import one_of_each_shape
from segfill.tables.columns.numbers import parse_amount
from segfill.tables.columns.reading import Reading
from segfill.tables.errors import TableError
from segfill.tables.options import ColumnType
from segfill_models.base import BaseSpec
from segfill_models.columns.meaning import TypedFrame
from segfill_models.columns.spelling import find_column
from segfill_models.records import Record
from segfill_models.threads import in_parallel


class ColumnInfo(Record):
    """How a column was read."""

    name: str
    type: ColumnType
    missing: int
    """Rows with no value."""
    distinct: int
    """Different values, once spellings are merged."""


@dataclass(frozen=True)
class Table:
    cells: pl.DataFrame
    """As typed: text, unless the format has types of its own. May lack some of the columns."""
    reading: Reading
    _columns: dict[str, Column] = field(default_factory=dict, init=False, repr=False, compare=False)
    _values: dict[str, pl.Series] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @classmethod
    def from_values(cls, reading: Reading, columns: Sequence[tuple[Column, pl.Series]]) -> "Table":
        """A table whose columns have been converted already, and need not be again."""
        table = cls(pl.DataFrame([column.cells for column, _ in columns]), reading)
        for column, values in columns:
            table._columns[values.name], table._values[values.name] = column, values
        return table

    def compact_cells(self) -> pl.DataFrame:
        """The cells, with text that repeats as categoricals, which are quicker to store."""
        return pl.DataFrame([self._column(name).compact for name in self.cells.columns])

    def describe(self) -> list[ColumnInfo]:
        def describe(name: str) -> ColumnInfo:
            column, reading = self._column(name), self.reading.by_name[name]
            values = self._values_of(name)
            each_value = reading.values(column.spellings) if column.repeats else values
            return ColumnInfo(
                name=name,
                type=reading.type,
                missing=values.null_count(),
                distinct=_count_distinct(each_value.drop_nulls()),
            )

        return in_parallel(describe, self.cells.columns)

    def frame(
        self, columns: Collection[str] | None = None, as_text: Collection[str] = ()
    ) -> pl.DataFrame:
        """The table as the models see it, in its own order; columns that it lacks are left out.

        Numbers are Float64, dates Datetime, and the rest String, with a category's spellings
        merged. Columns in `as_text` stay as typed. What is missing is null in all of them.
        """
        names = [name for name in self.cells.columns if columns is None or name in columns]
        if not names:
            return self.cells.drop(self.cells.columns)
        return pl.DataFrame(
            [
                self.reading.by_name[name].text(self.cells[name])
                if name in as_text
                else self._values_of(name)
                for name in names
            ]
        )

    def frame_for(self, spec: BaseSpec) -> TypedFrame:
        """The columns that a resolved spec reads. Refuses amounts in mixed currencies."""
        for name in spec.amount_columns():
            self.check_currency(name)
        frame = self.frame(set(spec.needed_columns(self.reading.names)), spec.text_columns())
        meanings = {name: self.reading.by_name[name].meaning for name in frame.columns}
        return TypedFrame(frame, meanings | dict.fromkeys(spec.text_columns(), "id"))

    def check_currency(self, column: str) -> None:
        """Raises `TableError`, naming the rows, if a column's amounts are in different currencies.

        Call it before summing a column. As a mere predictor, such a column is still of use.
        """
        reading = self.reading.by_name[find_column(column, self.reading.names, "column")]
        cells = self.cells.get_column(reading.name, default=None)
        if cells is None or reading.type != "number" or cells.dtype != pl.String:
            return
        spellings = self._column(reading.name).spellings
        spelled = spellings.filter(spellings.cast(pl.Float64, strict=False).is_null()).drop_nulls()
        # Cells that differ only in their digits have the same currency.
        examples = one_of_each_shape(spelled)
        first_in: dict[str, str] = {}
        for cell in examples:
            if (amount := parse_amount(cell, reading.decimal)) and amount.unit:
                first_in.setdefault(amount.unit, cell)
        if len(first_in) > 1:
            one, other, *_ = (
                f"{unit.upper()} in row {cells.index_of(c)}" for unit, c in first_in.items()
            )
            raise TableError(
                f"Column {reading.name!r} mixes currencies or units: {one} and {other}. "
                "Convert it to one before summing it or using it as the outcome."
            )

    def _column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = Column.of(self.cells[name])
        return self._columns[name]

    def _values_of(self, name: str) -> pl.Series:
        if name not in self._values:
            self._values[name] = self._column(name).values(self.reading.by_name[name])
        return self._values[name]


def _count_distinct(values: pl.Series) -> int:
    """Sorting numbers, or hashes of text, is several times quicker than `n_unique`."""
    keys = values.hash() if values.dtype == pl.String else values.to_physical()
    ordered = np.sort(keys.to_numpy())
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(ordered))
