"""Large, stalled and abandoned requests at once, with fits running, against one default server.

python -m benchmarks.traffic [--rows 1400000] [--clients 16] [--seconds 90]. All on loopback.
"""

import argparse
import contextlib
import gzip
import io
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import httpx
import numpy as np
from tests.support.api import all_pages
from tests.support.deals import RECORD, SPEC, csv, deals
from tests.support.server import Client, Server, serve

from benchmarks.measuring import print_table, timed
from segfill.jobs.processes import SPAWN
from segfill.settings import Settings

STALLED, ABANDONED = 40, 45
READY_SECONDS = 0.2
ONE_RECORD = {"records": [RECORD]}


def probe(url: str, fit: str, seconds: float) -> dict[str, list[float]]:
    """Times the light requests, each of which must succeed."""
    client, deadline = Client(base_url=url, timeout=120, trust_env=False), time.time() + seconds
    light = {
        "/health/ready": lambda: client.read("/health/ready"),
        "a list": lambda: client.read("/v1/datasets", limit=10),
        "one prediction": lambda: client.call("POST", f"{fit}/predictions", json=ONE_RECORD),
    }
    times: dict[str, list[float]] = {name: [] for name in light}
    while time.time() < deadline:
        for name, request in light.items():
            times[name].append(timed(request)[0])
        time.sleep(0.05)
    return times


class Traffic:
    def __init__(self, server: Server, rows: int) -> None:
        self.server, self.rows, self.large = server, rows, csv(deals(rows))
        self.packed = gzip.compress(self.large, 1)
        self.dataset_id = server.upload(csv(deals(rows // 7)))
        self.fit = f"/v1/fits/{server.fit(self.dataset_id, SPEC)}"
        self.filled = server.call("GET", f"{self.fit}/filled").content
        self.over = threading.Event()
        self.statuses: Counter[tuple[str, int]] = Counter()
        self.stored, self.fits = {self.dataset_id}, []
        self.seconds: dict[str, list[float]] = {}
        self.peak = 0

    def _heavy(self, kind: str, method: str, path: str, **options: object) -> httpx.Response | None:
        reply = self.server.request(method, path, **options)
        self.statuses[kind, reply.status_code] += 1
        if reply.status_code == 503:
            self.over.wait(int(reply.headers["retry-after"]))
        return reply if reply.is_success else None

    def upload(self, packed: bool = False) -> None:
        body = io.BytesIO(self.packed if packed else self.large)
        if reply := self._heavy("upload", "POST", "/v1/datasets", content=body):
            self.stored.add(reply.json()["id"])

    def download(self) -> None:
        if reply := self._heavy("download", "GET", f"{self.fit}/filled"):
            assert reply.content == self.filled, "a download differs"

    def submit(self) -> None:
        request = {"dataset_id": self.dataset_id, "spec": SPEC}
        if reply := self._heavy("fit", "POST", "/v1/fits", json=request):
            self.fits.append(reply.json()["id"])
        self.over.wait(2)

    def stall(self) -> None:
        most = memoryview(self.large)[: len(self.large) * 3 // 5]
        with self.server.begin("POST /v1/datasets", most, len(self.large)):
            self.over.wait(45)

    def abandon(self) -> None:
        with contextlib.ExitStack() as clients:
            for _ in range(ABANDONED):
                clients.enter_context(self.server.begin(f"GET {self.fit}/filled?format=xlsx"))
            self.over.wait(5)
        self.over.wait(10)

    def weigh(self) -> None:
        self.peak = max(self.peak, self.server.process.memory_info().rss)
        time.sleep(0.02)

    def run(self, clients: int, seconds: float) -> None:
        def repeat(act: Callable[[], None]) -> None:
            while not self.over.is_set():
                act()

        acts = [self.weigh, self.submit, self.download, self.abandon]
        acts += [self.upload] * (clients - 1) + [lambda: self.upload(packed=True)]
        acts += [self.stall] * STALLED
        # The probe has a process of its own, or it would time these threads and not the server.
        with ProcessPoolExecutor(1, SPAWN) as apart, ThreadPoolExecutor(len(acts)) as pool:
            url = str(self.server.base_url)
            apart.submit(probe, url, self.fit, 0.1).result()
            running = [pool.submit(repeat, act) for act in acts]
            try:
                self.seconds = apart.submit(probe, url, self.fit, seconds).result()
            finally:
                self.over.set()
        for client in running:
            client.result()

    def nothing_is_lost(self) -> bool:
        """Whatever was acknowledged is there and whole, and nothing else is."""
        found = {item["id"]: item["rows"] for item in all_pages(self.server, "/v1/datasets")}
        expected = dict.fromkeys(self.stored, self.rows) | {self.dataset_id: self.rows // 7}
        finished = [self.server.wait(fit_id)["status"] for fit_id in self.fits]
        return found == expected and set(finished) <= {"succeeded"}


def main(rows: int = 1_400_000, clients: int = 16, seconds: float = 90) -> None:
    settings = Settings()
    with serve() as server:
        at_rest = server.process.memory_info().rss
        traffic = Traffic(server, rows)
        traffic.run(clients, seconds)
        nothing_is_lost = traffic.nothing_is_lost()
    print(
        f"For {seconds:g} s: {clients} clients uploading {len(traffic.large) / 1e6:.0f} MB, "
        f"{STALLED} stalled uploads, {ABANDONED} abandoned workbooks at a time, and fits.\n"
    )
    print_table(
        ["light request", "count", "median ms", "99th percentile ms"],
        [[name, len(s), *np.percentile(s, [50, 99]) * 1000] for name, s in traffic.seconds.items()],
    )
    counts = [[kind, status, count] for (kind, status), count in sorted(traffic.statuses.items())]
    print_table(["heavy request", "status", "count"], counts)
    budget = at_rest + settings.cache_memory + settings.heavy_memory
    claims = {
        f"The API's peak of {traffic.peak >> 20:,} MiB is within {budget >> 20:,}": (
            traffic.peak <= budget
        ),
        f"99% of health checks take under {READY_SECONDS} s": (
            np.percentile(traffic.seconds["/health/ready"], 99) < READY_SECONDS
        ),
        "Every refusal is a 503": all(s < 300 or s == 503 for _, s in traffic.statuses),
        "Nothing is lost": nothing_is_lost,
    }
    for claim, holds in claims.items():
        print(f"{claim}: {'yes' if holds else 'NO'}.")
    if not all(claims.values()):
        sys.exit(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--rows", "--clients", "--seconds"):
        parser.add_argument(option, type=int, default=argparse.SUPPRESS)
    main(**vars(parser.parse_args()))
