"""Each fault is real. A fit is held in progress by freezing its compute process."""

import contextlib
import os
import signal
import sqlite3

import psutil
import pytest
from tests.support.api import Model, all_pages, metrics, refused
from tests.support.database import sql
from tests.support.deals import NORMAL_SPEC, SPEC, csv, deals
from tests.support.postgres import cluster
from tests.support.processes import frozen_compute, is_gone, log_lines, spawned_by
from tests.support.server import serve, until

QUICK = {"heartbeat_seconds": 0.5}


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def api(request):
    """A server with no worker of its own."""
    storage = {}
    if request.param == "postgres":
        storage["database_url"] = request.getfixturevalue("postgres").new_database()
    with serve(workers=0, **storage, **QUICK) as started:
        yield started


on_one_database = pytest.mark.parametrize("api", ["sqlite"], indirect=True)


def submit(server, spec=SPEC):
    return server.submit(server.upload(csv(deals())), spec)


def state(server, fit_id):
    return server.read(f"/v1/fits/{fit_id}")


def held_fit(server, worker):
    """A fit that is running and will not finish, and the process that has it."""
    compute = frozen_compute(worker)
    fit_id = submit(server)
    until(lambda: state(server, fit_id)["status"] == "running")
    return fit_id, compute


def assert_stored_once(server, fit_id):
    """Asks the database, so the API need not be running."""

    def ask(query):
        return [value for (value,) in sql(server.settings, query, id=fit_id)]

    finished = "SELECT status FROM fits WHERE id = :id AND finished_at IS NOT NULL"
    assert until(lambda: ask(finished)) == ["succeeded"]
    rows = ask('SELECT "row" FROM imputations WHERE fit_id = :id')
    assert sorted(rows) == list(range(0, 600, 4))


def assert_still_fits(server):
    assert server.wait(submit(server, NORMAL_SPEC), 120)["status"] == "succeeded"


def freeze_between_writes(server, worker):
    """A process frozen inside a SQLite write would stop all others, which is another fault."""

    def frozen_cleanly():
        worker.suspend()
        until(lambda: worker.status() == psutil.STATUS_STOPPED)
        for file in server.settings["data_dir"].glob("segfill.db"):
            with contextlib.closing(sqlite3.connect(file, timeout=0.2)) as connection:
                try:
                    connection.execute("BEGIN IMMEDIATE")
                except sqlite3.OperationalError:
                    worker.resume()
                    return False
        return True

    until(frozen_cleanly)


def test_another_worker_finishes_a_killed_workers_fit(api):
    with api.worker() as first:
        fit_id, compute = held_fit(api, first)
        first.kill()
        compute.resume()
        until(lambda: is_gone(compute))
    with api.worker():
        assert_stored_once(api, fit_id)
    assert state(api, fit_id)["attempts"] == 2


def test_a_frozen_worker_that_wakes_late_stores_nothing(api):
    with api.worker() as sleeper:
        fit_id, compute = held_fit(api, sleeper)
        until(
            lambda: any(
                line.get("fit_id") == fit_id and "attempt" in line for line in log_lines(api)
            )
        )
        freeze_between_writes(api, sleeper)
        with api.worker():
            finished = api.wait(fit_id, 120)
        compute.resume()
        sleeper.resume()
        assert_still_fits(api)
    assert state(api, fit_id) == finished
    assert_stored_once(api, fit_id)


def test_cancel_and_delete_stop_a_running_fit(api):
    with api.worker() as worker:
        cancelled, compute = held_fit(api, worker)
        api.call("POST", f"/v1/fits/{cancelled}/cancel")
        until(lambda: not compute.is_running())

        deleted, compute = held_fit(api, worker)
        api.call("DELETE", f"/v1/datasets/{state(api, deleted)['dataset_id']}")
        until(lambda: not compute.is_running())
        assert_still_fits(api)
    assert state(api, cancelled)["status"] == "cancelled"
    for fit_id in (cancelled, deleted):
        assert not sql(api.settings, "SELECT 1 FROM reports WHERE fit_id = :id", id=fit_id)


@on_one_database
def test_a_fit_whose_process_dies_is_tried_again(api):
    with api.worker(fit_attempts=2) as worker:
        fit_id, compute = held_fit(api, worker)
        compute.kill()
        assert_stored_once(api, fit_id)
    assert state(api, fit_id)["attempts"] == 2


@on_one_database
def test_a_fit_fails_with_its_last_attempt_and_the_worker_goes_on(api):
    with api.worker(fit_attempts=1, recycle_fits=2) as worker:
        fit_id, compute = held_fit(api, worker)
        compute.kill()
        failed = api.wait(fit_id)
        assert (failed["status"], failed["attempts"]) == ("failed", 1)
        assert "lack of memory" in failed["error"]["detail"]

        fresh = spawned_by(worker)
        assert_still_fits(api)
        assert fresh.is_running()
        assert_still_fits(api)
        until(lambda: not fresh.is_running() and spawned_by(worker))  # It is recycled.


@on_one_database
@pytest.mark.parametrize(
    ("limit", "reason"),
    [({"fit_seconds": 0.1}, "time limit"), ({"fit_memory": "1KB"}, "memory limit")],
)
def test_a_fit_past_a_limit_fails_with_that_reason(api, limit, reason):
    with api.worker(**limit) as worker:
        compute = frozen_compute(worker)
        failed = api.wait(submit(api))
        until(lambda: not compute.is_running() and spawned_by(worker))
    assert (failed["status"], failed["attempts"]) == ("failed", 1)
    assert reason in failed["error"]["detail"]


@pytest.mark.parametrize(
    ("storage", "number"),
    [("postgres", signal.SIGTERM), ("sqlite", signal.SIGINT)],
    indirect=["storage"],
    ids=["SIGTERM", "Ctrl-C"],
)
def test_stopping_hands_the_fit_back_and_leaves_no_process(storage, number):
    with serve(**storage) as first:
        fit_id, _ = held_fit(first, spawned_by(first.process))
        family = first.process.children(recursive=True)
        if number == signal.SIGINT:
            os.killpg(first.process.pid, number)  # As a terminal does.
        else:
            first.process.send_signal(number)
        assert first.process.wait(20) == 0
        until(lambda: all(map(is_gone, family)), 10)
        assert {line["level"] for line in log_lines(first)} == {"info"}
        assert sql(storage, "SELECT status, attempts FROM fits") == [("queued", 0)]
        # With so slow a heartbeat, only a job that was handed back can start in time.
        with first.worker(heartbeat_seconds=600):
            assert_stored_once(first, fit_id)


def test_an_api_killed_mid_upload_keeps_nothing_of_it_and_loses_nothing_else(tmp_path):
    storage = {"data_dir": tmp_path}
    body = csv(deals(20_000))
    with serve(**storage) as first:
        dataset_id = first.upload(csv(deals()))
        fit_id = first.fit(dataset_id, SPEC)
        family = first.process.children(recursive=True)
        with first.begin("POST /v1/datasets", body[: len(body) // 2], len(body)):
            assert first.is_ready()
            first.process.kill()
        until(lambda: all(map(is_gone, family)), 20)
    with serve(**storage, workers=0) as second:
        assert [dataset["id"] for dataset in all_pages(second, "/v1/datasets")] == [dataset_id]
        assert len(all_pages(second, f"/v1/fits/{fit_id}/probabilities")) == 150


def test_a_fit_outlasts_a_restart_of_postgres(postgres_programs):
    with (
        cluster(postgres_programs) as postgres,
        serve(database_url=postgres.new_database(), **QUICK) as server,
    ):
        fit_id, compute = held_fit(server, spawned_by(server.process))
        postgres.stop()
        compute.resume()
        for path in (f"/v1/fits/{fit_id}", "/health/ready"):
            reply = server.get(path)
            refused(reply, 503)
            assert int(reply.headers["retry-after"]) > 0
        assert server.get("/health/live").status_code == 200
        until(lambda: server.get("/v1/none").status_code == 503)  # The keys have gone stale.
        assert metrics(server)["segfill_database_up",] == 0
        until(lambda: any("waiting for the database" in x["message"] for x in log_lines(server)))
        postgres.start()
        assert_stored_once(server, fit_id)
        assert state(server, fit_id)["attempts"] == 1
        assert Model(server).refit()["status"] == "succeeded"
        assert postgres.password not in server.log.read_text()
        assert "Traceback" not in server.log.read_text()


def test_a_slow_older_refit_never_displaces_a_newer_one(api):
    model = Model(api, spec=NORMAL_SPEC)
    with api.worker() as slow:
        compute = frozen_compute(slow)
        older = api.call("POST", f"{model.path}/refits").json()["id"]
        until(lambda: state(api, older)["status"] == "running")
        with api.worker():
            newer = model.refit(deals(seed=1))
        compute.resume()
        assert "newer fit" in api.wait(older)["review"]["reason"]
    assert model.current == newer["id"]
