"""Merges a few changed records into a table, by id."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from segfill.errors import InvalidError
from segfill.services.data.frames import text_column
from segfill.tables import (
    Limits,
    Reading,
    ReadOptions,
    Table,
    json_in,
    read_parsed_json,
    read_table,
)
from segfill.tables.reading import ColumnReading
from segfill_models.columns.labels import as_text, first_repeat
from segfill_models.columns.spelling import nearest_hint

_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


def unique_ids(table: Table, id_column: str) -> pl.Series:
    """The table's ids. Refuses a blank or repeated one."""
    if id_column not in table.cells.columns:
        hint = nearest_hint(id_column, table.cells.columns)
        raise InvalidError(f"The id column {id_column!r} is absent.{hint}")
    ids = text_column(table, id_column)
    if (blank := ids.is_null().arg_true()).len():
        raise InvalidError(f"Row {blank[0]} has no id in column {id_column!r}.")
    if rows := first_repeat(ids):
        raise InvalidError(
            f"Rows {rows[0]} and {rows[1]} have the same id in column "
            f"{id_column!r}. Ids must be unique."
        )
    return ids


def _changes(values: list[Any]) -> tuple[list[Any], list[Any]]:
    """The records, and the ids to delete."""
    records: Any = values
    deleted: Any = []
    match values:
        case [dict(wrapper)] if wrapper.keys() <= {"records", "delete"}:
            records, deleted = wrapper.get("records", []), wrapper.get("delete", [])
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InvalidError("`records` must be a list of objects.")
    if not isinstance(deleted, list) or not all(isinstance(id_, str | int) for id_ in deleted):
        raise InvalidError("`delete` must be a list of ids.")
    if any(_HALF_A_CHARACTER.search(str(id_)) for id_ in deleted):
        raise InvalidError("An id has a \\u escape that is not valid Unicode.")
    return records, deleted


def _keys_given(records: list[dict[str, Any]], like: Reading) -> dict[str, pl.Series]:
    """For each column, the records that mention it. A null clears a cell; silence keeps it."""
    spellings: dict[str, set[str]] = {}
    for key in {key for record in records for key in record}:
        if column := like.find(key):
            spellings.setdefault(column.name, set()).add(key)
    return {
        name: pl.Series([not keys.isdisjoint(record) for record in records])
        for name, keys in spellings.items()
    }


@dataclass(frozen=True)
class Delta:
    table: Table | None
    given: dict[str, pl.Series]
    """Which rows set each column, where not all of them do."""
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
        values = json_in(body, options, limits)
        records, also_deleted = _changes(values or [])
        deleted = [*deleted, *map(str, also_deleted)]
        if records:
            table, notes = read_parsed_json(records, options, limits, like)
        elif body and values is None:
            table, notes = read_table(body, options, limits, like)
        else:
            return cls(None, {}, deleted, [])
        for column in table.reading.columns:
            if column.name not in like.by_name:
                raise InvalidError(
                    f"The dataset has no column {column.name!r}; PUT can add one."
                    + nearest_hint(column.name, like.names)
                )
            if column != like.by_name[column.name]:
                raise InvalidError(f"Only PUT can change how column {column.name!r} is read.")
        return cls(table, _keys_given(records, like), deleted, notes)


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
    cells = cells.filter(~ids.is_in(delta.deleted))
    if cells.is_empty():
        raise InvalidError("That would leave no rows. Delete the dataset instead.")
    return Table(cells, table.reading)
