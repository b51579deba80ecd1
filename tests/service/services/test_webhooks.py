import pytest
import standardwebhooks
from tests.support.api import Model, refused
from tests.support.database import sql
from tests.support.deals import SPEC
from tests.support.processes import frozen_compute
from tests.support.server import serve, until
from tests.support.webhooks import receiver

from segfill.errors import InvalidError
from segfill.services.named_models.webhooks import check_allowed
from segfill.settings import Settings


def delivery(model):
    return model.history[0]["delivery"] or {}


def test_a_refit_is_announced_until_it_is_accepted(server):
    with receiver(500, 307) as (url, received):
        model = Model(server, webhook={"url": url})
        fit = model.refit()
        until(lambda: delivery(model).get("delivered"))
    assert delivery(model) == {"attempts": 3, "delivered": True, "outcome": "HTTP 204"}
    verifier = standardwebhooks.Webhook(model.defined["webhook"]["secret"])
    for path, headers, body in received:
        message = verifier.verify(body, headers)
        assert (path, headers["webhook-id"]) == ("/hook", f"msg_{fit['id']}")
        assert (message["type"], message["data"]["review"]) == ("refit.succeeded", fit["review"])


def test_a_receiver_that_is_gone_is_not_tried_again(sqlite_server):
    with receiver(410) as (url, received):
        model = Model(sqlite_server, webhook={"url": url})
        job = f"announce-{model.refit()['id']}"
        ended = "SELECT 1 FROM workflow_status WHERE workflow_uuid = :job AND status = 'SUCCESS'"
        until(lambda: sql(sqlite_server.settings, ended, job=job))
    assert (len(received), delivery(model)["delivered"]) == (1, False)


def test_no_host_is_allowed_by_default():
    with pytest.raises(InvalidError, match="SEGFILL_WEBHOOK_HOSTS"):
        check_allowed("http://127.0.0.1/hook", Settings())


def test_the_secret_is_kept_and_shown_only_to_writers(sqlite_server):
    webhook = {"url": "http://127.0.0.1/hook"}
    model = Model(sqlite_server, webhook=webhook)
    assert model.define(webhook=webhook)["webhook"] == model.defined["webhook"]
    assert sqlite_server.read(model.path)["webhook"] == webhook


def test_a_failure_is_announced_across_a_restart(storage):
    settings = {**storage, "webhook_hosts": "127.0.0.1", "webhook_retry_seconds": 2, "workers": 0}
    with receiver(503) as (url, received), serve(**settings) as server:
        model = Model(server, webhook={"url": url})
        with server.worker(fit_memory="1KB") as first:
            frozen_compute(first)
            model.refit()
            until(lambda: delivery(model))
        with server.worker() as second:
            frozen_compute(second)
            until(lambda: delivery(model)["delivered"])
    assert len(received) == 2
    assert b'"refit.failed"' in received[1][2]


@pytest.mark.parametrize(
    "url",
    [
        "http://localhost/hook",
        "http://127.0.0.2/hook",
        "http://127.0.0.1@localhost/hook",
        "ftp://127.0.0.1/hook",
        "http://[",
    ],
)
def test_only_listed_hosts_are_accepted(sqlite_server, url):
    definition = {"dataset_id": "any", "spec": SPEC, "webhook": {"url": url}}
    assert "ebhook" in refused(sqlite_server.put("/v1/models/never", json=definition), 422)
