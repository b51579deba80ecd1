"""Many clients and varied fits, while workers are killed and replaced. All of it on loopback.

python -m benchmarks.soak [--fits 500] [--clients 16] [--kill-every 30]
"""

import argparse
import contextlib
import itertools
import os
import signal
import statistics
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
import psutil
import sqlalchemy as sa
from tests.support.postgres import cluster, find_programs
from tests.support.server import Server, serve

from segfill.settings import Settings
from segfill.store.database import Database

WORKERS = 3
REGRESSION = {"kind": "segment_regression", "segment": "label", "outcome": "y", "covariates": ["x"]}
SPECS: list[dict[str, Any]] = [
    *[REGRESSION] * 4,
    REGRESSION | {"covariates": ["x", "group"]},
    REGRESSION | {"missingness": "by_segment"},
    {"kind": "segment", "segment": "label"},
    {"kind": "normal", "columns": ["x", "y"]},
    {"kind": "lifetime", "time": "days", "event": "closed", "covariates": ["x"]},
    {"kind": "table", "row": "label", "column": "closed"},
]
CACHE_MEMORY = "8MiB"  # Small enough to fill early, so that any later growth is a leak.


def simulate(seed: int) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    rows, segments = int(10 ** rng.uniform(2.3, 4)), rng.integers(2, 7)
    codes, x = rng.integers(segments, size=rows), rng.normal(size=rows)
    table = pl.DataFrame(
        {
            "x": x.round(3),
            "y": (3 * codes + x + rng.normal(size=rows)).round(3),
            "group": [f"G{group}" for group in rng.integers(12, size=rows)],
            "days": rng.exponential(30, rows).round(1) + 1,
            "closed": rng.integers(2, size=rows),
            "label": [f"S{code}" for code in codes],
        }
    )
    known = pl.Series(rng.random(rows) > rng.uniform(0.05, 0.5))
    return table.with_columns(pl.when(known).then("label"))


@dataclass
class Tally:
    """What the clients and the watcher saw."""

    statuses: list[int] = field(default_factory=list)
    blanks: dict[str, int] = field(default_factory=dict)
    """For each fit that was accepted, the number of records that it should store."""
    kills: int = 0
    api_memory: list[int] = field(default_factory=list)
    worker_memory: list[int] = field(default_factory=list)


def be_a_client(server: Server, tally: Tally, seed: int) -> None:
    table, spec = simulate(seed), SPECS[seed % len(SPECS)]
    with contextlib.suppress(RuntimeError):  # A bad reply is tallied, and ends this client's turn.
        fit_id = server.submit(server.upload(table.write_csv().encode()), spec)
        tally.blanks[fit_id] = table["label"].null_count() if "segment" in spec else 0
        server.wait(fit_id)
        server.read(f"/v1/fits/{fit_id}/summary")
        if "segment" in spec:
            server.call("GET", f"/v1/fits/{fit_id}/filled")
            records = {"records": table.head(3).to_dicts()}
            server.call("POST", f"/v1/fits/{fit_id}/predictions", json=records)


@contextlib.contextmanager
def repeating(seconds: float, act: Callable[[], None]) -> Iterator[None]:
    def repeat() -> None:
        while not done.wait(seconds):
            act()

    done = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        repeated = pool.submit(repeat)
        try:
            yield
        finally:
            done.set()
            repeated.result()


def family_memory(process: psutil.Process) -> int:
    with contextlib.suppress(psutil.Error):
        return sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
    return 0


def drive(server: Server, fits: int, clients: int, kill_every: float) -> Tally:
    tally, turns = Tally(), itertools.cycle(range(WORKERS))
    server.event_hooks["response"].append(lambda reply: tally.statuses.append(reply.status_code))
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(server.worker()) for _ in range(WORKERS)]

        def kill_and_replace() -> None:
            os.killpg(workers[turn := next(turns)].pid, signal.SIGKILL)
            workers[turn] = stack.enter_context(server.worker())
            tally.kills += 1

        def weigh() -> None:
            tally.api_memory.append(server.process.memory_info().rss)
            tally.worker_memory.append(max(map(family_memory, workers)))

        with (
            repeating(kill_every, kill_and_replace),
            repeating(1, weigh),
            ThreadPoolExecutor(clients) as pool,
        ):
            list(pool.map(lambda seed: be_a_client(server, tally, seed), range(fits)))
    return tally


def trend(samples: list[int]) -> str:
    """Medians of the second, third and last quarters of the run. The first is warm-up."""
    quarters = np.array_split(np.array(samples) / 2**20, 4)[1:]
    return ", ".join(f"{statistics.median(quarter):.0f}" for quarter in quarters if len(quarter))


def soak(fits: int, clients: int, kill_every: float, **storage: str) -> dict[str, object]:
    with serve(workers=0, cache_memory=CACHE_MEMORY, **storage) as server:
        start = time.monotonic()
        tally = drive(server, fits, clients, kill_every)
        seconds = time.monotonic() - start
        settings: dict[str, Any] = {"data_dir": server.settings["data_dir"], **storage}
        engine = Database(Settings(**settings)).engine
        with engine.connect() as connection:
            states = connection.execute(sa.text("SELECT id, status, attempts FROM fits")).all()
            counting = sa.text("SELECT fit_id, count(*) FROM imputations GROUP BY fit_id")
            stored = Counter[str](dict(connection.execute(counting).all()))
        engine.dispose()
        log = server.log.read_text()
    succeeded = {fit_id for fit_id, status, _ in states if status == "succeeded"}
    return {
        "fits asked for": fits,
        "fits succeeded": len(succeeded),
        "fits lost or failed": fits - len(succeeded & set(tally.blanks)),
        "fits not stored exactly once": sum(stored[i] != n for i, n in tally.blanks.items()),
        "workers killed": tally.kills,
        "fits run again": sum(attempts > 1 for _, _, attempts in states),
        "requests": len(tally.statuses),
        "replies of 400 or above": sum(status >= 400 for status in tally.statuses),
        "lock errors logged": log.count("is locked") + log.count("waiting for the database"),
        "API memory by quarter, MB": trend(tally.api_memory),
        "largest worker by quarter, MB": trend(tally.worker_memory),
        "seconds": round(seconds),
    }


def main(fits: int = 500, clients: int = 16, kill_every: float = 30) -> None:
    columns = {}
    if programs := find_programs():
        with cluster(programs) as postgres:
            url = postgres.new_database()
            columns["Postgres"] = soak(fits, clients, kill_every, database_url=url)
    else:
        print("Postgres is not installed, so only SQLite is soaked.\n")
    columns["SQLite"] = soak(fits, clients, kill_every)
    print(f"| {clients} clients, {WORKERS} workers | {' | '.join(columns)} |")
    print("|---" * (1 + len(columns)) + "|")
    for row in columns["SQLite"]:
        print(f"| {row} | {' | '.join(str(column[row]) for column in columns.values())} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=500)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--kill-every", type=float, default=30)
    main(**vars(parser.parse_args()))
