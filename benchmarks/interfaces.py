"""Every endpoint, kind and command, as tables grow. Run: python -m benchmarks.interfaces

Cold is a new server with an empty compilation cache; warm is the same server on a second table;
restarted is a new server with the cache that the first one left.
"""

import argparse
import math
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import httpx
from tests.support.server import Server, serve

from benchmarks.measuring import empty_compilation_cache, peak_memory, print_table, timed
from benchmarks.operations import Operations
from benchmarks.shapes import SHAPES, Shape, deals

STATES = ("cold", "restarted", "warm")
_USUAL_SIZES = (1_000, 100_000, 1_000_000)
_OTHER_SIZES = (10_000, 100_000)
_PATIENCE_SECONDS = 3_600


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def one_pass(server: Server, shape: Shape, rows: int, seed: int, only: str) -> dict[str, Cost]:
    """The cost of each operation. One that fails is reported and has none."""
    server.timeout, costs = httpx.Timeout(_PATIENCE_SECONDS), {}
    with tempfile.TemporaryDirectory() as folder:
        operations = Operations(server, deals(shape, rows, seed), Path(folder), f"deals-{seed}")
        for name, plan in operations.plans():
            if not re.search(only, name):
                continue
            try:
                step = plan()
                with peak_memory(server.process) as peak:
                    seconds, result = timed(step)
            except (RuntimeError, TimeoutError, httpx.HTTPError) as error:
                print(f"Failed at {rows:,} rows: {name}: {error}\n", flush=True)
            else:
                # A command reports the memory of its own process.
                costs[name] = Cost(seconds, result if isinstance(result, float) else peak.megabytes)
    return costs


def measure(
    shape: Shape, rows: int, states: Sequence[str], only: str
) -> dict[str, dict[str, Cost]]:
    costs = {}
    with empty_compilation_cache():
        with serve() as server:
            # Where the cold pass only warms the server up, a small table will do.
            first_rows = rows if "cold" in states else min(rows, _USUAL_SIZES[0])
            costs["cold"] = one_pass(server, shape, first_rows, 0, only)
            if "warm" in states:
                costs["warm"] = one_pass(server, shape, rows, 1, only)
        if "restarted" in states:
            with serve() as server:
                costs["restarted"] = one_pass(server, shape, rows, 2, only)
    return costs


def report(
    by_size: dict[int, dict[str, dict[str, Cost]]], states: Sequence[str]
) -> Iterator[list[object]]:
    """A row for each operation and size. Memory and growth are those of the last state."""
    by_operation: dict[str, dict[int, Cost]] = defaultdict(dict)
    for rows, costs in by_size.items():
        for name, cost in costs[states[-1]].items():
            by_operation[name][rows] = cost
    for name, series in by_operation.items():
        for smaller, (rows, cost) in zip([None, *series], series.items(), strict=False):
            growth: list[float | None] = [None, None]
            if smaller:
                before, power = series[smaller], 1 / math.log10(rows / smaller)
                ratios = cost.seconds / before.seconds, cost.megabytes / before.megabytes
                growth = [ratio**power for ratio in ratios]
            found = (by_size[rows][state].get(name) for state in states)
            yield [name, rows, *(each and each.seconds for each in found), cost.megabytes, *growth]


def main(arguments: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument(
        "--rows",
        nargs="+",
        type=int,
        help=f"by default {_USUAL_SIZES} for the usual shape and {_OTHER_SIZES} for the others",
    )
    parser.add_argument("--states", nargs="+", choices=STATES, default=STATES)
    parser.add_argument("--only", default="", help="a regular expression for operations' names")
    options = parser.parse_args(arguments)
    states = [state for state in STATES if state in options.states]
    header = ["rows", *(f"{state}, s" for state in states), "peak MB"]
    for name in options.shapes:
        sizes = sorted(set(options.rows or (_USUAL_SIZES if name == "usual" else _OTHER_SIZES)))
        by_size = {rows: measure(SHAPES[name], rows, states, options.only) for rows in sizes}
        growth = ["time per 10x rows", "memory per 10x rows"]
        print_table([f"{name} table", *header, *growth], report(by_size, states))


if __name__ == "__main__":
    main(sys.argv[1:])
