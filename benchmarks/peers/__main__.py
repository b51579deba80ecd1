"""One method in a process of its own: python -m benchmarks.peers NAME ROWS WARM_FITS FOLDER"""

import importlib
import statistics
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.peers.case import Answer, simulate


def main(name: str, rows: int, warm_fits: int, folder: Path) -> None:
    method, case = importlib.import_module(f"benchmarks.peers.{name}"), simulate(rows)

    def attempt() -> tuple[float, Answer]:
        start = time.perf_counter()
        answer = method.fit(case, folder)
        return answer.seconds or time.perf_counter() - start, answer

    first, answer = attempt()
    answered_at = time.time()
    warm = statistics.median([attempt()[0] for _ in range(warm_fits)] or [np.nan])
    np.savez(
        folder / "result.npz",
        first=first,
        warm=warm,
        answered_at=answered_at,
        probabilities=answer.probabilities,
        posterior=answer.posterior,
    )


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]))
