"""The processor time of `totals` by a column of thousands of levels."""

import time

import numpy as np
from tests.models.support import REGRESSION, shifted

import segfill_models
from segfill_models.segment.model import SegmentModel
from segfill_models.segment.schemas import TotalsQuery

ROWS, LEVELS = 60_000, 4900


def main() -> None:
    rng = np.random.default_rng(0)
    frame = shifted(ROWS, effects=np.linspace(-1.5, 1.5, 4)).with_columns(
        owner=rng.integers(LEVELS, size=ROWS).astype(str), amount=rng.lognormal(8, 1, ROWS)
    )
    model = segfill_models.fit(frame, REGRESSION)
    assert isinstance(model, SegmentModel)
    applied, start = model.on(frame), time.process_time()
    totals = applied.totals(TotalsQuery(column="amount", by="owner"))
    seconds = time.process_time() - start
    print(f"{len(totals.items):,} totals of {ROWS:,} rows took {seconds:.1f} CPU-seconds.")


if __name__ == "__main__":
    main()
