"""The shortcuts that a long table takes give what the plain way gives."""

import csv
import io
import json
import random

import numpy as np
import polars as pl
import pytest

from segfill.tables import TableError, read_table
from segfill.tables.columns.reading import ColumnReading
from segfill.tables.formats.delimited import cells_per_line


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("seed", range(3))
def test_cells_are_counted_as_the_csv_module_counts_them(seed, line_end):
    rng = np.random.default_rng(seed)
    cells = ["", "7", "東京", "a;b", 'say "x";', "two\nlines", ";" * 70, "x" * 130]
    rows = [["id", *rng.choice(cells, rng.integers(6))] for _ in range(500)]
    file = io.StringIO()
    csv.writer(file, delimiter=";", lineterminator=line_end).writerows(rows)
    text = file.getvalue().encode()
    for ending in (text, text.removesuffix(line_end.encode())):
        assert cells_per_line(ending, ";").tolist() == [len(row) for row in rows]


def long_file(changes):
    lines = ["name,amount,segment", *(f'"Acme, {n}",{n % 97},' for n in range(250_000))]
    for number, line in changes.items():
        lines[number - 1] = line
    return "\n".join(lines).encode()


def test_a_short_line_far_down_is_named():
    with pytest.raises(TableError, match="Line 200001 has 2 cells"):
        read_table(long_file({200_001: '"Acme, Inc.",5'}))


def test_a_long_last_line_does_not_make_up_for_a_short_one():
    with pytest.raises(TableError, match="Line 3 has 2 cells"):
        read_table(b"a,b,c\n" + b"1,2,\n3,4\n" + b"5,6,7\n" * 200 + b"8,9,0,")


def test_total_rows_are_found_anywhere():
    totals = {
        2: "Subtotal,0,",
        100_001: "ＳＵＢＴＯＴＡＬ,9,",
        100_002: ",小計,",
        250_001: "合計,9,",
    }
    table, notes = read_table(long_file(totals))
    assert len(table.cells) == 250_000 - len(totals)
    assert any("4 total rows" in note for note in notes)


def test_json_keys_and_types_may_change_far_down():
    records = [{"id": n, "amount": n} for n in range(2000)]
    records[1200] = {"ID": 1200, "amount": 0.5, "note": "late"}
    records[1900]["id"] = "x"
    cells = read_table(json.dumps(records).encode())[0].cells
    assert cells[[0, 1200, 1900]].rows() == [
        ("0", 0, None),
        ("1200", 0.5, "late"),
        ("x", 1900, None),
    ]
    records[1700]["ID"] = 7
    with pytest.raises(TableError, match="Row 1700 has both 'id' and 'ID'"):
        read_table(json.dumps(records).encode())


def test_repeated_cells_read_as_they_do_once():
    frame = pl.DataFrame(
        {
            "amount": ["$1,200.50", "NULL", None, "(3)", "7", "7.0"],
            "closed": ["4/21/2026", "4/21/26", "1/2/2026", None, "TBD", "2026-03-04"],
            "segment": ["SMB", "smb ", "SMB", "--None--", None, "Ent"],
            "zip": ["01234", "01234", "90210", "NA", None, "10001"],
        }
    )
    once, _ = read_table(frame.write_csv().encode())
    often, _ = read_table(pl.concat([frame] * 50).write_csv().encode())
    assert often.reading == once.reading
    assert often.frame().equals(pl.concat([once.frame()] * 50))
    assert [(c.missing, c.distinct) for c in often.describe()] == [
        (100, 3),
        (100, 3),
        (100, 2),
        (100, 3),
    ]


def spelled(patterns, seed):
    """Cells in these patterns, with any digit for each `#`, and now and then a slip of the hand."""
    rng = random.Random(seed)
    cells = []
    for _ in range(1000):
        cell = [rng.choice("0011223456789") if c == "#" else c for c in rng.choice(patterns)]
        if rng.random() < 0.2:
            cell[rng.randrange(len(cell))] = rng.choice(["", *"0.,:-( e５²Tm"])
        cells.append("".join(cell))
    return cells


AMOUNTS = [
    *("$#,###.##", "#.###,## €", "(#,###)", "¥#,###,###", "-£##.#", "#,##,###", "##.#%", "▲#,###"),
    *("# ###,#", "#'###.##", "kr. ##,##", "##-", "$#.#e#", "#,#E-#", "USD ####################.##"),
]
MOMENTS = [
    *("#/1#/2# #:## PM", "0#.0#.20## ##:##:##", "Apr #, 20## at #:##:## a.m.", "#/#/20##"),
    *("20##-0#-1#T##:##:##.###+0#00", "20##-0#-## 1#:##:##.######-0#", "20##年#月#日 ##:##"),
    *("4#### 1#:##", "9999-12-31 2#:##-0#:00", "0001-01-01T0#:##+0#", "1/1/1900 0:0#"),
]


@pytest.mark.parametrize(
    ("patterns", "settings"),
    [
        (AMOUNTS, {"type": "number"}),
        (AMOUNTS, {"type": "number", "decimal": ",", "missing": ["-11", "11,1"]}),
        (MOMENTS, {"type": "date"}),
        (MOMENTS, {"type": "date", "day_first": True, "missing": ["1/1/1900 0:01"]}),
        (MOMENTS, {"type": "date", "day_first": False, "missing": ["1/1/1900 0:00"]}),
    ],
)
def test_a_long_column_reads_as_each_of_its_cells_does(patterns, settings):
    reading, cells = ColumnReading(name="", **settings), spelled(patterns, seed=len(settings))
    each = [reading.value(cell) for cell in cells]
    assert 0.2 < each.count(None) / len(each) < 0.8
    together = reading.values(pl.Series(cells)).to_list()
    assert [cell for cell, a, b in zip(cells, each, together, strict=True) if a != b] == []


@pytest.mark.parametrize(
    "pattern",
    [
        *("#/1#/20## #:## PM", "0#.0#.20## ##:##:##", "20##-0#-1#T##:##:##.###+0#00"),
        *("20##/#/## #:##", "20##-0#-1#T1#:##:##Z", "#/#/20## #:#0:0# AM"),
    ],
)
@pytest.mark.parametrize("day_first", [True, False])
def test_a_column_in_one_common_form_reads_as_each_of_its_cells_does(pattern, day_first):
    reading = ColumnReading(name="", type="date", day_first=day_first)
    cells = [pattern.replace("#", "1"), *spelled([pattern], seed=0)]
    together = reading.values(pl.Series(cells)).to_list()
    read = [(cell, a, reading.value(cell)) for cell, a in zip(cells, together, strict=True)]
    assert [cell for cell, a, b in read if a != b] == []
