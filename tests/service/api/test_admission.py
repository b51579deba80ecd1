"""Heavy requests are held in progress by taking the database's write lock from under them."""

import asyncio
import contextlib
import gzip
import select
import sqlite3

import polars as pl
import pytest
from tests.support.api import all_pages, metrics, refused
from tests.support.database import released
from tests.support.deals import RECORD, SPEC, csv, deals
from tests.support.processes import log_lines
from tests.support.server import serve, until

from segfill.abandonment import AbandonedError, abandonable
from segfill.api.admission import Budget
from segfill.tables import write_table

TABLE = csv(deals())
UPLOAD = "POST /v1/datasets"


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = released(tmp_path_factory.mktemp("data")).parent
    limits = {"heavy_memory": "20MB", "heavy_wait_seconds": 1, "stall_seconds": 2}
    with serve(data_dir=folder, workers=0, **limits) as started:
        yield started


@pytest.fixture(scope="module")
def model(api):
    [found] = api.read("/v1/models")["items"]
    return found | {"path": f"/v1/models/{found['name']}"}


@contextlib.contextmanager
def writes_held(api):
    with contextlib.closing(sqlite3.connect(api.settings["data_dir"] / "segfill.db")) as holder:
        holder.execute("BEGIN IMMEDIATE")
        yield


def share(api):
    return metrics(api)["segfill_heavy_share",]


def status(connection):
    with connection:
        return int(connection.recv(12).split()[1])


def logged(api, route):
    return [line["status"] for line in log_lines(api) if line.get("route") == route]


def test_heavy_requests_are_turned_away_while_light_ones_are_served(api, model):
    before, fit = len(all_pages(api, "/v1/datasets")), f"/v1/fits/{model['current_fit_id']}"
    job = {"json": {"dataset_id": model["dataset_id"], "spec": SPEC}}
    heavy = [
        f"GET {fit}/filled?format=xlsx",
        f"GET {fit}/report",
        f"GET {fit}/probabilities?format=csv",
        f"GET {model['path']}/totals",
        f"POST {model['path']}/refits",
        f"POST {model['path']}/write-backs",
        f"PATCH /v1/datasets/{model['dataset_id']}",
    ]
    with writes_held(api):
        admitted = [api.begin(UPLOAD, TABLE) for _ in range(4)]
        until(lambda: share(api) == 1)
        # More than there are threads.
        waiting = [api.begin(request) for request in heavy * 7] + [api.begin(UPLOAD, TABLE)]
        for path in ("/health/ready", "/v1/datasets", f"{fit}/summary", f"{fit}/probabilities"):
            api.read(path)
        api.call("POST", f"{model['path']}/predictions", json={"records": [RECORD]})
        reply = api.post("/v1/fits", **job)
        assert "busy" in refused(reply, 503)
        assert int(reply.headers["retry-after"]) > 0
        assert set(map(status, waiting)) == {503}
    assert set(map(status, admitted)) == {201}
    assert len(all_pages(api, "/v1/datasets")) == before + 4
    assert share(api) == 0


@pytest.mark.parametrize(
    ("body", "expected"),
    [(gzip.compress(TABLE), 0.75), (TABLE * 50, len(TABLE) / 40_000), (TABLE * 150, 1)],
    ids=["packed", "large", "larger than the budget"],
)
def test_a_files_share_follows_what_it_may_hold(api, body, expected):
    with writes_held(api):
        upload = api.begin(UPLOAD, body)
        assert until(lambda: share(api)) == pytest.approx(expected)
    assert status(upload) == 201


def test_a_large_share_is_not_overtaken_by_small_ones():
    budget, order = Budget(60, ""), []

    async def work(name, share):
        async with budget.holding(share):
            order.append(name)
            await asyncio.sleep(0)

    async def together():
        await asyncio.gather(work("first", 0.25), work("large", 1), work("late", 0.25))

    asyncio.run(together())
    assert (order, budget.shares) == (["first", "large", "late"], [])


def test_an_upload_that_stalls_or_trickles_holds_no_share_and_is_cut_off(api):
    stalled = api.begin(UPLOAD, TABLE * 50, length=10**8)
    trickling = api.begin(UPLOAD, length=10**8)
    with stalled, trickling:
        assert share(api) == 0
        with contextlib.suppress(ConnectionError):
            while not select.select([trickling], [], [], 0.1)[0]:
                trickling.sendall(b"a")
        until(lambda: logged(api, "/v1/datasets").count(408) == 2)
        assert status(stalled) == 408


def test_a_download_stops_when_its_client_has_gone(api, model):
    request = f"POST /v1/fits/{model['current_fit_id']}/predictions?format=xlsx"
    with api.begin(request, b"Amount,Seats,Region\n" + b"150,10,East\n" * 500_000):
        until(lambda: share(api))
    assert until(lambda: logged(api, "/v1/fits/{fit_id}/predictions")) == [499]
    assert share(api) == 0


def test_a_workbook_is_not_finished_for_nobody():
    with abandonable() as abandoned:
        abandoned.set()
        with pytest.raises(AbandonedError):
            next(write_table(pl.DataFrame({"a": [1]}), "xlsx"))


def test_a_client_that_does_not_read_holds_no_share_and_is_dropped(api, model):
    route = "/v1/models/{name}/predictions"
    before, body = len(logged(api, route)), b"Amount,Seats,Region\n" + b"150,10,East\n" * 200_000
    with api.begin(f"POST {model['path']}/predictions", body) as reply:
        assert reply.recv(12).endswith(b"200")
        assert share(api) == 0
        until(lambda: len(logged(api, route)) > before)
        assert not reply.makefile("rb").read().endswith(b"\r\n0\r\n\r\n")
