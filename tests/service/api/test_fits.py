from concurrent.futures import ThreadPoolExecutor

import pytest
from tests.support.api import WAIT, all_pages, fitted, refused
from tests.support.deals import SPEC, csv, deals
from tests.support.server import serve


@pytest.fixture(scope="module")
def no_worker():
    limits = {"limits__upload_bytes": 50_000, "limits__rows": 700, "limits__segments": 3}
    with serve(workers=0, max_queued=2, **limits) as started:
        yield started


def test_a_fit_can_be_waited_for_in_one_request(server):
    request = {"dataset_id": server.upload(csv(deals())), "spec": SPEC | {"segment": "segment "}}
    reply = server.post("/v1/fits", json=request, headers=WAIT)
    fit = reply.json()
    assert (reply.status_code, fit["status"], fit["progress"]) == (200, "succeeded", 1)
    assert fit["spec"]["segment"] == "Segment"
    assert reply.headers["preference-applied"] == "wait=60"
    assert server.read(reply.headers["location"]) == fit
    assert "succeeded" in refused(server.post(f"/v1/fits/{fit['id']}/cancel"), 409)


@pytest.mark.parametrize(
    ("change", "cause", "pointer"),
    [
        ({"outcome": "Amuont"}, "'Amount'", "#/spec/outcome"),
        ({"outcome": "Truth"}, "numbers", "#/spec/outcome"),
        ({"missing_labels": ["SMB", "Enterprise"]}, "only one segment", "#/spec/segment"),
        ({"missing_labels": ["SMB", "Enterprise", "Mid-Market"]}, "no labelled", "#/spec/segment"),
        ({"seed": -1}, "spec/seed", "#/spec/seed"),
        ({"kind": "magic"}, "segment_regression", "#/spec"),
    ],
)
def test_a_spec_that_cannot_work_is_never_queued(sqlite_server, change, cause, pointer):
    dataset_id = sqlite_server.upload(csv(deals()))
    reply = sqlite_server.post("/v1/fits", json={"dataset_id": dataset_id, "spec": SPEC | change})
    assert cause in refused(reply, 422)
    assert reply.json()["errors"][0]["pointer"] == pointer
    assert sqlite_server.read("/v1/fits", dataset_id=dataset_id)["items"] == []


def test_json_sent_as_a_form_is_told_about_the_header(sqlite_server):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert "Content-Type" in refused(
        sqlite_server.post("/v1/fits", content="{}", headers=form), 422
    )


def test_repeats_with_one_idempotency_key_make_one_fit(server):
    dataset_id = server.upload(csv(deals()))
    request, key = {"dataset_id": dataset_id, "spec": SPEC}, {"Idempotency-Key": f'"{dataset_id}"'}
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda _: server.post("/v1/fits", json=request, headers=key), range(4))
        [fit_id] = {reply.json()["id"] for reply in replies}
    bare = server.post("/v1/fits", json=request, headers={"Idempotency-Key": dataset_id})
    assert bare.json()["id"] == fit_id
    assert [fit["id"] for fit in all_pages(server, "/v1/fits", dataset_id=dataset_id)] == [fit_id]
    other = server.post("/v1/fits", json=request | {"spec": SPEC | {"seed": 1}}, headers=key)
    assert "different request" in refused(other, 422)


def test_a_fit_uses_the_version_that_it_was_asked_of(server):
    dataset_id = server.upload(csv(deals()))
    fit_id = server.submit(dataset_id, SPEC)
    server.call("PUT", f"/v1/datasets/{dataset_id}", content=csv(deals(100)))
    assert server.wait(fit_id)["dataset_version"] == 1
    assert server.read(f"/v1/fits/{fit_id}/summary")["rows"] == 600


def test_a_full_queue_refuses_until_there_is_room(no_worker):
    request = {"dataset_id": no_worker.upload(csv(deals())), "spec": SPEC}
    first = no_worker.post("/v1/fits", json=request, headers={"Prefer": "respond-async, wait=1"})
    assert (first.status_code, first.json()["status"]) == (202, "queued")
    assert "queued" in refused(no_worker.get(f"{first.headers['location']}/summary"), 409)
    no_worker.call("POST", "/v1/fits", json=request)

    third = no_worker.post("/v1/fits", json=request)
    refused(third, 429)
    assert int(third.headers["retry-after"]) > 0
    assert "segfill_fits_queued 2.0" in no_worker.get("/metrics").text

    for _ in range(2):
        assert no_worker.post(f"{first.headers['location']}/cancel").json()["status"] == "cancelled"
    assert no_worker.post("/v1/fits", json=request).status_code == 202
    assert len(no_worker.read("/v1/fits", status="cancelled")["items"]) == 1


def test_limits_are_enforced_before_any_work(no_worker):
    large = b"a,b\n" + b"1,2\n" * 20_000
    assert "50,000 bytes" in refused(no_worker.post("/v1/datasets", content=large), 413)
    assert "50,000 bytes" in refused(no_worker.post("/v1/datasets", content=iter([large])), 413)
    assert "700 rows" in refused(no_worker.post("/v1/datasets", content=large[:4000]), 413)
    refused(no_worker.post("/v1/fits", json={"padding": "x" * 2**20}), 413)
    spec = {"kind": "segment", "segment": "Seats"}
    request = {"dataset_id": no_worker.upload(csv(deals())), "spec": spec}
    assert "limit is 3" in refused(no_worker.post("/v1/fits", json=request), 422)


@pytest.mark.parametrize("path", ["/v1/fits/none", "/v1/datasets/none", "/v1/models/none", "/v2"])
def test_what_does_not_exist_is_a_problem_document(server, path):
    refused(server.get(path), 404)


def test_a_nul_never_reaches_the_database(server):
    refused(server.get("/v1/fits/a%00b"), 400)
    refused(server.get("/v1/fits?dataset_id=%00"), 400)
    refused(server.post("/v1/fits", json={"dataset_id": "\0", "spec": SPEC}), 422)


def test_every_route_refuses_a_query_parameter_that_it_does_not_know(sqlite_server):
    for path, operations in sqlite_server.read("/openapi.json")["paths"].items():
        for method in operations:
            reply = sqlite_server.request(method, path, params={"colour": "red"})
            assert "no such query parameter" in refused(reply, 422), (method, path)
            assert reply.json()["errors"][0]["parameter"] == "colour"


@pytest.mark.parametrize(
    ("path", "hint"),
    [
        ("/v1/fits?limt=1", "'limit'"),
        ("/v1/fits/any/filled?min_precison=0.9", "'min_precision'"),
        ("/v1/fits/any?prefer=1", "takes none"),
    ],
)
def test_an_unknown_query_parameter_is_told_the_nearest_one(sqlite_server, path, hint):
    assert hint in refused(sqlite_server.get(path), 422)


def test_a_second_prefer_line_counts(sqlite_server):
    lines = [("Prefer", "respond-async"), ("Prefer", "wait=7")]
    reply = sqlite_server.get(fitted(sqlite_server), headers=lines)
    assert reply.headers["preference-applied"] == "wait=7"


def test_a_wrong_method_is_told_all_the_right_ones(sqlite_server):
    reply = sqlite_server.post("/v1/datasets/any")
    refused(reply, 405)
    assert reply.headers["allow"] == "DELETE, GET, HEAD, PATCH, PUT"
