"""Made-up deals, and short ways to say what the service's tests often say."""

import contextlib
import io
import json
import secrets
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import polars as pl
import psutil
import sqlalchemy as sa
from benchmarks.server import SEGFILL, environment, until

from segfill.settings import Settings
from segfill.store.database import Database

SEGMENTS = ["Enterprise", "Mid-Market", "SMB"]
SPEC = {
    "kind": "segment_regression",
    "segment": "Segment",
    "outcome": "Amount",
    "covariates": ["Seats", "Region"],
    "id_column": "Id",
}
RECORD = {"Amount": 150, "Seats": 10, "Region": "East"}
WAIT = {"Prefer": "wait=60"}


def deals(rows=600, seed=0, first_id=0):
    """Every fourth label is blank; `Truth` has them all."""
    rng = np.random.default_rng(seed)
    codes, seats = rng.integers(3, size=rows), rng.integers(1, 20, size=rows)
    table = pl.DataFrame(
        {
            "Id": [f"{number:05}" for number in range(first_id, first_id + rows)],
            "Amount": (130 - 30 * codes + 2 * seats + rng.normal(0, 7, rows)).round(2),
            "Seats": seats,
            "Region": rng.choice(["East", "West"], rows),
            "Truth": np.array(SEGMENTS)[codes],
        }
    )
    return table.with_columns(Segment=pl.when(pl.int_range(rows) % 4 > 0).then("Truth"))


def scrambled(table):
    return table.with_columns(pl.col("Segment").shuffle(seed=1))


def csv(table):
    return table.write_csv().encode()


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

    def refit(self, table=None):
        if table is not None:
            self.server.call("PUT", self.dataset_path, content=csv(table))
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


def database_of(settings):
    return Database(
        Settings(**{k: settings.get(k) for k in ("data_dir", "database_url") if k in settings})
    )


def sql(settings, statement, **values):
    database = database_of(settings)
    try:
        with database.engine.begin() as connection:
            result = connection.execute(sa.text(statement), values)
            return result.all() if result.returns_rows else None
    finally:
        database.engine.dispose()


def run_cli(settings, *words):
    return subprocess.run(
        [SEGFILL, *words], env=environment(settings), capture_output=True, text=True, timeout=120
    )


def log_lines(server):
    return [json.loads(line) for line in server.log.read_text().split("\n")[:-1]]


def spawned_by(process):
    """The worker of a server, or the compute process of a worker."""

    def find():
        with contextlib.suppress(psutil.Error):
            return next((p for p in process.children() if "spawn_main" in str(p.cmdline())), None)

    return until(find)


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextlib.contextmanager
def receiver(*statuses):
    """A webhook's receiving end, which answers with these statuses and then with 204."""
    answers, received = list(statuses), []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            received.append((self.path, dict(self.headers), body))
            self.send_response(answers.pop(0) if answers else 204)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            """Keeps the tests' output clean."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}/hook", received
        finally:
            listener.shutdown()
