"""`segfill fill` and `segfill fit`."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from tests.support.markup import COLUMN, deals
from tests.support.server import SEGFILL
from typer.testing import CliRunner

from segfill.cli import app
from segfill.tables import read_table

LABELS = ["[bold]A[/x]", "B\x1b[31m", "中小企業"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    deals(LABELS).rename({COLUMN: "Tier"}).write_csv("deals.csv")
    (tmp_path / "link.csv").symlink_to("deals.csv")
    (tmp_path / "spec.json").write_text('{"kind": "normal", "columns": ["x", "y"]}')
    (tmp_path / "odd.json").write_text('{"kind": "normal", "colums": ["x"]}')
    return tmp_path


def test_fill_does_the_whole_job(folder):
    words = "fill deals.csv --segment tier -o out.xlsx --report report.html --min-precision 0.93"
    done = subprocess.run([SEGFILL, *words.split()], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    filled, original = read_table(folder / "out.xlsx")[0].cells, pl.read_csv("deals.csv")
    guesses = (filled["Tier_source"] == "imputed").sum()
    assert 0 < guesses < 100
    assert f"Filled {guesses} of 100 gaps" in done.stdout
    assert (
        filled["Tier"].filter(original["Tier"].is_not_null()).equals(original["Tier"].drop_nulls())
    )
    assert LABELS[0] in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    assert "Missing labels in Tier" in (folder / "report.html").read_text("utf-8")


def test_by_default_only_labels_more_likely_right_than_wrong_are_written(folder):
    rng = np.random.default_rng(0)
    sure, noise = rng.integers(2, size=120), rng.choice(["a", "b", "c", "d"], 120)
    tiers = [None if n % 3 == 0 else "z" if sure[n] else noise[n] for n in range(120)]
    pl.DataFrame({"Sure": sure, "Tier": tiers}).write_csv("mixed.csv")
    done = CliRunner().invoke(app, ["fill", "mixed.csv", "--segment", "Tier"])
    gaps = pl.read_csv("mixed-filled.csv").gather_every(3)
    assert gaps["Tier"].to_list() == ["z" if is_sure else None for is_sure in gaps["Sure"]]
    assert gaps["Tier_suggested"].null_count() == 0
    assert f"Left {gaps['Tier'].null_count()} that were too unsure" in done.stdout
    CliRunner().invoke(app, ["fill", "mixed.csv", "--segment", "Tier", "--min-confidence", "0"])
    assert pl.read_csv("mixed-filled.csv")["Tier"].null_count() == 0


def test_fill_reads_a_query_and_takes_the_specs_options(monkeypatch):
    rows = [
        (n, n % 2, None if n < 10 else ["unknown", "MM", "unknown", "Mid"][n % 4])
        for n in range(80)
    ]
    with closing(sqlite3.connect("warehouse.db")) as database, database:
        database.execute("CREATE TABLE deals (id, odd, tier)")
        database.executemany("INSERT INTO deals VALUES (?, ?, ?)", rows)
    monkeypatch.setenv("SEGFILL_QUERY_URL", "sqlite:///warehouse.db")
    words = (
        "--segment tier --id-column id --keep-label unknown --label-map MM=Mid --reasons -o o.csv"
    )
    done = CliRunner().invoke(app, ["fill", "--query", "SELECT * FROM deals", *words.split()])
    assert done.exit_code == 0, done.output
    filled = pl.read_csv("o.csv")
    assert filled["tier"].to_list() == ["unknown", "Mid"] * 5 + [row[2] for row in rows[10:]]
    assert filled["tier_reason"].count() == 10


def test_fit_runs_any_kind_with_the_reading_options(folder):
    (folder / "xy.csv").write_text(
        "x;y;z\n1,000;2;1\n2,000;3;2\n3,000;7;1\n4,000;8;2\n5,000;-9;1\n"
    )
    words = "fit xy.csv --spec spec.json -o out.csv --summary summary.json --decimal , --missing -9"
    done = CliRunner().invoke(app, [*words.split(), "--type", "z:category"])
    assert done.exit_code == 0, done.output
    assert "mean[x]" in done.stdout
    first = json.loads((folder / "summary.json").read_text())["parameters"][0]
    assert (first["name"], first["estimate"]) == ("mean[x]", pytest.approx(3))
    assert pl.read_csv("out.csv", separator=";")["y_source"].to_list() == ["recorded"] * 4 + [
        "imputed"
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fill none.csv --segment Tier", "no file none.csv"),
        ("fill deals.csv --segment Teir", "nearest match is 'Tier'"),
        ("fill deals.csv --segment Tier -o deals.csv", "never overwritten"),
        ("fill deals.csv --segment Tier -o link.csv", "never overwritten"),
        ("fill deals.csv --segment Tier --report ./deals.csv", "never overwritten"),
        ("fill deals.csv --segment Tier -o a.csv --report a.csv", "a file of its own"),
        ("fill deals.csv --segment Tier -o out.pdf", "must end in one of .csv"),
        ("fill deals.csv --segment Tier -o nowhere/out.csv", "a folder that can be written to"),
        ("fill deals.csv --segment Tier --type Zip:colour", "types.Zip"),
        ("fill deals.csv --segment Tier --charset klingon", "charset 'klingon'"),
        ("fill deals.csv --segment Tier --label-map MM", "as in MM=Mid-Market"),
        ("fill --segment Tier", "either a file or a --query"),
        ("fill --segment Tier --query q", "SEGFILL_QUERY_URL"),
        ("fill --segment Tier --query q --query-url sqlite://", "name the output"),
        ("fill --segment Tier --query q --query-url nowhere -o a.csv", "The URL must be like"),
        ("fit deals.csv --spec deals.csv", "not valid JSON"),
        ("fit deals.csv --spec odd.json", "colums"),
        ("fit deals.csv --spec spec.json --summary spec.json", "never overwritten"),
    ],
)
def test_an_error_is_one_line_and_changes_nothing(folder, words, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = CliRunner().invoke(app, words.split())
    [line] = done.stderr.splitlines()
    assert message in line
    assert done.exit_code == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_help_loads_nothing_slow():
    command = [sys.executable, "-X", "importtime", SEGFILL, "fill", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--min-precision" in done.stdout
    assert not loaded & {"numpy", "polars", "jax", "matplotlib", "fastapi"}
