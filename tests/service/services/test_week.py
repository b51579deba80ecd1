"""A week in the life of a model, as a CRM's nightly sync would live it."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import standardwebhooks
from tests.support.api import Model
from tests.support.deals import RECORD, deals, scrambled
from tests.support.server import until
from tests.support.webhooks import receiver


@contextlib.contextmanager
def predicting_throughout(server, model):
    """Collects the fits that answer. Any failed prediction fails the test on leaving."""
    answered, done = set(), threading.Event()

    def ask():
        while not done.wait(0.01):
            reply = server.call("POST", f"{model.path}/predictions", json={"records": [RECORD]})
            assert reply.json()["items"][0]["segment"] == "Enterprise"
            answered.add(reply.json()["fit_id"])

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(ask)
        try:
            yield answered
        finally:
            done.set()
            asking.result()


def test_a_week(server):
    crm = deals()

    def sync(day):
        """Imports our guesses unmarked, adds the day's deals, and sends what changed."""
        nonlocal crm
        guesses, new = model.write_back()[:, :2], deals(20, seed=day, first_id=1000 * day)
        crm = pl.concat([crm.update(guesses, on="Id"), new])
        model.upsert(guesses.to_dicts() + new.to_dicts())

    def labelled(fit):
        return fit["quality"]["skill"]["labelled"]

    with receiver() as (url, received):
        model = Model(server, crm, webhook={"url": url})
        monday = model.refit()
        with predicting_throughout(server, model) as answered:
            sync(2)
            tuesday = model.refit()
            assert (model.current, labelled(tuesday)) == (tuesday["id"], 450 + 15)

            sync(3)
            model.define(webhook={"url": url}, schedule={"cron": "* * * * * *"})
            until(lambda: model.current != tuesday["id"])
            model.define(webhook={"url": url})
            wednesday = model.history[0]
            assert labelled(wednesday) == 450 + 30

            thursday = model.refit(scrambled(crm))
            assert (model.current, thursday["review"]["promoted"]) == (wednesday["id"], False)

            friday = model.refit(crm)
            assert model.current == friday["id"]
            model.choose(monday)
            answered.clear()
            until(lambda: monday["id"] in answered)

            for day in (6, 7):
                sync(day)
                latest = model.refit()
            assert (model.current, labelled(latest)) == (latest["id"], 450 + 60)
            until(lambda: latest["id"] in answered)
        until(lambda: len(received) == 7)

    verifier = standardwebhooks.Webhook(model.defined["webhook"]["secret"])
    announced = [verifier.verify(body, headers)["data"] for _, headers, body in received]
    promotions = {fit["id"]: fit["review"]["promoted"] for fit in model.history}
    assert {data["fit_id"]: data["review"]["promoted"] for data in announced} == promotions
    assert sum(promotions.values()) == 6
