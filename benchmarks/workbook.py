"""A large workbook, in and back out over HTTP. Run: python -m benchmarks.workbook [ROWS]"""

import io
import sys

import numpy as np
import polars as pl
import xlsxwriter
from tests.support.server import serve

from benchmarks.ingest import export
from benchmarks.measuring import peak_memory, print_table, timed

SPEC = {"kind": "segment_regression", "segment": "industry", "outcome": "amount"}


def workbook(rows: int) -> bytes:
    """An Excel Table of 17 columns, one of them a formula, and a chart on a second sheet."""
    rng, file = np.random.default_rng(0), io.BytesIO()
    frame = export(rows).with_columns(
        pl.Series(f"score_{n}", rng.normal(size=rows).round(2)) for n in range(9)
    )
    with xlsxwriter.Workbook(file) as book:
        frame.write_excel(book, "Deals", formulas={"net": "=[@amount]*0.8"})
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=Deals!$C$2:$C$99"})
        book.add_worksheet("Summary").insert_chart("A1", chart)
    return file.getvalue()


def main(rows: int = 100_000) -> None:
    content = workbook(rows)
    with serve(workers=0) as server:
        with peak_memory(server.process) as peak:
            upload, dataset = timed(lambda: server.upload(content))
        table = [["upload", upload, peak.megabytes]]
        with server.worker():
            path = f"/v1/fits/{server.fit(dataset, SPEC)}/filled?format=xlsx"
        with peak_memory(server.process) as peak:
            download, reply = timed(lambda: server.call("GET", path))
        assert "Segfill-Notes" not in reply.headers, "it is not the same workbook"
        table.append(["download", download, peak.megabytes])
    print_table([f"{rows:,} rows", "seconds", "the API's peak, MB"], table)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
