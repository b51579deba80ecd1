"""JSON: an array of records, an object that wraps one, or a record on each line."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import polars as pl

from segfill.tables.errors import TableError, TooLarge, quoted
from segfill.tables.formats.raw import RawTable
from segfill.tables.layout.names import column_names
from segfill.tables.limits import Limits
from segfill_models.columns.spelling import fold

JSON_START = re.compile(rb"""\s*(?:\[\s*[\[{\]]|\{\s*["'}])""")
JSON_AFTER_REMARK = re.compile(rb"\s*(?:```|//|/\*)[^\n]*\n" + JSON_START.pattern)
_OBJECT_START = re.compile(r"\s*\{")
_BETWEEN_RECORDS = re.compile(rb"\}[\s,]*+\{")
_BLOCK_RECORDS = 500
_GAP = re.compile(r"[\s,]*")
_EXACT_IN_FLOAT = 2**53
_PARSED_GROWTH = 4
_REQUEST_KEYS = {"records", "delete"}
_ABSENT = object()


def check_values(pieces: Iterable[bytes], limits: Limits) -> None:
    """Refuses too many records or values unparsed: a few bytes of JSON take hundreds in Python."""
    records = memory = 0
    for piece in pieces:
        records += len(_BETWEEN_RECORDS.findall(piece))
        memory += 200 * piece.count(b"{") + 64 * piece.count(b"[") + 16 * piece.count(b",")
        limits.check_shape(rows=records)
        if memory > _PARSED_GROWTH * limits.upload_bytes:
            raise TooLarge("The JSON has too many values to read. Send it as CSV or Parquet.")


def read_json(content: bytes, limits: Limits) -> RawTable:
    check_values((content[at : at + 2**20] for at in range(0, len(content), 2**20)), limits)
    text = content.decode()
    values = _top_level_values(text)
    first = list(islice(values, 2))
    is_one_object = len(first) == 1 and _OBJECT_START.match(text)
    if not is_one_object or (key := _records_key(first[0])) is None:
        return _table_of(chain(first, values), limits)
    if not isinstance(records := first[0].pop(key, []), list):
        raise TableError("`records` must be a list of objects.")
    raw = _table_of(records, limits)
    notes = [] if key == "records" else [f"Read the records under {quoted(key)}."]
    return replace(raw, notes=notes + raw.notes, envelope=first[0])


def _records_key(document: dict[str, Any]) -> str | None:
    """Where an object keeps its records; null if it is a record itself."""
    lists = [key for key, value in document.items() if _is_record_list(value)]
    if "records" in lists or document.keys() <= _REQUEST_KEYS:
        return "records"
    if len(lists) > 1:
        raise TableError(
            f"The JSON object has several lists of records: {', '.join(map(quoted, lists))}. "
            "Send only one of them."
        )
    return lists[0] if lists else None


def _table_of(records: Iterable[Any], limits: Limits) -> RawTable:
    """A column for each key. Keys that differ only in case, width or outer spaces are one.

    Records are taken a block at a time, since they need many times the memory of their cells.
    """
    spellings: dict[str, list[str]] = {}
    columns: dict[str, list[Any]] = {}
    rows, records = 0, iter(records)
    while block := list(islice(records, _BLOCK_RECORDS)):
        for row, record in enumerate(block, rows):
            if not isinstance(record, dict):
                raise TableError(f"Row {row} is not a JSON object, with a key for each column.")
        for key in dict.fromkeys(chain.from_iterable(block)):
            if key not in (keys := spellings.setdefault(fold(key), [])):
                keys.append(key)
        limits.check_shape(rows + len(block), len(spellings))
        limits.check_bytes((rows + len(block)) * len(spellings))
        for keys in spellings.values():
            if keys[0] not in columns:
                columns[keys[0]] = [_ABSENT] * rows
            columns[keys[0]] += _cells_under(keys, block, rows)
        rows += len(block)
    if rows and not columns:
        raise TableError("The records have no keys. Give each a key for every column.")
    names, notes = column_names(list(columns))
    cells, given = [], {}
    for name, column in zip(names, columns.values(), strict=True):
        if _ABSENT in column:
            given[name] = pl.Series([cell is not _ABSENT for cell in column])
            column = [None if cell is _ABSENT else cell for cell in column]
        try:
            cells.append(_series(name, column))
        except UnicodeEncodeError as error:
            raise TableError("A value has a \\u escape that is not valid Unicode.") from error
        except RecursionError as error:
            raise TableError("A value is nested too deeply.") from error
    return RawTable(pl.DataFrame(cells), notes, given=given)


def _top_level_values(text: str) -> Iterator[Any]:
    """The items of an array, or else the values that follow each other, one at a time."""
    decode = json.JSONDecoder(object_pairs_hook=_without_repeats).raw_decode
    position, end = len(text) - len(text.lstrip()), len(text.rstrip())
    if text[position] == "[" and text[end - 1] == "]":
        position, end = position + 1, end - 1
    try:
        while (gap := _GAP.match(text, position)) and (position := gap.end()) < end:
            value, position = decode(text, position)
            yield value
    except json.JSONDecodeError as error:
        raise TableError(
            f"The JSON is broken at line {error.lineno}, column {error.colno}: {error.msg}."
        ) from error
    except (RecursionError, ValueError) as error:
        raise TableError(f"The JSON cannot be read: {error}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"a record has the key {quoted(key)} twice.")
    return record


def _is_record_list(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _cells_under(keys: list[str], records: list[dict[str, Any]], first_row: int) -> list[Any]:
    if len(keys) == 1:
        return [record.get(keys[0], _ABSENT) for record in records]
    cells = []
    for row, record in enumerate(records, first_row):
        present = [key for key in keys if key in record]
        if len(present) > 1:
            raise TableError(
                f"Row {row} has both {quoted(present[0])} and {quoted(present[1])}, which name "
                "the same column. Rename or remove one of them."
            )
        cells.append(record[present[0]] if present else _ABSENT)
    return cells


def _series(name: str, cells: list[Any]) -> pl.Series:
    """Keeps JSON's own type where the cells share one that holds them exactly; else text."""
    types = set(map(type, cells)) - {type(None)}
    if types <= {str}:
        return pl.Series(name, cells, pl.String)
    if types == {bool}:
        return pl.Series(name, cells, pl.Boolean)
    if types == {float}:
        return pl.Series(name, cells, pl.Float64)
    if types <= {int, float}:
        largest = max((abs(cell) for cell in cells if type(cell) is int), default=0)
        if types == {int} and largest < 2**63:
            return pl.Series(name, cells, pl.Int64)
        if largest <= _EXACT_IN_FLOAT:
            return pl.Series(name, cells, pl.Float64)
    spelled = [
        cell if cell is None or isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
        for cell in cells
    ]
    return pl.Series(name, spelled, pl.String)
