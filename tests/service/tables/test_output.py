"""Filled tables, and the files that they are written as."""

import csv
import io
import json
import zipfile

import numpy as np
import polars as pl
import pytest

from segfill.tables import MEDIA_TYPES, TableError, filled_table, read_table, write_table
from segfill_models.base import Filling


def written(frame, format):
    return b"".join(write_table(frame, format))


def filled(content, guess="b"):
    added = pl.DataFrame({"Tier_confidence": [None, 0.9], "Tier_source": ["recorded", "imputed"]})
    gaps = {"Tier": (np.array([1]), pl.Series([guess], dtype=pl.String))}
    return filled_table(read_table(content)[0], Filling(added, gaps))


def test_only_the_gaps_change():
    result = filled(b'Zip,Amount,Tier\n01849,"$1,200.50",a \n10115,NULL,#N/A\n')
    assert written(result, "csv").decode().splitlines() == [
        "Zip,Amount,Tier,Tier_confidence,Tier_source",
        '01849,"$1,200.50",a ,,recorded',
        "10115,NULL,b,0.9,imputed",
    ]


@pytest.mark.parametrize(("cell", "kept"), [("#N/A", "#N/A"), ("an old guess", None)])
def test_an_unsure_row_keeps_its_text_only_if_that_means_missing(cell, kept):
    assert filled(f"x,Tier\n1,a\n2,{cell}\n".encode(), guess=None)["Tier"].to_list() == ["a", kept]


def test_numeric_labels_keep_their_type():
    assert filled(b'[{"Tier": 1}, {"Tier": null}]', guess="2")["Tier"].to_list() == [1, 2]


def test_estimates_take_the_columns_decimal_mark():
    table, _ = read_table(b"x;y\n1;2,5\n2;\n")
    filling = Filling(pl.DataFrame(), {"y": (np.array([1]), pl.Series([3.25]))})
    assert filled_table(table, filling)["y"].to_list() == ["2,5", "3,25"]


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_the_users_columns_are_kept_and_ours_are_refreshed(format):
    once = filled(b"Tier,tier_source,Tier_confidence\na,web,0.1\n,fair,0.2\n")
    assert once.columns[3:] == ["Tier_confidence_2", "Tier_source_2"]
    twice = filled(written(once.with_columns(Tier_confidence_2=0.5), format), guess="c")
    assert twice.columns == once.columns
    assert twice["Tier"].to_list() == ["a", "c"]
    assert twice["tier_source"].to_list() == ["web", "fair"]
    assert twice["Tier_confidence"].cast(float).to_list() == [0.1, 0.2]
    assert twice["Tier_confidence_2"].to_list() == [None, 0.9]


CODE = [
    *("=1+1", "@SUM(A1)", "-2+3", "\t=1", "＝A1", "+cmd|' /C calc'!A0", '- HYPERLINK ("x")'),
    *("+WEBSERVICE (A1)", "-'file:///x'#$A.A1", "+[1]A!B", "@SUM\n(1)", "'=quoted", "'@shop"),
]
HARMLESS = [
    *("-250", "-$3", "-", "--", "+1 415 555 0100", "+44 (0)20 7946-0002 ext. 5", "@shop_0"),
    *("- call back (not urgent)!", "--None--", "-1.200,50", "a=1", "'90s"),
]
FORMULAS = pl.DataFrame({"=A1": CODE + HARMLESS, "n": "x"})


def test_only_what_could_run_is_guarded_in_csv_and_all_reads_back_as_it_was():
    output = write_table(FORMULAS, "csv")
    content = b"".join(output)
    cells = [row[0] for row in csv.reader(io.StringIO(content.decode("utf-8-sig")))]
    assert cells == ["'=A1", *(f"'{cell}" for cell in CODE), *HARMLESS]
    assert output.guarded == 1 + len(CODE)
    assert read_table(content)[0].cells.equals(FORMULAS)


def test_formulas_stay_text_in_xlsx_and_numbers_are_numbers():
    frame = FORMULAS.with_columns(n=-250, zip=pl.lit("01849"), id=123456789012345678)
    sheet = zipfile.ZipFile(io.BytesIO(written(frame, "xlsx"))).read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet
    for cell in (b"<t>=1+1</t>", b"<v>-250</v>", b"<t>01849</t>", b"<t>123456789012345678</t>"):
        assert cell in sheet


def test_excel_is_told_the_charset_only_when_it_matters():
    assert written(pl.DataFrame({"a": ["東京"]}), "csv") == "\ufeffa\n東京\n".encode()
    assert written(pl.DataFrame({"a": ["Tokyo"]}), "csv") == b"a\nTokyo\n"


def test_a_large_table_comes_in_pieces_and_too_large_a_sheet_is_refused_at_once():
    frame = pl.DataFrame({"x": np.zeros(1_100_000, np.int8)})
    pieces = list(write_table(frame, "json"))
    assert len(pieces) > 3
    assert len(json.loads(b"".join(pieces))) == len(frame)
    with pytest.raises(TableError, match="Ask for csv or parquet"):
        write_table(frame, "xlsx")
