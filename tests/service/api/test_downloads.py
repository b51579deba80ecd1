import errno
import io
import tempfile

import openpyxl
import polars as pl
import pytest
from tests.support.api import refused
from tests.support.database import sql
from tests.support.deals import SEGMENTS, SPEC, csv, deals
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


def test_look_alike_labels_are_merged_by_the_suggested_map_and_stay_as_typed(sqlite_server):
    labels = deals()["Segment"].to_list()
    labels[labels.index("Mid-Market")], labels[0] = "MM", "unknown"
    dataset = sqlite_server.upload(csv(deals().with_columns(Segment=pl.Series(labels))))
    summary = sqlite_server.read(f"/v1/fits/{sqlite_server.fit(dataset, SPEC)}/summary")
    assert summary["suggested_label_map"] == {"MM": "Mid-Market"}
    assert '"label_map": {"MM": "Mid-Market"}' in summary["notes"][0]
    fit = sqlite_server.fit(dataset, SPEC | {"label_map": summary["suggested_label_map"]})
    assert sqlite_server.read(f"/v1/fits/{fit}/summary")["segments"] == SEGMENTS
    unsure = pl.read_csv(sqlite_server.get(f"/v1/fits/{fit}/filled?min_precision=1").content)
    assert unsure["Segment"].to_list() == labels
    assert unsure["Segment_suggested"][0] in SEGMENTS


def test_amounts_are_refused_as_the_label_unless_typed_as_a_category(sqlite_server):
    spec = {"kind": "segment", "segment": "Amount"}
    request = {"dataset_id": sqlite_server.upload(csv(deals(40))), "spec": spec}
    assert "types=Amount:category" in refused(sqlite_server.post("/v1/fits", json=request), 422)
    dataset = sqlite_server.upload(csv(deals(40)), types="Amount:category")
    sqlite_server.call("PUT", "/v1/models/amounts", json={"dataset_id": dataset, "spec": spec})
    sqlite_server.call("DELETE", "/v1/models/amounts")


def test_an_erasure_drops_the_stored_workbook_until_it_is_sent_again(sqlite_server):
    content = workbook({"Deals": [["Id", "n"], ["a", 1], ["b", 2]], "Lost": [["gone"]]})
    dataset = sqlite_server.upload(content, id_column="Id")
    query = "SELECT number FROM workbook_chunks WHERE dataset_id = :id"
    sqlite_server.call("POST", f"/v1/datasets/{dataset}/erasures", json={"ids": ["gone"]})
    assert sql(sqlite_server.settings, query, id=dataset) == []
    sqlite_server.call("PUT", f"/v1/datasets/{dataset}", content=content)
    assert sql(sqlite_server.settings, query, id=dataset) == [(2,)]
