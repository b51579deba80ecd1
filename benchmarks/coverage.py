"""How often promises and 95% intervals hold, however labels go missing, and after a spot check.

python -m benchmarks.coverage [RUNS [ROWS [KIND]]]
"""

import itertools
import sys
from dataclasses import astuple

from tests.support.coverage import SIGNALS, SPECS, WAYS, Trial, averaged

from benchmarks.measuring import print_table

ANSWERS = 200


def main(runs: int = 200, rows: int = 2000, kind: str | None = None) -> None:
    table = []
    for name, way, signal in itertools.product([kind] if kind else SPECS, WAYS, SIGNALS):
        outcomes = []
        for seed in range(runs):
            trial = Trial.run(name, way, SIGNALS[signal], rows, seed)
            outcomes.append((trial.outcome(), trial.checked(ANSWERS).outcome()))
        before, after = (astuple(averaged(list(some))) for some in zip(*outcomes, strict=True))
        shown = [f"{b:.1%} → {a:.1%}" for b, a in zip(before, after, strict=True)]
        table.append([name, way, signal, *shown])
    print(f"{runs} tables of {rows:,} rows in each line, before → after {ANSWERS} answers.\n")
    headings = ["short", "clearly broken", "filled", "shares", "totals", "width of shares"]
    print_table(["kind", "missing", "signal", *headings], table)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), *sys.argv[3:])  # type: ignore[arg-type]
