"""The largest tables that the segment kinds are meant for, fitted in process, each in its own."""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import psutil

import segfill_models
from benchmarks.measuring import peak_memory, print_table, timed
from benchmarks.shapes import Shape, deals

POOL = {"kind": "segment", "segment": "industry"}
REGRESSION = {
    "kind": "segment_regression",
    "segment": "industry",
    "outcome": "amount",
    "covariates": ["measure0", "product"],
}
CASES = {
    "segment, 30 columns, 10 segments": (POOL, Shape(measures=22, segments=10), 1_000_000),
    "segment, 1,000 segments": (POOL, Shape(segments=1000), 100_000),
    "segment_regression, 5 segments": (REGRESSION, Shape(), 1_000_000),
    "segment_regression, 5,000 levels": (REGRESSION, Shape(products=5000), 100_000),
}


def measure(name: str) -> list[object]:
    spec, shape, rows = CASES[name]
    frame = deals(shape, rows, seed=0)
    with peak_memory(psutil.Process()) as peak:
        seconds, model = timed(lambda: segfill_models.fit(frame, spec))
    stored = len(segfill_models.save(model)) / 2**20
    converged = model.summary.diagnostics.converged
    return [
        name,
        rows,
        seconds,
        peak.megabytes,
        stored,
        model.evaluation.held_out.skill,
        str(converged),
    ]


def main(*chosen: str) -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
        rows = list(processes.map(measure, chosen or CASES))
    header = ["fit", "rows", "seconds", "peak MB", "stored MB", "held-out skill", "converged"]
    print_table(header, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
