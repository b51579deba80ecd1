"""A file comes back as it was, and in any other format it reads as it did."""

import csv
import io
import json
from datetime import date, datetime, time, timedelta

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from tests.support.fillings import filled_file
from tests.support.workbooks import workbook

from segfill.tables import CsvOptions, TableError, read_table

GERMAN = "Ort;Betrag;Datum;Tier\r\nSüd;3.520;01/02/2026;SMB\r\nKöln;950;03/04/2026;\r\n"


@pytest.mark.parametrize("charset", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_csv_comes_back_in_its_own_dialect(charset):
    assert filled_file(GERMAN.encode(charset), "csv")[0] == (
        "Ort;Betrag;Datum;Tier;Tier_confidence;Tier_source\r\n"
        "Süd;3.520;01/02/2026;SMB;;recorded\r\n"
        "Köln;950;03/04/2026;Large;0,875;imputed\r\n"
    ).encode(charset)


def test_quotes_excels_hint_and_headers_come_back_as_typed():
    content = b'sep=|\n""|" Owner"|"Owner"|"Tier"\n"0"|"a"|"b"|""\n"1"|"c"|"d"|"SMB"\n'
    assert filled_file(content, "csv")[0].splitlines()[:3] == [
        b"sep=|",
        b'""|" Owner"|"Owner"|"Tier"|"Tier_confidence"|"Tier_source"',
        b'"0"|"a"|"b"|"Large"|"0.875"|"imputed"',
    ]


def test_under_another_separator_numbers_and_dates_are_respelled():
    content, output = filled_file(GERMAN.encode("cp1252"), "csv", separator=",", charset="UTF8")
    assert output.media_type == "text/csv; charset=utf-8"
    assert content.decode().splitlines() == [
        "\ufeffOrt,Betrag,Datum,Tier,Tier_confidence,Tier_source",
        "Süd,3520,2026-02-01,SMB,,recorded",
        "Köln,950,2026-04-03,Large,0.875,imputed",
    ]


def test_a_charset_that_lacks_a_character_gives_way_unless_it_was_asked_for():
    content, output = filled_file(GERMAN.encode("cp1252"), "csv", guess="大企業")
    assert "Köln;950;03/04/2026;大企業" in content.decode()
    assert "UTF-8 instead" in output.notes[0]
    with pytest.raises(TableError, match="Row 0 of column 'Ort' has a character that ascii lacks"):
        filled_file(GERMAN.encode(), "csv", charset="ascii")


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet", "json"])
def test_a_nul_in_a_cell_survives_every_format(format):
    records = [
        {"Note": "a\0b", "Seats": 3, "Tier": "SMB"},
        {"Note": None, "Seats": 4, "Tier": None},
    ]
    table, _ = read_table(filled_file(json.dumps(records).encode(), format)[0])
    assert table.frame(records[0]).rows() == [("a\0b", 3, "SMB"), (None, 4, "Large")]


@pytest.mark.parametrize("content", [b'a,b\n"x",\0\n', b'a,b\n5" nail,\0\n', b'"a","\0"\n1,\0'])
def test_a_nul_outside_quotes_is_refused(content):
    with pytest.raises(TableError, match="Line 2 has a NUL"):
        read_table(content)


@pytest.mark.parametrize(
    ("guess", "labels"), [("true", [False, True]), ("Maybe", ["false", "Maybe"])]
)
def test_a_column_of_booleans_becomes_text_only_for_another_label(guess, labels):
    content, _ = filled_file(b'[{"Tier": false}, {"Tier": null}]', "json", guess)
    assert [record["Tier"] for record in json.loads(content)] == labels


@pytest.mark.parametrize("charset", ["klingon", "zlib", "idna", "a\0"])
def test_an_unknown_charset_is_refused(charset):
    with pytest.raises(ValidationError, match="no such charset"):
        CsvOptions(charset=charset)


def test_json_has_numbers_and_dates_only_in_place_of_text_that_could_be_misread():
    first = json.loads(filled_file(GERMAN.encode(), "json")[0])[0]
    assert (first["Betrag"], first["Datum"]) == (3520, "2026-02-01")
    first = json.loads(filled_file(b'a,b,Tier\n"$1,200.50",4/21/26,x\n', "json")[0])[0]
    assert (first["a"], first["b"]) == ("$1,200.50", "4/21/26")


def test_a_new_sheet_has_true_numbers_dates_and_times():
    content = "a;b;c;d;e;f;Tier\n1.200,50 €;21.04.2026;41:00:00;09:30:00;007;25%;62.10\n"
    sheet = openpyxl.load_workbook(io.BytesIO(filled_file(content.encode(), "xlsx")[0])).active
    assert [(cell.value, cell.number_format) for cell in sheet[2][:7]] == [
        (1200.5, '#,##0.00"€"'),
        (datetime(2026, 4, 21), "yyyy-mm-dd"),
        (timedelta(hours=41), "[h]:mm:ss"),
        (time(9, 30), "hh:mm:ss"),
        ("007", "General"),
        (25, '0"%"'),
        ("62.10", "General"),
    ]


@pytest.mark.parametrize("format", ["xlsx", "json"])
def test_mixed_currencies_can_be_seen_in_any_format(format):
    content, _ = filled_file("a;Tier\n1,5 €;x\n$2,5;y\n".encode(), format)
    assert "mixes currencies" in " ".join(read_table(content)[1])


def test_parquet_keeps_its_types():
    frame = pl.DataFrame(
        {
            "at": [time(9, 30), time(0, 0, 1, 500)],
            "took": [timedelta(hours=41), -timedelta(seconds=1.5)],
            "due": [date(2026, 4, 21), None],
            "Tier": pl.Series(["SMB", None], dtype=pl.Categorical),
        }
    )
    frame.write_parquet(file := io.BytesIO())
    after = pl.read_parquet(filled_file(file.getvalue(), "parquet")[0])[frame.columns]
    assert after.schema == frame.schema
    assert after.drop("Tier").equals(frame.drop("Tier"))
    assert filled_file(file.getvalue(), "xlsx")[1].notes == []


def spelled_with(marks, form):
    return lambda number: form.format(number).translate(str.maketrans(",.", marks))


def columns_of(values, spellings):
    """Columns of four cells, all spelled in one way, some of which may be missing."""
    return st.builds(
        lambda cells, spell, blank, at: [
            blank if n in at else spell(c) for n, c in enumerate(cells)
        ],
        st.lists(values, min_size=4, max_size=4),
        st.sampled_from(spellings),
        st.sampled_from([None, None, "N/A"]),
        st.sets(st.integers(1, 3), max_size=2),
    )


FORMS = ["{:,.0f}", "{:,.2f}", "{:.3f}", "{:,.3f} €", "${:,.0f}", "({:,.1f})", "{:.1f}%", "{:e}"]
DAYS = ["%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%y", "%Y-%m-%dT%H:%M:%S.%f", "%d %b %Y"]
MOMENTS = st.datetimes(datetime(2026, 1, 1), datetime(2026, 1, 14)) | st.datetimes(
    datetime(1800, 1, 1)
)
WORDS = ["01849", "17", "=1+1", "+1 415 555", "'-x", "1,5", "Süd", "a;b", "41:00:00", "true"]
TEXT = st.one_of(
    columns_of(
        st.floats(-999, 999) | st.floats(0, 1e7),
        [spelled_with(marks, form) for marks in (",.", ".,", " ,") for form in FORMS],
    ),
    columns_of(MOMENTS, [lambda moment, form=form: moment.strftime(form) for form in DAYS]),
    columns_of(st.sampled_from(WORDS), [str]),
)
TYPED = st.one_of(
    columns_of(st.floats(-1e9, 1e9), [float, round, lambda number: round(number % 999, 3)]),
    columns_of(MOMENTS, [datetime.date, lambda moment: moment.replace(microsecond=0)]),
    columns_of(st.booleans(), [bool]),
)
SEPARATORS = {",": ",", ";": ";", "tab": "\t"}


def file_of(columns, format):
    columns = {"Id": list("ABCD"), "Firm": ["x"] * 4} | dict(zip("abc", columns, strict=False))
    columns["Tier"] = ["SMB", None, "Mid", "SMB"]
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    file = io.BytesIO()
    if format == "xlsx":
        return workbook({"Deals": [[f" {c}" if c == "=1+1" else c for c in row] for row in rows]})
    if format == "json":
        records = [dict(zip(columns, row, strict=True)) for row in rows[1:]]
        return json.dumps(records, default=str).encode()
    if format == "parquet":
        pl.DataFrame(columns, strict=False).write_parquet(file)
        return file.getvalue()
    csv.writer(text := io.StringIO(), delimiter=SEPARATORS[format]).writerows(rows)
    return text.getvalue().encode()


FORMATS = [*SEPARATORS, "xlsx", "parquet", "json"]


@pytest.mark.parametrize("given_as", FORMATS)
@settings(derandomize=True, deadline=None, max_examples=8, database=None)
@given(columns=st.lists(TEXT | TEXT | TYPED, min_size=3, max_size=3))
def test_reading_the_output_gives_the_values_of_the_input_in_every_format(given_as, columns):
    content = file_of(columns, given_as)
    before = read_table(content)[0].frame().drop("Tier")
    for wanted in FORMATS:
        options = (
            {"format": "csv", "separator": wanted} if wanted in SEPARATORS else {"format": wanted}
        )
        after = read_table(filled_file(content, **options)[0])[0].frame()
        assert after[before.columns].to_dict(as_series=False) == before.to_dict(as_series=False), (
            wanted
        )
        assert after["Tier"].to_list() == ["SMB", "Large", "Mid", "SMB"]
        assert after["Tier_confidence"].to_list() == [None, 0.875, None, None]
