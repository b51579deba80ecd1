"""A workbook comes back as that workbook."""

import gzip
import io
import re
import shutil
import subprocess
from datetime import date, datetime

import openpyxl
import pytest
from tests.support.fillings import filled_file
from tests.support.workbooks import packed, parts_of, rewritten, workbook

from segfill.tables import read_table

SHEET = "xl/worksheets/sheet1.xml"
ROWS = [["Id", "Amount", "Tier"], ["D1", 10, "SMB"], ["D2", 20], ["D3", 30, "Mid"], ["D4", 40]]
FILLED = [
    ("Id", "Amount", "Tier", "Tier_confidence", "Tier_source"),
    ("D1", 10, "SMB", None, "recorded"),
    ("D2", 20, "Large", 0.875, "imputed"),
    ("D3", 30, "Mid", None, "recorded"),
    ("D4", 40, "Large", 0.875, "imputed"),
]


def deals(finish=lambda sheet: None, rows=ROWS):
    return workbook({"Deals": rows}, lambda book: finish(book.worksheets()[0]))


def opened(content, **options):
    return openpyxl.load_workbook(io.BytesIO(content), **options)


def values(content):
    return list(opened(content).active.values)


@pytest.fixture(scope="module")
def report():
    def finish(book):
        sheet, summary = book.worksheets()
        sheet.write("A1", "Pipeline", book.add_format({"bold": True}))
        for row, code in enumerate(["00000", "[h]:mm", "0%", "d mmm"], 3):
            sheet.write(row, 3, 1.75, book.add_format({"num_format": code}))
        sheet.write_blank("C5", None, book.add_format({"bg_color": "yellow"}))
        sheet.write_formula("B8", "=SUM(B4:B7)", None, 100)
        sheet.set_column("D:XFD", None, None, {"hidden": True})
        sheet.data_validation("C4:C7", {"validate": "list", "source": ["SMB", "Mid", "Large"]})
        sheet.autofilter("A3:D7")
        sheet.write_comment("A4", "Call back")
        summary.write_formula("B1", '=COUNTIF(Deals!C:C,"Large")', None, 0)
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Deals!$B$4:$B$7"})
        summary.insert_chart("D2", chart)

    rows = [[], [], [*ROWS[0], "Other"], *ROWS[1:], ["Total"]]
    return workbook({"Deals": rows, "Summary": [["Large", None, date(2026, 1, 2)]]}, finish)


def test_only_the_gaps_change_and_our_columns_are_appended(report):
    content, output = filled_file(gzip.compress(report), "xlsx")
    assert output.notes == []
    before, after = parts_of(report), parts_of(content)
    assert list(before) == list(after)
    assert after["xl/charts/chart1.xml"] == before["xl/charts/chart1.xml"]
    old, new = opened(report)["Deals"], opened(content)["Deals"]
    changed = {
        cell.coordinate: cell.value
        for row in new.iter_rows(max_col=4)
        for cell in row
        if (cell.value, cell.style_id)
        != (old[cell.coordinate].value, old[cell.coordinate].style_id)
    }
    assert changed == {"C5": "Large", "C7": "Large"}
    assert list(new.iter_rows(3, 7, 5, values_only=True)) == [row[3:] for row in FILLED]
    assert new["C5"].fill.fgColor.rgb == "FFFFFF00"
    assert opened(content, data_only=True)["Deals"]["B8"].value == 100
    assert (new.auto_filter.ref, len(new.data_validations.dataValidation)) == ("A3:F7", 1)
    assert [new.column_dimensions[name].hidden for name in "DEFG"] == [True, False, False, True]


def test_a_filled_workbook_is_refreshed_where_it_stands(report):
    once, _ = filled_file(report, "xlsx")
    twice = opened(filled_file(once, "xlsx")[0])["Deals"]
    assert [cell.value for cell in twice[5][4:]] == [None, "recorded"]


def excel_table(sheet, beside=None):
    columns = [{"header": name} for name in ROWS[0]]
    sheet.add_table("A1:C6", {"columns": columns, "total_row": True})
    sheet.write("E2", beside)


def test_an_excel_table_takes_the_new_columns_in():
    content, _ = filled_file(deals(excel_table), "xlsx")
    table = opened(content).active.tables["Table1"]
    assert (table.ref, table.autoFilter.ref, *table.column_names) == ("A1:E6", "A1:E5", *FILLED[0])
    assert read_table(content)[0].cells.rows() == FILLED[1:]


def test_cells_beside_an_excel_table_stay_and_the_marks_are_still_read():
    content, output = filled_file(deals(lambda sheet: excel_table(sheet, "Mine")), "xlsx")
    assert opened(content).active["E2"].value == "Mine"
    assert "begin at G" in output.notes[0]
    assert read_table(content)[0].cells.rows() == FILLED[1:]


def merged_gaps():
    def merge(sheet):
        sheet.merge_range("C2:C3", "SMB")
        sheet.merge_range("C4:C5", "")

    return deals(merge, [row[:2] if n else row for n, row in enumerate(ROWS)])


def test_merged_labels_stay_and_merged_gaps_are_split():
    content, output = filled_file(merged_gaps(), "xlsx")
    assert [str(merge) for merge in opened(content).active.merged_cells] == ["C2:C3"]
    assert read_table(content)[0].cells["Tier"].to_list() == ["SMB", "SMB", "Large", "Large"]
    assert "Split 1 merged cell" in output.notes[0]


def shared_formulas():
    def look_up(sheet):
        sheet.write_formula("C3", "=A3&B3", None, "#N/A")
        sheet.write_formula("C4", "=A4&B4", None, "Mid")

    first, second = b'<f t="shared" ref="C3:C4" si="0">A3&amp;B3</f>', b'<f t="shared" si="0"/>'
    return rewritten(deals(look_up), {b"<f>A3&amp;B3</f>": first, b"<f>A4&amp;B4</f>": second})


def test_a_formula_that_gave_no_label_is_replaced_and_those_that_shared_it_survive():
    content, output = filled_file(shared_formulas(), "xlsx")
    assert [row[2] for row in values(content)[2:4]] == ["Large", "=A4&B4"]
    assert "Replaced 1 formula" in output.notes[0]


def test_a_gap_inside_an_array_formula_gives_a_new_sheet_with_a_note():
    content = deals(lambda sheet: sheet.write_array_formula("C2:C3", "{=A2:A3}", None, "SMB"))
    content, output = filled_file(rewritten(content, {b'<c r="C3"><v>0</v></c>': b""}), "xlsx")
    assert values(content) == FILLED
    assert "array formula" in output.notes[0]


def test_macros_and_a_stale_calculation_chain_are_dropped():
    kinds = {"vbaProject": "vbaProject.bin", "calcChain": "calcChain.xml"}
    links = "".join(f'<Relationship Id="{k}" Type="x/{k}" Target="{v}"/>' for k, v in kinds.items())
    parts = parts_of(shared_formulas()) | {f"xl/{name}": b"<x/>" for name in kinds.values()}
    changes = {b'<Relationship Id="rId2"': links.encode() + b'<Relationship Id="rId2"'}
    changes[b"openxmlformats-officedocument.spreadsheetml.sheet.main"] = b"ms-excel.macro.main"
    content, output = filled_file(rewritten(packed(parts), changes), "xlsx")
    after = parts_of(content)
    assert not re.search(
        rb"vba|calcChain", repr(list(after)).encode() + after["xl/_rels/workbook.xml.rels"]
    )
    assert b"sheet.main+xml" in after["[Content_Types].xml"]
    assert "macros" in output.notes[1]


def with_sheet(change):
    parts = parts_of(deals())
    return packed(parts | {SHEET: change(parts[SHEET])})


OTHER_WRITERS = {
    "places left implied": with_sheet(lambda xml: re.sub(rb' r="\w+"', b"", xml)),
    "prefixed tags": with_sheet(
        lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x=")
    ),
    "indented": with_sheet(lambda xml: re.sub(rb"(<row|<c |</row)", rb"\n  \1", xml)),
    "parts at the root": packed(
        {n.removeprefix("xl/"): p.replace(b"xl/", b"") for n, p in parts_of(deals()).items()}
    ),
}


@pytest.mark.parametrize("original", OTHER_WRITERS.values(), ids=OTHER_WRITERS)
def test_workbooks_of_other_programs_are_edited_too(original):
    content, output = filled_file(original, "xlsx")
    assert (read_table(content)[0].cells.rows(), output.notes) == (FILLED[1:], [])


def test_a_label_is_a_number_cell_among_number_cells():
    original = deals(rows=[["n", "Tier"], [1, 3], [2, None], [3, 4], [4, "unknown"]])
    assert values(filled_file(original, "xlsx", guess="3")[0])[2][1] == 3


def test_a_label_stays_text_whatever_it_holds():
    guess = " =1+1 <b>&_x0041_\x01"
    assert read_table(filled_file(deals(), "xlsx", guess)[0])[0].cells["Tier"][1] == guess


def libreoffice(folder, format, files):
    """Each file as LibreOffice saves it again."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    paths = [folder / f"{number}.in" for number in range(len(files))]
    for path, content in zip(paths, files, strict=True):
        path.write_bytes(content)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", format, "--outdir", folder, *paths]
    subprocess.run(command, check=True, capture_output=True)
    return [path.with_suffix(f".{format}").read_bytes() for path in paths]


def test_libreoffice_opens_the_results_and_its_own_format_is_read(report, tmp_path):
    german = "a;b;c;Tier\n3.520 €;01.02.2026;41:00:00;\n950 €;13.02.2026;00:05:00;SMB\n".encode()
    originals = [report, deals(excel_table), merged_gaps(), german]
    results = [filled_file(original, "xlsx")[0] for original in originals]
    saved = libreoffice(tmp_path, "ods", results)
    found = [read_table(file)[0].frame() for file in saved]
    assert found[0].drop("Other").rows() == found[1].rows() == FILLED[1:]
    assert found[2]["Tier"].to_list()[2:] == ["Large", "Large"]
    assert found[3].row(0)[:3] == (3520, datetime(2026, 2, 1), "PT41H00M00S")
    parts = parts_of(saved[0])
    assert any(name.startswith("Object 1/") for name in parts)  # The chart
    assert b"Call back" in parts["content.xml"]
    assert "new sheet" in filled_file(saved[0], "xlsx")[1].notes[0]
