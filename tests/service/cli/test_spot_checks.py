"""`segfill spot-check`, and `segfill fill --answers`."""

import shutil
import subprocess
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from tests.support.deals import SEGMENTS, deals
from typer.testing import CliRunner

from segfill.cli import app
from segfill.library import check_workbook

TABLE = deals().with_columns(Note=pl.lit("=1+1\x07"))


def run(words):
    return CliRunner().invoke(app, words.split())


@pytest.fixture
def book(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.drop("Truth").write_csv("deals.csv")
    done = run("spot-check deals.csv --segment segment --rows 60 --favour Amount")
    assert done.exit_code == 0, done.output
    return openpyxl.load_workbook("deals-check.xlsx")


def answer(book, rows):
    """Truthfully, and returns the labels by id."""
    truth = dict(TABLE.select("Id", "Truth").iter_rows())
    lines = list(book.active.iter_rows(min_row=2, max_row=rows + 1))
    for _, label, id_, *_ in lines:
        label.value = truth[id_.value]
    book.save("deals-check.xlsx")
    return {id_.value: label.value for _, label, id_, *_ in lines}


def test_the_workbook_offers_the_segments_and_runs_no_formula(book):
    sheet = book.active
    assert [cell.value for cell in sheet[1]][:3] == ["No.", "Segment", "Id"]
    assert sheet.max_row == 61
    assert (sheet["G2"].value, sheet["G2"].data_type) == ("=1+1 ", "s")
    assert sheet.data_validations.dataValidation[0].formula1 == "Segments!$A$1:$A$4"
    assert [row[0] for row in book["Segments"].values] == [*SEGMENTS, "(cannot tell)"]
    assert "may hold answers" in run("spot-check deals.csv --segment Segment").output


def test_answers_fill_their_cells_in_a_table_that_was_sorted_since(book):
    book.active["B42"] = "(cannot tell)"
    given = answer(book, 40)
    TABLE.drop("Truth").reverse().write_csv("deals.csv")
    done = run("fill deals.csv --segment Segment --answers deals-check.xlsx --report report.html")
    assert "In a spot check of 41 blank rows" in done.output
    filled = pl.read_csv("deals-filled.csv", infer_schema=False).filter(pl.col("Id").is_in(given))
    assert dict(filled.select("Id", "Segment").iter_rows()) == given
    assert set(filled["Segment_source"]) == {"recorded"}


def test_a_workbook_that_libreoffice_saved_reads_the_same(book):
    program = shutil.which("soffice") or pytest.skip("LibreOffice is not installed")
    answer(book, 35)
    profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
    command = [program, profile, "--convert-to", "xlsx", "--outdir", "saved", "deals-check.xlsx"]
    subprocess.run(command, check=True, capture_output=True, timeout=300)
    ours, theirs = (check_workbook.read(Path(f, "deals-check.xlsx"))[1] for f in (".", "saved"))
    assert theirs.answers == ours.answers
    assert theirs.order.equals(ours.order)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("deals.csv --segment Region --answers deals-check.xlsx", "spot check of 'Segment'"),
        ("deals.csv --segment Segment --answers empty.xlsx", "no answers yet"),
        ("deals.csv --segment Segment --answers other.csv", "is not a workbook from"),
        ("other.csv --segment Segment --answers deals-check.xlsx", "No answered row"),
        ("deals.csv --segment Segment --labelled-since Seats:2026-01-01", "does not hold dates"),
    ],
)
def test_what_cannot_be_used_is_refused_in_a_line(book, words, message):
    book.save("empty.xlsx")
    answer(book, 5)
    deals(seed=1).write_csv("other.csv")
    done = run(f"fill {words}")
    assert done.exit_code == 1
    assert message in done.output
