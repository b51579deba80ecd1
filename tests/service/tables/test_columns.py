"""What a column's cells are taken to mean."""

import csv
import io
from datetime import datetime

import polars as pl
import pytest

from segfill.tables import Reading, ReadOptions, Table, TableError, read_records, read_table
from segfill_models import parse_spec


def file_of(columns, separator=","):
    text = io.StringIO()
    columns = {"n": range(len(next(iter(columns.values()))))} | columns
    csv.writer(text, delimiter=separator).writerows([columns, *zip(*columns.values(), strict=True)])
    return text.getvalue().encode()


@pytest.fixture(params=[1, 40], ids=["short", "long"])
def read(request):
    """Short columns are converted cell by cell and long ones in bulk; both must agree."""

    def read(cells, name="value", separator=",", **options):
        content = file_of({name: cells * request.param}, separator)
        table, notes = read_table(content, ReadOptions(**options))
        assert table.cells[name].fill_null("").to_list()[: len(cells)] == cells
        return table.frame()[name].to_list()[: len(cells)], " ".join(notes)

    return read


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,200.50", "-$3", "$ 84,835.00 "], [1200.5, -3, 84835]),
        (["1.200,50", "3.000", "7,5 €"], [1200.5, 3000, 7.5]),
        (["¥1,200", "￥３００", "1,000円", "▲20"], [1200, 300, 1000, -20]),
        (["25%", "7.5 %"], [25, 7.5]),
        (["(300)", "($1,000.00)", "12-", "−4"], [-300, -1000, -12, -4]),
        (["１２．５", " 3 ", "1.5E+3", ".5"], [12.5, 3, 1500, 0.5]),
        (["1 200,5", "1\u00a0000"], [1200.5, 1000]),
        (["1'200.50", "12,34,567"], [1200.5, 1234567]),
        (["1.250", "3.125"], [1.25, 3.125]),
        (["1", "NA", "#N/A", "NULL", "-", "NaN", ""], [1, *[None] * 6]),
        (["0", "1"], [0, 1]),
    ],
)
def test_numbers(read, cells, numbers):
    assert read(cells)[0] == numbers


@pytest.mark.parametrize(
    "cell",
    [
        *[
            "2026-04-21",
            "2026/4/21",
            "4/21/2026",
            "21/04/2026",
            "21.04.26",
            "21-Apr-26",
            "20260421",
        ],
        *["April 21st, 2026", "Tue, 21 Apr 2026", "2026年4月21日", "令和8年4月21日", "46133"],
    ],
)
def test_dates(read, cell):
    assert read([cell, ""], "Close Date")[0] == [datetime(2026, 4, 21), None]


def test_times_and_offsets(read):
    cells = ["2026-04-21T21:05:00Z", "4/21/2026 9:05 PM", "2026-04-22T06:05:00.000+0900"]
    assert read(cells)[0] == [datetime(2026, 4, 21, 21, 5)] * 3


def test_an_assumption_is_noted_and_can_be_overridden(read):
    assert read(["1,200"]) == (
        [1200],
        "Column 'value': '1,200' was taken to be 1200. If that is wrong, set decimal to ','.",
    )
    assert read(["1,200"], decimal=",") == ([1.2], "")
    dates, note = read(["01/02/2026"])
    assert dates == [datetime(2026, 1, 2)]
    assert "set day_first to true" in note
    assert read(["01/02/2026"], day_first=True) == ([datetime(2026, 2, 1)], "")


@pytest.mark.parametrize(
    ("separator", "cells", "first"),
    [
        (";", ["3.520", "1.900"], 3520),
        (";", ["3,520", "1,900"], 3.52),
        (";", ["3,520", "950"], 3520),
        ("\t", ["3.520", "950"], 3520),
        ("\t", ["3.520", "1.900"], 3.52),
        (",", ["3.520", "950"], 3.52),
    ],
)
def test_three_digits_after_a_mark_are_read_by_what_else_is_known(separator, cells, first):
    table, notes = read_table("".join(f"{c}{separator}x\n" for c in ["amount", *cells]).encode())
    assert table.frame()["amount"][0] == first
    assert "set decimal" in notes[0]


def test_one_telling_cell_or_another_column_settles_the_convention():
    columns = {"due": ["01/02/2026"] * 999 + ["13/02/2026"], "qty": ["1.200"] * 1000}
    table, notes = read_table(file_of(columns | {"price": ["2,5"] * 1000}))
    assert table.frame().row(0) == (0, datetime(2026, 2, 1), 1200, 2.5)
    assert notes == []


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("value", ["01849", "12345"]),
        ("value", ["123456789012345678", "123456789012345679"]),
        ("Postal Code", ["10115", "80331"]),
        ("AccountId", ["17", "4"]),
        ("Lead Number", ["660737", "660728"]),
        ("顧客番号", ["17", "4"]),
        ("Account", ["001A000001xQZab", "001A000001xqZab"]),
        ("owner_id", ["ab", "AB"]),
    ],
)
def test_ids_stay_as_typed(read, name, cells):
    assert read(cells, name)[0] == cells


@pytest.mark.parametrize("name", ["Number of kids", "phone_calls", "paid", "Revenue to date"])
def test_a_quantity_is_not_mistaken_for_an_id_or_a_date(read, name):
    assert read(["30000", "41000"], name)[0] == [30000, 41000]


def test_spellings_merge_into_the_commonest(read):
    values, notes = read(["SMB", "smb ", "ＳＭＢ", "SMB", "NA", "--None--", "NaN", "Nan"])
    assert values == ["SMB"] * 4 + ["NA", None, None, "Nan"]
    assert "'smb ' as 'SMB'" in notes
    assert "Read '--None--' as missing" in notes


def test_further_missing_markers(read):
    assert read(["5", "-999", "-999.0"], missing=["-999"])[0] == [5, None, None]
    assert read(["a", "b", "Ask"], missing=["ask"])[0] == ["a", "b", None]


def test_a_little_text_among_numbers_is_missing_with_a_note(read):
    values, notes = read([*map(str, range(12)), "over 50"])
    assert values == [*range(12), None]
    assert "'over 50' in row 12" in notes


def test_levels_that_are_partly_numbers_stay_levels(read):
    values, notes = read(["1", "2", "3", "4+"])
    assert values == ["1", "2", "3", "4+"]
    assert "Set its type to number" in notes


def test_a_type_can_be_overridden(read):
    assert read(["1", "2"], types={"VALUE": "category"})[0] == ["1", "2"]
    assert read(["007", "x"], types={"value": "number"})[0] == [7, None]
    with pytest.raises(TableError, match="the cell in row 0"):
        read(["x"], types={"value": "date"})
    with pytest.raises(TableError, match="nearest match is 'value'"):
        read(["x"], types={"valeu": "text"})


def test_describe_counts_merged_values():
    table, _ = read_table(file_of({"tier": ["a", "A", "", "b"]}))
    assert table.describe()[1].model_dump() == {
        "name": "tier",
        "type": "category",
        "missing": 1,
        "distinct": 2,
    }


def test_a_spec_gets_its_columns_with_labels_as_typed():
    table, _ = read_table(file_of({"y": ["$1", "$2", "3"], "tier": ["1", "NA", "unknown"]}))
    spec = parse_spec({"kind": "segment_regression", "segment": "Tier", "outcome": "y"})
    stored = Table(
        table.cells.drop("n"), Reading.model_validate_json(table.reading.model_dump_json())
    )
    assert stored.frame_for(spec.resolve(table.reading.names)).frame.rows() == [
        (1, "1"),
        (2, None),
        (3, "unknown"),
    ]


def test_mixed_currencies_are_refused_only_where_they_are_added_up():
    table, notes = read_table(file_of({"y": ["$1", "2 USD", "€3"], "tier": ["a", "b", ""]}))
    where = r"USD in row 0 and EUR in row 2"
    assert "mixes currencies" in notes[0]
    assert table.frame_for(parse_spec({"kind": "segment", "segment": "tier"})).frame.shape == (3, 3)
    with pytest.raises(TableError, match=where):
        table.frame_for(parse_spec({"kind": "segment", "segment": "tier", "outcome": "y"}))
    with pytest.raises(TableError, match=where):
        table.check_currency("Y")


@pytest.fixture
def training():
    columns = {"Amount": ["1.200,50"], "Due": ["21/04/2026"], "Zip": ["01849"], "Tier": ["SMB"]}
    return read_table(file_of(columns))[0].reading


def test_new_rows_are_read_as_the_training_file_was(training):
    record = {"amount ": "1.200", "DUE": "01/02/2026", "Zip": "10115", "Tier": "smb"}
    expected = [{"Amount": 1200, "Due": datetime(2026, 2, 1), "Zip": "10115", "Tier": "SMB"}]
    table, _ = read_table(file_of({key: [cell] for key, cell in record.items()}), like=training)
    assert table.frame().drop("n").to_dicts() == expected
    assert (
        read_records(pl.DataFrame([record | {"extra": 1}]), training).frame().to_dicts() == expected
    )


def test_json_numbers_and_nulls_need_no_convention(training):
    frame = read_records(
        pl.DataFrame([{"Amount": 1.234, "Zip": 10115, "Due": None}]), training
    ).frame()
    assert frame.rows() == [(1.234, "10115", None)]
    assert frame.dtypes == [pl.Float64, pl.String, pl.Datetime]


def test_new_rows_are_not_guessed_at_where_the_training_column_was_silent():
    like = read_table(file_of({"Due": ["2026-04-21"], "Qty": ["7"], "Price": ["2,5"]}))[0].reading
    frame = read_records(pl.DataFrame([{"Due": "22/04/2026", "Qty": "1.200"}]), like).frame()
    assert frame.rows() == [(datetime(2026, 4, 22), 1200)]
    with pytest.raises(TableError, match="day_first"):
        read_records(pl.DataFrame([{"Due": "01/02/2026"}]), like)


def test_a_new_value_that_cannot_be_read_is_refused(training):
    with pytest.raises(TableError, match="'Amount': the cell in row 1 is not a number"):
        read_records(pl.DataFrame([{"Amount": 1}, {"Amount": "lots"}]), training)
    with pytest.raises(TableError, match="day first"):
        read_table(file_of({"Due": ["04/21/2026"]}), like=training)
