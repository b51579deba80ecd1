"""Short ways to say what tests of the API often say."""

import functools
import io
import secrets

import polars as pl
from prometheus_client.parser import text_string_to_metric_families

from tests.support.deals import SPEC, csv, deals

WAIT = {"Prefer": "wait=60"}


def as_table(reply):
    assert reply.status_code == 200, reply.text
    return pl.read_csv(io.BytesIO(reply.content), infer_schema=False)


def refused(reply, status):
    """The detail of a reply that must be a problem document with this status."""
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == status
    return reply.json()["detail"]


def all_pages(server, path, **params):
    items, page = [], {"next": ""}
    while page["next"] is not None:
        page = server.read(path, **params, cursor=page["next"])
        items += page["items"]
    return items


def metrics(server):
    """Each sample's value, by its name and its labels' values."""
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(server.call("GET", "/metrics").text)
        for sample in family.samples
    }


@functools.cache
def fitted(server):
    """The path of a fit of the deals, which tests share and so must leave as it is."""
    dataset_id = server.upload(csv(deals()), name="deals.csv")
    return f"/v1/fits/{server.fit(dataset_id, SPEC | {'truth': 'Truth'})}"


class Model:
    """A named model on a dataset of its own."""

    def __init__(self, server, table=None, dataset_id=None, **definition):
        self.server, self.name = server, f"m{secrets.token_hex(4)}"
        self.path = f"/v1/models/{self.name}"
        self.dataset_id = dataset_id or server.upload(csv(deals() if table is None else table))
        self.dataset_path = f"/v1/datasets/{self.dataset_id}"
        self.defined = self.define(**definition)

    def define(self, **definition):
        body = {"dataset_id": self.dataset_id, "spec": SPEC, **definition}
        return self.server.call("PUT", self.path, json=body).json()

    def replace(self, table):
        self.server.call("PUT", self.dataset_path, content=csv(table))

    def refit(self, table=None):
        if table is not None:
            self.replace(table)
        return self.server.wait(self.server.call("POST", f"{self.path}/refits").json()["id"])

    def upsert(self, records):
        return self.server.call("PATCH", f"{self.dataset_path}?id_column=Id", json=records).json()

    def choose(self, fit, **more):
        choice = {"fit_id": fit["id"], **more}
        return self.server.call("PUT", f"{self.path}/current", json=choice).json()

    def write_back(self, **request):
        return as_table(self.server.post(f"{self.path}/write-backs", json=request))

    @property
    def current(self):
        return self.server.read(self.path)["current_fit_id"]

    @property
    def history(self):
        return all_pages(self.server, f"{self.path}/refits")
