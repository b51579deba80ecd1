"""However a table is dressed up, it reads as the clean file does."""

import gzip
import io
import json
import zipfile

import polars as pl
import pytest

from segfill.tables import ReadOptions, TableError, read_table
from segfill_models import SpecError, parse_spec

HEADER = "Deal,Amount,Region,Segment\n"
ROWS = ["A1,1200.5,NA,Retail\n", "A2,300,EMEA,\n", "A3,-250,NA,Finance\n", "A4,80.25,APAC,Retail\n"]
BODY = "".join(ROWS)
CLEAN = HEADER + BODY
EXPECTED = pl.DataFrame(
    {
        "Deal": ["A1", "A2", "A3", "A4"],
        "Amount": [1200.5, 300, -250, 80.25],
        "Region": ["NA", "EMEA", "NA", "APAC"],
        "Segment": ["Retail", None, "Finance", "Retail"],
    }
)


def read(text, **options):
    table, notes = read_table(text.encode(), ReadOptions(**options))
    return table.frame(), " ".join(notes)


def amid(line):
    return HEADER + "".join([*ROWS[:2], line, *ROWS[2:]])


def zipped(content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as files:
        files.writestr("export.csv", content)
    return archive.getvalue()


def html_table(rows):
    lines = ("".join(f"<td> <b>{cell}</b>" for cell in row) for row in rows)
    return f"<table><tr><td>Logo</table><table><tr>{'<tr>'.join(lines)}</table>"


SAME = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte order mark": "\ufeff" + CLEAN,
    "no final newline": CLEAN.rstrip(),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces after commas": CLEAN.replace(",", ", ").replace("EMEA", '"EMEA"'),
    "padded header": " Deal ,Amount\u3000,Region,Segment\n" + BODY,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the rows": HEADER + BODY.replace("\n", ",\n"),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "empty lines at both ends": "\n\n" + CLEAN + ",,,\n\n",
    "html": html_table(line.split(",") for line in CLEAN.splitlines()),
    "json": EXPECTED.write_json(),
    "json lines": EXPECTED.write_ndjson(),
    "json, wrapped and indented": json.dumps({"size": 4, "records": EXPECTED.to_dicts()}, indent=2),
    "json keys in two cases": EXPECTED.write_json().replace('"Deal":"A3"', '"deal ":"A3"'),
}
SKIPPED = {
    "title": ("Pipeline, by region\n\n" + CLEAN, "title line: line 1"),
    "padded titles": ("Pipeline,,,\nOwner:,Sales,,\n,,,\n" + CLEAN, "2 title lines"),
    "upper header row": ("Record,Value,Group,\n" + CLEAN, "title line"),
    "units": (HEADER + ",(USD),,\n" + BODY, "line of units"),
    "empty line": (amid("\n"), "1 empty row"),
    "line of separators": (amid(",,,\n"), "1 empty row"),
    "line of spaces": (amid("   \n"), "1 empty row"),
    "repeated header": (amid(HEADER), "repeated header: line 4"),
    "comment": (amid("# checked\n"), "comment line"),
    "footer": (CLEAN + "\nPipeline\nCopyright 2026, Example Co\nInternal\n", "3 footer lines"),
    "padded footer": (CLEAN + ",,,\nAll of the open deals,,,\nExample Co,,,\n", "2 footer lines"),
    "footer with no gap": (CLEAN + "Source: CRM,,,\n", "footer line"),
    "footer under another column": (CLEAN + "\n,,Open deals,\n,,Source: CRM,\n", "2 footer lines"),
    "ruled off": ("```\n" + CLEAN + "```\n", "footer line"),
    "row count": (CLEAN + "(4 rows)\n", "footer line"),
    "total": (CLEAN + "Total,1330.75,,\n", "total row: line 6"),
    "total that does not add up": (CLEAN + "TOTAL,9,,\n", "total row"),
    "total before a footer": (
        CLEAN + "\nGrand Total (4 records),1330.75,,\nNote: draft\n",
        "total",
    ),
    "total in japanese": (CLEAN + "合計,1330.75,,\n", "total row"),
    "subtotal": (amid("Subtotal,1500.5,,\n"), "total row: line 4"),
    "total and average": (CLEAN + "Total,1330.75,4 records,\nAverage,332.69,,\n", "2 total rows"),
    "total of the group above": (amid(",300,EMEA Total,\n"), "total row: line 4"),
    "title as full as the header": ("Deals,Q1,Draft,Sales\n\n" + CLEAN, "title line"),
    "a group's total": (amid("West Total,1500.5,,\n"), "total row: line 4"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_dialect_gives_the_clean_table(text):
    assert read(text)[0].equals(EXPECTED)


@pytest.mark.parametrize(("text", "note"), SKIPPED.values(), ids=SKIPPED)
def test_what_is_not_data_is_skipped_with_a_note(text, note):
    frame, notes = read(text)
    assert frame.equals(EXPECTED)
    assert note in notes


@pytest.mark.parametrize("pack", [gzip.compress, zipped])
def test_a_compressed_file_is_unpacked(pack):
    assert read_table(pack(CLEAN.encode()))[0].frame().equals(EXPECTED)


@pytest.mark.parametrize(
    ("charset", "name"),
    [
        ("utf-8", "Zoë Bödé-Baçsälä"),  # also valid cp932
        ("utf-8-sig", "東京"),
        ("utf-16", "株式会社テスト"),
        ("cp932", "株式会社テストの東京支店"),
        ("cp1252", "Société Générale à Zürich"),
    ],
)
def test_the_usual_charsets_are_recognised(charset, name):
    table, _ = read_table(CLEAN.replace("NA", name).encode(charset))
    assert table.cells["Region"][0] == name


def test_another_charset_can_be_named():
    table, _ = read_table("city\nŁódź\n".encode("cp1250"), ReadOptions(charset="cp1250"))
    assert table.cells["city"][0] == "Łódź"


@pytest.mark.parametrize(
    "line",
    [
        "A5,,,\n",
        ",136,,\n",
        ",,,Retail\n",
        "\nA5,,,\n",
        "Total Wine,90,NA,\n",
        "Total,500,EMEA,Energy\n",
    ],
)
def test_a_sparse_last_row_or_a_firm_called_total_is_data(line):
    assert len(read(CLEAN + line)[0]) == 5


def test_a_sparse_row_of_a_narrow_table_is_data():
    assert read("size,worms\n8,59\n6,58\n\n4,\n")[0].rows() == [(8, 59), (6, 58), (4, None)]


def test_an_all_blank_record_keeps_its_place_where_every_column_has_blanks():
    frame, notes = read("x,y\n1,\n,\n,2\n")
    assert frame.rows() == [(1, None), (None, None), (None, 2)]
    assert "Kept 1 empty row" in notes


def test_quotes_and_line_breaks_inside_cells_survive():
    frame, _ = read('part,note\n5" nail,"one, two\nthree"\n6" nail,"say ""hi"""\n')
    assert frame.rows() == [('5" nail', "one, two\nthree"), ('6" nail', 'say "hi"')]


def test_an_unnamed_index_column_is_named():
    assert read(",x\n0,1.5\n1,2.5\n")[0].columns == ["column_1", "x"]


def test_a_firm_whose_numbers_repeat_the_row_above_is_no_total():
    assert len(read("firm,year\nAcme,2026\nTotal Wine,2026\nBeta,2025\n")[0]) == 3


def test_a_number_can_name_a_column_beside_other_names():
    assert read("score,360\n1.5,2\n")[0].columns == ["score", "360"]


def test_years_can_name_columns():
    assert read("firm,2025,2026\nAcme,1,2\n")[0].columns == ["firm", "2025", "2026"]


def test_a_repeated_name_is_numbered_and_no_spec_gets_one_by_chance():
    table, notes = read_table(CLEAN.replace("Region", "amount ").encode())
    assert table.cells.columns == ["Deal", "Amount_1", "Amount_2", "Segment"]
    assert "repeats 'Amount'" in notes[0]
    with pytest.raises(SpecError, match="name 'Amount_1' or 'Amount_2'"):
        parse_spec({"kind": "segment", "segment": "amount"}).resolve(table.cells.columns)


def test_an_html_cell_counts_for_every_row_and_column_that_it_spans():
    frame, _ = read(
        "<html><table><tr><th colspan=3>Deals<tr><th rowspan=2>Id<th colspan=2>Class"
        "<tr><th>Tier<th>Firm<tr><td>1<td rowspan=2>SMB<td>A &amp;<br>B<tr><td>2<td>Müller"
        "<tr><td>3<td colspan=2>Other</table>"
    )
    assert frame.columns == ["Id", "Tier", "Firm"]
    assert frame.rows() == [("1", "SMB", "A & B"), ("2", "SMB", "Müller"), ("3", "Other", "Other")]


def test_a_label_on_each_groups_first_row_is_pointed_out_and_can_be_carried_down():
    tiers = ["SMB", "Mid", "Large"]
    text = "n,Tier\n" + "".join(f"{n},{'' if n % 20 else tiers[n // 20]}\n" for n in range(60))
    assert "set fill_down to 'Tier'" in read(text)[1]
    frame, notes = read(text, fill_down=["tier"])
    assert (frame["Tier"].to_list(), notes) == ([tier for tier in tiers for _ in range(20)], "")
    assert "fill_down" not in read(text.replace("Mid", "SMB"))[1]


BROKEN = {
    "empty": ("", "empty"),
    "header only": (HEADER, "no rows"),
    "no header": (BODY, "Line 1 should hold the column names"),
    "long row": (amid("A9,1,200,NA,Retail\n"), "Line 4 has 5 cells.*'Segment'"),
    "long row ending in a blank": (amid("A9,1,200,NA,\n"), "Line 4 has 5 cells"),
    "long row far down": (HEADER + BODY * 50 + "A9,1,200,NA,Retail\n" + BODY, "Line 202 has 5"),
    "short row": (amid("A9,12\n"), "Line 4 has 2 cells.*'Region'"),
    "cut short": (CLEAN + "A5,12", "Line 6 has 2 cells"),
    "cut shorter": (CLEAN + "A5", "Line 6 has 1 cell"),
    "open quote": (amid('A9,"12,NA,\n'), "Line 4 has a quoted cell"),
    "broken json": ('[{"a": 1},\n{"a": }]', "line 2, column 7"),
    "json cut short": ('[{"a": 1},\n{"a": 2}', "line 2"),
    "json in a code fence": ('```json\n[{"a": 1, "b": 2}]\n```', "code fence"),
    "json under a comment": ('// Exported today\n[{"a": 1, "b": 2}]', "comment"),
    "json key twice": ('[{"a": 1, "a": 2}]', "'a' twice"),
    "json rows without keys": ("[[1, 2], [3, 4]]", "Row 0 is not a JSON object"),
    "web page": ("<!DOCTYPE html><p>Sign in</p>", "no table in it"),
}


@pytest.mark.parametrize(("text", "message"), BROKEN.values(), ids=BROKEN)
def test_a_broken_file_is_refused_with_the_place(text, message):
    with pytest.raises(TableError, match=message):
        read(text)


def test_options_settle_the_layout():
    assert read(CLEAN.replace("EMEA,", "EMEA"), pad_short_rows=True)[0].equals(EXPECTED)
    assert read("a,b,c,d\n" + CLEAN, header_line=2)[0].equals(EXPECTED)
    assert read("a;b,c\nx;y,z\n", separator=",")[0].columns == ["a;b", "c"]
