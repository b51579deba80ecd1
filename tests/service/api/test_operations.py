import json
import logging
from datetime import datetime

from tests.support.api import Model, metrics
from tests.support.database import sql
from tests.support.deals import RECORD, SPEC, csv, deals
from tests.support.processes import frozen_compute, log_lines
from tests.support.server import serve, until

from segfill.logs import JsonFormatter
from segfill.problems import problem_for


def test_readiness_and_metrics_report_workers_requests_and_fits(server):
    server.fit(server.upload(csv(deals())), SPEC)
    assert server.read("/health/ready") == {"status": "ready", "workers": 1}
    samples = metrics(server)
    assert samples["segfill_database_up",] == samples["segfill_workers",] == 1
    assert samples["segfill_queue_age_seconds",] >= 0
    assert samples["segfill_requests_total", "POST", "/v1/fits", "202"] >= 1


def test_fit_durations_are_a_histogram_that_counts_each_fit_once_and_for_good(sqlite_server):
    labels = ("segment_regression", "succeeded")

    def count():
        samples = metrics(sqlite_server)
        total = samples["segfill_fit_seconds_count", *labels]
        assert samples["segfill_fit_seconds_bucket", labels[0], "+Inf", labels[1]] == total
        assert samples["segfill_fit_seconds_sum", *labels] > 0
        return total

    dataset_id = sqlite_server.upload(csv(deals()))
    sqlite_server.fit(dataset_id, SPEC)
    before = count()
    sqlite_server.fit(dataset_id, SPEC)
    assert count() == count() == before + 1
    sqlite_server.call("DELETE", f"/v1/datasets/{dataset_id}")
    assert count() == before + 1


def test_a_models_last_success_moves_on_even_when_its_data_have_not(server):
    model = Model(server)

    def last_success():
        return metrics(server)["segfill_model_last_success_timestamp_seconds", model.name]

    assert last_success() == 0
    fit = model.refit()
    assert (first := last_success()) == datetime.fromisoformat(fit["finished_at"]).timestamp()
    assert model.refit()["id"] == fit["id"]
    assert last_success() > first


def test_logs_carry_ids_and_no_cell_values(sqlite_server):
    fit_id = sqlite_server.fit(sqlite_server.upload(csv(deals())), SPEC)
    path = f"/v1/fits/{fit_id}/totals?where=Region=Atlantis"
    request_id = sqlite_server.get(path).headers["x-request-id"]

    def line_with(**facts):
        return [line for line in log_lines(sqlite_server) if facts.items() <= line.items()]

    until(lambda: line_with(request_id=request_id, fit_id=fit_id, route="/v1/fits/{fit_id}/totals"))
    until(lambda: line_with(message="fit ended", fit_id=fit_id))
    assert "Atlantis" not in sqlite_server.log.read_text()


def test_an_unexpected_error_gives_away_only_its_type(caplog):
    with caplog.at_level(logging.ERROR):
        problem = problem_for(ValueError("could not parse 'a cell'"))
    line = JsonFormatter().format(caplog.records[0])
    assert (problem.status, json.loads(line)["error"]) == (500, "ValueError")
    assert "a cell" not in line + problem.model_dump_json()


def test_the_queues_history_is_pruned_and_the_fit_stays(storage):
    jobs = "dbos.workflow_status" if "database_url" in storage else "workflow_status"
    settings = {**storage, "workers": 0, "heartbeat_seconds": 0.2, "history_seconds": 0.1}
    with serve(**settings) as server:
        fit_id = server.submit(server.upload(csv(deals())), SPEC)
        assert sql(storage, f"SELECT 1 FROM {jobs}")
        server.call("POST", f"/v1/fits/{fit_id}/cancel")
        with server.worker() as worker:
            frozen_compute(worker)
            until(lambda: not sql(storage, f"SELECT 1 FROM {jobs}"))
        assert server.read(f"/v1/fits/{fit_id}")["status"] == "cancelled"


def test_the_api_process_never_loads_jax(sqlite_server):
    model = Model(
        sqlite_server, spec={"kind": "segment", "segment": "Segment", "exclude": ["Truth"]}
    )
    fit = f"/v1/fits/{model.refit()['id']}"
    sqlite_server.call("POST", f"{model.path}/predictions", json={"records": [RECORD]})
    for resource in ("filled", "totals", "missingness", "report"):
        sqlite_server.call("GET", f"{fit}/{resource}")
    assert not [m.path for m in sqlite_server.process.memory_maps() if "jaxlib" in m.path]
