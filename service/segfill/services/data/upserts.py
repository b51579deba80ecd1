"""Merges a few changed records into a table, by id."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from segfill.errors import InvalidError
from segfill.services.data.frames import text_column
from segfill.tables import Limits, Reading, ReadOptions, Table, interpret, read_cells
from segfill.tables.columns.reading import ColumnReading
from segfill_models.columns.provenance import only_confirms
from segfill_models.columns.record_ids import record_keys
from segfill_models.columns.spelling import nearest_hint
from segfill_models.columns.values import as_text, first_repeat

_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


def unique_ids(table: Table, id_column: str) -> pl.Series:
    """The table's ids, each in its one form. Refuses a blank or repeated one."""
    if id_column not in table.cells.columns:
        hint = nearest_hint(id_column, table.cells.columns)
        raise InvalidError(f"The id column {id_column!r} is absent.{hint}")
    ids = record_keys(text_column(table, id_column))
    if (blank := ids.is_null().arg_true()).len():
        raise InvalidError(f"Row {blank[0]} has no id in column {id_column!r}.")
    if rows := first_repeat(ids):
        raise InvalidError(
            f"Rows {rows[0]} and {rows[1]} have the same id in column "
            f"{id_column!r}. Ids must be unique."
        )
    return ids


def _ids_to_delete(envelope: dict[str, Any]) -> list[str]:
    if others := envelope.keys() - {"delete"}:
        raise InvalidError(f"An upsert has `records` and `delete`, but no {min(others)!r}.")
    deleted = envelope.get("delete", [])
    if not isinstance(deleted, list) or not all(isinstance(id_, str | int) for id_ in deleted):
        raise InvalidError("`delete` must be a list of ids.")
    if any(_HALF_A_CHARACTER.search(str(id_)) for id_ in deleted):
        raise InvalidError("An id has a \\u escape that is not valid Unicode.")
    return list(map(str, deleted))


@dataclass(frozen=True)
class Delta:
    table: Table | None
    given: dict[str, pl.Series]
    """Which rows set each column, where not all do. A null clears a cell; silence keeps it."""
    deleted: list[str]
    notes: list[str]

    @classmethod
    def read(
        cls,
        body: bytes,
        deleted: Sequence[str],
        options: ReadOptions,
        limits: Limits,
        like: Reading,
    ) -> Self:
        raw = read_cells(body or b"{}", options, limits)
        deleted = [*deleted, *_ids_to_delete(raw.envelope or {})]
        if raw.cells.width == 0:
            return cls(None, {}, deleted, [])
        table, notes = interpret(raw, options, like)
        for column in table.reading.columns:
            if column.name not in like.by_name:
                if only_confirms(table.cells[column.name], like.names):
                    continue
                raise InvalidError(
                    f"The dataset has no column {column.name!r}; PUT can add one."
                    + nearest_hint(column.name, like.names)
                )
            if column != like.by_name[column.name]:
                raise InvalidError(f"Only PUT can change how column {column.name!r} is read.")
        name_of = dict(zip(raw.cells.columns, table.cells.columns, strict=True))
        return cls(table, {name_of[key]: rows for key, rows in raw.given.items()}, deleted, notes)


def _spelled(cells: pl.Series, reading: ColumnReading) -> pl.Series:
    """Typed cells as text that the column's reading takes to mean the same."""
    text = as_text(cells)
    is_fraction = cells.dtype.is_numeric() and reading.type == "number"
    return text.str.replace(".", reading.decimal, literal=True) if is_fraction else text


def _one_type(old: pl.Series, new: pl.Series, reading: ColumnReading) -> list[pl.Series]:
    if old.dtype == new.dtype or new.null_count() == len(new):
        return [old, new.cast(old.dtype, strict=False)]
    if old.dtype.is_numeric() and new.dtype.is_numeric():
        converted = new.cast(old.dtype, strict=False)
        if as_text(converted).equals(as_text(new)):
            return [old, converted]
    return [_spelled(old, reading), _spelled(new, reading)]


def merge(table: Table, delta: Delta, id_column: str) -> Table:
    """Rows keep their places, and new ones go at the end."""
    cells, ids = table.cells, unique_ids(table, id_column)
    if delta.table is not None:
        new_ids = unique_ids(delta.table, id_column)
        ids = pl.concat([ids, new_ids.filter(~new_ids.is_in(ids.implode()))])
        delta_row = ids.replace_strict(new_ids, range(len(new_ids)), default=None)
        columns = []
        for old in cells:
            column = old.extend_constant(None, len(ids) - len(old))
            if (new := delta.table.cells.get_column(old.name, default=None)) is not None:
                column, new = _one_type(column, new, table.reading.by_name[old.name])
                is_set = delta_row.is_not_null()
                if old.name in delta.given:
                    is_set = delta.given[old.name].gather(delta_row).fill_null(False)
                column = new.gather(delta_row).zip_with(is_set, column)
            columns.append(column)
        cells = pl.DataFrame(columns)
    cells = cells.filter(
        ~ids.is_in(record_keys(pl.Series(delta.deleted, dtype=pl.String)).implode())
    )
    if cells.is_empty():
        raise InvalidError("That would leave no rows. Delete the dataset instead.")
    return Table(cells, table.reading, table.origin.changed(placement=None, runs=[]))
