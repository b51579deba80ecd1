"""Made-up deals, and a spec that fits them."""

import numpy as np
import polars as pl

SEGMENTS = ["Enterprise", "Mid-Market", "SMB"]
SPEC = {
    "kind": "segment_regression",
    "segment": "Segment",
    "outcome": "Amount",
    "covariates": ["Seats", "Region"],
    "id_column": "Id",
}
NORMAL_SPEC = {"kind": "normal", "columns": ["Amount", "Seats"]}  # It compiles nothing.
RECORD = {"Amount": 150, "Seats": 10, "Region": "East"}


def deals(rows=600, seed=0, first_id=0):
    """Every fourth label is blank; `Truth` has them all."""
    rng = np.random.default_rng(seed)
    codes, seats = rng.integers(3, size=rows), rng.integers(1, 20, size=rows)
    table = pl.DataFrame(
        {
            "Id": [f"{number:05}" for number in range(first_id, first_id + rows)],
            "Amount": (130 - 30 * codes + 2 * seats + rng.normal(0, 7, rows)).round(2),
            "Seats": seats,
            "Region": rng.choice(["East", "West"], rows),
            "Truth": np.array(SEGMENTS)[codes],
        }
    )
    return table.with_columns(Segment=pl.when(pl.int_range(rows) % 4 > 0).then("Truth"))


def scrambled(table):
    return table.with_columns(pl.col("Segment").shuffle(seed=1))


def csv(table):
    return table.write_csv().encode()
