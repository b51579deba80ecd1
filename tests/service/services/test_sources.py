import contextlib
import multiprocessing
import re

import psycopg
import pytest
from tests.support.api import Model, as_table, metrics, refused
from tests.support.deals import deals
from tests.support.server import serve, until

from segfill.errors import SourceError
from segfill.services.data import sources
from segfill.settings import Settings
from segfill.tables import read_table

COLUMNS = """"Id" text, "Amount" numeric(9, 2), "Seats" int, "Region" text, "Truth" text,
    "Segment" text, "Key" uuid DEFAULT gen_random_uuid(), "Closed" date DEFAULT '2026-04-01',
    "Long" numeric(18) DEFAULT 123456789012345678"""
LONG_IDS = ["7", "9223372036854775807", "9999999999999999998", "9999999999999999999", None]
IDS = ", ".join(f"({text or 'NULL'})" for text in LONG_IDS)


@pytest.fixture(scope="module")
def warehouse(postgres):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE TABLE deals ({COLUMNS})")
        insert = "INSERT INTO deals VALUES (%s, %s, %s, %s, %s, %s)"
        connection.cursor().executemany(insert, deals().rows())
        connection.execute("CREATE TABLE busy AS TABLE deals")
        yield url, connection


@pytest.fixture(scope="module")
def puller(warehouse):
    queries = {
        "crm": """SELECT * FROM deals WHERE "Region" LIKE '%st' ORDER BY 1""",
        "busy": "SELECT * FROM busy",
        "broken": "SELECT secret_column FROM deals",
        "leaking": """SELECT ('secret' || '_cell' || "Id")::int FROM deals""",
        "writing": "SELECT * FROM deals FOR UPDATE",
        "empty": "SELECT * FROM deals WHERE false",
        "endless": "SELECT generate_series(1, 100000) AS n",
    }
    settings = {f"sources__{name}__url": warehouse[0] for name in queries}
    settings |= {f"sources__{name}__query": query for name, query in queries.items()}
    settings |= {
        "sources__barred__url": warehouse[0].replace("@", "wrong@"),
        "sources__barred__query": "SELECT 1",
    }
    with serve(**settings, limits__rows=1000, heartbeat_seconds=1, heavy_wait_seconds=1) as started:
        yield started


def test_each_refit_pulls_the_source(puller, warehouse):
    dataset = puller.call("POST", "/v1/datasets?source=crm").json()
    types = {column["name"]: column["type"] for column in dataset["columns"]}
    assert (dataset["source"], types["Amount"], types["Closed"]) == ("crm", "number", "date")

    model = Model(puller, dataset_id=dataset["id"])
    first = model.refit()
    assert model.refit()["id"] == first["id"]
    warehouse[1].execute("""UPDATE deals SET "Segment" = "Truth" WHERE "Id" = '00000'""")
    assert model.refit()["quality"]["skill"]["labelled"] == 451
    row = as_table(puller.get(f"{model.path}/filled")).row(0, named=True)
    assert (row["Id"], row["Long"]) == ("00000", "123456789012345678")


def test_a_write_back_looks_again_and_only_the_source_can_change_the_data(puller, warehouse):
    model = Model(puller, dataset_id=puller.upload(b"", source="crm", id_column="Id"))
    model.refit()
    warehouse[1].execute("""UPDATE deals SET "Segment" = "Truth" WHERE "Id" = '00004'""")
    assert {"00004", "00008"} & set(model.write_back()["Id"]) == {"00008"}
    change = puller.patch(model.dataset_path, json=[{"Id": "00008", "Segment": "SMB"}])
    assert "source 'crm'" in refused(change, 409)


@pytest.mark.parametrize(
    ("source", "status", "cause"),
    [
        ("barred", 502, "connecting failed (OperationalError: password authentication failed)"),
        ("broken", 502, "its query failed (UndefinedColumn: does not exist)"),
        ("leaking", 502, "InvalidTextRepresentation"),
        ("writing", 502, "ReadOnly"),
        ("empty", 502, "no rows"),
        ("endless", 413, "1,000 rows"),
        ("SELECT 1", 422, "busy, crm"),
    ],
)
def test_a_source_that_fails_keeps_its_secrets(puller, postgres, source, status, cause):
    detail = refused(puller.post("/v1/datasets", params={"source": source}), status)
    assert cause in detail
    assert not re.search("secret|127.0.0.1", detail)
    log = puller.log.read_text()
    assert not re.search(f"secret_cell|{postgres.password}", log)
    assert source != "broken" or "secret_column" in log


@contextlib.contextmanager
def blocked(warehouse):
    """Locks the table `busy`, and gives a way to count the queries that wait for it."""
    url, watcher = warehouse
    with psycopg.connect(url) as holder:
        holder.execute("LOCK TABLE busy")
        waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'busy'::regclass"
        yield lambda: watcher.execute(waiting).rowcount


def test_a_blocked_source_holds_up_no_other_request_and_is_cancelled_with_its_own(
    puller, warehouse
):
    model = Model(puller, dataset_id=puller.upload(b"", source="busy"))
    with blocked(warehouse) as waiting:
        with puller.begin(f"POST {model.path}/refits"):
            until(waiting)
            for refit in [puller.begin(f"POST {model.path}/refits") for _ in range(45)]:
                with refit:
                    assert refit.recv(12).endswith(b"503")
            assert metrics(puller)["segfill_heavy_share",] == 0
            assert puller.upload(b"", source="crm")
            assert waiting() == 1
        until(lambda: not waiting())
    assert model.history == []


def test_a_blocked_source_holds_up_no_other_schedule(puller, warehouse):
    stuck = Model(puller, dataset_id=puller.upload(b"", source="busy"))
    every_second = {"cron": "* * * * * *"}
    with blocked(warehouse) as waiting:
        stuck.define(schedule=every_second)
        until(waiting)
        other = Model(puller, schedule=every_second)
        until(lambda: other.current)
        assert (waiting(), stuck.history) == (1, [])
        for model in (stuck, other):
            model.define()
    until(lambda: stuck.current)


def pull(url, query, **settings):
    return sources.pull("s", Settings(sources={"s": {"url": url, "query": query}}, **settings))


def test_a_query_that_never_ends_is_stopped():
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n"
    with pytest.raises(SourceError, match="time limit of 1 seconds"):
        pull("sqlite://", endless, source_seconds=1)
    assert multiprocessing.active_children() == []


def test_long_numeric_ids_keep_every_digit(warehouse):
    query = f"SELECT n::numeric(19) AS id, n::numeric(21, 2) AS scaled FROM (VALUES {IDS}) AS v(n)"
    table, _ = read_table(pull(warehouse[0], f"SELECT *, 'a' AS b FROM ({query}) AS q").content)
    assert table.cells["id"].to_list() == LONG_IDS
    assert table.cells["scaled"].to_list()[1:] == LONG_IDS[1:]
