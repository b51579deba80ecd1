import io

import openpyxl
import pytest

from segfill.tables import read_table

LINES = [["Open deals"], [], ["Zip", "Owner ID", "Deal ID", "Note"]]
LINES += [["01001", "U1", "D1", "two\nlines"], [], ["01002", "U1", "D2", "b"]]
LINES += [["01003", "U2", "D3", "c"]]


def as_csv():
    return "".join(",".join(f'"{cell}"' for cell in line) + "\n" for line in LINES).encode()


def as_workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for line in LINES:
        book.active.append(line)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("content", [as_csv, as_workbook])
def test_a_row_is_known_by_its_id_and_its_line_in_the_spreadsheet(content):
    table, _ = read_table(content())
    assert [table.origin.line_of(row) for row in range(3)] == [4, 6, 7]
    assert table.ids().to_list() == ["D1", "D2", "D3"]
    assert table.ids("Zip").to_list() == ["01001", "01002", "01003"]


def test_records_have_no_lines_and_need_have_no_ids():
    table, _ = read_table(b'[{"Owner ID": "U1"}, {"Owner ID": "U1"}]')
    assert (table.origin.line_of(0), table.ids()) == (None, None)
