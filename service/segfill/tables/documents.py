"""JSON: an array of records, an object that wraps one, or a record on each line."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from segfill.tables.cells import Found, column_names
from segfill.tables.errors import TableError, quoted
from segfill.tables.limits import Limits
from segfill_models.text import fold

JSON_START = re.compile(rb"""\s*(?:\[\s*[\[{\]]|\{\s*["'}])""")
_GAP = re.compile(r"[\s,]*")
_EXACT_IN_FLOAT = 2**53


def read_json(text: str, limits: Limits) -> Found:
    records = []
    for record in _values(text):
        records.append(record)
        limits.check_shape(rows=len(records))
    notes = []
    if len(records) == 1 and isinstance(records[0], dict) and text.lstrip().startswith("{"):
        lists = [key for key, value in records[0].items() if _is_record_list(value)]
        if len(lists) > 1:
            raise TableError(
                f"The JSON object has several lists of records: {', '.join(map(quoted, lists))}. "
                "Send only one of them."
            )
        if lists:
            records = records[0][lists[0]]
            notes.append(f"Read the records under {quoted(lists[0])}.")
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise TableError(f"Row {row} is not a JSON object, with a key for each column.")
    columns = columns_of(records, limits)
    names, naming = column_names([column.name for column in columns])
    return Found(pl.DataFrame(dict(zip(names, columns, strict=True))), notes + naming)


def columns_of(
    records: Sequence[Mapping[str, Any]], limits: Limits | None = None
) -> list[pl.Series]:
    """A column for each key. Keys that differ only in case, width or outer spaces are one."""
    spellings: dict[str, list[str]] = {}
    for key in dict.fromkeys(key for record in records for key in record):
        spellings.setdefault(fold(key), []).append(key)
    if limits:
        limits.check_shape(len(records), len(spellings))
        limits.check_bytes(len(records) * len(spellings))
    try:
        return [_series(keys[0], _cells_under(keys, records)) for keys in spellings.values()]
    except UnicodeEncodeError as error:
        raise TableError("A value has a \\u escape that is not valid Unicode.") from error


def _values(text: str) -> Iterator[Any]:
    """The items of a top-level array, or the top-level values, one at a time."""
    decode = json.JSONDecoder(object_pairs_hook=_without_repeats).raw_decode
    text = text.rstrip()
    position, end = len(text) - len(text.lstrip()), len(text)
    if text[position] == "[" and text[-1] == "]":
        position, end = position + 1, end - 1
    try:
        while (gap := _GAP.match(text, position)) and gap.end() < end:
            value, position = decode(text, gap.end())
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


def _cells_under(keys: list[str], records: Sequence[Mapping[str, Any]]) -> list[Any]:
    if len(keys) == 1:
        return [record.get(keys[0]) for record in records]
    cells = []
    for row, record in enumerate(records):
        present = [key for key in keys if key in record]
        if len(present) > 1:
            raise TableError(
                f"Row {row} has both {quoted(present[0])} and {quoted(present[1])}, which name "
                "the same column. Rename or remove one of them."
            )
        cells.append(record[present[0]] if present else None)
    return cells


def _series(name: str, cells: list[Any]) -> pl.Series:
    """Keeps JSON's own type where the cells share one that holds them exactly; else text."""
    types = set(map(type, cells)) - {type(None)}
    if types <= {str}:
        return pl.Series(name, cells, pl.String)
    if types == {bool}:
        return pl.Series(name, cells, pl.Boolean)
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
