"""Retrying, paging and waiting, against scripted replies."""

import json

import httpx
import polars as pl
import pytest
from tests.support.deals import SPEC

from segfill import Client, ServerError
from segfill.client import connection
from segfill.errors import Problem

FIT = {
    **dict.fromkeys(["stage", "error", "dataset_name", "finished_at", "model", "review"]),
    "id": "f",
    "status": "running",
    "progress": 0.5,
    "dataset_id": "d",
    "dataset_version": 1,
    "spec": SPEC,
    "created_at": "2027-01-01T00:00:00Z",
}
DONE = FIT | {"status": "succeeded", "finished_at": FIT["created_at"]}
LOST = httpx.ReadError("reset")


def problem(status, **headers):
    return httpx.Response(status, json=Problem.of(status, "Why.").model_dump(), headers=headers)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    monkeypatch.setattr(connection.time, "sleep", (taken := []).append)
    return taken


def scripted(*replies, **settings):
    requests, left = [], iter(replies)

    def answer(request):
        requests.append(request)
        if isinstance(reply := next(left), Exception):
            raise reply
        return httpx.Response(200, json=reply) if isinstance(reply, dict) else reply

    transport = httpx.MockTransport(answer)
    return Client("http://server/segfill/", "secret", transport=transport, **settings), requests


def test_a_refit_is_asked_for_once_however_often_it_is_sent(pauses):
    shown, busy = [], problem(503, **{"Retry-After": "7"})
    replies = [busy, LOST, httpx.Response(504), FIT, httpx.ConnectError("restarting"), DONE]
    client, requests = scripted(*replies, progress=lambda *state: shown.append(state))
    assert client.model("m").refit().status == "succeeded"
    assert len({request.headers["Idempotency-Key"] for request in requests[:4]}) == 1
    assert requests[0].url == "http://server/segfill/v1/models/m/refits"
    assert requests[0].headers["Authorization"] == "Bearer secret"
    assert (pauses[0], shown) == (7, [(0.5, "running")])


@pytest.mark.parametrize(
    ("replies", "error"),
    [
        ([LOST], ConnectionError),
        ([httpx.ConnectError("refused")], ConnectionError),
        ([httpx.Response(504)], ServerError),
        ([problem(503)] * 3, ServerError),
    ],
)
def test_an_upload_is_sent_again_only_if_it_had_no_effect(replies, error):
    client, requests = scripted(*replies, retries=2)
    with pytest.raises(error):
        client.upload(pl.DataFrame({"x": [1]}))
    assert len(requests) == len(replies)


@pytest.mark.parametrize(
    ("reply", "status", "message"),
    [
        (problem(502), 502, "Why."),
        (DONE | {"status": "failed", "error": json.loads(problem(422).content)}, 422, "Why."),
        (DONE | {"status": "cancelled"}, 409, "Fit f was cancelled."),
        (httpx.Response(404, text="<html>"), 404, "server answered 404 Not Found."),
    ],
)
def test_an_error_has_the_servers_words(reply, status, message):
    with pytest.raises(ServerError) as raised:
        scripted(reply)[0].result("f")
    assert (raised.value.status, str(raised.value)) == (status, message)


def test_a_list_is_followed_to_its_end():
    client, requests = scripted({"items": [FIT], "next": "c"}, {"items": [DONE], "next": None})
    assert [fit.status for fit in client.fits(name="deals")] == ["running", "succeeded"]
    assert dict(requests[1].url.params) == {"name": "deals", "cursor": "c"}
