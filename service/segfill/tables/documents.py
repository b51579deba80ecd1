"""JSON: an array of records, an object that wraps one, or a record on each line."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from typing import Any

import polars as pl

from segfill.tables.cells import Found, column_names
from segfill.tables.errors import TableError, quoted
from segfill.tables.limits import Limits
from segfill_models.columns.spelling import fold

JSON_START = re.compile(rb"""\s*(?:\[\s*[\[{\]]|\{\s*["'}])""")
JSON_AFTER_REMARK = re.compile(rb"\s*(?:```|//|/\*)[^\n]*\n" + JSON_START.pattern)
_OBJECT_START = re.compile(r"\s*\{")
_BLOCK_RECORDS = 500
_GAP = re.compile(r"[\s,]*")
_EXACT_IN_FLOAT = 2**53


def read_json(text: str, limits: Limits) -> Found:
    values = json_values(text)
    first = list(islice(values, 2))
    records: Iterable[Any] = chain(first, values)
    notes = []
    if len(first) == 1 and isinstance(first[0], dict) and _OBJECT_START.match(text):
        lists = [key for key, value in first[0].items() if _is_record_list(value)]
        if len(lists) > 1:
            raise TableError(
                f"The JSON object has several lists of records: {', '.join(map(quoted, lists))}. "
                "Send only one of them."
            )
        if lists:
            records = first[0][lists[0]]
            notes.append(f"Read the records under {quoted(lists[0])}.")
    found = cells_of(records, limits)
    return Found(found.cells, notes + found.notes)


def cells_of(records: Iterable[Any], limits: Limits) -> Found:
    columns = columns_of(records, limits)
    names, notes = column_names([column.name for column in columns])
    return Found(pl.DataFrame(dict(zip(names, columns, strict=True))), notes)


def columns_of(records: Iterable[Any], limits: Limits | None = None) -> list[pl.Series]:
    """A column for each key. Keys that differ only in case, width or outer spaces are one.

    Records are taken a block at a time, since they need many times the memory of their cells.
    """
    spellings: dict[str, list[str]] = {}
    cells: dict[str, list[Any]] = {}
    rows, records = 0, iter(records)
    while block := list(islice(records, _BLOCK_RECORDS)):
        for row, record in enumerate(block, rows):
            if not isinstance(record, dict):
                raise TableError(f"Row {row} is not a JSON object, with a key for each column.")
        for key in dict.fromkeys(chain.from_iterable(block)):
            if key not in (keys := spellings.setdefault(fold(key), [])):
                keys.append(key)
        if limits:
            limits.check_shape(rows + len(block), len(spellings))
            limits.check_bytes((rows + len(block)) * len(spellings))
        for keys in spellings.values():
            if keys[0] not in cells:
                cells[keys[0]] = [None] * rows
            cells[keys[0]] += _cells_under(keys, block, rows)
        rows += len(block)
    try:
        return [_series(name, cells.pop(name)) for name in list(cells)]
    except UnicodeEncodeError as error:
        raise TableError("A value has a \\u escape that is not valid Unicode.") from error
    except RecursionError as error:
        raise TableError("A value is nested too deeply.") from error


def json_values(text: str) -> Iterator[Any]:
    """The items of a top-level array, or the top-level values, one at a time."""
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
        return list(map(dict.get, records, repeat(keys[0])))
    cells = []
    for row, record in enumerate(records, first_row):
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
