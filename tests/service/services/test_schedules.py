from datetime import UTC, datetime, timedelta

import pytest
from dbos import DBOSClient
from tests.support.api import Model, refused
from tests.support.database import migrated, sql
from tests.support.deals import NORMAL_SPEC, SPEC, csv, deals
from tests.support.processes import frozen_compute
from tests.support.server import serve, until

from segfill.services.named_models.schedules import Schedule

EVERY_SECOND = {"cron": "* * * * * *"}


@pytest.mark.parametrize(
    ("cron", "start"),
    [("30 1 * * *", "2026-10-30T12:00Z"), ("30 2 * * *", "2026-03-06T12:00Z")],
    ids=["repeated hour", "skipped hour"],
)
def test_a_nightly_schedule_runs_once_across_a_clock_change(cron, start):
    schedule, moment = (
        Schedule(cron=cron, timezone="America/New_York"),
        datetime.fromisoformat(start),
    )
    first_day = moment.date()
    for night in range(1, 5):
        moment = schedule.next_after(moment)
        assert moment.date() == first_day + timedelta(days=night)


@pytest.mark.parametrize(
    ("cron", "same"),
    [
        ("0 2-2 * * *", "0 2 * * *"),
        ("0-0 02-2/3,14-14 * * *", "0 2,14 * * *"),
        ("0 2 * jan-JAN 1-1", "0 2 * 1 1"),
        ("0 1-11 * * *", "0 1,2,3,4,5,6,7,8,9,10,11 * * *"),
    ],
)
def test_a_range_of_one_value_is_that_value(cron, same):
    moment = datetime.fromisoformat("2026-01-01T00:00Z")
    for _ in range(15):
        found, moment = [Schedule(cron=each).next_after(moment) for each in (cron, same)]
        assert found == moment


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        ({"cron": "0 2 31 2 *"}, "never comes"),
        ({"cron": "nightly"}, "such as `0 2 * * *`"),
        ({"cron": "R R * * *"}, "such as `0 2 * * *`"),
        ({"cron": "0 2 * * *", "timezone": "Mars/Olympus"}, "IANA"),
    ],
)
def test_an_impossible_schedule_is_refused(sqlite_server, schedule, cause):
    definition = {"dataset_id": "any", "spec": SPEC, "schedule": schedule}
    assert cause in refused(sqlite_server.put("/v1/models/never", json=definition), 422)


def test_the_next_run_is_shown(server):
    model = Model(server, schedule={"cron": "0 2 * * *", "timezone": "Asia/Tokyo"})
    next_run = datetime.fromisoformat(server.read(model.path)["next_run_at"])
    assert (next_run.astimezone(UTC).hour, next_run.minute) == (17, 0)
    assert timedelta(0) < next_run - datetime.now(UTC) <= timedelta(days=1)
    assert model.define()["next_run_at"] is None


def wait_for_ticks(server, model, count):
    for _ in range(count):
        due = server.read(model.path)["next_run_at"]
        until(lambda due=due: server.read(model.path)["next_run_at"] != due)


def test_ticks_never_overlap_however_many_workers_there_are(storage):
    with serve(**storage, workers=0, heartbeat_seconds=0.5) as server:
        with server.worker() as one, server.worker() as two:
            computes = [frozen_compute(one), frozen_compute(two)]
            model = Model(server, spec=NORMAL_SPEC, schedule=EVERY_SECOND)
            [first] = until(lambda: model.history)
            model.upsert([{"Id": "new"}])
            wait_for_ticks(server, model, 2)
            assert len(model.history) == 1

            for compute in computes:
                compute.resume()
            until(lambda: model.current not in (None, first["id"]))
            wait_for_ticks(server, model, 2)
        assert [fit["dataset_version"] for fit in model.history] == [2, 1]


def test_downtime_is_made_up_by_one_run_and_its_refusal_is_recorded(server):
    model = Model(server, schedule={"cron": "0 2 1 1 *"})
    server.call("PUT", model.dataset_path, content=csv(deals().drop("Seats")))
    rewind = "UPDATE models SET next_run_at = '2020-01-01 02:00:00' WHERE name = :name"
    sql(server.settings, rewind, name=model.name)
    until(lambda: server.read(model.path)["next_run_at"] > datetime.now(UTC).isoformat())
    [missed] = model.history
    assert missed["status"] == "failed"
    assert "'Seats'" in missed["error"]["detail"]


def test_a_schedule_that_the_first_release_left_with_dbos_is_removed(tmp_path):
    with migrated({"data_dir": tmp_path}) as context:
        dbos = DBOSClient(
            system_database_engine=context.database.engine, application_name="segfill"
        )
        dbos.apply_schedules(
            [{"schedule_name": "m", "workflow_name": "tick", "schedule": "0 2 * * *"}]
        )
        context.queue.register_queues()
        assert dbos.list_schedules() == []
