"""A user's table: the cells as typed, and the views of them that the models need."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from segfill.tables.errors import TableError
from segfill.tables.numbers import parse_amount
from segfill.tables.options import ColumnType
from segfill.tables.reading import Reading
from segfill_models.base import BaseSpec
from segfill_models.records import Record
from segfill_models.text import find_column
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
    _values: dict[str, pl.Series] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @classmethod
    def from_values(
        cls, cells: pl.DataFrame, reading: Reading, values: Sequence[pl.Series]
    ) -> "Table":
        """A table whose columns have been converted already, and need not be again."""
        table = cls(cells, reading)
        table._values.update((column.name, column) for column in values)
        return table

    def describe(self) -> list[ColumnInfo]:
        def describe(values: pl.Series) -> ColumnInfo:
            # Sorting 64-bit hashes is several times quicker than `n_unique` on ids and amounts.
            hashes = np.sort(values.drop_nulls().hash().to_numpy())
            return ColumnInfo(
                name=values.name,
                type=self.reading.by_name[values.name].type,
                missing=values.null_count(),
                distinct=np.count_nonzero(hashes[1:] != hashes[:-1]) + bool(len(hashes)),
            )

        return in_parallel(describe, self.frame())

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
                else self._column(name)
                for name in names
            ]
        )

    def frame_for(self, spec: BaseSpec) -> pl.DataFrame:
        """The columns that a spec reads. Refuses an outcome in mixed currencies."""
        resolved = spec.resolve(self.reading.names)
        if outcome := getattr(resolved, "outcome", None):
            self.check_currency(outcome)
        return self.frame(set(resolved.needed_columns(self.reading.names)), resolved.text_columns())

    def check_currency(self, column: str) -> None:
        """Raises `TableError`, naming the rows, if a column's amounts are in different currencies.

        Call it before summing a column. As a mere predictor, such a column is still of use.
        """
        reading = self.reading.by_name[find_column(column, self.reading.names, "column")]
        cells = self.cells.get_column(reading.name, default=None)
        if cells is None or reading.type != "number" or cells.dtype != pl.String:
            return
        spelled = cells.filter(cells.cast(pl.Float64, strict=False).is_null()).drop_nulls()
        # Cells that differ only in their digits have the same currency.
        examples = spelled.filter(spelled.str.replace_all(r"\d", "1").is_first_distinct())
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

    def _column(self, name: str) -> pl.Series:
        if name not in self._values:
            self._values[name] = self.reading.by_name[name].values(self.cells[name])
        return self._values[name]
