"""A user's table: the cells as typed, and the views of them that the models need."""

from collections.abc import Collection
from dataclasses import dataclass, field

import polars as pl

from segfill.tables.columns.reading import Reading
from segfill.tables.columns.respelling import units_in
from segfill.tables.errors import TableError
from segfill.tables.options import ColumnType
from segfill.tables.origin import Origin
from segfill_models.base import BaseSpec
from segfill_models.columns.labels import refuse_amounts
from segfill_models.columns.meaning import TypedFrame, are_ids
from segfill_models.columns.spelling import find_column
from segfill_models.columns.values import count_distinct
from segfill_models.records import Record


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
    origin: Origin = field(default_factory=Origin)
    parsed: dict[str, pl.Series] = field(default_factory=dict, repr=False, compare=False)
    """The values of the columns that have been converted so far."""

    def describe(self) -> list[ColumnInfo]:
        return [
            ColumnInfo(
                name=values.name,
                type=self.reading.by_name[values.name].type,
                missing=values.null_count(),
                distinct=count_distinct(values),
            )
            for values in self.frame()
        ]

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

    def id_columns(self) -> list[str]:
        """Those of ids or codes that tell all rows apart; first the ones that are named so."""
        codes = [column.name for column in self.reading.columns if column.is_id]
        unique = [ids.name for ids in self.frame(codes) if count_distinct(ids) == len(ids)]
        return sorted(unique, key=lambda name: not are_ids(name, []))

    def ids(self, named: str | None = None) -> pl.Series | None:
        """The column of ids that is named, or else the likeliest."""
        name = named or next(iter(self.id_columns()), None)
        return self.frame([name], as_text=[name]).to_series() if name else None

    def frame_for(self, spec: BaseSpec) -> TypedFrame:
        """The columns that a resolved spec reads. Refuses amounts in mixed currencies."""
        for name in spec.amount_columns():
            self.check_currency(name)
        frame = self.frame(set(spec.needed_columns(self.reading.names)), spec.text_columns())
        meanings = {name: self.reading.by_name[name].meaning for name in frame.columns}
        return TypedFrame(frame, meanings | dict.fromkeys(spec.text_columns(), "id"))

    def check_label(self, spec: BaseSpec) -> None:
        """Refuses, before a fit, a resolved spec whose label column holds amounts."""
        if (name := spec.label_column) and (reading := self.reading.by_name[name]).type == "number":
            units = set(units_in(self.cells[name], reading)) - {"%"}
            refuse_amounts(self._values_of(name), has_currency=bool(units))

    def check_currency(self, column: str) -> None:
        """Raises `TableError`, naming the rows, if a column's amounts are in different currencies.

        Call it before summing a column. As a mere predictor, such a column is still of use.
        """
        reading = self.reading.by_name[find_column(column, self.reading.names, "column")]
        cells = self.cells.get_column(reading.name, default=None)
        if cells is not None and len(first_in := units_in(cells, reading)) > 1:
            one, other, *_ = (
                f"{unit.upper()} in row {cells.index_of(c)}" for unit, c in first_in.items()
            )
            raise TableError(
                f"Column {reading.name!r} mixes currencies or units: {one} and {other}. "
                "Convert it to one before summing it or using it as the outcome."
            )

    def _values_of(self, name: str) -> pl.Series:
        if name not in self.parsed:
            self.parsed[name] = self.reading.by_name[name].values(self.cells[name])
        return self.parsed[name]
