"""One-record predictions over HTTP, against a bare FastAPI route around LightGBM.

python -m benchmarks.prediction_latency [--rows 20000] [--requests 2000]
"""

import argparse
import contextlib
import http.client
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from tests.support.server import Client, Server, environment, free_port, running, serve, until

NUMBERS = [f"x{i}" for i in range(8)]
CATEGORIES = {"region": ["North", "South", "East", "West"], "channel": ["Web", "Partner", "Direct"]}
SPECS: dict[str, dict[str, Any]] = {
    "segment": {"kind": "segment", "segment": "label"},
    "segment_regression": {
        "kind": "segment_regression",
        "segment": "label",
        "outcome": NUMBERS[0],
        "covariates": [*NUMBERS[1:], *CATEGORIES],
    },
}


def simulate(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    codes = rng.integers(5, size=rows)
    numbers = rng.normal(size=(5, len(NUMBERS)))[codes] + rng.normal(0, 2, (rows, len(NUMBERS)))
    return pl.DataFrame(numbers.round(3), NUMBERS).with_columns(
        *(pl.Series(name, rng.choice(levels, rows)) for name, levels in CATEGORIES.items()),
        label=pl.when(pl.Series(rng.random(rows) > 0.2)).then(pl.Series([f"S{c}" for c in codes])),
    )


def run_peer(rows: int, port: int) -> None:
    """What a data scientist would write: LightGBM's defaults, and a frame for each record."""
    import lightgbm
    import pandas as pd  # type: ignore[import-untyped]
    import uvicorn
    from fastapi import FastAPI

    types = {name: pd.CategoricalDtype(levels) for name, levels in CATEGORIES.items()}
    table = pd.DataFrame(simulate(rows).drop_nulls().to_dicts()).astype(types)
    model = lightgbm.LGBMClassifier(verbose=-1, n_jobs=1)
    model.fit(table.drop(columns="label"), table["label"])
    app = FastAPI()

    @app.get("/health/ready")
    def ready() -> None:
        """Answers once the model is trained."""

    @app.post("/predictions")
    def predict(body: dict[str, Any]) -> Any:
        return np.asarray(model.predict_proba(pd.DataFrame(body["records"]).astype(types))).tolist()

    uvicorn.run(app, port=port, log_level="warning")


@contextlib.contextmanager
def peer(rows: int) -> Iterator[int]:
    port = free_port()
    code = f"from benchmarks.prediction_latency import run_peer; run_peer({rows}, {port})"
    with (
        tempfile.TemporaryDirectory() as folder,
        running([sys.executable, "-c", code], environment({}), Path(folder, "log")),
        Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
    ):
        until(client.is_ready)
        yield port


def latencies(routes: dict[str, tuple[int, str]], records: list[Any]) -> dict[str, list[float]]:
    """The routes take turns, so that all meet the same load. The client is as thin as can be."""
    connections = {
        n: http.client.HTTPConnection("127.0.0.1", port) for n, (port, _) in routes.items()
    }
    seconds: dict[str, list[float]] = {name: [] for name in routes}
    for record in records:
        body = json.dumps({"records": [record]}).encode()
        for name, connection in connections.items():
            start = time.perf_counter()
            connection.request("POST", routes[name][1], body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            answer = reply.read()
            seconds[name].append(time.perf_counter() - start)
            if reply.status != 200:
                raise RuntimeError(f"{name}: {reply.status} {answer!r}")
    for connection in connections.values():
        connection.close()
    return {name: times[len(times) // 10 :] for name, times in seconds.items()}


@contextlib.contextmanager
def fitting(server: Server, dataset_id: str) -> Iterator[None]:
    """Keeps the worker busy throughout."""
    fits = [server.submit(dataset_id, SPECS["segment"] | {"seed": seed}) for seed in range(100)]
    until(lambda: server.read(f"/v1/fits/{fits[0]}")["status"] != "queued")
    yield
    if server.read(f"/v1/fits/{fits[-1]}")["finished_at"]:
        raise RuntimeError("the fits ran out before the requests did; use more rows")


def main(rows: int = 20_000, requests: int = 2000) -> None:
    table = simulate(rows)
    records = table.drop("label").sample(requests, with_replacement=True, seed=0).to_dicts()
    with serve() as server, peer(rows) as peer_port:
        dataset_id = server.upload(table.write_csv().encode())
        routes = {"FastAPI and LightGBM": (peer_port, "/predictions")}
        for kind, spec in SPECS.items():
            server.call("PUT", f"/v1/models/{kind}", json={"dataset_id": dataset_id, "spec": spec})
            server.wait(server.call("POST", f"/v1/models/{kind}/refits").json()["id"])
            routes[f"segfill `{kind}`"] = (
                server.base_url.port or 80,
                f"/v1/models/{kind}/predictions",
            )
        results = {"idle": latencies(routes, records)}
        with fitting(server, dataset_id):
            results["during a fit"] = latencies(routes, records)

    print("| one record | when | median, ms | 99th percentile, ms | median over the peer's |")
    print("|---|---|---|---|---|")
    for state, by_route in results.items():
        baseline = np.median(by_route["FastAPI and LightGBM"]) * 1e3
        for name, seconds in by_route.items():
            median, tail = np.percentile(seconds, [50, 99]) * 1e3
            print(f"| {name} | {state} | {median:.2f} | {tail:.2f} | {median / baseline:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--requests", type=int, default=2000)
    main(**vars(parser.parse_args()))
