"""Tables in which every name differs, through a server: a fit, a refit, and one prediction.

python -m benchmarks.text_at_scale [ROWS...]
"""

import statistics
import sys

import numpy as np
import polars as pl
from tests.support.firms import firms
from tests.support.server import Server, serve

from benchmarks.measuring import peak_memory, print_table, timed
from benchmarks.prediction_latency import latencies
from benchmarks.text import EXAMPLE

SPEC = {"kind": "segment", "segment": "Industry"}


def accounts(rows: int, seed: int) -> pl.DataFrame:
    """Invented stems before the example's trades, and a head count."""
    example = pl.read_csv(EXAMPLE).drop_nulls("Segment")
    trades = example.group_by("Segment").agg(pl.col("Account").str.replace(r"^\S+ ", ""))
    table = firms(
        rows, seed, trades={name: np.array(words) for name, words in sorted(trades.rows())}
    )
    staff = np.random.default_rng(seed).lognormal(table["truth"].str.len_chars() / 4).round()
    return table.drop("truth").with_columns(Staff=staff)


def _prediction_ms(server: Server, fit: str) -> float:
    """Each name is new, so each is encoded."""
    records = accounts(1000, seed=2).drop("Industry").to_dicts()
    routes = {"text": (server.base_url.port or 80, f"/v1/fits/{fit}/predictions")}
    return 1000 * statistics.median(latencies(routes, records)["text"])


def measure(rows: int) -> list[object]:
    table = accounts(rows, seed=0)
    grown = pl.concat([table, accounts(rows // 100, seed=1)])
    with serve() as server:
        with peak_memory(server.process) as peak:
            dataset = server.upload(table.write_csv().encode())
            seconds, _ = timed(lambda: server.fit(dataset, SPEC))
            server.call("PUT", f"/v1/datasets/{dataset}", content=grown.write_csv())
            refit_seconds, fit = timed(lambda: server.fit(dataset, SPEC))
        milliseconds = _prediction_ms(server, fit)
    return [rows, seconds, refit_seconds, peak.megabytes, milliseconds]


def main(*sizes: int) -> None:
    header = ["rows", "fit, s", "refit with 1% more, s", "peak MB, all processes", "prediction, ms"]
    print_table(header, [measure(rows) for rows in sizes or (100_000, 1_000_000)])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
