import gzip
import io
import secrets
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from tests.support.api import all_pages, refused
from tests.support.database import database_of, sql
from tests.support.deals import SPEC, csv, deals

from segfill.store import datasets

SMALL = b"Id,Amount,Stage\n001,10,Won\n002,20,Lost\n003,30,Won\n"


def stored(server, dataset_id):
    database = database_of(server.settings)
    with database.read() as session:
        table = datasets.load_version(session, datasets.latest(session, dataset_id))
    database.engine.dispose()
    return table


def parquet(table):
    table.write_parquet(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "request_parts",
    [
        {"content": csv(deals()), "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"content": [csv(deals())[:999], csv(deals())[999:]]},
        {"content": parquet(deals())},
        {"files": {"file": ("deals.csv", csv(deals()))}},
        {"json": deals().to_dicts()},
    ],
    ids=["curl", "chunked", "parquet", "multipart", "records"],
)
def test_a_table_arrives_in_any_form(sqlite_server, request_parts):
    reply = sqlite_server.post("/v1/datasets", **request_parts)
    assert reply.status_code == 201
    assert reply.json()["rows"] == 600
    segment = {"name": "Segment", "type": "category", "missing": 150, "distinct": 3}
    assert segment in reply.json()["columns"]
    assert sqlite_server.read(reply.headers["location"]) == reply.json()


def test_query_parameters_say_how_to_read(sqlite_server):
    body = "a:b,Größe\n1,-999\n2,5\n".encode("cp850")
    params = {"charset": "cp850", "missing": "-999", "types": "a:b:category"}
    columns = sqlite_server.post("/v1/datasets", content=body, params=params).json()["columns"]
    found = [(column["name"], column["type"], column["missing"]) for column in columns]
    assert found == [("a:b", "category", 0), ("Größe", "number", 1)]


@pytest.mark.parametrize(
    ("body", "params", "cause"),
    [
        (b"", {}, "empty"),
        (SMALL, {"types": "Amount"}, "types"),
        (SMALL, {"shet": "x"}, "shet"),
        (SMALL, {"id_column": "Stage"}, "Rows 0 and 2"),
        (SMALL, {"id_column": "Idd"}, "'Id'"),
        (b"a,b\n1,+2AA-\n", {"charset": "utf-7"}, "charset"),
        (b"", {"source": "crm"}, "no source"),
    ],
)
def test_a_bad_upload_is_told_why(sqlite_server, body, params, cause):
    assert cause in refused(sqlite_server.post("/v1/datasets", content=body, params=params), 422)


def test_replacing_makes_a_version_and_keeps_the_reading(server):
    dataset_id = server.upload(b"Id;Amount\na;1.200,50\nb;3,25\n")
    path = f"/v1/datasets/{dataset_id}"
    reply = server.put(path, content=b"id,amount\nc,1.200\n")
    assert (reply.json()["version"], reply.headers["etag"]) == (2, '"2"')
    assert stored(server, dataset_id).frame().rows() == [("c", 1200)]
    assert server.put(path, content=b"id,amount\nc,1.200\n").json()["version"] == 2
    assert [v["rows"] for v in all_pages(server, f"{path}/versions", limit=1)] == [1, 2]


def test_an_upsert_keeps_clears_adds_and_deletes(server):
    dataset_id = server.upload(SMALL)
    records = [
        {"Id": "004", "Amount": 40.5},
        {"Id": "001", "stage": None},
        {"Id": "002", "Amount": 25},
    ]
    path = f"/v1/datasets/{dataset_id}"
    server.call("PATCH", f"{path}?id_column=id", json={"records": records, "delete": ["003"]})
    expected = [("001", "10", None), ("002", "25", "Lost"), ("004", "40.5", None)]
    assert stored(server, dataset_id).cells.rows() == expected

    server.call("PATCH", f"{path}?delete=004", content=b"Id,Stage\n001,Won\n002,\n")
    assert stored(server, dataset_id).cells.rows() == [("001", "10", "Won"), ("002", "25", None)]


@pytest.mark.parametrize(
    ("saved", "query"),
    [
        (str.encode, ""),
        (lambda text: gzip.compress(text.encode()), ""),
        (lambda text: text.encode("utf-16"), ""),
        (lambda text: text.encode("utf-16-le"), "charset=utf-16-le"),
    ],
)
def test_json_lines_leave_unmentioned_cells_alone(sqlite_server, saved, query):
    dataset_id = sqlite_server.upload(SMALL, id_column="Id")
    lines = '{"Id": "001", "Amount": 11}\n{"Id": "002", "Stage": "Won"}\n'
    sqlite_server.call("PATCH", f"/v1/datasets/{dataset_id}?{query}", content=saved(lines))
    rows = stored(sqlite_server, dataset_id).cells.rows()
    assert rows[:2] == [("001", "11", "Won"), ("002", "20", "Won")]


def test_a_delta_means_the_same_whatever_the_first_files_format(sqlite_server):
    german = sqlite_server.upload(b"Id;Amount\na;1.200,50\nb;3,25\n", id_column="Id")
    sqlite_server.call("PATCH", f"/v1/datasets/{german}", json=[{"Id": "b", "Amount": 1.125}])
    assert stored(sqlite_server, german).frame()["Amount"].to_list() == [1200.5, 1.125]

    first = pl.DataFrame({"Id": [2**60 + 1, 2], "Amount": [1.5, 2.5]})
    typed = sqlite_server.upload(parquet(first), id_column="Id")
    delta = f'Id,Amount\n{2**60 + 1},"$1,000.25"\n'
    sqlite_server.call("PATCH", f"/v1/datasets/{typed}", content=delta)
    frame = stored(sqlite_server, typed).frame(as_text=["Id"])
    assert frame.rows() == [(str(2**60 + 1), 1000.25), ("2", 2.5)]


@pytest.mark.parametrize(
    ("query", "body", "cause"),
    [
        ("id_column=Stage", b"Id,Stage\n001,Won\n", "cannot change"),
        ("", b"Id,Amuont\n001,5\n", "'Amount'"),
        ("", b"Amount,Stage\n5,Won\n", "id column 'Id' is absent"),
        ("", b"Id,Amount\n001,5\n001,6\n", "same id"),
        ("", b"Id,Amount\n001,lots\n", "Amount"),
        ("types=Amount:category", b"Id,Amount\n001,5\n", "Only PUT"),
        ("", b'{"records": [{"Id": "001"', "JSON is broken at line 1"),
        ("", b'[{"Id": "001", "Amount": 1, "Amount": 2}]', "'Amount' twice"),
        ("", b'{"delete": ["\\ud800"]}', "not valid Unicode"),
        ("", b"[{}, {}]", "records have no keys"),
        ("", rb'{"Id": "001", "\ud800": 1}', "not valid Unicode"),
        ("delete=001&delete=002&delete=003", b"", "no rows"),
    ],
)
def test_a_bad_upsert_changes_nothing(sqlite_server, query, body, cause):
    path = f"/v1/datasets/{sqlite_server.upload(SMALL, id_column='Id')}"
    assert cause in refused(sqlite_server.patch(f"{path}?{query}", content=body), 422)
    assert sqlite_server.read(path)["version"] == 1


def test_an_upsert_nested_to_any_depth_is_taken_or_refused(sqlite_server):
    path = f"/v1/datasets/{sqlite_server.upload(SMALL, id_column='Id')}"
    bodies = (b'{"Id": "001", "Stage": %b%b}' % (b"[" * n, b"]" * n) for n in range(950, 1000))
    assert {sqlite_server.patch(path, content=body).status_code for body in bodies} <= {200, 422}


def test_if_match_refuses_a_stale_change(server):
    path = f"/v1/datasets/{server.upload(SMALL, id_column='Id')}"
    tag = {"If-Match": server.get(path).headers["etag"]}
    assert server.patch(path, json=[{"Id": "004"}], headers=tag).status_code == 200
    assert "version 2" in refused(server.patch(path, json=[{"Id": "005"}], headers=tag), 412)
    refused(server.put(path, content=SMALL, headers=tag), 412)


def test_concurrent_upserts_lose_nothing(server):
    path = f"/v1/datasets/{server.upload(SMALL, id_column='Id')}"
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda i: server.call("PATCH", path, json=[{"Id": f"n{i}"}]), range(16)))
    dataset = server.read(path)
    assert (dataset["rows"], dataset["version"]) == (19, 17)


def test_lists_page_newest_first(server):
    made = [server.upload(SMALL) for _ in range(3)]
    listed = [dataset["id"] for dataset in all_pages(server, "/v1/datasets", limit=2)]
    assert listed[:3] == made[::-1]
    assert len(listed) == len(set(listed))
    cursor = server.read("/v1/datasets", limit=1)["next"]
    refused(server.get("/v1/fits", params={"cursor": cursor}), 422)


def test_deleting_a_dataset_leaves_nothing_of_it(server):
    marker = secrets.token_hex(8)
    dataset_id = server.upload(csv(deals().with_columns(pl.col("Segment").replace("SMB", marker))))
    fit_id = server.fit(dataset_id, SPEC)
    assert server.delete(f"/v1/datasets/{dataset_id}").status_code == 204
    refused(server.get(f"/v1/datasets/{dataset_id}"), 404)
    refused(server.get(f"/v1/fits/{fit_id}/probabilities"), 404)
    for table in ("model_chunks", "imputation_chunks", "reports"):
        assert not sql(server.settings, f"SELECT 1 FROM {table} WHERE fit_id = :id", id=fit_id)
    chunks = "SELECT 1 FROM version_chunks WHERE dataset_id = :id"
    assert not sql(server.settings, chunks, id=dataset_id)
    for file in server.settings["data_dir"].glob("*"):
        assert marker.encode() not in file.read_bytes()


def test_old_versions_can_be_deleted_but_for_those_in_use(server):
    path = f"/v1/datasets/{server.upload(csv(deals()), id_column='Id')}"
    server.fit(path.rpartition("/")[2], SPEC)
    for seats in range(100, 104):
        server.call("PATCH", path, json=[{"Id": "00001", "Seats": seats}])
    for query, left in [({"keep": 2}, [5, 4, 1]), ({}, [5, 1])]:
        server.call("DELETE", f"{path}/versions", params=query)
        assert [version["version"] for version in all_pages(server, f"{path}/versions")] == left
