import polars as pl
from tests.support.api import Model, all_pages, as_table, refused
from tests.support.deals import csv, deals

GONE = "forget-me"


def test_one_call_removes_a_record_from_everything_that_held_it(server):
    model = Model(server)
    untouched = model.refit()
    model.upsert([{"Id": GONE, "Amount": 150, "Seats": 10, "Region": "East"}])
    holding = model.refit()
    sent = server.call("POST", f"{model.path}/write-backs")
    check = server.call("POST", f"{model.path}/spot-checks", json={"rows": 151})
    assert GONE in sent.text
    assert GONE in check.text

    def erase():
        return server.post(f"{model.dataset_path}/erasures", json={"ids": [GONE]})

    assert "latest version" in refused(erase(), 409)
    model.upsert({"records": as_table(sent)[:-1, :2].to_dicts(), "delete": [GONE]})
    assert model.name in refused(erase(), 409)
    current = model.refit()
    path = sent.headers["content-location"]
    number = int(path.rpartition("/")[2])
    assert erase().json() == {"versions": [2], "fits": [holding["id"]], "write_backs": [number]}

    assert [fit["id"] for fit in model.history] == [current["id"], untouched["id"]]
    assert [listed["rows"] for listed in all_pages(server, f"{model.path}/write-backs")] == [150]
    assert GONE not in server.call("GET", path).text
    assert GONE not in server.call("GET", f"/v1/spot-checks/{check.json()['id']}").text
    assert (
        model.refit(deals().update(as_table(sent)[:, :2], on="Id").head(599))["quality"]["skill"][
            "labelled"
        ]
        == 449
    )
    assert erase().json() == {"versions": [], "fits": [], "write_backs": []}


def test_nothing_of_an_erased_record_is_left_in_the_database_file(sqlite_server):
    secret = "Wolkenkuckucksheim"
    table = deals().with_columns(
        Region=pl.when(Id="00001").then(pl.lit(secret)).otherwise("Region")
    )
    path = f"/v1/datasets/{sqlite_server.upload(csv(table), id_column='Id')}"
    files = sqlite_server.settings["data_dir"]

    def is_stored():
        return any(secret.encode() in file.read_bytes() for file in files.glob("segfill.db*"))

    sqlite_server.call("PATCH", f"{path}?delete=00001")
    assert is_stored()
    sqlite_server.call("POST", f"{path}/erasures", json={"ids": ["00001"]})
    assert not is_stored()
