import io
import json
from contextlib import suppress
from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segfill.tables import MEDIA_TYPES, Reading, Table, TableError, read_table, write_table
from segfill.tables.columns.dates import parse_date
from segfill.tables.columns.numbers import parse_number

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)

AWKWARD = [*",;\t\"'\n\r =+-@#$%.()e0159", "NULL", "東京", "<r>", "</r>", "_x000D_", "Total"]
texts = st.lists(
    st.sampled_from(AWKWARD) | st.characters(categories=["L", "N", "P", "S"]),
    min_size=1,
    max_size=5,
).map("".join)


@pytest.mark.parametrize("format", MEDIA_TYPES)
@seeded
@given(data=st.data())
def test_a_table_written_and_read_back_is_unchanged(format, data):
    cells = st.none() | texts
    rows = data.draw(st.lists(st.tuples(cells, cells), min_size=1, max_size=6))
    frame = pl.DataFrame(
        [(f"R{index}", "kept", *row) for index, row in enumerate(rows)],
        dict.fromkeys(["id", "state", "備考", 'a "b", c'], pl.String),
        orient="row",
    )
    table, _ = read_table(b"".join(write_table(frame, format)))
    assert table.cells.columns == frame.columns
    as_typed = [column.cast(pl.String) for column in table.cells]
    assert pl.DataFrame(as_typed).rows() == frame.rows()


def read_or_refuse(content):
    """Anything that is accepted can also be described, stored and written in every format."""
    with suppress(TableError):
        table, _ = read_table(content)
        parquet = io.BytesIO(b"".join(write_table(table.cells, "parquet")))
        reading = Reading.model_validate_json(table.reading.model_dump_json())
        assert Table(pl.read_parquet(parquet), reading).describe() == table.describe()
        assert all(b"".join(write_table(table.cells, format)) for format in MEDIA_TYPES)


STARTS = [
    b"",
    b"a,b\n",
    b"PK\x03\x04",
    b"PAR1",
    b"\x1f\x8b",
    b"\xd0\xcf\x11\xe0",
    b"\xff\xfe",
    b"[{",
    b"<table><tr><td colspan=2>",
]
PIECES = [
    *AWKWARD,
    *",,,\n\n\n",
    "1/2/2026",
    "2026-01-02",
    "1,200",
    "inf",
    "1e999",
    "a",
    "id",
    "^x$",
]
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3)
    ),
    max_leaves=4,
)


@seeded
@given(st.sampled_from(STARTS), st.binary())
def test_arbitrary_bytes_are_read_or_refused(start, rest):
    read_or_refuse(start + rest)


@seeded
@given(st.lists(st.sampled_from(PIECES), max_size=40))
def test_arbitrary_lines_are_read_or_refused(pieces):
    read_or_refuse("".join(pieces).encode())


@seeded
@given(
    st.lists(st.dictionaries(st.sampled_from(["a", "A", "", "*", "^a$"]), json_values), max_size=4)
)
def test_arbitrary_records_are_read_or_refused(records):
    read_or_refuse(json.dumps(records).encode())


@pytest.mark.parametrize("format", ["xlsx", "parquet"])
@seeded
@given(position=st.floats(0, 1, exclude_max=True), byte=st.integers(0, 255))
def test_a_damaged_file_is_read_or_refused(format, position, byte):
    frame = pl.DataFrame({"a": [1, 2], "b": ["x", None], "c": date(2026, 1, 2)})
    content = bytearray(b"".join(write_table(frame, format)))
    content[int(position * len(content))] = byte
    read_or_refuse(bytes(content))


@seeded
@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_amount_reads_back(cents, marks):
    spelled = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert parse_number(f"{spelled} €", marks[1]) == cents / 100


@seeded
@given(
    st.datetimes(datetime(1000, 1, 1)),
    st.sampled_from(["%Y-%m-%dT%H:%M", "%d/%m/%Y %H:%M", "%b %d, %Y %I:%M %p", "%d %B %Y %H:%M"]),
)
def test_any_moment_reads_back(moment, form):
    assert parse_date(moment.strftime(form), True) == moment.replace(second=0, microsecond=0)
