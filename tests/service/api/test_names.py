import secrets
from urllib.parse import quote

import pytest
from tests.support.api import all_pages, fitted, refused
from tests.support.deals import csv, deals

from segfill.api.file_names import content_disposition, file_name_in, named_after

TABLE = csv(deals(20))
NORMAL = {"kind": "normal", "columns": ["Amount", "Seats"]}


def upload(server, **request):
    return server.call("POST", "/v1/datasets", **request).json()


@pytest.mark.parametrize(
    ("sent", "name"),
    [
        ({"content": TABLE}, None),
        ({"content": TABLE, "params": {"name": "Q3 / 商談\r\nX: y"}}, "Q3 / 商談 X: y"),
        ({"files": {"file": ("商談.csv", TABLE)}}, "商談.csv"),
        ({"files": {"file": ("exports/deals.csv", TABLE)}}, "deals.csv"),
        ({"files": {"file": ("deals.csv", TABLE)}, "params": {"name": "Deals"}}, "Deals"),
        ({"content": TABLE, "headers": content_disposition('é"; x.csv')}, 'é"; x.csv'),
        ({"content": TABLE, "headers": {"Content-Disposition": 'a; filename="é"'.encode()}}, "é"),
    ],
)
def test_a_dataset_is_called_as_asked_or_as_its_file(sqlite_server, sent, name):
    assert upload(sqlite_server, **sent)["name"] == name


def test_a_name_outlasts_new_versions_until_another_is_given(sqlite_server):
    path = f"/v1/datasets/{sqlite_server.upload(TABLE, name='Deals')}"
    assert (
        sqlite_server.put(path, files={"file": ("b.csv", csv(deals(21)))}).json()["name"] == "Deals"
    )
    sqlite_server.call("PUT", f"{path}?name=Won", content=csv(deals(21)))
    assert sqlite_server.read(path)["name"] == "Won"


def test_downloads_are_named_after_the_dataset(sqlite_server):
    fit = fitted(sqlite_server)
    for resource in ["filled", "totals", "probabilities"]:
        header = sqlite_server.get(f"{fit}/{resource}?format=csv").headers["Content-Disposition"]
        assert header == f'attachment; filename="deals-{resource}.csv"'


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        (None, "filled"),
        ("Deals.CSV.gz", "Deals-filled"),
        ("v1.2", "v1.2-filled"),
        ('../a"; b=%41', "_a_; b=%41-filled"),
        ("商" * 255, "商" * 66 + "-filled"),
    ],
)
def test_any_name_gives_a_safe_header(name, stem):
    header = content_disposition(named_after(name, "filled"))["Content-Disposition"]
    assert header.isascii()
    assert header.count('"') == 2
    assert file_name_in(header) == stem
    assert quote(stem, safe="") in header


def test_datasets_and_fits_are_listed_by_name_and_date(server):
    mark = secrets.token_hex(4)
    first, second = (
        upload(server, content=TABLE, params={"name": f"{mark} {name}"})
        for name in ["Won 100%", "Won 1000"]
    )
    fit = server.call("POST", "/v1/fits", json={"dataset_id": first["id"], "spec": NORMAL}).json()
    server.post(f"/v1/fits/{fit['id']}/cancel")

    def listed(resource, **search):
        found = all_pages(server, f"/v1/{resource}", limit=1, **{"name": mark} | search)
        return [item["id"] for item in found]

    assert listed("datasets") == [second["id"], first["id"]]
    assert listed("datasets", name=f"{mark} won 100%") == [first["id"]]
    assert listed("datasets", since=second["created_at"]) == [second["id"]]
    assert listed("datasets", since="2020-01-01", before=second["created_at"]) == [first["id"]]
    assert fit["dataset_name"] == first["name"]
    assert listed("fits", since=fit["created_at"]) == [fit["id"]]
    assert listed("fits", before=fit["created_at"]) == listed("fits", name=second["name"]) == []
    assert "since" in refused(server.get("/v1/fits?since=yesterday"), 422)
