"""From a file, or from records, to a table."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from segfill.tables.columns.conventions import Conventions
from segfill.tables.columns.guessing import (
    STRAY_SHARE,
    ReadColumn,
    describe_strays,
    guess_column,
    sample_of,
    stray_rows,
)
from segfill.tables.columns.numbers import parse_amount
from segfill.tables.columns.reading import ColumnReading, Reading, lost_spellings
from segfill.tables.errors import TableError, quoted
from segfill.tables.formats.detection import read_cells
from segfill.tables.formats.raw import RawTable
from segfill.tables.layout.outlines import carried_down, outline_notes
from segfill.tables.limits import Limits
from segfill.tables.options import ColumnType, ReadOptions
from segfill.tables.table import Table
from segfill_models.columns.provenance import is_addition
from segfill_models.columns.spelling import find_column, nearest_hint
from segfill_models.errors import SpecError
from segfill_models.threads import in_parallel

_NO_OPTIONS = ReadOptions()
_DEFAULT_LIMITS = Limits()


def read_table(
    source: Path | bytes,
    options: ReadOptions = _NO_OPTIONS,
    limits: Limits = _DEFAULT_LIMITS,
    like: Reading | None = None,
) -> tuple[Table, list[str]]:
    """Reads a file of any supported format, with notes on what was skipped, merged or assumed.

    Columns that are in `like` take its spelling of their name and are read its way, unless the
    options say otherwise. Raises `TableError` for a file that is broken or too large.
    """
    return interpret(read_cells(source, options, limits), options, like)


def interpret(raw: RawTable, options: ReadOptions, like: Reading | None) -> tuple[Table, list[str]]:
    """The second half of `read_table`: what the cells mean."""
    if raw.cells.is_empty():
        raise TableError("The file has no rows of data.")
    cells = carried_down(raw.cells, options.fill_down)
    notes = raw.notes + outline_notes(cells)
    wanted = _wanted_types(options.types, cells.columns)
    samples = [sample_of(column) for column in cells]
    # What a filling added must not change how the user's own columns are read.
    evidence = [s for name, s in zip(cells.columns, samples, strict=True) if not is_addition(name)]
    dialect = raw.origin.dialect
    conventions = Conventions(options, evidence, dialect.separator if dialect else None)

    def read(column: pl.Series, sample: list[str]) -> ReadColumn:
        earlier = like.find(column.name) if like else None
        if earlier and wanted.get(column.name, earlier.type) == earlier.type:
            return _read_like(column.alias(earlier.name), _overridden(earlier, options))
        return guess_column(column, sample, conventions, wanted.get(column.name))

    columns = in_parallel(lambda pair: read(*pair), zip(cells, samples, strict=True))
    notes += [f"Column {c.reading.name!r}: {remark}" for c in columns for remark in c.remarks]
    reading = Reading(columns=[column.reading for column in columns])
    renamed = dict(zip(cells.columns, reading.names, strict=True))
    origin = raw.origin.changed(
        is_workbook=bool(raw.origin.sheets),
        headers={renamed[name]: header for name, header in raw.origin.headers.items()},
        parquet_types={renamed[name]: type_ for name, type_ in raw.origin.parquet_types.items()},
    )
    parsed = {column.reading.name: column.values for column in columns}
    table = Table(cells.rename(renamed), reading, origin, parsed)
    return table, notes + _marker_notes(table) + _currency_notes(table, samples)


def read_records(records: pl.DataFrame, like: Reading, options: ReadOptions = _NO_OPTIONS) -> Table:
    """Reads JSON records the way an earlier table was read, ignoring keys that it lacked.

    There are no notes to report a loss in, so text that is new among numbers or dates is refused.
    """
    if options != _NO_OPTIONS:
        like = Reading(columns=[_overridden(column, options) for column in like.columns])
    columns = [cells.alias(known.name) for cells in records if (known := like.find(cells.name))]
    if not columns:
        hint = nearest_hint(next(iter(records.columns), ""), like.names)
        raise TableError(f"No key of the records names a column of the table.{hint}")
    parsed = {c.name: _read_like(c, like.by_name[c.name], tolerance=0).values for c in columns}
    return Table(pl.DataFrame(columns), like, parsed=parsed)


def _wanted_types(types: Mapping[str, ColumnType], columns: list[str]) -> dict[str, ColumnType]:
    try:
        return {find_column(name, columns): wanted for name, wanted in types.items()}
    except SpecError as error:
        raise TableError(f"A type was given for an unknown column. {error}") from error


def _overridden(reading: ColumnReading, options: ReadOptions) -> ColumnReading:
    changes = options.model_dump(include={"decimal", "day_first"}, exclude_none=True)
    changes["missing"] = list(dict.fromkeys([*reading.missing, *options.missing]))
    return reading.changed(**changes)


def _read_like(
    cells: pl.Series, reading: ColumnReading, tolerance: float = STRAY_SHARE
) -> ReadColumn:
    """Text among numbers or dates is tolerated only in a column that had some before."""
    values = reading.values(cells)
    strays = reading.unread(cells, values)
    if not strays:
        return ReadColumn(reading, values)
    new = stray_rows(cells, sorted(set(strays) - set(reading.strays)))
    if len(new) > (tolerance * len(cells) if reading.strays else 0):
        raise TableError(
            f"Column {reading.name!r}: {describe_strays(new, reading.type)}. The earlier "
            f"table had {reading.type}s there, {_convention(reading)}. "
            "Correct the value, or leave it blank."
        )
    where = describe_strays(stray_rows(cells, strays), reading.type, strays[0])
    return ReadColumn(reading, values, [f"{where}; read as missing."])


def _convention(reading: ColumnReading) -> str:
    if reading.type == "number":
        return f"with {reading.decimal!r} as the decimal mark"
    if reading.day_first is None:
        return "as in 2026-04-21; others need day_first"
    return f"with the {'day' if reading.day_first else 'month'} first"


def _marker_notes(table: Table) -> list[str]:
    """Names the words that were read as missing, and where."""
    columns_with: dict[str, list[str]] = {}
    for cells, values in zip(table.cells, table.frame(), strict=True):
        for spelling in lost_spellings(cells, values):
            if spelling.strip() and table.reading.by_name[cells.name].is_blank(spelling):
                columns_with.setdefault(spelling.strip(), []).append(cells.name)
    return [
        f"Read {quoted(marker)} as missing in "
        + (f"column {names[0]!r}." if len(set(names)) == 1 else f"{len(set(names))} columns.")
        for marker, names in columns_with.items()
    ]


def _currency_notes(table: Table, samples: list[list[str]]) -> list[str]:
    """An early warning, for columns whose sample shows a currency at all."""
    notes = []
    for column, sample in zip(table.reading.columns, samples, strict=True):
        amounts = (parse_amount(cell, column.decimal) for cell in sample)
        if column.type == "number" and any(amount and amount.unit for amount in amounts):
            try:
                table.check_currency(column.name)
            except TableError as mixed:
                notes.append(str(mixed))
    return notes
