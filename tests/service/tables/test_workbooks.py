from datetime import date, datetime, time

import polars as pl
import pytest
from tests.support.workbooks import rewritten, workbook

from segfill.tables import Limits, ReadOptions, TableError, TooLarge, read_table, write_table
from segfill.tables.formats.xlsx.cells import Sheet


def test_a_report_sheet_gives_its_table_with_exact_cells():
    rows = [
        [None, "Open deals"],
        [],
        [None, "Zip", "Rate", "Due", "Seats"],
        [None, "01849", 1 / 3, date(2026, 2, 1), 5],
        [None, "10115", 1e-12, date(2026, 2, 3), "N/A"],
        [None, "Total", None, None, 5],
    ]
    table, notes = read_table(workbook({"Deals": rows}))
    assert table.frame().rows() == [
        ("01849", 1 / 3, datetime(2026, 2, 1), 5),
        ("10115", 1e-12, datetime(2026, 2, 3), None),
    ]
    assert table.cells.dtypes == [pl.String, pl.Float64, pl.Date, pl.String]
    assert "Skipped 1 total row: line 6, 'Total'." in notes


def test_the_sheet_is_the_first_visible_table_unless_named():
    sheets = {
        "Cover": [["Quarterly review"]],
        "Lists": [["k", "v"], [1, 2]],
        "Deals": [["a", "b"], [1, 2]],
        "Leads": [["c", "d"], [1, 2]],
    }
    content = workbook(sheets, lambda book: book.get_worksheet_by_name("Lists").hide())
    table, notes = read_table(content)
    assert table.cells.columns == ["a", "b"]
    assert "Read sheet 'Deals'" in notes[0]
    assert read_table(content, ReadOptions(sheet="leads"))[0].cells.columns == ["c", "d"]
    with pytest.raises(TableError, match=r"no sheet 'Q3'\. The workbook has 'Cover'"):
        read_table(content, ReadOptions(sheet="Q3"))


def test_cells_of_excels_own_types_come_back_as_they_were_shown():
    rows = [
        ["Won", "At", "Time", "Due", "Rate"],
        [True, datetime(2026, 2, 1, 9, 30), time(9, 30), date(2026, 2, 1), 5],
        [False, None, None, "soon", 2.5],
    ]
    cells = read_table(workbook({"Deals": rows}))[0].cells
    assert b"".join(write_table(cells, "csv")).decode().splitlines()[1:] == [
        "true,2026-02-01 09:30:00,09:30:00,2026-02-01,5",
        "false,,,soon,2.5",
    ]
    assert read_table(b"".join(write_table(cells, "xlsx")))[0].cells.equals(cells)


def test_a_point_is_in_doubt_only_in_a_text_cell():
    content = workbook({"Deals": [["Rate", "Staff"], [1.125, "1.579"], [2, 17]]})
    table, notes = read_table(content)
    assert notes == [
        "Column 'Staff': '1.579' was taken to be 1.579. If that is wrong, set decimal to ','."
    ]
    table, _ = read_table(content, ReadOptions(decimal=","))
    assert table.frame().rows() == [(1.125, 1579), (2, 17)]


def test_number_cells_keep_their_point_beside_continental_text():
    rows = [["Amount", "Rate"], ["1.200,50", 1.125], ["7,25", 2.375], ["3,00", "N/A"]]
    table, _ = read_table(workbook({"Deals": rows}))
    assert table.frame().rows() == [(1200.5, 1.125), (7.25, 2.375), (3, None)]


def test_error_cells_are_missing_with_a_note():
    content = workbook(
        {"Deals": [["a", "b"], [1, 2], [3]]},
        lambda book: book.worksheets()[0].write_formula("B3", "=NA()", None, "#N/A"),
    )
    table, notes = read_table(content)
    assert table.frame()["b"].to_list() == [2, None]
    assert "1 error cell" in notes[0]


def test_a_stray_far_cell_is_refused_before_it_fills_the_memory():
    content = workbook({"Deals": [["a"], [1]]}, lambda b: b.worksheets()[0].write("XFD999999", 1))
    with pytest.raises(TooLarge, match="row 999,999 and column 16,384"):
        read_table(content)


def test_a_workbook_cut_short_is_refused():
    with pytest.raises(TableError, match="damaged or cut short"):
        read_table(workbook({"Deals": [["a"], [1]]})[:900])


def with_error_for_seven(rows, error, gap=b" "):
    return rewritten(workbook({"A": rows}), {b"><v>7<": b'%bt="e">%b<' % (gap, error)})


@pytest.mark.parametrize(
    "error", [b"<v>#SPILL!", b"<f>SORT(C1:C9)</f><v>#CALC!", b'<f t="shared" si="0"/><v>#ERROR!']
)
def test_newer_errors_are_missing_too(error):
    table, notes = read_table(with_error_for_seven([["a", "b"], [1, 7], [2, 3]], error))
    assert table.frame().rows() == [(1, None), (2, 3)]
    assert "1 error cell" in notes[0]


def test_an_error_cell_is_noted_however_its_tag_is_spaced():
    content = with_error_for_seven([["a", "b"], [1, 7], [2, 3]], b"<v>#N/A", gap=b"\n")
    assert "1 error cell" in read_table(content)[1][0]


def test_a_workbook_that_cannot_be_opened_gives_no_cell_away():
    with pytest.raises(TableError, match="cannot be opened") as refusal:
        read_table(with_error_for_seven([["a"], [7]], b"<v>&Acme;"))
    assert "Acme" not in str(refusal.value)


def test_a_workbook_that_makes_its_reader_panic_is_refused(monkeypatch):
    def panic(*_):
        raise type("PanicException", (BaseException,), {})

    monkeypatch.setattr(Sheet, "load", panic)
    with pytest.raises(TableError, match="cannot be opened"):
        read_table(workbook({"A": [["a"], [7]]}))


DEALS = [["Id", "Amount", "Tier"], *([f"D{n}", 10 * n, "SMB"] for n in range(1, 9))]


def test_a_short_cover_sheet_gives_way_to_the_real_table_and_the_sheets_are_listed():
    cover = [["Report", "Pipeline"], ["Owner", "Ann"], ["Date", "Today"]]
    table, _ = read_table(workbook({"Cover": cover, "Deals": DEALS}))
    assert (table.cells.columns, table.origin.sheets) == (DEALS[0], ["Cover", "Deals"])
    lookup = [["Zip", "City"], *([n, "x"] for n in range(1000))]
    table, _ = read_table(workbook({"Deals": DEALS + DEALS[1:] * 7, "Lookup": lookup}))
    assert table.cells.columns == DEALS[0]


def merged(rows, **ranges):
    def merge(book):
        for name, text in ranges.items():
            book.worksheets()[0].merge_range(name.replace("_", ":"), text)

    return read_table(workbook({"Deals": rows}, merge))


def test_a_merged_cell_counts_for_its_rows_and_columns_but_titles_and_headings_do_not():
    rows = [[], ["Id", "Firm", "Tier"], [], ["D1", "A"], ["D2", "B"], ["D3"], ["D4", "C"], []]
    table, notes = merged(rows, A1_C1="Deals", A3_C3="West", C4_C5="SMB", B6_C6="Other")
    assert table.cells.rows() == [
        ("D1", "A", "SMB"),
        ("D2", "B", "SMB"),
        ("D3", "Other", "Other"),
        ("D4", "C", None),
    ]
    assert "Skipped 1 section heading: line 3, 'West'." in notes


@pytest.mark.parametrize(
    ("lower", "ranges", "names"),
    [
        (["Low", "High"], {"B1_C1": "Size", "D1_D2": "a", "E1_E2": "b"}, ["Low", "High", "a", "b"]),
        (["a", "b"] * 2, {"B1_C1": "Q1", "D1_E1": "Q2"}, ["Q1 a", "Q1 b", "Q2 a", "Q2 b"]),
        ([2025, 2026] * 2, {"B1_C1": "a", "D1_E1": "b"}, ["a 2025", "a 2026", "b 2025", "b 2026"]),
        ([], {"B1_B2": "a", "C1_C2": "b", "D1_D2": "c", "E1_E2": "d"}, ["a", "b", "c", "d"]),
    ],
)
def test_a_header_may_take_two_rows(lower, ranges, names):
    table, _ = merged([[], [None, *lower], *[list("vwxyz")] * 3], A1_A2="Id", **ranges)
    assert (table.cells.columns, len(table.cells)) == (["Id", *names], 3)


def test_a_record_under_one_merged_name_is_no_second_row_of_the_header():
    table, _ = merged([["Id", None, None, "Tier"], *[["a", "Ann", "Lee", "SMB"]] * 3], B1_C1="Name")
    assert (table.cells.columns, len(table.cells)) == (["Id", "Name_1", "Name_2", "Tier"], 3)


def test_an_excel_table_says_where_the_data_is():
    def add_table(book):
        options = {"columns": [{"header": name} for name in DEALS[0]], "total_row": True}
        book.worksheets()[0].add_table("B3:D12", options | {"data": DEALS[1:]})
        book.worksheets()[0].write_column("F3", ["Key", "a", "b"])

    table, notes = read_table(workbook({"Deals": [[None, "Stage", "is", "Won"]]}, add_table))
    assert table.cells.rows() == list(map(tuple, DEALS[1:]))
    assert "left out 6 cells" in notes[0]


def test_long_text_that_a_workbook_stores_once_counts_for_every_cell():
    content = workbook({"Deals": [["a", "b"], *[[1, "x" * 30_000]] * 100]})
    with pytest.raises(TooLarge):
        read_table(content, limits=Limits(upload_bytes=1_000_000))
