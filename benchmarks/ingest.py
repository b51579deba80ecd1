"""Taking in a CSV file, side by side with Polars' own reader. Run: python -m benchmarks.ingest"""

import io
import itertools
import sys
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from tests.support.server import serve

from benchmarks.measuring import print_table
from segfill.store.datasets import PackedTable
from segfill.tables import Limits, ReadOptions, read_cells, read_records, read_table


def numbers(rows: int) -> pl.DataFrame:
    """The shape of the reference case: two measurements and two numeric labels."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, rows))
    segment, truth = rng.integers(4, size=(2, rows))
    return pl.DataFrame({"x": x, "y": y, "segment": segment, "truth": truth})


def deals(rows: int) -> pl.DataFrame:
    """A clean CRM export: an id, an amount, a date, two categories and a label with gaps."""
    rng = np.random.default_rng(0)

    def choice(*levels: str | None) -> pl.Series:
        return pl.Series(levels).gather(rng.integers(len(levels), size=rows))

    return pl.DataFrame(
        {
            "id": "D" + pl.Series(np.arange(rows)).cast(pl.String),
            "amount": rng.lognormal(9, 1, rows).round(2),
            "closed": np.datetime64("2024-01-01") + rng.integers(1000, size=rows),
            "region": choice("Americas", "EMEA", "APAC"),
            "stage": choice("Open", "Won", "Lost"),
            "industry": choice("Retail", "Finance", "Health", "Energy", None),
        }
    )


def export(rows: int) -> pl.DataFrame:
    """The same with free text, which has commas, and so quotes, and letters beyond ASCII."""
    names = pl.Series(["Müller GmbH ", "Acme, Inc. ", "山田商事 ", "O'Neil & Sons "])
    chosen = names.gather(np.random.default_rng(1).integers(len(names), size=rows))
    numbered = chosen + pl.Series(np.arange(rows) // 3).cast(pl.String)
    return deals(rows).insert_column(1, numbered.alias("account"))


def codes(rows: int) -> pl.DataFrame:
    """The least that a row can hold, where the cost of each row counts for most."""
    rng = np.random.default_rng(0)
    time, (event, treated) = rng.integers(1, 36, size=rows), rng.integers(2, size=(2, rows))
    return pl.DataFrame({"time": time, "event": event, "treated": treated})


def with_polars(content: bytes) -> None:
    pl.read_csv(content).write_parquet(io.BytesIO())


def with_segfill(content: bytes) -> None:
    """All that an upload does, short of the database."""
    PackedTable.of(*read_table(content))


def milliseconds(work: Callable[[], object], calls: int = 1) -> float:
    """The best of five runs."""
    return 1000 * min(timeit.repeat(work, number=calls, repeat=5)) / calls


def one_record() -> float:
    sample = deals(100)
    frame = sample.with_columns(pl.col("amount").alias(f"amount_{i}") for i in range(9))
    reading = read_table(frame.write_csv().encode())[0].reading
    body = frame.head(1).write_json().encode()
    read = partial(read_cells, body, ReadOptions(), Limits())
    return milliseconds(lambda: read_records(read().cells, reading).frame(), calls=200)


def main(largest: int = 1_000_000) -> None:
    table = []
    for make, rows in itertools.product((deals, export, numbers, codes), (largest // 10, largest)):
        content = make(rows).write_csv().encode()
        theirs, ours = (
            milliseconds(partial(read, content)) for read in (with_polars, with_segfill)
        )
        with serve(workers=0) as server:
            uploaded = milliseconds(partial(server.upload, content))
        table.append([make.__name__, rows, theirs, ours, ours / theirs, uploaded])
    print_table(["CSV file", "rows", "Polars, ms", "segfill, ms", "ratio", "over HTTP, ms"], table)
    print(f"Reading one JSON record of 15 columns takes {one_record():.2f} ms.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
