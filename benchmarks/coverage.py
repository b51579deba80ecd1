"""How often 95% intervals hold a table's own true shares and totals, when the assumption holds."""

import itertools
import sys

from tests.support.coverage import SIGNALS, SPECS, coverage

from benchmarks.measuring import print_table


def main(runs: int = 200, rows: int = 1000) -> None:
    table = []
    for kind, assumption, signal in itertools.product(SPECS, ("at_random", "by_segment"), SIGNALS):
        found = coverage(kind, assumption, SIGNALS[signal], runs, rows)
        shown = [f"{value:.1%}" for value in (found.shares, found.totals, found.width)]
        table.append([kind, assumption, signal, *shown])
    print(f"{runs} tables of {rows:,} rows in each line, three segments in each table.\n")
    print_table(["kind", "missingness", "signal", "shares", "totals", "width of shares"], table)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
