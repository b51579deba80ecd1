import errno
import io
import tempfile

import openpyxl
import polars as pl
import pytest
from tests.support.api import refused
from tests.support.deals import SEGMENTS, SPEC, deals
from tests.support.workbooks import workbook

from segfill.api.downloads import download


def test_a_file_that_cannot_be_written_fails_before_its_status_is_sent(monkeypatch):
    def full_disk():
        raise OSError(errno.ENOSPC, "no room")

    monkeypatch.setattr(tempfile, "TemporaryFile", full_disk)
    with pytest.raises(OSError, match="no room"):
        download(pl.DataFrame({"a": [1]}), "filled", "parquet")


def test_a_workbook_comes_back_whole_until_an_upsert_changes_it(server):
    def book(note):
        return workbook({"Deals": [deals().columns, *deals().rows()], "Notes": [[note]]})

    dataset = server.upload(book("old"), id_column="Id")
    path = f"/v1/datasets/{dataset}"
    versions = [server.call("PUT", path, content=book(note)).json() for note in ("old", "new")]
    assert [(v["version"], v["sheets"]) for v in versions] == [
        (n, ["Deals", "Notes"]) for n in (1, 2)
    ]

    def downloaded():
        reply = server.call("GET", f"/v1/fits/{server.fit(dataset, SPEC)}/filled?format=xlsx")
        return openpyxl.load_workbook(io.BytesIO(reply.content)), reply.headers.get("Segfill-Notes")

    whole, notes = downloaded()
    assert (whole["Notes"]["A1"].value, notes) == ("new", None)
    assert whole["Deals"]["F2"].value in SEGMENTS
    server.call("PATCH", path, json={"delete": ["00001"]})
    bare, notes = downloaded()
    assert (len(bare.sheetnames), bare.active.max_row) == (1, 600)
    assert "upsert" in notes


def test_csv_keeps_its_dialect_unless_asked_and_counts_its_guards(sqlite_server):
    table = deals().with_columns(Note=pl.Series(["=1+1", "+49 30 1234", "Süd"] * 200))
    content = table.write_csv(separator=";", decimal_comma=True).encode("cp1252")
    path = f"/v1/fits/{sqlite_server.fit(sqlite_server.upload(content), SPEC)}/filled"
    own = sqlite_server.call("GET", path)
    assert own.headers["Content-Type"] == "text/csv; charset=cp1252"
    assert own.headers["Segfill-Guarded-Cells"] == "200"
    assert own.content.splitlines()[3].startswith(content.splitlines()[3])
    plain = sqlite_server.call("GET", path, params={"separator": ",", "charset": "utf-8"})
    assert pl.read_csv(plain.content)["Amount"].equals(table["Amount"])
    assert "only to CSV" in refused(sqlite_server.get(f"{path}?format=xlsx&charset=utf-8"), 422)
